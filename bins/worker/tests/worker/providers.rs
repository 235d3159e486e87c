//! What real providers send and expect, as their documentation describes it.

use axum::Json;
use axum::routing::{get, post};

use crate::coding::{kept, replaying};
use crate::llm::{agent, finish, raw};
use crate::prelude::*;

fn server() -> TestServer {
    TestServer::in_real_time(TestDatabase::new(Engine::Sqlite).unwrap())
}

/// The model gives this `reply` first. Returns the run, and the requests.
fn exchange(config: Value, reply: Value) -> (Value, Vec<Value>) {
    let co = server();
    co.set(json!({"retryBackoffMs": 600_000}));
    let model = Model::answering(&co, [raw(200, &reply.to_string()), finish()]);
    co.task(&agent(&co, &model, config));
    let _worker = start(worker_command(&co).env("HTTP_PROXY", dead_url()));
    let [run] = first_runs(&co);
    (run, model.turns().into_iter().map(|turn| turn.body).collect())
}

fn chat(message: Value, reason: &str, usage: Value) -> Value {
    json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage})
}

fn look(arguments: &str) -> Value {
    json!({"id": "c", "type": "function", "function": {"name": "get_org", "arguments": arguments}, "extra_content": {"google": {"thought_signature": "s"}}})
}

#[test]
fn chat_completions_get_back_all_that_they_attached() {
    let message = |arguments| json!({"role": "assistant", "content": "", "reasoning_content": "Hm.", "reasoning_details": [{"data": "x"}], "tool_calls": [look(arguments)]});
    let usage = json!({"prompt_tokens": 100, "prompt_cache_hit_tokens": 60, "completion_tokens": 5, "total_tokens": 130});
    let (run, sent) = exchange(json!({"model": "Maker/large-max"}), chat(message(""), "tool_calls", usage));
    assert_eq!((&sent[1]["messages"][2], &sent[1]["model"]), (&message("{}"), &json!("Maker/large-max")));
    assert_says(&sent[1]["messages"][3]["content"], "\"Model\"");
    assert_eq!(
        ["inputTokens", "cachedInputTokens", "outputTokens"].map(|count| &run["usageJson"][count]),
        [1040, 260, 80]
    );
    assert!(!sent[1].to_string().contains("cache_control"));
}

#[test]
fn openrouter_is_told_what_to_cache_for_claude_and_believed_on_cost() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.01, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}});
    let reply = chat(json!({"role": "assistant", "tool_calls": [look("{}")]}), "tool_calls", usage);
    let (run, sent) = exchange(json!({"model": "anthropic/claude-sonnet-5.6"}), reply);
    let is_marked = |message: &Value| message["content"][0]["cache_control"] == json!({"type": "ephemeral"});
    assert_eq!(
        Vec::from_iter(sent[1]["messages"].as_array().unwrap().iter().map(is_marked)),
        [true, false, false, true]
    );
    assert_eq!(run["usageJson"]["costCents"], 21);
}

#[test]
fn responses_leave_arguments_optional_and_carry_their_reasoning() {
    let output = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"},
        {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "get_org", "arguments": "{}", "status": "completed"},
    ]);
    let (_, sent) = exchange(
        json!({"provider": "openai_responses", "model": "gpt"}),
        json!({"status": "completed", "error": null, "output": output}),
    );
    assert_eq!(sent[1]["input"].as_array().unwrap()[2..4], output.as_array().unwrap()[..]);
    assert!(sent[0]["tools"].as_array().unwrap().iter().all(|tool| tool["strict"] == false));
    assert_eq!(
        (&sent[0]["store"], &sent[0]["include"]),
        (&json!(false), &json!(["reasoning.encrypted_content"]))
    );
    assert!(
        sent[0]["prompt_cache_key"].is_string() && sent[0]["prompt_cache_key"] == sent[1]["prompt_cache_key"]
    );
}

