//! A scripted model on loopback, behind Anthropic's API, Google's, and both of OpenAI's.

use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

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
    /// One of a coding agent's own tools, by the name that it has there.
    Own(&'static str, Value),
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
    serve_on(&co.runtime, router)
}

fn serve_on(runtime: &Runtime, router: Router) -> String {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, router).await });
    url
}

impl Model {
    pub fn start(co: &TestServer, script: impl Fn(&Turn) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(&co.runtime, script)
    }

    pub fn on(runtime: &Runtime, script: impl Fn(&Turn) -> Answer + Send + Sync + 'static) -> Self {
        let model = Self { url: String::new(), turns: Arc::default(), script: Arc::new(script) };
        let listing = get(async || Json(json!({"data": [{"id": MODEL}]})));
        let router = Router::new()
            .route("/v1/models", listing)
            .route("/v1/{*api}", post(answer))
            .route("/v1beta/{*api}", post(answer));
        Self {
            url: serve_on(runtime, router.layer(DefaultBodyLimit::disable()).with_state(model.clone())),
            ..model
        }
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
    for message in ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap() {
        let answers =
            message["parts"].as_array().into_iter().flatten().filter_map(|part| part.get("functionResponse"));
        results.extend(
            answers.map(|answer| answer["response"].as_object().unwrap().values().map(text_of).collect()),
        );
        let text = text_of(message.get("parts").unwrap_or(&message["content"]));
        let parts = message["content"].as_array().into_iter().flatten();
        results
            .extend(parts.filter(|part| part["type"] == "tool_result").map(|part| text_of(&part["content"])));
        results.extend((message["role"] == "tool").then(|| text_of(&message["content"])));
        results.extend(message.get("output").map(text_of));
        if message["role"] == "user" && text.contains("# This wake-up") {
            (prompt, results) = (text, Vec::new());
        }
    }
    let key = ["x-api-key", "x-goog-api-key", "authorization"]
        .iter()
        .find_map(|name| headers.get(*name))
        .map_or("", |key| key.to_str().unwrap());
    Turn { prompt, results, key: key.trim_start_matches("Bearer ").to_owned(), path: path.to_owned(), body }
}

async fn answer(
    State(model): State<Model>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let turn = turn(uri.path(), &headers, body);
    // Coding agents stream, and know our tools under the name of the MCP server. Our own loop names no user agent.
    let is_ours = !headers.contains_key("user-agent");
    let streams = !is_ours && (turn.body["stream"] == true || turn.path.ends_with(":streamGenerateContent"));
    if streams && turn.path == "/v1/chat/completions" && turn.body["tools"].is_null() {
        // OpenCode asks for a title.
        return chat_stream(Answer::Say("A title"), "title");
    }
    let id = {
        let mut turns = model.turns.lock().unwrap();
        turns.push(turn.clone());
        format!("id_{}", turns.len())
    };
    let offered = turn.body.get("tools").unwrap_or(&turn.body).to_string();
    let names: Vec<_> = offered.split("\"name\":\"").filter_map(|rest| rest.split('"').next()).collect();
    let is_offered = |tool: &str| names.iter().any(|name| name.ends_with(tool));
    let answer = match (model.script)(&turn) {
        // A program lets its model call only what is listed.
        Answer::Call(name, input) if streams && !is_offered(name) => {
            Answer::Call("use_tool", json!({"tool": name, "input": input.to_string()}))
        }
        Answer::Write(path, line) if !streams => {
            Answer::Call("write_file", json!({"path": path, "content": format!("{line}\n")}))
        }
        Answer::Shell(command) if !streams => Answer::Call("run", json!({"command": command})),
        answer => answer,
    };
    let manner = if streams { Manner::ForAProgram } else { Manner::Whole };
    match (answer, turn.path.as_str()) {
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
        (answer, path) if is_ours && turn.body["stream"] == true => match path {
            "/v1/messages" => messages(answer, &id, &turn.body["model"], Manner::Piecemeal),
            "/v1/responses" => responses(answer, &id, Manner::Piecemeal),
            _ => chat_pieces(&answer, &id, turn.body["stream_options"]["include_usage"] == true),
        },
        (answer, "/v1/messages") => messages(answer, &id, &turn.body["model"], manner),
        (answer, "/v1/responses") => responses(answer, &id, manner),
        (answer, path) if path.starts_with("/v1beta/") => generated(answer),
        (answer, _) if streams => chat_stream(answer, &id),
        (answer, _) => Json(chat_completion(&answer, &id)).into_response(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Whole,
    /// Streamed, with our tools under the name of the MCP server.
    ForAProgram,
    /// Streamed a few characters at a time.
    Piecemeal,
}

fn pieces(text: &Value) -> Vec<String> {
    let letters = Vec::from_iter(text.as_str().unwrap_or_default().chars());
    letters.chunks(6).map(String::from_iter).collect()
}

fn events(events: &[Value]) -> Response {
    let lines =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    ([("content-type", "text/event-stream")], lines.collect::<String>()).into_response()
}

fn messages(answer: Answer, id: &str, model: &Value, manner: Manner) -> Response {
    let tool = |name: &str, input: Value| json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input});
    let block = match answer {
        Answer::Call(name, input) if manner == Manner::ForAProgram => {
            tool(&format!("mcp__paperclip__{name}"), input)
        }
        Answer::Call(name, input) | Answer::Own(name, input) => tool(name, input),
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
    if manner == Manner::Whole {
        (message["content"], message["stop_reason"]) = (json!([block]), json!(stop));
        return Json(message).into_response();
    }
    (message["content"], message["usage"]["output_tokens"]) = (json!([]), json!(1));
    let mut opening = block.clone();
    let (kind, field, whole) = if stop == "end_turn" {
        ("text_delta", "text", std::mem::replace(&mut opening["text"], json!("")))
    } else {
        (
            "input_json_delta",
            "partial_json",
            json!(std::mem::replace(&mut opening["input"], json!({})).to_string()),
        )
    };
    let parts = if manner == Manner::Piecemeal {
        pieces(&whole).into_iter().map(Value::from).collect()
    } else {
        vec![whole]
    };
    let mut all = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
    ];
    all.extend(parts.iter().map(
        |part| json!({"type": "content_block_delta", "index": 0, "delta": {"type": kind, field: part}}),
    ));
    all.extend([
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ]);
    events(&all)
}

fn responses(answer: Answer, id: &str, manner: Manner) -> Response {
    let item = match answer {
        Answer::Call(name, input) => {
            let namespace = (manner == Manner::ForAProgram).then_some("mcp__paperclip");
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string()})
        }
        Answer::Write(path, line) => {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\n");
            json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch})
        }
        Answer::Own(name, input) => {
            let (namespace, name) =
                name.rsplit_once('.').map_or((None, name), |(namespace, name)| (Some(namespace), name));
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string()})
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
    let whole = json!({"id": id, "status": "completed", "model": MODEL, "output": [item], "usage": usage});
    if manner == Manner::Whole {
        return Json(whole).into_response();
    }
    let mut all = vec![json!({"type": "response.created", "response": {"id": id}})];
    if manner == Manner::Piecemeal {
        let delta = |piece| json!({"type": "response.output_text.delta", "item_id": id, "output_index": 0, "content_index": 0, "delta": piece});
        all.extend(pieces(&item["content"][0]["text"]).into_iter().map(delta));
    }
    all.extend([
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": whole}),
    ]);
    events(&all)
}

