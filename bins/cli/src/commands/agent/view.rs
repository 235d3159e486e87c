//! An agent in words.

use anyhow::Result;
use paperclip_core::control::view::{AgentCosts, AgentView};
use paperclip_core::control::{Agent, FALLBACK, MCP_SERVERS};

use crate::session::Session;
use crate::terminal::{Sheet, table};
use crate::wording::{ago, cap, line, spend, state, warning};

pub(crate) const NONE: &str =
    "There is no agent yet. Start with `paperclip agent create CEO --role ceo --adapter claude_local`.";

pub(crate) fn standing(agent: &Agent) -> String {
    state(agent.status) + &agent.pause_reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
}

pub(crate) fn troubles(view: &AgentView) -> impl Iterator<Item = &str> {
    let health = &view.org_chain_health;
    [&view.agent.error_reason, &health.repair_guidance, &health.escalation_warning]
        .into_iter()
        .flatten()
        .map(String::as_str)
}

pub(super) fn list(agents: &[AgentView]) -> String {
    let rows = agents.iter().map(|AgentView { agent, chain_of_command, last_heartbeat_at, .. }| {
        let manager = chain_of_command.first().map(|manager| line(&manager.name)).unwrap_or_default();
        let last_run = last_heartbeat_at.map_or("never".to_owned(), ago);
        [
            line(&agent.name),
            line(&agent.role),
            standing(agent),
            manager,
            agent.adapter_type.to_string(),
            last_run,
        ]
    });
    table(["NAME", "ROLE", "STATUS", "MANAGER", "ADAPTER", "LAST RUN"], rows, NONE)
}

pub(super) fn sheet(session: &Session, view: &AgentView) -> Result<String> {
    let agent = &view.agent;
    let costs = session.get::<Vec<AgentCosts>>(&format!("/companies/{}/costs/by-agent", agent.company_id))?;
    let unpriced = costs.iter().any(|costs| costs.agent_id == agent.id && costs.totals.is_partly_unknown());
    let chain: Vec<_> = view.chain_of_command.iter().map(|manager| manager.name.as_str()).collect();
    let skills: Vec<_> = agent.skills.iter().map(|skill| skill.name.as_str()).collect();
    let servers = agent.adapter_config.get(MCP_SERVERS).and_then(|servers| servers.as_object());
    let servers: Vec<_> = servers.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    let sandbox = agent.sandbox.map_or("none yet: see `paperclip agent sandbox`", |sandbox| sandbox.as_str());
    Ok(Sheet::new(&agent.name)
        .field("Id", agent.id)
        .field("Status", standing(agent))
        .field("Role", &agent.role)
        .optional("Title", agent.title.as_ref())
        .field("Reports to", chain.join(" → "))
        .field("Adapter", agent.adapter_type)
        .optional("Model", agent.adapter_config.get("model").and_then(|model| model.as_str()))
        .optional("Sandbox", agent.has_files.then_some(sandbox))
        .field("MCP servers", servers.join(", "))
        .optional("Fallback", agent.adapter_config.get(FALLBACK))
        .field("Pool", &agent.pool)
        .field("Budget", cap(agent.budget_monthly_cents))
        .field("Spent", spend(view.spent_monthly_cents, unpriced))
        .optional("Last run", view.last_heartbeat_at.map(ago))
        .field("Skills", skills.join(", "))
        .passage("Warnings", Some(troubles(view).map(|trouble| warning(trouble) + "\n").collect::<String>()))
        .passage("Capabilities", agent.capabilities.as_ref())
        .passage("Instructions", agent.instructions.as_ref())
        .text())
}
