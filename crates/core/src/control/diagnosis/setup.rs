//! Findings about how agents are set up. Each names a cause once, however many agents it stops.

use std::collections::HashMap;

use super::examine::Examination;
use super::obstacle::{Obstacle, finding, stalled};
use super::{AgentState, Code, Finding, Severity, Snapshot};
use crate::control::{AgentId, RunError, Sandbox, SecretRef, deliverables};

/// The first of the agents that meet an obstacle, and all of them in a few words.
fn stopped_by(exam: &Examination, obstacle: Obstacle) -> (Option<AgentId>, String) {
    let employed = exam.snapshot.agents.iter().filter(|agent| agent.status.is_employed());
    in_few_words(employed.filter(|agent| exam.own_fault(agent) == Some(obstacle)))
}

fn in_few_words<'a>(mut agents: impl Iterator<Item = &'a AgentState>) -> (Option<AgentId>, String) {
    let first = agents.next();
    let name = first.map_or("An agent", |agent| &agent.name);
    let who = match agents.count() {
        0 => name.to_owned(),
        1 => format!("{name} and 1 other agent"),
        others => format!("{name} and {others} other agents"),
    };
    (first.map(|agent| agent.id), who)
}

pub(super) fn about_fault(exam: &Examination, error: RunError, reason: &str) -> Finding {
    let (agent_id, who) = stopped_by(exam, Obstacle::Setup(error, reason));
    let code = if error == RunError::MissingCredential { Code::MissingCredential } else { Code::AgentError };
    let name = agent_id.map_or("it", |agent| exam.agent_name(agent));
    let fix = format!("Fix that, then resume {name}. Other agents with the same problem then try again too.");
    Finding { agent_id, ..stalled(code, format!("{who} cannot run. {reason}"), [&fix]) }
}

pub(super) fn about_secret(exam: &Examination, secret: &SecretRef) -> Finding {
    let (agent_id, who) = stopped_by(exam, Obstacle::MissingSecret(secret));
    let message = format!("{who} cannot run without the secret {secret}, which the company does not have.");
    let first = match secret {
        SecretRef::Name(_) => format!("Add the secret {secret}. The held work then starts by itself."),
        SecretRef::Id(_) => "Name another secret in `adapterConfig`.".to_owned(),
    };
    let finding =
        stalled(Code::MissingCredential, message, [&first, "Take the secret out of `adapterConfig`."]);
    Finding { agent_id, ..finding }
}

pub(super) fn about_rate_limit(exam: &Examination, agent: AgentId) -> Finding {
    let (name, until) = (exam.agent_name(agent), exam.rate_limit(agent).unwrap_or(exam.snapshot.now));
    let message =
        format!("{name}'s provider has asked it to wait, so it does not run until {}.", String::from(until));
    let fix = format!("Wait, or give {name} another model or key.");
    Finding { agent_id: Some(agent), ..finding(Severity::Warning, Code::RateLimited, message, [&fix]) }
}

pub(super) fn about_fallback(exam: &Examination, agent: AgentId) -> Finding {
    let until = exam.agents.get(&agent).and_then(|agent| agent.falls_back_until).unwrap_or(exam.snapshot.now);
    let name = exam.agent_name(agent);
    let message = format!(
        "{name}'s provider is out of quota, so it runs on its fallback until {}.",
        String::from(until)
    );
    let fix = "Wait, or add credit to that provider's account.";
    Finding { agent_id: Some(agent), ..finding(Severity::Warning, Code::OnFallback, message, [fix]) }
}

pub(super) fn about_skills(snapshot: &Snapshot) -> Finding {
    let (first, cause) = snapshot.unfetched_skills.first().cloned().unwrap_or_default();
    let which = match snapshot.unfetched_skills.len() {
        1 => format!("The skill `{first}` has"),
        count => format!("{count} skills, such as `{first}`, have"),
    };
    let message =
        format!("{which} not been fetched, so agents see only a link. {}", cause.unwrap_or_default());
    finding(
        Severity::Warning,
        Code::SkillNotFetched,
        message.trim_end().to_owned(),
        ["Try again: `paperclip skill fetch`."],
    )
}

