//! Times every page of a large company over loopback, and how soon an open page can show a change.
//!
//! `cargo bench --workspace --bench pages -- [postgres] [small]`. The second word makes a tenth of the company.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use paperclip_core::control::{AgentId, CompanyId, GoalId, IssueId, IssueStatus};
use paperclip_store::Writer;
use paperclip_testkit::{BOARD_TOKEN, Engine, TestDatabase, TestServer, Value, json};
use paperclip_web::{Site, sign_in_link};

const SAMPLES: usize = 21;
const REPORTS_PER_MANAGER: usize = 5;
const TASKS_PER_AGENT: usize = 100;
const COSTS_PER_AGENT: usize = 10;

fn input<T: serde::de::DeserializeOwned>(fields: Value) -> T {
    serde_json::from_value(fields).unwrap()
}

struct Large {
    server: TestServer,
    company: CompanyId,
    goal: GoalId,
    /// Each with its first open task. The open tasks mirror the org.
    staff: Vec<(AgentId, IssueId)>,
    http: ureq::Agent,
    cookie: String,
}

impl Large {
    fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> paperclip_store::Result<T> + Clone + Send + 'static,
    ) -> T {
        let store = &self.server.store;
        self.server.runtime.block_on(store.write(store.caller(BOARD_TOKEN), work)).unwrap()
    }

    fn found(database: TestDatabase, agents: usize) -> Self {
        let server = TestServer::with_pages(database, |store, url| {
            let tester = paperclip_protocol::test_by_the_records;
            Site { store, public_url: url.to_owned(), demo: None, tester, shutdown: Default::default() }
                .into_router()
        });
        let http = paperclip_client::http_agent(Duration::from_secs(60));
        let signed_in = http.get(sign_in_link(&server.url, BOARD_TOKEN)).call().unwrap();
        let cookie =
            signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
        let goal = input(server.board.post(&server.at("goals"), json!({"title": "Grow"})).ok()["id"].clone());
        let company = server.id.parse().unwrap();
        let mut large = Self { server, company, goal, staff: Vec::new(), http, cookie };
        for index in 0..agents {
            let (manager, parent) =
                index.checked_sub(1).map(|index| large.staff[index / REPORTS_PER_MANAGER]).unzip();
            let hired = large.write(move |writer| {
                let fields = json!({"name": format!("Agent {index}"), "reportsTo": manager, "budgetMonthlyCents": 10_000});
                let agent = writer.create_agent(company, input(fields))?.agent.id;
                let fields = json!({"title": "Look after the team", "assigneeAgentId": agent, "parentId": parent});
                Ok((agent, writer.create_issue(company, input(fields))?.issue.id))
            });
            large.staff.push(hired);
        }
        large.add_tasks(TASKS_PER_AGENT - 1, IssueStatus::Done);
        for &(agent, task) in &large.staff {
            let cost =
                json!({"agentId": agent, "issueId": task, "provider": "p", "model": "m", "costCents": 7});
            large.write(move |writer| {
                (0..COSTS_PER_AGENT)
                    .try_for_each(|_| writer.report_cost(company, input(cost.clone())).map(drop))
            });
        }
        large.server.advance(Duration::ZERO);
        large
    }

    fn add_tasks(&self, each: usize, status: IssueStatus) {
        let company = self.company;
        for &(agent, parent) in &self.staff {
            let description = "A few words on what this task is for, and on what counts as done.";
            let task = json!({"title": "Routine work", "description": description, "status": status, "assigneeAgentId": agent, "parentId": parent});
            self.write(move |writer| {
                (0..each).try_for_each(|_| writer.create_issue(company, input(task.clone())).map(drop))
            });
        }
    }

    fn get(&self, path: &str) -> ureq::Body {
        let response = self
            .http
            .get(format!("{}{path}", self.server.url))
            .header("cookie", &self.cookie)
            .call()
            .unwrap();
        assert_eq!(response.status(), 200, "{path}");
        response.into_body()
    }

    fn time_page(&self, name: &str, path: &str) {
        let mut bytes = 0;
        let median = median(|| bytes = self.get(path).read_to_vec().unwrap().len());
        println!("{name:<44}{median:>9.1} ms{:>7} KB", bytes / 1000);
    }
}

