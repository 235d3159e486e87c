//! What becomes of a routine's tasks, and what that means for the routine.

use serde_json::json;

use crate::control::approvals::Escalation;
use crate::control::{
    AgentId, Amount, Cents, CostEvent, Effect, FollowUp, Issue, IssueBrief, IssueStatus, Routine, RunScope,
    ScopeType, Spend, StopReason, Turn,
};

/// So many cancelled tasks in a row, or times that found a task still open, are a finding.
pub const TROUBLED_AFTER: u32 = 3;
pub(super) const NO_ASSIGNEE: &str = "It has no assignee. Give it one.";

/// The sentences that say so, if its budget is spent.
pub(super) fn overspent(routine: &Routine, spent: Cents) -> Option<String> {
    let cap = routine.budget_monthly_cents;
    (cap.0 > 0 && spent >= Cents::whole(cap)).then(|| {
        format!(
            "The routine has spent this month's budget of ${}.{:02}. Raise it, or wait for the next month.",
            cap.0 / 100,
            cap.0 % 100
        )
    })
}

/// Adds a cost on one of a routine's tasks to that routine's total.
pub(in crate::control) fn charge(
    turn: &mut Turn,
    task: Option<&IssueBrief>,
    event: &CostEvent,
    tokens: Amount,
) {
    let Some((task, routine)) = task.and_then(|task| Some((task.id, task.routine_id?))) else { return };
    turn.push(Effect::Charge(Spend {
        scope_id: routine.0,
        scope_type: ScopeType::Routine,
        month: event.created_at.start_of_month(),
        company_id: event.company_id,
        microcents: event.microcents.unwrap_or_default(),
        tokens,
    }));
    turn.then(FollowUp::CheckRoutineBudget(routine, task));
}

pub fn check_budget(turn: &mut Turn, routine: &Routine, spent: Cents, task: &Issue) {
    let is_at_work = matches!(task.status, IssueStatus::Todo | IssueStatus::InProgress);
    if let Some(cause) = overspent(routine, spent).filter(|_| is_at_work) {
        turn.then(FollowUp::StopRuns(RunScope::Issue(task.id), StopReason::RoutineBudget));
        turn.then(FollowUp::Escalate(task.id, Escalation::for_its_routine(&cause)));
    }
}

pub fn count_outcome(turn: &mut Turn, routine: Routine, closed_as: IssueStatus) {
    let failures = if closed_as == IssueStatus::Cancelled { routine.failures.saturating_add(1) } else { 0 };
    turn.update(Routine { failures, missed: 0, ..routine });
}

/// Gives a leaver's routines to its heir, or to nobody.
pub fn hand_over(turn: &mut Turn, routines: Vec<Routine>, heir: Option<AgentId>) {
    for routine in routines {
        let changes = json!({"assigneeAgentId": {"from": routine.assignee_agent_id, "to": heir}});
        turn.log("routine.updated", routine.id, json!({"title": routine.title, "changes": changes}));
        let problem = heir.is_none().then(|| NO_ASSIGNEE.to_owned());
        turn.update(Routine { assignee_agent_id: heir, problem, updated_at: turn.now, ..routine });
    }
}
