//! Which sandbox an agent runs in, and how what it may do is widened.

use serde_json::json;

use super::adapter::Adapter;
use super::settings::save;
use crate::control::{
    Action, Agent, AgentStatus, Decided, FALLBACK, FollowUp, MCP_SERVERS, Sandbox, Turn, authorize,
};

fn adapter_of(agent: &Agent) -> Option<Adapter> {
    Adapter::parse(agent.adapter_type, &agent.adapter_config).ok()
}

/// The one that its next run gets.
pub fn sandbox_of(agent: &Agent, adapter: &Adapter) -> Sandbox {
    // An agent from before there was a sandbox stays outside until the board moves it, or gives it another adapter.
    if agent.sandbox.is_none() { adapter.chosen_sandbox().unwrap_or(Sandbox::Off) } else { adapter.sandbox() }
}

/// Gives an agent from before there was a sandbox its adapter's default. Any other is left as it is.
pub fn move_into_sandbox(turn: &mut Turn, before: &Agent) -> Decided<()> {
    authorize(&turn.actor, Action::MoveIntoSandbox)?;
    if before.sandbox.is_none() && before.status != AgentStatus::Terminated {
        let sandbox = Some(Adapter::parse(before.adapter_type, &before.adapter_config)?.sandbox());
        save(turn, before, &Agent { sandbox, updated_at: turn.now, ..before.clone() });
    }
    Ok(())
}

/// Whether a hire could reach files that its requester cannot, and so be the requester's way out.
pub(super) fn reaches_further(hire: &Agent, requester: &Agent) -> bool {
    let (Some(theirs), Some(own)) = (adapter_of(hire), adapter_of(requester)) else { return false };
    // Only the board grants these, and a hire may inherit them.
    let is_new = |key| {
        hire.adapter_config.get(key).is_some_and(|given| requester.adapter_config.get(key) != Some(given))
    };
    if is_new(MCP_SERVERS) || is_new(FALLBACK) {
        return true;
    }
    // What it was given on its own machine, it was not given on another.
    let is_same_pool = hire.pool == requester.pool;
    let bound = sandbox_of(requester, &own).min(if is_same_pool { Sandbox::Off } else { Sandbox::Guarded });
    // Even a hire with no program is handed a token, with which it can hire in turn.
    let Some(program) = theirs.program().filter(|_| theirs.sandbox() <= bound) else {
        return theirs.sandbox() > bound;
    };
    let own = own.program();
    let writes = |path| is_same_pool && own.is_some_and(|own| own.write_paths.contains(path));
    let reads = |path| writes(path) || (is_same_pool && own.is_some_and(|own| own.read_paths.contains(path)));
    let has_more_paths = !program.write_paths.iter().all(writes) || !program.read_paths.iter().all(reads);
    // A run writes in its `cwd`, and its `env` reaches the git that fetches for it.
    let is_set_apart = program.cwd.is_some() && program.cwd.as_ref() != own.and_then(|own| own.cwd.as_ref())
        || program.env.iter().any(|(name, value)| own.and_then(|own| own.env.get(name)) != Some(value));
    match bound {
        Sandbox::Off => false,
        Sandbox::Guarded => has_more_paths,
        Sandbox::Workspace => has_more_paths || is_set_apart,
    }
}

/// After the board has approved a request that grants these.
pub fn allow_tools(turn: &mut Turn, before: &Agent, rules: Vec<String>) {
    let Some(Adapter::Claude(config)) = adapter_of(before) else { return };
    let (mut agent, mut allowed) = (Agent { updated_at: turn.now, ..before.clone() }, config.allowed_tools);
    for rule in rules {
        if !allowed.contains(&rule) {
            allowed.push(rule);
        }
    }
    agent.adapter_config.insert("allowedTools".to_owned(), json!(allowed));
    save(turn, before, &agent);
    turn.then(FollowUp::RefreshGoalsOf(agent.id));
}
