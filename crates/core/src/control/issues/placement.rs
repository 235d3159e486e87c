//! Where a task sits: its parent, its goal, its blockers and its assignee.

use std::collections::HashMap;

use serde_json::json;

use crate::control::goals::{GoalEvent, Strategy};
use crate::control::{
    Action, Actor, AgentId, Decided, Fact, FollowUp, Goal, GoalId, GoalStatus, Issue, IssueBrief, IssueId,
    IssueStatus, Project, ProjectId, Reference, Refusal, Staff, Turn, projects,
};
use crate::delegation::{Assignee, AssignmentRefusal, check_reassignment};
use crate::waits::{WaitCycle, check_waits};

const MAX_LEVELS: usize = 100;
pub const MAX_TASKS_PER_RUN: u32 = 100;

/// The surroundings that an edit would give a task.
#[derive(Debug, Clone)]
pub struct Placement {
    /// The parent and the tasks above it, in any order.
    pub ancestors: Fact<Vec<IssueBrief>>,
    /// The levels beneath the task.
    pub height: Fact<usize>,
    /// The goal that the edit names, or else the one that a top-level task would get.
    pub goal: Fact<Option<(Goal, Strategy)>>,
    /// All of the company's.
    pub projects: Fact<Vec<Project>>,
    /// The blockers that the edit names.
    pub blockers: Vec<IssueBrief>,
    pub waiters: Fact<Waiters>,
}

#[derive(Debug, Clone, Default)]
pub struct Waiters {
    /// The task, its new parent and everything that waits for either, however indirectly.
    pub tasks: Vec<IssueBrief>,
    /// Each `(blocked, blocker)` among those.
    pub blocked_by: Vec<(IssueId, IssueId)>,
}

/// `first` and the tasks above it, nearest first. A loop made with SQL ends the walk.
pub fn lineage(first: Option<IssueId>, issues: &[IssueBrief]) -> Vec<&IssueBrief> {
    let mut by_id: HashMap<_, _> = issues.iter().map(|issue| (issue.id, issue)).collect();
    let first = first.and_then(|id| by_id.remove(&id));
    std::iter::successors(first, |issue| by_id.remove(&issue.parent_id?)).collect()
}

/// The number of levels among a task's descendants.
pub fn height(descendants: &[IssueBrief]) -> usize {
    let parents: HashMap<_, _> = descendants.iter().map(|issue| (issue.id, issue.parent_id)).collect();
    let climb = |issue: &IssueBrief| {
        std::iter::successors(issue.parent_id, |id| *parents.get(id)?).take(MAX_LEVELS).count()
    };
    descendants.iter().map(climb).max().unwrap_or(0)
}

impl Placement {
    pub(super) fn parent(&self, issue: &Issue) -> Decided<Option<&IssueBrief>> {
        let is_parent =
            |above: &&IssueBrief| Some(above.id) == issue.parent_id && above.company_id == issue.company_id;
        Ok(self.ancestors.get()?.iter().find(is_parent))
    }

    pub(super) fn check_parent(&self, actor: &Actor, issue: &Issue) -> Decided<()> {
        let parent = self.parent(issue)?;
        if issue.parent_id.is_some() && parent.is_none() {
            return Err(Refusal::unknown("parentId", "task"));
        }
        if !actor.may(Action::OverrideReview)
            && parent.is_some_and(|parent| parent.status == IssueStatus::InReview)
        {
            let message = "The parent is `in_review`, and would be verified with work still open. Wait until it leaves that status.";
            return Err(Refusal::conflict("review_pending", message));
        }
        if self.ancestors.get()?.len() + 1 + self.height.get()? > MAX_LEVELS {
            let message = format!("Tasks nest at most {MAX_LEVELS} levels deep. Choose a parent higher up.");
            return Err(Refusal::invalid("limit_exceeded", message));
        }
        Ok(())
    }

    /// The goal that the edit names, else the parent's, else the one that a top-level task gets.
    pub(super) fn goal_for(
        &self,
        turn: &Turn,
        issue: &Issue,
        named: Option<GoalId>,
    ) -> Decided<Option<GoalId>> {
        let inherited = self.parent(issue)?.map(|parent| parent.goal_id);
        if let Some(inherited) = inherited.filter(|&inherited| named.is_none() || named == inherited) {
            return Ok(inherited);
        }
        match self.goal.get()? {
            Some((goal, strategy)) if goal.company_id == issue.company_id => {
                if goal.status == GoalStatus::Cancelled && !turn.actor.may(Action::HoldWork) {
                    let message = format!("The goal \"{}\" is cancelled. Do no more for it.", goal.title);
                    return Err(Refusal::conflict("goal_cancelled", message).with("goalId", goal.id));
                }
                // The board has chosen a routine's goal.
                let by_the_board =
                    turn.actor.may(Action::SkipStrategy) || turn.actor.may(Action::FireRoutine);
                let gated = !by_the_board && turn.company.require_strategy_approval;
                if gated && *strategy != Strategy::Approved {
                    let message = format!(
                        "The board has not approved a strategy for the goal \"{}\". Propose one as a request of type `approve_ceo_strategy`, and create tasks once it is approved.",
                        goal.title
                    );
                    return Err(Refusal::conflict("strategy_not_approved", message).with("goalId", goal.id));
                }
                Ok(Some(goal.id))
            }
            _ if named.is_some() => Err(Refusal::unknown("goalId", "goal")),
            _ => Ok(None),
        }
    }

