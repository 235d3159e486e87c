//! Pausing, failing, resuming and leaving, and the keys that die with an agent.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::control::input::{MAX_NAME, line};
use crate::control::ripples::Ripple;
use crate::control::{
    Action, Agent, AgentId, AgentStatus, ApprovalScope, Decided, Effect, EventType, FollowUp, Incident,
    KeyId, PauseReason, Refusal, Release, Removal, RunError, RunScope, Scope, ScopeType, Staff, StopReason,
    Token, Turn, authorize, budgets,
};

/// Completes "It is …".
pub(in crate::control) fn in_words(status: AgentStatus) -> &'static str {
    match status {
        AgentStatus::PendingApproval => "pending approval",
        AgentStatus::Error => "in error",
        other => other.as_str(),
    }
}

pub(super) fn check_employed(agent: &Agent) -> Decided<()> {
    let (code, problem) = match agent.status {
        AgentStatus::Terminated => ("agent_terminated", "is terminated, which is final. Hire a new agent"),
        AgentStatus::PendingApproval => (
            "agent_pending_approval",
            "is pending approval. Approve the hire first, or ask for a revision of it",
        ),
        _ => return Ok(()),
    };
    Err(Refusal::conflict(code, format_args!("{} {problem}.", agent.name)).with("agentStatus", agent.status))
}

/// After the chain of `top` and everyone beneath it has changed.
pub(super) fn org_changed(turn: &mut Turn, top: AgentId, among_roots: bool) {
    turn.then(FollowUp::SettleMovedTeam(top));
    turn.then(FollowUp::Reroute(ApprovalScope::RequestedInTeam(top)));
    turn.push(Effect::Release(Release::NextOfEveryAgent));
    if among_roots {
        turn.then(FollowUp::SettleActiveGoals);
    }
}

/// Saves an agent that has just become able, or unable, to run.
fn set_availability(turn: &mut Turn, agent: Agent, action: &str) {
    let id = agent.id;
    turn.log(
        action,
        id,
        json!({"name": agent.name, "pauseReason": agent.pause_reason, "errorReason": agent.error_reason}),
    );
    if agent.status == AgentStatus::Idle {
        turn.push(Effect::Release(Release::NextOfAgent(id)));
    } else {
        turn.then(FollowUp::Bypass(id));
    }
    turn.update(Agent { updated_at: turn.now, ..agent });
    turn.then(FollowUp::Spread(Ripple::SettleOf { agent: id }));
}

pub fn pause(turn: &mut Turn, agent: Agent) -> Decided<()> {
    authorize(&turn.actor, Action::PauseAgent)?;
    check_employed(&agent)?;
    if agent.pause_reason != Some(PauseReason::Manual) || agent.status != AgentStatus::Paused {
        suspend(turn, agent, PauseReason::Manual);
    }
    Ok(())
}

/// Nothing that came in a package runs before the board has looked at it.
pub fn hold_imported(turn: &mut Turn, agent: Agent) {
    suspend(turn, agent, PauseReason::Import);
}

fn suspend(turn: &mut Turn, agent: Agent, reason: PauseReason) {
    let stop = if reason == PauseReason::Budget { StopReason::OutOfBudget } else { StopReason::Paused };
    turn.then(FollowUp::StopRuns(RunScope::Agent(agent.id), stop));
    let paused =
        Agent { status: AgentStatus::Paused, pause_reason: Some(reason), paused_at: Some(turn.now), ..agent };
    set_availability(turn, paused, "agent.paused");
}

pub(super) fn settle_budgets(turn: &mut Turn, agent: AgentId) {
    for kind in [ScopeType::Agent, ScopeType::Team] {
        turn.then(FollowUp::SettleBudget(Scope(kind, agent.0)));
    }
}

/// A budget never takes over a pause that is already there, and lifts only its own.
pub fn settle_pause(turn: &mut Turn, agent: Agent, staff: &Staff, incidents: &[Incident]) {
    match budgets::stop_over(incidents, &staff.graph, agent.id) {
        Some(_) if agent.status.is_invokable() => suspend(turn, agent, PauseReason::Budget),
        None if agent.status == AgentStatus::Paused && agent.pause_reason == Some(PauseReason::Budget) => {
            restore(turn, agent)
        }
        _ => {}
    }
}

/// `incidents` are those in force.
pub fn check_resumable(agent: AgentId, staff: &Staff, incidents: &[Incident]) -> Decided<()> {
    if staff.graph.chain_health(&agent).fault.is_some() {
        let message =
            format!("{} is on an invalid org chain. Give it a working manager first.", staff.name(agent));
        return Err(Refusal::conflict("invalid_org_chain", message));
    }
    budgets::check_not_stopped(budgets::stop_over(incidents, &staff.graph, agent))
}

pub fn resume(turn: &mut Turn, agent: Agent, staff: &Staff, incidents: &[Incident]) -> Decided<()> {
    authorize(&turn.actor, Action::ResumeAgent)?;
    check_employed(&agent)?;
    check_resumable(agent.id, staff, incidents)?;
    if matches!(agent.status, AgentStatus::Paused | AgentStatus::Error) {
        // One finding has one fix, however many agents share its cause.
        if let Some(code) = agent.error_code.filter(|code| code.is_setup()) {
            turn.then(FollowUp::ReviveAll { code, reason: agent.error_reason.clone() });
        }
        restore(turn, agent);
    }
    Ok(())
}

fn restore(turn: &mut Turn, agent: Agent) {
    let (status, error_reason, error_code) = (AgentStatus::Idle, None, None);
    let idle = Agent { status, pause_reason: None, paused_at: None, error_reason, error_code, ..agent };
    set_availability(turn, idle, "agent.resumed");
}

