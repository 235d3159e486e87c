//! A worker that has only a token, and what can come between it and its server.

use std::process::Command;
use std::time::Duration;

use crate::coding::replaying;
use crate::prelude::*;
use crate::processes::{LINGER, assert_all_die, lingering};

fn behind_a_proxy(co: &TestServer) -> (Proxy, Command) {
    let proxy = Proxy::to(&co.url);
    let command = token_worker_command(co, &proxy.url, &co.worker_token(&["default"]));
    (proxy, command)
}

fn a_token_that_will_not_do_is_named_and_the_work_waits(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let run = wake(&co, &co.shell_agent("true", json!({})));
    let (gpu, revoked) = (co.worker_token(&["gpu"]), co.worker_token(&["default"]));
    co.board.delete(&format!("/worker-tokens/{}", id(&revoked))).ok();
    for (token, words) in [
        (json!({"token": "pcp_wrong"}), "does not know this worker token"),
        (json!({"token": BOARD_TOKEN}), "does not know this worker token"),
        (json!({"token": "two words"}), "must be one word"),
        (revoked, "`Shed` has been revoked"),
        (gpu, "not for the pool `default`, but for: gpu"),
    ] {
        let refused =
            token_worker_command(&co, &co.url, &token).args(["--pool", "default"]).output().unwrap();
        let said = String::from_utf8_lossy(&refused.stderr);
        assert!(refused.status.code() == Some(1) && said.contains(words), "{said}");
    }
    let pasted =
        json!({"token": format!("\u{FEFF}{}\r\n", co.worker_token(&["default"])["token"].as_str().unwrap())});
    let _worker = start(&mut token_worker_command(&co, &co.url, &pasted));
    let run = ended(&co, &run);
    assert_eq!((&run["status"], &run["attempt"]), (&json!("succeeded"), &json!(1)));
    assert!(!co.database.home().join(".local/share/paperclip/paperclip.db").exists());
}

fn a_worker_of_another_version_is_told_so(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let token = co.worker_token(&["default"]);
    let refusal = Api::new(&co.url, token["token"].as_str())
        .post("/worker/999/enrol", json!({}))
        .refused(401, "worker_dismissed");
    assert_says(&refusal["error"], "speaks version 999");

    // As a server from before the protocol answers.
    let unknown = json!({"error": "There is no such route.", "code": "no_such_route", "details": {}});
    let old = serve(
        &co,
        axum::Router::new().fallback(async || (axum::http::StatusCode::NOT_FOUND, axum::Json(unknown))),
    );
    let said = Process::start(&mut token_worker_command(&co, &old, &token)).greeting.clone();
    assert!(said.contains("older than this worker"), "{said}");
}

fn a_revoked_worker_stops_and_its_work_is_queued_again(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let token = co.worker_token(&["default"]);
    let (worker, lines) = Process::start_logged(&mut token_worker_command(&co, &co.url, &token));
    let run = wake(&co, &co.shell_agent(LINGER, json!({})));
    let pids = lingering(&co, &run);
    co.board.delete(&format!("/worker-tokens/{}", id(&token))).ok();
    assert!(lines.iter().last().unwrap().contains("has been revoked"));
    assert_all_die(&[&pids[..], &[worker.id().to_string()]].concat());
    assert_eq!(co.status("heartbeat-runs", &run), "interrupted");
    assert_eq!(co.board.get(&co.at("live-runs"))[0]["status"], "queued");
}

fn a_run_outlives_its_servers_absence(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (proxy, mut command) = behind_a_proxy(&co);
    let (_worker, lines) = Process::start_logged(&mut command);
    let home = co.database.home();
    let script =
        r#"echo before; until [ -e "$HOME/gone" ]; do sleep 0.05; done; seq 50000; touch "$HOME/done""#;
    let run = wake(&co, &co.shell_agent(script, json!({})));
    until("it has begun", || co.output(&run).contains("before").then_some(()));
    proxy.set_down(true);
    std::fs::write(home.join("gone"), "").unwrap();
    until("it has ended", || home.join("done").exists().then_some(()));
    until("the worker says so", || lines.try_iter().find(|line| line.contains("cannot be reached")));
    proxy.set_down(false);
    assert_eq!(ended(&co, &run)["status"], "succeeded");
    assert!(
        co.output(&run)
            == (1..=50000).fold("before\n".to_owned(), |all, number| all + &format!("{number}\n"))
    );
}

