use crate::prelude::*;

pub fn spend(co: &TestServer, by: &Api, agent: &Value, cents: impl Into<Value>) -> Reply {
    let cost = json!({
        "agentId": id(agent),
        "provider": "p",
        "model": "m",
        "costCents": cents.into(),
        "inputTokens": 7,
        "outputTokens": 3,
        "occurredAt": "2001-01-01T00:00:00Z",
    });
    by.post(&co.at("cost-events"), cost)
}

fn count(co: &TestServer, action: &str) -> usize {
    co.board.list(&co.at("activity")).iter().filter(|row| row["action"] == action).count()
}

fn a_spent_budget_stops_its_agent_in_mid_run_until_it_is_raised(co: TestServer) {
    let agent = co.agent_with("CEO", None, json!({"budgetMonthlyCents": 100}));
    co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    for cents in [79.5, 0.5, 19.999] {
        spend(&co, &run.api, &agent, cents).ok();
    }
    assert_eq!((count(&co, "budget.warning"), &run.briefing()["budgetLeftCents"]), (1, &json!(0.001)));
    spend(&co, &run.api, &agent, 20.001).ok();
    run.api.try_get("/agents/me").refused(401, "unauthenticated");
    run.end(Ending::Interrupted);
    spend(&co, &co.board, &agent, 5).ok();
    co.expect_no_run();

    let stopped = co.board.reload("agents", &agent);
    assert_eq!((&stopped["pauseReason"], &stopped["spentMonthlyCents"]), (&json!("budget"), &json!(125)));
    assert_eq!(column(&co.pending().into(), "type"), json!(["budget_override_required"]));
    for action in ["resume", "wakeup"] {
        co.board.act("agents", &agent, action, json!({})).refused(409, "budget_exhausted");
    }
    let request = &co.pending()[0];
    for amount in [json!(null), json!(125)] {
        co.board
            .act("approvals", request, "approve", json!({"amount": amount}))
            .refused(422, "amount_not_above_spend");
    }
    assert_eq!(
        co.board.act("approvals", request, "approve", json!({"amount": 1000})).ok()["status"],
        "approved"
    );
    assert_eq!(co.expect_run(&agent, "issue_assigned").briefing()["budgetLeftCents"], 875);
}

fn a_team_budget_covers_whoever_is_beneath_its_manager(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let [resting, outsider] =
        [("Resting", &manager), ("Outsider", &ceo)].map(|(name, boss)| co.agent(name, Some(boss)));
    co.board.act("agents", &resting, "pause", json!({})).ok();
    let cap = |cents: u64| {
        co.board
            .patch(&format!("/agents/{}/budgets", id(&manager)), json!({"teamBudgetMonthlyCents": cents}))
            .ok()
    };
    let reasons = || {
        [&ceo, &manager, &worker, &resting, &outsider]
            .map(|agent| co.board.reload("agents", agent)["pauseReason"].as_str().unwrap_or("-").to_owned())
    };
    cap(100);
    for (agent, cents) in [(&outsider, 500), (&worker, 60), (&manager, 40)] {
        spend(&co, &co.board, agent, cents).ok();
    }
    assert_eq!(reasons(), ["-", "budget", "budget", "manual", "-"]);

    co.board.edit("agents", &worker, json!({"reportsTo": id(&ceo)})).ok();
    co.board.edit("agents", &outsider, json!({"reportsTo": id(&manager)})).ok();
    assert_eq!(reasons(), ["-", "budget", "-", "manual", "budget"]);
    assert_eq!(co.agent("Newcomer", Some(&manager))["pauseReason"], "budget");
    cap(101);
    assert_eq!(reasons(), ["-", "-", "-", "manual", "-"]);
    assert_eq!(column(&co.board.get(&co.at("approvals")), "status"), json!(["cancelled"]));
}

fn a_company_that_is_out_of_tokens_waits_for_the_next_month(co: TestServer) {
    let agent = co.agent("CEO", None);
    co.board.post(&co.at("budgets/policies"), json!({"scopeType": "company", "scopeId": co.id, "metric": "tokens", "amount": 20, "warnPercent": 80})).ok();
    co.task(&agent);
    (0..2).for_each(|_| drop(spend(&co, &co.board, &agent, 0).ok()));
    let overview = co.board.get(&co.at("budgets/overview"));
    assert_eq!(
        (&overview["policies"][0]["status"], &overview["pendingApprovalCount"]),
        (&json!("hard_stop"), &json!(1))
    );
    let resolve = co.at(&format!("budget-incidents/{}/resolve", id(&overview["activeIncidents"][0])));
    assert_eq!(co.board.post(&resolve, json!({"action": "keep_paused"})).ok()["status"], "dismissed");
    spend(&co, &co.board, &agent, 0).ok();
    assert!(co.pending().is_empty());
    co.board.patch(&co.path, json!({"status": "active"})).refused(409, "budget_exhausted");

    co.advance(seconds(22 * 24 * 3600 - 1));
    co.expect_no_run();
    co.advance(seconds(2));
    co.expect_run(&agent, "issue_assigned");
    assert_eq!(co.board.get(&co.at("budgets/overview"))["activeIncidents"], json!([]));
}

