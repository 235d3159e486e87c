//! An agent's configuration, and who may change which part of it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::adapter::{Adapter, fallback};
use super::lifecycle::{self, org_changed};
use crate::control::input::{MAX_NAME, changes, line, nullable, overwrite};
use crate::control::skills::{self, SkillName};
use crate::control::wakeups::next_tick;
use crate::control::{
    Action, Agent, AgentId, AgentStatus, Amount, ApprovalScope, Decided, Effect, Fact, FollowUp, Incident,
    IssueId, LibrarySkill, Need, Object, Refusal, Release, Skill, Staff, Timestamp, Turn, authorize_or_tie,
};

/// They are sent with every run.
const MAX_INSTRUCTIONS: usize = 100_000;

/// `name` is required for a new agent.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AgentFields {
    pub name: Option<String>,
    pub role: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub title: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub icon: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub capabilities: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub instructions: Option<Option<String>>,
    pub skills: Option<Vec<Skill>>,
    /// All that it is to have from the company's library.
    pub desired_skills: Option<Vec<SkillName>>,
    #[serde(default, deserialize_with = "nullable")]
    pub reports_to: Option<Option<AgentId>>,
    /// Such as `claude_local`, `codex_local`, `gemini_local`, `acp`, `llm`, `http` or `process`.
    pub adapter_type: Option<String>,
    /// Merged into the agent's own; a null value removes its key.
    #[schema(value_type = Option<Object>)]
    pub adapter_config: Option<Object>,
    pub replace_adapter_config: Option<bool>,
    pub runtime_config: Option<RuntimeFields>,
    pub pool: Option<String>,
    pub budget_monthly_cents: Option<Amount>,
    pub budget_monthly_tokens: Option<Amount>,
    pub team_budget_monthly_cents: Option<Amount>,
    pub permissions: Option<PermissionFields>,
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Option<Object>>,
    /// On an existing agent: `paused`, or `idle` to resume it.
    pub status: Option<AgentStatus>,
    /// On a hire: the tasks that wait for it, as does `sourceIssueId`.
    pub source_issue_ids: Option<Vec<IssueId>>,
    pub source_issue_id: Option<IssueId>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RuntimeFields {
    pub heartbeat: Option<HeartbeatFields>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HeartbeatFields {
    pub enabled: Option<bool>,
    pub interval_sec: Option<u32>,
    pub wake_on_demand: Option<bool>,
    pub run_when_idle: Option<bool>,
    pub max_concurrent_runs: Option<u32>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PermissionFields {
    pub can_create_agents: Option<bool>,
    pub can_create_skills: Option<bool>,
    pub can_assign_tasks: Option<bool>,
}

impl AgentFields {
    pub fn source_issues(&self) -> Vec<IssueId> {
        self.source_issue_ids.iter().flatten().copied().chain(self.source_issue_id).collect()
    }
}

#[derive(Debug, Clone, Default)]
pub struct AgentFacts {
    /// The chains of the agent, of the manager that the input names, and of the caller.
    pub staff: Staff,
    /// Agents that are not terminated, whose `urlKey` starts with that of the input's name.
    pub namesakes: Fact<Vec<(AgentId, String)>>,
    /// The budget incidents in force.
    pub incidents: Fact<Vec<Incident>>,
    /// The library's skills that the input names.
    pub library: Fact<Vec<LibrarySkill>>,
}

impl AgentFacts {
    /// By their `urlKey`.
    pub fn namesakes_needed(fields: &AgentFields) -> Need<String> {
        fields.name.as_deref().map_or(Need::Skip, |name| Need::Load(name_key(name)))
    }

    pub fn incidents_needed(fields: &AgentFields) -> Need {
        Need::when(fields.status.is_some_and(resumes))
    }

    pub fn library_needed(fields: &AgentFields) -> Need<Vec<String>> {
        let listed = fields.skills.iter().flatten().filter_map(|skill| Some(skill.library_id?.to_string()));
        let desired = fields.desired_skills.iter().flatten().map(|name| name.as_str().to_owned());
        let names: Vec<_> = listed.chain(desired).collect();
        Need::of(!names.is_empty(), Some(names))
    }

    pub(super) fn is_taken(&self, key: &str, except: AgentId) -> Decided<bool> {
        Ok(self.namesakes.get()?.iter().any(|(agent, taken)| *agent != except && taken == key))
    }
}

fn resumes(status: AgentStatus) -> bool {
    matches!(status, AgentStatus::Idle | AgentStatus::Active)
}

/// A name as it appears in a path or a mention: its words in lower case, joined by hyphens.
pub fn url_key(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "agent".to_owned() } else { words.join("-").to_lowercase() }
}

/// An agent's `urlKey`. The signs that end a word are spelled out, so that a C# Dev is no C++ Dev.
pub fn name_key(name: &str) -> String {
    let mut spelled = String::new();
    for (letter, next) in name.chars().zip(name.chars().skip(1).chain([' '])) {
        let ends_a_word = spelled.ends_with(char::is_alphanumeric) && !next.is_alphanumeric();
        match letter {
            '#' if ends_a_word => spelled.push_str(" sharp"),
            '+' if ends_a_word => spelled.push_str(" plus"),
            other => spelled.push(other),
        }
    }
    url_key(&spelled)
}

/// The keys that an agent of this name may have, the likelier first. One of format 1 has no signs spelled out.
pub fn name_keys(name: &str) -> Vec<String> {
    let mut keys = vec![name_key(name), url_key(name)];
    keys.dedup();
    keys
}

fn is_reconfigured(before: &Agent, after: &Agent) -> bool {
    (before.adapter_type, &before.adapter_config) != (after.adapter_type, &after.adapter_config)
}

fn check_instructions(agent: &mut Agent) -> Decided<()> {
    agent.instructions.take_if(|text| text.trim().is_empty());
    let length = |text: &Option<String>| text.as_ref().map_or(0, |text| text.chars().count());
    let mut total = length(&agent.instructions);
    for skill in agent.skills.iter_mut().filter(|skill| skill.library_id.is_none()) {
        skill.name = line("skills.name", &skill.name, MAX_NAME)?;
        total += skill.name.chars().count() + length(&skill.description) + length(&skill.instructions);
    }
    if total > MAX_INSTRUCTIONS {
        let problem =
            format!("and `skills` are longer than {MAX_INSTRUCTIONS} characters together. Shorten them.");
        return Err(Refusal::field("instructions", problem));
    }
    Ok(())
}

/// Checks an agent's adapter, and keeps with the agent what others need to know of that.
fn read_adapter(agent: &mut Agent, before: &Agent) -> Decided<()> {
    let adapter = Adapter::parse(agent.adapter_type, &agent.adapter_config)?;
    (agent.rate_limited_until, agent.falls_back_until) = (None, None);
    agent.required_secrets = adapter.required_secrets();
    if let Some((adapter_type, config)) = fallback(agent.adapter_type, &agent.adapter_config)? {
        agent.required_secrets.extend(Adapter::parse(adapter_type, &config)?.required_secrets());
    }
    let is_same_type = agent.adapter_type == before.adapter_type;
    // One from before `llm` had files gets none until the board says so.
    let predates_files = is_same_type && !before.has_files && !before.adapter_config.contains_key("files");
    agent.has_files = match &adapter {
        Adapter::Llm(config) => config.files.unwrap_or(!predates_files),
        _ => agent.adapter_type.starts_a_program(),
    };
    let stays_outside = before.sandbox.is_none() && is_same_type && agent.has_files == before.has_files;
    agent.sandbox = if stays_outside { adapter.chosen_sandbox() } else { Some(adapter.sandbox()) };
    Ok(())
}

/// Applies and checks everything but the status.
pub(super) fn configured(
    before: &Agent,
    facts: &AgentFacts,
    fields: AgentFields,
    now: Timestamp,
) -> Decided<Agent> {
    let mut agent = Agent { updated_at: now, ..before.clone() };
    if fields.skills.is_some() || fields.desired_skills.is_some() {
        agent.skills =
            skills::resolved(&before.skills, fields.skills, fields.desired_skills, &facts.library)?;
    }
    overwrite!(
        agent,
        fields,
        name,
        role,
        title,
        icon,
        capabilities,
        reports_to,
        pool,
        budget_monthly_cents,
        metadata
    );
    overwrite!(agent, fields, budget_monthly_tokens, team_budget_monthly_cents, instructions);
    check_instructions(&mut agent)?;
    agent.name = line("name", &agent.name, MAX_NAME)?;
    agent.role = line("role", &agent.role, MAX_NAME)?;
    agent.pool = line("pool", &agent.pool, MAX_NAME)?;
    agent.title = agent
        .title
        .filter(|title| !title.trim().is_empty())
        .map(|title| line("title", &title, MAX_NAME))
        .transpose()?;
    if agent.name != before.name {
        agent.url_key = name_key(&agent.name);
    }
    if let Some(manager) = agent.reports_to.filter(|_| agent.reports_to != before.reports_to) {
        facts.staff.check_manager(agent.id, manager)?;
    }

    if let Some(name) = &fields.adapter_type {
        let unknown = |error| Refusal::invalid("unknown_adapter", format_args!("The `adapterType` {error}."));
        agent.adapter_type = name.parse().map_err(unknown)?;
    }
    if agent.adapter_type != before.adapter_type || fields.replace_adapter_config == Some(true) {
        agent.adapter_config.clear();
    }
    agent.adapter_config.extend(fields.adapter_config.unwrap_or_default());
    agent.adapter_config.retain(|_, value| !value.is_null());
    // A hire starts from its requester's settings, and has yet to have them read.
    if is_reconfigured(before, &agent) || before.name.is_empty() {
        read_adapter(&mut agent, before)?;
    }

    if let Some(permissions) = fields.permissions {
        overwrite!(agent.permissions, permissions, can_create_agents, can_create_skills, can_assign_tasks);
    }
    if let Some(RuntimeFields { heartbeat: Some(given) }) = fields.runtime_config {
        let heartbeat = &mut agent.runtime_config.heartbeat;
        overwrite!(
            heartbeat,
            given,
            enabled,
            interval_sec,
            wake_on_demand,
            run_when_idle,
            max_concurrent_runs
        );
        if heartbeat.max_concurrent_runs == 0 {
            return Err(Refusal::field("runtimeConfig.heartbeat.maxConcurrentRuns", "must be at least 1."));
        }
        if heartbeat.enabled && heartbeat.interval_sec == 0 {
            return Err(Refusal::field(
                "runtimeConfig.heartbeat.intervalSec",
                "must be at least 1 for an enabled timer.",
            ));
        }
    }
    if agent.runtime_config != before.runtime_config {
        agent.next_tick_at = next_tick(&agent, now);
    }
    Ok(agent)
}

pub fn update(turn: &mut Turn, before: &Agent, facts: &AgentFacts, fields: AgentFields) -> Decided<()> {
    if let Some(caller) = authorize_or_tie(&turn.actor, Action::ChangeAgent)? {
        check_agent_edit(caller, before, &facts.staff, &fields)?;
    }
    if !fields.source_issues().is_empty() {
        return Err(Refusal::field("sourceIssueIds", "applies only to a hire. Leave it out."));
    }
    lifecycle::check_employed(before)?;
    let (status, named) = (fields.status, fields.name.is_some());
    let agent = configured(before, facts, fields, turn.now)?;
    if named && agent.url_key != before.url_key && facts.is_taken(&agent.url_key, agent.id)? {
        return Err(Refusal::conflict(
            "name_taken",
            format_args!("An agent is already called {}. Choose another name.", agent.name),
        ));
    }
    save(turn, before, &agent);

    if agent.reports_to != before.reports_to || agent.role != before.role {
        org_changed(turn, agent.id, before.reports_to.is_none() || agent.reports_to.is_none());
    } else if agent.has_human_approver() != before.has_human_approver() {
        turn.then(FollowUp::Reroute(ApprovalScope::RequestedInTeam(agent.id)));
    }
    let caps = |agent: &Agent| {
        (agent.budget_monthly_cents, agent.budget_monthly_tokens, agent.team_budget_monthly_cents)
    };
    if caps(&agent) != caps(before) {
        lifecycle::settle_budgets(turn, agent.id);
    }
    if agent.pool != before.pool {
        turn.push(Effect::Repool { agent: agent.id, pool: agent.pool.clone() });
        turn.push(Effect::Release(Release::NextOfCompany));
    }
    if agent.runtime_config != before.runtime_config {
        turn.push(Effect::Release(Release::AwaitingTimer(agent.id)));
        turn.push(Effect::Release(Release::NextOfAgent(agent.id)));
    }
    if is_reconfigured(before, &agent) {
        turn.push(Effect::Release(Release::NextOfAgent(agent.id)));
        turn.then(FollowUp::RetryNow(agent.id));
        turn.then(FollowUp::Revive(agent.id));
    }
    match status {
        None => Ok(()),
        Some(AgentStatus::Paused) => lifecycle::pause(turn, agent),
        Some(status) if resumes(status) => {
            lifecycle::resume(turn, agent, &facts.staff, facts.incidents.get()?)
        }
        Some(_) => Err(Refusal::field(
            "status",
            "can be set only to `paused` or `idle`. To terminate, use `/terminate`.",
        )),
    }
}

fn check_agent_edit(caller: AgentId, agent: &Agent, staff: &Staff, fields: &AgentFields) -> Decided<()> {
    if !staff.is_self_or_above(caller, agent.id) {
        return Err(Refusal::forbidden(
            "An agent may describe only itself and the agents beneath it. Ask a board operator.",
        ));
    }
    let reserved = [
        ("name", fields.name.as_ref().is_some_and(|name| *name != agent.name)),
        ("role", fields.role.is_some()),
        ("instructions", fields.instructions.is_some()),
        ("skills", fields.skills.is_some() || fields.desired_skills.is_some()),
        ("reportsTo", fields.reports_to.is_some()),
        ("adapterType", fields.adapter_type.is_some()),
        ("adapterConfig", fields.adapter_config.is_some() || fields.replace_adapter_config.is_some()),
        ("runtimeConfig", fields.runtime_config.is_some()),
        ("pool", fields.pool.is_some()),
        ("budgetMonthlyCents", fields.budget_monthly_cents.is_some()),
        ("budgetMonthlyTokens", fields.budget_monthly_tokens.is_some()),
        ("teamBudgetMonthlyCents", fields.team_budget_monthly_cents.is_some()),
        ("permissions", fields.permissions.is_some()),
        ("status", fields.status.is_some()),
    ];
    match reserved.into_iter().find(|&(_, given)| given) {
        Some((field, _)) => Err(Refusal::forbidden(format_args!(
            "Only the board may change `{field}`. Ask a board operator."
        ))),
        None => Ok(()),
    }
}

pub fn set_permissions(
    turn: &mut Turn,
    before: &Agent,
    ceo: Option<AgentId>,
    fields: PermissionFields,
) -> Decided<()> {
    let caller = authorize_or_tie(&turn.actor, Action::SetPermissions)?;
    // Not even the CEO sets its own, or the board could take nothing away from it.
    if caller.is_some_and(|caller| Some(caller) != ceo || caller == before.id) {
        return Err(Refusal::forbidden(
            "Only the board sets the CEO's permissions, and only those two set another agent's. Ask them.",
        ));
    }
    lifecycle::check_employed(before)?;
    let fields = AgentFields { permissions: Some(fields), ..AgentFields::default() };
    save(turn, before, &configured(before, &AgentFacts::default(), fields, turn.now)?);
    Ok(())
}

pub(super) fn save(turn: &mut Turn, before: &Agent, agent: &Agent) {
    let mut changes = changes(before, agent);
    // Every agent of the company can read the activity log, and the last two are long.
    for field in ["adapterConfig", "instructions", "skills"] {
        if let Some(change) = changes.get_mut(field) {
            *change = json!({});
        }
    }
    turn.update(agent.clone());
    turn.log("agent.updated", agent.id, json!({"name": agent.name, "changes": changes}));
}
