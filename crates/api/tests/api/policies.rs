use crate::escalation::{ask, assert_with, reviewer};
use crate::prelude::*;

fn policy(co: &TestServer, fields: Value) -> Reply {
    co.board.post(&co.at("approval-policies"), fields)
}

fn review_long_results(co: &TestServer) -> Value {
    let fields = json!({
        "trigger": "issue_resolved",
        "condition": "result_word_count > 500",
        "required_approver": "manager",
        "approval_type": "content_review",
    });
    policy(co, fields).ok()
}

fn resolve(api: &Api, task: &Value, words: usize) -> Value {
    api.edit("issues", task, json!({"status": "done", "result": "word\u{2003}".repeat(words)})).ok()
}

fn a_reviewed_result_ends_in_verified(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    review_long_results(&co);
    let as_worker = co.acting_as(&worker);
    assert_eq!(resolve(&as_worker, &co.task(&worker), 500)["status"], "done");
    let parent = co.task(&ceo);
    let task = co.assign(&co.board, &worker, Some(&parent)).ok();
    assert_eq!(resolve(&as_worker, &task, 501)["status"], "in_review");
    co.expect_run(&manager, "approval_requested")
        .api
        .act("approvals", &co.pending()[0], "approve", json!({}))
        .ok();

    let request = &co.board.get(&co.at("approvals"))[0];
    assert_eq!([&request["type"], &request["trigger"]], ["content_review", "issue_resolved"]);
    assert_eq!(co.status("issues", &task), "verified");
    assert_eq!(co.next_run().unwrap().briefing()["causes"][1]["issueStatus"], "verified");
}

fn a_review_cannot_be_dodged_and_ends_with_a_human(co: TestServer) {
    let [_, manager, worker] = co.line();
    let rule = review_long_results(&co);
    let (task, as_worker, as_manager) = (co.task(&worker), co.acting_as(&worker), co.acting_as(&manager));
    as_worker.act("issues", &task, "comments", json!({"body": "word ".repeat(501)})).ok();
    assert_eq!(as_worker.finish(&task)["status"], "in_review");
    as_worker.edit("issues", &task, json!({"status": "verified"})).refused(403, "forbidden");
    for fields in [json!({"status": "done"}), json!({"status": "todo"}), json!({"result": "Swapped"})] {
        as_worker.edit("issues", &task, fields).refused(409, "review_pending");
    }
    as_worker.act("issues", &task, "release", json!({})).refused(409, "review_pending");
    as_worker
        .act("issues", &task, "escalate", json!({"reason": "Let me out"}))
        .refused(409, "review_pending");
    co.board.delete(&format!("/approval-policies/{}", id(&rule))).ok();

    for verdict in ["reject", "request-revision", "reject"] {
        let request = &co.pending()[0];
        as_manager.act("approvals", request, verdict, json!({"decisionNote": "No"})).ok();
        as_manager.act("approvals", request, "approve", json!({})).refused(422, "approval_state");
        assert_eq!(co.status("issues", &task), "todo");
        assert_eq!(resolve(&as_worker, &task, 2)["status"], "in_review");
    }
    assert_with(&co, &co.pending()[0], "human", "");
    assert_eq!(co.board.finish(&task)["status"], "done");
    assert!(co.pending().is_empty());
}

fn a_costly_start_waits_for_its_approval(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let as_ceo = co.acting_as(&ceo);
    let costly =
        |cents: u64| co.create(&as_ceo, json!({"assigneeAgentId": id(&worker), "estimateCents": cents})).ok();
    let earlier = costly(9000);
    policy(&co, json!({"trigger": "issue_started", "condition": "estimate_cents > 1000"})).ok();
    let later = costly(2000);
    co.acting_as(&worker)
        .edit("issues", &later, json!({"status": "done"}))
        .refused(409, "start_not_approved");

    for (task, verdict) in [(&earlier, "approve"), (&later, "reject")] {
        let review = co.expect_run(&manager, "approval_requested");
        let request = &review.briefing()["approvals"][0];
        assert_eq!((&request["issueId"], co.status("issues", task)), (&task["id"], "blocked".into()));
        assert!(co.runs().iter().all(|run| run["agentId"] != worker["id"]));
        review.api.act("approvals", request, verdict, json!({})).ok();
        review.succeed();
        assert_eq!(co.status("issues", task), "todo");
    }
    assert!(co.board.reload("issues", &later)["assigneeAgentId"].is_null());
    co.expect_run(&worker, "approval_approved").succeed();
    co.expect_run(&ceo, "approval_rejected").succeed();
    co.expect_run(&worker, "issue_continuation").finish_task();
    let claim = json!({"agentId": id(&worker), "expectedStatuses": ["todo"]});
    co.acting_as(&worker).act("issues", &later, "checkout", claim).refused(409, "start_not_approved");
}