#[test]
fn anthropic_gets_back_its_thinking_with_the_signature() {
    let content = json!([
        {"type": "thinking", "thinking": "", "signature": "Eo8B"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "tool_use", "id": "toolu_1", "name": "get_org", "input": {}},
    ]);
    let (_, sent) = exchange(
        json!({"provider": "anthropic", "model": "claude"}),
        json!({"content": content, "stop_reason": "tool_use"}),
    );
    assert_eq!(sent[1]["messages"][1], json!({"role": "assistant", "content": content}));
    assert!(
        [&sent[1]["system"][0], &sent[1]["messages"][2]["content"][0]]
            .iter()
            .all(|block| block["cache_control"].is_object())
    );
}

#[test]
fn an_error_or_an_early_end_inside_a_200_is_named() {
    let cut = json!({"role": "assistant", "tool_calls": [look("{\"un")]});
    for (provider, reply, words) in [
        ("openai", json!({"error": {"code": 402, "message": "Insufficient credits"}}), "want of credit"),
        (
            "openai",
            json!({"choices": [{"finish_reason": "error", "error": {"code": 401, "message": "No"}}]}),
            "refuses the key",
        ),
        (
            "openai",
            chat(json!({"content": null, "refusal": "Not that."}), "stop", json!({})),
            "declined the task. Not that.",
        ),
        ("openai", chat(json!({"content": ""}), "content_filter", json!({})), "filter"),
        ("openai", chat(cut, "length", json!({})), "cut short"),
        (
            "openai",
            json!({"error": {"code": 400, "type": "exceed_context_size_error"}}),
            "does not hold even its briefing",
        ),
        (
            "openai_responses",
            json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []}),
            "filter",
        ),
        ("anthropic", json!({"content": [], "stop_reason": "refusal"}), "declined the task"),
        (
            "anthropic",
            json!({"content": [], "stop_reason": "model_context_window_exceeded"}),
            "outgrew the model's context",
        ),
    ] {
        assert_says(&exchange(json!({"provider": provider, "model": "m"}), reply).0["error"], words);
    }
}

