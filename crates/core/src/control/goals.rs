//! Goals, and keeping the CEO at one until it is achieved or the allowance runs out.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{MAX_TITLE, changes, line, nullable, overwrite};
use super::runs::Toll;
use super::wakeups::WakeRequest;
use super::{
    Action, AgentBrief, AgentId, ApprovalScope, ApprovalStatus, AttachmentId, Company, Decided, Effect,
    EventType, FollowUp, Goal, GoalId, GoalLevel, GoalStatus, Issue, Refusal, Release, Removal, RunScope,
    Staff, StopReason, Subject, Turn, WakeReason, authorize, authorize_or_tie, issues,
};
use crate::control::ripples::Ripple;
use crate::waits::check_waits;

/// `title` is required for a new goal.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GoalFields {
    pub title: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    pub level: Option<GoalLevel>,
    /// A new goal is `active` if the board creates it, and `planned` if an agent does.
    pub status: Option<GoalStatus>,
    #[serde(default, deserialize_with = "nullable")]
    pub parent_id: Option<Option<GoalId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub owner_agent_id: Option<Option<AgentId>>,
    /// What came of it. The goal's page opens with this.
    #[serde(default, deserialize_with = "nullable")]
    pub summary: Option<Option<String>>,
    /// Attachments of the company's that the caller has uploaded, which move to this goal.
    pub attachment_ids: Option<Vec<AttachmentId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    Missing,
    Proposed,
    Approved,
}

impl Strategy {
    /// From the statuses of the strategies for a goal and for the goals above it.
    pub fn of(statuses: &[ApprovalStatus]) -> Self {
        match statuses {
            _ if statuses.contains(&ApprovalStatus::Approved) => Self::Approved,
            _ if statuses.iter().any(|status| status.is_undecided()) => Self::Proposed,
            _ => Self::Missing,
        }
    }
}

pub(super) const CEO_ROLE: &str = "ceo";

/// A role is free text, so its letter case does not count.
pub fn is_ceo_role(role: &str) -> bool {
    role.eq_ignore_ascii_case(CEO_ROLE)
}

/// The root with role `ceo`, else the oldest root. `roots` is oldest first.
pub fn ceo(roots: &[AgentBrief]) -> Option<&AgentBrief> {
    let employed = || roots.iter().filter(|root| root.reports_to.is_none() && root.status.is_employed());
    employed().find(|root| is_ceo_role(&root.role)).or_else(|| employed().next())
}

/// A goal, and what is going on under it.
#[derive(Debug, Clone)]
pub struct GoalStanding {
    pub goal: Goal,
    pub strategy: Strategy,
    pub ceo: Option<AgentId>,
    /// It has an open task, other than a routine's, or an active sub-goal.
    pub open_work: bool,
    /// It has a task that is done or verified.
    pub closed_work: bool,
    pub open_request: bool,
    /// A question about the goal itself is open.
    pub awaits_answer: bool,
    /// The agents with a wake-up or a live run that serves it.
    pub engaged: Vec<AgentId>,
}

impl GoalStanding {
    pub fn lacks_strategy(&self, company: &Company) -> bool {
        company.require_strategy_approval && self.strategy == Strategy::Missing
    }

    /// Whether only its CEO can move it on.
    pub fn is_idle(&self, company: &Company) -> bool {
        let busy = self.open_work || self.open_request || self.strategy == Strategy::Proposed;
        self.goal.status == GoalStatus::Active
            && !self.awaits_answer
            && (self.lacks_strategy(company) || !busy)
    }
}

#[derive(Debug, Clone)]
pub struct GoalFacts {
    /// The parent that the input names and the goals above it.
    pub parents: Vec<Goal>,
    /// The owner that the input names.
    pub staff: Staff,
}

pub fn create(turn: &mut Turn, facts: &GoalFacts, fields: GoalFields) -> Decided<Goal> {
    authorize(&turn.actor, Action::CreateGoal)?;
    let active = turn.actor.may(Action::ActivateGoalByDefault);
    let blank = Goal {
        id: turn.new_id(),
        company_id: turn.company.id,
        title: String::new(),
        description: None,
        level: GoalLevel::Task,
        status: if active { GoalStatus::Active } else { GoalStatus::Planned },
        parent_id: None,
        owner_agent_id: None,
        summary: None,
        achieved_at: None,
        is_held: false,
        briefed_agent_id: None,
        idle_runs: 0,
        created_at: turn.now,
        updated_at: turn.now,
    };
    let goal = filled(turn, blank, facts, fields)?;
    turn.insert(goal.clone());
    turn.log("goal.created", goal.id, json!({"title": goal.title, "status": goal.status}));
    turn.then(FollowUp::SettleGoal(goal.id, GoalEvent::Touched));
    Ok(goal)
}

