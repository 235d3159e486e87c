use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use paperclip_testkit::*;
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};

use crate::server;

pub fn start(command: &mut Command, database: &TestDatabase) -> (Process, String) {
    let process = Process::start(command.args(database.flags()).args([
        "--listen",
        "127.0.0.1:0",
        "--lease-seconds",
        "2",
    ]));
    let url = process.greeting.strip_prefix("Paperclip is listening on ").unwrap().to_owned();
    (process, url)
}

pub fn start_with_token(database: &TestDatabase) -> (Process, String) {
    start(server().env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN), database)
}

fn documented_agent() -> &'static str {
    let page = include_str!("../../../../docs/agents.md");
    let script = &page[page.find("#!/bin/sh").unwrap()..];
    &script[..script.find("```").unwrap()]
}

fn the_agent_in_the_docs_delegates_and_sums_up(database: TestDatabase) {
    if !has_programs(&["curl", "jq"]) {
        return;
    }
    let (_server, url) = start_with_token(&database);
    let co = Company::found(&url);
    let fields = json!({"adapterConfig": {"command": "sh", "args": ["-c", documented_agent()]}});
    let boss = co.agent_with("Boss", None, fields.clone());
    co.agent_with("Counter", Some(&boss), fields);
    let task = co
        .create(
            &co.board,
            json!({"assigneeAgentId": id(&boss), "description": "It's \"four\" $(words) long"}),
        )
        .ok();
    let result =
        until("the task is done", || co.board.reload("issues", &task)["result"].as_str().map(str::to_owned));
    assert_eq!(result, "Counter counted 4 words.");
    assert_eq!(co.runs().len(), 3);
}

fn a_crash_in_mid_run_loses_nothing(database: TestDatabase) {
    if !has_programs(&["curl", "jq"]) {
        return;
    }
    let (server, url) = start_with_token(&database);
    let mut co = Company::found(&url);
    co.set(json!({"retryBackoffMs": 1}));
    let agent = co.shell_agent("echo $$; sleep 600", json!({}));
    let tasks = [(); 5].map(|()| co.task(&agent));
    let pid = until("the agent prints", || {
        co.runs().first().map(|run| co.output(run)).filter(|output| output.ends_with('\n'))
    });
    co.board.edit("agents", &agent, json!({"adapterConfig": {"args": ["-c", documented_agent()]}})).ok();
    server.stop(Signal::KILL);
    until("the orphan is gone", || (!is_alive(&pid)).then_some(()));

    let (_server, url) = start_with_token(&database);
    co.board = Api::new(&url, Some(BOARD_TOKEN));
    until("every task is done", || {
        tasks.iter().all(|task| co.status("issues", task) == "done").then_some(())
    });
    assert_eq!(co.runs().len(), 6);
}

fn a_webhook_is_delivered_after_a_crash(database: TestDatabase) {
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    // Hangs up without answering.
    let next_attempt = || {
        let mut lines = BufReader::new(receiver.accept().unwrap().0).lines().map(Result::unwrap);
        lines.find_map(|line| line.strip_prefix("webhook-id: ").map(str::to_owned)).unwrap()
    };
    let (server, url) = start_with_token(&database);
    let co = Company::found(&url);
    let hook = co
        .board
        .post(&co.at("webhooks"), json!({"url": format!("http://{}/", receiver.local_addr().unwrap())}))
        .ok();
    co.board.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    let first = next_attempt();
    until("the failure is recorded", || {
        co.board.get(&format!("/webhooks/{}/deliveries", id(&hook)))[0]["lastError"].as_str().map(drop)
    });
    server.stop(Signal::KILL);

    let _server = start_with_token(&database);
    assert_eq!(next_attempt(), first);
}

