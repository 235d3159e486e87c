use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;

use crate::prelude::*;

type Calls = Receiver<(HeaderMap, String)>;

/// An agent whose service always answers with this status.
fn service(co: &TestServer, status: u16, mut config: Value) -> (Value, Calls) {
    let (sender, calls) = channel();
    let handler = async move |headers: HeaderMap, body: String| {
        sender.send((headers, body)).ok();
        (StatusCode::from_u16(status).unwrap(), [("retry-after", "600")], "Heard you.")
    };
    config["url"] = json!(serve(co, Router::new().route("/", post(handler))));
    (agent_on(co, "Service", "http", config), calls)
}

fn next(calls: &Calls) -> (HeaderMap, String, Api) {
    let (headers, body) = calls.recv_timeout(Duration::from_secs(60)).unwrap();
    let call: Value = body.parse().unwrap();
    (headers, body, Api::new(call["apiUrl"].as_str().unwrap(), call["apiKey"].as_str()))
}

fn the_call_is_signed_and_carries_the_run(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.board.post(&co.at("secrets"), json!({"name": "AUTH", "value": "Bearer open-sesame"})).ok();
    let headers = json!({"Authorization": {"type": "secret_ref", "name": "AUTH"}});
    let (agent, calls) =
        service(&co, 200, json!({"headers": headers, "payloadTemplate": {"team": "a", "runId": "forged"}}));
    let _worker = worker(&co, &[]);
    let run = ended(&co, &wake(&co, &agent));
    assert_eq!((&run["status"], &run["stdoutExcerpt"]), (&json!("succeeded"), &json!("Heard you.")));

    let (headers, body, _) = next(&calls);
    let secret = co.board.get(&format!("/agents/{}/signing-secret", id(&agent)));
    let verifier = standardwebhooks::Webhook::new(secret["secret"].as_str().unwrap()).unwrap();
    verifier.verify(body.as_bytes(), &headers).unwrap();
    verifier.verify(b"{}", &headers).unwrap_err();
    let call: Value = body.parse().unwrap();
    assert_eq!(
        (&call["team"], &call["runId"], &call["context"]["wakeReason"]),
        (&json!("a"), &run["id"], &json!("on_demand"))
    );
    assert_eq!(headers["authorization"], "Bearer open-sesame");
    assert_says(&call["prompt"], "You are \"Service\"");
}

fn after_202_the_service_renews_and_completes_the_run(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (agent, calls) = service(&co, 202, json!({"leaseSec": 3}));
    let task = co.task(&agent);
    let _worker = worker(&co, &["--concurrency", "1"]);
    let (_, _, api) = next(&calls);
    let run = co.runs().remove(0);
    let began = std::time::Instant::now();
    until("it has outlived its first lease", || {
        assert_eq!(api.act("heartbeat-runs", &run, "renew", json!({})).ok()["status"], "running");
        (began.elapsed() > Duration::from_secs(4)).then_some(())
    });
    co.board.act("heartbeat-runs", &run, "complete", json!({})).refused(403, "forbidden");
    api.finish(&task);
    let done = api.act("heartbeat-runs", &run, "complete", json!({"summary": "All done."})).ok();
    assert_eq!((&done["status"], &done["stdoutExcerpt"]), (&json!("succeeded"), &json!("All done.")));
    api.act("heartbeat-runs", &run, "renew", json!({})).refused(401, "unauthenticated");

    // The worker's only slot is free again, and a service that falls silent loses its run.
    let silent = ended(&co, &wake(&co, &agent));
    assert_says(&silent["error"], "neither renewed nor completed");
    assert_eq!(co.status("heartbeat-runs", &run), "succeeded");
}

fn other_answers_are_named_for_what_they_are(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let _worker = worker(&co, &[]);
    for (status, config, code, words) in [
        (429, json!({}), "rate_limited", "queued again"),
        (401, json!({}), "missing_credential", "signing secret"),
        (302, json!({}), "adapter_failed", "302"),
        (500, json!({}), "adapter_failed", "500"),
        (200, json!({"signingSecret": "whsec_!"}), "missing_credential", "base64"),
    ] {
        let run = ended(&co, &wake(&co, &service(&co, status, config).0));
        assert_eq!(run["errorCode"], code, "{status}");
        assert_says(&run["error"], words);
    }
}

on_every_link!(
    the_call_is_signed_and_carries_the_run,
    after_202_the_service_renews_and_completes_the_run,
    other_answers_are_named_for_what_they_are,
);
