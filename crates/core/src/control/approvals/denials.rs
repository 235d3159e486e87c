//! What a program's own permissions have refused goes straight to the board, since no manager can allow it.

use serde_json::json;

use super::escalation::{Escalation, escalate};
use super::request::{Links, blank, open};
use super::routing::Chain;
use crate::control::agents::adapter::Adapter;
use crate::control::input::{excerpt, object};
use crate::control::issues::Standing;
use crate::control::runs::Denial;
use crate::control::{Agent, Approval, ApprovalType, Decided, Grant, Trigger, Turn};

const MAX_DENIALS: usize = 10;
const MAX_RULES: usize = 20;
const MAX_CHARS: usize = 300;

#[derive(Debug, Clone)]
pub struct DenialFacts {
    pub agent: Agent,
    /// The run's task, with its latest escalation.
    pub task: Option<(Standing, Option<Approval>)>,
    /// The agent's.
    pub chain: Chain,
    /// The company's undecided requests.
    pub undecided: Vec<Approval>,
}

/// The rules that would change anything.
fn lacking(agent: &Agent, denials: &[Denial]) -> Vec<String> {
    let Ok(Adapter::Claude(config)) = Adapter::parse(agent.adapter_type, &agent.adapter_config) else {
        return Vec::new();
    };
    let mut rules = Vec::new();
    for rule in denials.iter().flat_map(|denial| &denial.rules) {
        let is_sound =
            rule.chars().count() <= MAX_CHARS && !rule.contains(|c: char| c.is_control() || c == '`');
        if is_sound
            && !config.allowed_tools.contains(rule)
            && !rules.contains(rule)
            && rules.len() < MAX_RULES
        {
            rules.push(rule.clone());
        }
    }
    rules
}

fn reason(agent: &Agent, denials: &[Denial], rules: &[String]) -> String {
    let quoted = |text: &String| {
        format!("`{}`", excerpt(text, MAX_CHARS).replace(|c: char| c.is_control() || c == '`', " "))
    };
    let mut attempts: Vec<_> = denials.iter().map(|denial| quoted(&denial.attempt)).collect();
    attempts.dedup();
    let way_out = match rules {
        [] => {
            "No entry of `allowedTools` lifts this. Look for a `deny` rule or a hook in the project's or the machine's Claude Code settings, or say how else to go on."
        }
        _ => "Only the board can allow it.",
    };
    format!("Claude Code refused {} this: {}. {way_out}", agent.name, attempts.join(", "))
}

pub fn ask_to_allow(turn: &mut Turn, facts: &DenialFacts, denials: &[Denial]) -> Decided<()> {
    let (agent, denials) = (&facts.agent, &denials[..denials.len().min(MAX_DENIALS)]);
    let rules = lacking(agent, denials);
    let reason = reason(agent, denials, &rules);
    let grant = (!rules.is_empty()).then_some(Grant { agent_id: agent.id, allowed_tools: rules });

    if let Some((standing, last)) = &facts.task {
        let is_its_own =
            standing.issue.assignee_agent_id == Some(agent.id) && standing.issue.status.is_active();
        let is_escalated = last.as_ref().is_some_and(Approval::is_awaited);
        // A task that is waiting for something else is not held up by this.
        if is_its_own && (is_escalated || !standing.is_waiting(turn.now)) {
            // The agent's own question may be about something else.
            let own = last.as_ref().filter(|last| last.is_awaited() && last.grants.is_none());
            let asked = own
                .and_then(|own| own.payload.get("reason")?.as_str())
                .filter(|asked| !asked.contains(&reason));
            let reason = asked.map_or(reason.clone(), |asked| format!("{asked}\n\n{reason}"));
            let escalation = Escalation::for_denials(reason, grant);
            return escalate(turn, standing, &facts.chain, last.as_ref(), escalation).map(drop);
        }
    }
    let title = format!("{} was refused a tool", agent.name);
    let payload = object(&json!({"title": title, "reason": reason}));
    let is_asked = |request: &Approval| match &grant {
        Some(_) => request.grants == grant,
        None => request.trigger == Trigger::System && request.payload.get("title") == payload.get("title"),
    };
    if facts.undecided.iter().any(is_asked) {
        return Ok(());
    }
    let request = Approval {
        trigger: Trigger::System,
        grants: grant,
        ..blank(turn, ApprovalType::BoardRequest, None, payload)
    };
    open(turn, request, &Links::default(), &Chain::default()).map(drop)
}
