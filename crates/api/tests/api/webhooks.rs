use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use axum::http::{HeaderMap, StatusCode};

use crate::budgets::spend;
use crate::escalation::ask;
use crate::prelude::*;

struct Hook {
    record: Value,
    calls: Receiver<(HeaderMap, String)>,
}

impl Hook {
    /// A receiver on loopback that answers with these statuses, and then with 204.
    fn new(co: &TestServer, mut fields: Value, statuses: &[u16]) -> Self {
        let (called, calls) = channel();
        let statuses =
            std::sync::Arc::new(std::sync::Mutex::new(std::collections::VecDeque::from(statuses.to_vec())));
        let receive = move |headers: HeaderMap, body: String| async move {
            called.send((headers, body)).ok();
            (
                StatusCode::from_u16(statuses.lock().unwrap().pop_front().unwrap_or(204)).unwrap(),
                [("location", "/elsewhere")],
            )
        };
        let listener = co.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        fields["url"] = format!("http://{}/", listener.local_addr().unwrap()).into();
        co.runtime.spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        Self { record: co.board.post(&co.at("webhooks"), fields).ok(), calls }
    }

    fn next_call(&self) -> (HeaderMap, String) {
        self.calls.recv_timeout(seconds(60)).unwrap()
    }

    fn next_body(&self) -> Value {
        self.next_call().1.parse().unwrap()
    }

    fn deliveries(&self, co: &TestServer) -> Value {
        co.board.get(&format!("/webhooks/{}/deliveries", id(&self.record)))
    }

    /// Waits until the latest delivery shows this answer.
    fn answered(&self, co: &TestServer, status: u16) -> Value {
        until("the answer is recorded", || {
            Some(self.deliveries(co)[0].clone()).filter(|delivery| delivery["lastStatusCode"] == status)
        })
    }
}

fn a_delivery_is_signed_and_retried_under_one_id(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let hook = Hook::new(&co, json!({"events": ["approval.pending"]}), &[302]);
    let [ceo, manager, _] = co.line();
    ask(&co, &manager, 1);
    let request = ask(&co, &ceo, 1);

    let verifier = standardwebhooks::Webhook::new(hook.record["secret"].as_str().unwrap()).unwrap();
    let [(first, _), (headers, body)] = [hook.next_call(), hook.next_call()];
    verifier.verify(body.as_bytes(), &headers).unwrap();
    verifier.verify(body.replace("spend", "spent").as_bytes(), &headers).unwrap_err();
    assert_eq!(first["webhook-id"], headers["webhook-id"]);
    let body: Value = body.parse().unwrap();
    assert_eq!((&body["type"], &body["data"]["id"]), (&json!("approval.pending"), &request["id"]));
    assert_eq!(body["data"]["url"], format!("{}/approvals/{}", co.url, id(&request)));

    let delivery = hook.answered(&co, 204);
    assert_eq!(
        (&delivery["status"], &delivery["attempts"], hook.deliveries(&co).as_array().unwrap().len()),
        (&json!("delivered"), &json!(2), 1)
    );
    assert!(!co.board.get(&co.at("webhooks")).to_string().contains("whsec_"));
    co.acting_as(&ceo).try_get(&co.at("webhooks")).refused(403, "forbidden");
}

fn a_delivery_is_given_up_after_a_day_or_a_410(co: TestServer) {
    let (failing, gone) = (Hook::new(&co, json!({}), &[500, 503]), Hook::new(&co, json!({}), &[410]));
    ask(&co, &co.agent("CEO", None), 1);
    assert_eq!(gone.answered(&co, 410)["status"], "failed");
    assert_says(&failing.answered(&co, 500)["nextAttemptAt"], "T00:00:01.0");
    co.advance(seconds(24 * 3600));
    assert_eq!(failing.answered(&co, 503)["status"], "failed");
}

