//! A worker's caps on memory and processes. How they are kept is tested in `paperclip-sandbox`.

use paperclip_testkit::{Answer, Engine, Model, TestDatabase, TestServer, assert_says, id, json, until};

use crate::llm::{agent, finish};
use crate::prelude::{ended, output_of, start, wake, worker, worker_command};

/// It holds 200 MB for a while, since nobody reads the pipe.
pub const GLUTTON: &str = "dd if=/dev/zero bs=200000000 count=1 2>/dev/null | sleep 20";
pub const OVER_MEMORY: &str =
    "cap of 100.0 MB of memory. Make it use less, or raise the worker's --max-run-memory.";

fn server() -> TestServer {
    let co = TestServer::in_real_time(TestDatabase::new(Engine::Sqlite).unwrap());
    co.set(json!({"retryBackoffMs": 600_000}));
    co
}

#[test]
fn a_run_that_passes_a_cap_fails_and_names_it_in_any_sandbox() {
    let co = server();
    let mut command = worker_command(&co);
    let _worker = start(command.args(["--max-run-memory", "100MB"]).env("PAPERCLIP_MAX_RUN_PROCESSES", "10"));
    let crowd = "for n in $(seq 16); do sleep 20 & done; wait";
    for sandbox in ["workspace", "guarded", "off"] {
        let agent = |script| co.shell_agent(script, json!({"sandbox": sandbox}));
        for (script, words) in [(GLUTTON, OVER_MEMORY), (crowd, "raise the worker's --max-run-processes.")] {
            let run = ended(&co, &wake(&co, &agent(script)));
            assert_eq!(run["status"], "failed");
            assert_says(&run["error"], words);
        }
        assert_eq!(output_of(&co, &agent("echo modest | cat")), "modest\n");
    }
}

#[test]
fn a_model_is_told_that_its_command_passed_a_cap_and_goes_on() {
    let co = server();
    let model = Model::answering(&co, [Answer::Shell(GLUTTON.into()), finish()]);
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&agent(&co, &model, json!({})))})).ok();
    let _worker = worker(&co, &["--max-run-memory", "100MB"]);
    until("it is done", || (co.status("issues", &task) == "done").then_some(()));
    assert_says(&json!(model.turns().pop().unwrap().results[0]), OVER_MEMORY);
}

#[test]
fn a_cap_that_makes_no_sense_is_refused() {
    let co = server();
    for (flag, value, words) in
        [("--max-run-memory", "512", "with a unit"), ("--max-run-processes", "0", "--max-run-processes")]
    {
        let refused = worker_command(&co).args([flag, value]).output().unwrap();
        assert_eq!(refused.status.code(), Some(2));
        assert_says(&json!(String::from_utf8_lossy(&refused.stderr)), words);
    }
}
