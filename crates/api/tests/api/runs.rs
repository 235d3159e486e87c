use paperclip_core::control::runs::Outcome;
use paperclip_core::control::{Entry, LogChunk, Stream};
use paperclip_protocol::{Lease, Progress};

use crate::prelude::*;

fn progress(chunks: Vec<LogChunk>) -> Progress {
    Progress { chunks, ..Progress::default() }
}

fn another_worker() -> Lease {
    new_lease(&["default"], seconds(30))
}

fn a_lapsed_lease_fences_its_run_and_retries_the_work(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    let zombie = co.claim(&another_worker()).unwrap();
    co.advance(seconds(29));
    zombie.api.get("/agents/me");
    co.advance(seconds(2));
    zombie.api.edit("issues", &task, json!({"status": "done"})).refused(401, "unauthenticated");

    let retry = co.expect_run(&agent, "run_retry");
    zombie.succeed();
    assert_eq!(column(&co.runs().into(), "status"), json!(["failed", "running"]));
    assert_eq!(co.runs()[0]["errorCode"], "lease_lapsed");
    retry.finish_task();
}

fn a_lapsed_lease_that_nobody_reclaimed_can_be_renewed(co: TestServer) {
    let agent = co.agent("CEO", None);
    co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    co.advance(seconds(3600));
    co.runtime.block_on(co.store.sweep(another_worker().worker)).unwrap();
    run.finish_task();
    assert_eq!(co.runs()[0]["status"], "succeeded");
}

fn two_workers_never_start_the_same_wake_up(co: TestServer) {
    (0..20).for_each(|_| drop(co.task(&co.agent("Agent", None))));
    let drain = || {
        let lease = another_worker();
        std::iter::from_fn(|| co.claim(&lease)).map(|run| run.launch.run.agent_id).collect::<Vec<_>>()
    };
    let started = together(drain, drain).concat();
    assert_eq!((started.len(), std::collections::HashSet::<_>::from_iter(started).len()), (20, 20));
}

fn an_agent_spoiled_with_sql_stops_nobody_else(co: TestServer) {
    let (spoiled, sound) = (co.agent("Spoiled", None), co.agent("Sound", None));
    co.task(&spoiled);
    co.task(&sound);
    co.database.sql("UPDATE agents SET adapter_type = 'proces' WHERE name = 'Spoiled'").unwrap();
    co.expect_run(&sound, "issue_assigned");
    co.expect_no_run();
    co.database.sql("UPDATE agents SET adapter_type = 'process'").unwrap();
    co.runtime.block_on(co.store.recheck_holds()).unwrap();
    co.expect_run(&spoiled, "issue_assigned");
}

fn a_stopped_run_keeps_its_task_until_its_process_is_gone(co: TestServer) {
    let [_, manager, worker] = co.line();
    let task = co.task(&manager);
    let run = co.expect_run(&manager, "issue_assigned");
    co.board.edit("issues", &task, json!({"assigneeAgentId": id(&worker)})).ok();
    run.api.try_get("/agents/me").refused(401, "unauthenticated");
    co.expect_no_run();
    run.end(Ending::Interrupted);
    co.expect_run(&worker, "issue_assigned");
    assert_eq!(co.runs()[0]["errorCode"], "issue_reassigned");
}

fn the_stop_button_blocks_the_task_until_the_board_speaks(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    run.api.act("heartbeat-runs", &run.record(), "cancel", json!({})).refused(403, "forbidden");
    co.board.act("heartbeat-runs", &run.record(), "cancel", json!({})).ok();
    run.end(Ending::Interrupted);
    co.expect_no_run();
    assert_eq!(co.status("issues", &task), "blocked");

    co.board.edit("issues", &task, json!({"status": "todo"})).ok();
    let queued = co.board.get(&co.at("live-runs"))[0].clone();
    assert_eq!(co.board.act("heartbeat-runs", &queued, "cancel", json!({})).ok()["status"], "cancelled");
    co.expect_no_run();
    co.board.act("issues", &task, "comments", json!({"body": "Go on"})).ok();
    co.expect_run(&agent, "issue_commented");
}

fn a_shutdown_uses_neither_an_attempt_nor_the_allowance(co: TestServer) {
    let agent = co.agent("CEO", None);
    co.task(&agent);
    (0..5).for_each(|_| co.expect_run(&agent, "issue_assigned").end(Ending::Interrupted));
    assert_eq!(column(&co.runs().into(), "attempt"), json!([1, 1, 1, 1, 1]));
}

