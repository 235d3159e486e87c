//! The guard that every assignment passes.

use std::fmt::Display;

use crate::org::AgentStatus;

/// The agent that would get the work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignee<AgentId> {
    id: AgentId,
    status: AgentStatus,
    valid_chain: bool,
}

impl<AgentId> Assignee<AgentId> {
    /// An assignee on a valid chain.
    pub fn new(id: AgentId, status: AgentStatus) -> Self {
        Self { id, status, valid_chain: true }
    }

    /// Says whether its chain is valid; see [`crate::org::OrgGraph::chain_health`].
    #[must_use]
    pub fn with_valid_chain(self, valid_chain: bool) -> Self {
        Self { valid_chain, ..self }
    }
}

/// Why an assignment is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AssignmentRefusal<IssueId: Display> {
    /// The assignee is terminated.
    #[error("Cannot assign work to a terminated agent. Assign another agent, or leave the issue unassigned.")]
    Terminated,
    /// The assignee's hire is not approved yet.
    #[error(
        "Cannot assign work to an agent that is pending approval. Wait for the board to approve the hire, or assign another agent."
    )]
    PendingApproval,
    /// The assignee's chain of command is broken.
    #[error(
        "Cannot assign work to an agent on an invalid org chain. Give it a working manager, or assign another agent."
    )]
    InvalidOrgChain,
    /// An agent tried to assign work to a paused one.
    #[error(
        "Cannot assign work to a paused agent. Assign an invokable agent, leave the issue unassigned, or escalate to a board operator instead."
    )]
    Paused,
    /// An agent tried to hand work back to the creator of this open ancestor.
    #[error(
        "This assignee created {0}, which is still open above this task. Complete the remaining work in your own issue, leave the child unassigned, or escalate to a board operator — do not delegate the work back to the agent that delegated it to you."
    )]
    DelegationCycle(IssueId),
}

/// Checks that `assigner` (`None` for the board) may give a task to `assignee`.
///
/// `open_ancestors` holds each open task above it, nearest first, with the agent that created that one.
/// This is the check for a task that `assigner` creates. For one that exists, use [`check_reassignment`].
///
/// ```
/// use paperclip_core::delegation::{Assignee, AssignmentRefusal, check_assignment};
/// use paperclip_core::org::AgentStatus;
///
/// let lead = Assignee::new("lead", AgentStatus::Idle);
/// let above = [("ACM-2", Some("lead")), ("ACM-1", None)];
/// assert_eq!(check_assignment(Some(&"dev"), &lead, above), Err(AssignmentRefusal::DelegationCycle("ACM-2")));
/// assert_eq!(check_assignment(None, &lead, above), Ok(()));
/// ```
pub fn check_assignment<AgentId: PartialEq, IssueId: Display>(
    assigner: Option<&AgentId>,
    assignee: &Assignee<AgentId>,
    open_ancestors: impl IntoIterator<Item = (IssueId, Option<AgentId>)>,
) -> Result<(), AssignmentRefusal<IssueId>> {
    match (assignee.status, assigner) {
        (AgentStatus::Terminated, _) => Err(AssignmentRefusal::Terminated),
        (AgentStatus::PendingApproval, _) => Err(AssignmentRefusal::PendingApproval),
        _ if !assignee.valid_chain => Err(AssignmentRefusal::InvalidOrgChain),
        (_, None) => Ok(()),
        (AgentStatus::Paused, _) => Err(AssignmentRefusal::Paused),
        // Keeping work for oneself is no hand-off.
        (_, Some(assigner)) if *assigner == assignee.id => Ok(()),
        _ => match open_ancestors.into_iter().find(|(_, creator)| creator.as_ref() == Some(&assignee.id)) {
            Some((ancestor, _)) => Err(AssignmentRefusal::DelegationCycle(ancestor)),
            None => Ok(()),
        },
    }
}

/// [`check_assignment`] for a task that `creator` (`None` for the board) created, who need not be `assigner`.
///
/// Handing on a task that somebody else created delegates nothing, so it may go back up to an agent that
/// created a task above it.
///
/// ```
/// use paperclip_core::delegation::{Assignee, AssignmentRefusal, check_reassignment};
/// use paperclip_core::org::AgentStatus;
///
/// let lead = Assignee::new("lead", AgentStatus::Idle);
/// let above = [("ACM-1", Some("lead"))];
/// assert_eq!(check_reassignment(Some(&"dev"), Some(&"lead"), &lead, above), Ok(()));
/// assert_eq!(
///     check_reassignment(Some(&"dev"), Some(&"dev"), &lead, above),
///     Err(AssignmentRefusal::DelegationCycle("ACM-1"))
/// );
/// ```
pub fn check_reassignment<AgentId: PartialEq, IssueId: Display>(
    assigner: Option<&AgentId>,
    creator: Option<&AgentId>,
    assignee: &Assignee<AgentId>,
    open_ancestors: impl IntoIterator<Item = (IssueId, Option<AgentId>)>,
) -> Result<(), AssignmentRefusal<IssueId>> {
    if assigner == creator {
        check_assignment(assigner, assignee, open_ancestors)
    } else {
        check_assignment(assigner, assignee, [])
    }
}
