//! The `acp` adapter, against an agent that is written from the protocol's specification.

use crate::coding::TESTS;
use crate::prelude::*;

fn agent(co: &TestServer, env: Value, method: &str) -> Value {
    agent_on(
        co,
        "Stranger",
        "acp",
        json!({"command": format!("{TESTS}/acp_agent.sh"), "env": env, "authMethod": method}),
    )
}

fn it_gets_our_tools_is_reminded_and_resumes(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let task = co.task(&agent(&co, json!({"COST": "0.25"}), "key"));
    let _worker = worker(&co, &[]);
    let [first] = first_runs(&co);
    assert_eq!(
        (&first["status"], co.status("issues", &task)),
        (&json!("succeeded"), "done".into()),
        "{}",
        co.output(&first)
    );
    assert!(
        co.output(&first).contains("Turn 2\n> finish_task {\"result\":\"Fine.\"}\n< ACM-1 is handed in.")
    );

    co.board.edit("issues", &task, json!({"status": "todo", "reopen": true})).ok();
    let [_, second] = first_runs(&co);
    let said = Vec::from_iter(entries(&co, &second, "text").iter().map(|entry| entry["text"].clone()));
    assert_eq!(said, ["Turn 3", "Turn 4"]);
    assert_eq!([&first["usageJson"]["costCents"], &second["usageJson"]["costCents"]], [50, 50]);
    assert!(co.findings("unknown_spend").is_empty());
}

fn spend_that_it_does_not_tell_is_unknown(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.task(&agent(&co, json!({}), "key"));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert!(co.output(&run).ends_with("$ acp-default: tokens and cost unknown\n"));
    assert_eq!(co.board.get(&co.at("costs/summary"))["unmeteredRuns"], 1);
    assert_says(&co.finding("unknown_spend")["message"], "`acp-default`");
}

fn what_is_no_agent_or_has_no_login_is_named_and_loses_no_task(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let program = |name, config| {
        (agent_on(&co, name, "acp", config), "does not answer as an agent of the Agent Client Protocol")
    };
    for (agent, words) in [
        program("Echo", json!({"command": "cat"})),
        program("Gone", json!({"command": "ls", "args": ["/"]})),
        program("Silent", json!({"command": "sleep", "args": ["600"], "timeoutSec": 1})),
        (agent(&co, json!({}), ""), "has no login"),
        (agent_on(&co, "Absent", "gemini_local", json!({})), "npm install -g @google/gemini-cli"),
    ] {
        let task = co.task(&agent);
        assert_says(&reaches(&co, "agents", &agent, "error")["errorReason"], words);
        let why = co.board.get(&format!("/issues/{}/why", id(&task)));
        assert_says(&why["message"], agent["name"].as_str().unwrap());
        assert_eq!(why["state"], "stalled");
    }
}

on_every_link!(
    it_gets_our_tools_is_reminded_and_resumes,
    spend_that_it_does_not_tell_is_unknown,
    what_is_no_agent_or_has_no_login_is_named_and_loses_no_task,
);
