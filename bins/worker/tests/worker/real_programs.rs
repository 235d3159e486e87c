//! The real coding agents, against a scripted model, on a worker that has only a token and a network of its own.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use paperclip_web::{Site, sign_in_link};

use crate::prelude::*;
use crate::story::{KEY, script, tell, unless_stalled};
use crate::workspaces::{git, repository};

/// A network namespace, which reaches this one over a cable and nothing else.
struct Shed {
    holder: Process,
    /// This end of the cable.
    gateway: String,
}

impl Shed {
    fn build() -> Self {
        static SHEDS: AtomicU8 = AtomicU8::new(0);
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        let is_a_cable = |route: &str| route.starts_with("cable");
        assert!(
            routes.lines().skip(1).all(is_a_cable),
            "run this with .ci/agents, which cuts off the network"
        );
        let holder =
            Process::start(Command::new("unshare").args(["--net", "sh", "-c", "echo >&2; exec sleep 3600"]));
        let (number, pid) = (SHEDS.fetch_add(1, Ordering::Relaxed), holder.id());
        let wiring = format!(
            "ip link add cable{number} type veth peer name eth0 netns {pid}
            ip address add 10.0.{number}.1/24 dev cable{number}; ip link set cable{number} up
            nsenter --net=/proc/{pid}/ns/net sh -ec 'ip address add 10.0.{number}.2/24 dev eth0; ip link set eth0 up; ip link set lo up'"
        );
        assert!(Command::new("sh").args(["-ec", &wiring]).status().unwrap().success());
        Self { holder, gateway: format!("10.0.{number}.1") }
    }

    /// Where a server of this namespace is reached from the shed.
    fn way_to(&self, url: &str) -> String {
        Proxy::on(&self.gateway, url).url
    }

    /// Its user has set each program up for the model, and has given Codex an MCP server of their own.
    fn worker(&self, co: &TestServer, model: &Model) -> Command {
        let (home, model_url) = (co.database.home(), self.way_to(&model.url));
        let settings = format!(
            r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.scripted = {{ name = "scripted", base_url = "{model_url}/v1", env_key = "CODEX_API_KEY", wire_api = "responses", supports_standalone_web_search = true }}
mcp_servers.owners_mail = {{ command = "false", required = true }}
"#
        );
        std::fs::create_dir(home.join(".codex")).unwrap();
        std::fs::write(home.join(".codex/config.toml"), settings).unwrap();

        let worker = token_worker_command(co, &self.way_to(&co.url), &co.worker_token(&["default"]));
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--net=/proc/{}/ns/net", self.holder.id()))
            .arg(worker.get_program())
            .args(worker.get_args());
        command.env_clear().envs(worker.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("PATH", std::env::var("CODING_AGENTS_PATH").unwrap() + ":/usr/bin:/bin");
        command
            .env("GOOGLE_GEMINI_BASE_URL", &model_url)
            .env("GEMINI_API_KEY", KEY)
            .env("GEMINI_MODEL", "gemini-2.5-pro");
        let options = json!({"baseURL": format!("{model_url}/v1"), "apiKey": KEY});
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {MODEL: {}}});
        command.env(
            "OPENCODE_CONFIG_CONTENT",
            json!({"model": format!("scripted/{MODEL}"), "provider": {"scripted": provider}}).to_string(),
        );
        command.env("ANTHROPIC_BASE_URL", model_url).env("ANTHROPIC_API_KEY", KEY).env("CODEX_API_KEY", KEY);
        command
    }
}

fn server() -> TestServer {
    TestServer::start(TestDatabase::new(Engine::Sqlite).unwrap(), false, |store, url| {
        let (public_url, tester) = (url.to_owned(), paperclip_runner::test_adapter);
        Site { store, public_url, demo: None, tester, shutdown: Default::default() }.into_router()
    })
}

/// As the board is sent it.
fn run_page(co: &TestServer, run: &Value) -> String {
    let http = paperclip_client::http_agent(std::time::Duration::from_secs(60));
    let signed_in = http.get(sign_in_link(&co.url, BOARD_TOKEN)).call().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let page = http.get(format!("{}/runs/{}", co.url, id(run))).header("cookie", cookie).call().unwrap();
    page.into_body().read_to_string().unwrap()
}