fn a_failing_run_gets_three_attempts_and_then_waits_for_the_board(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    let remedies = [
        ("agents", &agent, "resume", json!({})),
        ("issues", &task, "comments", json!({"body": "Fixed"})),
        ("agents", &agent, "wakeup", json!({})),
    ];
    for (kind, record, action, body) in remedies {
        co.expect_run(&agent, "issue_assigned").end(Ending::Exited(1));
        for backoff in [2, 10] {
            co.advance(seconds(backoff - 1));
            co.expect_no_run();
            co.advance(seconds(1));
            co.expect_run(&agent, "run_retry").end(Ending::Exited(7));
        }
        co.advance(seconds(3600));
        co.expect_no_run();
        let failed = co.board.reload("agents", &agent);
        assert_eq!(
            (&failed["status"], &co.board.reload("issues", &task)["assigneeAgentId"]),
            (&json!("error"), &agent["id"])
        );
        assert_says(&failed["errorReason"], "exited with code 7");
        co.board.act(kind, record, action, body).ok();
    }
    co.expect_run(&agent, "issue_assigned");
}

fn cancelling_a_task_stops_the_run_that_checked_it_out(co: TestServer) {
    let (agent, task) = (co.agent("CEO", None), co.create(&co.board, json!({})).ok());
    co.board.act("agents", &agent, "wakeup", json!({})).ok();
    let run = co.expect_run(&agent, "on_demand");
    run.api
        .act("issues", &task, "checkout", json!({"agentId": id(&agent), "expectedStatuses": ["backlog"]}))
        .ok();
    co.board.edit("issues", &task, json!({"status": "cancelled"})).ok();
    run.api.try_get("/agents/me").refused(401, "unauthenticated");
}

fn a_rate_limit_is_waited_out_and_is_no_attempt(co: TestServer) {
    let agent = co.agent("CEO", None);
    co.task(&agent);
    for _ in 0..5 {
        co.next_run().unwrap().end(Ending::RateLimited(seconds(60)));
        co.advance(seconds(59));
        co.expect_no_run();
        co.advance(seconds(1));
    }
    assert_eq!(co.expect_run(&agent, "run_retry").launch.run.failures, 0);
}

fn a_flush_that_races_the_end_of_its_run_is_stored_once(co: TestServer) {
    let agent = co.agent("CEO", None);
    let as_peer = co.acting_as(&co.agent("Peer", None));
    for _ in 0..10 {
        co.board.act("agents", &agent, "wakeup", json!({})).ok();
        let run = co.expect_run(&agent, "on_demand");
        let (id, ts) = (run.launch.run.id, co.store.now());
        let chunks: Vec<_> = (1..=20)
            .map(|seq| LogChunk {
                ts,
                stream: Stream::Stdout,
                entry: Entry::Log { text: "x".to_owned() },
                seq,
            })
            .collect();
        let outcome = Outcome { stdout_excerpt: Some("x".to_owned()), ..Ending::Exited(0).into() };
        let both = async {
            tokio::join!(run.reporting(progress(chunks.clone())), run.ending(outcome, chunks.clone()))
        };
        assert!(matches!(co.runtime.block_on(both), (Ok(_), Ok(()))));
        assert_eq!(co.output(&run.record()), "x".repeat(20));
        as_peer.try_get(&format!("/heartbeat-runs/{id}/log")).refused(403, "forbidden");
        assert!(as_peer.reload("heartbeat-runs", &run.record())["stdoutExcerpt"].is_null());
    }
}

on_both_engines!(
    an_agent_spoiled_with_sql_stops_nobody_else,
    a_flush_that_races_the_end_of_its_run_is_stored_once,
    a_rate_limit_is_waited_out_and_is_no_attempt,
    cancelling_a_task_stops_the_run_that_checked_it_out,
    a_lapsed_lease_fences_its_run_and_retries_the_work,
    a_lapsed_lease_that_nobody_reclaimed_can_be_renewed,
    two_workers_never_start_the_same_wake_up,
    a_stopped_run_keeps_its_task_until_its_process_is_gone,
    the_stop_button_blocks_the_task_until_the_board_speaks,
    a_shutdown_uses_neither_an_attempt_nor_the_allowance,
    a_failing_run_gets_three_attempts_and_then_waits_for_the_board,
);
