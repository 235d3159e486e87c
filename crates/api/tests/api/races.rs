//! Two commands at once, each at a server of its own. Whichever wins, the result is one that taking turns could give.

use crate::budgets::spend;
use crate::prelude::*;

const ROUNDS: usize = 15;

fn position(co: &TestServer, entity: &Value, action: &str) -> Option<usize> {
    let newest_first = co.board.list(&co.at("activity?limit=50"));
    newest_first.iter().rev().position(|row| row["entityId"] == entity["id"] && row["action"] == action)
}

fn of_two_crossed_moves_one_wins(co: TestServer) {
    let (ceo, other) = (co.agent("CEO", None), co.second_server());
    for _ in 0..ROUNDS {
        let (a, b) = (co.agent("A", Some(&ceo)), co.agent("B", Some(&ceo)));
        let mv = |board: &Api, agent, manager| {
            board.edit("agents", agent, json!({"reportsTo": id(manager)})).status
        };
        let mut statuses = together(|| mv(&co.board, &a, &b), || mv(&other, &b, &a));
        statuses.sort();
        assert_eq!(statuses, [200, 422]);
    }
}

fn of_two_racing_verdicts_one_takes_effect(co: TestServer) {
    let (ceo, other) = (co.agent("CEO", None), co.second_server());
    let as_ceo = co.acting_as(&ceo);
    for _ in 0..ROUNDS {
        let request =
            as_ceo.post(&co.at("approvals"), json!({"type": "request_board_approval", "payload": {}})).ok();
        let decide = |board: &Api, verdict| board.act("approvals", &request, verdict, json!({})).status;
        let mut statuses = together(|| decide(&co.board, "approve"), || decide(&other, "reject"));
        statuses.sort();
        assert_eq!(statuses, [200, 422]);
        co.expect_run(&ceo, &format!("approval_{}", co.status("approvals", &request))).succeed();
        co.expect_no_run();
    }
}

fn a_request_for_revision_never_undoes_an_approval(co: TestServer) {
    let (ceo, other) = (co.agent("CEO", None), co.second_server());
    let as_ceo = co.acting_as(&ceo);
    for _ in 0..ROUNDS {
        let hire = as_ceo.post(&co.at("agent-hires"), json!({"name": "Hire"})).ok();
        let decide =
            |board: &Api, verdict| board.act("approvals", &hire["approval"], verdict, json!({})).status;
        let statuses = together(|| decide(&co.board, "approve"), || decide(&other, "request-revision"));
        let outcome = (co.status("approvals", &hire["approval"]), co.status("agents", &hire["agent"]));
        let [approved, sent_back] = ["approval.approved", "approval.revision_requested"]
            .map(|action| position(&co, &hire["approval"], action));
        assert_eq!(statuses.map(|status| status == 200), [approved.is_some(), sent_back.is_some()]);
        match approved {
            Some(_) => {
                assert!(sent_back < approved && outcome == ("approved".into(), "idle".into()), "{outcome:?}")
            }
            None => assert_eq!(outcome, ("revision_requested".into(), "pending_approval".into())),
        }
    }
}

fn work_assigned_during_a_pause_is_refused_or_held_until_the_resume(co: TestServer) {
    let (ceo, other) = (co.agent_with("CEO", None, json!({"pool": "elsewhere"})), co.second_server());
    let as_ceo = co.acting_as(&ceo);
    for _ in 0..ROUNDS {
        let worker = co.agent("Worker", Some(&ceo));
        let [paused, assigned] = together(
            || other.act("agents", &worker, "pause", json!({})),
            || co.assign(&as_ceo, &worker, None),
        );
        paused.ok();
        co.expect_no_run();
        if assigned.status != 200 {
            assigned.refused(409, "assignee_paused");
            continue;
        }
        assert!(position(&co, &assigned.body, "issue.created") < position(&co, &worker, "agent.paused"));
        co.board.act("agents", &worker, "resume", json!({})).ok();
        co.expect_run(&worker, "issue_assigned").finish_task();
    }
}

fn nobody_is_hired_under_a_terminated_manager(co: TestServer) {
    let (ceo, other) = (co.agent("CEO", None), co.second_server());
    for round in 0..2 * ROUNDS {
        co.set(json!({"requireBoardApprovalForNewAgents": round % 2 == 0}));
        let manager = co.agent("Manager", Some(&ceo));
        let as_manager = co.acting_as(&manager);
        let [terminated, hired] = together(
            || other.act("agents", &manager, "terminate", json!({})),
            || as_manager.post(&co.at("agent-hires"), json!({"name": "Hire"})),
        );
        terminated.ok();
        assert!([200, 401].contains(&hired.status), "{hired:?}");
        let staff = co.board.list(&co.at("agents"));
        assert!(
            staff.iter().all(|agent| agent["reportsTo"] != manager["id"] && agent["status"] == "idle"),
            "{staff:?}"
        );
        assert_eq!(co.pending(), Vec::<Value>::new());
    }
}

fn no_run_outlives_the_cost_that_spends_its_budget(co: TestServer) {
    let other = co.second_server();
    for _ in 0..ROUNDS {
        let agent = co.agent_with("Agent", None, json!({"budgetMonthlyCents": 10}));
        co.task(&agent);
        let [started, _] = together(|| co.next_run(), || (spend(&co, &other, &agent, 10).ok(), None).1);
        if let Some(run) = started {
            run.api.try_get("/agents/me").refused(401, "unauthenticated");
            assert_eq!(co.status("heartbeat-runs", &run.record()), "cancelled");
            run.end(Ending::Interrupted);
        }
        assert_eq!(co.board.reload("agents", &agent)["pauseReason"], "budget");
        co.expect_no_run();
    }
}

#[test]
fn a_locked_company_keeps_no_other_waiting_and_costs_no_lease() {
    let Some(database) = TestDatabase::new(Engine::Postgres) else { return };
    let co = TestServer::from(database);
    let free = Company::found(&co.url);
    let (first, second) = (co.agent("First", None), free.agent("Second", None));
    co.task(&first);
    free.task(&second);
    std::thread::scope(|scope| {
        co.database.while_locked(&format!("id = '{}'", co.id), || {
            co.expect_run(&second, "issue_assigned");
            (0..8).for_each(|_| drop(scope.spawn(|| co.agent("Waiting", None))));
            let waiting = "pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";
            until("a write waits", || (co.database.count(waiting) > 0).then_some(()));
            co.renew(&co.lease);
            assert!(co.database.count(waiting) <= 1, "only the first in line asks for the lock");
        });
    });
    co.expect_run(&first, "issue_assigned");
}

on_both_engines!(
    of_two_crossed_moves_one_wins,
    of_two_racing_verdicts_one_takes_effect,
    a_request_for_revision_never_undoes_an_approval,
    work_assigned_during_a_pause_is_refused_or_held_until_the_resume,
    nobody_is_hired_under_a_terminated_manager,
    no_run_outlives_the_cost_that_spends_its_budget,
);
