//! What the adapters add before an agent starts, what a flood of output costs, and what a story costs in calls.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use paperclip_testkit::{Answer, MODEL, chat_completion, economy, json, until};

use crate::agents::{Bell, program, ring};
use crate::figures::{report, report_median, time};
use crate::servers::{Ours, Server, mebibytes};

const GIGABYTE: u64 = 1_000_000_000;

/// Rings as each request begins, and answers it as a model would that has nothing to say.
fn ringing_service(bell: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let mut socket = BufReader::new(socket.unwrap());
            let head = socket.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length =
                head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last().unwrap();
            ring(&bell);
            socket.read_exact(&mut vec![0; length]).unwrap();
            let body = chat_completion(&Answer::Say("Done."), "1");
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
            write!(socket.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        }
    });
    url
}

pub fn overhead(ours: &mut Ours) {
    let (co, bell) = (ours.found_company(), Bell::new());
    let (stand_in, url) = (bell.agent("start", &[]), ringing_service(bell.address()));
    // A task that these two leave open is not run again.
    co.set(json!({"maxRunsWithoutProgress": 1}));
    for (adapter, config) in [
        ("claude_local", stand_in["adapterConfig"].clone()),
        ("codex_local", stand_in["adapterConfig"].clone()),
        ("llm", json!({"baseUrl": url, "model": MODEL, "maxTurnsPerRun": 1})),
        ("http", json!({"url": url})),
    ] {
        let agent = co.agent_with(adapter, None, json!({"adapterType": adapter, "adapterConfig": config}));
        report_median(&format!("assignment to {adapter}"), 51, |_| bell.time_task(&co, &agent));
    }
}

/// Its peer is another release of ours.
pub fn economy(server: &mut dyn Server) {
    let co = server.found_company();
    if co.board.try_get(&co.at("approval-policies")).status != 200 {
        return;
    }
    let bill = economy::tell(&co);
    report("runs", bill.runs as f64, "runs");
    report("runs that change nothing", bill.idle_runs as f64, "runs");
    report("calls to the model", bill.calls as f64, "calls");
    report("requests to the model", bill.request_bytes as f64, "bytes");
    report("decisions of the board", bill.decisions as f64, "decisions");
}

pub fn flood(ours: &mut Ours) {
    let (co, script) = (ours.found_company(), ours.database.home().join("flood"));
    let event = json!({"type": "assistant", "message": {"model": "m", "content": [{"type": "text", "text": "x".repeat(1000)}]}});
    co.set(json!({"retryBackoffMs": 3_600_000}));
    co.board.post(&co.at("secrets"), json!({"name": "TOKEN", "value": "a-secret-to-look-for"})).ok();
    for (figure, adapter, source) in [
        ("1 GB from a process", "process", "yes".to_owned()),
        ("1 GB of events", "claude_local", format!("yes '{event}'")),
        ("1 GB in one line", "claude_local", "cat /dev/zero".to_owned()),
    ] {
        std::fs::write(&script, format!("#!/bin/sh\n{source} | head -c {GIGABYTE}\n")).unwrap();
        std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let config = program(json!({"command": script, "requiredSecrets": ["TOKEN"]}));
        let agent = co.agent_with(figure, None, json!({"adapterType": adapter, "adapterConfig": config}));
        let took = time(|| {
            let run = co.board.act("agents", &agent, "wakeup", json!({})).ok();
            until("the run ends", || {
                co.board.reload("heartbeat-runs", &run)["finishedAt"].as_str().map(drop)
            });
        });
        report(figure, took.as_secs_f64(), "s");
    }
    report("most memory in all that (RSS)", mebibytes(ours.pid().unwrap(), "status", "VmHWM:"), "MiB");
}
