//! Chat Completions, as OpenAI, OpenRouter, DeepSeek, Ollama and llama.cpp serve it.

use paperclip_core::control::{Object, Uuid};
use paperclip_protocol::ToolOffer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::exchange::{Call, Reply, Request, Stop, Turn};

/// How far a text is searched for a call, in opening braces.
const MAX_STARTS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Server {
    /// It has fields that others refuse.
    OpenAi,
    Ollama,
    LlamaCpp,
    Other,
}

impl Server {
    /// By a reply, or by its list of models.
    pub(super) fn known_by(answer: &Value) -> Option<Self> {
        let is_ollama = answer["system_fingerprint"] == "fp_ollama";
        let is_llama_cpp = answer["timings"].is_object() || answer["data"][0]["owned_by"] == "llamacpp";
        is_ollama.then_some(Self::Ollama).or(is_llama_cpp.then_some(Self::LlamaCpp))
    }
}

/// Ollama ignores `tool_choice`, and llama.cpp lets a model write on for ever before its call. Both keep to a format.
fn format_of_a_call(tools: &[&ToolOffer]) -> Value {
    let call = |tool: &&ToolOffer| {
        let properties = json!({"name": {"const": tool.name}, "arguments": tool.schema});
        json!({"type": "object", "properties": properties, "required": ["name", "arguments"], "additionalProperties": false})
    };
    json!({"type": "json_schema", "json_schema": {"name": "call", "schema": {"anyOf": tools.iter().map(call).collect::<Vec<_>>()}}})
}

pub(super) fn body(request: &Request, model: &str, server: Server) -> Value {
    let (is_openai, is_local) =
        (server == Server::OpenAi, matches!(server, Server::Ollama | Server::LlamaCpp));
    let mut messages = vec![json!({"role": "system", "content": request.role})];
    for turn in &request.turns {
        match turn {
            Turn::User(text) => {
                // Mistral, and the templates of many local models, take no user straight after a tool.
                if messages.last().is_some_and(|last| last["role"] == "tool") {
                    messages.push(json!({"role": "assistant", "content": "Noted."}));
                }
                messages.push(json!({"role": "user", "content": text}));
            }
            Turn::Model(message) => messages.push(message.clone()),
            Turn::Answers(answers) => {
                messages.extend(answers.iter().map(
                    |answer| json!({"role": "tool", "tool_call_id": answer.id, "content": answer.text}),
                ));
            }
        }
    }
    // Behind a gateway too, Claude caches only up to a mark.
    if let ([role, .., last], true) = (&mut messages[..], model.contains("claude")) {
        for message in [role, last] {
            message["content"] =
                json!([{"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}]);
        }
    }
    let tools = request.tools.iter().map(|tool| {
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
    });
    json!({
        "model": model,
        "messages": messages,
        "tools": (!request.tools.is_empty()).then(|| tools.collect::<Vec<_>>()),
        "tool_choice": (request.must_call && !is_local).then_some("required"),
        // Left to make several, a small model may call every tool in turn. Here a further request costs nothing.
        "parallel_tool_calls": (is_local && !request.tools.is_empty()).then_some(false),
        "response_format": (request.must_call && is_local).then(|| format_of_a_call(&request.tools)),
        (if is_openai { "max_completion_tokens" } else { "max_tokens" }): request.max_output_tokens,
        "prompt_cache_key": is_openai.then_some(request.cache_key),
    })
}

#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct WrittenCall {
    name: String,
    #[serde(alias = "parameters")]
    arguments: Object,
}

/// Small models often write a call as the end of their text, without the marks by which their server would know it.
fn with_written_call(message: &Value, tools: &[&ToolOffer]) -> Option<Value> {
    let text = message["content"].as_str().filter(|_| message["tool_calls"][0].is_null())?;
    let text = text.trim_end().trim_end_matches("</tool_call>").trim_end_matches("```");
    let starts = text.match_indices('{').take(MAX_STARTS);
    let (at, call) = starts
        .into_iter()
        .find_map(|(at, _)| Some((at, serde_json::from_str::<WrittenCall>(&text[at..]).ok()?)))?;
    tools.iter().find(|tool| tool.name == call.name)?;
    let mut message = message.clone();
    message["content"] =
        json!(text[..at].trim_end().trim_end_matches("<tool_call>").trim_end_matches("```json"));
    message["tool_calls"] =
        json!([{"type": "function", "function": {"name": call.name, "arguments": call.arguments}}]);
    Some(message)
}

pub(super) fn reply(body: &Value, tools: &[&ToolOffer]) -> Option<Reply> {
    let choice = &body["choices"][0];
    let sent = choice["message"].as_object().map(|message| json!(message))?;
    let mut sent = with_written_call(&sent, tools).unwrap_or(sent);
    let Message { content, refusal, tool_calls } = Message::deserialize(&sent).ok()?;
    let mut calls = Vec::new();
    for (place, ToolCall { id, function }) in tool_calls.into_iter().flatten().enumerate() {
        let id =
            id.filter(|id| !id.is_empty()).unwrap_or_else(|| format!("call_{}", Uuid::now_v7().simple()));
        let call = Call::new(id, function.name, &function.arguments);
        // A server reads these again, and would refuse the whole conversation for them.
        let is_sound =
            serde_json::from_str::<Value>(&call.arguments).is_ok_and(|arguments| arguments.is_object());
        let echo = sent["tool_calls"].get_mut(place).filter(|echo| echo["function"].is_object())?;
        (echo["id"], echo["function"]["arguments"]) =
            (json!(call.id), json!(if is_sound { &call.arguments } else { "{}" }));
        calls.push(call);
    }
    let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    let text: String = content.as_str().into_iter().chain(parts).collect();
    sent["role"] = json!("assistant");
    if calls.is_empty() {
        sent.as_object_mut()?.remove("tool_calls");
    }
    let stop = match (choice["finish_reason"].as_str(), refusal.filter(|words| !words.is_empty())) {
        (_, Some(words)) => Stop::Declined(words),
        (Some("content_filter"), _) => Stop::Declined("Its provider's filter stopped the reply.".to_owned()),
        (Some("length"), _) => Stop::CutShort,
        (Some("model_length"), _) => Stop::ContextFull,
        (None, _) if calls.is_empty() && text.is_empty() => return None,
        _ => Stop::Whole,
    };
    Some(Reply {
        turn: (!calls.is_empty() || !text.is_empty()).then_some(Turn::Model(sent)),
        text,
        calls,
        stop,
    })
}
