//! Findings about how agents are set up. Each names a cause once, however many agents it stops.

use super::examine::Examination;
use super::obstacle::{Obstacle, finding, stalled};
use super::{Code, Finding, Severity};
use crate::control::*;

/// The first of the agents that meet an obstacle, and all of them in a few words.
fn stopped_by(exam: &Examination, obstacle: Obstacle) -> (Option<AgentId>, String) {
    let employed = exam.snapshot.agents.iter().filter(|agent| agent.status.is_employed());
    let mut stopped = employed.filter(|agent| exam.own_fault(agent) == Some(obstacle));
    let first = stopped.next();
    let name = first.map_or("An agent", |agent| &agent.name);
    let who = match stopped.count() {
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
    let fix = format!("Mend that, then resume {name}. Every agent that it stopped tries again.");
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

pub(super) fn about_price(model: &str) -> Finding {
    let message =
        format!("The price of the model `{model}` is unknown, so no budget in cents counts what it costs.");
    let fix = "Set its price, to 0 if it is free. This month's use of it is then costed.";
    finding(Severity::Warning, Code::UnknownPrice, message, [fix])
}
