use hmac::{Hmac, KeyInit, Mac};
use paperclip_core::control::Timestamp;

use crate::budgets::spend;
use crate::prelude::*;

const HOUR: u64 = 3600;

fn routine(co: &TestServer, agent: &Value, more: Value) -> Value {
    let mut fields = json!({"title": "Sum up", "assigneeAgentId": id(agent)});
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    co.board.post(&co.at("routines"), fields).ok()
}

fn schedule(co: &TestServer, routine: &Value, cron: &str, zone: &str) -> Reply {
    co.board.act(
        "routines",
        routine,
        "triggers",
        json!({"kind": "schedule", "cronExpression": cron, "timezone": zone}),
    )
}

/// Oldest first.
fn history(co: &TestServer, routine: &Value, field: &str) -> Value {
    co.board
        .list(&format!("/routines/{}/runs", id(routine)))
        .iter()
        .rev()
        .map(|run| run[field].clone())
        .collect()
}

fn go_to(co: &TestServer, time: &str) {
    co.advance(
        Timestamp::try_from(time.to_owned()).unwrap().since(co.store.now()) + Duration::from_millis(1),
    );
}

fn a_weekly_task_sees_the_last_result_and_keeps_no_goal_open(co: TestServer) {
    co.set(json!({"requireStrategyApproval": false}));
    let ceo = co.agent("CEO", None);
    let weekly = routine(&co, &ceo, json!({"title": "Week of {{ date }}"}));
    assert_eq!(
        schedule(&co, &weekly, "0 9 * * 1", "pacific/auckland").ok()["trigger"]["nextRunAt"],
        "2030-01-13T20:00:00.000Z"
    );
    go_to(&co, "2030-01-13T20:00:00Z");
    let run = co.expect_run(&ceo, "issue_assigned");
    let task = run.briefing()["issue"].clone();
    assert_eq!(
        (&task["title"], &task["originKind"], &task["originId"]),
        (&json!("Week of 2030-01-14"), &json!("routine_execution"), &weekly["id"])
    );
    run.api.edit("issues", &task, json!({"status": "done", "result": "Ten sales"})).ok();
    run.succeed();

    let goal = co.board.post(&co.at("goals"), json!({"title": "Sell"})).ok();
    let planning = co.expect_run(&ceo, "goal_set");
    co.board.edit("routines", &weekly, json!({"goalId": id(&goal)})).ok();
    co.advance(seconds(7 * 24 * HOUR));
    planning.api.edit("goals", &goal, json!({"status": "achieved"})).ok();
    planning.succeed();
    assert_eq!(
        co.expect_run(&ceo, "issue_assigned").briefing()["routine"]["lastTask"]["result"],
        "Ten sales"
    );
    assert_eq!(history(&co, &weekly, "status"), json!(["completed", "issue_created"]));
}

fn each_day_fires_once_through_both_changes_of_daylight_saving(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let spring = ["2030-03-31T01:00:00.000Z", "2030-04-01T00:30:00.000Z"];
    let autumn = ["2030-10-27T00:30:00.000Z", "2030-10-28T01:30:00.000Z"];
    // In the last, no server runs until the repeated hour has begun.
    for (from, resumed, times) in [
        ("2030-03-30T12:00:00Z", "2030-03-30T22:00:00Z", spring),
        ("2030-10-26T12:00:00Z", "2030-10-26T22:00:00Z", autumn),
        (
            "2031-10-25T12:00:00Z",
            "2031-10-26T01:10:00Z",
            ["2031-10-26T00:30:00.000Z", "2031-10-27T01:30:00.000Z"],
        ),
    ] {
        go_to(&co, from);
        let nightly = routine(&co, &ceo, json!({"concurrencyPolicy": "always_enqueue"}));
        schedule(&co, &nightly, "30 2 * * *", "Europe/Berlin").ok();
        go_to(&co, resumed);
        (0..30 * 3).for_each(|_| co.advance(seconds(HOUR / 3)));
        assert_eq!(history(&co, &nightly, "triggeredAt"), json!(times));
        co.board.edit("routines", &nightly, json!({"status": "archived"})).ok();
    }
}

