//! A preview says all that a change would do, and the change does it.

use crate::budgets::spend;
use crate::prelude::*;

fn terminating(co: &TestServer, agent: &Value, successor: Option<&Value>) -> Value {
    let change = json!({"op": "terminate", "agentId": id(agent), "successorId": successor.map(id)});
    co.board.post(&co.at("org/preview"), json!({"changes": [change]})).ok()
}

fn an_old_obstacle_that_would_hold_up_more_is_named(co: TestServer) {
    co.advance(seconds(0));
    let ceo = co.agent("CEO", None);
    let [leaver, paused, _] = ["Leaver", "Paused", "Another"].map(|name| co.agent(name, Some(&ceo)));
    co.task(&leaver);
    co.task(&paused);
    co.board.act("agents", &paused, "pause", json!({})).ok();
    assert_eq!(
        column(&terminating(&co, &leaver, Some(&paused))["findings"], "code"),
        json!(["assignee_paused"])
    );
    assert_eq!(terminating(&co, &leaver, None)["findings"], json!([]));
}

fn a_managers_leaving_moves_reports_ends_a_cap_and_cancels_its_hires(co: TestServer) {
    let [_, manager, worker] = co.line();
    let hire = co.acting_as(&manager).post(&co.at("agent-hires"), json!({"name": "New"})).ok();
    co.board.edit("agents", &manager, json!({"teamBudgetMonthlyCents": 10})).ok();
    spend(&co, &co.board, &worker, 10).ok();

    let preview = terminating(&co, &manager, None);
    for (field, record) in [
        ("movedAgentIds", &worker),
        ("resumedAgentIds", &worker),
        ("uncappedTeamIds", &manager),
        ("cancelledApprovalIds", &hire["approval"]),
    ] {
        assert!(preview[field].as_array().unwrap().contains(&record["id"]), "{field}: {preview}");
    }
}

fn a_hire_whose_manager_leaves_is_shown_anew(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let fields = json!({"name": "New", "reportsTo": id(&manager)});
    let request = co.acting_as(&ceo).post(&co.at("agent-hires"), fields).ok()["approval"].clone();
    co.board.act("agents", &manager, "terminate", json!({})).ok();
    co.board.act("approvals", &request, "approve", json!({"revision": 1})).refused(409, "stale_revision");
    assert_eq!(co.board.reload("approvals", &request)["payload"]["reportsTo"], ceo["id"]);
}

fn a_successor_that_is_named_later_gets_the_tasks_too(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let task = co.task(&ceo);
    co.board.act("agents", &ceo, "terminate", json!({})).ok();
    co.board.act("agents", &ceo, "terminate", json!({"successorId": id(&manager)})).ok();
    assert!(co.expect_run(&manager, "issue_assigned").is_about(&task));
}

on_both_engines!(
    an_old_obstacle_that_would_hold_up_more_is_named,
    a_managers_leaving_moves_reports_ends_a_cap_and_cancels_its_hires,
    a_hire_whose_manager_leaves_is_shown_anew,
    a_successor_that_is_named_later_gets_the_tasks_too,
);