    /// The project that the edit names, else the parent's, else the goal's.
    pub(super) fn project_for(
        &self,
        issue: &Issue,
        named: Option<Option<Reference<ProjectId>>>,
    ) -> Decided<Option<ProjectId>> {
        match named {
            Some(Some(named)) => {
                let found = projects::find(self.projects.get()?, &named);
                Ok(Some(found.ok_or_else(|| Refusal::unknown("projectId", "project"))?.id))
            }
            Some(None) => Ok(None),
            None => match (self.parent(issue)?, issue.goal_id) {
                (Some(parent), _) => Ok(parent.project_id),
                (None, Some(goal)) => Ok(projects::of_goal(self.projects.get()?, goal)),
                (None, None) => Ok(None),
            },
        }
    }

    /// `blockers` replaces the task's own, if the edit names any.
    pub(super) fn check_waits(&self, issue: &Issue, blockers: Option<&[IssueId]>) -> Decided<()> {
        let ours = self.blockers.iter().filter(|blocker| blocker.company_id == issue.company_id).count();
        if blockers.is_some_and(|named| named.len() != ours) {
            return Err(Refusal::unknown("blockedByIssueIds", "task"));
        }
        let Waiters { tasks, blocked_by } = self.waiters.get()?;
        let others = tasks.iter().filter(|other| other.id != issue.id);
        let children = others.filter_map(|child| Some((child.parent_id?, child.id)));
        let kept =
            blocked_by.iter().copied().filter(|&(blocked, _)| blocked != issue.id || blockers.is_none());
        let own = blockers.unwrap_or_default().iter().map(|&blocker| (issue.id, blocker));
        let waits = children.chain(kept).chain(own).chain(issue.parent_id.map(|parent| (parent, issue.id)));
        check_waits(&issue.id, waits).map_err(|cycle| {
            let identifiers = tasks.iter().map(|task| (task.id, &task.identifier));
            let identifiers: HashMap<_, _> = identifiers.chain([(issue.id, &issue.identifier)]).collect();
            let named = WaitCycle { path: cycle.path.iter().filter_map(|id| identifiers.get(id)).collect() };
            Refusal::invalid("wait_cycle", named).with("path", &cycle.path)
        })
    }
}

/// The one guard, wherever an assignee is set.
pub(super) fn check_assignee(
    actor: &Actor,
    issue: &Issue,
    assignee: AgentId,
    staff: &Staff,
    ancestors: &[IssueBrief],
) -> Decided<()> {
    let known = staff.get(assignee).ok_or_else(|| Refusal::unknown("assigneeAgentId", "agent"))?;
    let valid_chain = staff.graph.chain_health(&assignee).fault.is_none();
    let assigner = actor.assigner()?;
    let above = lineage(issue.parent_id, ancestors);
    let open = above.iter().filter(|above| above.status.is_open());
    let open = open.map(|above| (&above.identifier, above.created_by_agent_id));

    let subject = Assignee::new(assignee, known.status).with_valid_chain(valid_chain);
    let creator = issue.created_by_agent_id;
    let Err(refusal) = check_reassignment(assigner.as_ref(), creator.as_ref(), &subject, open) else {
        return Ok(());
    };
    let (code, ancestor) = match refusal {
        AssignmentRefusal::Terminated => ("assignee_terminated", None),
        AssignmentRefusal::PendingApproval => ("assignee_pending_approval", None),
        AssignmentRefusal::InvalidOrgChain => ("invalid_org_chain", None),
        AssignmentRefusal::Paused => ("assignee_paused", None),
        AssignmentRefusal::DelegationCycle(identifier) => {
            ("delegation_cycle", above.iter().find(|above| above.identifier == *identifier))
        }
    };
    let refusal = Refusal::conflict(code, refusal).with("code", code).with("assigneeAgentId", assignee);
    Err(match ancestor {
        Some(ancestor) => refusal.with("ancestorIssueId", ancestor.id),
        None => refusal.with("assigneeStatus", known.status),
    })
}

/// Moves the `descendants` that were under one goal to another, after their ancestor moved.
pub fn regoal(turn: &mut Turn, top: &Issue, descendants: Vec<Issue>, from: Option<GoalId>) {
    let to = top.goal_id;
    for issue in descendants.into_iter().filter(|issue| issue.goal_id == from && from != to) {
        let changes = json!({"goalId": {"from": from, "to": to}});
        turn.log("issue.updated", issue.id, json!({"identifier": issue.identifier, "changes": changes}));
        turn.update(Issue { goal_id: to, updated_at: turn.now, ..issue });
    }
    if let Some(goal) = from {
        turn.then(FollowUp::SettleGoal(goal, GoalEvent::Touched));
    }
}

/// Moves the `descendants` that were in one project to another with their ancestor, unless they have begun.
pub fn reproject(turn: &mut Turn, top: &Issue, descendants: Vec<Issue>, from: Option<ProjectId>) {
    let to = top.project_id;
    let moves = |issue: &Issue| issue.project_id == from && from != to && issue.branch.is_none();
    for issue in descendants.into_iter().filter(moves) {
        let changes = json!({"projectId": {"from": from, "to": to}});
        turn.log("issue.updated", issue.id, json!({"identifier": issue.identifier, "changes": changes}));
        turn.update(Issue { project_id: to, updated_at: turn.now, ..issue });
    }
}
