//! A task's files in a large repository, and the page of a long diff.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use paperclip_testkit::{BOARD_TOKEN, Value, id, json, until};

use crate::agents::Bell;
use crate::figures::{median_ms, report, report_median, time};
use crate::servers::{Ours, Server};

const FILES: usize = 50_000;
const DIFF_LINES: usize = 5000;

fn git(folder: &Path, words: &str) {
    let mut git = Command::new("git");
    git.current_dir(folder).args([
        "-c",
        "user.name=Bench",
        "-c",
        "user.email=bench@example.com",
        "-c",
        "gc.auto=0",
    ]);
    assert!(git.args(words.split(' ')).status().unwrap().success());
}

/// So that one round's writes do not slow the next.
fn let_the_disk_rest() {
    Command::new("sync").status().unwrap();
}

pub fn large_repository(ours: &mut Ours) {
    let (co, bell, scratch) = (ours.found_company(), Bell::new(), tempfile::tempdir().unwrap());
    let source = scratch.path().join("source");
    for number in 0..FILES {
        let folder = source.join(format!("part{}/unit{}", number / 1000, number / 25));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(
            folder.join(format!("file{number}.rs")),
            format!("const NUMBER: u32 = {number};\n").repeat(40),
        )
        .unwrap();
    }
    ["init -qb main", "add .", "commit -qm First", "gc -q"].iter().for_each(|words| git(&source, words));
    co.board.post(&co.at("projects"), json!({"name": "Large", "workspace": {"cwd": source}})).ok();

    let bare = median_ms(5, |round| {
        let_the_disk_rest();
        time(|| git(&source, &format!("worktree add -q ../worktree{round}")))
    });
    // It leaves its task open, and so its folder stays.
    let agent = co.agent_with("Coder", None, bell.agent("only", &[]));
    let start = |task: &Value| {
        let_the_disk_rest();
        let took = time(|| (co.board.edit("issues", task, json!({"status": "todo"})).ok(), bell.wait()));
        let closing = time(|| {
            until("its run is over", || {
                co.runs().iter().all(|run| run["finishedAt"].is_string()).then_some(())
            })
        });
        (took, closing)
    };
    let new_task = || {
        co.create(
            &co.board,
            json!({"assigneeAgentId": id(&agent), "projectId": "large", "status": "backlog"}),
        )
        .ok()
    };
    let first = median_ms(5, |_| start(&new_task()).0);
    report("`git worktree add` of 50,000 files", bare, "ms");
    report("assignment to the agent's start among them", first, "ms");
    report("the ratio of the two", first / bare, "times");
    let task = new_task();
    start(&task);
    report_median("the start of a later run of the task", 7, |_| start(&task).0);
    report_median("saving after a run", 7, |_| start(&task).1);
}

pub fn diff_page(ours: &mut Ours) {
    let (co, scratch) = (ours.found_company(), tempfile::tempdir().unwrap());
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": scratch.path()}})).ok();
    let code = concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/core/src/control");
    let script = format!(
        "cat '{code}'/*.rs '{code}'/*/*.rs | head -{DIFF_LINES} | split -l 250 --additional-suffix .rs"
    );
    let task = co
        .create(
            &co.board,
            json!({"assigneeAgentId": id(&co.shell_agent(&script, json!({}))), "projectId": "site"}),
        )
        .ok();
    until("it is escalated", || co.pending().pop());
    assert_eq!(co.board.get(&format!("/issues/{}/changes", id(&task)))["additions"], DIFF_LINES);

    let (http, url) = (paperclip_client::http_agent(Duration::from_secs(60)), co.board.0.url());
    let signed_in = http.get(paperclip_web::sign_in_link(url, BOARD_TOKEN)).call().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    report_median("the page of a diff of 5,000 lines", 21, |_| {
        time(|| {
            let page =
                http.get(format!("{url}/issues/{}", id(&task))).header("cookie", cookie).call().unwrap();
            assert!(page.into_body().read_to_string().unwrap().contains("t-keyword"));
        })
    });
}
