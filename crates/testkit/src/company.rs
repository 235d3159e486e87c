//! Short forms for what tests do most.

use serde_json::{Value, json};

use crate::{Api, BOARD_TOKEN, Reply, id};

pub struct Company {
    pub board: Api,
    pub id: String,
    pub path: String,
}

pub(crate) fn merged(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

impl Company {
    pub fn found(url: &str) -> Self {
        Self::named(Api::new(url, Some(BOARD_TOKEN)), "Acme")
    }

    pub fn named(board: Api, name: &str) -> Self {
        let id = id(&board.post("/companies", json!({"name": name})).ok()).to_owned();
        Self { board, path: format!("/companies/{id}"), id }
    }

    /// The path of one of its lists, such as `issues`.
    pub fn at(&self, list: &str) -> String {
        format!("{}/{list}", self.path)
    }

    #[track_caller]
    pub fn set(&self, settings: Value) {
        self.board.patch(&self.path, settings).ok();
    }

    #[track_caller]
    pub fn agent(&self, name: &str, manager: Option<&Value>) -> Value {
        self.agent_with(name, manager, json!({}))
    }

    #[track_caller]
    pub fn agent_with(&self, name: &str, manager: Option<&Value>, fields: Value) -> Value {
        self.board
            .post(&self.at("agents"), merged(json!({"name": name, "reportsTo": manager.map(id)}), fields))
            .ok()
    }

    /// A root that runs a shell script.
    #[track_caller]
    pub fn shell_agent(&self, script: &str, config: Value) -> Value {
        self.agent_with(
            "Shell",
            None,
            json!({"adapterConfig": merged(json!({"command": "sh", "args": ["-c", script]}), config)}),
        )
    }

    /// A CEO, its report and that one's report.
    pub fn line(&self) -> [Value; 3] {
        let ceo = self.agent("CEO", None);
        let manager = self.agent("Manager", Some(&ceo));
        let worker = self.agent("Worker", Some(&manager));
        [ceo, manager, worker]
    }

    #[track_caller]
    pub fn key_of(&self, agent: &Value) -> String {
        self.board.act("agents", agent, "keys", json!({})).ok()["token"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn acting_as(&self, agent: &Value) -> Api {
        Api::new(self.board.0.url(), Some(&self.key_of(agent)))
    }

    pub fn create(&self, by: &Api, fields: Value) -> Reply {
        by.post(&self.at("issues"), merged(json!({"title": "Task"}), fields))
    }

    pub fn assign(&self, by: &Api, to: &Value, parent: Option<&Value>) -> Reply {
        self.create(by, json!({"assigneeAgentId": id(to), "parentId": parent.map(id)}))
    }

    /// A task from the board, in `todo`.
    #[track_caller]
    pub fn task(&self, to: &Value) -> Value {
        self.assign(&self.board, to, None).ok()
    }

    pub fn attach(&self, by: &Api, task: &Value, name: &str, bytes: &[u8]) -> Reply {
        by.upload(&self.at(&format!("issues/{}/attachments", id(task))), name, bytes)
    }

    #[track_caller]
    pub fn status(&self, kind: &str, record: &Value) -> String {
        self.board.reload(kind, record)["status"].as_str().unwrap().to_owned()
    }

    pub fn pending(&self) -> Vec<Value> {
        self.board.list(&self.at("approvals?status=pending"))
    }

    pub fn findings(&self, code: &str) -> Vec<Value> {
        self.board.list(&self.at("diagnosis")).into_iter().filter(|finding| finding["code"] == code).collect()
    }

    /// The only one with this code.
    #[track_caller]
    pub fn finding(&self, code: &str) -> Value {
        let [found] = <[Value; 1]>::try_from(self.findings(code)).unwrap();
        found
    }

    /// The runs that have started, oldest first.
    pub fn runs(&self) -> Vec<Value> {
        let mut runs = self.board.list(&self.at("heartbeat-runs"));
        runs.retain(|run| !run["startedAt"].is_null());
        runs.reverse();
        runs.sort_by_key(|run| run["startedAt"].as_str().map(str::to_owned));
        runs
    }

    /// Everything that a run has printed so far.
    pub fn output(&self, run: &Value) -> String {
        let events = self.board.list(&format!("/heartbeat-runs/{}/events?limit=1000", id(run)));
        events.iter().map(|event| event["message"].as_str().unwrap()).collect()
    }
}
