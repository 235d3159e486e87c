//! What agents, the board and the machines do at random.

use paperclip_core::control::runs::{Denial, Outcome};

use super::{MAX_RUNS_UNATTENDED, Mortal, World, attempt};
use crate::budgets::spend;
use crate::prelude::*;

pub(super) const VERDICTS: [&str; 5] = ["approve", "approve", "reject", "request-revision", "escalate"];

impl World<'_> {
    pub(super) fn found(&mut self) {
        let co = self.co;
        co.set(json!({"maxRunsUnattended": MAX_RUNS_UNATTENDED, "maxConcurrentRuns": self.dice.choice([0, 0, 2]), "requireStrategyApproval": self.dice.bool()}));
        for index in 0..self.dice.usize(2..8) {
            let manager = (index > 0 && self.dice.u8(..8) > 0).then(|| self.agent());
            let adapter = self.dice.choice(["process", "claude_local", "llm"]);
            let fallback = (adapter == Some("llm")).then(|| json!({"model": "second"}));
            let fields = json!({
                "adapterType": adapter,
                "budgetMonthlyCents": self.dice.choice([0, 0, 100]),
                "teamBudgetMonthlyCents": self.dice.choice([0, 0, 0, 150]),
                "runtimeConfig": {"heartbeat": {"maxConcurrentRuns": self.dice.u8(1..3)}},
                "adapterConfig": {"approver_type": self.dice.choice(["agent", "agent", "agent", "human"]), "fallback": fallback},
            });
            self.agents.push(co.agent_with(&format!("A{index}"), manager.as_ref(), fields));
        }
        for (trigger, condition) in [
            ("issue_started", "priority == 'high'"),
            ("issue_resolved", "result_word_count > 1"),
            ("action_requested", ""),
        ] {
            if self.dice.bool() {
                let required = self.dice.choice(["manager", "manager", "ceo", "human"]);
                co.board
                    .post(
                        &co.at("approval-policies"),
                        json!({"trigger": trigger, "condition": condition, "requiredApprover": required}),
                    )
                    .ok();
            }
        }
        co.board.post(&co.at("skills"), json!({"name": "Care"})).ok();
        self.add_project();
        self.pass_time(seconds(0));
        (0..3).for_each(|_| self.create_task(&co.board, &Value::Null));
    }

    pub(super) fn misbehave(&mut self) {
        let busy = !self.runs.is_empty();
        match self.dice.u8(..100) {
            0..15 if !self.jobs.is_empty() => self.end_a_job(),
            0..30 if busy => self.act_as_agent(),
            30..50 if busy => self.end_a_run(),
            0..75 => drop(self.start_run()),
            75..94 => self.act_as_board(),
            94 => {
                let jump = seconds(self.dice.choice([11, 4000]).unwrap());
                self.pass_time(jump);
                self.co.set_clock_back(jump);
                self.promises.forget_limits();
                self.pass_time(seconds(0));
            }
            95..99 => {
                let by = self.dice.choice([3, 11, 11, 700, 4000]).unwrap();
                self.pass_time(seconds(by));
            }
            // Its runs stay in the list, and go on acting as zombies.
            _ => {
                let dead = std::mem::replace(&mut self.mortal, Mortal::new(self.co));
                if self.dice.bool() {
                    self.co.board.delete(&format!("/worker-tokens/{}", id(&dead.token))).ok();
                }
            }
        }
    }

    fn end_a_run(&mut self) {
        let run = self.runs.swap_remove(self.dice.usize(..self.runs.len()));
        let (wait, started) = (seconds(self.dice.choice([5, 600]).unwrap()), self.co.store.now());
        let ending = match self.dice.u8(..12) {
            0..3 => Ending::Exited(1),
            3 => Ending::rate_limited(Some(wait)),
            _ => Ending::Exited(0),
        };
        let denial =
            Denial { attempt: "pytest".into(), rules: vec![format!("Bash(pytest{} *)", self.dice.u8(..3))] };
        let denials = Vec::from_iter((self.dice.u8(..8) == 0).then_some(denial));
        self.save_somehow(&run);
        self.end(&run, Outcome { denials, ..ending.into() });
        if self.look("heartbeat-runs", &run.record())["errorCode"] == "rate_limited" {
            self.promises.limit(&run, started.plus(wait));
        }
    }

    /// A record as it is now, or a refusal if it is gone.
    pub(super) fn look(&self, kind: &str, record: &Value) -> Value {
        self.co.board.try_get(&format!("/{kind}/{}", record["id"].as_str().unwrap_or("none"))).body
    }

    fn create_task(&mut self, by: &Api, parent: &Value) {
        let fields = json!({
            "assigneeAgentId": (self.dice.u8(..8) > 0).then(|| self.agent()["id"].clone()),
            "parentId": parent["id"],
            "projectId": self.dice.bool().then_some("site"),
            "priority": self.dice.choice(["high", "medium", "medium", "low"]),
        });
        self.tasks.extend(attempt(self.co.create(by, fields)));
    }

    fn act_as_agent(&mut self) {
        let (co, other) = (self.co, self.task());
        let run = &self.runs[self.dice.usize(..self.runs.len())];
        let (api, me) = (run.api.clone(), json!({"id": run.launch.agent.id}));
        let task = run.launch.issue.as_ref().map_or_else(|| other.clone(), |issue| json!({"id": issue.id}));
        if let Some(request) =
            run.launch.approval.as_ref().map(|request| json!({"id": request.id})).filter(|_| self.dice.bool())
        {
            let action = if run.reason() == "approval_requested" {
                self.dice.choice(VERDICTS).unwrap()
            } else {
                "resubmit"
            };
            let answer = run
                .launch
                .approval
                .as_ref()
                .and_then(|request| request.question.as_ref())
                .map(|_| json!({"decisionNote": "Austria"}));
            attempt(api.act("approvals", &request, action, answer.unwrap_or(json!({}))));
            return;
        }
        let edit = |fields| api.edit("issues", &task, fields);
        attempt(match self.dice.u8(..22) {
20 | 21 => self.ask(&api, &task),
18 => api.put(&format!("/issues/{}/documents/notes", id(&task)), json!({"body": "Some words"})),
19 => co.attach(&api, &task, "table.csv", format!("a {}", self.dice.u8(..2)).as_bytes()),
            0..3 => {
                let result = self.dice.choice(["Short", "A long one"]);
                let left = attempt(edit(json!({"status": "done", "result": result})));
                return left.iter().for_each(|task| self.promises.check_finish(co, &me, task));
            }
            3..6 => return self.create_task(&api, &task),
            6 => return self.create_task(&api, &Value::Null),
            7 | 8 => api.act(
                "issues",
                &task,
                "comments",
                json!({"body": format!("@A{} @A{}", self.dice.u8(..4), self.dice.u8(..8))}),
            ),
            9 => edit(json!({"status": "blocked", "comment": "Stuck"})),
            10 => edit(
                json!({"status": self.dice.choice(["blocked", "in_review", "todo"]), "blockedByIssueIds": [id(&other)]}),
            ),
            11 => edit(json!({"wakeAt": co.in_future(seconds(self.dice.choice([5, 600]).unwrap()))})),
            12 => edit(json!({"assigneeAgentId": id(&self.agent())})),
            13 => api.post(
                &co.at("approvals"),
                json!({"type": self.dice.choice(["spend", "strategy"]), "payload": {"summary": "Please", "newAgents": self.dice.bool().then(|| json!([{"name": "Planned"}]))}}),
            ),
            14 => api.act(
                "issues",
                &other,
                "checkout",
                json!({"agentId": id(&me), "expectedStatuses": ["todo", "backlog", "blocked"]}),
            ),
            15 => {
                return self.agents.extend(
                    attempt(api.post(&co.at("agent-hires"), json!({"name": "Hire"})))
                        .map(|hire| hire["agent"].clone()),
                );
            }
            _ => spend(co, &api, &me, self.dice.u8(20..90)),
        });
    }

    fn act_as_board(&mut self) {
        let (co, board) = (self.co, &self.co.board);
        let (agent, other_agent, task, other_task) = (self.agent(), self.agent(), self.task(), self.task());
        attempt(match self.dice.u8(..40) {
34.. => return self.talk_or_schedule(),
            0..4 => return self.create_task(board, &Value::Null),
            4..10 => return self.decide(),
            10 | 11 => board.act("agents", &agent, "pause", json!({})),
            12..15 => board.act("agents", &agent, "resume", json!({})),
            15 | 16 => board.edit("agents", &agent, json!({"reportsTo": id(&other_agent)})),
            17 => board.act("agents", &agent, "terminate", json!({"successorId": self.dice.bool().then(|| id(&other_agent))})),
            18 | 29 | 30 => return self.set_status(&task),
            19 => board.edit("issues", &task, json!({"parentId": id(&other_task)})),
            20 => {
                self.promises.release(&task);
                board.edit("issues", &task, json!({"assigneeAgentId": id(&agent), "blockedByIssueIds": [], "wakeAt": null}))
            }
            21 | 31 => return self.comment(&task, json!({"body": "How is it going?"})),
            22 => board.post(&co.at("goals"), json!({"title": "Goal"})),
            23 => board.patch(&co.path, json!({"status": self.dice.choice(["paused", "active", "active"]), "budgetMonthlyCents": self.dice.choice([0, 400])})),
            24 => return self.stop_a_run(),
            25 => board.act("issues", &task, "land", json!({})),
            26 => return self.comment(&task, json!({"body": "No.", "place": {"path": "work.txt", "line": 1}})),
            33 => board.act("agents", &agent, "skills/sync", json!({"mode": self.dice.choice(["add", "remove"]), "desiredSkills": ["care"]})),
            32 => return self.cancel_a_goal(),
            27 => board.edit("issues", &task, json!({"projectId": self.dice.bool().then_some("site")})),
            _ => board.delete(&if self.dice.bool() { format!("/issues/{}", id(&task)) } else { format!("/agents/{}", id(&agent)) }),
        });
    }
}
