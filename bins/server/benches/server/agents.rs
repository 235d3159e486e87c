//! Workloads with real agent processes. The agent is this program.

use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use paperclip_testkit::{Api, Company, Value, id, json, until};

use crate::figures::{report_median, time};
use crate::servers::Server;

pub static NO_SANDBOX: AtomicBool = AtomicBool::new(false);

/// The settings of an adapter that starts a program.
pub fn program(mut config: Value) -> Value {
    if NO_SANDBOX.load(Ordering::Relaxed) {
        config["sandbox"] = json!("off");
    }
    config
}

/// Hands its task to its `TEAM` if it has one, and else closes it. It rings the benchmark when it starts, or when it
/// has closed a top-level task.
pub fn act() {
    let variable = |name| std::env::var(name).unwrap();
    let ring_at_once = variable("RING") != "end";
    if ring_at_once {
        ring(&variable("BELL"));
    }
    let api = Api::new(&variable("PAPERCLIP_API_URL"), std::env::var("PAPERCLIP_API_KEY").ok().as_deref());
    if variable("RING") == "only" {
        api.patch(&format!("/issues/{}", variable("PAPERCLIP_TASK_ID")), json!({"status": "backlog"})).ok();
        return;
    }
    let run = variable("PAPERCLIP_RUN_ID");
    let send = |method, path: &str, body: Value| {
        api.raw(method, path, &[("X-Paperclip-Run-Id", &run)], body.to_string())
    };
    let issues = format!("/companies/{}/issues", variable("PAPERCLIP_COMPANY_ID"));
    let inbox = || api.list("/agents/me/inbox-lite").iter().map(|task| id(task).to_owned()).collect();
    let team = std::env::var("TEAM").unwrap_or_default();
    for task in std::env::var("PAPERCLIP_TASK_ID").map_or_else(|_| inbox(), |task| vec![task]) {
        let claim = json!({"agentId": variable("PAPERCLIP_AGENT_ID"), "expectedStatuses": ["todo", "in_progress", "blocked"]});
        if send("POST", &format!("/issues/{task}/checkout"), claim).status != 200 {
            continue;
        }
        let edit = |fields| send("PATCH", &format!("/issues/{task}"), fields).ok();
        let children =
            if team.is_empty() { Vec::new() } else { api.list(&format!("{issues}?parentId={task}")) };
        if children.is_empty() && !team.is_empty() {
            let delegate = |to| json!({"title": format!("Part for {to}"), "status": "todo", "parentId": task, "assigneeAgentId": to});
            let parts: Vec<_> =
                team.split(',').map(|to| send("POST", &issues, delegate(to)).ok()["id"].take()).collect();
            edit(json!({"status": "blocked", "blockedByIssueIds": parts, "comment": "Delegated."}));
        } else if children.iter().all(|child| child["status"] == "done")
            && edit(json!({"status": "done", "comment": "Done."}))["parentId"].is_null()
            && !ring_at_once
        {
            ring(&variable("BELL"));
        }
    }
    // What a coding agent closes with, in the place of either.
    if std::env::args().len() > 1 {
        println!("{}", json!({"type": "result", "subtype": "success"}));
        println!("{}", json!({"type": "turn.completed", "usage": {}}));
    }
}

pub fn ring(address: &str) {
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"!", address).unwrap();
}

/// The socket that agents ring.
pub struct Bell(UdpSocket);

impl Bell {
    pub fn new() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(240))).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    pub fn wait(&self) {
        self.0.recv(&mut [0]).unwrap();
    }

    /// The fields of an agent that rings at its `start` or at the `end`, or does `only` that and parks its task.
    pub fn agent(&self, ring: &str, team: &[Value]) -> Value {
        let team = team.iter().map(id).collect::<Vec<_>>().join(",");
        let env = json!({"BELL": self.address(), "RING": ring, "TEAM": team});
        json!({"adapterType": "process", "adapterConfig": program(json!({"command": std::env::current_exe().unwrap(), "env": env}))})
    }

    /// From sending a task to the ring. It returns once the agent is idle again.
    pub fn time_task(&self, co: &Company, agent: &Value) -> Duration {
        // The original takes a repeated title for a repeated request.
        let task = json!({"title": format!("Task {}", fastrand::u64(..)), "status": "todo", "assigneeAgentId": id(agent)});
        let took = time(|| (co.create(&co.board, task).ok(), self.wait()));
        let runs = co.at(&format!("heartbeat-runs?agentId={}&limit=5", id(agent)));
        until("its runs are over", || {
            co.board.list(&runs).iter().all(|run| run["finishedAt"].is_string()).then_some(())
        });
        took
    }
}

pub fn wake(server: &mut dyn Server) {
    let (co, bell) = (server.found_company(), Bell::new());
    let ceo = co.agent_with("CEO", None, json!({"role": "ceo"}));
    report_median("assignment to the agent's start", 101, |round| {
        bell.time_task(&co, &co.agent_with(&format!("Agent {round}"), Some(&ceo), bell.agent("start", &[])))
    });
}

pub fn cascade(server: &mut dyn Server) {
    let (co, bell) = (server.found_company(), Bell::new());
    let hire_team = |manager: &Value| {
        let hire = |n| {
            co.agent_with(
                &format!("{} {n}", manager["name"].as_str().unwrap()),
                Some(manager),
                bell.agent("end", &[]),
            )
        };
        let team = [1, 2, 3, 4].map(hire);
        co.board.edit("agents", manager, bell.agent("end", &team)).ok();
        team
    };
    let ceo = co.agent_with("Agent", None, json!({"role": "ceo"}));
    hire_team(&ceo).iter().for_each(|manager| drop(hire_team(manager)));
    report_median("21 tasks down a 1-4-16 org and up", 15, |_| bell.time_task(&co, &ceo));
}
