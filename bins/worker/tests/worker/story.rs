//! One story, from a goal to its achievement, told through each adapter that a model drives.

use std::process::Command;

use crate::prelude::*;
use crate::workspaces::repository;

pub const KEY: &str = "dummy-key-of-the-tests";

/// What a model that follows its prompts would do. It goes by nothing but the prompt and its tools' answers.
pub fn script(turn: &Turn) -> Answer {
    let asks = |words: &str| turn.prompt.split("## What to do now").last().unwrap().contains(words);
    let task_is = |title: &str| {
        turn.prompt
            .split("## The task\n\n")
            .nth(1)
            .is_some_and(|task| task.lines().next().unwrap().contains(title))
    };
    let call = Answer::Call;
    let steps = if asks("Call `propose_strategy`") {
        vec![call("propose_strategy", json!({"summary": "Hire an engineer."}))]
    } else if asks("Your request was sent back") {
        assert!(turn.prompt.contains("<data from=the board>\nName a budget.\n</data>"));
        vec![call("propose_strategy", json!({"summary": "Hire an engineer, for 500 cents."}))]
    } else if asks("Carry out the strategy") && !turn.prompt.contains("\"Engineer\"") {
        let hire = json!({"name": "Engineer", "role": "engineer", "instructions": "Write tersely.", "budget_monthly_cents": 500});
        vec![call("request_hire", hire)]
    } else if asks("Your hire is approved") {
        vec![call(
            "delegate_task",
            json!({"assignee": "engineer", "title": "Write the greeting; $(touch owned)"}),
        )]
    } else if asks("Do the task") && task_is("Write the greeting") {
        let has_files = turn.prompt.contains("git clone");
        let folder = turn
            .body
            .to_string()
            .split("Primary working directory: ")
            .nth(1)
            .map(|rest| rest.split("\\n").next().unwrap().to_owned());
        let write = Answer::Write(
            folder.map_or("greeting.txt".to_owned(), |folder| format!("{folder}/greeting.txt")),
            "hello",
        );
        let hand_back = call("delegate_task", json!({"assignee": "CEO", "title": "You do it"}));
        let finish = call("finish_task", json!({"result": "The greeting is written."}));
        [hand_back].into_iter().chain(has_files.then_some(write)).chain([finish]).collect()
    } else if asks("Decide the request") {
        assert!(turn.prompt.contains("The greeting is written."));
        vec![call("decide_approval", json!({"decision": "approve", "note": "Good."}))]
    } else if asks("The last task under the goal has closed") {
        vec![call("achieve_goal", json!({}))]
    } else {
        vec![]
    };
    steps.get(turn.results.len()).cloned().unwrap_or(Answer::Say("Done."))
}

/// Fails, with every transcript, as soon as the company needs the board for anything else.
pub fn unless_stalled(co: &TestServer, what: &str, probe: impl Fn() -> Option<Value>) -> Value {
    until(what, || {
        let needs_us =
            |finding: &Value| finding["severity"] == "stalled" || finding["code"] == "awaiting_human";
        let stalled = co.board.list(&co.at("diagnosis")).into_iter().find(needs_us);
        if let Some(found) = probe() {
            return Some(found);
        }
        assert_eq!(
            stalled,
            None,
            "{}",
            co.runs().iter().map(|run| co.output(run)).collect::<Vec<_>>().join("---\n")
        );
        None
    })
}

fn decide(co: &TestServer, kind: &str, revision: u32, verdict: &str, note: &str) -> Value {
    let is_it = |request: &Value| request["type"] == kind && request["revision"] == revision;
    let request = unless_stalled(co, kind, || co.pending().into_iter().find(is_it));
    co.board.act("approvals", &request, verdict, json!({"decisionNote": note})).ok()
}

/// The CEO is given an adapter's name and nothing else. Returns the task.
pub fn tell(co: &TestServer, model: &Model, adapter: &str, worker: &mut Command) -> Value {
    let source = repository(co);
    let policy = json!({"trigger": "issue_resolved", "required_approver": "manager"});
    co.board.post(&co.at("approval-policies"), policy).ok();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Greet the world"})).ok();
    co.board
        .post(&co.at("projects"), json!({"name": "Site", "goalId": id(&goal), "workspace": {"cwd": source}}))
        .ok();
    co.agent_with("CEO", None, json!({"role": "ceo", "adapterType": adapter}));
    let _worker = start(worker);
    until("the worker is known", || co.board.list("/workers").pop());

    decide(co, "approve_ceo_strategy", 1, "request-revision", "Name a budget.");
    let strategy = decide(co, "approve_ceo_strategy", 2, "approve", "Go.");
    assert_eq!(strategy["payload"]["summary"], "Hire an engineer, for 500 cents.");
    let hire = decide(co, "hire_agent", 1, "approve", "Yes.");
    assert_eq!(hire["payload"]["adapterType"], adapter);
    unless_stalled(co, "it is achieved", || {
        Some(co.board.reload("goals", &goal)).filter(|goal| goal["status"] == "achieved")
    });
    until("all is quiet", || co.board.list(&co.at("live-runs")).is_empty().then_some(()));

    let [task] = <[_; 1]>::try_from(co.board.list(&co.at("issues"))).unwrap();
    assert_eq!((&task["status"], &task["result"]), (&json!("verified"), &json!("The greeting is written.")));
    let (skipped, runs): (Vec<_>, Vec<_>) = co.runs().into_iter().partition(|run| run["status"] == "skipped");
    assert!(!skipped.is_empty());
    assert!(runs.iter().all(|run| run["status"] == "succeeded"), "{runs:#?}");
    let refusals: Vec<_> = runs.iter().flat_map(|run| entries(co, run, "refusal")).collect();
    assert_eq!((refusals.len(), &refusals[0]["code"]), (1, &json!("delegation_cycle")));
    assert_says(&refusals[0]["text"], "do not delegate the work back to the agent that delegated it to you.");

    let turns = model.turns();
    assert!(turns.iter().all(|turn| turn.key == KEY && turn.body.to_string().contains("propose_strategy")));
    assert!(turns.iter().any(|turn| turn.body.to_string().contains("Write tersely.")));
    // Every call is charged exactly once, though the programs report totals for a whole conversation.
    let costs = co.board.list(&co.at("costs/by-agent"));
    let total = |field: &str| costs.iter().map(|row| row[field].as_u64().unwrap()).sum::<u64>();
    let calls = turns.len() as u64;
    // OpenCode counts only the last call of a turn, so it is not believed.
    let calls = if adapter == "opencode_local" { 0 } else { calls };
    assert_eq!(
        ["inputTokens", "cachedInputTokens", "outputTokens"].map(total),
        [1000 * calls, 200 * calls, 50 * calls]
    );
    task
}

fn through_chat_completions(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let model = Model::start(&co, script);
    tell(
        &co,
        &model,
        "llm",
        worker_command(&co).env("OPENAI_BASE_URL", &model.url).env("OPENAI_API_KEY", KEY),
    );
    assert!(
        model.turns().iter().all(|turn| turn.path == "/v1/chat/completions" && turn.body["model"] == MODEL)
    );
}

fn through_anthropics_messages(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let model = Model::start(&co, script);
    co.board.post(&co.at("secrets"), json!({"name": "ANTHROPIC_API_KEY", "value": KEY})).ok();
    tell(&co, &model, "llm", worker_command(&co).env("ANTHROPIC_BASE_URL", &model.url));
    assert!(model.turns().iter().all(|turn| turn.path == "/v1/messages"));
}

on_every_link!(through_chat_completions, through_anthropics_messages,);
