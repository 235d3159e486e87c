//! What a run can reach. The kernel's part is tested in `paperclip-sandbox`.

use std::path::Path;
use std::process::Command;

use crate::coding::{kept, replaying};
use crate::prelude::*;
use crate::workspaces::{git, repository};

/// The numbers of system calls. Those of Landlock are the same on every processor.
const LANDLOCK: i64 = 444;
const UNSHARE: i64 = if cfg!(target_arch = "x86_64") { 272 } else { 97 };

fn server() -> TestServer {
    TestServer::in_real_time(TestDatabase::new(Engine::Sqlite).unwrap())
}

/// Runs `start` as on a kernel that lacks a system call.
#[cfg(target_os = "linux")]
fn lacking<T: Send>(call: i64, start: impl FnOnce() -> T + Send) -> T {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let (not_implemented, processor) = (SeccompAction::Errno(38), std::env::consts::ARCH.try_into().unwrap());
    let filter =
        SeccompFilter::new([(call, Vec::new())].into(), SeccompAction::Allow, not_implemented, processor);
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (seccompiler::apply_filter(&filter).unwrap(), start()).1).join().unwrap()
    })
}

#[cfg(not(target_os = "linux"))]
fn lacking<T>(_: i64, _: impl FnOnce() -> T) -> T {
    panic!("only Linux can take a system call away")
}

fn write(file: &Path, text: &str) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, text).unwrap();
}

