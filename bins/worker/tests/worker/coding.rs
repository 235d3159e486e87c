//! `claude_local` and `codex_local`, on what the real programs once printed.

use crate::prelude::*;

const CLAUDE_SESSION: &str = "1e0e2d55-df2b-4b61-94a4-803fc7f7a245";
const CODEX_THREAD: &str = "01a2aec3-1cfc-7003-b5d7-ecdf1249aeed";

pub const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/worker");

/// An agent that plays these recordings in turn. Its adapter is that of the first.
pub fn replaying(co: &TestServer, name: &str, plays: &str, mut config: Value) -> Value {
    let state = co.database.home().join(name.replace('/', "-"));
    std::fs::create_dir(&state).unwrap();
    config["command"] = json!(format!("{TESTS}/replay.sh"));
    (config["readPaths"], config["writePaths"]) = (json!([TESTS]), json!([state]));
    config["env"] = json!({"REPLAY": plays, "STATE": state});
    agent_on(co, name, if plays.contains("codex") { "codex_local" } else { "claude_local" }, config)
}

pub fn kept(co: &TestServer, name: &str, file: &str) -> String {
    std::fs::read_to_string(co.database.home().join(name).join(file)).unwrap()
}

fn both_programs_give_the_same_transcript(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    for (program, cents) in [("claude", json!(2.77)), ("codex", Value::Null)] {
        let run = ended(&co, &wake(&co, &replaying(&co, program, &format!("{program}/tools:0"), json!({}))));
        assert_eq!((&run["status"], &run["stdoutExcerpt"]), (&json!("succeeded"), &json!("Done.")));
        assert_eq!(
            (&run["usageJson"]["costCents"], &run["usageJson"]["outputTokens"]),
            (&cents, &json!(250))
        );
        let output = co.output(&run);
        let lines: Vec<_> = output.lines().filter(|line| !line.starts_with('$')).take(5).collect();
        let expected = [
            "I will look at the org.",
            "> get_org {}",
            "< - CEO",
            r#"> delegate_task {"title":"Write docs"}"#,
            "!! REFUSED delegation_cycle: ACM-1 was created by that agent.",
        ];
        assert_eq!(lines, expected);
        assert!(kept(&co, program, "prompt-1").contains("Woken by: on_demand."));
        assert!(!kept(&co, program, "arguments-1").contains("pcp_"));
    }
    assert_says(&co.finding("unknown_price")["message"], "`codex-default`");
}

fn a_conversation_is_resumed_and_charged_by_difference(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1, "budgetMonthlyCents": 250}));
    co.task(&replaying(&co, "A", "claude/sigterm:143 claude/resumed:0 claude/resumed:hang", json!({})));
    let _worker = worker(&co, &[]);
    let [killed, resumed] = first_runs(&co);
    // The first call is charged as far as it was seen, and the rest of both when the total comes.
    assert_eq!((&killed["status"], &killed["usageJson"]["costCents"]), (&json!("failed"), &json!(0.456)));
    assert_eq!(
        (&resumed["usageJson"]["costCents"], &resumed["usageJson"]["outputTokens"]),
        (&json!(0.652), &json!(99))
    );
    let [first, second] = ["arguments-1", "arguments-2"].map(|file| kept(&co, "A", file));
    assert!(
        first.contains("--max-budget-usd=2.50000000\n")
            && first.contains("--dangerously-skip-permissions\n")
            && !first.contains("--resume")
    );
    assert!(
        second.contains("--max-budget-usd=2.49544000\n")
            && second.contains(&format!("--resume={CLAUDE_SESSION}\n"))
    );
}

fn a_total_that_has_forgotten_a_call_takes_nothing_off_the_next_run(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1}));
    // Three calls were made, and the last total has two of them.
    co.task(&replaying(
        &co,
        "A",
        "claude/sigterm:137 claude/sigterm:137 claude/resumed:0 claude/resumed:hang",
        json!({}),
    ));
    let _worker = worker(&co, &[]);
    let [_, _, last] = first_runs(&co);
    assert_eq!(last["usageJson"]["costCents"], 0.554);
}

fn codex_is_not_charged_twice_for_one_total(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.board
        .post(
            &co.at("prices"),
            json!({"model": "M", "inputCents": 100, "cachedInputCents": 10, "outputCents": 1000}),
        )
        .ok();
    co.task(&replaying(&co, "A", "codex/resumed:0", json!({"model": "m", "sandbox": "off"})));
    let _worker = worker(&co, &[]);
    let [first, second] = first_runs(&co);
    assert_eq!((&first["usageJson"]["costCents"], &second["usageJson"]), (&json!(0.264), &Value::Null));
    let arguments = kept(&co, "A", "arguments-2");
    assert!(arguments.ends_with(&format!("--model=m\nresume\n{CODEX_THREAD}\n-\n")), "{arguments}");
    assert!(arguments.contains("--sandbox=workspace-write\n") && !arguments.contains("dangerously"));
}

fn a_conversation_that_is_gone_starts_afresh(database: TestDatabase) {
    for program in ["claude", "codex"] {
        let co = TestServer::in_real_time(TestDatabase::new(database.engine()).unwrap());
        co.task(&replaying(
            &co,
            "A",
            &format!("{program}/resumed:0 {program}/session_gone:1 {program}/tools:0"),
            json!({}),
        ));
        let _worker = worker(&co, &[]);
        let [_, second] = first_runs(&co);
        assert_eq!(
            (&second["status"], &second["usageJson"]["outputTokens"]),
            (&json!("succeeded"), &json!(250))
        );
        assert!(
            kept(&co, "A", "arguments-2").contains("resume")
                && !kept(&co, "A", "arguments-3").contains("resume")
        );
    }
}