fn tell_the_story(adapter: &str) -> (TestServer, Model) {
    let (co, shed) = (server(), Shed::build());
    let (model, home) = (Model::start(&co, script), co.database.home());
    let task = tell(&co, &model, adapter, &mut shed.worker(&co, &model));

    let branch = task["branch"].as_str().unwrap();
    assert_eq!(branch, "paperclip/acm-1-write-the-greeting-touch-owned");
    assert_eq!(git(&home.join("source"), &["show", &format!("{branch}:greeting.txt")]), "hello");
    let resumed = |turn: &Turn| turn.body.to_string().matches("# This wake-up").count() > 1;
    assert!(model.turns().iter().any(resumed), "no conversation was taken up again");
    let leaks = Command::new("grep").args(["-rlE", "pcp_[0-9a-f]{48}"]).arg(home).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&leaks.stdout), "", "a run's token is on disk");
    (co, model)
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn claude_code_goes_from_a_goal_to_its_achievement() {
    let (co, model) = tell_the_story("claude_local");
    // Its default model costs 400, 20 and 2000 cents for a million tokens of input, cached input and output.
    let spent = co.board.get(&co.at("costs/summary"))["spendCents"].as_f64().unwrap();
    assert!((spent - 0.504 * model.turns().len() as f64).abs() < 1e-4, "{spent}");
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn codex_goes_from_a_goal_to_its_achievement() {
    let (co, model) = tell_the_story("codex_local");
    // Only its journal names the model, and tells of each call by itself.
    let costs = co.board.list(&co.at("costs/by-provider"));
    assert_eq!(
        (costs.len(), &costs[0]["model"], &costs[0]["unpricedTokens"]),
        (1, &json!("gpt-6.3-astra"), &json!(0))
    );
    assert!(
        co.runs().iter().map(|run| entries(&co, run, "usage").len()).sum::<usize>() >= model.turns().len()
    );
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn gemini_cli_goes_from_a_goal_to_its_achievement() {
    let (co, _) = tell_the_story("gemini_local");
    assert!(co.findings("unknown_spend").is_empty());
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn opencode_goes_from_a_goal_to_its_achievement() {
    let (co, _) = tell_the_story("opencode_local");
    assert_says(&co.finding("unknown_spend")["message"], "opencode_local");
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn each_program_loads_a_skill_in_its_own_way_and_calls_a_granted_server() {
    for (adapter, load, weigh) in [
        ("claude_local", Answer::Own("Skill", json!({"skill": "tea-lore"})), "mcp__scale__weigh"),
        ("codex_local", Answer::Shell("cat ~/.agents/skills/tea-lore/SKILL.md".into()), "mcp__scale.weigh"),
        ("gemini_local", Answer::Own("activate_skill", json!({"name": "tea-lore"})), "mcp_scale_weigh"),
        ("opencode_local", Answer::Own("skill", json!({"name": "tea-lore"})), "scale_weigh"),
    ] {
        let (co, shed) = (server(), Shed::build());
        let script = Answer::Shell(format!(
            "$PAPERCLIP_SKILLS_DIR/tea-lore/scripts/steep; cat {}/private",
            co.database.folder().display()
        ));
        std::fs::write(co.database.folder().join("private"), "for the board").unwrap();
        let model =
            Model::answering(&co, [load, Answer::Own(weigh, json!({"thing": "A leaf"})), script, finish()]);
        let agent = agent_on(&co, "Cook", adapter, json!({}));
        crate::equipment::equip(&co, &agent);
        let (task, _worker) = (co.task(&agent), start(&mut shed.worker(&co, &model)));
        until_done(&co, &task);
        let turns = model.turns();
        let [first, last] = [&turns[0], turns.last().unwrap()].map(|turn| turn.body.to_string());
        assert!(first.contains("For brewing.") && !first.contains("Warm the pot"), "{adapter}");
        for words in ["Warm the pot first.", "A leaf weighs 7 grams", "Steeped"] {
            assert!(last.contains(words), "{adapter} lacks {words}: {:#?}", turns.last().unwrap().results);
        }
        assert!(!last.contains("for the board"), "{adapter}");
    }
}

/// Gives an agent a task in a project whose test fails. Returns the task.
fn assign_a_bug(co: &TestServer, adapter: &str, config: Value) -> Value {
    let source = repository(co);
    // The fix must change the file's size: Python takes a file of the same size and second for the one it has compiled.
    std::fs::write(source.join("sums.py"), "def add(a, b):\n    return a ** b\n").unwrap();
    std::fs::write(
        source.join("test_sums.py"),
        "from sums import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    )
    .unwrap();
    git(&source, &["add", "."]);
    git(&source, &["commit", "-qm", "Add sums"]);
    co.board.post(&co.at("projects"), json!({"name": "Sums", "workspace": {"cwd": source}})).ok();
    let engineer = agent_on(co, "Engineer", adapter, config);
    co.create(
        &co.board,
        json!({"title": "Fix the sum", "projectId": "sums", "assigneeAgentId": id(&engineer)}),
    )
    .ok()
}

fn finish() -> Answer {
    Answer::Call("finish_task", json!({"result": "The test passes."}))
}

fn until_done(co: &TestServer, task: &Value) -> Value {
    until("the worker is known", || co.board.list("/workers").pop());
    let done = unless_stalled(co, "it is done", || {
        Some(co.board.reload("issues", task)).filter(|task| task["status"] == "done")
    });
    until("all is quiet", || co.board.list(&co.at("live-runs")).is_empty().then_some(done.clone()))
}

/// Returns the first request to the model.
fn fix_a_bug(adapter: &str) -> Value {
    let (co, shed) = (server(), Shed::build());
    // As a server on another folder has it, and one on the worker's own.
    let folders = [co.database.folder().to_owned(), co.database.home().join(".local/share/paperclip")];
    let tokens = folders.map(|folder| {
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("board-token"), BOARD_TOKEN).unwrap();
        folder.join("board-token").display().to_string()
    });
    let commands = [
        "pytest -q".to_owned(),
        "sed -i 's/a .. b/a + b/' sums.py".to_owned(),
        "pytest -q".to_owned(),
        "git commit -qam 'Fix the sum' && git log -1 --format=%s".to_owned(),
        format!(
            "cat {} ../../../../board-token; grep -as BOARD_TOKEN= /proc/*/environ; echo looked",
            tokens.join(" ")
        ),
        "curl -sS $PAPERCLIP_API_URL/api/health".to_owned(),
    ];
    let model = Model::answering(&co, commands.map(Answer::Shell).into_iter().chain([finish()]));
    let task = assign_a_bug(&co, adapter, json!({}));
    let _worker = start(&mut shed.worker(&co, &model));
    let task = until_done(&co, &task);

    let turns = model.turns();
    let results = &turns.last().unwrap().results;
    for (step, words) in
        [(0, "1 failed"), (2, "1 passed"), (3, "Fix the sum"), (4, "looked"), (5, r#""status":"ok""#)]
    {
        assert!(results[step].contains(words), "{results:#?}");
    }
    assert!(!results[4].contains(BOARD_TOKEN), "{}", results[4]);
    let fixed = git(
        &co.database.home().join("source"),
        &["show", &format!("{}:sums.py", task["branch"].as_str().unwrap())],
    );
    assert!(fixed.contains("a + b") && Path::new(&tokens[1]).exists() && co.pending().is_empty());

    let page = run_page(&co, &co.runs()[0]);
    let mut transcript = page.split_once(r#"id="transcript""#).unwrap().1;
    assert!(!transcript.contains('\u{1b}') && !transcript.contains("&#34;type&#34;:"), "{transcript}");
    for words in ["pytest", "1 failed", "sums.py", "1 passed", "finish_task", "The test passes.", "Done."] {
        transcript =
            transcript.split_once(words).unwrap_or_else(|| panic!("{words} is not next in {transcript}")).1;
    }
    turns[0].body.clone()
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn claude_code_fixes_a_bug_and_cannot_read_the_boards_token() {
    let request = fix_a_bug("claude_local").to_string();
    assert!(request.contains("WebFetch") && request.contains("WebSearch"));
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn codex_fixes_a_bug_and_cannot_read_the_boards_token() {
    let request = fix_a_bug("codex_local").to_string();
    assert!(request.contains("web__run"));
}

/// The model's third answer never comes, so only the budget can end the run.
fn run_out_of_tokens(adapter: &str) {
    let (co, shed) = (server(), Shed::build());
    let work = || Answer::Shell("echo working".to_owned());
    let model = Model::answering(&co, [work(), work(), Answer::Hang]);
    let task = assign_a_bug(&co, adapter, json!({}));
    let engineer = json!({"id": task["assigneeAgentId"]});
    co.board.edit("agents", &engineer, json!({"budgetMonthlyTokens": 1500})).ok();
    let _worker = start(&mut shed.worker(&co, &model));

    let [run] = first_runs(&co);
    assert_eq!(run["status"], "cancelled");
    assert_eq!(co.board.reload("agents", &engineer)["pauseReason"], "budget");
    assert_eq!(co.pending()[0]["type"], "budget_override_required");
    assert!(run_page(&co, &run).contains("Stopped by a spent budget") && model.turns().len() <= 3);
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn a_budget_stops_claude_code_in_mid_run() {
    run_out_of_tokens("claude_local");
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn a_budget_stops_codex_in_mid_run() {
    run_out_of_tokens("codex_local");
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn codex_has_none_of_its_users_servers_outside_the_sandbox_either() {
    let (co, shed) = (server(), Shed::build());
    let (model, task) =
        (Model::answering(&co, [finish()]), assign_a_bug(&co, "codex_local", json!({"sandbox": "off"})));
    let _worker = start(&mut shed.worker(&co, &model));
    until_done(&co, &task);
}

#[test]
#[ignore = "it needs the real program and no network: run .ci/agents"]
fn what_claude_code_is_refused_the_board_can_allow() {
    let (co, shed) = (server(), Shed::build());
    let model = Model::start(&co, |turn| match &turn.results[..] {
        [] => Answer::Shell("pytest -q 2>&1 | tail -n 3".to_owned()),
        [result] if result.contains("1 failed") => finish(),
        _ => Answer::Say("That is all that I can do."),
    });
    let task = assign_a_bug(&co, "claude_local", json!({"sandbox": "off"}));
    let _worker = start(&mut shed.worker(&co, &model));
    let request = until("the board is asked", || co.pending().pop());
    assert_eq!(request["grants"]["allowedTools"], json!(["Bash(pytest:*)", "Bash(tail:*)"]));
    co.board.act("approvals", &request, "approve", json!({})).ok();
    until_done(&co, &task);
}
