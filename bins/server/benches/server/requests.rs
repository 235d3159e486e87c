//! Workloads of requests alone.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use paperclip_testkit::*;

use crate::figures::{PER_SECOND, report, report_median, time};
use crate::servers::{Ours, Server};

const CLIENTS: usize = 16;
const WINDOW: Duration = Duration::from_secs(5);

/// Reads the answer without parsing it, since the clients share their cores with the server.
pub fn send(api: &Api, method: &str, path: &str, body: &str) {
    let mut response = api.0.send(method, path, &[], body.into()).unwrap();
    assert!(response.status().is_success(), "{method} {path}: {}", response.status());
    std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink()).unwrap();
}

/// Answers a second, over kept connections. One thread drives them all, which leaves the server the most.
fn rate(request: impl Fn(&reqwest::Client) -> reqwest::RequestBuilder) -> f64 {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (http, began) = (reqwest::Client::builder().no_proxy().build().unwrap(), Instant::now());
    let client = || async {
        let mut answers = 0;
        while began.elapsed() < WINDOW {
            request(&http).send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
            answers += 1;
        }
        answers
    };
    let answers: u32 = runtime.block_on(join_all((0..CLIENTS).map(|_| client()))).into_iter().sum();
    f64::from(answers) / began.elapsed().as_secs_f64()
}

/// A parked task, which wakes nobody.
pub fn part(to: &Value, parent: &Value) -> Value {
    let title = format!("Part {}", fastrand::u64(..));
    json!({"title": title, "status": "backlog", "assigneeAgentId": id(to), "parentId": parent["id"]})
}

/// An agent reads a task five levels down, and delegates beneath it.
pub fn throughput(server: &mut dyn Server) {
    let co = server.found_company();
    let (mut agent, mut task) = (co.agent_with("CEO", None, json!({"role": "ceo"})), Value::Null);
    for level in 0..5 {
        let report = co.agent(&format!("Level {level}"), Some(&agent));
        (task, agent) = (co.create(&co.acting_as(&agent), part(&report, &task)).ok(), report);
    }
    let (token, worker) = (co.key_of(&agent), co.agent("Worker", Some(&agent)));
    let url = |path: &str| reqwest::Url::parse(&format!("{}/api{path}", co.board.0.url())).unwrap();
    let (read, create) = (url(&format!("/issues/{}", id(&task))), url(&co.at("issues")));
    report("reads of a task", rate(|http| http.get(read.clone()).bearer_auth(&token)), PER_SECOND);
    let delegate = |http: &reqwest::Client| {
        let request =
            http.post(create.clone()).bearer_auth(&token).header("content-type", "application/json");
        request.body(part(&worker, &task).to_string())
    };
    report("guarded delegations", rate(delegate), PER_SECOND);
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

pub fn org(server: &mut dyn Server) {
    let co = &server.found_company();
    let agents = staff(co, 1000, &json!({}));
    report_median("the chart of 1,000 agents", 21, |_| time(|| send(&co.board, "GET", &co.at("org"), "")));
    report_median("a move among them", 21, |round| {
        time(|| co.board.edit("agents", &agents[999], json!({"reportsTo": id(&agents[900 + round])})).ok())
    });
}

/// As many agents as the largest published package has, each with a skill and 5 KB of instructions.
pub fn import(ours: &mut Ours) {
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
        time(|| ours.board().post("/companies/import", body.clone()).ok())
    });
}
