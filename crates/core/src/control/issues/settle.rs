//! The one place that makes sure an open task is on its way to a run, or to somebody's attention.
//!
//! Every change to a task or to what it waits for ends here, so no command has to remember who is owed
//! a wake-up. Settling twice does no more than settling once.

use super::Standing;
use super::consequences::save;
use crate::control::approvals::Escalation;
use crate::control::wakeups::WakeRequest;
use crate::control::{
    AgentBrief, AgentId, AgentStatus, ApprovalScope, Cause, Decided, Effect, EventType, Fact, FollowUp, Hold,
    Issue, IssueBrief, IssueId, IssueStatus, Need, Policy, Removal, Subject, Turn, WakeReason, Wakeup,
    agents,
};
use crate::liveness::{Momentum, NextStep};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IssueEvent {
    Touched,
    /// A new child, or a word or act of the board.
    Progress,
    /// The board has said to go on with it.
    Resumed,
    /// The board has given it a subtask, and so has said what it is blocked on.
    GivenSubtask,
    RunEnded,
    /// Something that it waited for went away without a result.
    WaitEnded,
    ChildClosed(IssueId, IssueStatus),
    BlockerClosed(IssueId, IssueStatus),
    /// A request that is linked to it was decided.
    Decided,
}

#[derive(Debug, Clone)]
pub struct SettleFacts {
    pub assignee: Option<AgentBrief>,
    pub parent: Fact<Option<IssueBrief>>,
    pub policies: Fact<Vec<Policy>>,
}

impl SettleFacts {
    /// The parent's assignee is the one to be told of a stall.
    pub fn parent_needed(issue: &Issue, assignee: Option<&AgentBrief>) -> Need<IssueId> {
        Need::of(assignee.is_some_and(|assignee| has_just_stalled(issue, assignee)), issue.parent_id)
    }

    pub fn policies_needed(issue: &Issue) -> Need {
        super::start_policies_needed(issue, issue.assignee_agent_id)
    }
}

fn is_stalled(assignee: &AgentBrief) -> bool {
    matches!(assignee.status, AgentStatus::Paused | AgentStatus::Error)
}

fn has_just_stalled(issue: &Issue, assignee: &AgentBrief) -> bool {
    is_stalled(assignee) && !issue.stall_reported
}

