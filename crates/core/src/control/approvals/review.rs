//! Requests that hold a task back: before its first run, or after its result.

use serde_json::json;

use super::decision::{Case, mark_cancelled};
use super::request::{Links, blank, open};
use super::routing::Chain;
use crate::control::input::object;
use crate::control::issues::{self, Standing};
use crate::control::policies::Ruling;
use crate::control::{
    Action, AgentId, Approval, ApprovalStatus, Decided, Issue, IssueStatus, RequiredApprover, Trigger, Turn,
};

/// After a task has been sent back this often, its next review goes to a human.
const MAX_TIMES_SENT_BACK: u32 = 3;

/// Opens the request that a policy demands. The task already has the status that it waits in.
pub fn hold(
    turn: &mut Turn,
    standing: &Standing,
    requester: AgentId,
    chain: &Chain,
    mut ruling: Ruling,
) -> Decided<()> {
    let issue = &standing.issue;
    if ruling.trigger == Trigger::IssueResolved && issue.times_sent_back >= MAX_TIMES_SENT_BACK {
        ruling.terms.required_approver = RequiredApprover::Human;
    }
    let payload = json!({
        "issueId": issue.id,
        "identifier": issue.identifier,
        "title": issue.title,
        "estimateCents": issue.estimate_cents,
        "result": issue.result,
    });
    let request = blank(turn, ruling.kind, Some(requester), object(&payload));
    let request =
        Approval { trigger: ruling.trigger, terms: Some(ruling.terms), issue_id: Some(issue.id), ..request };
    supersede(turn, standing);
    open(turn, request, &Links::default(), chain).map(drop)
}

/// Only one request holds a task back, so a new one ends that before it.
pub(super) fn supersede(turn: &mut Turn, standing: &Standing) {
    if let Some(earlier) = standing.held_by() {
        mark_cancelled(turn, earlier.clone());
    }
}

/// Moves the task that a request held back, now that it is decided. Returns who is to be told.
pub(super) fn let_go(turn: &mut Turn, case: &mut Case) -> Option<AgentId> {
    let approval = &case.approval;
    let mut told = approval.requesting_agent_id;
    let Some(before) = case.issues.iter().find(|issue| Some(issue.id) == approval.issue_id).cloned() else {
        return told;
    };
    let mut issue = before.clone();
    let is_approved = approval.status == ApprovalStatus::Approved;
    if is_approved && issue.awaits_its_files() {
        // It closes when its pull request is merged.
        return None;
    }
    if issue.status.is_active() {
        issue.is_held &= !turn.actor.may(Action::HoldWork);
        issue.set_status(IssueStatus::Todo, turn.now);
    }
    let is_outdated = !turn.actor.may(Action::HoldWork) && issues::has_unheard_word(&issue, &case.wakeups);
    match (approval.trigger, is_approved) {
        (Trigger::IssueStarted, true) => issue.cleared_to_start = true,
        (Trigger::IssueStarted, false) => {
            issue.change_hands(None, turn.now);
            told = issue.created_by_agent_id;
        }
        (Trigger::IssueResolved, true) if is_outdated => {}
        (Trigger::IssueResolved, true) => issue.set_status(IssueStatus::Verified, turn.now),
        (Trigger::IssueResolved, false) => issue.times_sent_back = issue.times_sent_back.saturating_add(1),
        _ => {}
    }
    issues::save(turn, &before, &issue, "issue.updated");
    if !issue.status.is_open() {
        issues::follow_closing(turn, &issue);
    }
    case.issues = vec![issue];
    told
}

/// A result that nobody will review goes back to its assignee.
pub(super) fn abandon(turn: &mut Turn, case: &Case) {
    let reviewed =
        |issue: &&Issue| Some(issue.id) == case.approval.issue_id && issue.status == IssueStatus::InReview;
    if let Some(before) =
        case.issues.iter().find(reviewed).filter(|_| case.approval.trigger == Trigger::IssueResolved)
    {
        let mut issue = before.clone();
        issue.set_status(IssueStatus::Todo, turn.now);
        issues::save(turn, before, &issue, "issue.updated");
    }
}
