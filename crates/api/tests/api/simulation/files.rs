//! What workers make of tasks' files, and what must hold of those once all is quiet.

use paperclip_core::control::Conflict;
use paperclip_core::control::work::JobOutcome;

use super::World;
use crate::prelude::*;

pub(super) const WORK: &[(&str, &str)] = &[("work.txt", "Work")];

impl World<'_> {
    pub(super) fn add_project(&mut self) {
        let (check, landing) =
            (self.dice.choice([None, Some("make test")]), self.dice.choice(["ask", "auto"]));
        let workspace = json!({"cwd": "/srv/site", "checkCommand": check, "landing": landing});
        self.co.board.post(&self.co.at("projects"), json!({"name": "Site", "workspace": workspace})).ok();
    }

    /// As its run ends. Now and then the worker dies first.
    pub(super) fn save_somehow(&mut self, run: &TestRun) {
        match self.dice.u8(..8) {
            0 => None,
            1 => run.files().save_with(WORK, |save| {
                let (ours, theirs) = (save.state.head.clone(), save.state.base.clone());
                save.state.conflict =
                    Some(Conflict { with: "main".into(), ours, theirs, paths: vec!["work.txt".into()] });
            }),
            2 | 3 => run.files().save(&[]),
            _ => run.files().save(WORK),
        };
    }

    pub(super) fn end_a_job(&mut self) {
        let job = self.jobs.swap_remove(self.dice.usize(..self.jobs.len()));
        match self.dice.u8(..10) {
            0 => job.end(JobOutcome::GivenBack),
            1 => job.end(JobOutcome::Obstructed("The disk is full.".into())),
            roll => job.carry_out(roll > 3),
        }
    }

    pub(super) fn check_finished_work(&self) {
        for task in self.co.board.list(&self.co.at("issues?status=done,verified&limit=1000")) {
            let changes = self.co.board.get(&format!("/issues/{}/changes", id(&task)));
            let is_at_rest = task["stage"].is_null() || task["stage"] == "landed";
            assert!(
                task["branch"].is_null() || changes["conflict"].is_null() && is_at_rest,
                "{task:#}\n{changes:#}"
            );
        }
    }
}