pub fn settle(
    turn: &mut Turn,
    mut standing: Standing,
    facts: &SettleFacts,
    event: IssueEvent,
) -> Decided<()> {
    let is_released =
        matches!(event, IssueEvent::GivenSubtask) && standing.issue.is_held && standing.open_children;
    if is_released {
        // Its assignee is woken when the subtasks close, and has nothing to do until then.
        let assignee = standing.issue.assignee_agent_id;
        for wakeup in standing.wakeups.extract_if(.., |wakeup| Some(wakeup.agent_id) == assignee) {
            turn.push(Effect::Remove(Removal::Wakeup(wakeup.id)));
        }
    }
    let before = &standing.issue;
    let waiting = standing.is_waiting(turn.now);
    let mut issue = before.clone();
    if !matches!(event, IssueEvent::Touched | IssueEvent::RunEnded | IssueEvent::WaitEnded) {
        issue.idle_runs = 0;
    }
    let is_blocked = standing.held_by().is_some() || !standing.open_blockers.is_empty();
    let has_failed = facts.assignee.as_ref().is_some_and(|assignee| assignee.status == AgentStatus::Error);
    match (event, issue.status) {
        (IssueEvent::Resumed, _) if is_blocked => issue.is_held = false,
        (IssueEvent::Resumed, _) => issue.let_go(turn.now),
        (IssueEvent::GivenSubtask, _) => issue.is_held &= !is_released,
        (IssueEvent::RunEnded, IssueStatus::InProgress) if is_blocked && standing.lock.is_none() => {
            issue.set_status(IssueStatus::Blocked, turn.now)
        }
        (IssueEvent::RunEnded, IssueStatus::InProgress)
            if has_failed && !waiting && standing.lock.is_none() =>
        {
            issue.set_status(IssueStatus::Todo, turn.now)
        }
        (IssueEvent::Touched | IssueEvent::Progress | IssueEvent::RunEnded, _) => {}
        (_, IssueStatus::Blocked) if !waiting => issue.set_status(IssueStatus::Todo, turn.now),
        _ => {}
    }
    let exhausted = turn.company.is_exhausted(issue.idle_runs);
    let is_free = standing.lock.is_none() && !standing.is_with_a_job() && !exhausted && !issue.is_held;
    refresh_wakeups(turn, &standing, is_free);

    // A leaver's task may still be waiting for its slice of the hand-over, which settles it again.
    let assignee = facts.assignee.as_ref().filter(|assignee| assignee.status != AgentStatus::Terminated);
    if let Some(assignee) = assignee.filter(|_| issue.status.is_active()) {
        if has_just_stalled(&issue, assignee) && !issue.is_held {
            report_stall(turn, &issue, assignee, facts.parent.get()?.as_ref());
        }
        issue.stall_reported = is_stalled(assignee);

        let closed = |reason: WakeReason, id, status| Cause {
            issue_id: Some(id),
            issue_status: Some(status),
            ..reason.into()
        };
        let news = match event {
            IssueEvent::ChildClosed(id, status) if !standing.open_children => {
                Some(closed(WakeReason::IssueChildrenCompleted, id, status))
            }
            IssueEvent::BlockerClosed(id, status) if standing.open_blockers.is_empty() => {
                Some(closed(WakeReason::IssueBlockersResolved, id, status))
            }
            _ => None,
        };
        let queued = news.is_some() || standing.wakeups.iter().any(|wakeup| wakeup.agent_id == assignee.id);
        if let Some(cause) = news {
            turn.wake(WakeRequest::about(&issue, assignee.id, cause));
        }

        let ruling = super::start_ruling(&standing.issue, assignee, &facts.policies)?
            .filter(|_| standing.can_ask_to_start() && !issue.is_held);
        let waiting = waiting || ruling.is_some();
        if let Some(ruling) = ruling {
            issue.set_status(IssueStatus::Blocked, turn.now);
            turn.then(FollowUp::Hold { issue: issue.id, requester: assignee.id, ruling });
        }

        let running = standing.lock.is_some();
        // Only the board leaves a task blocked on nothing, and it stays so until the board says more.
        let waiting =
            waiting || issue.is_held || (issue.status == IssueStatus::Blocked && issue.wake_at.is_none());
        let continuation = WakeRequest {
            due_at: issue.wake_at,
            ..WakeRequest::about(&issue, assignee.id, WakeReason::IssueContinuation)
        };
        match (Momentum { running, waiting, exhausted, queued }).next_step() {
            NextStep::Escalate => {
                turn.then(FollowUp::Escalate(issue.id, Escalation::for_no_progress(issue.idle_runs)))
            }
            NextStep::Continue => turn.wake(continuation),
            NextStep::Leave if issue.wake_at.is_some() && !running && !queued => turn.wake(continuation),
            NextStep::Leave => {}
        }
    }

    if !issue.status.is_open() && standing.approvals.iter().any(|request| request.question.is_some()) {
        turn.then(FollowUp::CancelApprovals(ApprovalScope::QuestionsAbout(Subject::Issue(issue.id))));
    }
    if issue.project_id.is_some() || issue.stage.is_some() {
        turn.then(FollowUp::SettleWork(issue.id));
        if let Some(parent) = issue.parent_id {
            turn.then(FollowUp::SettleWorkFrom(parent));
        }
    }
    if issue.status != before.status {
        save(turn, before, &issue, "issue.updated");
    } else if issue != *before {
        turn.update(issue);
    }
    Ok(())
}

/// Keeps the task's wake-ups in step with it, and sends back to the gate those that it may have freed.
fn refresh_wakeups(turn: &mut Turn, standing: &Standing, free: bool) {
    let issue = &standing.issue;
    for before in &standing.wakeups {
        let mut wakeup = Wakeup { priority: issue.priority, ..before.clone() };
        if wakeup.marks_wake_at() && wakeup.due_at != issue.wake_at {
            (wakeup.hold, wakeup.due_at) = (None, issue.wake_at);
        }
        if !issue.status.is_open() || (wakeup.hold == Some(Hold::Issue) && free) {
            wakeup.hold = None;
        }
        if wakeup != *before {
            turn.update(wakeup);
        }
    }
}

/// Tells whoever delegated the task, so that it may reassign it.
fn report_stall(turn: &mut Turn, issue: &Issue, assignee: &AgentBrief, parent: Option<&IssueBrief>) {
    let other = |agent: &AgentId| Some(*agent) != issue.assignee_agent_id;
    let parent = parent.filter(|parent| parent.status.is_active());
    let by_parent =
        parent.and_then(|parent| Some((parent.assignee_agent_id.filter(other)?, parent.id, parent.priority)));
    let by_creator =
        issue.created_by_agent_id.filter(other).map(|creator| (creator, issue.id, issue.priority));
    if let Some((delegator, subject, priority)) = by_parent.or(by_creator) {
        let cause = Cause { issue_id: Some(issue.id), ..WakeReason::IssueStalled.into() };
        turn.wake(WakeRequest { priority, ..WakeRequest::new(delegator, Subject::Issue(subject), cause) });
    }
    let summary = format!(
        "{} has stalled, because its assignee {} is {}.",
        issue.identifier,
        assignee.name,
        agents::in_words(assignee.status)
    );
    turn.notify(EventType::IssueStalled, issue, format!("/issues/{}", issue.identifier), &summary);
    turn.log(
        "issue.stalled",
        issue.id,
        serde_json::json!({"identifier": issue.identifier, "title": issue.title}),
    );
}
