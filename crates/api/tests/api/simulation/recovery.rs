//! The agents behave, and the board does nothing but what the diagnosis tells it.

use super::{World, attempt};
use crate::prelude::*;

const MAX_ROUNDS: usize = 100;

impl World<'_> {
    pub(super) fn recover(&mut self) {
        let co = self.co;
        self.promises.release_all();
        self.pause_routines();
        std::mem::take(&mut self.runs).iter().for_each(|run| self.end(run, Ending::Exited(0).into()));
        for round in 0..MAX_ROUNDS {
            while self.start_run() || !self.jobs.is_empty() {
                self.runs.drain(..).for_each(|run| behave(co, &run));
                self.jobs.drain(..).for_each(|job| job.carry_out(true));
                self.watch.check(co);
            }
            // A job that a dead worker holds comes back when its lease has lapsed.
            let tasks = co.board.list(&co.at("issues?limit=1000"));
            let is_moving = |task: &Value| {
                ["todo", "in_progress", "in_review", "blocked"].contains(&task["status"].as_str().unwrap())
                    || (task["stage"].is_string() && task["stage"] != "landed")
            };
            if round > 0 && !tasks.iter().any(is_moving) {
                return self.check_finished_work();
            }
            for finding in co.board.list(&co.at("diagnosis")) {
                follow(co, &finding);
                self.watch.check(co);
            }
            self.pass_time(seconds(61));
        }
        panic!(
            "tasks are still open: {:#}\n{:#}",
            co.board.get(&co.at("issues?status=todo,in_progress,in_review,blocked")),
            co.board.get(&co.at("diagnosis"))
        );
    }
}

fn behave(co: &TestServer, run: &TestRun) {
    let briefing = run.briefing();
    for request in briefing["approvals"].as_array().unwrap() {
        let (action, fields) = if request["status"] == "pending" {
            ("approve", json!({"decisionNote": "Yes"}))
        } else {
            ("resubmit", json!({}))
        };
        attempt(run.api.act("approvals", request, action, fields));
    }
    if briefing["issue"]["assigneeAgentId"] == briefing["agent"]["id"] {
        attempt(run.api.edit("issues", &briefing["issue"], json!({"status": "done", "result": "Done"})));
    } else if run.reason().starts_with("goal")
        && attempt(run.api.edit("goals", &briefing["goal"], json!({"status": "achieved"}))).is_none()
    {
        attempt(run.api.post(
            &co.at("approvals"),
            json!({"type": "strategy", "payload": {"summary": "Plan", "goalId": briefing["goal"]["id"]}}),
        ));
    }
    run.files().save(super::files::WORK);
    run.succeed();
}

/// One fix may overtake another from the same diagnosis, so each is only attempted.
fn follow(co: &TestServer, finding: &Value) {
    let board = &co.board;
    let [task, agent, request] =
        ["issueId", "agentId", "approvalId"].map(|field| json!({"id": finding[field]}));
    let able = || {
        let is_able =
            |agent: &Value| agent["status"] == "idle" && agent["orgChainHealth"]["status"] == "healthy";
        board.list(&co.at("agents")).into_iter().find(is_able).unwrap_or_else(|| co.agent("Temp", None))
    };
    attempt(match (finding["code"].as_str().unwrap(), request["id"].is_string()) {
        ("company_paused", _) => board.patch(&co.path, json!({"status": "active"})),
        ("budget_exhausted", true) => {
            board.act("approvals", &request, "approve", json!({"amount": 1_000_000}))
        }
        ("budget_exhausted", false) if agent["id"].is_null() => {
            board.patch(&co.path, json!({"budgetMonthlyCents": 0}))
        }
        ("budget_exhausted", false) => {
            board.edit("agents", &agent, json!({"budgetMonthlyCents": 0, "teamBudgetMonthlyCents": 0}))
        }
        ("awaiting_human" | "strategy_awaiting_approval" | "run_limit", true) => {
            match board.act("approvals", &request, "approve", json!({})) {
                refused if refused.body["code"] == "hire_outdated" => {
                    board.act("approvals", &request, "reject", json!({}))
                }
                approved => approved,
            }
        }
        ("awaiting_answer", true) => {
            board.act("approvals", &request, "approve", json!({"decisionNote": "Germany"}))
        }
        ("awaiting_human", false) => board.edit("issues", &task, json!({"status": "todo"})),
        ("ready_to_land" | "cannot_land", _) => board.act("issues", &task, "land", json!({})),
        ("unassigned", _) => board.edit("issues", &task, json!({"assigneeAgentId": id(&able())})),
        ("waiting_on_parked", _) => {
            board.edit("issues", &task, json!({"assigneeAgentId": id(&able()), "status": "todo"}))
        }
        ("assignee_paused" | "agent_error" | "escalation_path_paused", _) => {
            board.act("agents", &agent, "resume", json!({}))
        }
        ("invalid_org_chain", _) => {
            board.act("agents", &agent, "terminate", json!({"successorId": id(&able())}))
        }
        ("unanswered" | "run_limit", _) if task["id"].is_string() => {
            board.act("issues", &task, "comments", json!({"body": "Go on"}))
        }
        (
            "run_limit" | "no_goal" | "no_active_reports" | "budget_warning" | "no_strategy" | "goal_idle"
            | "rate_limited" | "on_fallback" | "retrying",
            _,
        ) => return,
        _ => panic!("the simulation has no fix for {finding}"),
    });
}
