use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{CompanyId, Object, Timestamp, Uuid, WebhookId};

words! {
    pub enum EventType {
        /// A human has to decide.
        ApprovalPending = "approval.pending",
        ApprovalDecided = "approval.decided",
        BudgetWarning = "budget.warning",
        BudgetExhausted = "budget.exhausted",
        IssueStalled = "issue.stalled",
        /// A task is `done` or `verified`.
        IssueFinished = "issue.finished",
        /// Finished work waits for the board to land it.
        IssueReady = "issue.ready",
        IssueLanded = "issue.landed",
        AgentError = "agent.error",
        GoalAchieved = "goal.achieved",
        /// Only a webhook that has a `digestAt` gets it.
        Digest = "digest.daily",
        /// The board has asked for it, for one webhook.
        Test = "webhook.test",
    }
}

words! {
    #[derive(Default)]
    pub enum WebhookFormat {
        #[default]
        Json = "json",
        Slack = "slack",
        Discord = "discord",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: WebhookId,
    pub company_id: CompanyId,
    pub url: String,
    /// Empty for every type.
    pub events: Vec<EventType>,
    pub format: WebhookFormat,
    #[serde(skip)]
    pub secret: String,
    /// The time of day at which it is sent the digest.
    pub digest_at: Option<String>,
    pub timezone: Option<String>,
    pub next_digest_at: Option<Timestamp>,
    /// Where its last digest ended.
    #[serde(skip)]
    pub digested_until: Option<Timestamp>,
    pub created_at: Timestamp,
}

/// Something that the board may want to hear of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventType,
    /// One line for a person to read.
    pub summary: String,
    /// The path of the record's page.
    pub page: String,
    #[schema(value_type = Object)]
    pub record: Object,
}

words! {
    pub enum DeliveryStatus {
        Pending = "pending",
        Delivered = "delivered",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// Sent as `webhook-id`.
    pub id: Uuid,
    pub webhook_id: WebhookId,
    pub event: Event,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub next_attempt_at: Option<Timestamp>,
    pub last_status_code: Option<u32>,
    pub last_error: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
