use paperclip_core::control::view::Briefing;
use paperclip_core::control::*;

/// What a wake-up asks for. Each has its words in `prompts/asks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ask {
    Propose,
    Revise,
    Delegate,
    Do,
    Mend,
    Review,
    Answer,
    SumUp,
    CloseGoal,
    Reassign,
    UseHire,
    Accepted,
    ActOnDecision,
    LookAround,
}

impl Ask {
    /// Never none.
    pub(crate) fn all_of(briefing: &Briefing) -> Vec<Self> {
        let mut asks = distinct(briefing.causes.iter().filter_map(|cause| Self::of(cause, briefing)));
        if asks.contains(&Self::SumUp) || asks.contains(&Self::Mend) {
            // The work has been done, and must not be delegated again.
            asks.retain(|&ask| ask != Self::Do);
        }
        if asks.contains(&Self::Delegate) {
            asks.retain(|&ask| ask != Self::UseHire);
        }
        asks.extend(asks.is_empty().then_some(Self::LookAround));
        asks
    }

    fn of(cause: &Cause, briefing: &Briefing) -> Option<Self> {
        use WakeReason::*;
        let request = briefing.approvals.iter().find(|request| Some(request.id) == cause.approval_id);
        let is = |kind| request.is_some_and(|request| request.kind == kind);
        Some(match cause.reason {
            RunRetry => return None,
            GoalSet | GoalContinuation | ApprovalRejected
                if briefing.needs_strategy && briefing.issue.is_none() =>
            {
                Self::Propose
            }
            GoalSet | GoalContinuation => Self::Delegate,
            ApprovalApproved if is(ApprovalType::Strategy) => Self::Delegate,
            ApprovalApproved if is(ApprovalType::Hire) => Self::UseHire,
            ApprovalApproved if request.is_some_and(|request| request.trigger == Trigger::IssueResolved) => {
                Self::Accepted
            }
            ApprovalRevisionRequested if request.is_some_and(|request| request.issue_id.is_none()) => {
                Self::Revise
            }
            ApprovalApproved | ApprovalRejected | ApprovalRevisionRequested => Self::ActOnDecision,
            ApprovalRequested => Self::Review,
            GoalTasksCompleted => Self::CloseGoal,
            IssueChildrenCompleted => Self::SumUp,
            IssueCommented | IssueCommentMentioned => Self::Answer,
            IssueStalled => Self::Reassign,
            IssueSentBack => Self::Mend,
            _ if briefing.issue.is_some() => Self::Do,
            _ => Self::LookAround,
        })
    }
}

pub(crate) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        seen.extend((!seen.contains(&item)).then_some(item));
        seen
    })
}
