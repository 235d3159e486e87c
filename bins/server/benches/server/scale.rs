//! A company of 10,000 agents and 100,000 tasks, 10,000 of them open, made through the API.

use std::time::Duration;

use paperclip_testkit::{Value, id, json};

use crate::figures::{report, report_median, time};
use crate::requests::{send, staff};
use crate::servers::{Ours, Server};

const AGENTS: usize = 10_000;
const CLOSED_TASKS: usize = 90_000;
const THREADS: usize = 8;

/// The share of one core that a process uses over ten seconds, in percent.
pub fn idle_load(pid: u32) -> Option<f64> {
    const WINDOW: Duration = Duration::from_secs(10);
    let nanoseconds = || -> Option<f64> {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        threads
            .map(|thread| {
                std::fs::read_to_string(thread.path().join("schedstat"))
                    .ok()?
                    .split(' ')
                    .next()?
                    .parse::<f64>()
                    .ok()
            })
            .sum()
    };
    let before = nanoseconds()?;
    std::thread::sleep(WINDOW);
    Some((nanoseconds()? - before) / WINDOW.as_nanos() as f64 * 100.0)
}

pub fn large_company(ours: &mut Ours) {
    let co = &ours.found_company();
    // No worker serves the pool, so each open task keeps its wake-up. The open tasks mirror the org.
    let agents = staff(co, AGENTS, &json!({"pool": "elsewhere"}));
    let mut tasks: Vec<Value> = Vec::new();
    for (index, agent) in agents.iter().enumerate() {
        let parent = index.checked_sub(1).map(|index| &tasks[index / 5]);
        tasks.push(json!({"id": co.assign(&co.board, agent, parent).ok()["id"]}));
    }
    let fill = |first: usize| {
        for index in (first..CLOSED_TASKS).step_by(THREADS) {
            let task = json!({
                "title": "Old",
                "status": "done",
                "assigneeAgentId": id(&agents[index % AGENTS]),
                "parentId": id(&tasks[index % AGENTS]),
            });
            send(&co.board, "POST", &co.at("issues"), &task.to_string());
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|first| drop(scope.spawn(move || fill(first)))));
    co.board
        .post(
            &co.at("approval-policies"),
            json!({"trigger": "action_requested", "approverCondition": "amount_cents <= 5000"}),
        )
        .ok();

    let (deepest, request) = (
        co.acting_as(&agents[AGENTS - 1]),
        json!({"type": "spend", "payload": {"amountCents": 9000}}).to_string(),
    );
    report_median("routing a request up six links", 51, |_| {
        time(|| send(&deepest, "POST", &co.at("approvals"), &request))
    });
    for (figure, index) in [
        ("why, of a leaf", AGENTS - 1),
        ("why, above 30 open tasks", 200),
        ("why, above 155 open tasks", 40),
        ("why, above all 10,000", 0),
    ] {
        report_median(figure, 21, |_| {
            time(|| send(&co.board, "GET", &format!("/issues/{}/why", id(&tasks[index])), ""))
        });
    }
    report_median("diagnosis", 11, |_| time(|| send(&co.board, "GET", &co.at("diagnosis"), "")));
    idle_load(ours.pid().unwrap()).into_iter().for_each(|load| report("idle load", load, "% of a core"));
}
