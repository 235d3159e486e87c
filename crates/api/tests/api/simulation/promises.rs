//! What the board and providers have said, kept apart from the server's own record of it, and the checks that it holds.

use std::collections::{HashMap, HashSet};

use paperclip_core::control::{Timestamp, WakeReason};

use crate::prelude::*;

#[derive(Default)]
pub(super) struct Promises {
    /// The status in which the board has left each task standing.
    held: HashMap<String, Value>,
    /// Each task with the assignee that has yet to be told of the board's comment.
    unheard: HashSet<(String, String)>,
    /// When each agent's own provider may be called again.
    limited: HashMap<String, Timestamp>,
    results: HashMap<String, Value>,
}

impl Promises {
    pub(super) fn hold(&mut self, task: &Value) {
        self.held.insert(id(task).to_owned(), task["status"].clone());
    }

    pub(super) fn release(&mut self, task: &Value) {
        self.held.remove(id(task));
        self.unheard.retain(|(about, _)| about != id(task));
    }

    /// The board's answer may start any task again, or give an agent new settings.
    pub(super) fn release_all(&mut self) {
        self.held.clear();
        self.limited.clear();
    }

    /// After the clock has gone back, nobody knows when a limit ends, so each provider is asked again.
    pub(super) fn forget_limits(&mut self) {
        self.limited.clear();
    }

    pub(super) fn comment(&mut self, task: &Value) {
        self.release(task);
        let assignee = task["assigneeAgentId"].as_str().filter(|_| task["status"] == "in_progress");
        self.unheard.extend(assignee.map(|agent| (id(task).to_owned(), agent.to_owned())));
    }

    pub(super) fn limit(&mut self, run: &TestRun, until: Timestamp) {
        if !run.launch.run.is_on_fallback {
            self.limited.insert(run.launch.agent.id.to_string(), until);
        }
    }

    pub(super) fn check(&self, co: &TestServer) {
        for (task, status) in &self.held {
            let now = &co.board.try_get(&format!("/issues/{task}")).body["status"];
            assert!(
                now == status || now == "cancelled" || now.is_null(),
                "{task} was held as {status}, and is {now}"
            );
        }
        for (agent, _) in self.limited.iter().filter(|(_, until)| **until > co.store.now().plus(seconds(1))) {
            let status = &co.board.try_get(&format!("/agents/{agent}")).body["status"];
            let is_reported = || {
                ["rate_limited", "on_fallback"]
                    .iter()
                    .flat_map(|code| co.findings(code))
                    .any(|finding| finding["agentId"] == *agent)
            };
            assert!(status != "idle" || is_reported(), "{agent} waits for its provider in silence");
        }
    }

    pub(super) fn check_start(&mut self, co: &TestServer, run: &TestRun) {
        let agent = run.launch.agent.id.to_string();
        assert!(
            run.launch.run.is_on_fallback
                || self.limited.get(&agent).is_none_or(|&until| until <= co.store.now()),
            "{agent} did not wait"
        );
        let is_only_told = run.launch.run.causes.iter().all(|cause| cause.reason == WakeReason::Hired);
        assert!(
            !(is_only_told && run.launch.agent.adapter_type.calls_a_model()),
            "{agent} is paid to hear that it is hired"
        );
        let Some(task) = &run.launch.issue else { return };
        let task = co.board.get(&format!("/issues/{}", task.id));
        assert!(!self.held.contains_key(id(&task)), "a run was started on {task}, which the board holds");
        let looks_idle = task["status"] == "todo" || task["status"] == "blocked";
        assert!(task["assigneeAgentId"] != agent || !looks_idle, "{task} is being worked on");
        self.unheard.remove(&(id(&task).to_owned(), agent));
    }

    /// `task` is as an agent has left it by calling it done.
    pub(super) fn check_finish(&mut self, co: &TestServer, agent: &Value, task: &Value) {
        let is_unheard = self.unheard.contains(&(id(task).to_owned(), id(agent).to_owned()));
        assert!(!is_unheard || task["status"] != "done", "{task} closed before the board's comment was read");
        if let Some(last) = self.results.insert(id(task).to_owned(), task["result"].clone()) {
            let earlier = co.board.list(&format!("/issues/{}/earlier-results", id(task)));
            assert!(
                earlier.iter().chain([task]).any(|kept| kept["result"] == last),
                "{last} is gone from {task}"
            );
        }
    }
}
