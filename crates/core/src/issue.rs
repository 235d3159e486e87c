//! A task's statuses, and who may move it between them. The API calls a task an *issue*.

words! {
    /// Where a task stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum IssueStatus {
        /// Parked: it wakes nobody.
        #[default]
        Backlog = "backlog",
        /// Ready for its assignee.
        Todo = "todo",
        /// Being worked on.
        InProgress = "in_progress",
        /// Its result is being reviewed.
        InReview = "in_review",
        /// Waiting for something.
        Blocked = "blocked",
        /// Finished.
        Done = "done",
        /// Finished, and accepted by a reviewer.
        Verified = "verified",
        /// Given up.
        Cancelled = "cancelled",
    }
}

impl IssueStatus {
    /// Every status that is not closed.
    pub const OPEN: &[Self] = &[Self::Backlog, Self::Todo, Self::InProgress, Self::InReview, Self::Blocked];

    /// The statuses of a task that was finished, and not given up.
    pub const RESOLVED: &[Self] = &[Self::Done, Self::Verified];

    /// Whether the task is done or verified.
    pub fn is_resolved(self) -> bool {
        Self::RESOLVED.contains(&self)
    }

    /// Whether the task is neither done, verified nor cancelled.
    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }

    /// Whether the task is open and not parked, so that somebody should be getting on with it.
    pub fn is_active(self) -> bool {
        self.is_open() && self != Self::Backlog
    }

    /// The status of a new task that names none.
    pub fn initial(assigned: bool) -> Self {
        if assigned { Self::Todo } else { Self::Backlog }
    }
}

words! {
    /// How soon a task should run. The most urgent sorts first.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Priority {
        /// Before everything else.
        Critical = "critical",
        /// Before ordinary work.
        High = "high",
        /// Ordinary work.
        #[default]
        Medium = "medium",
        /// When nothing else is waiting.
        Low = "low",
    }
}

/// How a caller is related to a task. The default is an agent with no tie to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ties {
    /// The caller is the board.
    pub board: bool,
    /// The caller created the task.
    pub creator: bool,
    /// The caller holds the task.
    pub assignee: bool,
    /// The caller is in the assignee's chain of command.
    pub above_assignee: bool,
}

/// What stands in the way of a change of status. The default is nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Circumstances {
    /// The caller asked to reopen the task.
    pub reopen: bool,
    /// The task has a child that is open.
    pub open_children: bool,
    /// A review of the task's result is pending.
    pub review_pending: bool,
}

/// Why a task may not be changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChangeRefusal {
    /// The caller has no tie to the task.
    #[error(
        "You may change only a task that you hold or created, or that someone beneath you holds. Comment on it instead, or check it out if it is unassigned."
    )]
    NoTie,
    /// The caller may not resolve it.
    #[error(
        "Only the assignee, an agent above it or the board may resolve a task. Ask one of them in a comment."
    )]
    MayNotResolve,
    /// The caller may not cancel it.
    #[error(
        "Only a task's creator, an agent above its assignee or the board may cancel it. Escalate it if it should not be done."
    )]
    MayNotCancel,
    /// Only a review or the board verifies.
    #[error("An agent cannot set `verified`. Set `done`; an approved review verifies the task.")]
    MayNotVerify,
    /// It is closed.
    #[error("This task is closed. Send `reopen: true` to bring it back.")]
    Closed,
    /// Its children are not all closed.
    #[error(
        "This task has open children. Wait until they close, and you will be woken, or cancel them first."
    )]
    OpenChildren,
    /// It is being reviewed.
    #[error("This task's review is pending. Wait for the decision, and you will be woken.")]
    ReviewPending,
}

/// Checks that a caller may edit a task at all.
///
/// ```
/// use paperclip_core::issue::{ChangeRefusal, Ties, check_edit};
///
/// let mut ties = Ties::default();
/// assert_eq!(check_edit(ties), Err(ChangeRefusal::NoTie));
/// ties.above_assignee = true;
/// assert_eq!(check_edit(ties), Ok(()));
/// ```
pub fn check_edit(ties: Ties) -> Result<(), ChangeRefusal> {
    let tied = ties.board || ties.creator || ties.assignee || ties.above_assignee;
    if tied { Ok(()) } else { Err(ChangeRefusal::NoTie) }
}

/// Checks that a caller may move a task from one status to another.
///
/// ```
/// use paperclip_core::issue::{ChangeRefusal, Circumstances, IssueStatus::*, Ties, check_status_change};
///
/// let (mut ties, plain) = (Ties::default(), Circumstances::default());
/// ties.assignee = true;
/// assert_eq!(check_status_change(Todo, Done, ties, plain), Ok(()));
/// assert_eq!(check_status_change(Todo, Cancelled, ties, plain), Err(ChangeRefusal::MayNotCancel));
/// assert_eq!(check_status_change(Done, Todo, ties, plain), Err(ChangeRefusal::Closed));
/// ```
pub fn check_status_change(
    from: IssueStatus,
    to: IssueStatus,
    ties: Ties,
    circumstances: Circumstances,
) -> Result<(), ChangeRefusal> {
    use IssueStatus::{Cancelled, Done, Verified};
    check_edit(ties)?;
    let refusal = match to {
        _ if from == to => return Ok(()),
        Verified if !ties.board => ChangeRefusal::MayNotVerify,
        Verified if from == Done => return Ok(()),
        _ if !from.is_open() && !circumstances.reopen => ChangeRefusal::Closed,
        _ if ties.board => return Ok(()),
        _ if circumstances.review_pending => ChangeRefusal::ReviewPending,
        Done if !ties.assignee && !ties.above_assignee => ChangeRefusal::MayNotResolve,
        Done if circumstances.open_children => ChangeRefusal::OpenChildren,
        Cancelled if !ties.creator && !ties.above_assignee => ChangeRefusal::MayNotCancel,
        _ => return Ok(()),
    };
    Err(refusal)
}