fn a_budget_never_lifts_the_boards_own_pause(co: TestServer) {
    let agent = co.agent_with("CEO", None, json!({"budgetMonthlyCents": 10}));
    co.set(json!({"budgetMonthlyCents": 10}));
    spend(&co, &co.board, &agent, 10).ok();
    co.board.act("agents", &agent, "pause", json!({})).ok();
    co.set(json!({"status": "paused"}));
    co.advance(seconds(40 * 24 * 3600));
    assert_eq!(
        [co.status("agents", &agent), co.board.get(&co.path)["status"].as_str().unwrap().to_owned()],
        ["paused"; 2]
    );
    assert!(co.pending().is_empty());
}

fn lowering_a_cap_below_the_spend_stops_at_once(co: TestServer) {
    let agent = co.agent("CEO", None);
    spend(&co, &co.board, &agent, 50).ok();
    assert_eq!(
        co.board.patch(&co.at("budgets"), json!({"budgetMonthlyCents": 50})).ok()["pauseReason"],
        "budget"
    );
}

fn racing_costs_all_count_and_open_one_request(co: TestServer) {
    let agent = co.agent_with("CEO", None, json!({"budgetMonthlyCents": 10}));
    let report = || (0..20).for_each(|_| drop(spend(&co, &co.board, &agent, 0.3).ok()));
    together(report, report);
    assert_eq!(
        (&co.board.get(&co.path)["spentMonthlyCents"], co.pending().len(), count(&co, "budget.warning")),
        (&json!(12), 1, 1)
    );
}

fn costs_add_up_and_outlive_their_agent(co: TestServer) {
    let [ceo, manager, _] = co.line();
    co.set(json!({"budgetMonthlyCents": 200}));
    let parent = co.create(&co.board, json!({})).ok();
    co.assign(&co.board, &manager, Some(&parent)).ok();
    let run = co.expect_run(&manager, "issue_assigned");
    assert_eq!(spend(&co, &run.api, &manager, 30.07).ok()["heartbeatRunId"], run.record()["id"]);
    spend(&co, &co.board, &ceo, 20).ok();
    co.board.delete(&format!("/agents/{}", id(&manager))).ok();

    let summary = co.board.get(&co.at("costs/summary"));
    assert_eq!([&summary["spendCents"], &summary["utilizationPercent"]], [50.07, 25.04]);
    let by_agent = co.board.get(&co.at("costs/by-agent"));
    assert_eq!(
        (column(&by_agent, "agentName"), column(&by_agent, "costCents")),
        (json!([null, "CEO"]), json!([30.07, 20]))
    );
    assert_eq!(co.board.get(&co.at("costs/by-provider"))[0]["inputTokens"], 14);
    assert_eq!(co.board.get(&co.at("costs/summary?from=2030-01-11T00:00:00Z"))["spendCents"], 0);
    let tree = co.board.get(&format!("/issues/{}/cost-summary", id(&parent)));
    assert_eq!(
        tree,
        json!({"issueId": parent["id"], "issueCount": 2, "runCount": 1, "costCents": 30.07, "unpricedTokens": 0})
    );
}

fn a_cost_that_is_negative_overflowing_or_anothers_is_refused(co: TestServer) {
    let [ceo, manager, _] = co.line();
    for cents in [json!(-1), json!(-0.001), json!(1e300), json!(u64::MAX), json!("5")] {
        spend(&co, &co.board, &ceo, cents).refused(400, "invalid_field");
    }
    spend(&co, &co.acting_as(&ceo), &manager, 1).refused(403, "forbidden");
    spend(&co, &co.board, &manager, 1_000_000_000_000_u64).ok();
    spend(&co, &co.board, &ceo, 1).refused(422, "limit_exceeded");
    assert_eq!(co.board.reload("agents", &ceo)["spentMonthlyCents"], 0);
}

on_both_engines!(
    a_spent_budget_stops_its_agent_in_mid_run_until_it_is_raised,
    a_team_budget_covers_whoever_is_beneath_its_manager,
    a_company_that_is_out_of_tokens_waits_for_the_next_month,
    a_budget_never_lifts_the_boards_own_pause,
    lowering_a_cap_below_the_spend_stops_at_once,
    racing_costs_all_count_and_open_one_request,
    costs_add_up_and_outlive_their_agent,
    a_cost_that_is_negative_overflowing_or_anothers_is_refused,
);
