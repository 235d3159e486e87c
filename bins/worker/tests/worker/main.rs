//! `paperclip-worker` as a real process, with real agents.
#![allow(clippy::unwrap_used, clippy::panic)]

/// Makes a test of each function for a worker with the database and for one with only a token, on each engine.
macro_rules! on_every_link {
    ($($test:ident),+ $(,)?) => {
        on_both_engines!($($test),+);

        mod over_http {
            use crate::prelude::*;

            $(fn $test(database: TestDatabase) {
                OVER_HTTP.set(true);
                super::$test(database);
            })+
            on_both_engines!($($test),+);
        }
    };
}

mod acp;
mod attachments;
mod caps;
mod chat;
mod coding;
mod equipment;
mod http;
mod llm;
mod processes;
mod protocol;
mod providers;
mod real_programs;
mod remote;
mod sandbox;
mod secrets;
mod story;
mod workspaces;

mod prelude {
    use std::cell::Cell;
    use std::process::Command;

    pub use paperclip_testkit::*;

    /// The first is Homebrew's, which has a Mac's newer bash and its Git LFS.
    pub const SYSTEM_PATH: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin";

    thread_local! {
        pub static OVER_HTTP: Cell<bool> = const { Cell::new(false) };
    }

    /// Its agents find none of this machine's logins.
    fn bare_command(co: &TestServer, url: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-worker"));
        command.args(["--api-url", url]).env_clear();
        command.env("PATH", SYSTEM_PATH).env("HOME", co.database.home());
        command.env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN).env("CANARY", "host-secret");
        command
    }

    /// The server keeps time for it.
    pub fn token_worker_command(co: &TestServer, url: &str, token: &Value) -> Command {
        let (store, own) = (co.store.clone(), co.lease.worker);
        co.runtime.spawn(async move { paperclip_dispatch::sweep_forever(&store, own).await });
        let mut command = bare_command(co, url);
        command.env("PAPERCLIP_WORKER_TOKEN", token["token"].as_str().unwrap());
        command
    }

    pub fn worker_command(co: &TestServer) -> Command {
        if OVER_HTTP.get() {
            let mut command =
                token_worker_command(co, &co.url, &co.worker_token(&["default", "gpu", "other"]));
            command.arg("--data-dir").arg(co.database.folder());
            return command;
        }
        let mut command = bare_command(co, &co.url);
        command.args(co.database.flags()).env("PAPERCLIP_SECRET_KEY", hex::encode(SECRET_KEY));
        command
    }

    pub fn start(command: &mut Command) -> Process {
        let worker = Process::start(command);
        assert!(worker.greeting.starts_with("Serving"), "{}", worker.greeting);
        worker
    }

    pub fn worker(co: &TestServer, flags: &[&str]) -> Process {
        start(worker_command(co).args(flags))
    }

    pub fn agent_on(co: &TestServer, name: &str, adapter: &str, config: Value) -> Value {
        co.agent_with(name, None, json!({"adapterType": adapter, "adapterConfig": config}))
    }

    pub fn wake(co: &TestServer, agent: &Value) -> Value {
        co.board.act("agents", agent, "wakeup", json!({})).ok()
    }

    #[track_caller]
    pub fn ended(co: &TestServer, run: &Value) -> Value {
        until("the run ends", || {
            Some(co.board.reload("heartbeat-runs", run)).filter(|run| run["finishedAt"].is_string())
        })
    }

    /// The company's first runs, once they have ended.
    #[track_caller]
    pub fn first_runs<const N: usize>(co: &TestServer) -> [Value; N] {
        until("the runs end", || {
            let ended = co.runs().into_iter().take(N).filter(|run| run["finishedAt"].is_string());
            ended.collect::<Vec<_>>().try_into().ok()
        })
    }

    #[track_caller]
    pub fn reaches(co: &TestServer, kind: &str, record: &Value, status: &str) -> Value {
        until(status, || Some(co.board.reload(kind, record)).filter(|record| record["status"] == status))
    }

    /// Wakes it, and returns all that it printed.
    #[track_caller]
    pub fn output_of(co: &TestServer, agent: &Value) -> String {
        co.output(&ended(co, &wake(co, agent)))
    }

    /// The entries of a run's transcript that have this type.
    pub fn entries(co: &TestServer, run: &Value, kind: &str) -> Vec<Value> {
        let events = co.board.list(&format!("/heartbeat-runs/{}/events?limit=1000", id(run)));
        events
            .into_iter()
            .filter(|event| event["eventType"] == kind)
            .map(|event| event["payload"].clone())
            .collect()
    }
}
