//! What the board has said holds, and nobody's answer or result is overwritten.

use crate::escalation::ask;
use crate::prelude::*;

fn comment(by: &Api, task: &Value, body: &str) {
    by.act("issues", task, "comments", json!({"body": body})).ok();
}

fn set(by: &Api, task: &Value, status: &str) -> Reply {
    by.edit("issues", task, json!({"status": status, "reopen": true}))
}

fn a_word_of_the_boards_is_heard_before_its_task_closes(co: TestServer) {
    let ada = co.agent("Ada", None);
    for reason in ["issue_commented", "issue_changed"] {
        let task = co.task(&ada);
        let run = co.expect_run(&ada, "issue_assigned");
        if reason == "issue_commented" {
            comment(&co.board, &task, "Use Austria, not Germany");
        } else {
            co.board.edit("issues", &task, json!({"description": "Use Austria, not Germany"})).ok();
        }
        run.finish_task();
        assert_eq!(co.status("issues", &task), "in_progress");
        let run = co.expect_run(&ada, reason);
        assert!(run.briefing().to_string().contains("Use Austria"));
        run.finish_task();
        assert_eq!(co.status("issues", &task), "done");
    }
}

fn a_managers_approval_closes_no_task_over_the_boards_comment(co: TestServer) {
    co.board.post(&co.at("approval-policies"), json!({"trigger": "issue_resolved"})).ok();
    let [_, manager, worker] = co.line();
    let task = co.task(&worker);
    co.expect_run(&worker, "issue_assigned").finish_task();
    let review = co.expect_run(&manager, "approval_requested");
    comment(&co.board, &task, "Use Austria, not Germany");
    review.api.act("approvals", &co.pending()[0], "approve", json!({})).ok();
    review.succeed();
    assert_eq!(co.status("issues", &task), "todo");
    assert!(co.next_run().unwrap().briefing().to_string().contains("Use Austria"));
}

fn a_stopped_task_stands_still_until_the_board_speaks(co: TestServer) {
    let [_, manager, worker] = co.line();
    let task = co.task(&worker);
    let run = co.expect_run(&worker, "issue_assigned");
    comment(&co.board, &task, "Wait");
    co.board.act("heartbeat-runs", &run.record(), "cancel", json!({})).ok();
    run.succeed();
    comment(&co.acting_as(&manager), &task, "@Worker, go on");
    co.advance(seconds(7200));
    co.expect_no_run();
    assert_eq!(co.finding("awaiting_human")["issueId"], task["id"]);

    comment(&co.board, &task, "Go on");
    assert!(co.next_run().unwrap().is_about(&task));
}

fn nothing_but_the_board_starts_what_it_has_blocked_or_parked(co: TestServer) {
    let [_, manager, worker] = co.line();
    let (as_manager, as_worker) = (co.acting_as(&manager), co.acting_as(&worker));
    for status in ["blocked", "backlog"] {
        let task = co.assign(&as_manager, &worker, None).ok();
        co.board.act("agents", &worker, "pause", json!({})).ok();
        let child = co.create(&co.board, json!({"parentId": id(&task)})).ok();
        set(&co.board, &task, status).ok();
        co.board.act("agents", &worker, "resume", json!({})).ok();
        co.board.finish(&child);

        set(&as_manager, &task, "todo").refused(409, "held_by_board");
        let checkout = json!({"agentId": id(&worker), "expectedStatuses": [status]});
        as_worker.act("issues", &task, "checkout", checkout).refused(409, "held_by_board");
        while let Some(run) = co.next_run() {
            assert_ne!(run.launch.agent.name, "Worker");
            run.succeed();
        }
        assert_eq!(co.status("issues", &task), status);

        set(&co.board, &task, "todo").ok();
        co.next_run().filter(|run| run.is_about(&task)).unwrap().finish_task();
        co.idle_through();
    }
}

fn a_run_stops_when_the_board_ends_or_holds_its_task(co: TestServer) {
    let ada = co.agent("Ada", None);
    for (status, said) in [("done", "marked its task done"), ("blocked", "blocked"), ("backlog", "parked")] {
        let task = co.task(&ada);
        let run = co.expect_run(&ada, "issue_assigned");
        set(&co.board, &task, status).ok();
        run.succeed();
        let ended = co.board.reload("heartbeat-runs", &run.record());
        assert_eq!((&ended["status"], co.status("issues", &task)), (&json!("cancelled"), status.to_owned()));
        assert_says(&ended["error"], said);
        co.expect_no_run();
    }
}