fn filled(turn: &Turn, mut goal: Goal, facts: &GoalFacts, fields: GoalFields) -> Decided<Goal> {
    if let Some(Some(parent)) = fields.parent_id {
        let title =
            |id: GoalId| facts.parents.iter().find(|above| above.id == id).map(|above| above.title.clone());
        if !facts.parents.iter().any(|above| above.id == parent && above.company_id == goal.company_id) {
            return Err(Refusal::unknown("parentId", "goal"));
        }
        let above = facts.parents.iter().filter(|above| above.id != goal.id);
        let waits = above.filter_map(|above| Some((above.parent_id?, above.id))).chain([(parent, goal.id)]);
        check_waits(&goal.id, waits).map_err(|cycle| {
            let titles: Vec<_> = cycle.path.into_iter().filter_map(title).collect();
            Refusal::invalid(
                "goal_cycle",
                format_args!(
                    "These goals would be each other's parents: {}. Choose another parent.",
                    crate::words::arrows(&titles)
                ),
            )
        })?;
    }
    if fields.owner_agent_id.flatten().is_some_and(|owner| facts.staff.get(owner).is_none()) {
        return Err(Refusal::unknown("ownerAgentId", "agent"));
    }
    if let Some(status) = fields.status.filter(|_| turn.actor.may(Action::HoldWork)) {
        goal.is_held = matches!(status, GoalStatus::Planned | GoalStatus::Cancelled);
    }
    overwrite!(goal, fields, title, description, level, status, parent_id, owner_agent_id, summary);
    goal.achieved_at = (goal.status == GoalStatus::Achieved).then(|| goal.achieved_at.unwrap_or(turn.now));
    goal.title = line("title", &goal.title, MAX_TITLE)?;
    Ok(goal)
}

pub fn update(
    turn: &mut Turn,
    standing: &GoalStanding,
    facts: &GoalFacts,
    fields: GoalFields,
) -> Decided<Goal> {
    let before = &standing.goal;
    let mut goal = Goal { updated_at: turn.now, ..filled(turn, before.clone(), facts, fields)? };
    if let Some(agent) = authorize_or_tie(&turn.actor, Action::ChangeGoal)? {
        check_agent_edit(agent, &turn.company, standing, &goal)?;
    }
    if turn.actor.may(Action::RenewAllowance) {
        goal.idle_runs = 0;
    }
    if goal.status != GoalStatus::Active {
        goal.briefed_agent_id = None;
    }
    turn.update(goal.clone());
    let achieved = goal.status == GoalStatus::Achieved && before.status != goal.status;
    let action = if achieved { "goal.achieved" } else { "goal.updated" };
    turn.log(action, goal.id, json!({"title": goal.title, "changes": changes(before, &goal)}));

    if achieved {
        turn.notify(
            EventType::GoalAchieved,
            &goal,
            format!("/goals/{}", goal.id),
            format!(
                "The goal \"{}\" is achieved. {}",
                goal.title,
                goal.summary.as_deref().unwrap_or_default()
            )
            .trim_end(),
        );
    }
    match goal.status {
        GoalStatus::Cancelled => follow_cancelling(turn, goal.id),
        GoalStatus::Achieved => {
            turn.then(FollowUp::CancelApprovals(ApprovalScope::StrategyOf(goal.id)));
            turn.then(FollowUp::CancelApprovals(ApprovalScope::QuestionsAbout(Subject::Goal(goal.id))));
        }
        GoalStatus::Planned | GoalStatus::Active => {}
    }
    if let Some(parent) =
        before.parent_id.filter(|_| before.status == GoalStatus::Active && goal.status != before.status)
    {
        turn.then(FollowUp::SettleGoal(parent, GoalEvent::WorkClosed));
    }
    turn.then(FollowUp::SettleActiveGoals);
    Ok(goal)
}

fn follow_cancelling(turn: &mut Turn, goal: GoalId) {
    turn.then(FollowUp::Spread(Ripple::CancelUnder { goal }));
    turn.then(FollowUp::StopRuns(RunScope::Goal(goal), StopReason::GoalCancelled));
    turn.then(FollowUp::CancelApprovals(ApprovalScope::Serving(goal)));
    turn.push(Effect::Remove(Removal::WakeupsFor(goal)));
    // One of those may have been first in its line.
    turn.push(Effect::Release(Release::NextOfEveryAgent));
    turn.push(Effect::Release(Release::NextOfCompany));
}

/// `issues` are a cancelled goal's open tasks, and `subgoals` those directly beneath it.
pub fn cancel_work(turn: &mut Turn, goal: &Goal, issues: Vec<Issue>, subgoals: Vec<Goal>) {
    if goal.status != GoalStatus::Cancelled {
        return;
    }
    let own: HashSet<_> = issues.iter().map(|issue| issue.id).collect();
    for top in issues.iter().filter(|issue| issue.parent_id.is_none_or(|parent| !own.contains(&parent))) {
        // A task beneath it may be under another goal.
        turn.then(FollowUp::Spread(Ripple::CancelBeneath { issue: top.id }));
    }
    issues::cancel_all(turn, issues);
    let is_open = |goal: &Goal| matches!(goal.status, GoalStatus::Planned | GoalStatus::Active);
    for before in subgoals.into_iter().filter(is_open) {
        let (status, is_held) = (GoalStatus::Cancelled, before.is_held || turn.actor.may(Action::HoldWork));
        let goal = Goal { status, is_held, briefed_agent_id: None, updated_at: turn.now, ..before.clone() };
        turn.log("goal.updated", goal.id, json!({"title": goal.title, "changes": changes(&before, &goal)}));
        follow_cancelling(turn, goal.id);
        turn.update(goal);
    }
}

