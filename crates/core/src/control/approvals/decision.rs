//! Answering a request, and what happens when it goes unanswered.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::escalation::Escalation;
use super::review;
use super::routing::{Chain, ask, move_up};
use crate::approval::DecisionRefusal;
use crate::control::goals::GoalEvent;
use crate::control::issues::IssueEvent;
use crate::control::runs::Toll;
use crate::control::wakeups::WakeRequest;
use crate::control::{
    Action, Actor, AgentId, Amount, Approval, ApprovalId, ApprovalStatus, ApprovalType, Cause, Decided,
    EventType, FollowUp, Grant, Incident, Issue, PartAnswer, Refusal, ReviewerKind, RevisionId, Subject,
    Trigger, Turn, Verdict, WakeReason, Wakeup, authorize_or_tie, budgets, comments, routines,
};
use crate::escalation::Passed;

/// A request, with what any decision about it needs.
#[derive(Debug, Clone)]
pub struct Case {
    pub approval: Approval,
    /// The open tasks that are linked to it, oldest first.
    pub issues: Vec<Issue>,
    /// Those about the task that it holds back.
    pub wakeups: Vec<Wakeup>,
    /// That of the agent which it [climbs from](Approval::climbs_from).
    pub chain: Chain,
    /// The spent budget that it would raise.
    pub incident: Option<Incident>,
    /// The latest revision of the document that a question asks to have confirmed.
    pub target_revision: Option<RevisionId>,
}

