//! What a change to one task means for its assignee, its neighbours and its goal.

use std::collections::HashMap;

use serde_json::json;

use super::{IssueEvent, Standing};
use crate::control::goals::GoalEvent;
use crate::control::input::changes;
use crate::control::ripples::Ripple;
use crate::control::wakeups::WakeRequest;
use crate::control::{
    Action, AgentId, ApprovalScope, Cause, Decided, EventType, FollowUp, GoalId, Issue, IssueBrief, IssueId,
    IssueStatus, Refusal, Removal, RunScope, StopReason, Turn, WakeReason, authorize,
};

fn wake_assignee(turn: &mut Turn, issue: &Issue) {
    if let Some(assignee) = issue.assignee_agent_id.filter(|_| issue.status.is_active()) {
        turn.wake(WakeRequest::about(issue, assignee, WakeReason::IssueAssigned));
    }
}

pub(super) fn follow_creation(turn: &mut Turn, issue: &Issue, parent: Option<&IssueBrief>) {
    wake_assignee(turn, issue);
    let Some(parent) = parent else { return };
    if parent.status == IssueStatus::Blocked && turn.actor.may(Action::HoldWork) {
        turn.then(FollowUp::SettleIssue(parent.id, IssueEvent::GivenSubtask));
    } else if parent.idle_runs > 0 {
        turn.then(FollowUp::SettleIssue(parent.id, IssueEvent::Progress));
    }
}

pub(super) fn follow_change(turn: &mut Turn, before: &Issue, issue: &Issue) {
    let id = issue.id;
    let reassigned = issue.assignee_agent_id != before.assignee_agent_id;
    if reassigned && before.assignee_agent_id.is_some() {
        turn.then(FollowUp::StopRuns(RunScope::Issue(id), StopReason::Reassigned));
    }
    if reassigned || !before.status.is_active() {
        wake_assignee(turn, issue);
    }

    let is_moved = issue.status != before.status;
    if before.status.is_open() && !issue.status.is_open() {
        if issue.status == IssueStatus::Cancelled {
            turn.then(FollowUp::Spread(Ripple::CancelBeneath { issue: id }));
        }
        follow_closing(turn, issue);
    } else if turn.actor.may(Action::OverrideReview)
        && (is_moved || (reassigned && issue.status != IssueStatus::InReview))
    {
        // The board has answered by acting.
        if issue.status != IssueStatus::Blocked || reassigned || before.status == IssueStatus::InReview {
            turn.then(FollowUp::CancelApprovals(ApprovalScope::Governing(id)));
        }
    }

    if issue.parent_id != before.parent_id && before.status.is_open() {
        let events = [(before.parent_id, IssueEvent::WaitEnded), (issue.parent_id, IssueEvent::Progress)];
        for (parent, event) in events {
            if let Some(parent) = parent {
                turn.then(FollowUp::SettleIssue(parent, event));
            }
        }
    }
    if (issue.parent_id, issue.project_id) != (before.parent_id, before.project_id) {
        follow_leaving(turn, before);
    }
    if issue.goal_id != before.goal_id {
        turn.then(FollowUp::Spread(Ripple::Regoal { issue: id, from: before.goal_id }));
    }
}

/// A run is stopped if somebody else has ended its task, and is followed by another if the board has reworded it.
pub(super) fn follow_during_run(turn: &mut Turn, standing: &Standing, issue: &Issue) {
    let Some(run) = standing.lock.as_ref().filter(|run| !turn.actor.is(Some(run.agent_id))) else { return };
    let (before, scope) = (&standing.issue, RunScope::Issue(issue.id));
    let reworded = (&issue.title, &issue.description) != (&before.title, &before.description);
    if issue.is_held && issue.status.is_open() {
        turn.then(FollowUp::StopRuns(scope, StopReason::IssueHeld));
    } else if issue.status.is_resolved() && before.status.is_open() && !standing.review_pending() {
        turn.then(FollowUp::StopRuns(scope, StopReason::IssueFinished));
    } else if reworded && turn.actor.may(Action::HoldWork) && issue.assignee_agent_id == Some(run.agent_id) {
        let cause = Cause { from_board: true, ..WakeReason::IssueChanged.into() };
        turn.wake(WakeRequest::about(issue, run.agent_id, cause));
    }
}

/// The tasks that it was beneath may have been waiting for its files.
fn follow_leaving(turn: &mut Turn, before: &Issue) {
    let parent = before.parent_id.filter(|_| before.project_id.is_some());
    if let Some(parent) = parent {
        turn.then(FollowUp::SettleWorkFrom(parent));
    }
}

/// A routine's task does not hold its goal up.
fn goal_to_tell(issue: &Issue) -> Option<GoalId> {
    issue.goal_id.filter(|_| issue.routine_id.is_none())
}

