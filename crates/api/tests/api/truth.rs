//! What a reader is shown agrees with what is happening.

use crate::prelude::*;

fn a_task_is_in_progress_while_its_agent_works_on_it(co: TestServer) {
    let ada = co.agent("Ada", None);
    let task = co.task(&ada);
    let run = co.expect_run(&ada, "issue_assigned");
    assert_eq!(column(&co.board.get(&co.at("issues?status=in_progress")), "id"), json!([task["id"]]));
    run.api.act("issues", &task, "checkout", json!({"agentId": id(&ada), "expectedStatuses": ["todo"]})).ok();

    let blocker = co.create(&co.board, json!({})).ok();
    run.api.edit("issues", &task, json!({"status": "blocked", "blockedByIssueIds": [id(&blocker)]})).ok();
    run.succeed();
    co.board.act("issues", &task, "comments", json!({"body": "Why?"})).ok();
    let run = co.expect_run(&ada, "issue_commented");
    assert_eq!(co.status("issues", &task), "in_progress");
    run.succeed();
    assert_eq!(co.status("issues", &task), "blocked");
}

fn a_wait_between_attempts_is_a_finding_that_new_settings_end(co: TestServer) {
    co.set(json!({"retryBackoffMs": 60_000}));
    let ada = co.agent("Ada", None);
    co.task(&ada);
    co.expect_run(&ada, "issue_assigned").end(Ending::Exited(1));
    assert_says(&co.finding("retrying")["message"], "again at 2030-01-10T00:01:00");
    co.board.edit("agents", &ada, json!({"adapterConfig": {"command": "true"}})).ok();
    assert!(co.findings("retrying").is_empty() && co.next_run().is_some());
}

fn a_parked_task_that_has_an_assignee_is_not_told_to_get_one(co: TestServer) {
    let task = co
        .create(&co.board, json!({"assigneeAgentId": id(&co.agent("Ada", None)), "status": "backlog"}))
        .ok();
    let why = co.board.get(&format!("/issues/{}/why", id(&task)));
    assert_eq!(why["fixes"], json!(["Set the status of ACM-1 to `todo`."]));
}

fn a_policy_that_changes_its_trigger_still_matches(co: TestServer) {
    let policy = co.board.post(&co.at("approval-policies"), json!({"trigger": "issue_resolved"})).ok();
    let fresh = co.board.post(&co.at("approval-policies"), json!({"trigger": "action_requested"})).ok();
    let changed = co.board.edit("approval-policies", &policy, json!({"trigger": "action_requested"})).ok();
    assert_eq!(changed["approvalType"], fresh["approvalType"]);
}

fn a_list_that_is_cut_links_to_its_rest(co: TestServer) {
    (0..4).for_each(|_| drop(co.create(&co.board, json!({})).ok()));
    let next = |path: &str| {
        let request = paperclip_client::http_agent(seconds(60)).get(format!("{}{path}", co.url));
        let response = request.header("authorization", format!("Bearer {BOARD_TOKEN}")).call().unwrap();
        response.headers().get("link").map(|link| link.to_str().unwrap().to_owned())
    };
    let path = format!("/api{}?status=backlog&limit=2", co.at("issues"));
    assert_eq!(next(&path), Some(format!("<{path}&offset=2>; rel=\"next\"")));
    assert_eq!(next(&format!("{path}&offset=2")), None);
}

fn live_runs_are_listed_before_queued_ones(co: TestServer) {
    let ada = co.agent("Ada", None);
    (0..3).for_each(|_| drop(co.task(&ada)));
    co.next_run().unwrap().finish_task();
    let _live = co.next_run().unwrap();
    let statuses = |query: &str| column(&co.board.get(&co.at(&format!("heartbeat-runs{query}"))), "status");
    assert_eq!(statuses(""), json!(["running", "queued", "succeeded"]));
    assert_eq!(statuses("?limit=1&offset=1"), json!(["queued"]));
    assert_eq!(statuses("?offset=2"), json!(["succeeded"]));
}

fn a_secret_that_an_agent_quotes_is_stored_nowhere(co: TestServer) {
    co.board.post(&co.at("secrets"), json!({"name": "KEY", "value": "hunter2-hunter2"})).ok();
    let (ada, quote) = (co.agent("Ada", None), "It is hunter2-hunter2.");
    let task = co.task(&ada);
    let run = co.expect_run(&ada, "issue_assigned");
    run.api.act("issues", &task, "comments", json!({"body": quote})).ok();
    co.create(&run.api, json!({"title": quote, "description": quote})).ok();
    co.acting_as(&ada).post(&co.at("approvals"), json!({"type": "x", "payload": {"deep": [quote]}})).ok();
    let done = run.api.edit("issues", &task, json!({"status": "done", "result": quote})).ok();
    assert_eq!(done["result"], "It is [redacted].");
    let lists = ["issues", "approvals", "activity"].map(|list| co.at(list));
    for path in lists.into_iter().chain([format!("/issues/{}/comments", id(&task))]) {
        assert!(!co.board.get(&path).to_string().contains("hunter2"), "{path}");
    }
}

on_both_engines!(
    a_task_is_in_progress_while_its_agent_works_on_it,
    a_wait_between_attempts_is_a_finding_that_new_settings_end,
    a_parked_task_that_has_an_assignee_is_not_told_to_get_one,
    a_policy_that_changes_its_trigger_still_matches,
    a_list_that_is_cut_links_to_its_rest,
    live_runs_are_listed_before_queued_ones,
    a_secret_that_an_agent_quotes_is_stored_nowhere,
);
