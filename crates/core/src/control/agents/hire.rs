//! New agents: made by the board, or asked for by an agent.

use serde_json::json;

use super::lifecycle::{Leaving, leave, org_changed};
use super::sandbox::reaches_further;
use super::settings::{AgentFacts, AgentFields, configured, name_key};
use crate::control::approvals::{self, Links};
use crate::control::input::object;
use crate::control::wakeups::{WakeRequest, next_tick};
use crate::control::{
    Action, AdapterType, Agent, AgentId, AgentStatus, Amount, Approval, ApprovalId, ApprovalType,
    DEFAULT_POOL, Decided, FollowUp, OPTIONAL_SECRETS, Object, Permissions, Refusal, RuntimeConfig, Sandbox,
    Subject, Turn, Uuid, WakeReason, authorize_as,
};

/// What the board is shown of a hire, and what a resubmission may rewrite.
const SHOWN: &[&str] = &[
    "name",
    "role",
    "title",
    "icon",
    "capabilities",
    "instructions",
    "skills",
    "reportsTo",
    "adapterType",
    "adapterConfig",
    "runtimeConfig",
    "pool",
    "budgetMonthlyCents",
    "budgetMonthlyTokens",
    "teamBudgetMonthlyCents",
    "permissions",
    "metadata",
];

#[derive(Debug, Clone)]
pub struct HireFacts {
    pub agent: AgentFacts,
    /// The agent that asks, whose settings are the defaults.
    pub requester: Option<Agent>,
    pub links: Links,
}

/// Reads the payload of a `hire_agent` request.
pub fn hire_fields(payload: &Object) -> Decided<AgentFields> {
    let fields: Object = payload.clone().into_iter().filter(|(key, _)| key != "agentId").collect();
    serde_json::from_value(fields.into())
        .map_err(|error| Refusal::field("payload", format_args!("is not a valid hire: {error}.")))
}

fn draft(turn: &Turn, id: AgentId, facts: &HireFacts, mut fields: AgentFields) -> Decided<Agent> {
    authorize_as(&turn.actor, Action::HireAgent, facts.requester.as_ref().map(|requester| requester.id))?;
    if fields.status.is_some() {
        return Err(Refusal::field("status", "cannot be set on a new agent. Pause it afterwards."));
    }
    let mut blank = Agent {
        id,
        company_id: turn.company.id,
        name: String::new(),
        url_key: String::new(),
        role: "general".to_owned(),
        title: None,
        icon: None,
        capabilities: None,
        instructions: None,
        skills: Vec::new(),
        required_secrets: Vec::new(),
        has_files: true,
        sandbox: Some(Sandbox::Guarded),
        error_code: None,
        status: AgentStatus::Idle,
        reports_to: None,
        adapter_type: AdapterType::Process,
        adapter_config: Object::new(),
        runtime_config: RuntimeConfig::default(),
        pool: DEFAULT_POOL.to_owned(),
        budget_monthly_cents: Amount(0),
        budget_monthly_tokens: Amount(0),
        team_budget_monthly_cents: Amount(0),
        permissions: Permissions::default(),
        metadata: None,
        rate_limited_until: None,
        falls_back_until: None,
        pause_reason: None,
        paused_at: None,
        error_reason: None,
        ticked_at: None,
        next_tick_at: None,
        created_at: turn.now,
        updated_at: turn.now,
    };
    if let Some(requester) = &facts.requester {
        if !requester.permissions.can_create_agents {
            let refusal = Refusal::forbidden(
                "This agent lacks the permission `canCreateAgents`. Ask its manager or the board to hire.",
            );
            return Err(refusal.with("reason", "deny_missing_grant"));
        }
        let manager = fields.reports_to.flatten().unwrap_or(requester.id);
        if facts.agent.staff.get(manager).is_some()
            && !facts.agent.staff.is_self_or_above(requester.id, manager)
        {
            return Err(Refusal::forbidden(
                "A hire must report to you or to someone beneath you. Change `reportsTo`.",
            ));
        }
        fields.reports_to = Some(Some(manager));
        blank.adapter_type = requester.adapter_type;
        blank.budget_monthly_cents = requester.budget_monthly_cents;
        blank.budget_monthly_tokens = requester.budget_monthly_tokens;
        blank.permissions = requester.permissions;
        // A model alone is no way to run, so it goes on top of the requester's settings.
        if fields.adapter_config.iter().flat_map(Object::keys).all(|key| key == "model") {
            blank.adapter_config = requester.inheritable_config();
        }
    }
    let mut agent = configured(&blank, &facts.agent, fields, turn.now)?;
    let wanted = agent.name.clone();
    for number in 2.. {
        if !facts.agent.is_taken(&agent.url_key, id)? {
            break;
        }
        agent.name = format!("{wanted} {number}");
        agent.url_key = name_key(&agent.name);
    }
    Ok(agent)
}