fn each_failure_is_named_for_what_it_is(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let _worker = worker(&co, &[]);
    for (play, status, code, words) in [
        ("claude/no_login:1", "failed", "missing_credential", "Run `claude` on the worker and log in"),
        ("claude/bad_key:1", "failed", "missing_credential", "ANTHROPIC_API_KEY"),
        ("claude/rate_limited:1", "interrupted", "rate_limited", "queued again"),
        ("claude/server_error:1", "failed", "adapter_failed", "API Error: 500"),
        ("claude/max_turns:1", "succeeded", "turn_limit", "continued"),
        ("claude/max_budget:1", "succeeded", "budget_exhausted", "continued"),
        ("claude/mcp_down:hang", "failed", "adapter_failed", "--api-url"),
        ("claude/sigterm:0", "failed", "adapter_failed", "without a closing event"),
        ("codex/no_login:1", "failed", "missing_credential", "codex login"),
        ("codex/bad_key:1", "failed", "missing_credential", "CODEX_API_KEY"),
        ("codex/rate_limited:1", "interrupted", "rate_limited", "queued again"),
        ("codex/server_error:1", "failed", "adapter_failed", "high demand"),
        ("codex/mcp_down:1", "failed", "adapter_failed", "--api-url"),
    ] {
        let run = ended(&co, &wake(&co, &replaying(&co, play, play, json!({}))));
        assert_eq!((&run["status"], &run["errorCode"]), (&json!(status), &json!(code)), "{play}");
        assert_says(&run["error"], words);
    }
    // Two agents share each program's missing login, and none was tried a second time.
    let findings = co.findings("missing_credential");
    assert_eq!(findings.len(), 2);
    findings.iter().for_each(|finding| assert_says(&finding["message"], "and 1 other agent cannot run."));
    assert_eq!(co.runs().len(), 13);
}

fn a_missing_program_is_named_once_and_one_resume_mends_all(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let program = co.database.home().join("claude");
    let env = json!({"REPLAY": "claude/tools:0", "STATE": co.database.home()});
    let agents = ["A", "B"].map(|name| {
        agent_on(&co, name, "claude_local", json!({"command": program, "env": env, "sandbox": "guarded"}))
    });
    let _worker = worker(&co, &[]);
    for agent in &agents {
        wake(&co, agent);
        reaches(&co, "agents", agent, "error");
    }
    assert_says(&co.finding("agent_error")["message"], "npm install -g @anthropic-ai/claude-code");

    std::os::unix::fs::symlink(format!("{TESTS}/recorded"), co.database.home().join("recorded")).unwrap();
    std::os::unix::fs::symlink(format!("{TESTS}/replay.sh"), program).unwrap();
    co.board.act("agents", &agents[0], "resume", json!({})).ok();
    let [_, _, first, second] = first_runs(&co);
    assert_eq!([&first["status"], &second["status"]], ["succeeded"; 2]);
}

fn spend_counts_while_the_run_lives_and_stops_it(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let agent = replaying(&co, "A", "claude/sigterm:hang", json!({}));
    co.board.edit("agents", &agent, json!({"budgetMonthlyTokens": 1000})).ok();
    let _worker = worker(&co, &[]);
    let run = ended(&co, &wake(&co, &agent));
    assert_eq!((&run["status"], &run["usageJson"]["costCents"]), (&json!("cancelled"), &json!(0.456)));
    assert_eq!(co.board.reload("agents", &agent)["pauseReason"], "budget");
}

fn garbage_and_silence_fail_the_run_and_keep_its_spend(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let recorded = format!("{TESTS}/recorded/claude/sigterm.jsonl");
    let garbage: &[&[u8]] = &[
        b"\xFF\xFE not JSON \0\r\n\n[1]\n{\"type\":\"from_the_future\"}\n{\"type\":\"assistant\",\"message\":7}\n",
        &[b'['; 100_000],
        b"\n",
        &vec![b'x'; 5 << 20],
        b"\n",
        &std::fs::read(recorded).unwrap(),
        br#"{"type":"result","subtype":"succ"#,
    ];
    let file = co.database.home().join("garbage");
    std::fs::write(file.with_extension("jsonl"), garbage.concat()).unwrap();
    let agent = replaying(
        &co,
        "A",
        &format!("{}:hang", file.display()),
        json!({"outputInactivityTimeoutMs": 2000, "sandbox": "guarded"}),
    );
    let task = co.task(&agent);
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_says(&run["error"], "printed nothing");
    assert_eq!(run["usageJson"]["costCents"], 0.456);
    let output = co.output(&run);
    assert!(output.starts_with("\u{FFFD}\u{FFFD} not JSON \u{FFFD}") && output.contains("more than 4 MiB"));
    assert_eq!(co.board.get(&format!("/issues/{}/why", id(&task)))["state"], "queued");
}

on_every_link!(
    both_programs_give_the_same_transcript,
    a_conversation_is_resumed_and_charged_by_difference,
    a_total_that_has_forgotten_a_call_takes_nothing_off_the_next_run,
    codex_is_not_charged_twice_for_one_total,
    a_conversation_that_is_gone_starts_afresh,
    each_failure_is_named_for_what_it_is,
    a_missing_program_is_named_once_and_one_resume_mends_all,
    spend_counts_while_the_run_lives_and_stops_it,
    garbage_and_silence_fail_the_run_and_keep_its_spend,
);
