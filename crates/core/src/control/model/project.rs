use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::*;

words! {
    #[derive(Default)]
    pub enum ProjectStatus {
        #[default]
        Backlog = "backlog",
        Planned = "planned",
        InProgress = "in_progress",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub id: ProjectId,
    pub company_id: CompanyId,
    pub name: String,
    pub url_key: String,
    pub description: Option<String>,
    pub status: ProjectStatus,
    pub goal_ids: Vec<GoalId>,
    pub lead_agent_id: Option<AgentId>,
    pub target_date: Option<String>,
    pub color: Option<String>,
    /// Hidden from agents, since an address may hold a password.
    pub workspace: Option<Workspace>,
    pub archived_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Project {
    /// Whether it takes new work.
    pub fn is_open(&self) -> bool {
        self.archived_at.is_none()
            && !matches!(self.status, ProjectStatus::Completed | ProjectStatus::Cancelled)
    }
}

/// The files that a project's tasks work on: a folder on the worker, or a repository to clone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Workspace {
    pub cwd: Option<String>,
    pub repo_url: Option<String>,
    /// What each task's branch starts from. By default, `HEAD`.
    pub repo_ref: Option<String>,
}