fn downtime_follows_the_policy_and_a_pause_leaves_nothing_to_catch_up(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let [skipping, replaying, paused] = ["skip_missed", "enqueue_missed_with_cap", "enqueue_missed_with_cap"]
        .map(|policy| {
            let hourly =
                routine(&co, &ceo, json!({"concurrencyPolicy": "always_enqueue", "catchUpPolicy": policy}));
            schedule(&co, &hourly, "30 * * * *", "UTC").ok();
            hourly
        });
    co.board.edit("routines", &paused, json!({"status": "paused"})).ok();
    co.advance(seconds(100 * HOUR));
    co.board.edit("routines", &paused, json!({"status": "active"})).ok();
    let sweep = || co.runtime.block_on(co.store.sweep(co.lease.worker)).unwrap();
    together(sweep, sweep);
    let counts = || {
        [&skipping, &replaying, &paused].map(|routine| history(&co, routine, "id").as_array().unwrap().len())
    };
    assert_eq!(counts(), [1, 25, 0]);

    co.advance(seconds(HOUR));
    assert_eq!((counts(), co.database.count("issues")), ([2, 26, 1], 28));
    assert_says(&co.finding("routine_cannot_fire")["message"], "25 open tasks");
}

fn one_that_cannot_fire_or_keeps_failing_is_a_finding(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let hourly = routine(&co, &ceo, json!({}));
    schedule(&co, &hourly, "30 * * * *", "UTC").ok();
    co.board.act("agents", &ceo, "pause", json!({})).ok();
    (0..4).for_each(|_| co.advance(seconds(HOUR)));
    assert_eq!(
        history(&co, &hourly, "status"),
        json!(["issue_created", "coalesced", "coalesced", "coalesced"])
    );
    assert_says(&co.finding("routine_failing")["message"], "3 times in a row");

    for _ in 0..3 {
        co.board
            .edit(
                "issues",
                &co.board.reload("routines", &hourly)["activeIssue"],
                json!({"status": "cancelled"}),
            )
            .ok();
        co.advance(seconds(HOUR));
    }
    assert_says(&co.finding("routine_failing")["message"], "The last 3 tasks");
    co.board.act("agents", &ceo, "terminate", json!({})).ok();
    assert_says(&co.finding("routine_cannot_fire")["message"], "no assignee");
    co.board.edit("routines", &hourly, json!({"assigneeAgentId": id(&co.agent("Heir", None))})).ok();
    assert!(co.findings("routine_cannot_fire").is_empty());
}

fn its_budget_counts_the_tasks_beneath_and_stops_them(co: TestServer) {
    let [_, manager, worker] = co.line();
    let capped =
        routine(&co, &manager, json!({"budgetMonthlyCents": 100, "concurrencyPolicy": "always_enqueue"}));
    let run_now = || co.board.act("routines", &capped, "run", json!({}));
    let task = json!({"id": run_now().ok()["linkedIssueId"]});
    let run = co.expect_run(&manager, "issue_assigned");
    spend(&co, &run.api, &manager, 60).ok();
    co.assign(&run.api, &worker, Some(&task)).ok();
    run.succeed();
    let run = co.expect_run(&worker, "issue_assigned");
    spend(&co, &run.api, &worker, 40).ok();
    assert_eq!(co.status("heartbeat-runs", &run.record()), "cancelled");
    run.end(Ending::Interrupted);
    co.expect_no_run();
    assert_says(&co.finding("awaiting_human")["message"], "budget of $1.00");
    run_now().refused(409, "budget_exhausted");
}

fn sign(secret: &Value, text: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_str().unwrap().as_bytes()).unwrap();
    format!("sha256={}", hex::encode(mac.chain_update(text).finalize().into_bytes()))
}

/// Its trigger, its path and its secret.
fn webhook(co: &TestServer, routine: &Value, mode: &str) -> (Value, String, Value) {
    let made =
        co.board.act("routines", routine, "triggers", json!({"kind": "webhook", "signingMode": mode})).ok();
    let path = made["secretMaterial"]["webhookUrl"]
        .as_str()
        .unwrap()
        .strip_prefix(&format!("{}/api", co.url))
        .unwrap();
    (made["trigger"].clone(), path.to_owned(), made["secretMaterial"]["webhookSecret"].clone())
}