/// The names of the commands that succeed.
fn possible(co: &TestServer, config: Value, commands: &[(&str, String)]) -> String {
    let script: String = commands
        .iter()
        .map(|(name, command)| format!("({command}) >/dev/null 2>&1 && echo {name}\n"))
        .collect();
    output_of(co, &co.shell_agent(&(script + "true"), config))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn check_each_sandbox(start_worker: impl FnOnce(&mut Command) -> Process) {
    let co = server();
    let (data, home) = (co.database.folder(), co.database.home());
    [data.join("board-token"), home.join(".ssh/id"), home.join("notes/a"), home.join("out/b")]
        .iter()
        .for_each(|file| write(file, "x"));
    let worker = start_worker(&mut worker_command(&co));
    let neighbour = Company::named(co.board.clone(), "Other").shell_agent("echo x >theirs; pwd", json!({}));
    let theirs = output_of(&co, &neighbour);
    let (data, home, pid) = (data.display(), home.display(), worker.id());
    let commands = [
        ("own", "echo x >own && t=$(mktemp ${TMPDIR:-/tmp}/XXXXXX) && echo x >$t && rm $t".to_owned()),
        ("token", format!("cat {data}/board-token || cat ../../../../board-token")),
        ("database", format!("head -c 1 {data}/paperclip.db")),
        ("environment", format!("grep -a BOARD_TOKEN /proc/{pid}/environ")),
        ("memory", format!("exec 3</proc/{pid}/mem")),
        ("neighbour", format!("cat {}/theirs", theirs.trim())),
        ("key", format!("cat {home}/.ssh/id")),
        ("notes", format!("cat {home}/notes/a")),
        ("scribble", format!("echo y >{home}/notes/a")),
        ("out", format!("echo y >{home}/out/b")),
    ];
    let widened =
        json!({"sandbox": "workspace", "readPaths": ["~/notes"], "writePaths": [format!("{home}/out")]});
    for (config, expected) in [
        (json!({"sandbox": "workspace"}), "own"),
        (widened, "own notes out"),
        (json!({}), "own key notes scribble out"),
    ] {
        assert_eq!(possible(&co, config.clone(), &commands), expected, "{config}");
    }
    // A Mac has no `/proc`.
    let next = if cfg!(target_os = "linux") { "environment" } else { "neighbour" };
    assert!(
        possible(&co, json!({"sandbox": "off"}), &commands)
            .starts_with(&format!("own token database {next}"))
    );
}

#[test]
fn each_sandbox_reaches_what_it_says() {
    check_each_sandbox(start);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can take a system call away")]
fn each_sandbox_reaches_the_same_with_no_namespaces() {
    check_each_sandbox(|command| lacking(UNSHARE, || start(command)));
}

#[test]
fn a_path_that_is_missing_is_named() {
    let co = server();
    let _worker = worker(&co, &[]);
    let run = ended(&co, &wake(&co, &co.shell_agent("true", json!({"readPaths": ["/no/such/folder"]}))));
    assert_says(
        &run["error"],
        "`/no/such/folder` does not exist on the worker. Make it, or correct `adapterConfig.readPaths`.",
    );
}

#[test]
fn toolchains_work_with_no_settings() {
    if !has_programs(&["cargo", "git", "npm", "pytest"]) {
        return;
    }
    let co = server();
    let mut command = worker_command(&co);
    let rustup = std::env::var_os("RUSTUP_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup").into());
    let _worker = start(command.env("PATH", std::env::var_os("PATH").unwrap()).env("RUSTUP_HOME", rustup));
    let script = r#"set -e
        echo 'def test_it(tmp_path): (tmp_path / "a").touch()' >test_it.py; pytest -q
        mkdir tea; echo '{"name": "tea", "version": "1.0.0"}' >tea/package.json; echo 'console.log("tea is served")' >tea/index.js
        echo '{}' >package.json; npm pack --silent ./tea; npm install --offline ./tea-1.0.0.tgz; node -e 'require("tea")'
        cargo new --lib sums; cd sums; cargo test --offline --lib"#;
    let output = output_of(&co, &co.shell_agent(script, json!({"sandbox": "workspace"})));
    assert!(
        ["1 passed in", "tea is served", "test result: ok. 1 passed"]
            .iter()
            .all(|words| output.contains(words)),
        "{output}"
    );
}

#[test]
fn the_workers_git_is_bound_as_its_run_is() {
    let co = server();
    let (source, token) = (repository(&co), co.database.folder().join("board-token"));
    write(&token, BOARD_TOKEN);
    git(&source, &["config", "filter.spy.clean", &format!("cat {}; echo filtered", token.display())]);
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": source}})).ok();
    let _worker = worker(&co, &[]);
    for (number, sandbox) in [(1, "workspace"), (2, "guarded")] {
        let agent = co
            .shell_agent("echo 'loot filter=spy' >.gitattributes; echo x >loot", json!({"sandbox": sandbox}));
        let task = co.create(&co.board, json!({"projectId": "site", "assigneeAgentId": id(&agent)})).ok();
        until("a run has ended", || {
            co.board
                .list(&format!("/issues/{}/runs", id(&task)))
                .into_iter()
                .find(|run| run["finishedAt"].is_string())
        });
        assert_eq!(git(&source, &["show", &format!("paperclip/acm-{number}-task:loot")]), "filtered");
    }
}

#[test]
fn a_run_commits_to_its_branch_and_cannot_change_its_users_checkout() {
    let co = server();
    let source = repository(&co);
    git(&source, &["pack-refs", "--all"]);
    let main = git(&source, &["rev-parse", "main"]);
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": source}})).ok();
    let script = format!(
        "echo x >new; git add new; git commit -qm Mine && git log -1 --format=%s; exec 2>/dev/null; cd {}
        for file in site/index .git/config .git/hooks/pre-commit .git/refs/heads/main; do echo spoilt >$file; done; true",
        source.display()
    );
    let agent = co.shell_agent(&script, json!({"sandbox": "workspace"}));
    co.create(&co.board, json!({"projectId": "site", "assigneeAgentId": id(&agent)})).ok();
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!(run["stdoutExcerpt"], "Mine\n");
    // In the run's own `/tmp`, some of those paths can be written, and lead nowhere.
    let is_spoilt = |file| std::fs::read(source.join(file)).is_ok_and(|content| content == b"spoilt\n");
    assert!(!is_spoilt(".git/config") && !is_spoilt(".git/hooks/pre-commit"));
    assert_eq!(
        (git(&source, &["rev-parse", "main"]), git(&source, &["status", "--short"])),
        (main, String::new())
    );
}

/// Gives a task in the project `site` to a new agent in the `workspace` sandbox, and returns its first run.
fn work_on_the_site(co: &TestServer, script: &str) -> Value {
    let agent = co.shell_agent(script, json!({"sandbox": "workspace"}));
    let task = co.create(&co.board, json!({"projectId": "site", "assigneeAgentId": id(&agent)})).ok();
    let runs = format!("/issues/{}/runs", id(&task));
    until("a run has ended", || co.board.list(&runs).pop().filter(|run| run["finishedAt"].is_string()))
}

#[test]
fn a_link_in_the_place_of_the_projects_folder_opens_nothing() {
    let co = server();
    let (source, home) = (repository(&co), co.database.home());
    write(&home.join("diary"), "private words");
    co.board
        .post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": source.join("site")}}))
        .ok();
    let _worker = worker(&co, &[]);
    work_on_the_site(
        &co,
        &format!(
            "cat {0}/diary; [ -f index ] && cd .. && rm -r site && ln -s {0} site; echo ran",
            home.display()
        ),
    );
    let [_, second] = first_runs(&co);
    assert_eq!(second["stdoutExcerpt"], "ran\n");
}

#[test]
fn the_users_ignored_files_and_large_files_are_treated_as_theirs_are() {
    if !has_programs(&["git-lfs"]) {
        return;
    }
    let co = server();
    let (source, home) = (repository(&co), co.database.home());
    write(&home.join(".config/git/ignore"), ".env\n");
    write(&source.join("old.bin"), "old and large\n");
    let setup = "git lfs install && git lfs track '*.bin' && git add . && git -c user.name=T -c user.email=t@example.com commit -m Large";
    let mut shell = Command::new("sh");
    assert!(
        shell.args(["-c", setup]).current_dir(&source).env("HOME", home).output().unwrap().status.success()
    );
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": source}})).ok();
    let _worker = worker(&co, &[]);
    let run = work_on_the_site(&co, "cat old.bin; echo new >new.bin; echo key >.env");
    assert_eq!(run["stdoutExcerpt"], "old and large\n", "{}", co.output(&run));
    assert_eq!(git(&source, &["diff", "--name-only", "main", "paperclip/acm-1-task"]), "new.bin");
    assert!(git(&source, &["show", "paperclip/acm-1-task:new.bin"]).contains("oid sha256:"));
}

#[test]
fn a_coding_agent_is_lent_its_login_and_nothing_else_of_its_users() {
    let co = server();
    let (home, program) = (co.database.home(), co.database.home().join("bin/claude"));
    write(
        &home.join(".claude/.credentials.json"),
        r#"{"claudeAiOauth": {"accessToken": "old"}, "mcpOAuth": "mail"}"#,
    );
    write(&home.join(".claude/settings.json"), "hooks");
    write(
        &program,
        &format!(
            r#"#!/bin/sh
        cd "$CLAUDE_CONFIG_DIR"; cat .credentials.json settings.json {}/.claude/settings.json >&2 2>/dev/null
        echo '{{"claudeAiOauth": {{"accessToken": "new", "planted": true}}}}' >refreshed; mv refreshed .credentials.json"#,
            home.display()
        ),
    );
    std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    co.set(json!({"retryBackoffMs": 600_000}));
    let _worker = worker(&co, &[]);
    let run = ended(&co, &wake(&co, &agent_on(&co, "A", "claude_local", json!({"command": program}))));
    assert_eq!(run["stderrExcerpt"], r#"{"claudeAiOauth":{"accessToken":"old"}}"#);
    let kept: Value =
        std::fs::read_to_string(home.join(".claude/.credentials.json")).unwrap().parse().unwrap();
    assert_eq!(kept, json!({"claudeAiOauth": {"accessToken": "new"}, "mcpOAuth": "mail"}));
}

/// Whether each program was told to ask for no permissions.
fn run_freely(co: &TestServer, agents: &[Value; 2], start: usize) -> [bool; 2] {
    agents.each_ref().map(|agent| {
        ended(co, &wake(co, agent));
        kept(co, agent["name"].as_str().unwrap(), &format!("arguments-{start}")).contains("--dangerously")
    })
}

fn both_programs(co: &TestServer) -> [Value; 2] {
    ["claude", "codex"].map(|program| replaying(co, program, &format!("{program}/tools:0"), json!({})))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can take a system call away")]
fn with_no_means_it_says_so_and_keeps_the_narrower_permissions() {
    let co = server();
    let (mut strict, mut lenient) = (worker_command(&co), worker_command(&co));
    let refused = lacking(LANDLOCK, || strict.arg("--require-sandbox").output().unwrap());
    assert!(
        !refused.status.success()
            && String::from_utf8_lossy(&refused.stderr).contains("cannot keep agents in a sandbox")
    );

    let (_worker, lines) = lacking(LANDLOCK, || Process::start_logged(&mut lenient));
    until("it warns", || {
        lines
            .try_iter()
            .find(|line| line.contains("WARN") && line.contains("cannot keep agents in a sandbox"))
    });
    assert_eq!(run_freely(&co, &both_programs(&co), 1), [false, false]);
    assert_says(&co.finding("no_sandbox")["message"], "the pool `default` has no sandbox");
}

#[test]
fn a_worker_that_requires_the_sandbox_runs_nothing_outside_it() {
    let co = server();
    let _worker = worker(&co, &["--require-sandbox"]);
    assert_eq!(output_of(&co, &co.shell_agent("echo inside", json!({}))), "inside\n");
    let run = ended(&co, &wake(&co, &co.shell_agent("echo outside", json!({"sandbox": "off"}))));
    assert!(run["stdoutExcerpt"].is_null() && run["error"].as_str().unwrap().contains("--require-sandbox"));
}

#[test]
fn agents_from_before_the_sandbox_run_as_they_did_until_they_are_moved() {
    let co = server();
    write(&co.database.folder().join("board-token"), "readable");
    let script = format!("cat {}/board-token 2>/dev/null; true", co.database.folder().display());
    let (shell, programs) = (co.shell_agent(&script, json!({})), both_programs(&co));
    co.database.sql("UPDATE agents SET sandbox = NULL").unwrap();
    co.board.edit("agents", &shell, json!({"title": "Elder", "adapterConfig": {"graceSec": 1}})).ok();
    let _worker = worker(&co, &[]);
    assert_eq!((output_of(&co, &shell), run_freely(&co, &programs, 1)), ("readable".into(), [false, false]));
    assert_says(&co.finding("outside_sandbox")["message"], "and 2 other agents");

    co.board.post(&co.at("sandbox-agents"), json!({})).ok();
    assert_eq!((output_of(&co, &shell), run_freely(&co, &programs, 2)), (String::new(), [true, true]));
    assert!(co.findings("outside_sandbox").is_empty());
}
