//! What has to be loaded to decide an edit of a task.

use super::{IssueFields, Placement};
use crate::control::comments::Mentionable;
use crate::control::goals::Strategy;
use crate::control::view::Deliverables;
use crate::control::work::WorkFacts;
use crate::control::{
    Action, Actor, AgentId, Approval, Cents, Decided, Fact, Goal, GoalId, Issue, IssueId, IssueStatus, Need,
    Policy, RunId, Staff, Timestamp,
};

#[derive(Debug, Clone)]
pub struct EditFacts {
    /// The chains of the task's assignee and of the one that the edit names.
    pub staff: Staff,
    /// The assignee that the edit names, if there is such an agent.
    pub named_assignee: Option<AgentId>,
    pub placement: Placement,
    pub mentionable: Mentionable,
    /// How many tasks the calling run has created.
    pub created_by_run: Fact<u32>,
    /// When one of the task's children last closed.
    pub child_closed_at: Fact<Option<Timestamp>>,
    /// The caller's last comment on the task, which stands in if the edit brings none.
    pub last_comment: Fact<Option<String>>,
    pub policies: Fact<Vec<Policy>>,
    /// Of the task and everything beneath it.
    pub cost: Fact<Cents>,
    /// What is on the task itself.
    pub delivered: Fact<Deliverables>,
    pub last_review: Fact<Option<Approval>>,
    pub work: Fact<Option<WorkFacts>>,
}

/// For each fact of the same name in [`EditFacts`] and [`Placement`], whether to load it.
#[derive(Debug, Clone)]
pub struct EditNeeds {
    /// From this parent up.
    pub ancestors: Need<IssueId>,
    pub height: Need<IssueId>,
    /// This goal, or else the one that a top-level task gets.
    pub goal: Need<Option<GoalId>>,
    pub blockers: Vec<IssueId>,
    /// For the task and for its parent.
    pub waiters: Need<[Option<IssueId>; 2]>,
    pub created_by_run: Need<RunId>,
    pub child_closed_at: Need<IssueId>,
    pub last_comment: Need<(IssueId, AgentId)>,
    pub policies: Need,
    pub cost: Need<IssueId>,
    pub delivered: Need<IssueId>,
    pub last_review: Need<IssueId>,
    pub work: Need<IssueId>,
    names_project: bool,
    is_new_top_level: bool,
}

impl EditNeeds {
    /// `before` is None for a new task.
    pub fn of(actor: &Actor, before: Option<&Issue>, fields: &IssueFields) -> Decided<Self> {
        let (id, is_new) = (before.map(|issue| issue.id), before.is_none());
        let (parent, moved) = (fields.parent(before), fields.moves(before));
        let placed = moved || fields.goal_id.is_some();
        let assigned = fields.assignee_agent_id.is_some() || fields.reopen.is_some();
        let named_goal = fields.goal_id.flatten();

        let blockers = fields.blockers()?;
        let changes_waits = moved || blockers.is_some();
        let blockers = blockers.unwrap_or_default();
        // Nothing waits for a new task but its parent, and dropping blockers adds no wait.
        let could_loop = (moved && !is_new) || !blockers.is_empty();

        let resolves = fields.status == Some(IssueStatus::Done);
        let blocks = fields.status == Some(IssueStatus::Blocked);
        let is_tied = !actor.may(Action::ChangeTask);
        let reviewable = resolves && is_tied;
        // A routine outlives any one goal, so its tasks serve only one that it names.
        let has_goal = named_goal.is_some() || !actor.may(Action::FireRoutine);
        let commenter = actor.agent().filter(|_| fields.comment.is_none());
        Ok(Self {
            ancestors: Need::of(placed || assigned, parent),
            height: Need::of(moved, id),
            goal: Need::of(
                placed && (named_goal.is_some() || parent.is_none()),
                has_goal.then_some(named_goal),
            ),
            blockers,
            waiters: Need::of(changes_waits, could_loop.then_some([id, parent])),
            created_by_run: Need::of(is_new, actor.run_id()),
            child_closed_at: Need::of(blocks && is_tied, id),
            last_comment: Need::of(resolves || blocks, id.zip(commenter)),
            policies: Need::when(reviewable),
            cost: Need::of(reviewable, id),
            delivered: Need::of(reviewable, id),
            last_review: Need::of(reviewable, id),
            work: Need::of(
                reviewable,
                before.filter(|issue| issue.project_id.is_some()).map(|issue| issue.id),
            ),
            names_project: matches!(fields.project_id, Some(Some(_))),
            is_new_top_level: is_new && parent.is_none(),
        })
    }

    /// It depends on the goal that was found, since a top-level task joins its goal's project.
    pub fn projects(&self, goal: &Fact<Option<(Goal, Strategy)>>) -> Decided<Need> {
        Ok(Need::when(self.names_project || (self.is_new_top_level && goal.get()?.is_some())))
    }
}
