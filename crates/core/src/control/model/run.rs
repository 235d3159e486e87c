use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, ApprovalId, ChatId, CommentId, CompanyId, GoalId, Hold, IssueId, IssueStatus, KeyId, OriginId,
    Priority, RunId, Timestamp, WakeReason, WorkerId,
};

/// What a wake-up is about. Only wake-ups with the same agent and subject merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    Issue(IssueId),
    Goal(GoalId),
    Approval(ApprovalId),
    Chat(ChatId),
    /// Nothing in particular.
    Agent,
}

impl Subject {
    pub fn chat(self) -> Option<ChatId> {
        if let Self::Chat(chat) = self { Some(chat) } else { None }
    }

    pub fn issue(self) -> Option<IssueId> {
        if let Self::Issue(issue) = self { Some(issue) } else { None }
    }
}

/// What a coding agent's conversation is about. A decision belongs with the goal that it serves.
pub fn topic(subject: Subject, goal: Option<GoalId>) -> Option<Subject> {
    match subject {
        Subject::Issue(_) | Subject::Goal(_) => Some(subject),
        Subject::Approval(_) => Some(goal.map_or(subject, Subject::Goal)),
        // A chat's briefing holds its conversation.
        Subject::Agent | Subject::Chat(_) => None,
    }
}

/// One reason for a wake-up, with what it refers to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub reason: WakeReason,
    /// The child or blocker that closed, or the task that stalled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_id: Option<IssueId>,
    /// How that child or blocker closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue_status: Option<IssueStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment_id: Option<CommentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// What the caller of a wake-up on demand said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether it is a word of the board's, which the assignee has to hear before its task closes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_board: bool,
}

impl Cause {
    /// The task that it reports as stalled.
    pub fn stalled_issue(&self) -> Option<IssueId> {
        self.issue_id.filter(|_| self.reason == WakeReason::IssueStalled)
    }
}

impl From<WakeReason> for Cause {
    fn from(reason: WakeReason) -> Self {
        Self {
            reason,
            issue_id: None,
            issue_status: None,
            comment_id: None,
            approval_id: None,
            revision: None,
            note: None,
            from_board: false,
        }
    }
}

/// The cause that the agent is told first.
pub fn lead_cause(causes: &[Cause]) -> Option<&Cause> {
    let reasons: Vec<_> = causes.iter().map(|cause| cause.reason).collect();
    causes.get(crate::wake::lead_reason(&reasons)?)
}

/// A run that has not started. It keeps its id when it does.
#[derive(Debug, Clone, PartialEq)]
pub struct Wakeup {
    pub id: RunId,
    pub company_id: CompanyId,
    pub agent_id: AgentId,
    pub pool: String,
    pub subject: Subject,
    /// The goal that it serves, unless it is about a task.
    pub goal_id: Option<GoalId>,
    /// Oldest first.
    pub causes: Vec<Cause>,
    pub priority: Priority,
    /// It takes up work that a run had to leave.
    pub cut_short: bool,
    pub origin_id: OriginId,
    /// Attempts that have failed so far.
    pub failures: u32,
    pub hold: Option<Hold>,
    pub due_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

pub(in crate::control) fn is_retry(causes: &[Cause]) -> bool {
    causes.iter().any(|cause| cause.reason == WakeReason::RunRetry)
}

impl Wakeup {
    /// The lowest starts first. Work that was cut short has waited its turn once, and does not queue behind the backlog.
    pub fn place_in_line(&self) -> impl Ord + use<> {
        (self.priority, !self.cut_short, self.id)
    }

    /// Whether it is set for later only because of its task's `wakeAt`.
    pub(in crate::control) fn marks_wake_at(&self) -> bool {
        self.due_at.is_some() && !is_retry(&self.causes)
    }

