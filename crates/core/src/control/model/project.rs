use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AgentId, CompanyId, GoalId, ProjectId, Timestamp, seconds};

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
    /// What each task's branch starts from, and lands on. By default, `HEAD`.
    pub repo_ref: Option<String>,
    /// A shell command that installs dependencies in a new folder.
    pub setup_command: Option<String>,
    /// A shell command that finished work must pass.
    pub check_command: Option<String>,
    /// For each of those two. By default 1800.
    pub check_timeout_sec: Option<u32>,
    /// By default `ask`.
    pub landing: Option<Landing>,
    /// The name of the company's secret that signs in to `repoUrl`. No agent gets it.
    pub push_secret: Option<String>,
    /// Where the API for pull requests is, if not at GitHub or beside a Gitea's `repoUrl`.
    pub forge_url: Option<String>,
}

impl Workspace {
    pub fn landing(&self) -> Landing {
        self.landing.unwrap_or_default()
    }

    pub fn check_timeout(&self) -> std::time::Duration {
        seconds(self.check_timeout_sec.unwrap_or(1800))
    }
}

words! {
    /// How finished work reaches a project's base.
    #[derive(Default)]
    pub enum Landing {
        /// When the board says so.
        #[default]
        Ask = "ask",
        Auto = "auto",
        PullRequest = "pull_request",
    }
}