pub(in crate::control) fn follow_closing(turn: &mut Turn, issue: &Issue) {
    tell_of_closing(turn, issue, issue.parent_id, goal_to_tell(issue));
}

fn tell_of_closing(turn: &mut Turn, issue: &Issue, parent: Option<IssueId>, goal: Option<GoalId>) {
    let id = issue.id;
    if issue.status == IssueStatus::Cancelled {
        turn.then(FollowUp::StopRuns(RunScope::Issue(id), StopReason::IssueCancelled));
        turn.then(FollowUp::CancelApprovals(ApprovalScope::LinkedTo(id)));
    } else {
        turn.then(FollowUp::CancelApprovals(ApprovalScope::Governing(id)));
        let summary = format!("{} \"{}\" is finished.", issue.identifier, issue.title);
        turn.notify(EventType::IssueFinished, issue, format!("/issues/{}", issue.identifier), &summary);
    }
    if let Some(parent) = parent {
        turn.then(FollowUp::SettleIssue(parent, IssueEvent::ChildClosed(id, issue.status)));
    }
    turn.then(FollowUp::SettleDependents(id, IssueEvent::BlockerClosed(id, issue.status)));
    if let Some(goal) = goal {
        turn.then(FollowUp::SettleGoal(goal, GoalEvent::WorkClosed));
    }
    if let Some(routine) = issue.firing_id.and(issue.routine_id) {
        turn.then(FollowUp::CountOutcome(routine, issue.status));
    }
}

/// Saves a change that no caller spelled out.
pub(in crate::control) fn save(turn: &mut Turn, before: &Issue, issue: &Issue, action: &str) {
    turn.update(issue.clone());
    turn.log(action, issue.id, json!({"identifier": issue.identifier, "changes": changes(before, issue)}));
}

/// It spares them if `top` has been reopened since.
pub fn cancel_beneath(turn: &mut Turn, top: &Issue, descendants: Vec<Issue>) {
    if top.status == IssueStatus::Cancelled {
        cancel_all(turn, descendants);
    }
}

/// Cancels those of `issues` that are open, because a task or a goal above them was.
pub(in crate::control) fn cancel_all(turn: &mut Turn, mut issues: Vec<Issue>) {
    issues.retain(|issue| issue.status.is_open());
    // A parent or a goal hears only of the last, since looking for its open tasks passes over all those just cancelled.
    let last_of_parent: HashMap<_, _> = issues.iter().map(|issue| (issue.parent_id, issue.id)).collect();
    let last_of_goal: HashMap<_, _> = issues.iter().map(|issue| (goal_to_tell(issue), issue.id)).collect();
    for before in issues {
        let mut issue = Issue { idle_runs: 0, ..before.clone() };
        issue.set_status(IssueStatus::Cancelled, turn.now);
        issue.is_held |= turn.actor.may(Action::HoldWork);
        save(turn, &before, &issue, "issue.updated");
        let parent = issue.parent_id.filter(|_| last_of_parent.get(&issue.parent_id) == Some(&issue.id));
        let goal = goal_to_tell(&issue).filter(|&goal| last_of_goal.get(&Some(goal)) == Some(&issue.id));
        tell_of_closing(turn, &issue, parent, goal);
        turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
    }
}

/// Gives a leaver's open tasks, and those that it left before, to its heir or to nobody.
pub fn hand_over(turn: &mut Turn, issues: Vec<Issue>, leaver: AgentId, heir: Option<AgentId>) {
    for before in issues {
        let mut issue = Issue { idle_runs: 0, ..before.clone() };
        issue.change_hands(heir, turn.now);
        issue.left_by = heir.is_none().then_some(leaver);
        save(turn, &before, &issue, "issue.updated");
        wake_assignee(turn, &issue);
        let event = if before.wake_at.is_some() { IssueEvent::WaitEnded } else { IssueEvent::Touched };
        turn.then(FollowUp::SettleIssue(issue.id, event));
    }
}

/// To everything around it, a deleted task was cancelled.
pub fn delete(turn: &mut Turn, issue: &Issue, has_children: bool) -> Decided<()> {
    authorize(&turn.actor, Action::DeleteTask)?;
    if has_children {
        return Err(Refusal::conflict(
            "has_children",
            "This task has subtasks. Delete or move them first, or cancel the task instead.",
        ));
    }
    cancel_all(turn, vec![issue.clone()]);
    turn.log("issue.deleted", issue.id, json!({"identifier": issue.identifier, "title": issue.title}));
    turn.then(FollowUp::Erase(Removal::Issue(issue.id)));
    follow_leaving(turn, issue);
    Ok(())
}
