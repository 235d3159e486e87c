//! `paperclip doctor`, on a machine that has only the programs and the home which a test gives it.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use paperclip_testkit::{BOARD_TOKEN, Value, dead_url, json, new_lease};

use crate::{Printed, Shell, says};

const SECRET: &str = "sk-never-shown";

struct Machine {
    sh: Shell,
}

impl Machine {
    fn new() -> Self {
        let machine = Self { sh: Shell::new() };
        machine.install("git", "git version 2.39.5 (Apple Git-154)");
        machine
    }

    fn at(&self, path: &str) -> PathBuf {
        self.sh.database.home().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        std::fs::write(self.at(path), text).unwrap();
    }

    /// A link, since a script that was just written cannot be run while another test is starting a process.
    fn install(&self, program: &str, version: &str) {
        self.write(&format!("bin/{program}.version"), &format!("{version}\n"));
        symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/stand_in.sh"), self.at("bin").join(program))
            .ok();
    }

    fn hire(&self, name: &str, adapter: &str, config: Value) -> Value {
        self.sh.agent_with(name, None, json!({"adapterType": adapter, "adapterConfig": config}))
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.sh.command(&[&["doctor"], flags].concat());
        command.env("PATH", self.at("bin")).env("HOME", self.at(""));
        command
    }

    fn report(&self, variables: &[(&str, &str)]) -> Report {
        let outcome = Printed::of(self.command(&["--json"]).envs(variables.iter().copied()), b"");
        assert!(!format!("{outcome:?}").contains(SECRET), "{outcome:?}");
        let report: Value = outcome.stdout.parse().unwrap();
        assert_eq!(outcome.code, Some(if report["ok"] == true { 0 } else { 1 }), "{outcome:?}");
        Report(report)
    }
}

struct Report(Value);