/// An agent that could move or shelve a goal could also get around the approval of its strategy.
fn check_agent_edit(agent: AgentId, company: &Company, standing: &GoalStanding, after: &Goal) -> Decided<()> {
    let before = &standing.goal;
    if standing.ceo != Some(agent) && before.owner_agent_id != Some(agent) {
        return Err(Refusal::forbidden(
            "Only the CEO, the goal's owner or the board may change a goal. Ask one of them.",
        ));
    }
    let changed_to = (after.status != before.status).then_some(after.status);
    let shelved =
        before.status != GoalStatus::Planned && changed_to.is_some_and(|to| to != GoalStatus::Achieved);
    let overrules = before.is_held && changed_to.is_some();
    if after.parent_id != before.parent_id || overrules || (shelved && before.parent_id.is_none()) {
        return Err(Refusal::forbidden(
            "Only the board may move a goal, put it aside or start it again. Ask the board.",
        ));
    }
    if changed_to == Some(GoalStatus::Achieved) && standing.open_work {
        let message = "This goal has open tasks or sub-goals. You will be woken when the last one closes.";
        return Err(Refusal::conflict("open_children", message));
    }
    let unapproved = company.require_strategy_approval && standing.strategy != Strategy::Approved;
    if changed_to == Some(GoalStatus::Achieved) && unapproved && !standing.closed_work {
        let message =
            "No work has been done under this goal, and it has no approved strategy. Propose one first.";
        return Err(Refusal::conflict("strategy_not_approved", message));
    }
    Ok(())
}

/// Its tasks and sub-goals stay, without a goal or a parent.
pub fn delete(turn: &mut Turn, goal: &Goal) -> Decided<()> {
    authorize(&turn.actor, Action::DeleteGoal)?;
    turn.push(Effect::Remove(Removal::Goal(goal.id)));
    turn.log("goal.deleted", goal.id, json!({"title": goal.title}));
    turn.then(FollowUp::CancelApprovals(ApprovalScope::QuestionsAbout(Subject::Goal(goal.id))));
    turn.then(FollowUp::CancelApprovals(ApprovalScope::StrategyOf(goal.id)));
    turn.then(FollowUp::SettleActiveGoals);
    Ok(())
}

#[derive(Debug, Clone, Copy)]
pub enum GoalEvent {
    Touched,
    /// A request under it was decided, or the board stepped in.
    Progress,
    /// A task or sub-goal under it closed.
    WorkClosed,
    RunEnded(AgentId, Toll),
}

/// Wakes the CEO if the goal needs it.
pub fn settle(turn: &mut Turn, standing: &GoalStanding, event: GoalEvent) {
    let mut goal = standing.goal.clone();
    let Some(ceo) = standing.ceo.filter(|_| goal.status == GoalStatus::Active) else { return };
    let idle = standing.is_idle(&turn.company);
    let completed = matches!(event, GoalEvent::WorkClosed) && !standing.open_work;
    let newly_briefed = goal.briefed_agent_id.replace(ceo) != Some(ceo);
    goal.idle_runs = match event {
        _ if completed || newly_briefed => 0,
        GoalEvent::Progress => 0,
        GoalEvent::RunEnded(agent, toll) if agent == ceo && idle => toll.add_to(goal.idle_runs),
        _ => goal.idle_runs,
    };

    let continued = idle && !standing.engaged.contains(&ceo) && !turn.company.is_exhausted(goal.idle_runs);
    let reason = match () {
        () if completed => Some(WakeReason::GoalTasksCompleted),
        () if newly_briefed && (idle || standing.goal.briefed_agent_id.is_none()) => {
            Some(WakeReason::GoalSet)
        }
        () => continued.then_some(WakeReason::GoalContinuation),
    };
    if let Some(reason) = reason {
        turn.wake(WakeRequest {
            goal_id: Some(goal.id),
            ..WakeRequest::new(ceo, Subject::Goal(goal.id), reason)
        });
    }
    if turn.company.is_exhausted(goal.idle_runs) && !turn.company.is_exhausted(standing.goal.idle_runs) {
        let code = if standing.lacks_strategy(&turn.company) { "no_strategy" } else { "goal_idle" };
        turn.log("goal.stalled", goal.id, json!({"title": goal.title, "code": code}));
    }
    if goal != standing.goal {
        turn.update(goal);
    }
}