fn median(mut work: impl FnMut()) -> f64 {
    let sample = |_| (Instant::now(), work()).0.elapsed();
    let mut times: Vec<_> = (0..SAMPLES).map(sample).collect();
    times.sort();
    times[SAMPLES / 2].as_secs_f64() * 1000.0
}

fn main() {
    let asked = |word| std::env::args().any(|argument| argument == word);
    let Some(database) = TestDatabase::new(if asked("postgres") { Engine::Postgres } else { Engine::Sqlite })
    else {
        return;
    };
    let large = Large::found(database, if asked("small") { 100 } else { 1000 });
    let (co, agents) = (&large.server, large.staff.len());
    let ((ceo, top), (_, branch), (worker, leaf)) = (large.staff[0], large.staff[1], large.staff[agents - 1]);
    let request = co
        .board
        .post(&co.at("approvals"), json!({"type": "spend", "payload": {}, "requestedByAgentId": worker}))
        .ok();
    let run = co.next_run().unwrap().launch.run.id;
    println!(
        "{agents} agents, {} tasks of which {agents} are open, {} costs",
        agents * TASKS_PER_AGENT,
        agents * COSTS_PER_AGENT
    );

    let by_open_tasks = [
        ("Home", co.path.clone()),
        ("Org chart", co.at("org")),
        ("Goal", format!("/goals/{}", large.goal)),
        ("Task, a leaf of the open ones", format!("/issues/{leaf}")),
        ("Task, one level down", format!("/issues/{branch}")),
        ("Task, above all others", format!("/issues/{top}")),
        ("Preview of a pause", format!("/agents/{worker}/pause")),
    ];
    let others = [
        ("Approvals", co.at("approvals?with=agents")),
        ("Approval", format!("/approvals/{}", paperclip_testkit::id(&request))),
        ("Agent", format!("/agents/{ceo}")),
        ("Agent's configuration", format!("/agents/{ceo}/settings")),
        ("Hire", co.at("agents/new")),
        ("Goals", co.at("goals")),
        ("Tasks", co.at("issues")),
        ("Tasks that are open", co.at("issues?status=open")),
        ("Tasks of the goal", co.at(&format!("issues?goal={}", large.goal))),
        ("Tasks, a search that finds none", co.at("issues?q=absent")),
        ("New task", co.at("issues/new")),
        ("Runs", co.at("runs")),
        ("Run", format!("/runs/{run}")),
        ("Costs", co.at("costs")),
        ("Activity", co.at("activity")),
        ("Activity of one agent", co.at(&format!("activity?agent={worker}"))),
        ("Workers", co.at("workers")),
        ("Settings", co.at("settings")),
        ("Policies", co.at("settings/policies")),
    ];
    by_open_tasks.iter().chain(&others).for_each(|(name, path)| large.time_page(name, path));

    // Back to back, so each change meets the stream's pause after the one before.
    let mut events = BufReader::new(large.get(&co.at("changes")).into_reader()).lines().map(Result::unwrap);
    let mut next_event = || events.find(|line| line.starts_with("data:")).unwrap();
    next_event();
    let live = median(|| {
        co.set(json!({}));
        next_event();
        large.get(&co.path).read_to_vec().unwrap();
    });
    println!("{:<44}{live:>9.1} ms", "A change, its event, and Home loaded again");

    large.add_tasks(9, IssueStatus::Todo);
    println!("With {} open tasks", agents * 10);
    by_open_tasks.iter().for_each(|(name, path)| large.time_page(name, path));
}
