//! Many runs: quick ones, live ones and held ones.

use std::time::{Duration, Instant};

use paperclip_testkit::{Company, id, json, until};

use crate::agents::{Bell, program};
use crate::figures::{PER_SECOND, report, report_median, time};
use crate::requests::{send, staff};
use crate::servers::{Ours, Server, children, mebibytes};

/// Each of 64 agents exits at once and leaves its task open, so each run is queued, claimed, started and recorded.
fn report_rate(name: &str, ours: &Ours, companies: usize) {
    for co in std::iter::repeat_with(|| ours.found_company()).take(companies) {
        co.set(json!({"maxRunsWithoutProgress": 1_000_000, "maxRunsUnattended": 0}));
        for agent in
            staff(&co, 64 / companies, &json!({"adapterConfig": program(json!({"command": "/bin/true"}))}))
        {
            co.task(&agent);
        }
    }
    let ended = || ours.database.count("runs WHERE status = 'succeeded'");
    std::thread::sleep(Duration::from_secs(1));
    let (before, began) = (ended(), Instant::now());
    std::thread::sleep(Duration::from_secs(8));
    report(name, (ended() - before) as f64 / began.elapsed().as_secs_f64(), PER_SECOND);
}

pub fn throughput(ours: &mut Ours) {
    report_rate("runs of /bin/true in one company", ours, 1);
    *ours = Ours::start(ours.database.engine()).unwrap();
    report_rate("the same, over eight", ours, 8);
}

pub fn report_wake(name: &str, co: &Company) {
    let bell = Bell::new();
    let agent = co.agent_with("Prompt", None, bell.agent("start", &[]));
    report_median(name, 101, |_| bell.time_task(co, &agent));
}

pub fn thousand_live(ours: &mut Ours) {
    ours.flags = vec!["--concurrency", "1024"];
    ours.restart();
    let co = ours.found_company();
    let sleeper = json!({"adapterConfig": program(json!({"command": "sh", "args": ["-c", "echo Started; exec sleep 600"]}))});
    let agents = staff(&co, 1000, &sleeper);
    let took = time(|| {
        agents.iter().for_each(|agent| drop(co.task(agent)));
        until("all have printed", || (ours.database.count("run_logs") == 1000).then_some(()));
    });
    report("assigning and starting 1,000 runs", took.as_secs_f64(), "s");
    report(
        "the worker's memory with them live (PSS)",
        mebibytes(ours.pid().unwrap(), "smaps_rollup", "Pss:"),
        "MiB",
    );
    let launchers =
        children(ours.pid().unwrap()).into_iter().map(|pid| mebibytes(pid, "smaps_rollup", "Pss:"));
    report("that of its children, which are launchers or shells (PSS)", launchers.sum(), "MiB");
    report_wake("assignment to one more's start", &co);
}

pub fn beside_held(ours: &mut Ours) {
    let co = ours.found_company();
    report_wake("assignment to start, with nothing held", &co);
    for agent in staff(&co, 100, &json!({})) {
        co.board.act("agents", &agent, "pause", json!({})).ok();
        let task = json!({"title": "Held", "assigneeAgentId": id(&agent)}).to_string();
        (0..50).for_each(|_| send(&co.board, "POST", &co.at("issues"), &task));
    }
    until("all are held", || (ours.database.count("wakeups WHERE hold IS NOT NULL") == 5000).then_some(()));
    report_wake("the same, with 5,000 wake-ups held", &co);
}
