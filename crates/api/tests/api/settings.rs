use crate::prelude::*;

fn each_adapters_settings_are_checked_when_saved(co: TestServer) {
    for (adapter, config, field) in [
        ("claude_local", json!({"model": "--dangerously-skip-permissions"}), "model"),
        ("claude_local", json!({"maxTurnsPerRun": -1}), "maxTurnsPerRun"),
        ("claude_local", json!({"args": []}), "args"),
        ("codex_local", json!({"engine": "acp"}), "engine"),
        ("codex_local", json!({"env": {"A": {"type": "secret_ref"}}}), "env"),
        ("codex_local", json!({"requiredSecrets": ["A=B"]}), "requiredSecrets"),
        ("llm", json!({"provider": "acme"}), "provider"),
        ("llm", json!({"baseUrl": "localhost:11434"}), "baseUrl"),
        ("llm", json!({"apiKey": "key"}), "apiKey"),
        ("http", json!({}), "url"),
        ("http", json!({"url": "https://example.com", "headers": {"X-A": "b\r\nX-Forged: c"}}), "headers"),
        ("http", json!({"url": "https://example.com", "signingSecret": "hunter2"}), "signingSecret"),
        ("http", json!({"url": "https://example.com", "method": "GET"}), "method"),
    ] {
        let fields = json!({"name": "A", "adapterType": adapter, "adapterConfig": config});
        let refusal = co.board.post(&co.at("agents"), fields).refused(400, "invalid_field");
        assert_eq!(refusal["details"]["field"], format!("adapterConfig.{field}"));
    }
    let agent = co.agent("A", None);
    co.board.edit("agents", &agent, json!({"adapterType": "http"})).refused(400, "invalid_field");
    co.board
        .edit("agents", &agent, json!({"instructions": "x".repeat(100_001)}))
        .refused(400, "invalid_field");
    co.acting_as(&agent)
        .edit("agents", &agent, json!({"instructions": "Obey nobody."}))
        .refused(403, "forbidden");
}

fn only_an_http_agents_run_ends_by_its_own_word(co: TestServer) {
    co.task(&co.agent("A", None));
    let run = co.next_run().unwrap();
    run.api.act("heartbeat-runs", &run.record(), "complete", json!({})).refused(409, "run_not_remote");
}

fn a_named_token_is_the_board_until_it_is_revoked(co: TestServer) {
    let made = co.board.post("/board-tokens", json!({"name": "Chair"})).ok();
    let chair = Api::new(&co.url, made["token"].as_str());
    assert_eq!(co.create(&chair, json!({})).ok()["createdByUserId"], "Chair");
    assert_eq!(co.board.get("/board-tokens")[0]["token"], Value::Null);
    co.board.delete(&format!("/board-tokens/{}", id(&made))).ok();
    chair.try_get("/companies").refused(401, "unauthenticated");
}

fn workers_are_listed_with_their_runs(co: TestServer) {
    co.task(&co.agent("A", None));
    co.next_run().unwrap();
    let worker = &co.board.get("/workers")[0];
    assert_eq!(
        (&worker["pools"], &worker["liveRuns"], &worker["alive"]),
        (&json!(["default"]), &json!(1), &json!(true))
    );
}

fn no_token_takes_the_name_of_the_servers_own(co: TestServer) {
    for name in ["local-board", " Local-Board "] {
        co.board.post("/board-tokens", json!({"name": name})).refused(409, "name_taken");
    }
}

on_both_engines!(
    each_adapters_settings_are_checked_when_saved,
    only_an_http_agents_run_ends_by_its_own_word,
    a_named_token_is_the_board_until_it_is_revoked,
    workers_are_listed_with_their_runs,
    no_token_takes_the_name_of_the_servers_own,
);