fn cancelling_a_goal_stops_what_its_preview_lists(co: TestServer) {
    co.set(json!({"requireStrategyApproval": false}));
    let [ceo, manager, worker] = co.line();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let planning = co.expect_run(&ceo, "goal_set");
    let part = json!({"title": "Part", "parentId": id(&goal), "status": "planned"});
    let part = co.board.post(&co.at("goals"), part).ok();
    let top = co.assign(&planning.api, &manager, None).ok();
    let working = co.expect_run(&manager, "issue_assigned");
    let queued = co.assign(&working.api, &worker, Some(&top)).ok();

    let preview = co.board.act("goals", &goal, "cancel/preview", json!({})).ok();
    let sorted = |ids: &Value| {
        std::collections::BTreeSet::from_iter(ids.as_array().unwrap().iter().map(Value::to_string))
    };
    for (field, records) in [
        ("cancelledGoalIds", json!([goal, part])),
        ("cancelledIssueIds", json!([top, queued])),
        ("stoppedRunIds", json!([planning.record(), working.record()])),
    ] {
        assert_eq!(sorted(&preview[field]), sorted(&column(&records, "id")), "{field}");
    }
    assert_eq!(co.status("issues", &top), "in_progress");

    co.board.edit("goals", &goal, json!({"status": "cancelled"})).ok();
    planning.succeed();
    working.succeed();
    co.expect_no_run();
    assert_eq!([co.status("issues", &queued), co.status("goals", &part)], ["cancelled"; 2]);
    let as_ceo = co.acting_as(&ceo);
    co.create(&as_ceo, json!({"goalId": id(&goal)})).refused(409, "goal_cancelled");
    as_ceo.edit("goals", &part, json!({"status": "active"})).refused(403, "forbidden");
    set(&as_ceo, &top, "todo").refused(409, "held_by_board");
}

fn nothing_cuts_short_the_wait_that_a_provider_asks_for(co: TestServer) {
    let ada = co.agent("Ada", None);
    let task = co.task(&ada);
    co.expect_run(&ada, "issue_assigned").end(Ending::rate_limited(Some(seconds(3600))));
    comment(&co.board, &task, "Well?");
    co.task(&ada);
    co.advance(seconds(3599));
    co.expect_no_run();
    assert_says(&co.finding("rate_limited")["message"], "until 2030-01-10T01:00:00");
    co.advance(seconds(2));
    assert!(co.findings("rate_limited").is_empty() && co.next_run().is_some());
}

fn an_answer_is_not_replaced_by_one_that_has_not_seen_it(co: TestServer) {
    let [_, manager, worker] = co.line();
    let request = ask(&co, &worker, 50_000);
    co.board.act("approvals", &request, "request-revision", json!({"decisionNote": "Only $50"})).ok();
    let approve = |by: &Api, fields| by.act("approvals", &request, "approve", fields);
    approve(&co.board, json!({"expectedStatus": "pending"})).refused(409, "answered_meanwhile");
    approve(&co.acting_as(&manager), json!({})).refused(409, "answered_meanwhile");
    assert_eq!(co.board.reload("approvals", &request)["decisionNote"], "Only $50");

    approve(&co.board, json!({"expectedStatus": "revision_requested"})).ok();
    assert_says(&co.board.get(&format!("/approvals/{}/comments", id(&request)))[0]["body"], "Only $50");
}

fn a_review_that_was_sent_back_and_its_result_stay_in_the_history(co: TestServer) {
    let policy = json!({"trigger": "issue_resolved", "requiredApprover": "human"});
    co.board.post(&co.at("approval-policies"), policy).ok();
    let ada = co.agent("Ada", None);
    let task = co.task(&ada);
    let reviews = [("First", "request-revision"), ("Second", "approve")].map(|(result, verdict)| {
        let run = co.next_run().unwrap();
        run.api.edit("issues", &task, json!({"status": "done", "result": result})).ok();
        run.succeed();
        co.board.act("approvals", &co.pending()[0], verdict, json!({"decisionNote": verdict})).ok()
    });
    let first = co.board.reload("approvals", &reviews[0]);
    assert_eq!(
        (&first["status"], first["decidedByUserId"].is_string()),
        (&json!("revision_requested"), true)
    );

    set(&co.board, &task, "todo").ok();
    co.board.edit("issues", &task, json!({"status": "done", "result": "Third"})).ok();
    let earlier = co.board.get(&format!("/issues/{}/earlier-results", id(&task)));
    assert_eq!(column(&earlier, "result"), json!(["Second", "First"]));
}

fn a_blocked_task_that_the_board_gives_a_subtask_goes_on_when_that_is_closed(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let parent = co.create(&co.board, json!({"assigneeAgentId": id(&ceo), "status": "blocked"})).ok();
    co.expect_no_run();
    co.assign(&co.board, &manager, Some(&parent)).ok();
    let run = co.expect_run(&manager, "issue_assigned");
    assert_eq!(co.board.get(&format!("/issues/{}/why", id(&parent)))["code"], "waiting");
    co.expect_no_run();
    run.finish_task();
    co.expect_run(&ceo, "issue_children_completed");
}

on_both_engines!(
    a_blocked_task_that_the_board_gives_a_subtask_goes_on_when_that_is_closed,
    a_managers_approval_closes_no_task_over_the_boards_comment,
    a_word_of_the_boards_is_heard_before_its_task_closes,
    a_stopped_task_stands_still_until_the_board_speaks,
    nothing_but_the_board_starts_what_it_has_blocked_or_parked,
    a_run_stops_when_the_board_ends_or_holds_its_task,
    cancelling_a_goal_stops_what_its_preview_lists,
    nothing_cuts_short_the_wait_that_a_provider_asks_for,
    an_answer_is_not_replaced_by_one_that_has_not_seen_it,
    a_review_that_was_sent_back_and_its_result_stay_in_the_history,
);