impl Case {
    /// The open linked task that an agent holds.
    fn issue_of(&self, agent: AgentId) -> Option<&Issue> {
        self.issues.iter().find(|issue| issue.assignee_agent_id == Some(agent) && issue.status.is_open())
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Decision {
    pub decision_note: Option<String>,
    /// The revision that was read; in a run that was woken to review, by default the one that woke it. The
    /// decision is refused if there is a later one.
    pub revision: Option<u32>,
    /// The status that was read. The decision is refused if somebody has answered since.
    pub expected_status: Option<ApprovalStatus>,
    /// To approve a spent budget: its new cap.
    pub amount: Option<Amount>,
    /// To answer a question by its options. Otherwise `decisionNote` is the answer.
    pub answers: Option<Vec<PartAnswer>>,
}

impl Decision {
    /// The revision that the reviewer has seen, if that is known.
    pub(super) fn seen(&self, actor: &Actor, approval: ApprovalId) -> Option<u32> {
        let asks = |cause: &&Cause| {
            cause.reason == WakeReason::ApprovalRequested && cause.approval_id == Some(approval)
        };
        self.revision.or_else(|| actor.run()?.causes.iter().rfind(asks)?.revision)
    }
}

impl From<DecisionRefusal> for Refusal {
    fn from(refusal: DecisionRefusal) -> Self {
        match refusal {
            DecisionRefusal::StaleRevision { current, .. } => {
                Self::conflict("stale_revision", refusal).with("revision", current)
            }
            DecisionRefusal::AlreadyDecided(status) | DecisionRefusal::NotSentBack(status) => {
                Self::invalid("approval_state", refusal).with("status", status)
            }
        }
    }
}

pub(super) fn check_reviewer(actor: &Actor, approval: &Approval) -> Decided<()> {
    match (authorize_or_tie(actor, Action::DecideRequest)?, approval.reviewer_kind) {
        (None, _) => Ok(()),
        (Some(agent), ReviewerKind::Agent) if approval.reviewer_agent_id == Some(agent) => Ok(()),
        (Some(_), ReviewerKind::Agent) => {
            Err(Refusal::forbidden("Another agent is reviewing this request. Comment on it instead."))
        }
        (Some(_), ReviewerKind::Human) => {
            Err(Refusal::forbidden("A human has to decide this request. Wait for the board."))
        }
    }
}

/// Refuses to replace an answer that the caller has not seen, and lets no agent replace the board's.
fn check_unanswered(actor: &Actor, approval: &Approval, expected: Option<ApprovalStatus>) -> Decided<()> {
    let overrules = approval.status == ApprovalStatus::RevisionRequested
        && approval.decided_by_user_id.is_some()
        && !actor.may(Action::DecideRequest);
    if !overrules && expected.is_none_or(|expected| expected == approval.status) {
        return Ok(());
    }
    let who = approval.decided_by_user_id.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
    let news = match approval.status {
        ApprovalStatus::Pending => "sent again".to_owned(),
        ApprovalStatus::RevisionRequested => format!("sent back{who}"),
        ApprovalStatus::Cancelled => "cancelled".to_owned(),
        status => format!("{status}{who}"),
    };
    let message =
        format!("This request was {news} meanwhile, so your answer was not recorded. Read it again.");
    Err(Refusal::conflict("answered_meanwhile", message).with("status", approval.status))
}

pub fn decide(turn: &mut Turn, case: Case, verdict: Verdict, input: Decision) -> Decided<()> {
    check_reviewer(&turn.actor, &case.approval)?;
    if let Some(question) = case.approval.question.clone() {
        return super::answer::answer(turn, case, &question, verdict, input);
    }
    if input.answers.is_some() {
        return Err(Refusal::field("answers", "applies only to a question. Leave it out."));
    }
    let seen = input.seen(&turn.actor, case.approval.id);
    check_unanswered(&turn.actor, &case.approval, input.expected_status)?;
    let Some(status) = crate::approval::decide(case.approval.status, case.approval.revision, verdict, seen)?
    else {
        return Ok(());
    };
    let before = &case.approval;
    if before.issue_id.is_some() && before.status != ApprovalStatus::Pending {
        // Its task has been let go already.
        return Err(DecisionRefusal::AlreadyDecided(before.status).into());
    }
    if verdict == Verdict::RequestRevision
        && before.trigger == Trigger::System
        && before.requesting_agent_id.is_none()
    {
        return Err(Refusal::invalid(
            "approval_state",
            "Paperclip itself made this request, so nobody can revise it. Approve or reject it.",
        ));
    }
    match &case.incident {
        Some(incident) => {
            budgets::decide_override(turn, incident, verdict == Verdict::Approve, input.amount)?
        }
        None if input.amount.is_some() => {
            return Err(Refusal::field("amount", "applies only to a spent budget. Leave it out."));
        }
        None => {}
    }
    if before.status == ApprovalStatus::RevisionRequested {
        comments::keep_answer(turn, before);
    }
    record(turn, case, status, input.decision_note)
}

/// Keeps an answer that has been checked, and carries it out.
pub(super) fn record(
    turn: &mut Turn,
    mut case: Case,
    status: ApprovalStatus,
    decision_note: Option<String>,
) -> Decided<()> {
    case.approval = Approval {
        status,
        decision_note,
        default_at: None,
        decided_by_user_id: turn.actor.user(),
        decided_by_agent_id: turn.actor.agent(),
        decided_at: Some(turn.now),
        idle_runs: 0,
        review_due_at: None,
        updated_at: turn.now,
        ..case.approval
    };
    let approval = case.approval.clone();
    turn.update(approval.clone());
    let details =
        json!({"type": approval.kind, "revision": approval.revision, "decisionNote": approval.decision_note});
    turn.log(&format!("approval.{status}"), approval.id, details);

    let summary = match approval.question {
        Some(_) => format!("A question is closed. {}", approval.headline()),
        None => format!("A request is {status}. {}", approval.headline()),
    };
    turn.notify(EventType::ApprovalDecided, &approval, format!("/approvals/{}", approval.id), &summary);

    if let Some(Grant { agent_id, allowed_tools }) =
        approval.grants.clone().filter(|_| status == ApprovalStatus::Approved)
    {
        turn.then(FollowUp::Allow(agent_id, allowed_tools));
    }
    if status == ApprovalStatus::Approved {
        for hire in super::hires_in(&approval.kind, &approval.payload)? {
            turn.then(FollowUp::Hire(Box::new(hire)));
        }
        if let Some(plan) = routines::plan_in(&approval)? {
            turn.then(FollowUp::StartRoutine(plan));
        }
    }
    let told = review::let_go(turn, &mut case);
    if let Some(origin) = approval.origin_id.filter(|_| status == ApprovalStatus::Approved) {
        turn.then(FollowUp::SettleOrigin { origin, renew: true });
    }
    if let Some(agent) = told {
        tell(turn, &case, agent);
    }
    follow_answer(turn, &case, IssueEvent::Decided, GoalEvent::Progress);
    Ok(())
}

fn tell(turn: &mut Turn, case: &Case, agent: AgentId) {
    let approval = &case.approval;
    let reason = match approval.status {
        ApprovalStatus::Approved => WakeReason::ApprovalApproved,
        ApprovalStatus::Rejected => WakeReason::ApprovalRejected,
        ApprovalStatus::RevisionRequested => WakeReason::ApprovalRevisionRequested,
        ApprovalStatus::Pending | ApprovalStatus::Cancelled => return,
    };
    let cause = Cause { approval_id: Some(approval.id), revision: Some(approval.revision), ..reason.into() };
    turn.wake(match case.issue_of(agent) {
        Some(issue) => WakeRequest::about(issue, agent, cause),
        None => WakeRequest {
            goal_id: approval.goal_id,
            ..WakeRequest::new(agent, Subject::Approval(approval.id), cause)
        },
    });
}

fn follow_answer(turn: &mut Turn, case: &Case, for_issues: IssueEvent, for_goal: GoalEvent) {
    let approval = &case.approval;
    if let Some(agent) = approval.hired_agent_id.filter(|_| !approval.status.is_undecided()) {
        turn.then(FollowUp::SettleHire { agent, approved: approval.status == ApprovalStatus::Approved });
    }
    case.issues.iter().for_each(|issue| turn.then(FollowUp::SettleIssue(issue.id, for_issues)));
    if let Some(goal) = approval.goal_id {
        turn.then(FollowUp::SettleGoal(goal, for_goal));
    }
    if approval.kind == ApprovalType::Strategy {
        // Sub-goals share their parent's strategy.
        turn.then(FollowUp::SettleActiveGoals);
    }
}

pub(super) fn mark_cancelled(turn: &mut Turn, approval: Approval) -> Approval {
    let cancelled = Approval {
        status: ApprovalStatus::Cancelled,
        review_due_at: None,
        default_at: None,
        updated_at: turn.now,
        ..approval
    };
    turn.update(cancelled.clone());
    turn.log("approval.cancelled", cancelled.id, json!({"type": cancelled.kind}));
    cancelled
}

/// Ends a request that has lost its point.
pub fn cancel(turn: &mut Turn, mut case: Case) {
    if !case.approval.is_awaited() {
        return;
    }
    case.approval = mark_cancelled(turn, case.approval);
    if let Some(origin) = case.approval.origin_id {
        turn.then(FollowUp::SettleOrigin { origin, renew: false });
    }
    review::abandon(turn, &case);
    follow_answer(turn, &case, IssueEvent::WaitEnded, GoalEvent::Touched);
}

/// An agent's chance to act on a request, now over.
#[derive(Debug, Clone)]
pub struct ReviewTurn {
    pub agent: AgentId,
    pub cause: Cause,
    /// None if the wake-up was dropped, and the agent never heard.
    pub toll: Option<Toll>,
}

/// Asks again while the allowance lasts. After that a review moves up, and a sent-back request ends.
pub fn settle(turn: &mut Turn, mut case: Case, review: &ReviewTurn) {
    let approval = &mut case.approval;
    if review.cause.revision != Some(approval.revision) {
        return;
    }
    let reviewing = review.cause.reason == WakeReason::ApprovalRequested
        && approval.awaited_agent() == Some(review.agent);
    let told = review.cause.reason.is_decision() && approval.issue_id.is_none();
    let revising = told && approval.status == ApprovalStatus::RevisionRequested;
    let Some(toll) = review.toll.filter(|_| reviewing || revising) else {
        if told && review.toll.is_none() {
            tell(turn, &case, review.agent);
        }
        return;
    };

    approval.idle_runs = toll.add_to(approval.idle_runs);
    if !turn.company.is_exhausted(approval.idle_runs) {
        turn.update(approval.clone());
        return if reviewing { ask(turn, approval, review.agent) } else { tell(turn, &case, review.agent) };
    }
    if reviewing {
        return move_up(turn, case, Passed::Unanswered);
    }
    if let Some(issue) = case.issue_of(review.agent) {
        turn.then(FollowUp::Escalate(issue.id, Escalation::for_no_revision(&case.approval)));
    }
    cancel(turn, case);
}