pub fn revive(turn: &mut Turn, agent: Agent) {
    if agent.status == AgentStatus::Error {
        restore(turn, agent);
    }
}

/// After a run's last attempt has failed.
pub(in crate::control) fn fail(turn: &mut Turn, agent: Agent, error_code: Option<RunError>, reason: String) {
    if agent.status.is_invokable() && agent.status != AgentStatus::Error {
        let trouble = if error_code.is_some_and(RunError::is_setup) { "cannot run" } else { "keeps failing" };
        let summary = format!("{} {trouble}. {reason}", agent.name);
        let failed = Agent { status: AgentStatus::Error, error_reason: Some(reason), error_code, ..agent };
        turn.notify(EventType::AgentError, &failed, format!("/agents/{}", failed.id), &summary);
        set_availability(turn, failed, "agent.error");
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    Terminate,
    Delete,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Succession {
    /// Who inherits the reports and open tasks. By default, the leaver's manager does.
    pub successor_id: Option<AgentId>,
}

/// `staff` holds the chains of the leaver and the successor, and `affected` the successor and the leaver's
/// reports. Terminating an agent again hands on whatever it was left with.
pub fn depart(
    turn: &mut Turn,
    agent: Agent,
    how: Leaving,
    successor: Option<AgentId>,
    mut staff: Staff,
    affected: Vec<Agent>,
) -> Decided<()> {
    authorize(&turn.actor, Action::RemoveAgent)?;
    affected
        .iter()
        .filter(|other| other.company_id == agent.company_id)
        .for_each(|other| staff.insert(other.brief()));
    let plan = staff.graph.plan_departure(&agent.id, successor.as_ref());
    let plan = plan.map_err(|unfit| Refusal::invalid("invalid_successor", unfit))?;
    let moves: std::collections::HashMap<_, _> = plan.moves.into_iter().collect();

    let mut teams = Vec::new();
    for other in affected {
        let orphaned = other.reports_to == Some(agent.id) && other.id != agent.id;
        let made_root = (orphaned && how == Leaving::Delete).then_some(None);
        let manager = moves.get(&other.id).copied().or(made_root);
        teams.extend((orphaned || manager.is_some()).then_some(other.id));
        if let Some(manager) = manager {
            let change = json!({"reportsTo": {"from": other.reports_to, "to": manager}});
            turn.log("agent.updated", other.id, json!({"name": other.name, "changes": change}));
            if other.status == AgentStatus::PendingApproval {
                turn.then(FollowUp::RestateHire(other.id));
            }
            turn.update(Agent { reports_to: manager, updated_at: turn.now, ..other });
        }
    }
    leave(turn, agent, how, plan.heir);
    for team in teams {
        // The leaver's team budget has ended, and the heir's may be spent.
        turn.then(FollowUp::SettleTeamPauses(team));
        turn.then(FollowUp::Reroute(ApprovalScope::RequestedInTeam(team)));
    }
    turn.push(Effect::Release(Release::NextOfEveryAgent));
    turn.then(FollowUp::SettleActiveGoals);
    Ok(())
}

pub(super) fn leave(turn: &mut Turn, agent: Agent, how: Leaving, heir: Option<AgentId>) {
    let id = agent.id;
    let action = if how == Leaving::Delete { "agent.deleted" } else { "agent.terminated" };
    turn.log(action, id, json!({"name": agent.name, "heirId": heir}));
    let gone = Agent {
        status: AgentStatus::Terminated,
        pause_reason: None,
        paused_at: None,
        next_tick_at: None,
        ..agent
    };
    turn.update(Agent { updated_at: turn.now, ..gone });
    turn.push(Effect::RevokeAgentTokens(id));
    turn.push(Effect::Remove(Removal::WakeupsOf(id)));
    turn.push(Effect::Release(Release::NextOfCompany));
    turn.then(FollowUp::StopRuns(RunScope::Agent(id), StopReason::AgentLeft));
    turn.then(FollowUp::Spread(Ripple::HandOver { from: id, to: heir }));
    turn.then(FollowUp::CancelApprovals(ApprovalScope::RequestedBy(id)));
    turn.then(FollowUp::CancelApprovals(ApprovalScope::Hiring(id)));
    turn.then(FollowUp::Bypass(id));
    settle_budgets(turn, id);
    if how == Leaving::Delete {
        turn.then(FollowUp::Spread(Ripple::Erase { agent: id }));
    }
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewKey {
    pub name: Option<String>,
}

pub fn add_key(turn: &mut Turn, agent: &Agent, hash: String, input: NewKey) -> Decided<KeyId> {
    authorize(&turn.actor, Action::CreateKey)?;
    check_employed(agent)?;
    let name = line("name", input.name.as_deref().unwrap_or("default"), MAX_NAME)?;
    let (id, created_at) = (turn.new_id(), turn.now);
    turn.log("agent.key_created", agent.id, json!({"keyId": id, "name": name}));
    turn.insert(Token {
        id,
        company_id: agent.company_id,
        agent_id: agent.id,
        run_id: None,
        name,
        hash,
        created_at,
        revoked_at: None,
    });
    Ok(id)
}

pub fn revoke_key(turn: &mut Turn, agent: AgentId, key: Option<Token>) -> Decided<()> {
    authorize(&turn.actor, Action::RevokeKey)?;
    let key = key
        .filter(|key| key.agent_id == agent && key.run_id.is_none())
        .ok_or_else(|| Refusal::not_found("key"))?;
    turn.log("agent.key_revoked", agent, json!({"keyId": key.id, "name": key.name}));
    turn.update(Token { revoked_at: key.revoked_at.or(Some(turn.now)), ..key });
    Ok(())
}
