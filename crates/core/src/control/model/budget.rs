use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, Amount, ApprovalId, CompanyId, GoalId, IncidentId, IssueId, ProjectId, RunId, Timestamp, Uuid,
};

const MICROS: f64 = 1e6;

/// Cents, which may have a fraction. They are kept in millionths, rounded up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(try_from = "f64")]
#[schema(value_type = f64)]
pub struct Cents(pub u64);

impl Cents {
    pub fn whole(amount: Amount) -> Self {
        Self(amount.0.saturating_mul(1_000_000))
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / MICROS
    }
}

impl TryFrom<f64> for Cents {
    type Error = &'static str;

    fn try_from(cents: f64) -> Result<Self, Self::Error> {
        if !(0.0..=Amount::MAX as f64).contains(&cents) {
            return Err("expected a number of cents from 0 to 1000000000000");
        }
        // The nearest millionth, unless that is short of the amount: 0.07 is not quite 70,000 in binary.
        let nearest = Self((cents * MICROS).round() as u64);
        Ok(if nearest.as_f64() < cents { Self(nearest.0 + 1) } else { nearest })
    }
}

impl Serialize for Cents {
    /// Whole cents stay an integer, as the original API has them.
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0.is_multiple_of(1_000_000) {
            out.serialize_u64(self.0 / 1_000_000)
        } else {
            out.serialize_f64(self.as_f64())
        }
    }
}

words! {
    #[derive(PartialOrd, Ord)]
    pub enum ScopeType {
        Company = "company",
        Team = "team",
        Agent = "agent",
        /// Has totals, and no cap.
        Issue = "issue",
        /// Has totals, which its routine holds against its own cap.
        Routine = "routine",
    }
}

/// Whose spending is added up. A team has the id of its manager.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope(pub ScopeType, pub Uuid);

words! {
    #[derive(Default)]
    pub enum Metric {
        #[default]
        Cents = "billed_cents",
        Tokens = "tokens",
    }
}

/// A scope's running total for a month.
#[derive(Debug, Clone, PartialEq)]
pub struct Spend {
    pub scope_id: Uuid,
    pub scope_type: ScopeType,
    pub month: Timestamp,
    pub company_id: CompanyId,
    pub microcents: Cents,
    pub tokens: Amount,
}

words! {
    #[derive(Default)]
    pub enum BillingType {
        MeteredApi = "metered_api",
        SubscriptionIncluded = "subscription_included",
        SubscriptionOverage = "subscription_overage",
        Credits = "credits",
        Fixed = "fixed",
        #[default]
        Unknown = "unknown",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostEvent {
    pub id: Uuid,
    pub company_id: CompanyId,
    pub agent_id: AgentId,
    pub issue_id: Option<IssueId>,
    pub project_id: Option<ProjectId>,
    pub goal_id: Option<GoalId>,
    pub heartbeat_run_id: Option<RunId>,
    pub provider: String,
    pub model: String,
    pub biller: String,
    pub billing_type: BillingType,
    pub billing_code: Option<String>,
    /// Null while the model's price is unknown.
    #[serde(rename = "costCents")]
    pub microcents: Option<Cents>,
    pub input_tokens: Amount,
    pub cached_input_tokens: Amount,
    pub output_tokens: Amount,
    pub occurred_at: Timestamp,
    pub created_at: Timestamp,
}

words! {
    pub enum Threshold {
        Soft = "soft",
        Hard = "hard",
    }
}

words! {
    pub enum IncidentStatus {
        Open = "open",
        /// The board chose to keep the pause.
        Dismissed = "dismissed",
        Resolved = "resolved",
    }
}

/// A budget's warning or stop. It is in force until it is resolved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    pub id: IncidentId,
    pub company_id: CompanyId,
    pub scope_type: ScopeType,
    pub scope_id: Uuid,
    pub scope_name: String,
    pub metric: Metric,
    pub threshold_type: Threshold,
    pub amount_limit: Amount,
    /// In whole units, rounded down.
    pub amount_observed: Amount,
    pub status: IncidentStatus,
    pub approval_id: Option<ApprovalId>,
    /// The end of its month. Null once it is resolved.
    pub expires_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Incident {
    pub fn scope(&self) -> Scope {
        Scope(self.scope_type, self.scope_id)
    }

    /// What was spent, as the rest of a sentence about the budget.
    pub fn describe(&self) -> String {
        let whose = match self.scope_type {
            ScopeType::Team => format!("{}'s team", self.scope_name),
            _ => self.scope_name.clone(),
        };
        let (spent, cap) = (self.amount_observed, self.amount_limit);
        match self.metric {
            Metric::Cents => {
                format!("{whose} has spent {} of its {} for this month", dollars(spent), dollars(cap))
            }
            Metric::Tokens => format!("{whose} has spent {} of its {} tokens for this month", spent.0, cap.0),
        }
    }
}

fn dollars(Amount(cents): Amount) -> String {
    format!("${}.{:02}", cents / 100, cents % 100)
}
