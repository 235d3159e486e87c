//! A change that spreads to any number of tasks, such as cancelling all beneath one.
//!
//! A command changes at most [`FIRST_SLICE`] of them, oldest first, so that it holds nobody up. It stores the rest as a
//! [`Remainder`]. Other commands pass between the slices, so each slice is decided on the facts as they are by then.

use serde::{Deserialize, Serialize};

use super::issues::IssueEvent;
use super::{
    Actor, AgentBrief, AgentId, AgentStatus, CompanyId, Decided, FollowUp, GoalId, IssueId, OriginId,
    ProjectId, Refusal, Timestamp, Turn, Uuid,
};

pub const FIRST_SLICE: usize = 1000;
/// Smaller, since a write may wait behind several of them.
pub const LATER_SLICE: usize = 250;

/// It is stored, so a variant or a field may be added, but not changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ripple {
    /// Cancels the open tasks beneath one that was cancelled.
    CancelBeneath {
        issue: IssueId,
    },
    /// Cancels the open tasks and sub-goals of a goal that was cancelled.
    CancelUnder {
        goal: GoalId,
    },
    /// Gives a task's new goal to those beneath it that had its old one.
    Regoal {
        issue: IssueId,
        from: Option<GoalId>,
    },
    /// The same for its project.
    Reproject {
        issue: IssueId,
        from: Option<ProjectId>,
    },
    /// Gives a leaver's open tasks and routines to its heir.
    HandOver {
        from: AgentId,
        to: Option<AgentId>,
    },
    /// Erases a deleted agent, once its tasks have all been handed over.
    Erase {
        agent: AgentId,
    },
    /// Settles each active task of an agent.
    SettleOf {
        agent: AgentId,
    },
    SettleAll,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Remainder {
    pub id: Uuid,
    pub company_id: CompanyId,
    pub ripple: Ripple,
    /// The last task that has been changed.
    pub last_issue_id: Option<IssueId>,
    /// Who began it, if a person did.
    pub board_member: Option<String>,
    pub origin_id: OriginId,
    pub created_at: Timestamp,
}

impl Remainder {
    pub fn new(turn: &mut Turn, ripple: Ripple, last_issue_id: Option<IssueId>) -> Self {
        let board_member = if let Actor::Board(name) = &turn.actor { Some(name.clone()) } else { None };
        let (id, company_id, origin_id) = (turn.new_id(), turn.company.id, turn.origin);
        Self { id, company_id, ripple, last_issue_id, board_member, origin_id, created_at: turn.now }
    }

    /// Makes `turn` go on with the act that began it. What the board cancels stays held, in every slice.
    pub fn take_over(&self, turn: &mut Turn) {
        turn.actor = self.board_member.clone().map_or(Actor::System, Actor::Board);
        turn.origin = self.origin_id;
    }

    pub fn hands_over_for(&self, agent: AgentId) -> bool {
        matches!(self.ripple, Ripple::HandOver { from, .. } if from == agent)
    }
}

/// The oldest, except that an erasure waits for the others.
pub fn next(remainders: Vec<Remainder>) -> Option<Remainder> {
    remainders.into_iter().min_by_key(|it| (matches!(it.ripple, Ripple::Erase { .. }), it.id))
}

/// Before a goal or a project is deleted or cancelled. A ripple finds its remaining tasks by it.
pub fn check_none_needs(remainders: &[Remainder], record: Uuid) -> Decided<()> {
    let needs_it = |remainder: &Remainder| match remainder.ripple {
        Ripple::CancelUnder { goal } | Ripple::Regoal { from: Some(goal), .. } => goal.0 == record,
        Ripple::Reproject { from: Some(project), .. } => project.0 == record,
        _ => false,
    };
    if remainders.iter().any(needs_it) {
        let message =
            "Very many of its tasks are still being moved or cancelled. Try again in a few seconds.";
        return Err(Refusal::conflict("still_changing", message));
    }
    Ok(())
}

pub fn settle_each(turn: &mut Turn, issues: Vec<IssueId>) {
    for issue in issues {
        turn.then(FollowUp::SettleIssue(issue, IssueEvent::Touched));
    }
}

/// Nobody, if the heir has left too since the first slice.
pub fn heir(named: Option<AgentBrief>) -> Option<AgentId> {
    named.filter(|heir| heir.status != AgentStatus::Terminated).map(|heir| heir.id)
}

/// Of all the tasks that a ripple reaches, the next `room` after `last`, and whether there are more.
pub fn slice(mut reached: Vec<IssueId>, last: Option<IssueId>, room: usize) -> (Vec<IssueId>, bool) {
    reached.retain(|&id| Some(id) > last);
    reached.sort_unstable();
    let has_more = reached.len() > room;
    reached.truncate(room);
    (reached, has_more)
}
