//! Routines, and the first word of a chat.

use std::time::{Duration, Instant};

use paperclip_testkit::{id, json, until};

use crate::figures::{report, report_median, time};
use crate::servers::{Ours, Server};

/// What the process has used, in hundredths of a second.
pub fn ticks(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum()
}

pub fn routines(ours: &mut Ours) {
    let co = ours.found_company();
    let clerk = co.agent_with("Clerk", None, json!({"pool": "nowhere"}));
    let make = |zone: &str| {
        let routine =
            co.board.post(&co.at("routines"), json!({"title": "Tick", "assigneeAgentId": id(&clerk)})).ok();
        let yearly = json!({"kind": "schedule", "cronExpression": "0 9 29 2 *", "timezone": zone});
        co.board.act("routines", &routine, "triggers", yearly).ok();
    };
    std::thread::scope(|scope| {
        for zone in ["Europe/Berlin"].into_iter().chain(["UTC"; 9]) {
            scope.spawn(move || (0..1000).for_each(|_| make(zone)));
        }
    });
    let (pid, idle) = (ours.pid().unwrap(), Duration::from_secs(20));
    std::thread::sleep(Duration::from_secs(2));
    let before = ticks(pid);
    std::thread::sleep(idle);
    report("an idle server with 10,000 routines", (ticks(pid) - before) / idle.as_secs_f64(), "% of a core");

    ours.database
        .sql("UPDATE routine_triggers SET next_run_at = created_at WHERE timezone = 'Europe/Berlin'")
        .unwrap();
    let firing = time(|| {
        while ours.database.count("firings") < 1000 {
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    report("1,000 routines that are due at once have fired", firing.as_secs_f64(), "s");
}

/// The agent is a shell that answers at once, so all of the time is ours.
pub fn first_word(ours: &mut Ours) {
    let co = ours.found_company();
    co.shell_agent("echo Hello; sleep 0.3", json!({}));
    let chat = co.at("chats/shell");
    report_median("from a message to the first word of its reply", 21, |_| {
        let began = Instant::now();
        co.board.post(&format!("{chat}/messages"), json!({"body": "Hello?"})).ok();
        while co.board.get(&chat)["draft"].is_null() {
            assert!(began.elapsed() < Duration::from_secs(10), "no reply was drafted");
            std::thread::sleep(Duration::from_millis(2));
        }
        let taken = began.elapsed();
        until("the reply is whole", || (co.board.get(&chat)["conversationState"] == "waiting").then_some(()));
        taken
    });
}
