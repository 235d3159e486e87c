//! Search, large files and the digest.

use std::sync::atomic::{AtomicBool, Ordering};

use paperclip_testkit::{Value, id, json, until};

use crate::figures::{report, report_median, time};
use crate::growth::{copy, copy_id, settle};
use crate::requests::send;
use crate::servers::{Ours, Server, mebibytes};

/// Every title has `weekly`. Half have `north` and half `south`, one in 200 has `17r`, and each has its number.
pub fn search(ours: &mut Ours) {
    let co = ours.found_company();
    co.create(&co.board, json!({"status": "done"})).ok();
    ours.while_stopped(|database| {
        let title = "'Weekly ' || CASE n % 2 WHEN 0 THEN 'north' ELSE 'south' END || ' ' || (n % 200) || 'r ' || n";
        let changed = [
            ("id", copy_id(database.engine(), 2, "n")),
            ("identifier", "'COPY-' || n".to_owned()),
            ("issue_number", "n + 1000".to_owned()),
            ("title", title.to_owned()),
        ];
        copy(database, "issues", 1_000_000, &changed);
        let entries = "INSERT INTO search_entries (record_id, kind, company_id, issue_id) SELECT id, 'issue', company_id, id FROM issues WHERE issue_number >= 1000 ORDER BY issue_number";
        database.sql(entries).unwrap();
    });
    let indexing = time(|| {
        while ours.database.count("(SELECT 1 FROM search_entries WHERE terms IS NULL LIMIT 1) waiting") > 0 {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    });
    report("indexing 1,000,000 tasks after an upgrade", indexing.as_secs_f64(), "s");
    ours.while_stopped(settle);
    let board = ours.board();
    let searches = [
        ("a word in every task", "weekly", 20),
        ("a word in one of 200", "17r", 20),
        ("a rare word and a common one", "weekly+123456", 1),
        ("two common words that never meet", "north+south", 0),
        ("a word in no task", "absent", 0),
        ("an identifier", "COPY-77", 1),
    ];
    for (name, words, count) in searches {
        let path = co.at(&format!("search?q={words}"));
        assert_eq!(board.get(&path)["results"].as_array().unwrap().len(), count, "{words}");
        report_median(&format!("search 1,000,000 tasks for {name}"), 21, |_| {
            time(|| send(&board, "GET", &path, ""))
        });
    }
}

pub fn large_file(ours: &mut Ours) {
    let (co, pid, is_over) = (ours.found_company(), ours.pid().unwrap(), AtomicBool::new(false));
    let bytes: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(100_000_000).collect();
    co.board.content(&co.board.upload(&co.at("attachments"), "small.bin", &bytes[..1000]).ok());
    let before = mebibytes(pid, "status", "RssAnon:");
    let (slowest, most) = std::thread::scope(|scope| {
        let beside = scope.spawn(|| {
            let (mut slowest, mut most) = (std::time::Duration::ZERO, before);
            while !is_over.load(Ordering::Relaxed) {
                slowest = slowest.max(time(|| co.create(&co.board, json!({})).ok()));
                most = most.max(mebibytes(pid, "status", "RssAnon:"));
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            (slowest, most)
        });
        let mut file = Value::Null;
        report(
            "send 100 MB",
            time(|| file = co.board.upload(&co.at("attachments"), "large.bin", &bytes).ok()).as_secs_f64(),
            "s",
        );
        report("fetch 100 MB", time(|| assert!(co.board.content(&file) == bytes)).as_secs_f64(), "s");
        is_over.store(true, Ordering::Relaxed);
        beside.join().unwrap()
    });
    report("memory that 100 MB adds", most - before, "MiB");
    report("the slowest write beside it", slowest.as_secs_f64() * 1000.0, "ms");
}

/// Each run has a cost and a finished task, and one in ten has failed.
pub fn digest(ours: &mut Ours) {
    let co = ours.found_company();
    let agent = co.shell_agent("true", json!({}));
    co.board.act("agents", &agent, "wakeup", json!({})).ok();
    until("its run ends", || co.runs().pop().filter(|run| run["finishedAt"].is_string()));
    co.board
        .post(
            &co.at("cost-events"),
            json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 1}),
        )
        .ok();
    co.create(&co.board, json!({"status": "done"})).ok();
    ours.while_stopped(|database| {
        let id = |table| ("id", copy_id(database.engine(), table, "n"));
        copy(
            database,
            "runs",
            10_000,
            &[id(3), ("status", "CASE n % 10 WHEN 0 THEN 'failed' ELSE 'succeeded' END".to_owned())],
        );
        copy(database, "cost_events", 10_000, &[id(4)]);
        copy(
            database,
            "issues",
            10_000,
            &[id(2), ("identifier", "'COPY-' || n".to_owned()), ("issue_number", "n + 1000".to_owned())],
        );
        settle(database);
    });
    let board = ours.board();
    assert_eq!(board.get("/digest")["companies"][0]["counts"]["failed"], 1000);
    report_median("the digest after 10,000 runs", 21, |_| time(|| send(&board, "GET", "/digest", "")));
}
