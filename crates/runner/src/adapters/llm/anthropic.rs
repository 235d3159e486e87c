//! Anthropic's Messages.

use serde::Deserialize;
use serde_json::{Value, json};

use super::exchange::{Call, Reply, Request, Stop, Turn};

/// The API wants a limit.
const MAX_TOKENS: u32 = 32_000;

pub(super) fn body(request: &Request, model: &str) -> Value {
    let message = |turn: &&Turn| match turn {
        Turn::User(text) => json!({"role": "user", "content": [{"type": "text", "text": text}]}),
        Turn::Model(content) => json!({"role": "assistant", "content": content}),
        Turn::Answers(answers) => {
            let results = answers.iter().map(|answer| json!({"type": "tool_result", "tool_use_id": answer.id, "content": answer.text, "is_error": answer.failed}));
            json!({"role": "user", "content": results.collect::<Vec<_>>()})
        }
    };
    let (mut messages, mark): (Vec<_>, _) =
        (request.turns.iter().map(message).collect(), json!({"type": "ephemeral"}));
    // The role is the same in the next run, and all of this in the next call.
    if let Some(block) = messages.last_mut().and_then(|last| last["content"].as_array_mut()?.last_mut()) {
        block["cache_control"] = mark.clone();
    }
    let tools = request
        .tools
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}));
    json!({
        "model": model,
        "max_tokens": request.max_output_tokens.unwrap_or(MAX_TOKENS),
        "system": [{"type": "text", "text": request.role, "cache_control": mark}],
        "messages": messages,
        "tools": (!request.tools.is_empty()).then(|| tools.collect::<Vec<_>>()),
        "tool_choice": request.must_call.then(|| json!({"type": "any"})),
    })
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        #[serde(default)]
        input: Value,
    },
    #[serde(other)]
    Other,
}

pub(super) fn reply(body: &Value) -> Option<Reply> {
    let (mut text, mut calls) = (String::new(), Vec::new());
    for block in Vec::<Block>::deserialize(&body["content"]).ok()? {
        match block {
            Block::Text { text: more } => text.push_str(&more),
            Block::ToolUse { id, name, input } => calls.push(Call::new(id, name, &input)),
            Block::Other => {}
        }
    }
    let stop = match body["stop_reason"].as_str() {
        Some("max_tokens") => Stop::CutShort,
        Some("model_context_window_exceeded") => Stop::ContextFull,
        Some("refusal") => {
            Stop::Declined(body["stop_details"]["explanation"].as_str().unwrap_or_default().to_owned())
        }
        _ => Stop::Whole,
    };
    Some(Reply {
        turn: (!calls.is_empty() || !text.trim().is_empty()).then(|| Turn::Model(body["content"].clone())),
        text,
        calls,
        stop,
    })
}
