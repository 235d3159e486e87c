//! What stands between finished files and the project's base.

use super::examine::Examination;
use super::obstacle::{Obstacle, finding, stalled};
use super::{Code, Finding, Severity, Unlanded};
use crate::control::{IssueId, Stage};

/// A sentence, after a space.
pub(super) fn progress(stage: Option<Stage>) -> &'static str {
    match stage {
        None => "",
        Some(Stage::Checking) => " Its files are being saved and checked.",
        Some(Stage::Ready) => " Its work is ready to land.",
        Some(Stage::Landing) => " Its work is in the project's queue to land.",
        Some(Stage::PullRequest) => " Its pull request is open.",
        Some(Stage::Landed) => " Its work has landed.",
    }
}

impl<'a> Examination<'a> {
    /// What keeps a task's files where they are, unless a worker will see to them.
    pub(super) fn before_files(&self, issue: IssueId) -> Option<Obstacle<'a>> {
        let unserved = self.jobs.get(&issue).filter(|job| !self.is_served(&job.pool));
        unserved.map(|job| Obstacle::NoWorker(&job.pool)).or_else(|| {
            let has_failed = self.unlanded.get(&issue)?.obstacle.is_some();
            Some(if has_failed { Obstacle::CannotLand(issue) } else { Obstacle::Unlanded(issue) })
        })
    }
}

pub(super) fn about(task: &Unlanded) -> Finding {
    let Unlanded { id, identifier, title, .. } = task;
    let land = &format!("Land it: `paperclip issue land {identifier}`.");
    let finding = match (&task.obstacle, &task.pull_request) {
        (Some(cause), Some(open)) if task.stage == Stage::PullRequest => finding(
            Severity::Warning,
            Code::CannotLand,
            format!("The pull request of {identifier}, {}, cannot be followed. {cause}", open.url),
            ["Fix that. It is asked about again every two minutes."],
        ),
        (Some(cause), _) => {
            stalled(Code::CannotLand, format!("{identifier} could not be landed. {cause}"), [land])
        }
        (None, Some(open)) if task.stage == Stage::PullRequest => finding(
            Severity::Warning,
            Code::PullRequestOpen,
            format!("{identifier} \"{title}\" waits for its pull request to be merged: {}", open.url),
            ["Merge it, or close it."],
        ),
        (None, _) => finding(
            Severity::Warning,
            Code::ReadyToLand,
            format!("{identifier} \"{title}\" is finished, and ready to land."),
            [
                &format!("Read it: `paperclip issue diff {identifier}`."),
                land,
                "Cancel it if it is not wanted.",
            ],
        ),
    };
    Finding { issue_id: Some(*id), ..finding }
}