    pub fn into_run(self, worker_id: WorkerId, now: Timestamp) -> Run {
        let Wakeup {
            id,
            company_id,
            agent_id,
            subject,
            goal_id,
            causes,
            priority,
            origin_id,
            failures,
            created_at,
            ..
        } = self;
        Run {
            id,
            company_id,
            agent_id,
            worker_id,
            worker_token_id: None,
            subject,
            goal_id,
            causes,
            priority,
            origin_id,
            failures,
            is_on_fallback: false,
            attach_paths: None,
            status: RunStatus::Running,
            stop_reason: None,
            exit_code: None,
            signal: None,
            error: None,
            error_code: None,
            stdout_excerpt: None,
            stderr_excerpt: None,
            created_at,
            started_at: now,
            renewed_at: None,
            finished_at: None,
        }
    }
}

/// A board act, a timer tick or a call by key, and the runs that have descended from it.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub id: OriginId,
    pub company_id: CompanyId,
    pub runs: u32,
    /// The cap at which the board was last asked to renew its allowance, or 0.
    pub asked_at_cap: u32,
}

words! {
    pub enum RunStatus {
        Queued = "queued",
        ScheduledRetry = "scheduled_retry",
        Running = "running",
        Succeeded = "succeeded",
        Interrupted = "interrupted",
        Failed = "failed",
        Cancelled = "cancelled",
        TimedOut = "timed_out",
        /// Its wake-up asked nothing, so no model was called.
        Skipped = "skipped",
    }
}

words! {
    /// Why a run did not succeed.
    #[derive(PartialOrd, Ord)]
    pub enum RunError {
        AdapterFailed = "adapter_failed",
        Timeout = "timeout",
        LeaseLapsed = "lease_lapsed",
        RateLimited = "rate_limited",
        Shutdown = "shutdown",
        Stopped = "cancelled",
        Reassigned = "issue_reassigned",
        /// With this and the next, the run succeeded as far as it got.
        OutOfBudget = "budget_exhausted",
        TurnLimit = "turn_limit",
        MissingCredential = "missing_credential",
        MissingProgram = "missing_program",
        WorkspaceFailed = "workspace_failed",
    }
}

impl RunError {
    /// Whether it lies in how things are set up, so that trying again is pointless and others may share it.
    pub fn is_setup(self) -> bool {
        matches!(self, Self::MissingCredential | Self::MissingProgram | Self::WorkspaceFailed)
    }
}

words! {
    pub enum StopReason {
        Paused = "paused",
        Board = "board",
        OutOfBudget = "out_of_budget",
        Reassigned = "reassigned",
        IssueCancelled = "issue_cancelled",
        IssueFinished = "issue_finished",
        IssueHeld = "issue_held",
        GoalCancelled = "goal_cancelled",
        AgentLeft = "agent_left",
        RoutineBudget = "routine_budget",
    }
}

/// A run is live, and holds its slot and its task, until `finished_at` is set.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub company_id: CompanyId,
    pub agent_id: AgentId,
    pub worker_id: WorkerId,
    /// The token that its worker claimed it with, if any.
    pub worker_token_id: Option<KeyId>,
    pub subject: Subject,
    pub goal_id: Option<GoalId>,
    pub causes: Vec<Cause>,
    pub priority: Priority,
    pub origin_id: OriginId,
    pub failures: u32,
    pub is_on_fallback: bool,
    /// The files that its agent has asked to attach, which its worker does as it ends. None unless it is a model's run
    /// on a task, and has a folder.
    pub attach_paths: Option<Vec<String>>,
    pub status: RunStatus,
    pub stop_reason: Option<StopReason>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub error: Option<String>,
    pub error_code: Option<RunError>,
    pub stdout_excerpt: Option<String>,
    pub stderr_excerpt: Option<String>,
    pub created_at: Timestamp,
    pub started_at: Timestamp,
    /// When an `http` agent's service last said that it is still working.
    pub renewed_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl Run {
    /// The request that it has to review, or whose decision it is told.
    pub fn approval_id(&self) -> Option<ApprovalId> {
        let of_lead = lead_cause(&self.causes).and_then(|cause| cause.approval_id);
        of_lead.or(self.causes.iter().find_map(|cause| cause.approval_id))
    }
}
