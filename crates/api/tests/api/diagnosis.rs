use crate::budgets::spend;
use crate::prelude::*;

fn why(co: &TestServer, task: &Value) -> Value {
    co.board.get(&format!("/issues/{}/why", id(task)))
}

/// There is exactly one such finding, and it names its subject and a fix.
#[track_caller]
fn finding(co: &TestServer, code: &str, names: &str) -> Value {
    let found = co.finding(code);
    assert_says(&found["message"], names);
    assert!(found["fixes"][0].is_string());
    found
}

#[track_caller]
fn assert_why(co: &TestServer, task: &Value, state: &str, code: &str) {
    let why = why(co, task);
    assert_eq!([&why["state"], &why["code"]], [state, code], "{why}");
}

fn a_task_passes_through_every_state(co: TestServer) {
    co.advance(seconds(0));
    let [_, manager, worker] = co.line();
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&manager), "status": "backlog"})).ok();
    assert_why(&co, &task, "parked", "parked");
    co.board.edit("issues", &task, json!({"status": "todo"})).ok();
    assert_why(&co, &task, "queued", "queued");
    let run = co.expect_run(&manager, "issue_assigned");
    let child = co.assign(&run.api, &worker, Some(&task)).ok();
    assert_why(&co, &task, "running", "running");
    run.succeed();
    assert_why(&co, &task, "waiting", "waiting");
    assert_eq!(
        why(&co, &task)["waitingOn"],
        json!([{"type": "child", "id": child["id"], "identifier": "ACM-2"}])
    );

    let request = co
        .acting_as(&worker)
        .act("issues", &child, "escalate", json!({"reason": "No key", "to": "board"}))
        .ok();
    assert_why(&co, &task, "waiting", "awaiting_human");
    assert_eq!(finding(&co, "awaiting_human", "No key")["approvalId"], request["id"]);
    co.board.edit("issues", &child, json!({"status": "backlog"})).ok();
    assert_why(&co, &task, "stalled", "waiting_on_parked");
    finding(&co, "waiting_on_parked", "ACM-2");
    co.board.edit("issues", &task, json!({"status": "cancelled"})).ok();
    assert_why(&co, &task, "closed", "closed");
}

fn causes_rank_and_each_fix_uncovers_the_next(co: TestServer) {
    co.advance(seconds(0));
    let root = co.agent("Root", None);
    let agent = co.agent("Ada", Some(&root));
    let edit = |fields| drop(co.board.edit("agents", &agent, fields).ok());
    let (top, task) = (co.create(&co.board, json!({"status": "todo"})).ok(), co.task(&agent));
    co.board.edit("issues", &top, json!({"blockedByIssueIds": [id(&task)]})).ok();
    co.set(json!({"retryBackoffMs": 0}));
    (0..3).for_each(|_| co.next_run().unwrap().end(Ending::Exited(9)));
    edit(json!({"pool": "it's gpu", "runtimeConfig": {"heartbeat": {"wakeOnDemand": false}}}));
    co.board.act("agents", &root, "terminate", json!({})).ok();
    co.set(json!({"budgetMonthlyCents": 5, "status": "paused"}));
    spend(&co, &co.board, &agent, 5).ok();

    let fixes: [(&str, &str, &dyn Fn()); 6] = [
        ("company_paused", "Acme", &|| co.set(json!({"budgetMonthlyCents": 0}))),
        ("company_paused", "ACM-2", &|| co.set(json!({"status": "active"}))),
        ("invalid_org_chain", "Root has left, and Ada", &|| edit(json!({"reportsTo": null}))),
        ("agent_error", "code 9", &|| edit(json!({"status": "idle"}))),
        ("heartbeat_disabled", "Ada", &|| {
            edit(json!({"runtimeConfig": {"heartbeat": {"wakeOnDemand": true}}}))
        }),
        ("no_worker_for_pool", "it's gpu", &|| {
            assert_says(&why(&co, &task)["fixes"][0], r"--pool 'it'\''s gpu'");
            edit(json!({"pool": "default"}));
        }),
    ];
    for (code, names, fix) in fixes {
        assert_why(&co, &top, "stalled", code);
        assert_says(&why(&co, &top)["message"], "ACM-1 is waiting for ACM-2. ");
        finding(&co, code, names);
        fix();
    }
    co.expect_run(&agent, "issue_assigned").finish_task();
    assert_why(&co, &top, "stalled", "unassigned");
}

fn one_root_cause_is_one_finding(co: TestServer) {
    co.advance(seconds(0));
    let [_, manager, worker] = co.line();
    co.agent("Another", Some(&worker));
    let [first, _, _] = [(); 3].map(|()| co.task(&manager));
    co.board.act("agents", &manager, "pause", json!({})).ok();
    assert_eq!(finding(&co, "assignee_paused", "This holds up ACM-1 and 2 more.")["agentId"], manager["id"]);
    assert_eq!(finding(&co, "escalation_path_paused", "Manager")["severity"], "warning");
    finding(&co, "no_active_reports", "Manager is paused");

    co.board.edit("agents", &manager, json!({"status": "idle", "budgetMonthlyCents": 10})).ok();
    spend(&co, &co.board, &manager, 8).ok();
    finding(&co, "budget_warning", "$0.08 of its $0.10");
    spend(&co, &co.board, &manager, 2).ok();
    assert_why(&co, &first, "stalled", "budget_exhausted");
    assert_eq!(finding(&co, "budget_exhausted", "Manager")["approvalId"], co.pending()[0]["id"]);
    assert!(
        ["assignee_paused", "awaiting_human", "budget_warning"]
            .iter()
            .all(|code| co.findings(code).is_empty())
    );
}

