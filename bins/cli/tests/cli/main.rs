//! `paperclip` as a real process, against a real server.

#![allow(clippy::unwrap_used)]

mod agents;
mod approvals;
mod bad_input;
mod chats;
mod companies;
mod connection;
mod deliverables;
mod doctor;
mod issues;
mod money;
mod packages;
mod questions;
mod routines;
mod runs;
mod skills;
mod work;
mod workers;

use std::io::Write;
use std::ops::Deref;
use std::process::{Command, Stdio};

use paperclip_testkit::{BOARD_TOKEN, Engine, TestDatabase, TestRun, TestServer, Value, id};

/// A server with one company, and a shell that finds it as it would the local one.
struct Shell {
    server: TestServer,
}

impl Deref for Shell {
    type Target = TestServer;

    fn deref(&self) -> &TestServer {
        &self.server
    }
}

impl Shell {
    fn new() -> Self {
        let server = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
        std::fs::write(server.database.folder().join("board-token"), BOARD_TOKEN).unwrap();
        Self { server }
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip"));
        command
            .env_clear()
            .env("PAPERCLIP_API_URL", &self.url)
            .env("PAPERCLIP_DATA_DIR", self.database.folder());
        command.args(words);
        command
    }

    fn run(&self, words: &[&str]) -> Printed {
        Printed::of(&mut self.command(words), b"")
    }

    #[track_caller]
    fn ok(&self, words: &[&str]) -> String {
        self.run(words).ok()
    }

    #[track_caller]
    fn json(&self, words: &[&str]) -> Value {
        self.ok(&[&["--json"], words].concat()).parse().unwrap()
    }

    /// With what a worker gives a run.
    fn inside(&self, run: &TestRun, words: &[&str]) -> Printed {
        let mut command = self.command(words);
        command.env("PAPERCLIP_RUN_ID", id(&run.record())).env("PAPERCLIP_API_KEY", &run.token);
        command.envs(run.launch.issue.as_ref().map(|issue| ("PAPERCLIP_TASK_ID", issue.id.to_string())));
        Printed::of(&mut command, b"")
    }
}

#[derive(Debug)]
struct Printed {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Printed {
    fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    fn fails(self, code: i32, part: &str) -> Self {
        assert!(self.code == Some(code) && self.stderr.contains(part), "{self:?}");
        self
    }
}

#[track_caller]
fn says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// The end of a record's id, as lists show it.
fn short(record: &Value) -> &str {
    &id(record)[28..]
}

/// One field of each row.
fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
