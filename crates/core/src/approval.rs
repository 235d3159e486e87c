//! The life of a request: decided, sent back and resubmitted, any number of times.

words! {
    /// Where a request stands.
    #[non_exhaustive]
    pub enum ApprovalStatus {
        /// Waiting for a decision.
        Pending = "pending",
        /// Sent back to its requester.
        RevisionRequested = "revision_requested",
        /// Granted.
        Approved = "approved",
        /// Refused.
        Rejected = "rejected",
        /// It lost its point.
        Cancelled = "cancelled",
    }
}

impl ApprovalStatus {
    /// Whether the request is pending or sent back.
    pub fn is_undecided(self) -> bool {
        matches!(self, Self::Pending | Self::RevisionRequested)
    }
}

/// A reviewer's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Grant the request.
    Approve,
    /// Refuse it.
    Reject,
    /// Send it back for changes.
    RequestRevision,
}

/// Why a decision or a resubmission is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecisionRefusal {
    /// The reviewer looked at another revision.
    #[error(
        "This request is at revision {current}, not {seen}. Read it again, and decide on what it says now, naming that `revision`."
    )]
    #[non_exhaustive]
    StaleRevision {
        /// The revision that the decision names.
        seen: u32,
        /// The request's revision.
        current: u32,
    },
    /// The request has ended in another way.
    #[error("This request is already {0}, and that cannot be changed. Make a new request instead.")]
    AlreadyDecided(ApprovalStatus),
    /// Only a request that was sent back can be resubmitted.
    #[error("This request is {0}. Resubmit it only after a reviewer has asked for a revision.")]
    NotSentBack(ApprovalStatus),
}

/// The status that a verdict leads to, or `None` if it repeats the standing one and must have no effect.
///
/// `seen` is the revision that the reviewer read, if it says.
///
/// ```
/// use paperclip_core::approval::{ApprovalStatus::*, Verdict, decide};
///
/// assert_eq!(decide(Pending, 2, Verdict::Approve, Some(2)), Ok(Some(Approved)));
/// assert_eq!(decide(Approved, 2, Verdict::Approve, None), Ok(None));
/// assert!(decide(Approved, 2, Verdict::Reject, None).is_err());
/// assert!(decide(Pending, 2, Verdict::Approve, Some(1)).is_err());
/// ```
pub fn decide(
    status: ApprovalStatus,
    revision: u32,
    verdict: Verdict,
    seen: Option<u32>,
) -> Result<Option<ApprovalStatus>, DecisionRefusal> {
    check_revision(revision, seen)?;
    let next = match verdict {
        Verdict::Approve => ApprovalStatus::Approved,
        Verdict::Reject => ApprovalStatus::Rejected,
        Verdict::RequestRevision => ApprovalStatus::RevisionRequested,
    };
    match status {
        _ if status == next => Ok(None),
        _ if status.is_undecided() => Ok(Some(next)),
        _ => Err(DecisionRefusal::AlreadyDecided(status)),
    }
}

pub(crate) fn check_revision(current: u32, seen: Option<u32>) -> Result<(), DecisionRefusal> {
    seen.filter(|&seen| seen != current)
        .map_or(Ok(()), |seen| Err(DecisionRefusal::StaleRevision { seen, current }))
}

/// The revision that a resubmission gets.
///
/// ```
/// use paperclip_core::approval::{ApprovalStatus::*, resubmit};
///
/// assert_eq!(resubmit(RevisionRequested, 1), Ok(2));
/// assert!(resubmit(Pending, 1).is_err());
/// ```
pub fn resubmit(status: ApprovalStatus, revision: u32) -> Result<u32, DecisionRefusal> {
    match status {
        ApprovalStatus::RevisionRequested => Ok(revision.saturating_add(1)),
        _ => Err(DecisionRefusal::NotSentBack(status)),
    }
}
