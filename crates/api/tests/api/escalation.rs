use crate::prelude::*;

pub fn ask(co: &TestServer, agent: &Value, cents: u64) -> Value {
    co.acting_as(agent)
        .post(&co.at("approvals"), json!({"type": "spend", "payload": {"amountCents": cents}}))
        .ok()
}

/// Who has to decide: "human" or "agent", and the agent's name.
pub fn reviewer(co: &TestServer, routed: &Value) -> (String, String) {
    let agent = routed["reviewerAgentId"]
        .as_str()
        .map(|id| co.board.get(&format!("/agents/{id}"))["name"].as_str().unwrap().to_owned());
    (routed["reviewerKind"].as_str().unwrap().to_owned(), agent.unwrap_or_default())
}

#[track_caller]
pub fn assert_with(co: &TestServer, request: &Value, kind: &str, name: &str) {
    assert_eq!(reviewer(co, &co.board.reload("approvals", request)), (kind.to_owned(), name.to_owned()));
}

fn a_request_climbs_one_link_at_a_time_and_stops_at_a_human(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    co.agent("Owner", None);
    co.board.edit("agents", &ceo, json!({"reportsTo": co.board.get(&format!("/agents/owner?companyId={}", co.id))["id"], "adapterConfig": {"approver_type": "human"}})).ok();
    let [as_ceo, as_manager, as_worker] = [&ceo, &manager, &worker].map(|agent| co.acting_as(agent));
    let request = ask(&co, &worker, 100);
    assert_with(&co, &request, "agent", "Manager");
    for outsider in [&as_worker, &as_ceo] {
        outsider.act("approvals", &request, "approve", json!({})).refused(403, "forbidden");
    }

    let passed =
        as_manager.act("approvals", &request, "escalate", json!({"decisionNote": "Above my pay"})).ok();
    assert_with(&co, &request, "human", "CEO");
    assert_eq!(column(&passed["route"], "reason"), json!(["requester", "passed_up"]));
    assert_eq!(co.board.get(&format!("/approvals/{}/comments", id(&request)))[0]["body"], "Above my pay");
    for agent in [&as_manager, &as_ceo] {
        agent.act("approvals", &request, "approve", json!({})).refused(403, "forbidden");
    }
    co.expect_no_run();
    assert_with(&co, &ask(&co, &ceo, 100), "human", "CEO");
}

fn a_review_leaves_a_reviewer_who_cannot_run_and_never_moves_back(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let request = ask(&co, &worker, 100);
    co.board.act("agents", &manager, "pause", json!({})).ok();
    assert_with(&co, &request, "agent", "CEO");
    let path = co.board.get(&format!("/agents/worker/escalation-path?companyId={}", co.id));
    assert_eq!(
        (&path["reviewerAgentId"], column(&path["route"], "reason")),
        (&ceo["id"], json!(["requester", "not_invokable"]))
    );

    co.board.act("agents", &manager, "resume", json!({})).ok();
    for wait in [2, 10, 0] {
        co.next_run().unwrap().end(Ending::Exited(1));
        co.advance(seconds(wait));
    }
    assert_with(&co, &request, "human", "");
    assert_eq!(
        column(&co.pending()[0]["route"], "reason"),
        json!(["requester", "not_invokable", "in_error"])
    );
}

fn a_review_times_out_only_while_its_reviewer_has_a_free_slot(co: TestServer) {
    let [_, manager, worker] = co.line();
    co.task(&manager);
    let busy = co.expect_run(&manager, "issue_assigned");
    let request = ask(&co, &worker, 100);
    co.advance(seconds(3601));
    assert_with(&co, &request, "agent", "Manager");
    busy.finish_task();
    co.advance(seconds(3601));
    assert_with(&co, &request, "agent", "CEO");
    assert_eq!(co.pending()[0]["route"][1]["reason"], "timed_out");
}

