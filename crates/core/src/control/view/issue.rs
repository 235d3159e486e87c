use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RunView;
use crate::control::{
    Comment, CommentId, Goal, Issue, IssueBrief, IssueId, IssueStatus, Object, Project, RoutineId, Run,
    RunId, Timestamp,
};

/// Fields of the original API for features that do not exist here. They are always null or empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Absent {
    assignee_user_id: Option<String>,
    hidden_at: Option<String>,
    labels: Vec<String>,
}

words! {
    pub enum OriginKind {
        Manual = "manual",
        Routine = "routine_execution",
    }
}

/// A task in a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct IssueRow {
    #[serde(flatten)]
    pub issue: Issue,
    #[serde(flatten)]
    pub absent: Absent,
    pub execution_run_id: Option<RunId>,
    pub active_run: Option<RunView>,
    pub last_activity_at: Timestamp,
    pub origin_kind: OriginKind,
    /// The routine that made it.
    pub origin_id: Option<RoutineId>,
}

impl IssueRow {
    pub fn new(issue: Issue, live_run: Option<Run>) -> Self {
        let (execution_run_id, last_activity_at) = (live_run.as_ref().map(|run| run.id), issue.updated_at);
        Self {
            origin_kind: if issue.firing_id.is_some() { OriginKind::Routine } else { OriginKind::Manual },
            origin_id: issue.firing_id.and(issue.routine_id),
            issue,
            absent: Absent::default(),
            execution_run_id,
            active_run: live_run.map(RunView::from),
            last_activity_at,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct IssueView {
    #[serde(flatten)]
    pub row: IssueRow,
    /// Nearest first.
    pub ancestors: Vec<IssueBrief>,
    pub goal: Option<Goal>,
    pub project: Option<Project>,
    pub blocked_by: Vec<IssueBrief>,
    pub blocks: Vec<IssueBrief>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EditedIssue {
    #[serde(flatten)]
    pub view: IssueView,
    /// Each changed field, as `{from, to}`.
    #[schema(value_type = Object)]
    pub changes: Object,
    pub comment: Option<Comment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxItem {
    #[serde(flatten)]
    pub issue: IssueBrief,
    pub active_run: Option<RunView>,
    pub dependency_ready: bool,
    pub unresolved_blocker_count: usize,
    pub unresolved_blocker_issue_ids: Vec<IssueId>,
}

impl InboxItem {
    /// Those of a task that is neither parked, under review nor closed.
    pub const STATUSES: &[IssueStatus] = &[IssueStatus::Todo, IssueStatus::InProgress, IssueStatus::Blocked];
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeartbeatContext {
    pub issue: IssueView,
    pub ancestors: Vec<IssueBrief>,
    pub goal: Option<Goal>,
    pub project: Option<Project>,
    pub comment_cursor: CommentCursor,
    /// The comment that woke the calling run.
    pub wake_comment: Option<Comment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommentCursor {
    pub total_comments: u32,
    pub latest_comment_id: Option<CommentId>,
    pub latest_comment_at: Option<Timestamp>,
}
