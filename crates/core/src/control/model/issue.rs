use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    ActorType, AgentId, Amount, ApprovalId, CommentId, CompanyId, FiringId, GoalId, IssueId, IssueStatus,
    Place, Priority, ProjectId, RoutineId, RunId, Stage, Timestamp, Uuid,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub id: IssueId,
    pub company_id: CompanyId,
    pub identifier: String,
    pub issue_number: u32,
    pub title: String,
    pub description: Option<String>,
    pub status: IssueStatus,
    pub priority: Priority,
    pub assignee_agent_id: Option<AgentId>,
    pub parent_id: Option<IssueId>,
    pub goal_id: Option<GoalId>,
    pub project_id: Option<ProjectId>,
    /// Its git branch, from its first run in a project that has a workspace.
    pub branch: Option<String>,
    /// Where its finished files are on their way to the project's base.
    pub stage: Option<Stage>,
    /// The agent that finished it, for as long as it is `in_review` because of its files.
    #[serde(skip)]
    pub handed_in_by: Option<AgentId>,
    /// What the assignee reported when it resolved the task.
    pub result: Option<String>,
    pub estimate_cents: Option<Amount>,
    pub billing_code: Option<String>,
    pub request_depth: u32,
    /// When the assignee asked to be woken again.
    pub wake_at: Option<Timestamp>,
    #[serde(skip)]
    pub wake_set_at: Option<Timestamp>,
    pub checkout_run_id: Option<RunId>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub created_by_run_id: Option<RunId>,
    /// The routine that made it, or a task above it.
    pub routine_id: Option<RoutineId>,
    /// The routine's run that made it.
    #[serde(rename = "originRunId")]
    pub firing_id: Option<FiringId>,
    /// Runs about it in a row without progress, the live one included.
    #[serde(skip)]
    pub idle_runs: u32,
    /// Whether its delegator has been told that its assignee cannot run.
    #[serde(skip)]
    pub stall_reported: bool,
    /// Whether its assignee has run on it, or has been allowed to.
    #[serde(skip)]
    pub cleared_to_start: bool,
    /// Whether the board has stopped, blocked, parked or cancelled it, and has not said otherwise since.
    #[serde(skip)]
    pub is_held: bool,
    /// The agent that left with no heir while it had this task.
    #[serde(skip)]
    pub left_by: Option<AgentId>,
    /// How often a review has sent its result back.
    #[serde(skip)]
    pub times_sent_back: u32,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
    pub cancelled_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Issue {
    pub fn brief(&self) -> IssueBrief {
        IssueBrief {
            id: self.id,
            company_id: self.company_id,
            identifier: self.identifier.clone(),
            title: self.title.clone(),
            status: self.status,
            priority: self.priority,
            assignee_agent_id: self.assignee_agent_id,
            created_by_agent_id: self.created_by_agent_id,
            parent_id: self.parent_id,
            goal_id: self.goal_id,
            project_id: self.project_id,
            routine_id: self.routine_id,
            request_depth: self.request_depth,
            idle_runs: self.idle_runs,
            updated_at: self.updated_at,
        }
    }

    /// Whether it is open only because of what has yet to be done with its files.
    pub fn awaits_its_files(&self) -> bool {
        self.status == IssueStatus::InReview && self.stage.is_some()
    }

    /// Changes the assignee, and forgets what belonged to the last one.
    pub(in crate::control) fn change_hands(&mut self, assignee: Option<AgentId>, now: Timestamp) {
        if self.status == IssueStatus::InProgress {
            self.status = IssueStatus::Todo;
        }
        self.assignee_agent_id = assignee;
        self.left_by = None;
        self.wake_at = None;
        self.stall_reported = false;
        self.cleared_to_start = false;
        self.updated_at = now;
    }

    /// Ends the board's hold, because the board has said to go on.
    pub(in crate::control) fn let_go(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.is_held) && self.status == IssueStatus::Blocked {
            self.set_status(IssueStatus::Todo, now);
        }
    }

    /// Changes the status together with the times that follow from it. A task that the board holds can only be
    /// cancelled, as it is with a task or a goal above it.
    pub(in crate::control) fn set_status(&mut self, status: IssueStatus, now: Timestamp) {
        if self.is_held && status != IssueStatus::Cancelled {
            return;
        }
        if status != self.status && !(status.is_resolved() && self.status.is_resolved()) {
            (self.stage, self.handed_in_by) = (None, None);
        }
        self.status = status;
        self.started_at = self.started_at.or((status == IssueStatus::InProgress).then_some(now));
        self.completed_at = status.is_resolved().then(|| self.completed_at.unwrap_or(now));
        self.cancelled_at = (status == IssueStatus::Cancelled).then(|| self.cancelled_at.unwrap_or(now));
        self.wake_at = self.wake_at.filter(|_| status.is_open());
        self.updated_at = now;
    }
}

/// A task as other tasks list it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct IssueBrief {
    pub id: IssueId,
    pub company_id: CompanyId,
    pub identifier: String,
    pub title: String,
    pub status: IssueStatus,
    pub priority: Priority,
    pub assignee_agent_id: Option<AgentId>,
    pub created_by_agent_id: Option<AgentId>,
    pub parent_id: Option<IssueId>,
    pub goal_id: Option<GoalId>,
    pub project_id: Option<ProjectId>,
    #[serde(skip)]
    pub routine_id: Option<RoutineId>,
    pub request_depth: u32,
    #[serde(skip)]
    pub idle_runs: u32,
    pub updated_at: Timestamp,
}

/// A task's result, which a later one has replaced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EarlierResult {
    pub id: Uuid,
    pub issue_id: IssueId,
    pub result: String,
    pub replaced_at: Timestamp,
}

/// A comment on a task or on a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub id: CommentId,
    pub company_id: CompanyId,
    pub issue_id: Option<IssueId>,
    pub approval_id: Option<ApprovalId>,
    pub body: String,
    /// The line of the task's diff that it is about.
    pub place: Option<Place>,
    pub author_type: ActorType,
    pub author_agent_id: Option<AgentId>,
    pub author_user_id: Option<String>,
    pub created_by_run_id: Option<RunId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}
