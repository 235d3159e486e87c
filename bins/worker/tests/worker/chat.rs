//! A reply to a chat, from every adapter.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Sender, channel};

use axum::Router;
use axum::routing::post;

use crate::coding::{TESTS, kept, replaying};
use crate::llm::{self, raw};
use crate::prelude::*;

fn path(co: &TestServer, agent: &Value) -> String {
    co.at(&format!("chats/{}", id(agent)))
}

fn ask(co: &TestServer, agent: &Value) {
    co.board.post(&format!("{}/messages", path(co, agent)), json!({"body": "How is it going?"})).ok();
}

#[track_caller]
fn is_saying(co: &TestServer, agent: &Value, words: &str) {
    until(words, || (co.board.get(&path(co, agent))["draft"] == words).then_some(()));
}

/// With the run that gave it.
#[track_caller]
fn reply(co: &TestServer, agent: &Value) -> (Value, Value) {
    let messages = format!("{}/messages", path(co, agent));
    let message = until("it replies", || co.board.list(&messages).into_iter().nth(1));
    assert_eq!(message["authorType"], "agent", "{message}");
    let runs = co.runs().into_iter().filter(|run| run["agentId"] == agent["id"]);
    let [run] = Vec::from_iter(runs).try_into().unwrap();
    assert_eq!(run["status"], "succeeded", "{run}");
    (message["body"].clone(), run)
}

/// Stands before a model, and holds its answer back at the first `mark` until the sender is dropped.
fn halting(model: &Model, mark: u8) -> (String, Sender<()>) {
    let (listener, (release, released)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let (url, behind) =
        (format!("http://{}/v1", listener.local_addr().unwrap()), model.url.replace("http://", ""));
    let released = std::sync::Arc::new(std::sync::Mutex::new(released));
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, released) = (TcpStream::connect(&behind).unwrap(), released.clone());
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = server.read(&mut buffer) {
                    for piece in buffer[..count].split_inclusive(|&byte| byte == mark) {
                        client.write_all(piece).ok();
                        if piece.ends_with(&[mark]) {
                            released.lock().unwrap().recv().ok();
                        }
                    }
                }
            });
        }
    });
    (url, release)
}

fn a_model_streams_in_every_protocol_and_no_part_of_its_key_is_shown(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    for provider in ["anthropic", "openai", "openai_responses"] {
        let call = Answer::Call("no_such_tool", json!({"about": "a long argument"}));
        let model = Model::answering(&co, [call, Answer::Say("Well, I use KEY-12345~6 all day.")]);
        let (url, release) = halting(&model, b'~');
        let config = json!({"provider": provider, "model": "claude-sonnet-5-6", "baseUrl": url, "apiKey": "KEY-12345~6"});
        let agent = agent_on(&co, provider, "llm", config);
        ask(&co, &agent);
        is_saying(&co, &agent, "Well, I use");
        drop(release);
        let (body, run) = reply(&co, &agent);
        assert_eq!(body, "Well, I use [redacted] all day.", "{provider}");
        let usage = json!({"costCents": 0.504, "unpricedTokens": 0, "inputTokens": 2000, "cachedInputTokens": 400, "outputTokens": 100});
        assert_eq!(run["usageJson"], usage, "{provider}");
        assert!(co.output(&run).contains(r#"> no_such_tool {"about":"a long argument"}"#), "{provider}");
        assert_eq!(Vec::from_iter(model.turns().iter().map(|turn| turn.results.len())), [0, 1]);
    }
}

fn a_server_that_does_not_stream_is_heard_all_the_same(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let whole = raw(200, &chat_completion(&Answer::Say("Fine."), "whole").to_string());
    let refusal = raw(400, r#"{"error": {"message": "stream is not supported"}}"#);
    for answer in [whole, refusal] {
        let model = Model::start(&co, move |turn| {
            if turn.body["stream"] == true { answer.clone() } else { Answer::Say("Fine.") }
        });
        let agent = llm::agent(&co, &model, json!({}));
        ask(&co, &agent);
        assert_eq!(reply(&co, &agent).0, "Fine.");
    }
}

fn a_process_is_read_while_it_prints(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let folder = co.database.home().join("signals");
    std::fs::create_dir(&folder).unwrap();
    let script = r#"printf "So far, "; echo noise >&2; until [ -e "$GO" ]; do sleep 0.05; done; echo "$PAPERCLIP_API_KEY"; seq 1000"#;
    let agent = co.shell_agent(script, json!({"env": {"GO": folder.join("go")}, "readPaths": [folder]}));
    ask(&co, &agent);
    is_saying(&co, &agent, "So far,");
    std::fs::write(folder.join("go"), "").unwrap();
    let numbers: String = (1..=1000).map(|number| format!("\n{number}")).collect();
    assert_eq!(reply(&co, &agent).0, format!("So far, [redacted]{numbers}"));
}

fn an_acp_agent_answers_once_and_is_not_reminded(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let agent = agent_on(
        &co,
        "Stranger",
        "acp",
        json!({"command": format!("{TESTS}/acp_agent.sh"), "authMethod": "key"}),
    );
    ask(&co, &agent);
    assert_eq!(reply(&co, &agent).0, "Turn 1");
}

fn a_coding_agents_messages_make_up_its_reply(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    for program in ["claude", "codex"] {
        let agent = replaying(&co, program, &format!("{program}/tools:0"), json!({}));
        ask(&co, &agent);
        assert_eq!(reply(&co, &agent).0, "I will look at the org.\n\nDone.");
    }
    assert!(kept(&co, "claude", "arguments-1").contains("--include-partial-messages\n"));
}

fn claude_is_read_word_by_word_without_its_subagents(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let folder = co.database.home().join("program");
    std::fs::create_dir(&folder).unwrap();
    let words = |(text, parent): (&str, Option<&str>)| {
        let event =
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
        format!("{}\n", json!({"type": "stream_event", "event": event, "parent_tool_use_id": parent}))
    };
    let lines = [("So ", None), ("aside ", Some("toolu_1")), ("far.", None)].map(words).concat();
    let program = folder.join("claude");
    std::fs::write(&program, format!("#!/bin/sh\nprintf %s '{lines}'\nexec sleep 600\n")).unwrap();
    std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let agent = agent_on(&co, "Claude", "claude_local", json!({"command": program, "readPaths": [folder]}));
    ask(&co, &agent);
    is_saying(&co, &agent, "So far.");
}

fn a_services_answer_is_its_reply(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let url = serve(&co, Router::new().route("/", post(async || "Très bien.".repeat(500))));
    let agent = agent_on(&co, "Service", "http", json!({"url": url}));
    ask(&co, &agent);
    assert_eq!(reply(&co, &agent).0, "Très bien.".repeat(500));
}

on_every_link!(
    a_model_streams_in_every_protocol_and_no_part_of_its_key_is_shown,
    a_server_that_does_not_stream_is_heard_all_the_same,
    a_process_is_read_while_it_prints,
    an_acp_agent_answers_once_and_is_not_reminded,
    a_coding_agents_messages_make_up_its_reply,
    claude_is_read_word_by_word_without_its_subagents,
    a_services_answer_is_its_reply,
);
