//! Warnings and stops. Settling brings a scope's incidents in line with its spend, whatever has changed.

use serde_json::json;

use super::{Budget, BudgetPolicy};
use crate::budget::BudgetLevel;
use crate::control::approvals::{self, Chain, Links};
use crate::control::input::object;
use crate::control::{
    Action, AgentId, Amount, Approval, ApprovalScope, ApprovalType, Decided, EventType, FollowUp, Incident,
    IncidentStatus, Metric, Refusal, Scope, ScopeType, Threshold, Trigger, Turn, authorize, companies,
};

/// Of a company's `incidents` in force, the stop that keeps an agent from running: its own or a team's.
pub fn stop_over<'a>(
    incidents: &'a [Incident],
    graph: &crate::org::OrgGraph<AgentId>,
    agent: AgentId,
) -> Option<&'a Incident> {
    let mut stops = incidents.iter().filter(|incident| incident.threshold_type == Threshold::Hard);
    stops.find(|stop| match stop.scope_type {
        ScopeType::Agent => stop.scope_id == agent.0,
        ScopeType::Team => stop.scope_id == agent.0 || graph.is_above(&AgentId(stop.scope_id), &agent),
        ScopeType::Company | ScopeType::Issue | ScopeType::Routine => false,
    })
}

pub(in crate::control) fn check_not_stopped(stop: Option<&Incident>) -> Decided<()> {
    let Some(stop) = stop else { return Ok(()) };
    let refusal = Refusal::conflict(
        "budget_exhausted",
        format_args!("{}. Raise that cap, and the pause lifts by itself.", stop.describe()),
    );
    Err(refusal.with("scopeType", stop.scope_type).with("scopeId", stop.scope_id))
}

/// `in_force` holds the company's incidents that are not resolved.
pub fn settle(turn: &mut Turn, budget: &Budget, in_force: Vec<Incident>) -> Decided<()> {
    let observed = |metric| Amount(budget.spent(metric) as u64);
    let (mut warned, mut stopped, mut was_stopped) = (false, false, false);
    for before in in_force.into_iter().filter(|incident| incident.scope() == budget.scope) {
        let hard = before.threshold_type == Threshold::Hard;
        was_stopped |= hard;
        let threshold = if hard { BudgetLevel::Exhausted } else { BudgetLevel::Warning };
        let mut incident = Incident { updated_at: turn.now, ..before.clone() };
        if before.expires_at > Some(turn.now) && budget.level(before.metric) >= threshold {
            (warned, stopped) = (warned || !hard, stopped || hard);
            // It is later if the clock has gone back.
            incident.expires_at = before.expires_at.min(Some(turn.now.start_of_next_month()));
            (incident.amount_observed, incident.amount_limit) =
                (observed(before.metric), budget.cap(before.metric));
        } else {
            (incident.status, incident.expires_at) = (IncidentStatus::Resolved, None);
            turn.log("budget.incident_resolved", turn.company.id, json!(incident));
            if let Some(id) = incident.approval_id {
                turn.then(FollowUp::CancelApprovals(ApprovalScope::Only(id)));
            }
        }
        turn.update(incident);
    }

    let metric = if budget.level(Metric::Tokens) > budget.level(Metric::Cents) {
        Metric::Tokens
    } else {
        Metric::Cents
    };
    let threshold = match budget.level(metric) {
        BudgetLevel::Exhausted if !stopped => Some(Threshold::Hard),
        BudgetLevel::Warning if !warned => Some(Threshold::Soft),
        _ => None,
    };
    if let Some(threshold_type) = threshold {
        let incident = Incident {
            id: turn.new_id(),
            company_id: turn.company.id,
            scope_type: budget.scope.0,
            scope_id: budget.scope.1,
            scope_name: budget.name.clone(),
            metric,
            threshold_type,
            amount_limit: budget.cap(metric),
            amount_observed: observed(metric),
            status: IncidentStatus::Open,
            approval_id: None,
            expires_at: Some(turn.now.start_of_next_month()),
            created_at: turn.now,
            updated_at: turn.now,
        };
        raise(turn, incident)?;
    }

    let is_stopped = stopped || threshold == Some(Threshold::Hard);
    match budget.scope {
        _ if is_stopped == was_stopped => {}
        Scope(ScopeType::Company, _) => companies::settle_budget_pause(turn, is_stopped),
        Scope(ScopeType::Team, manager) => turn.then(FollowUp::SettleTeamPauses(AgentId(manager))),
        Scope(_, agent) => turn.then(FollowUp::SettlePause(AgentId(agent))),
    }
    Ok(())
}

/// Ends the incidents of a month that is over.
pub fn expire(turn: &mut Turn, in_force: &[Incident]) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    for incident in in_force {
        if incident.expires_at <= Some(turn.now) {
            turn.then(FollowUp::SettleBudget(incident.scope()));
        }
    }
    Ok(())
}

fn raise(turn: &mut Turn, mut incident: Incident) -> Decided<()> {
    let hard = incident.threshold_type == Threshold::Hard;
    let summary = format!("{}{}.", incident.describe(), if hard { ", and is paused" } else { "" });
    if hard {
        let payload = json!({
            "title": "Raise a spent budget",
            "summary": summary,
            "scopeType": incident.scope_type,
            "scopeId": incident.scope_id,
            "scopeName": incident.scope_name,
            "metric": incident.metric,
            "thresholdType": incident.threshold_type,
            "budgetAmount": incident.amount_limit,
            "observedAmount": incident.amount_observed,
        });
        let request = Approval {
            trigger: Trigger::System,
            ..approvals::blank(turn, ApprovalType::BudgetOverride, None, object(&payload))
        };
        let request = Approval { incident_id: Some(incident.id), requested_by_user_id: None, ..request };
        incident.approval_id = Some(approvals::open(turn, request, &Links::default(), &Chain::default())?);
    }
    let kind = if hard { EventType::BudgetExhausted } else { EventType::BudgetWarning };
    turn.log(kind.as_str(), turn.company.id, json!(incident));
    turn.notify(kind, &incident, format!("/companies/{}/costs", turn.company.id), &summary);
    turn.insert(incident);
    Ok(())
}

/// What a verdict on a spent budget does. `amount` is the new cap.
pub(in crate::control) fn decide_override(
    turn: &mut Turn,
    incident: &Incident,
    approved: bool,
    amount: Option<Amount>,
) -> Decided<()> {
    if !approved {
        turn.update(Incident { status: IncidentStatus::Dismissed, updated_at: turn.now, ..incident.clone() });
        return Ok(());
    }
    let Some(amount) = amount.filter(|&amount| amount > incident.amount_observed) else {
        let message = format!("{}. To approve, send a new cap above that as `amount`.", incident.describe());
        return Err(Refusal::invalid("amount_not_above_spend", message)
            .with("observedAmount", incident.amount_observed));
    };
    let (scope_type, scope_id, metric) = (incident.scope_type, incident.scope_id, Some(incident.metric));
    turn.then(FollowUp::SetCap(BudgetPolicy { scope_type, scope_id, metric, amount }));
    Ok(())
}