fn the_way_from_no_goal_to_no_tasks_is_explained(co: TestServer) {
    co.advance(seconds(0));
    finding(&co, "no_goal", "no active goal");
    let goal = co.board.post(&co.at("goals"), json!({"title": "Ship it", "status": "planned"})).ok();
    assert_eq!(finding(&co, "no_goal", "\"Ship it\"")["goalId"], goal["id"]);
    co.board.edit("goals", &goal, json!({"status": "active"})).ok();
    finding(&co, "no_strategy", "no CEO");

    let ceo = co.agent_with("Chief", None, json!({"runtimeConfig": {"heartbeat": {"wakeOnDemand": false}}}));
    finding(&co, "heartbeat_disabled", "Chief");
    finding(&co, "no_active_reports", "Chief");
    co.board.edit("agents", &ceo, json!({"runtimeConfig": {"heartbeat": {"wakeOnDemand": true}}})).ok();
    assert!(co.findings("no_strategy").is_empty());
    co.idle_through();
    finding(&co, "no_strategy", "Chief");

    let strategy = co
        .acting_as(&ceo)
        .post(&co.at("approvals"), json!({"type": "strategy", "payload": {"summary": "Plan"}}))
        .ok();
    finding(&co, "strategy_awaiting_approval", "Chief");
    co.board.act("approvals", &strategy, "approve", json!({})).ok();
    co.idle_through();
    finding(&co, "goal_idle", "\"Ship it\"");
    co.board.act("agents", &ceo, "wakeup", json!({})).ok();
    assert!(co.findings("goal_idle").is_empty() && co.idle_through().len() == 4);
    co.create(&co.acting_as(&ceo), json!({})).ok();
    finding(&co, "waiting_on_parked", "ACM-1");
}

fn held_wake_ups_are_reported(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let task = co.task(&manager);
    co.create(&co.board, json!({"parentId": id(&task)})).ok();
    let as_ceo = co.acting_as(&ceo);
    for _ in 0..5 {
        as_ceo.act("issues", &task, "comments", json!({"body": "Well?"})).ok();
        co.idle_through();
    }
    assert_eq!((co.runs().len(), &finding(&co, "unanswered", "ACM-1")["issueId"]), (3, &task["id"]));

    co.set(json!({"maxRunsUnattended": 1}));
    let other = co.task(&ceo);
    co.idle_through();
    assert_why(&co, &other, "stalled", "run_limit");
    co.board
        .act(
            "approvals",
            &json!({"id": finding(&co, "run_limit", "ACM-3")["approvalId"]}),
            "reject",
            json!({}),
        )
        .ok();
    assert_says(&finding(&co, "run_limit", "ACM-3")["fixes"][0], "Comment");
    co.board.act("issues", &other, "comments", json!({"body": "Go on"})).ok();
    assert_eq!(co.idle_through(), ["CEO"]);
}

fn a_preview_predicts_and_stores_nothing(co: TestServer) {
    co.advance(seconds(0));
    let [ceo, manager, worker] = co.line();
    let (task, request) = (co.task(&manager), crate::escalation::ask(&co, &worker, 1));
    let before = (co.board.get(&co.at("activity")), co.board.get(&co.at("live-runs")));
    let preview = |changes: Value| co.board.post(&co.at("org/preview"), json!({"changes": changes}));

    let predicted =
        preview(json!([{"op": "terminate", "agentId": id(&manager)}, {"op": "pause", "agentId": id(&ceo)}]))
            .ok();
    assert_eq!(
        column(&predicted["findings"], "code"),
        json!(["assignee_paused", "awaiting_human", "escalation_path_paused"])
    );
    assert_eq!(
        (&predicted["reassignedIssueIds"], &predicted["reroutedApprovalIds"]),
        (&json!([task["id"]]), &json!([request["id"]]))
    );
    preview(json!([{"op": "pause", "agentId": id(&ceo)}, {"op": "move", "agentId": id(&ceo), "reportsTo": id(&worker)}])).refused(422, "reports_to_cycle");
    assert_eq!((co.board.get(&co.at("activity")), co.board.get(&co.at("live-runs"))), before);

    co.board.act("agents", &manager, "terminate", json!({})).ok();
    co.board.act("agents", &ceo, "pause", json!({})).ok();
    let actual = co.board.list(&co.at("diagnosis"));
    assert!(predicted["findings"].as_array().unwrap().iter().all(|finding| actual.contains(finding)));
}

on_both_engines!(
    a_task_passes_through_every_state,
    causes_rank_and_each_fix_uncovers_the_next,
    one_root_cause_is_one_finding,
    the_way_from_no_goal_to_no_tasks_is_explained,
    held_wake_ups_are_reported,
    a_preview_predicts_and_stores_nothing,
);
