//! The `process` adapter, and the supervision that every program gets.

use std::process::Command;

use rustix::process::Signal;

use crate::prelude::*;

/// Prints its own process id and that of a child which ignores SIGTERM and leaves its session, then waits.
pub const LINGER: &str =
    "(trap '' TERM; exec perl -MPOSIX -e 'setsid; exec @ARGV' sleep 600) & echo $$ $!; wait";

/// The processes of a run of [`LINGER`], which shows too that output arrives while a run lives.
pub fn lingering(co: &TestServer, run: &Value) -> Vec<String> {
    let line = until("the agent prints", || Some(co.output(run)).filter(|output| output.ends_with('\n')));
    let pids: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
    assert!(pids.len() == 2 && pids.iter().all(|pid| is_alive(pid)), "{line}");
    pids
}

pub fn assert_all_die(pids: &[String]) {
    until("they are gone", || pids.iter().all(|pid| !is_alive(pid)).then_some(()));
}

fn an_agent_gets_its_run_and_no_host_secret(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let script = r#"env; echo "$1"; echo oops >&2"#;
    let config = json!({
        "args": ["-c", script, "sh", "$(echo a); b"],
        "cwd": "/",
        "env": {"OWN": "yes", "PAPERCLIP_TASK_ID": "forged"},
    });
    let agent = co.shell_agent("", config);
    let _worker = worker(&co, &[]);
    let run = ended(&co, &wake(&co, &agent));
    assert_eq!((&run["status"], &run["stderrExcerpt"]), (&json!("succeeded"), &json!("oops\n")));

    let output = co.output(&run);
    let ids = [format!("PAPERCLIP_RUN_ID={}", id(&run)), format!("PAPERCLIP_API_URL={}", co.url)];
    for line in [
        "OWN=yes",
        "PWD=/",
        "PAPERCLIP_API_KEY=[redacted]",
        "PAPERCLIP_WAKE_REASON=on_demand",
        "$(echo a); b",
        &ids[0],
        &ids[1],
    ] {
        assert!(output.lines().any(|printed| printed == line), "{line} is not in {output}");
    }
    for secret in ["host-secret", BOARD_TOKEN, "DATABASE_URL", "forged", "pcp_"] {
        assert!(!output.contains(secret), "{secret} is in {output}");
    }
}

fn a_worker_serves_only_its_pools(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let [ordinary, special] = [(); 2].map(|()| co.shell_agent("true", json!({})));
    co.board.edit("agents", &special, json!({"pool": "gpu"})).ok();
    let _worker = worker(&co, &["--pool", "gpu", "--pool", "other"]);
    let waiting = wake(&co, &ordinary);
    assert_eq!(ended(&co, &wake(&co, &special))["status"], "succeeded");
    assert_eq!(co.status("heartbeat-runs", &waiting), "queued");
}

fn a_run_that_cannot_start_says_why(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1}));
    let _worker = worker(&co, &[]);
    for (config, cause) in [
        (json!({"command": "no-such-agent"}), "The command `no-such-agent` was not found"),
        (json!({"cwd": "/no/such/folder"}), "`/no/such/folder` does not exist"),
        (json!({"command": null}), "Set `adapterConfig.command`"),
    ] {
        let agent = co.shell_agent("true", config);
        let task = co.task(&agent);
        let reason = until("the agent fails", || {
            co.board.reload("agents", &agent)["errorReason"].as_str().map(str::to_owned)
        });
        assert!(reason.contains(cause), "{reason}");
        assert_eq!(
            (co.status("issues", &task), co.board.list(&format!("/issues/{}/runs", id(&task))).len()),
            ("todo".into(), 3)
        );
    }
}

fn all_that_a_run_starts_dies_however_it_ends(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let _worker = worker(&co, &[]);

    // A Mac has to see a process that leaves the session while its parent lives.
    let seconds = if cfg!(target_os = "linux") { 0.3 } else { 3.0 };
    for (leave, sandbox) in [("", "off"), ("setpgrp", "guarded"), ("setsid", "workspace")] {
        let script = format!("perl -MPOSIX -e '{leave}; sleep 600' & echo $!; sleep {seconds}");
        let exits = co.shell_agent(&script, json!({"sandbox": sandbox}));
        assert_all_die(&[output_of(&co, &exits)]);
    }

    let deaf = co.shell_agent("trap '' TERM; echo $$; sleep 600", json!({"timeoutSec": 1, "graceSec": 0}));
    let timed_out = ended(&co, &wake(&co, &deaf));
    assert_eq!(timed_out["status"], "timed_out");
    assert_all_die(&[co.output(&timed_out)]);

    let polite = co.shell_agent(&format!("trap 'echo bye; exit' TERM; {LINGER}"), json!({}));
    let run = wake(&co, &polite);
    let pids = lingering(&co, &run);
    co.board.act("agents", &polite, "pause", json!({})).ok();
    assert!(ended(&co, &run)["stdoutExcerpt"].as_str().unwrap().ends_with("bye\n"));
    assert_all_die(&pids);
}

