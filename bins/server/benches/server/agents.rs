//! Workloads with real agent processes. The agent is this program.

use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use paperclip_testkit::*;

use crate::{Bench, report_median, time};

/// Rings the benchmark when it starts, or when it has closed a top-level task.
pub fn act() {
    let variable = |name| std::env::var(name).unwrap();
    let ring = || UnixDatagram::unbound().unwrap().send_to(b"!", variable("BELL")).unwrap();
    let ring_at_once = variable("RING") == "start";
    if ring_at_once {
        ring();
    }
    let api = Api::new(&variable("PAPERCLIP_API_URL"), Some(&variable("PAPERCLIP_API_KEY")));
    let briefing = api.get("/agents/me/briefing");
    let (task, reports) = (&briefing["issue"], briefing["reports"].as_array().unwrap());
    if briefing["children"] == json!([]) && !reports.is_empty() {
        for report in reports {
            api.act("issues", task, "children", json!({"title": "Part", "assigneeAgentId": id(report)})).ok();
        }
    } else if api.finish(task)["parentId"].is_null() && !ring_at_once {
        ring();
    }
    // What a coding agent closes with, in the place of either.
    if std::env::args().len() > 1 {
        println!(
            "{}\n{}",
            json!({"type": "result", "subtype": "success"}),
            json!({"type": "turn.completed", "usage": {}})
        );
    }
}

/// The socket that agents ring, and the fields that make an agent.
pub fn bell(bench: &Bench, ring: &str) -> (UnixDatagram, Value) {
    let path = bench.database.folder().join("bell");
    let bell = UnixDatagram::bind(&path).unwrap();
    bell.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    (
        bell,
        json!({"adapterConfig": {"command": std::env::current_exe().unwrap(), "env": {"BELL": path, "RING": ring}}}),
    )
}

pub fn time_until_rung(co: &Company, agent: &Value, bell: &UnixDatagram) -> Duration {
    let took = time(|| (co.task(agent), bell.recv(&mut [0]).unwrap()));
    until("the runs are over", || co.board.list(&co.at("live-runs")).is_empty().then_some(()));
    took
}

pub fn wake(bench: &Bench) {
    let (bell, fields) = bell(bench, "start");
    let agent = bench.co.agent_with("Agent", None, fields);
    report_median("assignment to the agent's start", 51, |_| time_until_rung(&bench.co, &agent, &bell));
}

pub fn cascade(bench: &Bench) {
    let (co, (bell, fields)) = (&bench.co, bell(bench, "end"));
    let ceo = co.agent_with("CEO", None, fields.clone());
    for _ in 0..4 {
        let manager = co.agent_with("Manager", Some(&ceo), fields.clone());
        (0..4).for_each(|_| drop(co.agent_with("Worker", Some(&manager), fields.clone())));
    }
    report_median("21 tasks down a 1-4-16 org and up", 7, |_| time_until_rung(co, &ceo, &bell));
}
