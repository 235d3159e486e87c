//! Tasks: editing them, placing them in the tree, holding them, and keeping them moving.

mod checkout;
mod consequences;
mod edit;
mod fields;
mod needs;
mod placement;
mod settle;
mod transition;

pub use checkout::{CheckoutFields, checkout};
pub(super) use consequences::cancel_all;
pub use consequences::{cancel_beneath, delete, hand_over};
pub(super) use consequences::{follow_closing, save};
pub(super) use edit::create_by;
pub use edit::{Edited, create, update};
pub use fields::{IssueFields, UnblockDescriptor};
pub use needs::{EditFacts, EditNeeds};
pub use placement::{MAX_TASKS_PER_RUN, Placement, Waiters, height, lineage, regoal, reproject};
pub use settle::{IssueEvent, SettleFacts, settle};
pub use transition::Resolution;

use super::policies::{Occasion, Ruling};
use super::{
    Action, Actor, AgentBrief, AgentId, Approval, Decided, Fact, Issue, IssueBrief, Need, Policy, Refusal,
    Run, Staff, Stage, Timestamp, Trigger, Wakeup,
};
use crate::issue::{ChangeRefusal, Ties};

/// A task, with everything that it waits for and everything that is about to run on it.
#[derive(Debug, Clone)]
pub struct Standing {
    pub issue: Issue,
    pub open_children: bool,
    pub open_blockers: Vec<IssueBrief>,
    /// The undecided requests that are linked to it.
    pub approvals: Vec<Approval>,
    /// The live run that is about it, or has checked it out.
    pub lock: Option<Run>,
    pub wakeups: Vec<Wakeup>,
}

impl Standing {
    fn of_new(issue: Issue) -> Self {
        Self {
            issue,
            open_children: false,
            open_blockers: vec![],
            approvals: vec![],
            lock: None,
            wakeups: vec![],
        }
    }

    pub fn is_waiting(&self, now: Timestamp) -> bool {
        self.open_children
            || self.awaits_approval()
            || self.issue.awaits_its_files()
            || !self.open_blockers.is_empty()
            || self.issue.wake_at > Some(now)
    }

    pub fn awaits_approval(&self) -> bool {
        self.approvals.iter().any(Approval::is_awaited)
    }

    /// The pending request that holds the task back.
    pub fn held_by(&self) -> Option<&Approval> {
        self.approvals
            .iter()
            .find(|approval| approval.issue_id == Some(self.issue.id) && approval.is_awaited())
    }

    pub(super) fn review_pending(&self) -> bool {
        self.issue.awaits_its_files()
            || self.held_by().is_some_and(|approval| approval.trigger == Trigger::IssueResolved)
    }

    /// Whether its files are being checked or landed, so that no run may change them.
    pub(super) fn is_with_a_job(&self) -> bool {
        matches!(self.issue.stage, Some(Stage::Checking | Stage::Landing)) && self.held_by().is_none()
    }

    pub(super) fn has_unheard_word(&self) -> bool {
        has_unheard_word(&self.issue, &self.wakeups)
    }

    pub(super) fn start_pending(&self) -> bool {
        self.held_by().is_some_and(|approval| approval.trigger == Trigger::IssueStarted)
    }

    pub(super) fn can_ask_to_start(&self) -> bool {
        self.open_blockers.is_empty() && self.held_by().is_none()
    }
}

pub(super) fn ties(actor: &Actor, issue: &Issue, staff: &Staff) -> Ties {
    let above = |(agent, assignee)| staff.graph.is_above(&agent, &assignee);
    Ties {
        board: actor.may(Action::ChangeTask),
        creator: actor.is(issue.created_by_agent_id),
        assignee: actor.is(issue.assignee_agent_id),
        above_assignee: actor.agent().zip(issue.assignee_agent_id).is_some_and(above),
    }
}

impl From<ChangeRefusal> for Refusal {
    fn from(refusal: ChangeRefusal) -> Self {
        match refusal {
            ChangeRefusal::Closed => Self::conflict("issue_closed", refusal),
            ChangeRefusal::OpenChildren => Self::conflict("open_children", refusal),
            ChangeRefusal::ReviewPending => Self::conflict("review_pending", refusal),
            ChangeRefusal::NoTie
            | ChangeRefusal::MayNotResolve
            | ChangeRefusal::MayNotCancel
            | ChangeRefusal::MayNotVerify => Self::forbidden(refusal),
        }
    }
}

/// Whether the board has said something that no run of the assignee has been told. `wakeups` are about the task.
pub(super) fn has_unheard_word(issue: &Issue, wakeups: &[Wakeup]) -> bool {
    let own = wakeups.iter().filter(|wakeup| Some(wakeup.agent_id) == issue.assignee_agent_id);
    own.flat_map(|wakeup| &wakeup.causes).any(|cause| cause.from_board)
}

/// Refuses an agent that would move a task which the board holds.
pub(super) fn check_not_held(actor: &Actor, issue: &Issue) -> Decided<()> {
    if issue.is_held && !actor.may(Action::HoldWork) {
        let message = format!(
            "The board has set this task to `{}`, and only the board changes that. Leave it, or make a request to the board.",
            issue.status
        );
        return Err(Refusal::conflict("held_by_board", message));
    }
    Ok(())
}

pub(super) fn start_not_approved() -> Refusal {
    let message = "A policy requires approval before work starts on this task. It is asked for once the task is assigned and out of `backlog`, and the assignee is woken with the answer.";
    Refusal::conflict("start_not_approved", message)
}

/// Whether a policy could still keep `agent` from starting on the task.
pub(super) fn start_policies_needed(issue: &Issue, agent: Option<AgentId>) -> Need {
    let cleared = issue.cleared_to_start && issue.assignee_agent_id == agent;
    Need::when(agent.is_some() && issue.status.is_open() && !cleared)
}

/// The policy that keeps `agent` from starting on the task until somebody approves.
pub(super) fn start_ruling(
    issue: &Issue,
    agent: &AgentBrief,
    policies: &Fact<Vec<Policy>>,
) -> Decided<Option<Ruling>> {
    if start_policies_needed(issue, Some(agent.id)).is_skipped() || policies.get()?.is_empty() {
        return Ok(None);
    }
    Ok(Occasion::start(agent, issue).ruling(policies.get()?))
}
