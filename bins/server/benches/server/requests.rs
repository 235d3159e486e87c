//! Workloads of requests alone.

use std::time::{Duration, Instant};

use paperclip_testkit::*;

use crate::{Bench, report, report_median, time};

const CLIENTS: usize = 16;
const WINDOW: Duration = Duration::from_secs(4);

/// Reads the answer without parsing it, since the clients share their cores with the server.
pub fn send(api: &Api, method: &str, path: &str, body: &str) {
    let mut response = api.0.send(method, path, &[], body.into()).unwrap();
    assert!(response.status().is_success(), "{method} {path}: {}", response.status());
    std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink()).unwrap();
}

fn rate(url: &str, token: &str, call: impl Fn(&Api) + Sync) -> f64 {
    let began = Instant::now();
    let client = || {
        let api = Api::new(url, Some(token));
        std::iter::repeat_with(|| call(&api)).take_while(|()| began.elapsed() < WINDOW).count()
    };
    let calls: usize = std::thread::scope(|scope| {
        [(); CLIENTS].map(|()| scope.spawn(client)).map(|client| client.join().unwrap()).iter().sum()
    });
    calls as f64 / WINDOW.as_secs_f64()
}

/// An agent reads a task five levels down, and delegates beneath it.
pub fn throughput(Bench { co, .. }: &Bench) {
    let (mut agent, mut task) = (co.agent("CEO", None), Value::Null);
    let child = |to: &Value, parent: &Value| {
        json!({
            "title": "Part",
            "status": "backlog",
            "assigneeAgentId": id(to),
            "parentId": parent["id"],
        })
    };
    for _ in 0..5 {
        let report = co.agent("Manager", Some(&agent));
        (task, agent) = (co.create(&co.acting_as(&agent), child(&report, &task)).ok(), report);
    }
    let key = co.board.act("agents", &agent, "keys", json!({})).ok();
    let (url, token) = (co.board.0.url(), key["token"].as_str().unwrap());
    let (path, body) =
        (format!("/issues/{}", id(&task)), child(&co.agent("Worker", Some(&agent)), &task).to_string());
    report("reads of a task", rate(url, token, |api| send(api, "GET", &path, "")), "/s");
    report("guarded delegations", rate(url, token, |api| send(api, "POST", &co.at("issues"), &body)), "/s");
}

/// Five reports each.
pub fn staff(co: &Company, count: usize, fields: &Value) -> Vec<Value> {
    let mut agents: Vec<Value> = Vec::new();
    for index in 0..count {
        let manager = index.checked_sub(1).map(|index| &agents[index / 5]);
        agents.push(json!({"id": co.agent_with(&format!("Agent {index}"), manager, fields.clone())["id"]}));
    }
    agents
}

pub fn org(Bench { co, .. }: &Bench) {
    let agents = staff(co, 1000, &json!({}));
    report_median("the chart of 1,000 agents", 21, |_| time(|| send(&co.board, "GET", &co.at("org"), "")));
    report_median("a move among them", 21, |round| {
        time(|| co.board.edit("agents", &agents[999], json!({"reportsTo": id(&agents[900 + round])})).ok())
    });
}

/// As many agents as the largest published package has, each with a skill and 5 KB of instructions.
pub fn import(bench: &Bench) {
    let mut files = json!({"COMPANY.md": "---\nname: Large\ngoals: [Grow]\n---\n"});
    for number in 0..167 {
        let manager = if number == 0 { "null".to_owned() } else { format!("agent-{}", (number - 1) / 10) };
        let front = format!("name: Agent {number}\nreportsTo: {manager}\nskills: [skill-{number}]");
        files[format!("agents/agent-{number}/AGENTS.md")] =
            json!(format!("---\n{front}\n---\n{}", "Work ".repeat(1000)));
        files[format!("skills/skill-{number}/SKILL.md")] =
            json!(format!("---\nname: Skill {number}\n---\nPractise."));
    }
    let body = json!({"source": {"type": "inline", "files": files}});
    report_median("import of 167 agents", 5, |_| {
        time(|| bench.co.board.post("/companies/import", body.clone()).ok())
    });
}
