//! Questions, chats and routines, at random.

use super::{World, attempt};
use crate::prelude::*;
use crate::questions::which_market;

impl World<'_> {
    pub(super) fn ask(&mut self, by: &Api, task: &Value) -> Reply {
        let default = if self.dice.bool() {
            json!({"defaultAnswer": "Germany", "defaultAfterSec": 600})
        } else {
            json!({})
        };
        let mut question = which_market(default);
        question["resolverPolicy"] = json!(self.dice.choice(["anyone", "human_only"]));
        let goal = self.pick(&self.co.board.list(&self.co.at("goals")));
        let (kind, about) = if self.dice.u8(..4) == 0 { ("goals", &goal) } else { ("issues", task) };
        by.act(kind, about, "interactions", question)
    }

    pub(super) fn talk_or_schedule(&mut self) {
        let (co, board, agent) = (self.co, &self.co.board, self.agent());
        let routine = self.pick(&board.list(&co.at("routines")));
        attempt(match self.dice.u8(..6) {
            0 | 1 => {
                let fields = json!({
                    "title": "Sum up",
                    "assigneeAgentId": id(&agent),
                    "concurrencyPolicy": self.dice.choice(["coalesce_if_active", "skip_if_active", "always_enqueue"]),
                    "catchUpPolicy": self.dice.choice(["skip_missed", "enqueue_missed_with_cap"]),
                    "budgetMonthlyCents": self.dice.choice([0, 50]),
                });
                let Some(routine) = attempt(board.post(&co.at("routines"), fields)) else { return };
                board.act(
                    "routines",
                    &routine,
                    "triggers",
                    json!({"kind": "schedule", "cronExpression": "*/30 * * * *"}),
                )
            }
            2 => board.act("routines", &routine, "run", json!({})),
            3 => board.edit("routines", &routine, json!({"status": self.dice.choice(["paused", "active"])})),
            _ => board
                .post(&co.at(&format!("chats/{}/messages", id(&agent))), json!({"body": "How is it going?"})),
        });
    }

    /// So that the work can come to an end.
    pub(super) fn pause_routines(&self) {
        for routine in self.co.board.list(&self.co.at("routines")) {
            self.co
                .board
                .edit("routines", &routine, json!({"status": "paused", "budgetMonthlyCents": 0}))
                .ok();
        }
    }
}