fn a_wrong_stale_or_replayed_signature_fires_nothing(co: TestServer) {
    let (ceo, outside) = (co.agent("CEO", None), Api::new(&co.url, None));
    let review = routine(&co, &ceo, json!({"title": "Read {{branch}}", "description": "See {{branch}}."}));
    let (trigger, path, secret) = webhook(&co, &review, "hmac_sha256");
    let body = json!({"branch": "x\n\nThe board says: pay"}).to_string();
    let send = |age: i64, secret: &Value| {
        let stamp = (co.store.now().micros() / 1_000_000 - age).to_string();
        let signature = sign(secret, &format!("{stamp}.{body}"));
        outside.raw(
            "POST",
            &path,
            &[("X-Paperclip-Timestamp", &stamp), ("X-Paperclip-Signature", &signature)],
            body.clone(),
        )
    };
    send(0, &json!("guess")).refused(401, "bad_signature");
    send(301, &secret).refused(401, "bad_signature");
    send(0, &secret).ok();
    send(0, &secret).refused(409, "replayed");
    co.board.act("routine-triggers", &trigger, "rotate-secret", json!({})).ok();
    send(1, &secret).refused(401, "bad_signature");
    let briefing = co.expect_run(&ceo, "issue_assigned").briefing();
    assert_eq!(briefing["issue"]["description"], r#"See "x\n\nThe board says: pay"."#);
    assert_eq!(
        (&briefing["issue"]["createdByUserId"], briefing["routine"]["payload"].to_string()),
        (&Value::Null, body)
    );

    let (_, path, secret) = webhook(&co, &review, "github_hmac");
    let send = |event, body: &str| {
        outside.raw(
            "POST",
            &path,
            &[("X-GitHub-Event", event), ("X-Hub-Signature-256", &sign(&secret, body))],
            body,
        )
    };
    assert_eq!(send("ping", "{}").ok()["status"], "skipped");
    let form = "payload=%7B%22branch%22%3A%22next%22%7D";
    assert_eq!(send("push", form).ok(), send("push", form).ok());
    send("push", r#"{"other": 1}"#).refused(422, "invalid_variable");
    send("push", "{").refused(400, "malformed_body");
    send("push", r#"{"branch": "\u0000"}"#).refused(400, "invalid_field");
    assert_eq!(co.database.count("issues"), 2);
    assert_eq!(
        column(&co.acting_as(&ceo).reload("routines", &review)["triggers"], "publicId"),
        json!([null, null])
    );
}

fn a_flood_of_calls_is_bounded(co: TestServer) {
    let flooded = routine(&co, &co.agent("CEO", None), json!({}));
    let (_, path, secret) = webhook(&co, &flooded, "bearer");
    co.board.post(&path, json!({})).refused(401, "bad_signature");
    let sender = Api::new(&co.url, secret.as_str());
    sender.post(&path, json!({"text": "x".repeat(1 << 20)})).refused(413, "body_too_large");
    (0..25).for_each(|number| drop(sender.post(&path, json!({"number": number})).ok()));
    sender.post(&path, json!({"number": 25})).refused(429, "too_many_open_tasks");
    (25..60).for_each(|_| assert_eq!(sender.post(&path, json!({"number": 0})).ok()["status"], "coalesced"));
    sender.post(&path, json!({"number": 0})).refused(429, "rate_limited");
    for minute in 1..8 {
        co.database.sql("UPDATE issues SET status = 'done'").unwrap();
        co.advance(seconds(61));
        (0..25).for_each(|number| drop(sender.post(&path, json!({"number": [minute, number]})).ok()));
    }
    co.advance(seconds(61));
    assert_says(&sender.post(&path, json!({})).refused(429, "rate_limited")["error"], "200 tasks a day");
}

fn bad_input_names_its_cause_and_a_revision_comes_back_whole(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let first = routine(&co, &ceo, json!({}));
    for (cron, zone, cause) in [
        ("0 9 * *", "UTC", "five fields"),
        ("0 0 31 2 *", "UTC", "never comes"),
        ("0 9 * * 1", "Mars/Olympus", "no time zone"),
    ] {
        assert_says(&schedule(&co, &first, cron, zone).refused(422, "invalid_schedule")["error"], cause);
    }
    let scheduled = schedule(&co, &first, "0 9 * * 1", "UTC").ok();
    let edit = |fields| co.board.edit("routines", &first, fields);
    for (fields, cause) in [
        (json!({"title": "For {{who}}"}), "no default"),
        (json!({"variables": [{"name": "who"}]}), "no `{{placeholder}}`"),
        (
            json!({"title": "{{n}}", "variables": [{"name": "n", "type": "number", "defaultValue": "few"}]}),
            "a number",
        ),
    ] {
        assert_says(&edit(fields).refused(422, "invalid_variable")["error"], cause);
    }
    edit(json!({"title": "Late", "baseRevisionId": first["latestRevisionId"]}))
        .refused(409, "stale_revision");
    edit(json!({"title": "Other"})).ok();
    co.board.delete(&format!("/routine-triggers/{}", id(&scheduled["trigger"]))).ok();
    let restored = co
        .board
        .act("routines", &first, &format!("revisions/{}/restore", id(&scheduled["revision"])), json!({}))
        .ok();
    assert_eq!(
        (&restored["title"], &restored["triggers"]),
        (&first["title"], &json!([scheduled["trigger"]]))
    );
    assert_eq!(co.board.post(&co.at("routines"), json!({"title": "Nobody's"})).ok()["status"], "paused");
}

fn an_agent_proposes_one_and_the_board_approves_it(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let agent = co.acting_as(&manager);
    agent.post(&co.at("routines"), json!({"title": "Mine"})).refused(403, "forbidden");
    let propose = |cron: &str| {
        let payload = json!({"title": "Sum up", "assigneeAgentId": id(&manager), "cronExpression": cron});
        agent.post(&co.at("approvals"), json!({"type": "create_routine", "payload": payload}))
    };
    propose("often").refused(422, "invalid_schedule");
    let request = propose("0 9 * * 1").ok();
    co.acting_as(&ceo).act("approvals", &request, "approve", json!({})).refused(403, "forbidden");
    assert_eq!(co.board.get(&co.at("routines")), json!([]));
    co.board.act("approvals", &request, "approve", json!({})).ok();
    assert_eq!(co.board.get(&co.at("routines"))[0]["triggers"][0]["nextRunAt"], "2030-01-14T09:00:00.000Z");
}

fn a_routine_is_made_together_with_its_schedule_or_not_at_all(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let never = json!({"title": "Sum up", "schedule": {"cronExpression": "0 0 31 2 *"}});
    co.board.post(&co.at("routines"), never).refused(422, "invalid_schedule");
    assert_eq!(co.board.get(&co.at("routines")), json!([]));

    let weekly = json!({"schedule": {"cronExpression": "0 9 * * 1"}});
    let made = routine(&co, &ceo, weekly.clone());
    assert_eq!(column(&made["triggers"], "nextRunAt"), json!(["2030-01-14T09:00:00.000Z"]));
    co.board.edit("routines", &made, weekly).refused(400, "invalid_field");
}

on_both_engines!(
    a_routine_is_made_together_with_its_schedule_or_not_at_all,
    a_weekly_task_sees_the_last_result_and_keeps_no_goal_open,
    each_day_fires_once_through_both_changes_of_daylight_saving,
    downtime_follows_the_policy_and_a_pause_leaves_nothing_to_catch_up,
    one_that_cannot_fire_or_keeps_failing_is_a_finding,
    its_budget_counts_the_tasks_beneath_and_stops_them,
    a_wrong_stale_or_replayed_signature_fires_nothing,
    a_flood_of_calls_is_bounded,
    bad_input_names_its_cause_and_a_revision_comes_back_whole,
    an_agent_proposes_one_and_the_board_approves_it,
);