fn authority_decides_how_high_a_request_goes(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let rule = |fields: Value| policy(&co, fields).ok();
    rule(
        json!({"trigger": "action_requested", "approval_type": "spend", "approver_condition": "approver_role == 'cfo' or amount_cents <= 5000"}),
    );
    let top = rule(
        json!({"trigger": "action_requested", "condition": "amount_cents > 100000", "requiredApprover": "ceo"}),
    );
    assert_with(&co, &ask(&co, &worker, 5000), "agent", "Manager");
    let large = ask(&co, &worker, 5001);
    assert_with(&co, &large, "agent", "CEO");
    assert_with(&co, &ask(&co, &ceo, 1), "human", "");

    co.board.edit("agents", &manager, json!({"role": "CFO"})).ok();
    assert_with(&co, &large, "agent", "Manager");
    assert_with(&co, &ask(&co, &worker, 100_001), "agent", "CEO");
    co.board.edit("approval-policies", &top, json!({"required_approver": "human"})).ok();
    let path =
        co.board.get(&format!("/agents/{}/escalation-path?type=spend&amountCents=100001", id(&worker)));
    assert_eq!(reviewer(&co, &path).0, "human");

    co.board.act("approvals", &large, "request-revision", json!({})).ok();
    let as_worker = co.acting_as(&worker);
    as_worker
        .act("approvals", &large, "resubmit", json!({"payload": {"amountCents": "200000"}}))
        .refused(400, "invalid_field");
    as_worker.act("approvals", &large, "resubmit", json!({"payload": {"amountCents": 200_000}})).ok();
    assert_with(&co, &large, "human", "");
    as_worker.edit("approval-policies", &top, json!({"condition": "1 > 2"})).refused(403, "forbidden");
}

fn a_bad_condition_is_refused_with_its_position_and_the_variables(co: TestServer) {
    let refusal =
        policy(&co, json!({"trigger": "issue_resolved", "condition": "cost_cents > 1 and word_cnt > 5"}))
            .refused(422, "invalid_condition");
    assert_eq!(refusal["details"]["position"], 20);
    assert_says(&refusal["error"], "result_word_count");
    policy(&co, json!({"trigger": "issue_started", "condition": "result_word_count > 5"}))
        .refused(422, "invalid_condition");
    policy(&co, json!({"trigger": "issue_started", "approverCondition": "(".repeat(100_000)}))
        .refused(422, "invalid_condition");
    policy(&co, json!({"trigger": "issue_resolved", "approvalType": "hire_agent"}))
        .refused(400, "invalid_field");
    policy(&co, json!({"condition": ""})).refused(400, "invalid_field");
    assert_eq!(co.board.get(&co.at("approval-policies")), json!([]));
}

fn a_policy_cannot_be_dodged_before_or_after(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    review_long_results(&co);
    policy(&co, json!({"trigger": "issue_started", "condition": "estimate_cents > 1000"})).ok();
    let (as_ceo, as_worker) = (co.acting_as(&ceo), co.acting_as(&worker));
    let done = resolve(&as_worker, &co.task(&worker), 1);
    as_worker.edit("issues", &done, json!({"result": "word ".repeat(501)})).refused(409, "issue_closed");
    as_worker.edit("agents", &worker, json!({"name": "Exempt"})).refused(403, "forbidden");

    let task = co
        .create(&as_ceo, json!({"assigneeAgentId": id(&worker), "estimateCents": 2000, "status": "backlog"}))
        .ok();
    as_worker.edit("issues", &task, json!({"status": "done"})).refused(409, "start_not_approved");
    as_worker.edit("issues", &task, json!({"status": "todo"})).ok();
    let first = co.pending()[0].clone();
    as_worker.edit("issues", &task, json!({"estimateCents": 1})).refused(409, "start_not_approved");
    as_ceo.edit("issues", &task, json!({"assigneeAgentId": id(&manager), "estimateCents": 9000})).ok();
    assert_eq!(
        (co.status("approvals", &first), &co.pending()[0]["payload"]["estimateCents"]),
        ("cancelled".into(), &json!(9000))
    );
    assert_with(&co, &co.pending()[0], "agent", "CEO");
}

fn a_task_under_review_stays_put_and_goes_to_an_heir_as_todo(co: TestServer) {
    let [_, manager, worker] = co.line();
    review_long_results(&co);
    let as_worker = co.acting_as(&worker);
    let task = resolve(&as_worker, &co.task(&worker), 501);
    as_worker.edit("issues", &task, json!({"assigneeAgentId": null})).refused(409, "review_pending");
    co.assign(&as_worker, &worker, Some(&task)).refused(409, "review_pending");
    co.board.act("agents", &worker, "terminate", json!({})).ok();
    assert_eq!(co.status("issues", &task), "todo");
    assert!(co.expect_run(&manager, "issue_assigned").is_about(&task));
}

on_both_engines!(
    a_task_under_review_stays_put_and_goes_to_an_heir_as_todo,
    a_policy_cannot_be_dodged_before_or_after,
    a_reviewed_result_ends_in_verified,
    a_review_cannot_be_dodged_and_ends_with_a_human,
    a_costly_start_waits_for_its_approval,
    authority_decides_how_high_a_request_goes,
    a_bad_condition_is_refused_with_its_position_and_the_variables,
);
