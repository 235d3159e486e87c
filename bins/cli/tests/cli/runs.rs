use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Entry, LogChunk, Stream};
use paperclip_testkit::{Process, TestRun, Value, id, json};

use crate::{Shell, says, short};

/// Adds an entry to a run's transcript, as its worker does.
pub fn record(sh: &Shell, run: &TestRun, seq: u32, entry: Value) {
    let entry: Entry = serde_json::from_value(entry).unwrap();
    let chunks = vec![LogChunk { ts: sh.store.now(), stream: Stream::Stdout, entry, seq }];
    run.report(chunks);
}

#[test]
fn a_transcript_shows_a_refusal_and_an_unknown_price() {
    let sh = Shell::new();
    let agent = sh.agent("CEO", None);
    sh.run(&["run", "logs"]).fails(3, "no run yet");
    sh.task(&agent);
    let run = sh.expect_run(&agent, "issue_assigned");
    record(&sh, &run, 1, json!({"type": "tool_call", "id": "1", "name": "delegate", "input": "{}"}));
    record(&sh, &run, 2, json!({"type": "refusal", "id": "1", "code": "delegation_cycle", "text": "No."}));
    let usage = json!({
        "type": "usage", "provider": "p", "model": "new", "billingType": "unknown", "costCents": null,
        "inputTokens": 7, "cachedInputTokens": 0, "cacheWriteTokens": 0, "outputTokens": 2,
    });
    record(&sh, &run, 3, usage);
    run.finish_task();

    let expected =
        "→ delegate {}\n✗ REFUSED (delegation_cycle) No.\nnew: 7 tokens in, 2 out, price unknown\n";
    for name in [id(&run.record()), short(&run.record()), "ceo", "ACM-1"] {
        assert_eq!(sh.ok(&["run", "logs", name]), expected);
    }
    assert_eq!(
        sh.json(&["run", "logs"]),
        sh.board.get(&format!("/heartbeat-runs/{}/events", id(&run.record())))
    );
    says(&sh.ok(&["run", "list"]), &["succeeded", "CEO", "unknown"]);
    says(&sh.ok(&["run", "show"]), &["ACM-1 Task", "Cost          unknown"]);
    sh.run(&["run", "logs", "nobody"]).fails(3, "paperclip run list");
}

#[test]
fn following_a_run_ends_as_the_run_does() {
    for (ending, code) in [(Ending::Exited(0), 0), (Ending::Exited(3), 1)] {
        let sh = Shell::new();
        let agent = sh.agent("CEO", None);
        sh.task(&agent);
        let run = sh.expect_run(&agent, "issue_assigned");
        let mut follower = sh
            .command(&["run", "logs", "--follow"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut output, mut printed) = (BufReader::new(follower.stdout.take().unwrap()), String::new());
        record(&sh, &run, 1, json!({"type": "text", "text": "First"}));
        output.read_line(&mut printed).unwrap();
        record(&sh, &run, 2, json!({"type": "text", "text": "Last"}));
        run.end(ending);
        output.read_to_string(&mut printed).unwrap();
        assert_eq!((printed.as_str(), follower.wait().unwrap().code()), ("First\nLast\n", Some(code)));
    }
}

#[test]
fn watch_prints_each_change_as_it_happens() {
    let sh = Shell::new();
    let watch = |words: &[&str]| {
        let (output, input) = std::io::pipe().unwrap();
        let process = Process::start(sh.command(words).stdout(input));
        says(&process.greeting, &["Watching Acme"]);
        (process, BufReader::new(output).lines().map(Result::unwrap))
    };
    let ((_plain, mut lines), (_json, mut rows)) = (watch(&["watch"]), watch(&["watch", "--json"]));
    let agent = sh.agent("CEO", None);
    let task = sh.create(&sh.board, json!({"title": "Wipe\u{1b}[2J\nthe screen"})).ok();
    sh.acting_as(&agent).act("issues", &task, "comments", json!({"body": "Hello"})).ok();

    says(&lines.next().unwrap(), &["agent.created", "CEO"]);
    says(&lines.next().unwrap(), &["issue.created", "ACM-1 · Wipe\\u001b[2J the screen"]);
    says(&lines.nth(1).unwrap(), &["  CEO  ", "issue.comment_added", "ACM-1"]);
    assert_eq!(rows.nth(1).unwrap().parse::<Value>().unwrap()["details"]["title"], task["title"]);
}
