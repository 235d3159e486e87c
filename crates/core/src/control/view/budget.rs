use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::budget::{BudgetLevel, WARNING_PERCENT};
use crate::control::budgets::Budget;
use crate::control::{
    AgentId, Amount, Cents, CompanyId, Incident, IssueId, Metric, ProjectId, Scope, ScopeType, Uuid,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostSummary {
    pub company_id: CompanyId,
    pub spend_cents: Cents,
    /// Tokens whose price is unknown, and which `spendCents` therefore leaves out.
    pub unpriced_tokens: u64,
    /// Runs whose program did not say what they used.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unmetered_runs: u64,
    pub budget_cents: Amount,
    pub utilization_percent: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostTotals {
    /// Null if no price is known for any of it.
    pub cost_cents: Option<Cents>,
    /// Tokens whose price is unknown, and which `costCents` therefore leaves out.
    pub unpriced_tokens: u64,
    /// Runs whose program did not say what they used.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unmetered_runs: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentCosts {
    pub agent_id: AgentId,
    /// Null once the agent is deleted.
    pub agent_name: Option<String>,
    #[serde(flatten)]
    pub totals: CostTotals,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelCosts {
    pub provider: String,
    pub model: String,
    #[serde(flatten)]
    pub totals: CostTotals,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectCosts {
    /// Null for what was spent outside any project.
    pub project_id: Option<ProjectId>,
    pub project_name: Option<String>,
    #[serde(flatten)]
    pub totals: CostTotals,
}

/// Of a task and everything beneath it, over all time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct IssueCosts {
    pub issue_id: IssueId,
    pub issue_count: u32,
    pub run_count: u32,
    pub cost_cents: Cents,
    /// Tokens whose price is unknown, and which `costCents` therefore leaves out.
    pub unpriced_tokens: u64,
    /// Runs whose program did not say what they used.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unmetered_runs: u64,
}

/// One cap, and how much of it is spent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetView {
    pub policy_id: String,
    pub scope_type: ScopeType,
    pub scope_id: Uuid,
    pub scope_name: String,
    pub metric: Metric,
    pub amount: Amount,
    pub observed_amount: f64,
    pub remaining_amount: f64,
    pub utilization_percent: f64,
    pub warn_percent: u8,
    pub status: BudgetLevel,
    pub paused: bool,
}

impl BudgetView {
    pub fn new(budget: &Budget, metric: Metric) -> Self {
        let (Scope(scope_type, scope_id), amount, status) =
            (budget.scope, budget.cap(metric), budget.level(metric));
        Self {
            policy_id: format!("{scope_type}:{scope_id}:{metric}"),
            scope_type,
            scope_id,
            scope_name: budget.name.clone(),
            metric,
            amount,
            observed_amount: budget.spent(metric),
            remaining_amount: (amount.0 as f64 - budget.spent(metric)).max(0.0),
            utilization_percent: budget.percent_used(metric),
            warn_percent: WARNING_PERCENT,
            status,
            paused: status == BudgetLevel::Exhausted,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetOverview {
    pub policies: Vec<BudgetView>,
    pub active_incidents: Vec<Incident>,
    pub paused_agent_count: u32,
    /// Always 0.
    pub paused_project_count: u32,
    pub pending_approval_count: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetCounts {
    pub active_incidents: u32,
    pub pending_approvals: u32,
    pub paused_agents: u32,
    /// Always 0.
    pub paused_projects: u32,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

macro_rules! sums {
    ($($sum:ty),+) => {$(
        impl $sum {
            /// Whether more was spent than its cents say.
            pub fn is_partly_unknown(&self) -> bool {
                self.unpriced_tokens > 0 || self.unmetered_runs > 0
            }
        }
    )+};
}

sums!(CostSummary, CostTotals, IssueCosts);