fn a_receiver_that_hangs_delays_nothing_else(co: TestServer) {
    let hanging = TcpListener::bind("127.0.0.1:0").unwrap();
    let stuck = co
        .board
        .post(&co.at("webhooks"), json!({"url": format!("http://{}/", hanging.local_addr().unwrap())}))
        .ok();
    let (hook, ceo) = (Hook::new(&co, json!({}), &[]), co.agent("CEO", None));
    for _ in 0..8 {
        assert_eq!(ask(&co, &ceo, 1)["id"], hook.next_body()["data"]["id"]);
    }
    let attempts = column(&co.board.get(&format!("/webhooks/{}/deliveries", id(&stuck))), "attempts");
    assert_eq!(attempts, json!([0, 0, 0, 0, 1, 1, 1, 1]));
}

fn every_type_of_event_is_sent_without_an_adapters_settings(co: TestServer) {
    let hook = Hook::new(&co, json!({}), &[]);
    co.set(json!({"retryBackoffMs": 0}));
    let ceo = co.agent_with(
        "CEO",
        None,
        json!({"budgetMonthlyCents": 10, "adapterConfig": {"env": {"KEY": "hunter2"}}}),
    );
    let hire = co.acting_as(&ceo).post(&co.at("agent-hires"), json!({"name": "CTO"})).ok();
    co.task(&ceo);
    (0..3).for_each(|_| co.next_run().unwrap().end(Ending::Exited(1)));
    co.board.act("approvals", &hire["approval"], "reject", json!({})).ok();
    (0..2).for_each(|_| drop(spend(&co, &co.board, &ceo, 8).ok()));
    co.board
        .edit(
            "goals",
            &co.board.post(&co.at("goals"), json!({"title": "Ship it"})).ok(),
            json!({"status": "achieved"}),
        )
        .ok();

    let bodies = Value::from_iter((0..8).map(|_| hook.next_body()));
    let mut types: Vec<_> =
        bodies.as_array().unwrap().iter().map(|body| body["type"].as_str().unwrap()).collect();
    types.sort();
    let expected = "agent.error approval.decided approval.pending approval.pending budget.exhausted budget.warning goal.achieved issue.stalled";
    assert_eq!((types.join(" "), hook.deliveries(&co).as_array().unwrap().len()), (expected.to_owned(), 8));
    assert!(!bodies.to_string().contains("hunter2"));
}

fn a_test_and_a_finished_task_are_sent(co: TestServer) {
    let hook = Hook::new(&co, json!({"events": ["issue.finished"]}), &[]);
    co.board.act("webhooks", &hook.record, "test", json!({})).ok();
    assert_eq!(hook.next_body()["type"], "webhook.test");
    let task = co.board.finish(&co.create(&co.board, json!({})).ok());
    let body = hook.next_body();
    assert_eq!((&body["type"], &body["data"]["id"]), (&json!("issue.finished"), &task["id"]));
}

fn an_agents_text_pings_nobody_in_a_chat(co: TestServer) {
    let [slack, discord] = ["slack", "discord"].map(|format| Hook::new(&co, json!({"format": format}), &[]));
    let reason = format!("<!channel> @everyone <@U1> [free](http://x) {}", "*".repeat(3000));
    co.acting_as(&co.agent("CEO", None))
        .post(&co.at("approvals"), json!({"type": "x", "payload": {"reason": reason}}))
        .ok();
    assert_says(&slack.next_body()["text"], "&lt;!channel&gt; @\u{200B}everyone &lt;@\u{200B}U1&gt;");
    let message = discord.next_body();
    assert_says(&message["content"], "@\u{200B}everyone \\<@\u{200B}U1\\> \\[free\\]");
    assert!(
        message["content"].as_str().unwrap().chars().count() <= 2000
            && message["allowed_mentions"] == json!({"parse": []})
    );
}

fn an_address_that_cannot_work_is_refused(co: TestServer) {
    for url in ["", "example.com/hook", "file:///tmp/hook", "http://a b/"] {
        co.board.post(&co.at("webhooks"), json!({"url": url})).refused(400, "invalid_field");
    }
}

on_both_engines!(
    a_test_and_a_finished_task_are_sent,
    a_delivery_is_signed_and_retried_under_one_id,
    a_delivery_is_given_up_after_a_day_or_a_410,
    a_receiver_that_hangs_delays_nothing_else,
    every_type_of_event_is_sent_without_an_adapters_settings,
    an_agents_text_pings_nobody_in_a_chat,
    an_address_that_cannot_work_is_refused,
);
