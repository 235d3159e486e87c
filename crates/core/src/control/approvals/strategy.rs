//! What a strategy says, and the hires that are approved with it.

use serde_json::{Value, json};

use crate::control::agents::{self, AgentFields, HireFacts};
use crate::control::{ApprovalType, Decided, GoalId, Object, Refusal, Turn};

/// The field of a strategy that describes the agents which its approval creates.
pub const NEW_AGENTS: &str = "newAgents";

/// Each has to be read before the strategy is approved.
const MAX_HIRES: usize = 20;

/// The goal that a strategy's payload names.
pub(super) fn goal_in(payload: &Object) -> Decided<Option<GoalId>> {
    let named = payload.get("goalId").cloned().unwrap_or_default();
    serde_json::from_value(named).map_err(|_| Refusal::field("payload.goalId", "must be the id of a goal."))
}

/// None unless the request is a strategy.
pub fn hires_in(kind: &ApprovalType, payload: &Object) -> Decided<Vec<AgentFields>> {
    let Some(named) = payload.get(NEW_AGENTS).filter(|_| *kind == ApprovalType::Strategy) else {
        return Ok(Vec::new());
    };
    let refuse = |problem: String| Refusal::field(&format!("payload.{NEW_AGENTS}"), problem);
    let hires: Option<Vec<AgentFields>> = serde_json::from_value(named.clone())
        .map_err(|error| refuse(format!("is not a valid list of hires: {error}.")))?;
    match hires.unwrap_or_default() {
        hires if hires.len() > MAX_HIRES => {
            Err(refuse(format!("has more than {MAX_HIRES} agents. Hire the rest later.")))
        }
        hires => Ok(hires),
    }
}

/// The payload as it is kept. `hires` has the facts for each of [`hires_in`].
pub(super) fn checked(
    turn: &Turn,
    mut payload: Object,
    goal: Option<GoalId>,
    hires: &[HireFacts],
) -> Decided<Object> {
    let says = |field: &str| payload.get(field).is_some_and(|text| !text.is_null() && text != "");
    if !["summary", "title", "plan"].into_iter().any(says) {
        return Err(Refusal::field(
            "payload.summary",
            "is required in a strategy. Say there what you plan to do.",
        ));
    }
    let mut described: Vec<Object> = Vec::new();
    for (fields, facts) in hires_in(&ApprovalType::Strategy, &payload)?.into_iter().zip(hires) {
        let asked = agents::name_key(fields.name.as_deref().unwrap_or_default());
        let hire = agents::describe_hire(turn, facts, fields)?;
        let key = |hire: &Object| hire.get("name").and_then(Value::as_str).map(agents::name_key);
        if described.iter().any(|other| key(other) == key(&hire)) || key(&hire) != Some(asked.clone()) {
            let message = format!(
                "Another agent is called `{asked}`. Leave it out of the hires if you mean that agent, or choose another name."
            );
            return Err(Refusal::conflict("name_taken", message));
        }
        described.push(hire);
    }
    if !described.is_empty() {
        payload.insert(NEW_AGENTS.to_owned(), json!(described));
    }
    payload.insert("goalId".to_owned(), json!(goal));
    Ok(payload)
}
