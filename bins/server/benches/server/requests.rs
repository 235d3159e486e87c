//! Workloads of requests alone.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use paperclip_testkit::{Api, BOARD_TOKEN, Company, Value, id, json};
use reqwest::{Client, RequestBuilder, StatusCode};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::figures::{PER_SECOND, report, report_median, time};
use crate::servers::{Ours, Server, mebibytes};
use crate::talk::ticks;

const CLIENTS: usize = 16;
const WINDOW: Duration = Duration::from_secs(5);

/// Reads the answer without parsing it, since the clients share their cores with the server.
pub fn send(api: &Api, method: &str, path: &str, body: &str) {
    let mut response = api.0.send(method, path, &[], body.into()).unwrap();
    assert!(response.status().is_success(), "{method} {path}: {}", response.status());
    std::io::copy(&mut response.body_mut().as_reader(), &mut std::io::sink()).unwrap();
}

/// Each answer's status and time, over kept connections. One thread drives them all, which leaves the server the most.
fn load(clients: usize, request: impl Fn(&Client) -> RequestBuilder) -> Vec<(StatusCode, Duration)> {
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (http, began) = (Client::builder().no_proxy().build().unwrap(), Instant::now());
    let client = || async {
        let mut answers = Vec::new();
        while began.elapsed() < WINDOW {
            let (sent, response) = (Instant::now(), request(&http).send().await.unwrap());
            let (status, _) = (response.status(), response.bytes().await.unwrap());
            answers.push((status, sent.elapsed()));
        }
        answers
    };
    runtime.block_on(join_all((0..clients).map(|_| client()))).concat()
}

fn rate(request: impl Fn(&Client) -> RequestBuilder) -> f64 {
    let (began, answers) = (Instant::now(), load(CLIENTS, request));
    assert!(answers.iter().all(|(status, _)| status.is_success()));
    answers.len() as f64 / began.elapsed().as_secs_f64()
}

/// Twice as many clients as a server admits make tasks, and never pause.
pub fn overload(ours: &mut Ours) {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let co = ours.found_company();
    let (url, task) = (format!("{}/api{}", co.board.0.url(), co.at("issues")), json!({"title": "One more"}));
    let answers = load(4096, |http| http.post(&url).bearer_auth(BOARD_TOKEN).body(task.to_string()));
    let (taken, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|(status, _)| status.is_success());
    assert!(refused.iter().all(|(status, _)| *status == StatusCode::SERVICE_UNAVAILABLE));
    assert_eq!(ours.database.count("issues"), taken.len());
    for (name, answers) in [("a refusal among 4,096 clients", refused), ("an answer among them", taken)] {
        if !answers.is_empty() {
            report_median(name, answers.len(), |index| answers[index].1);
        }
    }
    report("the most memory (RSS) under them", mebibytes(ours.pid().unwrap(), "status", "VmHWM:"), "MiB");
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
    let delegate = |http: &Client| {
        let request =
            http.post(create.clone()).bearer_auth(&token).header("content-type", "application/json");
        request.body(part(&worker, &task).to_string())
    };
    report("guarded delegations", rate(delegate), PER_SECOND);
}

/// One client writes to a quiet company, while another company is busy in several ways.
pub fn neighbours(ours: &mut Ours) {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (quiet, busy) = (ours.found_company(), ours.found_company());
    let write = || time(|| send(&quiet.board, "POST", &quiet.at("issues"), r#"{"title": "One more"}"#));
    // Its writes for as long as `work` takes, 10 ms apart.
    let beside = |work: &(dyn Fn() + Sync)| {
        std::thread::scope(|scope| {
            let (working, mut writes) = (scope.spawn(work), Vec::new());
            while !working.is_finished() {
                std::thread::sleep(Duration::from_millis(10));
                writes.push(write());
            }
            writes
        })
    };
    let median = |name, writes: Vec<Duration>| report_median(name, writes.len(), |index| writes[index]);
    median("a write, in quiet", beside(&|| std::thread::sleep(WINDOW)));

    let url = format!("{}/api{}", busy.board.0.url(), busy.at("issues"));
    let flood = |http: &Client| http.post(&url).bearer_auth(BOARD_TOKEN).body(r#"{"title": "One more"}"#);
    median("a write beside 100 clients of another company", beside(&|| drop(load(100, flood))));

    let processor_time = || {
        let before = ticks(ours.pid().unwrap());
        (0..2000).for_each(|_| _ = write());
        ticks(ours.pid().unwrap()) - before
    };
    let alone = processor_time();
    let streams: Vec<_> =
        (0..1000).map(|_| busy.board.0.send("GET", &busy.at("events"), &[], Vec::new()).unwrap()).collect();
    report("processor time of writes beside 1,000 event streams", processor_time() / alone, "times");
    drop(streams);

    let mut files =
        json!({"COMPANY.md": "---\nname: Large\n---\n", "agents/chief/AGENTS.md": "---\nname: Chief\n---\n"});
    for number in 0..20_000 {
        files[format!("tasks/t{number}/TASK.md")] =
            json!(format!("---\nname: Task {number}\nassignee: chief\n---\nDo it."));
    }
    let package = json!({"source": {"type": "inline", "files": files}}).to_string();
    let slowest =
        |name, work: &(dyn Fn() + Sync)| report_median(name, 1, |_| beside(work).into_iter().max().unwrap());
    slowest("the slowest write beside a preview of 20,000 tasks", &|| {
        send(&busy.board, "POST", "/companies/import/preview", &package)
    });
    slowest("the slowest write beside their import", &|| {
        send(&busy.board, "POST", &busy.at("imports/apply"), &package)
    });
    let chief = busy.board.get(&busy.at("agents"))[0]["id"].as_str().unwrap().to_owned();
    // No worker serves this pool, so the package's coding agent is never started.
    send(&busy.board, "PATCH", &format!("/agents/{chief}"), r#"{"pool": "nobody"}"#);
    for (name, route) in [
        ("the slowest write beside resuming their assignee", "resume"),
        ("the slowest write beside terminating it", "terminate"),
    ] {
        slowest(name, &|| send(&busy.board, "POST", &format!("/agents/{chief}/{route}"), "{}"));
    }
    let root = busy.create(&busy.board, json!({})).ok();
    let beneath =
        format!("UPDATE issues SET parent_id = '{}' WHERE title LIKE 'Task %'", root["id"].as_str().unwrap());
    ours.database.sql(&beneath).unwrap();
    let root = format!("/issues/{}", root["id"].as_str().unwrap());
    slowest("the slowest write beside a preview of cancelling them", &|| {
        send(&busy.board, "POST", &format!("{root}/cancel/preview"), "{}")
    });
    slowest("the slowest write beside cancelling them", &|| {
        send(&busy.board, "PATCH", &root, r#"{"status": "cancelled"}"#)
    });
    report(
        "tasks of the busy company",
        ours.database.count(&format!("issues WHERE company_id = '{}'", busy.id)) as f64,
        "tasks",
    );
    slowest("the slowest write beside its deletion", &|| send(&busy.board, "DELETE", &busy.path, ""));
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