fn a_review_is_routed_afresh_when_the_chain_changes(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let (other, request) = (co.agent("Other", Some(&ceo)), ask(&co, &worker, 100));
    co.board.edit("agents", &worker, json!({"reportsTo": id(&other)})).ok();
    co.acting_as(&manager).act("approvals", &request, "approve", json!({})).refused(403, "forbidden");
    co.expect_run(&other, "approval_requested");
    co.board.edit("agents", &other, json!({"adapterConfig": {"approver_type": "human"}})).ok();
    assert_with(&co, &request, "human", "Other");
}

fn each_blocker_goes_higher_and_its_answer_comes_back(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let task = co.task(&worker);
    let mut run = co.expect_run(&worker, "issue_assigned");
    for (boss, verdict, told) in [
        (&manager, "approve", "approval_approved"),
        (&ceo, "request-revision", "approval_revision_requested"),
    ] {
        run.api.edit("issues", &task, json!({"status": "blocked", "comment": "Which region?"})).ok();
        run.succeed();
        let review = co.expect_run(boss, "approval_requested");
        let request = &review.briefing()["approvals"][0];
        assert_eq!(request["payload"]["reason"], "Which region?");
        review.api.act("approvals", request, verdict, json!({"decisionNote": "Europe"})).ok();
        review.succeed();
        run = co.expect_run(&worker, told);
        let briefing = run.briefing();
        assert_eq!(
            [&briefing["issue"]["status"], &briefing["approvals"][0]["decisionNote"]],
            ["in_progress", "Europe"]
        );
    }
    let last = run.api.act("issues", &task, "escalate", json!({"reason": "Which city?"})).ok();
    assert_with(&co, &last, "human", "");
    assert_eq!(column(&last["route"], "reason"), json!(["requester", "asked_before", "asked_before"]));
}

fn a_task_has_one_open_escalation_which_ends_when_the_board_acts(co: TestServer) {
    let [_, manager, worker] = co.line();
    let (task, as_worker) = (co.task(&worker), co.acting_as(&worker));
    let first = as_worker.act("issues", &task, "escalate", json!({"reason": "Stuck"})).ok();
    let second =
        as_worker.act("issues", &task, "escalate", json!({"reason": "Very stuck", "to": "board"})).ok();
    assert_eq!(
        (&second["id"], &second["revision"], &second["reviewerKind"]),
        (&first["id"], &json!(2), &json!("human"))
    );
    co.board.edit("issues", &task, json!({"assigneeAgentId": id(&manager)})).ok();
    assert_eq!([co.status("approvals", &first), co.status("issues", &task)], ["cancelled", "todo"]);
    co.expect_run(&manager, "issue_assigned");
}

/// The two statements that the manual gives operators.
fn documented_sql(starts_with: &str, co: &TestServer) -> String {
    let page = include_str!("../../../../docs/escalation.md");
    let statement = &page[page.find(starts_with).unwrap()..];
    statement[..=statement.find(';').unwrap()].replace("your-company-id", &co.id)
}

fn the_documented_sql_runs_and_governs_the_next_request(co: TestServer) {
    let [_, manager, _] = co.line();
    let before = ask(&co, &manager, 100);
    co.board.act("approvals", &ask(&co, &manager, 100), "reject", json!({})).ok();
    assert_eq!(co.database.sql(&documented_sql("SELECT\n", &co)).unwrap(), [id(&before)]);
    if co.database.engine() == Engine::Postgres {
        co.database.sql(&documented_sql("UPDATE agents\n", &co)).unwrap();
    } else {
        co.database.sql(&documented_sql("UPDATE agents SET adapter_config = json_set", &co)).unwrap();
    }
    assert_with(&co, &before, "agent", "CEO");
    assert_with(&co, &ask(&co, &manager, 100), "human", "CEO");
}

on_both_engines!(
    a_request_climbs_one_link_at_a_time_and_stops_at_a_human,
    a_review_leaves_a_reviewer_who_cannot_run_and_never_moves_back,
    a_review_times_out_only_while_its_reviewer_has_a_free_slot,
    a_review_is_routed_afresh_when_the_chain_changes,
    each_blocker_goes_higher_and_its_answer_comes_back,
    a_task_has_one_open_escalation_which_ends_when_the_board_acts,
    the_documented_sql_runs_and_governs_the_next_request,
);