fn outranks(hire: &Agent, requester: &Agent) -> bool {
    let wider = |given: Amount, own: Amount| own.0 > 0 && (given.0 == 0 || given > own);
    wider(hire.budget_monthly_cents, requester.budget_monthly_cents)
        || wider(hire.budget_monthly_tokens, requester.budget_monthly_tokens)
        || (hire.permissions.can_assign_tasks && !requester.permissions.can_assign_tasks)
}

/// Whether a hire would get a secret that its requester lacks, or take one to another program or address.
fn redirects_secrets(hire: &Agent, requester: &Agent) -> bool {
    let setup = |agent: &Agent| {
        let mut config = agent.inheritable_config();
        config.remove("model");
        (agent.adapter_type, config)
    };
    let has_secrets = !hire.required_secrets.is_empty() || hire.adapter_config.contains_key(OPTIONAL_SECRETS);
    has_secrets && setup(hire) != setup(requester)
}

/// `POST /agents`: an agent at once, with no request and no wake-up.
pub fn create(turn: &mut Turn, facts: &HireFacts, fields: AgentFields) -> Decided<Agent> {
    if facts.requester.is_some() && turn.company.require_board_approval_for_new_agents {
        let message =
            "New agents need the board's approval here. Ask for one with `POST /companies/{id}/agent-hires`.";
        return Err(Refusal::conflict("hire_needs_approval", message));
    }
    let id = turn.new_id();
    let agent = draft(turn, id, facts, fields)?;
    if facts.requester.as_ref().is_some_and(|requester| outranks(&agent, requester)) {
        return Err(Refusal::forbidden(
            "A hire that nobody approves may have no higher budget and no more permissions than you. Leave those fields out.",
        ));
    }
    if facts.requester.as_ref().is_some_and(|requester| redirects_secrets(&agent, requester)) {
        return Err(Refusal::forbidden(
            "A hire that nobody approves is given secrets only together with your own adapter settings. Leave `adapterConfig` out.",
        ));
    }
    if facts.requester.as_ref().is_some_and(|requester| reaches_further(&agent, requester)) {
        return Err(Refusal::forbidden(
            "A hire that nobody approves may reach no further than you. Give it your own `pool` and `sandbox`, and no `readPaths`, `writePaths`, `cwd`, `env`, `mcpServers` or `fallback` that you lack.",
        ));
    }
    turn.insert(agent.clone());
    turn.log(
        "agent.created",
        id,
        json!({"name": agent.name, "role": agent.role, "reportsTo": agent.reports_to}),
    );
    turn.then(if agent.reports_to.is_none() {
        FollowUp::SettleActiveGoals
    } else {
        FollowUp::SettleMovedTeam(id)
    });
    Ok(agent)
}