fn a_killed_worker_takes_its_agents_with_it_and_loses_no_work(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1}));
    let agent =
        co.shell_agent(&format!(r#"[ "$PAPERCLIP_WAKE_REASON" = run_retry ] && exit; {LINGER}"#), json!({}));
    let first = worker(&co, &["--lease-seconds", "3"]);
    let run = wake(&co, &agent);
    let pids = lingering(&co, &run);
    first.stop(Signal::KILL);
    assert_all_die(&pids);

    let (_second, lines) = Process::start_logged(&mut worker_command(&co));
    assert_eq!(ended(&co, &run)["errorCode"], "lease_lapsed");
    // A worker that has only a token leaves that to its server.
    if !OVER_HTTP.get() {
        let logged = until("the loss is logged", || lines.try_iter().find(|line| line.contains(id(&run))));
        assert!(logged.contains(" WARN ") && logged.contains("lease_lapsed"), "{logged}");
    }
    until("the retry succeeds", || co.runs().get(1).filter(|retry| retry["status"] == "succeeded").map(drop));
}

fn a_frozen_worker_kills_the_run_that_it_lost(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let frozen = worker(&co, &["--lease-seconds", "600"]);
    let run = wake(&co, &co.shell_agent(LINGER, json!({})));
    let pids = lingering(&co, &run);
    frozen.signal(Signal::STOP);
    let long_ago = if co.database.engine() == Engine::Sqlite { "0" } else { "'epoch'" };
    co.database.sql(&format!("UPDATE workers SET lease_expires_at = {long_ago}")).unwrap();
    let _other = worker(&co, &[]);
    assert_eq!(ended(&co, &run)["errorCode"], "lease_lapsed");
    frozen.signal(Signal::CONT);
    assert_all_die(&pids);
}

fn a_shutdown_queues_its_runs_again(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let worker = worker(&co, &[]);
    let run = wake(&co, &co.shell_agent(LINGER, json!({})));
    let pids = lingering(&co, &run);
    assert!(worker.stop(Signal::TERM).success());
    assert_all_die(&pids);
    assert_eq!(co.status("heartbeat-runs", &run), "interrupted");
    let again = &co.board.get(&co.at("live-runs"))[0];
    assert_eq!((&again["status"], &again["attempt"]), (&json!("queued"), &json!(1)));
}

fn a_flood_of_output_is_capped_and_can_be_read_in_pages(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let run =
        ended(&co, &wake(&co, &co.shell_agent("yes 0123456789 | head -c 6000000; echo the end", json!({}))));
    assert!(run["stdoutExcerpt"].as_str().unwrap().ends_with("the end\n"));

    let (mut offset, mut log) = (0, String::new());
    loop {
        let page =
            co.board.get(&format!("/heartbeat-runs/{}/log?offset={offset}&limitBytes=1000000", id(&run)));
        let content = page["content"].as_str().unwrap();
        offset += content.len();
        assert!(content.len() <= 1_000_000 && page["nextOffset"] == offset);
        log.extend(
            content.lines().map(|line| line.parse::<Value>().unwrap()["chunk"].as_str().unwrap().to_owned()),
        );
        if content.is_empty() {
            break;
        }
    }
    let (kept, notice) = log.split_at(4 * 1024 * 1024);
    assert!(kept == &"0123456789\n".repeat(400_000)[..kept.len()] && notice.starts_with("The log is full"));
}

fn exit_code_75_waits_out_a_rate_limit(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    assert_eq!(ended(&co, &wake(&co, &co.shell_agent("exit 75", json!({}))))["errorCode"], "rate_limited");
}

#[test]
fn a_worker_without_its_database_or_its_server_says_so() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let url = dead_url();
    let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-worker"));
    command.env_clear().args(database.flags()).args(["--api-url", &url]);
    let refusal = Process::start(&mut command).greeting.clone();
    assert!(refusal.contains("There is no database at"), "{refusal}");

    let _co = TestServer::from(database);
    let (_worker, lines) = Process::start_logged(&mut command);
    until("it warns", || lines.try_iter().find(|line| line.contains("Check --api-url")));
}

on_every_link!(
    exit_code_75_waits_out_a_rate_limit,
    an_agent_gets_its_run_and_no_host_secret,
    a_worker_serves_only_its_pools,
    a_run_that_cannot_start_says_why,
    all_that_a_run_starts_dies_however_it_ends,
    a_killed_worker_takes_its_agents_with_it_and_loses_no_work,
    a_frozen_worker_kills_the_run_that_it_lost,
    a_shutdown_queues_its_runs_again,
    a_flood_of_output_is_capped_and_can_be_read_in_pages,
);