impl Report {
    /// `words` are in its message or its fix.
    #[track_caller]
    fn has(&self, name: &str, level: &str, words: &[&str]) -> &Self {
        let check = self.0["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
        assert!(check.is_some_and(|check| check["level"] == level), "{name} is not {level} in {:#}", self.0);
        says(&check.unwrap().to_string(), words);
        self
    }

    #[track_caller]
    fn passes(&self, expected: bool) {
        assert_eq!(self.0["ok"], expected, "{:#}", self.0);
    }
}

#[test]
fn what_no_agent_needs_fails_nothing() {
    let machine = Machine::new();
    machine.install("codex", "codex-cli 0.177.3");
    let printed = Printed::of(&mut machine.command(&[]), b"").ok();
    says(
        &printed,
        &[
            concat!("✓ Server: Version ", env!("CARGO_PKG_VERSION")),
            "✓ Token: The server accepts it.",
            "✓ Sandbox: It works",
            "✓ git: Version 2.39.5 is at",
            "· Claude Code: `claude` is not on the PATH. No agent here needs it.",
            "✓ Codex: Version 0.177.3 is at",
            "! Codex login: There is none.",
            "→ Run `codex login`, or start the worker with CODEX_API_KEY set.",
            "· Hermes:",
        ],
    );
}

#[test]
fn each_fix_leads_from_a_missing_program_to_a_login() {
    let machine = Machine::new();
    machine.hire("Ada", "claude_local", json!({}));
    Printed::of(&mut machine.command(&[]), b"").fails(1, "1 check failed.");
    machine.report(&[]).has("Claude Code", "error", &["The agent Ada needs it", "npm install -g"]);

    machine.install("claude", "broken");
    machine.report(&[]).has("Claude Code", "error", &["--version` fails", "Install it again"]);

    machine.install("claude", "2.1.358 (Claude Code)");
    machine.write(".claude/.credentials.json", r#"{"mcpOAuth": {}}"#);
    let report = machine.report(&[("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN)]);
    report.has("Claude Code", "ok", &["Version 2.1.358"]).has(
        "Claude Code login",
        "error",
        &["Run `claude`"],
    );
    let calls = std::fs::read_to_string(machine.at("bin/claude.calls")).unwrap();
    assert!(calls.ends_with("--version\nauth status\n") && !calls.contains(BOARD_TOKEN), "{calls}");

    machine.write("bin/claude.keychain", "");
    machine.report(&[]).has("Claude Code login", "error", &["keychain", "claude setup-token"]);
    let report = machine.report(&[("CLAUDE_CODE_OAUTH_TOKEN", SECRET)]);
    report.has("Claude Code login", "ok", &["CLAUDE_CODE_OAUTH_TOKEN is set"]).passes(true);

    machine
        .write(".claude/.credentials.json", &json!({"claudeAiOauth": {"accessToken": SECRET}}).to_string());
    machine.report(&[]).has("Claude Code login", "ok", &[".credentials.json"]).passes(true);
}

#[test]
fn an_agents_own_settings_say_what_it_needs() {
    let machine = Machine::new();
    for program in ["claude", "codex", "gemini", "own"] {
        machine.install(program, "1.2.3");
    }
    machine.write("bin/claude.keychain", "");
    machine.hire("Guarded", "claude_local", json!({"sandbox": "guarded"}));
    machine.hire("Keyed", "codex_local", json!({"env": {"CODEX_API_KEY": SECRET}}));
    machine.hire("Gem", "gemini_local", json!({}));
    machine.hire("Own", "process", json!({"command": "own"}));
    machine
        .report(&[])
        .has("Claude Code login", "warning", &["keychain"])
        .has("Codex login", "ok", &["a key of its own"])
        .has("Gemini CLI login", "warning", &["GEMINI_API_KEY"])
        .passes(true);
    assert!(!machine.at("bin/own.calls").exists());

    machine.write(".gemini/oauth_creds.json", &json!({"access_token": SECRET}).to_string());
    machine.hire("Lost", "process", json!({"command": "no-such-program"}));
    machine.hire("Spare", "gemini_local", json!({"fallback": {"adapterType": "qwen_local"}}));
    machine
        .report(&[])
        .has("Gemini CLI", "ok", &["2 agents need it"])
        .has("Gemini CLI login", "ok", &["oauth_creds.json"])
        .has("Agent Lost", "error", &["`no-such-program` was not found"])
        .has("Qwen Code", "error", &["The agent Spare needs it"]);
}

#[test]
fn a_program_that_another_machines_worker_has_is_not_needed_here() {
    let machine = Machine::new();
    let agent = machine.hire("Ada", "claude_local", json!({}));
    machine.sh.board.edit("agents", &agent, json!({"pool": "builds"})).ok();
    let mut lease = new_lease(&["builds"], Duration::from_secs(600));
    lease.ready_adapters = vec![paperclip_core::control::AdapterType::ClaudeLocal];
    machine.sh.renew(&lease);
    machine.report(&[]).has("Claude Code", "error", &["Ada"]);

    machine.sh.worker_token(&["builds"]);
    machine.sh.database.sql("UPDATE workers SET token_id = (SELECT id FROM worker_tokens)").unwrap();
    machine.report(&[]).has("Claude Code", "unused", &[]).passes(true);
}

#[test]
fn git_has_to_be_new_enough_once_a_project_has_files() {
    let machine = Machine::new();
    machine.install("git", "git version 2.9.5");
    machine.report(&[]).has("git", "warning", &["2.9.5", "too old", "2.38 or later"]).passes(true);

    let project = json!({"name": "Site", "workspace": {"cwd": "/srv/site"}});
    machine.sh.board.post(&machine.sh.at("projects"), project).ok();
    machine.report(&[]).has("git", "error", &["The project Site needs it"]);
    machine.install("git", "git version 2.38.0");
    machine.report(&[]).has("git", "ok", &["2.38.0"]).passes(true);
    std::fs::remove_file(machine.at("bin/git")).unwrap();
    machine.report(&[]).has("git", "error", &["not on the PATH"]);
}

#[test]
fn with_no_server_or_token_it_says_so_and_checks_the_rest() {
    let machine = Machine::new();
    let report = machine.report(&[("PAPERCLIP_API_URL", &dead_url())]);
    report.has("Server", "error", &["Start it with `paperclip-server`"]).has("git", "ok", &[]).passes(false);

    let report = machine.report(&[("PAPERCLIP_BOARD_TOKEN", SECRET)]);
    report.has("Server", "ok", &[]).has("Token", "error", &["--token"]).passes(false);

    let report = machine.report(&[("PAPERCLIP_DATA_DIR", machine.at("empty").to_str().unwrap())]);
    report.has("Token", "error", &["--data-dir"]).passes(false);
}
