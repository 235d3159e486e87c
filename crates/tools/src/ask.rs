use paperclip_core::control::view::Briefing;
use paperclip_core::control::{ApprovalStatus, ApprovalType, Cause, GoalStatus, Trigger, WakeReason};

/// What a wake-up asks for. Each has its words in `prompts/asks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ask {
    Propose,
    Revise,
    Delegate,
    Do,
    Fix,
    Review,
    Answer,
    AnswerQuestion,
    UseAnswer,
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
        if asks.contains(&Self::UseAnswer)
            && !asks.iter().any(|ask| matches!(ask, Self::Do | Self::Propose | Self::Delegate))
        {
            asks.extend(Self::interrupted(briefing));
        }
        if asks.contains(&Self::SumUp) || asks.contains(&Self::Fix) {
            // The work has been done, and must not be delegated again.
            asks.retain(|&ask| ask != Self::Do);
        }
        if asks.contains(&Self::Delegate) {
            asks.retain(|&ask| ask != Self::UseHire);
        }
        asks.extend(asks.is_empty().then_some(Self::LookAround));
        asks
    }

    /// What the agent was doing when it asked its question, if that is plain.
    fn interrupted(briefing: &Briefing) -> Option<Self> {
        let is_untouched = briefing.children.is_empty();
        let Some(view) = &briefing.issue else {
            let may_start =
                briefing.strategy.as_ref().is_none_or(|plan| plan.status == ApprovalStatus::Approved);
            return match briefing.goal.as_ref().filter(|_| briefing.manager.is_none())?.status {
                GoalStatus::Active if briefing.needs_strategy => Some(Self::Propose),
                GoalStatus::Active if may_start && is_untouched => Some(Self::Delegate),
                _ => None,
            };
        };
        let task = &view.row.issue;
        (is_untouched && task.assignee_agent_id == Some(briefing.agent.id)).then_some(Self::Do)
    }

    fn of(cause: &Cause, briefing: &Briefing) -> Option<Self> {
        use WakeReason::*;
        let request = briefing.approvals.iter().find(|request| Some(request.id) == cause.approval_id);
        let is = |kind| request.is_some_and(|request| request.kind == kind);
        Some(match cause.reason {
            RunRetry => return None,
            ApprovalRequested if is_about_a_question(cause, briefing) => Self::AnswerQuestion,
            ApprovalApproved | ApprovalRejected if is_about_a_question(cause, briefing) => Self::UseAnswer,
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
            IssueSentBack => Self::Fix,
            _ if briefing.issue.is_some() => Self::Do,
            _ => Self::LookAround,
        })
    }
}

fn is_about_a_question(cause: &Cause, briefing: &Briefing) -> bool {
    briefing
        .approvals
        .iter()
        .any(|request| Some(request.id) == cause.approval_id && request.question.is_some())
}

/// A question is routed as a request is, but its reasons must not read as an approval.
pub(crate) fn reason_in_words(cause: &Cause, briefing: &Briefing) -> String {
    match Ask::of(cause, briefing) {
        Some(Ask::AnswerQuestion) => "question_asked".to_owned(),
        Some(Ask::UseAnswer) => "question_closed".to_owned(),
        _ => cause.reason.to_string(),
    }
}

pub(crate) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        seen.extend((!seen.contains(&item)).then_some(item));
        seen
    })
}
