use paperclip_core::control::{Entry, LogChunk, Stream};
use paperclip_store::Retention;

use crate::budgets::spend;
use crate::prelude::*;

const DAY: u64 = 24 * 3600;

pub fn print(co: &TestServer, run: &TestRun, text: &str) {
    let chunk = LogChunk {
        ts: co.store.now(),
        stream: Stream::Stdout,
        entry: Entry::Log { text: text.into() },
        seq: 1,
    };
    run.report(vec![chunk]);
}

fn old_history_goes_and_work_and_money_stay(co: TestServer) {
    let prune = |keep_logs_days, keep_history_days| {
        co.runtime.block_on(co.store.prune(Retention { keep_logs_days, keep_history_days })).unwrap();
    };
    let (quick, slow) = (co.agent("Quick", None), co.agent("Slow", None));
    let create =
        || co.board.raw("POST", &co.at("issues"), &[("Idempotency-Key", "k")], r#"{"title": "Once"}"#).ok();
    let (task, _, once) = (co.task(&quick), co.task(&slow), create());
    let [ended, live] = [&quick, &slow].map(|agent| co.expect_run(agent, "issue_assigned"));
    print(&co, &ended, "Ended");
    print(&co, &live, "Live");
    spend(&co, &ended.api, &quick, 7).ok();
    ended.api.act("issues", &task, "comments", json!({"body": "Noted"})).ok();
    ended.finish_task();
    let outputs = || [&ended, &live].map(|run| co.output(&run.record()));

    co.advance(seconds(29 * DAY));
    prune(30, 365);
    assert_eq!((outputs(), &create()["id"]), (["Ended".into(), "Live".into()], &once["id"]));
    assert_eq!(
        co.database.sql("SELECT CAST(id AS TEXT) FROM origins").unwrap(),
        [live.launch.run.origin_id.to_string()]
    );

    co.advance(seconds(2 * DAY));
    prune(0, 0);
    assert_eq!((outputs(), co.database.count("idempotency_keys")), (["Ended".into(), "Live".into()], 0));
    let activity = co.board.list(&co.at("activity"));
    prune(30, 365);
    assert_eq!((outputs(), &co.board.list(&co.at("activity"))), ([String::new(), "Live".into()], &activity));

    prune(30, 30);
    assert_eq!(column(&co.runs().into(), "id"), json!([live.launch.run.id]));
    assert_eq!(co.board.list(&co.at("activity")), activity[..1]);
    assert_eq!(
        (co.database.count("comments"), co.database.count("cost_events"), co.status("issues", &task)),
        (1, 1, "done".into())
    );
    live.finish_task();
}

fn old_deliveries_go(co: TestServer) {
    let hook = co
        .board
        .post(&co.at("webhooks"), json!({"url": serve(&co, axum::Router::new().fallback(async || ()))}))
        .ok();
    let as_ceo = co.acting_as(&co.agent("CEO", None));
    let deliveries = || co.board.get(&format!("/webhooks/{}/deliveries", id(&hook)));
    let mut newest = Value::Null;
    for count in [1, 2] {
        co.advance(seconds(20 * DAY));
        as_ceo.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
        until("it is delivered", || {
            (co.database.count("webhook_deliveries WHERE next_attempt_at IS NULL") == count).then_some(())
        });
        newest = deliveries()[0].take();
    }
    co.runtime.block_on(co.store.prune(Retention { keep_logs_days: 10, keep_history_days: 0 })).unwrap();
    assert_eq!(deliveries(), json!([newest]));
}

on_both_engines!(old_history_goes_and_work_and_money_stay, old_deliveries_go);