#[test]
fn the_first_start_makes_a_private_token_that_later_starts_keep() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let file = database.folder().join("board-token");
    let (first, url) = start(&mut server(), &database);
    let token = std::fs::read_to_string(&file).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    Api::new(&url, Some(token.trim())).post("/companies", json!({"name": "Acme"})).ok();
    assert!(first.stop(Signal::INT).success());

    std::fs::write(&file, format!("\u{FEFF}{}\r\n\r\n", token.trim())).unwrap();
    let (_second, url) = start(&mut server(), &database);
    assert_eq!(Api::new(&url, Some(token.trim())).get("/companies")[0]["name"], "Acme");
}

#[test]
fn the_sign_in_link_is_printed_on_a_terminal_and_never_in_a_log() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let sign_in_line = |stderr: Stdio, printed: &mut dyn Read| {
        let mut command = server();
        command
            .args(database.flags())
            .args(["--listen", "127.0.0.1:0"])
            .env("PAPERCLIP_BOARD_TOKEN", "a+token");
        let mut child = command.stderr(stderr).spawn().unwrap();
        drop(command);
        let line =
            BufReader::new(printed).lines().map_while(Result::ok).find(|line| line.contains("Sign in"));
        child.kill().unwrap();
        child.wait().unwrap();
        line.unwrap()
    };

    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&screen, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&screen).unwrap();
    pty::unlockpt(&screen).unwrap();
    let (name, flags) = (pty::ptsname(&screen, []).unwrap(), OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC);
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    let shown = sign_in_line(terminal.into(), &mut std::fs::File::from(screen));
    assert!(
        shown.contains("Sign in: http://127.0.0.1:") && shown.ends_with("/login?token=a%2Btoken"),
        "{shown}"
    );

    let (mut log, pipe) = std::io::pipe().unwrap();
    let logged = sign_in_line(pipe.into(), &mut log);
    assert!(logged.ends_with("/login with the board's token."), "{logged}");
}

#[test]
fn a_start_that_cannot_work_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let not_a_database = folder.path().join("paperclip.db");
    std::fs::write(&not_a_database, "These are notes, and no database at all.").unwrap();
    let under_a_file = not_a_database.join("data");
    // The socket that it names is in the test's own folder, where there is none.
    let nowhere = format!("postgres://user:hunter2@/paperclip?host={}", folder.path().display());

    for (flag, value, cause) in [
        ("LISTEN", taken.as_str(), "Address already in use"),
        ("LISTEN", "3100", "such as 127.0.0.1:3100"),
        ("DATA_DIR", under_a_file.to_str().unwrap(), "cannot be made"),
        ("DATA_DIR", folder.path().to_str().unwrap(), "not a database"),
        ("URL", &nowhere, "Connecting to PostgreSQL failed"),
        ("URL", "mysql://user:hunter2@db/paperclip", "must start with postgres://"),
    ] {
        let variable = if flag == "URL" { "DATABASE_URL".to_owned() } else { format!("PAPERCLIP_{flag}") };
        let mut command = server();
        let output = command
            .env("PAPERCLIP_LISTEN", "127.0.0.1:0")
            .env("PAPERCLIP_DATA_DIR", folder.path())
            .env(variable, value)
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(1) && said.contains(cause) && !said.contains("hunter2"),
            "{said}"
        );
    }
    assert_eq!(std::fs::read_to_string(not_a_database).unwrap(), "These are notes, and no database at all.");
}

#[test]
fn a_doubtful_setting_is_named() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let refused = server().args(database.flags()).args(["--public-url", "example.com"]).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("must start with http://"));

    let mut command = server();
    command.args(database.flags()).args(["--listen", "127.0.0.1:0"]);
    command.env("PAPERCLIP_LOG", "inf").env("PAPERCLIP_BOARD_TOKEN", "abc");
    let (process, lines) = Process::start_logged(&mut command);
    assert!(process.greeting.contains("PAPERCLIP_LOG is ignored"), "{}", process.greeting);
    until("it warns of the token", || lines.try_iter().find(|line| line.contains("short enough to guess")));
}

on_both_engines!(
    a_webhook_is_delivered_after_a_crash,
    the_agent_in_the_docs_delegates_and_sums_up,
    a_crash_in_mid_run_loses_nothing,
);
