//! One story, from a goal to its achievement, told through each adapter that a model drives.

use std::process::Command;

use crate::prelude::*;
use crate::workspaces::{git, repository};

const KEY: &str = "dummy-key-of-the-tests";

/// What a model that follows its prompts would do. It goes by nothing but the prompt and its tools' answers.
fn script(turn: &Turn) -> Answer {
    let asks = |words: &str| turn.prompt.split("## What to do now").last().unwrap().contains(words);
    let task_is = |title: &str| {
        turn.prompt
            .split("## The task\n\n")
            .nth(1)
            .is_some_and(|task| task.lines().next().unwrap().contains(title))
    };
    let call = Answer::Call;
    let steps = if asks("Propose a strategy") {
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
        let has_files = turn.prompt.contains("git worktree");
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
fn unless_stalled(co: &TestServer, what: &str, probe: impl Fn() -> Option<Value>) -> Value {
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
fn tell(co: &TestServer, model: &Model, adapter: &str, worker: &mut Command) -> Value {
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
    let runs = co.runs();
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

/// With the real program, from the folder that `.ci/agents` has installed it in.
fn through_a_real_program(
    adapter: &str,
    point_at: impl FnOnce(&mut Command, &std::path::Path, &Model),
) -> (TestServer, Model) {
    let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        devices.contains("lo:") && routes.lines().count() <= 1,
        "run this with .ci/agents, which cuts off the network"
    );
    let programs = std::env::var("CODING_AGENTS_PATH").unwrap();

    let co = TestServer::in_real_time(TestDatabase::new(Engine::Sqlite).unwrap());
    let (model, home) = (Model::start(&co, script), co.database.folder().join("home"));
    std::fs::create_dir(&home).unwrap();
    let mut worker = worker_command(&co);
    point_at(worker.env("PATH", format!("{programs}:/usr/bin:/bin")).env("HOME", &home), &home, &model);
    let task = tell(&co, &model, adapter, &mut worker);

    let branch = task["branch"].as_str().unwrap();
    assert_eq!(branch, "paperclip/acm-1-write-the-greeting-touch-owned");
    assert_eq!(
        git(&co.database.folder().join("source"), &["show", &format!("{branch}:greeting.txt")]),
        "hello"
    );
    let resumed = |turn: &Turn| turn.body.to_string().matches("# This wake-up").count() > 1;
    assert!(model.turns().iter().any(resumed), "no conversation was taken up again");
    let leaks = Command::new("grep").args(["-rlE", "pcp_[0-9a-f]{48}"]).arg(&home).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&leaks.stdout), "", "a run's token is on disk");
    (co, model)
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn through_the_real_claude_code() {
    let (co, model) = through_a_real_program("claude_local", |worker, _, model| {
        worker.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY);
    });
    // Its default model costs 400, 20 and 2000 cents for a million tokens of input, cached input and output.
    let spent = co.board.get(&co.at("costs/summary"))["spendCents"].as_f64().unwrap();
    assert!((spent - 0.504 * model.turns().len() as f64).abs() < 1e-4, "{spent}");
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn through_the_real_codex() {
    let (co, model) = through_a_real_program("codex_local", |worker, home, model| {
        let config = format!(
            r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
otel.metrics_exporter = "none"
model_providers.scripted = {{ name = "scripted", base_url = "{}/v1", env_key = "CODEX_API_KEY", wire_api = "responses" }}
"#,
            model.url
        );
        std::fs::create_dir(home.join(".codex")).unwrap();
        std::fs::write(home.join(".codex/config.toml"), config).unwrap();
        worker.env("CODEX_API_KEY", KEY);
    });
    // Only its journal names the model, and tells of each call by itself.
    let costs = co.board.list(&co.at("costs/by-provider"));
    assert_eq!(
        (costs.len(), &costs[0]["model"], &costs[0]["costCents"]),
        (1, &json!("gpt-6.3-astra"), &Value::Null)
    );
    assert!(
        co.runs().iter().map(|run| entries(&co, run, "usage").len()).sum::<usize>() >= model.turns().len()
    );
}

on_both_engines!(through_chat_completions, through_anthropics_messages,);