fn lost_answers_lose_nothing_and_double_nothing(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1}));
    let (proxy, mut command) = behind_a_proxy(&co);
    proxy.lose_answers_to(&["brief", "call_tool", "report", "end"]);
    let calls = [
        ("comment", json!({"body": "One"})),
        ("comment", json!({"body": "Two"})),
        ("finish_task", json!({"result": "Done"})),
    ];
    let model = Model::answering(&co, calls.map(|(name, input)| Answer::Call(name, input)));
    let task = co.task(&agent_on(&co, "Writer", "llm", json!({"baseUrl": model.url, "model": MODEL})));
    let _worker = start(&mut command);
    let [run] = first_runs(&co);

    let comments = co.board.list(&format!("/issues/{}/comments", id(&task)));
    assert_eq!(
        ["One", "Two"].map(|body| comments.iter().filter(|comment| comment["body"] == body).count()),
        [1, 1]
    );
    assert_eq!((co.status("issues", &task), proxy.requests("call_tool")), ("done".into(), 6));
    let turns = model.turns().len();
    assert_eq!(
        (&run["usageJson"]["outputTokens"], entries(&co, &run, "usage").len()),
        (&json!(50 * turns), turns)
    );
}

fn a_claim_whose_answer_is_lost_is_given_back(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (proxy, mut command) = behind_a_proxy(&co);
    proxy.lose_answers_to(&["claim"]);
    wake(&co, &co.shell_agent("true", json!({})));
    let _worker = start(command.args(["--lease-seconds", "600"]));
    let [lost] = first_runs(&co);
    assert_says(&lost["error"], "never reached its worker");
    proxy.lose_answers_to(&[]);
    let done = until("it has run", || co.runs().into_iter().find(|run| run["status"] == "succeeded"));
    assert_eq!(done["attempt"], 1);
}

fn output_that_a_proxy_refuses_costs_only_itself(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (proxy, mut command) = behind_a_proxy(&co);
    proxy.refuse("DROP TABLE");
    let model = Model::answering(&co, [Answer::Say("DROP TABLE users")]);
    let run = wake(&co, &agent_on(&co, "Writer", "llm", json!({"baseUrl": model.url, "model": MODEL})));
    let _worker = start(&mut command);
    let run = ended(&co, &run);
    assert_eq!((&run["status"], &run["usageJson"]["outputTokens"]), (&json!("succeeded"), &json!(50)));
    assert!(co.output(&run).contains("Some output was refused"), "{}", co.output(&run));
}

fn a_run_that_is_lost_in_a_long_outage_is_charged_once(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (proxy, mut command) = behind_a_proxy(&co);
    co.task(&replaying(&co, "A", "claude/sigterm:hang claude/resumed:0 claude/resumed:hang", json!({})));
    // No report arrives, though its claim does.
    proxy.withhold(&["report", "end"]);
    let _worker = start(command.args(["--lease-seconds", "3"]));
    until("it has printed", || (proxy.requests("report") > 1).then_some(()));
    proxy.set_down(true);
    assert_eq!(first_runs::<1>(&co)[0]["errorCode"], "lease_lapsed");
    proxy.set_down(false);
    let renewals = proxy.requests("renew");
    until("it has had time to claim", || (proxy.requests("renew") > renewals + 2).then_some(()));
    proxy.withhold(&[]);
    let costs = first_runs::<2>(&co)
        .map(|run| co.board.reload("heartbeat-runs", &run)["usageJson"]["costCents"].clone());
    assert_eq!(costs, [0.456, 0.652]);
}

fn a_proxy_that_cuts_idle_connections_is_named_and_borne(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (proxy, mut command) = behind_a_proxy(&co);
    proxy.cut_when_idle_for(Duration::from_secs(2));
    let (_worker, lines) = Process::start_logged(&mut command);
    until("it is noticed", || lines.try_iter().find(|line| line.contains("was cut, perhaps by a proxy")));
    assert_eq!(output_of(&co, &co.shell_agent("sleep 3; echo whole", json!({}))), "whole\n");
    assert_eq!(co.runs().len(), 1);
}

on_both_engines!(
    a_token_that_will_not_do_is_named_and_the_work_waits,
    a_worker_of_another_version_is_told_so,
    a_revoked_worker_stops_and_its_work_is_queued_again,
    a_run_outlives_its_servers_absence,
    lost_answers_lose_nothing_and_double_nothing,
    a_claim_whose_answer_is_lost_is_given_back,
    output_that_a_proxy_refuses_costs_only_itself,
    a_run_that_is_lost_in_a_long_outage_is_charged_once,
    a_proxy_that_cuts_idle_connections_is_named_and_borne,
);