#[test]
fn a_local_server_is_held_to_a_call_by_its_format_and_a_written_call_counts() {
    let co = server();
    let says = |text: &str| {
        let mut reply = chat(json!({"content": text}), "stop", json!({}));
        reply["timings"] = json!({});
        raw(200, &reply.to_string())
    };
    let model = Model::answering(
        &co,
        [
            says(
                r#"They wrote {"name": "finish_task", "arguments": {"result": "Quoted."}}, and I will not."#,
            ),
            says(r#"{"name": "read_file", "arguments": {}}"#),
            says("So:\n```json\n{\"name\": \"finish_task\", \"arguments\": {\"result\": \"{Fine.}\"}}\n```"),
        ],
    );
    let task = co.task(&agent(&co, &model, json!({})));
    let _worker = worker(&co, &[]);
    assert_eq!(reaches(&co, "issues", &task, "done")["result"], "{Fine.}");
    let sent = Vec::from_iter(model.turns().into_iter().map(|turn| turn.body));
    assert_eq!(
        sent[1]["response_format"]["json_schema"]["schema"]["anyOf"][0]["properties"]["name"]["const"],
        "finish_task"
    );
    assert!(sent[1]["tool_choice"].is_null() && sent[0]["response_format"].is_null());
    assert_eq!(sent[2]["response_format"], sent[1]["response_format"], "it is led from then on");
    assert_eq!(sent[2]["messages"][4]["tool_calls"][0]["id"], sent[2]["messages"][5]["tool_call_id"]);
}

#[test]
fn a_small_model_is_led_from_the_start_with_fewer_tools() {
    let (co, (sent, requests)) = (server(), std::sync::mpsc::channel());
    let listed =
        json!({"data": [{"id": "tiny", "owned_by": "llamacpp", "meta": {"n_params": 3_000_000_000_u64}}]});
    let answer = move |Json(body): Json<Value>| async move {
        sent.send(body).map(|()| Json(chat_completion(&finish(), "1"))).unwrap()
    };
    let router = axum::Router::new()
        .route("/v1/chat/completions", post(answer))
        .route("/v1/models", get(Json(listed)));
    let task =
        co.task(&agent_on(&co, "Model", "llm", json!({"baseUrl": serve(&co, router), "files": false})));
    let _worker = worker(&co, &[]);
    reaches(&co, "issues", &task, "done");
    let calls = requests.recv().unwrap()["response_format"]["json_schema"]["schema"]["anyOf"].clone();
    assert_eq!(
        Vec::from_iter(calls.as_array().unwrap().iter().map(|call| &call["properties"]["name"]["const"])),
        ["finish_task", "escalate"]
    );
}

#[test]
fn ollamas_small_context_is_warned_of() {
    let (co, mut reply) = (server(), chat_completion(&finish(), "1"));
    reply["system_fingerprint"] = json!("fp_ollama");
    let loaded = json!({"models": [{"name": "other:latest", "context_length": 65_536}, {"name": "small:latest", "context_length": 4096}]});
    let router = axum::Router::new()
        .route("/v1/chat/completions", post(Json(reply)))
        .route("/api/ps", get(Json(loaded)));
    co.task(&agent_on(&co, "Model", "llm", json!({"baseUrl": serve(&co, router), "model": "small"})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert!(co.output(&run).contains(
        "a context of 4096 tokens, and an agent needs 8192 or more. Start Ollama with OLLAMA_CONTEXT_LENGTH"
    ));
}

/// What Claude Code finds in its environment, on a worker with these variables and these files in its home.
fn claudes_environment(variables: &[(&str, &str)], files: &[(&str, &str)], own: Value) -> String {
    let co = server();
    for (path, text) in files {
        let file = co.database.home().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let agent = replaying(&co, "A", "claude/tools:0", json!({}));
    let mut env = agent["adapterConfig"]["env"].clone();
    env.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
    co.board.edit("agents", &agent, json!({"adapterConfig": {"env": env}})).ok();
    let _worker = start(worker_command(&co).envs(variables.iter().copied()));
    ended(&co, &wake(&co, &agent));
    kept(&co, "A", "environment-1")
}

#[test]
fn claude_code_keeps_its_cloud_and_only_for_where_the_worker_would_call() {
    let (bedrock, files) = (
        [("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_REGION", "eu-north-1")],
        [(".aws/credentials", "[default]")],
    );
    let lent = claudes_environment(&bedrock, &files, json!({}));
    assert!(
        lent.contains("AWS_REGION=eu-north-1\n") && lent.contains("AWS_SHARED_CREDENTIALS_FILE=/"),
        "{lent}"
    );
    assert!(
        !claudes_environment(&bedrock, &files, json!({"ANTHROPIC_BEDROCK_BASE_URL": dead_url()}))
            .contains("AWS_")
    );
    assert!(
        !claudes_environment(&bedrock[1..], &files, json!({"CLAUDE_CODE_USE_BEDROCK": "1"})).contains("AWS_")
    );
    let vertex = [
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("CLOUD_ML_REGION", "global"),
        ("HTTPS_PROXY", "http://127.0.0.1:9"),
    ];
    let lent = claudes_environment(&vertex, &[], json!({}));
    assert!(
        lent.contains("CLOUD_ML_REGION=global\n") && lent.contains("NO_PROXY=localhost,127.0.0.1"),
        "{lent}"
    );
}

#[test]
fn the_workers_key_does_not_replace_a_subscription() {
    let (key, login) =
        ([("ANTHROPIC_API_KEY", "for-llm")], [(".claude/.credentials.json", r#"{"claudeAiOauth": {}}"#)]);
    assert!(!claudes_environment(&key, &login, json!({})).contains("ANTHROPIC_API_KEY"));
    assert!(claudes_environment(&key, &[], json!({})).contains("ANTHROPIC_API_KEY=for-llm\n"));
    assert!(
        claudes_environment(&key, &login, json!({"ANTHROPIC_API_KEY": "its-own"}))
            .contains("ANTHROPIC_API_KEY=its-own\n")
    );
}
