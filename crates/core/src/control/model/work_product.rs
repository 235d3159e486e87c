use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AgentId, CompanyId, IssueId, Object, ProductId, ProjectId, RunId, Timestamp};

words! {
    pub enum ProductType {
        PreviewUrl = "preview_url",
        RuntimeService = "runtime_service",
        PullRequest = "pull_request",
        Branch = "branch",
        Commit = "commit",
        Artifact = "artifact",
        Document = "document",
    }
}

words! {
    #[derive(Default)]
    pub enum ProductStatus {
        #[default]
        Active = "active",
        ReadyForReview = "ready_for_review",
        Approved = "approved",
        ChangesRequested = "changes_requested",
        Merged = "merged",
        Closed = "closed",
        Failed = "failed",
        Archived = "archived",
        Draft = "draft",
    }
}

words! {
    #[derive(Default)]
    pub enum ReviewState {
        #[default]
        None = "none",
        NeedsBoardReview = "needs_board_review",
        Approved = "approved",
        ChangesRequested = "changes_requested",
    }
}

words! {
    #[derive(Default)]
    pub enum HealthStatus {
        #[default]
        Unknown = "unknown",
        Healthy = "healthy",
        Unhealthy = "unhealthy",
    }
}

/// Something that a task has made and that lies elsewhere, such as a deployed site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkProduct {
    pub id: ProductId,
    pub company_id: CompanyId,
    pub issue_id: IssueId,
    pub project_id: Option<ProjectId>,
    #[serde(rename = "type")]
    pub kind: ProductType,
    pub provider: String,
    pub title: String,
    pub url: Option<String>,
    pub external_id: Option<String>,
    pub summary: Option<String>,
    pub status: ProductStatus,
    pub review_state: ReviewState,
    pub is_primary: bool,
    pub health_status: HealthStatus,
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Object>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub created_by_run_id: Option<RunId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