fn data(lines: &[String]) -> Response {
    (
        [("content-type", "text/event-stream")],
        lines.iter().map(|line| format!("data: {line}\n\n")).collect::<String>(),
    )
        .into_response()
}

/// For Gemini CLI.
fn generated(answer: Answer) -> Response {
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match answer {
        Answer::Call(name, input) => call(&format!("mcp_paperclip_{name}"), input),
        Answer::Own(name, input) => call(name, input),
        Answer::Write(path, line) => {
            call("write_file", json!({"file_path": path, "content": format!("{line}\n")}))
        }
        Answer::Shell(command) => call("run_shell_command", json!({"command": command})),
        Answer::Say(text) => json!({"text": text}),
        _ => unreachable!(),
    };
    let usage = json!({"promptTokenCount": 1200, "cachedContentTokenCount": 200, "candidatesTokenCount": 50, "totalTokenCount": 1250});
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    data(&[json!({"candidates": [candidate], "usageMetadata": usage}).to_string()])
}

/// For OpenCode.
fn chat_stream(answer: Answer, id: &str) -> Response {
    let (mark, answer) = match answer {
        Answer::Own(name, input) => ("", Answer::Call(name, input)),
        Answer::Write(path, line) => {
            ("", Answer::Call("write", json!({"filePath": path, "content": format!("{line}\n")})))
        }
        Answer::Shell(command) => {
            ("", Answer::Call("bash", json!({"command": command, "description": "Run it"})))
        }
        answer => ("paperclip_", answer),
    };
    let mut chunk = chat_completion(&answer, id);
    let mut delta = chunk["choices"][0].as_object_mut().unwrap().remove("message").unwrap();
    if let Answer::Call(name, _) = answer {
        (delta["tool_calls"][0]["index"], delta["tool_calls"][0]["function"]["name"]) =
            (json!(0), json!(format!("{mark}{name}")));
    }
    chunk["choices"][0]["delta"] = delta;
    data(&[chunk.to_string(), "[DONE]".to_owned()])
}

/// Its usage comes last, in a chunk without choices, and only if it is asked for.
fn chat_pieces(answer: &Answer, id: &str, with_usage: bool) -> Response {
    let whole = chat_completion(answer, id);
    let choice = &whole["choices"][0];
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(pieces(&choice["message"]["content"]).iter().map(|piece| json!({"content": piece})));
    if let Some(function) = choice.pointer("/message/tool_calls/0/function") {
        let opening = json!({"index": 0, "id": id, "type": "function", "function": {"name": function["name"], "arguments": ""}});
        let rest = pieces(&function["arguments"])
            .into_iter()
            .map(|piece| json!({"index": 0, "function": {"arguments": piece}}));
        deltas.extend([opening].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]})));
    }
    let chunk = |delta: Value, reason: &Value| {
        json!({"id": id, "model": MODEL, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": null}).to_string()
    };
    let mut lines = Vec::from_iter(deltas.into_iter().map(|delta| chunk(delta, &Value::Null)));
    lines.push(chunk(json!({}), &choice["finish_reason"]));
    lines.extend(with_usage.then(|| json!({"id": id, "choices": [], "usage": whole["usage"]}).to_string()));
    lines.push("[DONE]".to_owned());
    data(&lines)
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
