//! The acts of the board's that promise something.

use super::chaos::VERDICTS;
use super::{World, attempt};
use crate::prelude::*;

impl World<'_> {
    /// Twice, as two people might, and the second may have read it before the first answered.
    pub(super) fn decide(&mut self) {
        let (board, request) = (&self.co.board, self.pick(&self.co.pending()));
        self.promises.release_all();
        let first = attempt(board.act("approvals", &request, self.dice.choice(VERDICTS).unwrap(), json!({})));
        let is_stale = self.dice.bool();
        let fields = json!({"expectedStatus": is_stale.then_some("pending"), "decisionNote": "Second"});
        let second = attempt(board.act("approvals", &request, self.dice.choice(VERDICTS).unwrap(), fields));
        if first.is_some_and(|first| is_stale && first["status"] != "pending") {
            assert!(second.is_none() && self.look("approvals", &request)["decisionNote"] != "Second");
        }
    }

    pub(super) fn set_status(&mut self, task: &Value) {
        let before = self.look("issues", task);
        let status = self.dice.choice(["cancelled", "backlog", "blocked", "todo", "done"]).unwrap();
        if let Some(task) =
            attempt(self.co.board.edit("issues", task, json!({"status": status, "reopen": true})))
        {
            self.promises.release(&task);
            if ["cancelled", "backlog", "blocked"].contains(&status) && before["status"] != status {
                self.promises.hold(&task);
            }
        }
    }

    pub(super) fn comment(&mut self, task: &Value, comment: Value) {
        if attempt(self.co.board.act("issues", task, "comments", comment)).is_some() {
            let task = self.look("issues", task);
            self.promises.comment(&task);
        }
    }

    pub(super) fn stop_a_run(&mut self) {
        let run = self.pick(&self.co.board.list(&self.co.at("live-runs")));
        let task = json!({"id": run["contextSnapshot"]["issueId"]});
        let before = self.look("issues", &task);
        attempt(self.co.board.act("heartbeat-runs", &run, "cancel", json!({})));
        let after = self.look("issues", &task);
        if after["status"] != before["status"] {
            self.promises.hold(&after);
        }
    }

    /// It stops exactly the tasks that its preview names.
    pub(super) fn cancel_a_goal(&mut self) {
        let (co, goal) = (self.co, self.pick(&self.co.board.list(&self.co.at("goals"))));
        let open =
            || co.board.list(&co.at("issues?status=backlog,todo,in_progress,in_review,blocked&limit=1000"));
        let Some(preview) = attempt(co.board.act("goals", &goal, "cancel/preview", json!({}))) else {
            return;
        };
        let (doomed, before) = (preview["cancelledIssueIds"].as_array().unwrap(), open());
        co.board.edit("goals", &goal, json!({"status": "cancelled"})).ok();
        assert_eq!(open().len() + doomed.len(), before.len());
        for task in doomed {
            self.promises.hold(&json!({"id": task, "status": "cancelled"}));
        }
    }
}
