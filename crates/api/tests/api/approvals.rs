use crate::prelude::*;

fn a_hire_becomes_exactly_what_the_board_was_shown(co: TestServer) {
    let config = json!({"command": "agent", "approver_type": "human"});
    let ceo = co.agent_with("CEO", None, json!({"adapterConfig": config, "budgetMonthlyCents": 500}));
    let as_ceo = co.acting_as(&ceo);
    as_ceo.post(&co.at("agents"), json!({"name": "CTO"})).refused(409, "hire_needs_approval");
    let hire = as_ceo.post(&co.at("agent-hires"), json!({"name": "CTO"})).ok();
    let (agent, request) = (&hire["agent"], &hire["approval"]);
    let shown = &request["payload"];
    assert_eq!(
        [&shown["adapterConfig"], &shown["budgetMonthlyCents"], &shown["reportsTo"]],
        [&json!({"command": "agent"}), &json!(500), &ceo["id"]]
    );
    co.assign(&co.board, agent, None).refused(409, "assignee_pending_approval");
    co.board.edit("agents", agent, json!({"role": "cfo"})).refused(409, "agent_pending_approval");

    co.board.act("approvals", request, "request-revision", json!({})).ok();
    as_ceo
        .act(
            "approvals",
            request,
            "resubmit",
            json!({"payload": {"name": "CTO", "adapterConfig": {"args": 7}}}),
        )
        .refused(400, "invalid_field");
    let shown = as_ceo
        .act("approvals", request, "resubmit", json!({"payload": {"name": "CTO", "budgetMonthlyCents": 90}}))
        .ok();
    for reply in together(
        || co.board.act("approvals", request, "approve", json!({})),
        || co.board.act("agents", agent, "approve", json!({})),
    ) {
        reply.ok();
    }
    let hired = co.board.reload("agents", agent);
    for (field, value) in shown["payload"].as_object().unwrap() {
        assert_eq!(&hired[if field == "agentId" { "id" } else { field }], value);
    }
    assert_eq!((&hired["name"], &hired["budgetMonthlyCents"]), (&json!("CTO"), &json!(90)));
    assert_eq!(co.idle_through(), ["CEO", "CTO"]);
}

fn a_hire_is_beneath_its_requester_and_ends_when_rejected(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let as_manager = co.acting_as(&manager);
    as_manager
        .post(&co.at("agent-hires"), json!({"name": "X", "reportsTo": id(&ceo)}))
        .refused(403, "forbidden");
    let hire = as_manager.post(&co.at("agent-hires"), json!({"name": "X", "reportsTo": id(&worker)})).ok();
    co.acting_as(&ceo).act("approvals", &hire["approval"], "approve", json!({})).refused(403, "forbidden");
    co.board.act("approvals", &hire["approval"], "reject", json!({})).ok();
    assert_eq!(co.status("agents", &hire["agent"]), "terminated");
    co.expect_run(&manager, "approval_rejected");

    co.set(json!({"requireBoardApprovalForNewAgents": false}));
    co.board.edit("agents", &manager, json!({"budgetMonthlyCents": 100})).ok();
    as_manager
        .post(&co.at("agent-hires"), json!({"name": "Y", "budgetMonthlyCents": 0}))
        .refused(403, "forbidden");
    let hire = as_manager.post(&co.at("agent-hires"), json!({"name": "Y"})).ok();
    assert!(hire["approval"].is_null());
    co.expect_run(&hire["agent"], "hired");
    co.board.patch(&format!("/agents/{}/permissions", id(&manager)), json!({"canCreateAgents": false})).ok();
    as_manager.post(&co.at("agent-hires"), json!({"name": "Z"})).refused(403, "forbidden");
}

fn a_task_waits_for_its_request_and_is_woken_with_the_answer(co: TestServer) {
    let [_, manager, worker] = co.line();
    let task = co.task(&worker);
    let run = co.expect_run(&worker, "issue_assigned");
    let request = run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    run.succeed();

    let review = co.expect_run(&manager, "approval_requested");
    assert!(review.launch.issue.is_none());
    co.expect_no_run();
    co.board.act("issues", &task, "comments", json!({"body": "Any news?"})).ok();
    review.api.act("approvals", &request, "approve", json!({"decisionNote": "Go"})).ok();
    let run = co.expect_run(&worker, "approval_approved");
    assert!(run.is_about(&task));
    assert_eq!(run.launch.digest()["reasons"], json!(["issue_commented", "approval_approved"]));
    assert_eq!(run.launch.digest()["approval"]["decisionNote"], "Go");
}

fn a_decision_arrives_even_if_its_task_has_closed(co: TestServer) {
    let ceo = co.agent("CEO", None);
    co.task(&ceo);
    let run = co.expect_run(&ceo, "issue_assigned");
    let request = run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    co.board.act("approvals", &request, "approve", json!({})).ok();
    run.finish_task();
    assert!(co.expect_run(&ceo, "approval_approved").launch.issue.is_none());
}

fn a_run_decides_the_revision_that_it_was_woken_for(co: TestServer) {
    let [_, manager, worker] = co.line();
    let as_worker = co.acting_as(&worker);
    let request = as_worker.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    let review = co.expect_run(&manager, "approval_requested");
    co.board.act("approvals", &request, "request-revision", json!({})).ok();
    as_worker.act("approvals", &request, "resubmit", json!({"payload": {"amountCents": 900}})).ok();
    for action in ["approve", "escalate"] {
        review.api.act("approvals", &request, action, json!({})).refused(409, "stale_revision");
    }
    review.api.act("approvals", &request, "approve", json!({"revision": 2})).ok();
}

fn a_hire_that_names_only_a_model_keeps_its_requesters_other_settings(co: TestServer) {
    let config = json!({"baseUrl": co.url, "model": "large"});
    let ceo =
        co.acting_as(&co.agent_with("CEO", None, json!({"adapterType": "llm", "adapterConfig": config})));
    for (adapter, expected) in
        [("llm", json!({"baseUrl": co.url, "model": "small"})), ("codex_local", json!({"model": "small"}))]
    {
        let fields = json!({"name": "Writer", "adapterType": adapter, "adapterConfig": {"model": "small"}});
        let hire = ceo.post(&co.at("agent-hires"), fields).ok();
        assert_eq!(co.board.reload("agents", &hire["agent"])["adapterConfig"], expected);
    }
}

on_both_engines!(
    a_hire_becomes_exactly_what_the_board_was_shown,
    a_hire_is_beneath_its_requester_and_ends_when_rejected,
    a_task_waits_for_its_request_and_is_woken_with_the_answer,
    a_decision_arrives_even_if_its_task_has_closed,
    a_run_decides_the_revision_that_it_was_woken_for,
    a_hire_that_names_only_a_model_keeps_its_requesters_other_settings,
);