/// `POST /agent-hires`: a request if the caller needs one, else an agent that is woken at once.
pub fn hire(turn: &mut Turn, facts: &HireFacts, fields: AgentFields) -> Decided<AgentId> {
    if facts.requester.is_some() && turn.company.require_board_approval_for_new_agents {
        return request_hire(turn, facts, fields).map(|(agent, _)| agent);
    }
    let agent = create(turn, facts, fields)?;
    turn.wake(WakeRequest::new(agent.id, Subject::Agent, WakeReason::Hired));
    Ok(agent.id)
}

pub(in crate::control) fn request_hire(
    turn: &mut Turn,
    facts: &HireFacts,
    fields: AgentFields,
) -> Decided<(AgentId, ApprovalId)> {
    let id = turn.new_id();
    let agent = pending(draft(turn, id, facts, fields)?);
    turn.insert(agent.clone());
    turn.log("agent.hire_requested", id, json!({"name": agent.name, "role": agent.role}));
    let requester = facts.requester.as_ref().map(|requester| requester.id);
    let request = approvals::blank(turn, ApprovalType::Hire, requester, shown(&agent));
    let request = Approval { hired_agent_id: Some(id), ..request };
    Ok((id, approvals::open(turn, request, &facts.links, &approvals::Chain::default())?))
}

/// Rewrites a pending agent from a resubmitted payload, and returns what the board is shown.
pub(in crate::control) fn rewrite_hire(
    turn: &mut Turn,
    hired: AgentId,
    facts: &HireFacts,
    payload: &Object,
) -> Decided<Object> {
    let agent = pending(draft(turn, hired, facts, hire_fields(payload)?)?);
    turn.update(agent.clone());
    Ok(shown(&agent))
}

/// A hire that is part of a strategy, as the board is shown it. It has every field, so it is made as shown.
pub(in crate::control) fn describe_hire(
    turn: &Turn,
    facts: &HireFacts,
    fields: AgentFields,
) -> Decided<Object> {
    let mut described = shown(&draft(turn, AgentId(Uuid::nil()), facts, fields)?);
    described.retain(|field, _| field != "agentId");
    Ok(described)
}

/// Makes such a hire, now that the board has approved the strategy.
pub fn hire_approved(turn: &mut Turn, agent: AgentFacts, fields: AgentFields) -> Decided<()> {
    let name = fields.name.clone().unwrap_or_default();
    let made = match agent.is_taken(&super::url_key(&name), AgentId(Uuid::nil()))? {
        true => Err(Refusal::conflict("name_taken", "Another agent has that name by now.")),
        false => create(turn, &HireFacts { agent, requester: None, links: Links::default() }, fields),
    };
    made.map(drop).map_err(|Refusal { message, .. }| {
        let advice = "Send the strategy back to be revised.";
        Refusal::conflict(
            "hire_outdated",
            format_args!("{name} can no longer be hired as shown. {message} {advice}"),
        )
    })
}

fn pending(agent: Agent) -> Agent {
    Agent { status: AgentStatus::PendingApproval, next_tick_at: None, ..agent }
}

fn shown(agent: &Agent) -> Object {
    let mut payload = object(agent);
    payload.retain(|field, _| SHOWN.contains(&field.as_str()));
    payload.insert("agentId".to_owned(), json!(agent.id));
    payload
}

pub fn settle_hire(turn: &mut Turn, agent: Agent, approved: bool) {
    if agent.status != AgentStatus::PendingApproval {
        return;
    }
    if !approved {
        return leave(turn, agent, Leaving::Terminate, None);
    }
    let (id, is_root) = (agent.id, agent.reports_to.is_none());
    turn.log("agent.hired", id, json!({"name": agent.name, "role": agent.role}));
    turn.update(Agent {
        status: AgentStatus::Idle,
        next_tick_at: next_tick(&agent, turn.now),
        updated_at: turn.now,
        ..agent
    });
    turn.wake(WakeRequest::new(id, Subject::Agent, WakeReason::Hired));
    org_changed(turn, id, is_root);
}