pub(super) fn about_unknown_spend(model: &str) -> Finding {
    let message = format!("Runs on `{model}` have not said what they used, so no budget counts them.");
    let fix = "Set a limit with its provider, or bound its runs with `maxRunsUnattended`.";
    finding(Severity::Warning, Code::UnknownSpend, message, [fix])
}

pub(super) fn about_retry(exam: &Examination, agent: AgentId) -> Finding {
    let retries =
        exam.snapshot.wakeups.iter().filter(|wakeup| wakeup.agent_id == agent && wakeup.failures > 0);
    let (name, next) = (exam.agent_name(agent), retries.filter_map(|wakeup| wakeup.due_at).min());
    let message = format!(
        "A run of {name} has failed, and is tried again at {}.",
        String::from(next.unwrap_or(exam.snapshot.now))
    );
    let fix = format!("Wait, or read {name}'s last run and fix the cause.");
    Finding { agent_id: Some(agent), ..finding(Severity::Warning, Code::Retrying, message, [&fix]) }
}

pub(super) fn about_price(model: &str) -> Finding {
    let message =
        format!("The price of the model `{model}` is unknown, so no budget in cents counts what it costs.");
    let fix = "Set its price, to 0 if it is free. This month's use of it is then costed.";
    finding(Severity::Warning, Code::UnknownPrice, message, [fix])
}

/// `pools` says of each whether all its workers have a sandbox.
pub(super) fn sandbox_obstacles<'a>(
    snapshot: &'a Snapshot,
    pools: &HashMap<&str, bool>,
) -> Vec<Obstacle<'a>> {
    let obstacle = |agent: &'a AgentState| {
        let expects_one = agent.adapter_type.starts_a_program()
            && agent.sandbox.is_some_and(|sandbox| sandbox != Sandbox::Off);
        let lacks_it =
            expects_one && agent.status.is_employed() && pools.get(agent.pool.as_str()) == Some(&false);
        lacks_it
            .then_some(Obstacle::NoSandbox(&agent.pool))
            .or(agent.predates_sandbox().then_some(Obstacle::OutsideSandbox))
    };
    snapshot.agents.iter().filter_map(obstacle).collect()
}

pub(super) fn about_no_sandbox(pool: &str) -> Finding {
    let message = format!(
        "A worker of the pool `{pool}` has no sandbox. Its agents can read its data folder, and Claude Code and Codex keep their own, narrower permissions there."
    );
    let fixes = [
        "Run that worker on Linux 6.2 or later, with Landlock switched on, or on a Mac.",
        "Start it with --run-as, or on another machine with only a worker token.",
    ];
    finding(Severity::Warning, Code::NoSandbox, message, fixes)
}

pub(super) fn about_agents_outside(exam: &Examination) -> Finding {
    let (agent_id, who) = in_few_words(exam.snapshot.agents.iter().filter(|agent| agent.predates_sandbox()));
    let message = format!(
        "There was no sandbox yet for {who}. Outside it, an agent can read the data folder, and Claude Code is refused most commands."
    );
    let fixes = [
        "Move them all into the sandbox: `paperclip agent sandbox`.",
        "To leave one outside, set its `adapterConfig.sandbox` to `off`.",
    ];
    Finding { agent_id, ..finding(Severity::Warning, Code::OutsideSandbox, message, fixes) }
}

pub(super) fn about_storage(snapshot: &Snapshot) -> Finding {
    let sizes = [snapshot.stored_bytes, snapshot.company.storage_cap().unwrap_or_default()];
    let [stored, cap] = sizes.map(deliverables::size_in_words);
    finding(
        Severity::Warning,
        Code::StorageFull,
        format!(
            "Attachments and documents take up {stored} of the company's {cap}. At the cap, no more are accepted."
        ),
        ["Raise `maxStorageMib`.", "Delete attachments that are not needed."],
    )
}
