//! What a change would do, from a snapshot before it and one after.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::examine::Examination;
use super::obstacle::Obstacle;
use super::{AgentState, Finding, Snapshot, findings};
use crate::control::{
    Action, Actor, AgentId, AgentStatus, Approval, ApprovalId, Decided, GoalId, IssueId, PauseReason,
    Refusal, RunId, authorize,
};

words! {
    pub enum Operation {
        Move = "move",
        Pause = "pause",
        Terminate = "terminate",
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OrgChange {
    pub op: Operation,
    pub agent_id: AgentId,
    /// For a move. Null makes the agent a root.
    pub reports_to: Option<AgentId>,
    /// For a termination.
    pub successor_id: Option<AgentId>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OrgChanges {
    /// At most 100, made in order.
    pub changes: Vec<OrgChange>,
}

impl OrgChanges {
    pub fn check(&self, actor: &Actor) -> Decided<()> {
        authorize(actor, Action::PreviewOrgChange)?;
        if self.changes.len() > 100 {
            return Err(Refusal::invalid(
                "limit_exceeded",
                "A preview takes at most 100 changes. Split them.",
            ));
        }
        let stray = |change: &OrgChange| {
            (change.reports_to.is_some() && change.op != Operation::Move)
                || (change.successor_id.is_some() && change.op != Operation::Terminate)
        };
        let refusal = || {
            Refusal::field(
                "changes",
                "may have `reportsTo` only in a move, and `successorId` only in a termination.",
            )
        };
        (!self.changes.iter().any(stray)).then_some(()).ok_or_else(refusal)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Preview {
    /// Those that would be new, or would hold up more.
    pub findings: Vec<Finding>,
    pub reassigned_issue_ids: Vec<IssueId>,
    pub rerouted_approval_ids: Vec<ApprovalId>,
    pub cancelled_issue_ids: Vec<IssueId>,
    pub cancelled_approval_ids: Vec<ApprovalId>,
    pub cancelled_goal_ids: Vec<GoalId>,
    pub stopped_run_ids: Vec<RunId>,
    /// The agents that would get another manager.
    pub moved_agent_ids: Vec<AgentId>,
    /// The agents that a spent budget has stopped, and that would spend again.
    pub resumed_agent_ids: Vec<AgentId>,
    /// The managers whose team's cap would end with them.
    pub uncapped_team_ids: Vec<AgentId>,
}

/// The ids of `before` that `after` lacks.
fn gone<Id: Copy + Eq + std::hash::Hash>(before: Vec<Id>, after: Vec<Id>) -> Vec<Id> {
    let after: HashSet<_> = after.into_iter().collect();
    before.into_iter().filter(|id| !after.contains(id)).collect()
}

fn new_findings(before: &Snapshot, after: &Snapshot) -> Vec<Finding> {
    let (old, new) = (Examination::of(before), Examination::of(after));
    let (known, mut obstacles) = (old.obstacles(), new.obstacles());
    obstacles.retain(|obstacle, held_up| match known.get(obstacle) {
        // The task of a stopped run is queued when that has ended.
        _ if matches!(obstacle, Obstacle::NotQueued(_)) => false,
        Some(already) => !gone(held_up.clone(), already.clone()).is_empty(),
        None => true,
    });
    findings(&new, obstacles)
}

pub fn preview(mut before: Snapshot, mut after: Snapshot) -> Preview {
    // A run that is told to stop is as good as ended.
    for snapshot in [&mut before, &mut after] {
        snapshot.live_runs.retain(|run| run.stop_reason.is_none());
    }
    let (before, after) = (&before, &after);
    let assignees: HashMap<_, _> =
        before.issues.iter().map(|issue| (issue.id, issue.assignee_agent_id)).collect();
    let reassigned =
        after.issues.iter().filter(|issue| assignees.get(&issue.id) != Some(&issue.assignee_agent_id));
    let reviewer = |approval: &Approval| (approval.reviewer_kind, approval.reviewer_agent_id);
    let reviewers: HashMap<_, _> =
        before.approvals.iter().map(|approval| (approval.id, reviewer(approval))).collect();
    let rerouted = after
        .approvals
        .iter()
        .filter(|approval| reviewers.get(&approval.id).is_some_and(|&was| was != reviewer(approval)));

    let earlier: HashMap<_, _> = before.agents.iter().map(|agent| (agent.id, agent)).collect();
    let agents = |changed: fn(&AgentState, &AgentState) -> bool| {
        let fits = |agent: &&AgentState| earlier.get(&agent.id).is_some_and(|was| changed(was, agent));
        after.agents.iter().filter(fits).map(|agent| agent.id).collect()
    };
    let issues = |of: &Snapshot| of.issues.iter().map(|issue| issue.id).collect();
    let approvals = |of: &Snapshot| of.approvals.iter().map(|approval| approval.id).collect();
    let runs = |of: &Snapshot| of.live_runs.iter().map(|run| run.id).collect();
    let goals = |of: &Snapshot| {
        let active = of.active_goals.iter().map(|standing| &standing.goal);
        active.chain(&of.planned_goals).map(|goal| goal.id).collect()
    };
    Preview {
        findings: new_findings(before, after),
        reassigned_issue_ids: reassigned.map(|issue| issue.id).collect(),
        rerouted_approval_ids: rerouted.map(|approval| approval.id).collect(),
        cancelled_issue_ids: gone(issues(before), issues(after)),
        cancelled_approval_ids: gone(approvals(before), approvals(after)),
        cancelled_goal_ids: gone(goals(before), goals(after)),
        stopped_run_ids: gone(runs(before), runs(after)),
        moved_agent_ids: agents(|was, is| {
            was.reports_to != is.reports_to && is.status != AgentStatus::Terminated
        }),
        resumed_agent_ids: agents(|was, is| {
            was.pause_reason == Some(PauseReason::Budget) && is.status.is_invokable()
        }),
        uncapped_team_ids: agents(|was, is| {
            was.team_budget_monthly_cents.0 > 0 && was.status.is_employed() && !is.status.is_employed()
        }),
    }
}
