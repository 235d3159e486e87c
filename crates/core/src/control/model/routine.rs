use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::control::{
    AgentId, Amount, CompanyId, FiringId, GoalId, IssueBrief, IssueId, IssueStatus, Object, Priority,
    ProjectId, RevisionId, RoutineId, Timestamp, TriggerId, Uuid,
};

words! {
    #[derive(Default)]
    pub enum RoutineStatus {
        #[default]
        Active = "active",
        Paused = "paused",
        Archived = "archived",
    }
}

words! {
    /// What a firing does while an earlier one's task is open.
    #[derive(Default)]
    pub enum ConcurrencyPolicy {
        #[default]
        Coalesce = "coalesce_if_active",
        Skip = "skip_if_active",
        AlwaysEnqueue = "always_enqueue",
    }
}

words! {
    /// What becomes of the times that passed while no server ran.
    #[derive(Default)]
    pub enum CatchUpPolicy {
        #[default]
        SkipMissed = "skip_missed",
        EnqueueMissed = "enqueue_missed_with_cap",
    }
}

words! {
    #[derive(Default)]
    pub enum VariableType {
        #[default]
        Text = "text",
        Textarea = "textarea",
        Number = "number",
        Boolean = "boolean",
        Select = "select",
        Date = "date",
    }
}

/// Fills `{{name}}` in a routine's title and description.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    pub label: Option<String>,
    #[serde(rename = "type", default)]
    pub kind: VariableType,
    pub default_value: Option<Value>,
    /// By default, true.
    pub required: Option<bool>,
    #[serde(default)]
    pub options: Vec<String>,
}

/// A template from which tasks are made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Routine {
    pub id: RoutineId,
    pub company_id: CompanyId,
    pub title: String,
    pub description: Option<String>,
    pub assignee_agent_id: Option<AgentId>,
    pub project_id: Option<ProjectId>,
    pub goal_id: Option<GoalId>,
    pub parent_issue_id: Option<IssueId>,
    pub priority: Priority,
    pub status: RoutineStatus,
    pub concurrency_policy: ConcurrencyPolicy,
    pub catch_up_policy: CatchUpPolicy,
    pub variables: Vec<Variable>,
    /// For its tasks and all beneath them. 0 is no cap.
    pub budget_monthly_cents: Amount,
    /// Why its last firing could make no task.
    pub problem: Option<String>,
    /// Its tasks in a row that were cancelled.
    #[serde(skip)]
    pub failures: u32,
    /// Its scheduled times in a row that found a task still open.
    #[serde(skip)]
    pub missed: u32,
    pub latest_revision_id: RevisionId,
    pub latest_revision_number: u32,
    pub last_triggered_at: Option<Timestamp>,
    pub last_enqueued_at: Option<Timestamp>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

words! {
    pub enum TriggerKind {
        Schedule = "schedule",
        Webhook = "webhook",
        Api = "api",
    }
}

words! {
    #[derive(Default)]
    pub enum SigningMode {
        #[default]
        Bearer = "bearer",
        Hmac = "hmac_sha256",
        Github = "github_hmac",
        None = "none",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoutineTrigger {
    pub id: TriggerId,
    pub company_id: CompanyId,
    pub routine_id: RoutineId,
    pub kind: TriggerKind,
    pub label: Option<String>,
    pub enabled: bool,
    pub cron_expression: Option<String>,
    pub timezone: Option<String>,
    /// Null unless it is an enabled schedule of an active routine.
    pub next_run_at: Option<Timestamp>,
    /// Names a webhook in its address. Only the board is shown it.
    pub public_id: Option<String>,
    pub signing_mode: Option<SigningMode>,
    pub replay_window_sec: Option<u32>,
    /// The webhook's secret is derived from this and the server's key.
    #[serde(skip)]
    pub secret_id: Uuid,
    pub last_fired_at: Option<Timestamp>,
    pub last_result: Option<FiringStatus>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoutineRevision {
    pub id: RevisionId,
    pub routine_id: RoutineId,
    pub revision_number: u32,
    pub snapshot: RoutineSnapshot,
    pub change_summary: String,
    pub created_by_user_id: Option<String>,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RoutineSnapshot {
    pub version: u32,
    pub routine: Routine,
    pub triggers: Vec<RoutineTrigger>,
}

words! {
    pub enum FiringSource {
        Schedule = "schedule",
        Manual = "manual",
        Api = "api",
        Webhook = "webhook",
    }
}

words! {
    pub enum FiringStatus {
        IssueCreated = "issue_created",
        Coalesced = "coalesced",
        Skipped = "skipped",
        Completed = "completed",
        Failed = "failed",
    }
}

/// One time that a routine fired. The API calls it the routine's run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Firing {
    pub id: FiringId,
    pub company_id: CompanyId,
    pub routine_id: RoutineId,
    pub trigger_id: Option<TriggerId>,
    pub source: FiringSource,
    pub status: FiringStatus,
    /// For a schedule, the time that it was set for.
    pub triggered_at: Timestamp,
    /// Kept only if it made a task.
    #[schema(value_type = Option<Object>)]
    pub trigger_payload: Option<Object>,
    pub linked_issue_id: Option<IssueId>,
    pub coalesced_into_run_id: Option<FiringId>,
    pub failure_reason: Option<String>,
    pub completed_at: Option<Timestamp>,
    /// A caller's key. No two firings of a routine share one.
    #[serde(skip)]
    pub once_key: Option<String>,
    /// That of a signed call, which is good once.
    #[serde(skip)]
    pub signature: Option<String>,
    /// Stands for what a caller has sent. Only a call with the same joins its task.
    #[serde(skip)]
    pub inputs: String,
    pub created_at: Timestamp,
}

impl Firing {
    /// With the status that follows from its task's.
    #[must_use]
    pub fn with_outcome(self, task: Option<&IssueBrief>) -> Self {
        let Some(task) = task.filter(|_| self.status == FiringStatus::IssueCreated) else { return self };
        let completed_at = Some(task.updated_at);
        match task.status {
            IssueStatus::Cancelled => {
                let failure_reason = Some(format!("{} was cancelled.", task.identifier));
                Self { status: FiringStatus::Failed, failure_reason, completed_at, ..self }
            }
            status if status.is_resolved() => Self { status: FiringStatus::Completed, completed_at, ..self },
            _ => self,
        }
    }
}
