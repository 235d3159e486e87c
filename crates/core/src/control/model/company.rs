use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AgentId, Amount, CompanyId, GoalId, PauseReason, Timestamp};

words! {
    pub enum CompanyStatus {
        Active = "active",
        Paused = "paused",
        Archived = "archived",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Company {
    pub id: CompanyId,
    pub name: String,
    pub description: Option<String>,
    /// That of the package which it came from.
    pub license: Option<String>,
    pub status: CompanyStatus,
    pub pause_reason: Option<PauseReason>,
    pub issue_prefix: String,
    pub issue_counter: u32,
    pub budget_monthly_cents: Amount,
    pub budget_monthly_tokens: Amount,
    pub require_board_approval_for_new_agents: bool,
    pub require_strategy_approval: bool,
    /// 0 means no cap.
    pub max_concurrent_runs: u32,
    pub max_runs_without_progress: u32,
    /// 0 means no cap.
    pub max_runs_unattended: u32,
    pub long_run_sec: u32,
    pub retry_backoff_ms: u32,
    pub approval_timeout_sec: u32,
    /// For its attachments and documents together. 0 means no cap.
    pub max_storage_mib: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Company {
    /// Whether this many runs in a row without progress use up the allowance.
    pub fn is_exhausted(&self, idle_runs: u32) -> bool {
        idle_runs >= self.max_runs_without_progress
    }
}

words! {
    pub enum GoalLevel {
        Company = "company",
        Team = "team",
        Agent = "agent",
        Task = "task",
    }
}

words! {
    pub enum GoalStatus {
        Planned = "planned",
        Active = "active",
        Achieved = "achieved",
        Cancelled = "cancelled",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub id: GoalId,
    pub company_id: CompanyId,
    pub title: String,
    pub description: Option<String>,
    pub level: GoalLevel,
    pub status: GoalStatus,
    pub parent_id: Option<GoalId>,
    pub owner_agent_id: Option<AgentId>,
    /// What came of it, in the words of whoever marked it achieved.
    pub summary: Option<String>,
    pub achieved_at: Option<Timestamp>,
    /// Whether the board has shelved or cancelled it.
    #[serde(skip)]
    pub is_held: bool,
    /// The CEO that has been told of it.
    #[serde(skip)]
    pub briefed_agent_id: Option<AgentId>,
    /// The CEO's runs in a row that left it idle.
    #[serde(skip)]
    pub idle_runs: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
