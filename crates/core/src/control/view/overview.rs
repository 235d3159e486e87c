use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::IssueView;
use crate::control::{
    AdapterType, AgentBrief, Amount, Approval, Cause, Cents, Comment, Company, Goal, Issue, WakeReason,
    Webhook,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompanyView {
    #[serde(flatten)]
    pub company: Company,
    pub spent_monthly_cents: Cents,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CompanyStats {
    pub agent_count: u32,
    pub issue_count: u32,
}

/// Everything that a run needs to know about why it woke.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Briefing {
    pub agent: AgentBrief,
    pub reason: Option<WakeReason>,
    /// Every merged reason, oldest first.
    pub causes: Vec<Cause>,
    pub issue: Option<IssueView>,
    pub goal: Option<Goal>,
    /// The latest that was proposed for the goal.
    pub strategy: Option<Approval>,
    /// Whether the goal is waiting for one to be proposed.
    pub needs_strategy: bool,
    /// Comments on the task since this agent's last run on it began, oldest first; the latest 100.
    pub new_comments: Vec<Comment>,
    /// The task's children, or else the goal's top-level tasks, with their results; the latest 1000.
    pub children: Vec<Issue>,
    /// The requests that the causes name, with their decision notes.
    pub approvals: Vec<Approval>,
    pub manager: Option<Colleague>,
    pub reports: Vec<Colleague>,
    /// The least that is left of the budgets that cap this agent; null if none does.
    pub budget_left_cents: Option<Cents>,
    /// What is on the task, on those above and beneath it, on its blockers, on its goal and on the company.
    pub deliverables: super::Deliverables,
    /// The answered questions about the task, those above it and its goals, oldest first; the latest 20.
    #[serde(default)]
    pub answers: Vec<super::Interaction>,
    /// If a routine has made the task.
    pub routine: Option<super::RoutineBriefing>,
    /// If somebody is talking to the agent.
    pub chat: Option<super::ChatBriefing>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Colleague {
    #[serde(flatten)]
    pub agent: AgentBrief,
    pub capabilities: Option<String>,
    pub adapter_type: AdapterType,
    pub has_files: bool,
    pub open_issues: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dashboard {
    pub agents: AgentCounts,
    pub tasks: TaskCounts,
    pub costs: MonthCosts,
    pub pending_approvals: u32,
    pub budgets: super::BudgetCounts,
    /// The last 14 days, oldest first.
    pub run_activity: Vec<RunDay>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentCounts {
    pub active: u32,
    pub running: u32,
    pub paused: u32,
    pub error: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskCounts {
    pub open: u32,
    pub in_progress: u32,
    pub blocked: u32,
    pub done: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MonthCosts {
    pub month_spend_cents: Cents,
    pub month_budget_cents: Amount,
    pub month_utilization_percent: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunDay {
    pub date: chrono::NaiveDate,
    pub succeeded: u32,
    pub failed: u32,
    pub other: u32,
    pub total: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WebhookView {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// Shown once, when the webhook is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}
