//! A scripted model on loopback, behind Anthropic's API and both of OpenAI's.

use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::TestServer;

/// Every answer reports 1000 tokens of fresh input, 200 of cached input and 50 of output.
pub const MODEL: &str = "scripted-model";

/// One request, reduced to what a script decides by.
#[derive(Debug, Clone)]
pub struct Turn {
    /// The latest wake-up's prompt.
    pub prompt: String,
    /// What each tool call since then has answered.
    pub results: Vec<String>,
    pub key: String,
    pub path: String,
    pub body: Value,
}

#[derive(Clone)]
pub enum Answer {
    Say(&'static str),
    Call(&'static str, Value),
    /// With a coding agent's own tool: a path and a line.
    Write(String, &'static str),
    /// With a coding agent's own tool: a command line.
    Shell(String),
    /// A status, its `Retry-After`, and a body.
    Raw(u16, Option<&'static str>, String),
    Hang,
}

type Script = dyn Fn(&Turn) -> Answer + Send + Sync;

#[derive(Clone)]
pub struct Model {
    pub url: String,
    turns: Arc<Mutex<Vec<Turn>>>,
    script: Arc<Script>,
}

/// Serves a router on a port of its own, and returns the address.
pub fn serve(co: &TestServer, router: Router) -> String {
    let listener = co.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    co.runtime.spawn(async { axum::serve(listener, router).await });
    url
}

impl Model {
    pub fn start(co: &TestServer, script: impl Fn(&Turn) -> Answer + Send + Sync + 'static) -> Self {
        let model = Self { url: String::new(), turns: Arc::default(), script: Arc::new(script) };
        let listing = get(async || Json(json!({"data": [{"id": MODEL}]})));
        let router = Router::new().route("/v1/models", listing).route("/v1/{*api}", post(answer));
        Self { url: serve(co, router.layer(DefaultBodyLimit::disable()).with_state(model.clone())), ..model }
    }

    /// Gives these answers in turn, and then says that it is done.
    pub fn answering(co: &TestServer, answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers = Mutex::new(Vec::from_iter(answers).into_iter());
        Self::start(co, move |_| answers.lock().unwrap().next().unwrap_or(Answer::Say("Done.")))
    }

    pub fn turns(&self) -> Vec<Turn> {
        self.turns.lock().unwrap().clone()
    }
}

fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn turn(path: &str, headers: &HeaderMap, body: Value) -> Turn {
    let (mut prompt, mut results) = (String::new(), Vec::new());
    for message in body["messages"].as_array().or(body["input"].as_array()).unwrap() {
        let parts = message["content"].as_array().into_iter().flatten();
        results
            .extend(parts.filter(|part| part["type"] == "tool_result").map(|part| text_of(&part["content"])));
        results.extend((message["role"] == "tool").then(|| text_of(&message["content"])));
        results.extend(message.get("output").map(text_of));
        if message["role"] == "user" && text_of(&message["content"]).contains("# This wake-up") {
            (prompt, results) = (text_of(&message["content"]), Vec::new());
        }
    }
    let key =
        headers.get("x-api-key").or(headers.get("authorization")).map_or("", |key| key.to_str().unwrap());
    Turn { prompt, results, key: key.trim_start_matches("Bearer ").to_owned(), path: path.to_owned(), body }
}

async fn answer(
    State(model): State<Model>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let turn = turn(uri.path(), &headers, body);
    let id = {
        let mut turns = model.turns.lock().unwrap();
        turns.push(turn.clone());
        format!("id_{}", turns.len())
    };
    // Only the coding agents stream, and they know our tools under the name of the MCP server.
    let streams = turn.body["stream"] == true;
    match ((model.script)(&turn), turn.path.as_str()) {
        (Answer::Hang, _) => std::future::pending().await,
        (Answer::Raw(status, retry_after, body), _) => {
            let headers = [("content-type", "application/json")]
                .into_iter()
                .chain(retry_after.map(|wait| ("retry-after", wait)));
            (
                StatusCode::from_u16(status).unwrap(),
                axum::response::AppendHeaders(headers),
                axum::body::Body::from(body),
            )
                .into_response()
        }
        (answer, "/v1/messages") => messages(answer, &id, &turn.body["model"], streams),
        (answer, "/v1/responses") => responses(answer, &id, streams),
        (answer, _) => Json(chat_completion(&answer, &id)).into_response(),
    }
}

fn events(events: &[Value]) -> Response {
    let lines =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    ([("content-type", "text/event-stream")], lines.collect::<String>()).into_response()
}

fn messages(answer: Answer, id: &str, model: &Value, streams: bool) -> Response {
    let tool = |name: &str, input: Value| json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input});
    let block = match answer {
        Answer::Call(name, input) if streams => tool(&format!("mcp__paperclip__{name}"), input),
        Answer::Call(name, input) => tool(name, input),
        Answer::Write(path, line) => {
            tool("Write", json!({"file_path": path, "content": format!("{line}\n")}))
        }
        Answer::Shell(command) => tool("Bash", json!({"command": command})),
        Answer::Say(text) => json!({"type": "text", "text": text}),
        _ => unreachable!(),
    };
    let stop = if block["type"] == "text" { "end_turn" } else { "tool_use" };
    let usage = json!({"input_tokens": 1000, "cache_read_input_tokens": 200, "output_tokens": 50});
    let mut message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "usage": usage});
    if !streams {
        (message["content"], message["stop_reason"]) = (json!([block]), json!(stop));
        return Json(message).into_response();
    }
    (message["content"], message["usage"]["output_tokens"]) = (json!([]), json!(1));
    let mut opening = block.clone();
    let delta = if stop == "end_turn" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut opening["text"], json!(""))})
    } else {
        json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut opening["input"], json!({})).to_string()})
    };
    events(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ])
}

fn responses(answer: Answer, id: &str, streams: bool) -> Response {
    let item = match answer {
        Answer::Call(name, input) => {
            let namespace = streams.then_some("mcp__paperclip");
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string()})
        }
        Answer::Write(path, line) => {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n");
            json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch})
        }
        Answer::Shell(command) => {
            let arguments = json!({"cmd": command, "yield_time_ms": 30_000}).to_string();
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments})
        }
        Answer::Say(text) => {
            json!({"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": text}]})
        }
        _ => unreachable!(),
    };
    let usage = json!({"input_tokens": 1200, "input_tokens_details": {"cached_tokens": 200}, "output_tokens": 50, "total_tokens": 1250});
    if !streams {
        return Json(
            json!({"id": id, "status": "completed", "model": MODEL, "output": [item], "usage": usage}),
        )
        .into_response();
    }
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

/// As OpenAI's Chat Completions would give an answer.
pub fn chat_completion(answer: &Answer, id: &str) -> Value {
    let (message, reason) = match answer {
        Answer::Call(name, input) => {
            let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
        Answer::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
        _ => unreachable!(),
    };
    let usage = json!({"prompt_tokens": 1200, "prompt_tokens_details": {"cached_tokens": 200}, "completion_tokens": 50});
    json!({"id": id, "model": MODEL, "choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage})
}
