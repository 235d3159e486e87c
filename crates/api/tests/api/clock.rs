//! A clock that was wrong for a while.

use crate::prelude::*;

const FORTY_DAYS: Duration = Duration::from_hours(40 * 24);

fn timers_go_on_after_a_jump_ahead_and_back(co: TestServer) {
    let heartbeat = json!({"enabled": true, "intervalSec": 60, "runWhenIdle": true});
    let ticking = co.agent_with("Ticking", None, json!({"runtimeConfig": {"heartbeat": heartbeat}}));
    let daily = json!({"cronExpression": "0 9 * * *"});
    let routine = json!({"title": "Sum up", "assigneeAgentId": id(&co.agent("Clerk", Some(&ticking))), "schedule": daily});
    let routine = co.board.post(&co.at("routines"), routine).ok();
    let next_firing = || co.board.reload("routines", &routine)["triggers"][0]["nextRunAt"].clone();
    let first = next_firing();

    co.advance(FORTY_DAYS);
    while let Some(run) = co.next_run() {
        if run.reason() == "heartbeat_timer" { run.succeed() } else { run.finish_task() }
    }
    assert_ne!(next_firing(), first);
    co.set_clock_back(FORTY_DAYS);

    assert_eq!(next_firing(), first);
    co.expect_no_run();
    co.advance(seconds(61));
    co.expect_run(&ticking, "heartbeat_timer");
}

fn a_spent_budget_holds_again_once_the_clock_is_back(co: TestServer) {
    let agent = co.agent_with("Spender", None, json!({"budgetMonthlyCents": 100}));
    let cost = json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 100});
    co.board.post(&co.at("cost-events"), cost).ok();
    co.advance(FORTY_DAYS);
    assert_eq!(co.status("agents", &agent), "idle");
    co.set_clock_back(FORTY_DAYS);
    assert_eq!(co.board.reload("agents", &agent)["pauseReason"], "budget");
    co.advance(FORTY_DAYS);
    assert_eq!(co.status("agents", &agent), "idle");
}

fn a_dead_workers_run_is_reclaimed_after_a_step_back(co: TestServer) {
    co.advance(FORTY_DAYS);
    co.task(&co.agent("Agent", None));
    let run = co.claim(&new_lease(&["default"], seconds(30))).unwrap();
    co.set_clock_back(FORTY_DAYS);
    assert_eq!(co.board.reload("heartbeat-runs", &run.record())["status"], "running");
    co.advance(seconds(31));
    assert_eq!(co.board.reload("heartbeat-runs", &run.record())["errorCode"], "lease_lapsed");
}

on_both_engines!(
    timers_go_on_after_a_jump_ahead_and_back,
    a_spent_budget_holds_again_once_the_clock_is_back,
    a_dead_workers_run_is_reclaimed_after_a_step_back,
);
