//! OpenAI's Responses.

use serde::Deserialize;
use serde_json::{Value, json};

use super::exchange::{Call, Reply, Request, Stop, Turn};

pub(super) fn body(request: &Request, model: &str) -> Value {
    let mut input = vec![json!({"role": "system", "content": request.role})];
    for turn in &request.turns {
        match turn {
            Turn::User(text) => input.push(json!({"role": "user", "content": text})),
            Turn::Model(items) => input.extend(items.as_array().cloned().unwrap_or_default()),
            Turn::Answers(answers) => {
                input.extend(answers.iter().map(|answer| json!({"type": "function_call_output", "call_id": answer.id, "output": answer.text})));
            }
        }
    }
    // Unless it is told otherwise, it makes every argument a required one.
    let tools = request.tools.iter().map(|tool| {
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
    });
    json!({
        "model": model,
        "input": input,
        "tools": tools.collect::<Vec<_>>(),
        "tool_choice": request.must_call.then_some("required"),
        "max_output_tokens": request.max_output_tokens,
        "prompt_cache_key": request.cache_key,
        // OpenAI keeps nothing, so its reasoning has to travel with the conversation.
        "store": false,
        "include": ["reasoning.encrypted_content"],
    })
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Message {
        content: Vec<Part>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        #[serde(default)]
        arguments: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    refusal: Option<String>,
}

pub(super) fn reply(body: &Value) -> Option<Reply> {
    let mut stop = match body["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => Stop::Declined("Its provider's filter stopped the reply.".to_owned()),
        Some(_) => Stop::CutShort,
        None => Stop::Whole,
    };
    let (mut text, mut calls) = (String::new(), Vec::new());
    for item in Vec::<Item>::deserialize(&body["output"]).ok()? {
        match item {
            Item::FunctionCall { call_id, name, arguments } => {
                calls.push(Call::new(call_id, name, &arguments))
            }
            Item::Message { content } => {
                for part in content {
                    text.extend(part.text);
                    stop = part.refusal.map_or(stop, Stop::Declined);
                }
            }
            Item::Other => {}
        }
    }
    Some(Reply {
        turn: (!calls.is_empty() || !text.is_empty()).then(|| Turn::Model(body["output"].clone())),
        text,
        calls,
        stop,
    })
}
