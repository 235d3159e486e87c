//! `paperclip-worker` as a real process, with real agents.
#![allow(clippy::unwrap_used, clippy::panic)]

mod coding;
mod http;
mod llm;
mod processes;
mod secrets;
mod story;
mod workspaces;

mod prelude {
    use std::process::Command;

    pub use paperclip_testkit::*;

    /// Its agents find none of this machine's logins.
    pub fn worker_command(co: &TestServer) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-worker"));
        command.args(co.database.flags()).args(["--api-url", &co.url]).env_clear();
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", co.database.folder());
        command
            .env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN)
            .env("PAPERCLIP_SECRET_KEY", hex::encode(SECRET_KEY));
        command.env("CANARY", "host-secret");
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
