//! Why an agent is woken, and the one gate that every run passes.

words! {
    /// Why an agent is woken.
    #[non_exhaustive]
    pub enum WakeReason {
        /// The CEO has a new goal.
        GoalSet = "goal_set",
        /// The goal's last open task has closed.
        GoalTasksCompleted = "goal_tasks_completed",
        /// The goal has no strategy, or nothing is happening under it.
        GoalContinuation = "goal_continuation",
        /// The agent has a new task.
        IssueAssigned = "issue_assigned",
        /// Somebody commented on its task.
        IssueCommented = "issue_commented",
        /// Somebody mentioned it.
        IssueCommentMentioned = "issue_comment_mentioned",
        /// The last open child of its task has closed.
        IssueChildrenCompleted = "issue_children_completed",
        /// The last open blocker of its task has closed.
        IssueBlockersResolved = "issue_blockers_resolved",
        /// Its task is open and waits for nothing.
        IssueContinuation = "issue_continuation",
        /// Work that it delegated has met a paused or failing agent.
        IssueStalled = "issue_stalled",
        /// Its last run failed.
        RunRetry = "run_retry",
        /// It has a request to review.
        ApprovalRequested = "approval_requested",
        /// Its request was granted.
        ApprovalApproved = "approval_approved",
        /// Its request was refused.
        ApprovalRejected = "approval_rejected",
        /// Its request was sent back.
        ApprovalRevisionRequested = "approval_revision_requested",
        /// Its hire was approved.
        Hired = "hired",
        /// Somebody asked for a run.
        OnDemand = "on_demand",
        /// Its timer ticked.
        HeartbeatTimer = "heartbeat_timer",
        /// Its finished files failed their check, or clash with other work.
        IssueSentBack = "issue_sent_back",
        /// The board reworded its task while it was working on it.
        IssueChanged = "issue_changed",
        /// A person has written to it in a chat.
        ChatMessage = "chat_message",
    }
}

impl WakeReason {
    /// Whether this is the answer to a request.
    pub fn is_decision(self) -> bool {
        matches!(self, Self::ApprovalApproved | Self::ApprovalRejected | Self::ApprovalRevisionRequested)
    }
}

/// Of merged reasons, oldest first, the position of the one that the agent is told: the latest decision,
/// else the oldest.
///
/// ```
/// use paperclip_core::wake::{WakeReason::*, lead_reason};
///
/// assert_eq!(lead_reason(&[IssueAssigned, IssueCommented]), Some(0));
/// assert_eq!(lead_reason(&[IssueAssigned, ApprovalRejected, IssueCommented]), Some(1));
/// ```
pub fn lead_reason(reasons: &[WakeReason]) -> Option<usize> {
    reasons.iter().rposition(|reason| reason.is_decision()).or((!reasons.is_empty()).then_some(0))
}

words! {
    /// What a held wake-up is waiting for. It is looked at again when that changes.
    #[non_exhaustive]
    pub enum Hold {
        /// Its time to come.
        Time = "time",
        /// The company to be resumed, funded or less busy.
        Company = "company",
        /// The agent to be able to run, or to have a free slot.
        Agent = "agent",
        /// The agent's timer, because it does not wake on demand.
        Timer = "timer",
        /// The task to be free, unblocked, or to make progress.
        Issue = "issue",
        /// The board to allow more unattended runs.
        RunLimit = "run_limit",
    }
}

/// Everything that can keep a run from starting. The default is an open gate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gate {
    /// Every reason for the wake-up has been overtaken by events, or asks nothing of a model.
    pub pointless: bool,
    /// It is set for later.
    pub not_due: bool,
    /// The company is paused, or its budget is spent.
    pub company_stopped: bool,
    /// The company has as many live runs as it allows.
    pub company_full: bool,
    /// The agent is not invokable, is in error, lacks a secret, has spent its budget, or was asked by its provider to wait.
    pub agent_stopped: bool,
    /// The agent has as many live runs as it allows.
    pub agent_full: bool,
    /// The agent runs only on its timer, which has not ticked since.
    pub awaits_timer: bool,
    /// The task has a live run.
    pub issue_locked: bool,
    /// The task is blocked, and the wake-up can wait until it is not.
    pub issue_blocked: bool,
    /// The board has stopped, blocked or parked the task.
    pub issue_held: bool,
    /// A policy wants an approval before work starts on the task.
    pub issue_unapproved: bool,
    /// The task has used its allowance of runs without progress.
    pub issue_exhausted: bool,
    /// The act that this wake-up descends from has used its allowance of unattended runs.
    pub origin_exhausted: bool,
}

/// What becomes of a wake-up at the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// Start the run.
    Start,
    /// Keep the wake-up for later.
    Hold(Hold),
    /// Forget it.
    Drop,
}

impl Gate {
    /// Decides whether the run starts.
    ///
    /// ```
    /// use paperclip_core::wake::{Admission, Gate, Hold};
    ///
    /// let mut gate = Gate::default();
    /// assert_eq!(gate.admit(), Admission::Start);
    /// gate.agent_stopped = true;
    /// assert_eq!(gate.admit(), Admission::Hold(Hold::Agent));
    /// ```
    pub fn admit(self) -> Admission {
        // The agent comes before the company, so that a slot freed in a full company is offered only to
        // wake-ups that could use it.
        let hold = match self {
            _ if self.pointless => return Admission::Drop,
            _ if self.not_due => Hold::Time,
            _ if self.agent_stopped || self.agent_full => Hold::Agent,
            _ if self.awaits_timer => Hold::Timer,
            _ if self.issue_locked || self.issue_blocked || self.issue_held => Hold::Issue,
            _ if self.issue_unapproved || self.issue_exhausted => Hold::Issue,
            _ if self.company_stopped || self.company_full => Hold::Company,
            _ if self.origin_exhausted => Hold::RunLimit,
            _ => return Admission::Start,
        };
        Admission::Hold(hold)
    }
}
