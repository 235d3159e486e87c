//! What an agent's word that it has finished comes to, once its files are known.

use super::WorkFacts;
use crate::control::approvals::Escalation;
use crate::control::issues::{self, IssueEvent, Resolution, Standing};
use crate::control::wakeups::WakeRequest;
use crate::control::{
    Check, Conflict, FollowUp, Issue, IssueStatus, Landing, Stage, Turn, WakeReason, Work, comments,
};

/// Whether something could yet send the task back, so that it cannot be `done` on its agent's word.
/// `is_reviewed` says that a policy applies to it, or may once its changes are known.
pub(in crate::control) fn must_inspect(facts: &WorkFacts, is_reviewed: bool) -> bool {
    let is_checked = facts.workspace.check_command.is_some() || is_reviewed || is_proposed(facts);
    (facts.issue.branch.is_some() && is_checked) || facts.is_incomplete() || facts.awaits_work_beneath()
}

/// Whether it is finished only when a pull request is merged.
fn is_proposed(facts: &WorkFacts) -> bool {
    facts.workspace.landing() == Landing::PullRequest && !facts.sources.has_taker
}

/// `facts` are None if the project has lost its workspace. `resolution` is None if the agent that finished is gone.
pub fn conclude(
    turn: &mut Turn,
    standing: &Standing,
    facts: Option<&WorkFacts>,
    resolution: Option<Resolution>,
) {
    let before = &standing.issue;
    let mut issue = before.clone();
    // Work beneath it has been reopened meanwhile, or the board has had more to say.
    let Some(resolution) = resolution.filter(|_| !standing.open_children && !standing.has_unheard_word())
    else {
        issue.set_status(IssueStatus::Todo, turn.now);
        issues::save(turn, before, &issue, "issue.updated");
        return turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
    };
    let proposes = facts.is_some_and(|facts| is_proposed(facts) && facts.is(|work| work.has_changes));
    let hold = resolution.hold(&issue);
    if proposes || hold.is_some() {
        issue.stage = proposes.then_some(Stage::Landing);
        issues::save(turn, before, &issue, "issue.updated");
        if let Some(hold) = hold {
            turn.then(hold);
        }
    } else {
        issue = close(turn, before, IssueStatus::Done);
    }
    turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
}

pub(super) fn close(turn: &mut Turn, before: &Issue, status: IssueStatus) -> Issue {
    let mut issue = Issue { idle_runs: 0, ..before.clone() };
    issue.set_status(status, turn.now);
    issues::save(turn, before, &issue, "issue.updated");
    issues::follow_closing(turn, &issue);
    issue
}

/// Why finished files go back to the task's assignee.
pub(super) enum Fault<'a> {
    Conflict(&'a Conflict),
    Check(&'a Check),
    /// The task has been told already.
    Lost,
}

const MAX_NAMED: usize = 30;
const MAX_OUTPUT: usize = 6000;

impl Fault<'_> {
    /// Completes "This task …".
    fn headline(&self) -> String {
        match self {
            Self::Conflict(conflict) => format!("conflicts with {}", conflict.with),
            Self::Check(check) if check.failed_before => {
                "fails the project's check, which already failed before its changes".to_owned()
            }
            Self::Check(_) => "fails the project's check".to_owned(),
            Self::Lost => "has lost the files of its last run".to_owned(),
        }
    }

    fn details(&self) -> Option<String> {
        Some(match self {
            Self::Conflict(conflict) => {
                comments::verbatim(&conflict.paths[..conflict.paths.len().min(MAX_NAMED)].join("\n"))
            }
            Self::Check(check) => {
                comments::verbatim(&format!("$ {}\n{}", check.command, check.last_words(MAX_OUTPUT)))
            }
            Self::Lost => return None,
        })
    }
}

/// Opens the task again, if it is closed. Like a run without progress, this happens only so often in a row.
pub(super) fn send_back(turn: &mut Turn, before: &Issue, work: &mut Work, fault: &Fault) {
    let headline = fault.headline();
    if let Some(details) = fault.details() {
        comments::notice(turn, before, format!("This task is not finished: it {headline}.\n\n{details}"));
    }
    work.failures = work.failures.saturating_add(1);
    let issue = reopen(turn, before);
    if turn.company.is_exhausted(work.failures) {
        turn.then(FollowUp::Escalate(issue.id, Escalation::for_its_files(work.failures, &headline)));
        work.failures = 0;
    } else if let Some(assignee) = issue.assignee_agent_id {
        turn.wake(WakeRequest::about(&issue, assignee, WakeReason::IssueSentBack));
    }
}

/// The count of its failures takes over from that of its runs.
pub(super) fn reopen(turn: &mut Turn, before: &Issue) -> Issue {
    let mut issue = Issue { idle_runs: 0, ..before.clone() };
    issue.set_status(IssueStatus::Todo, turn.now);
    issues::save(turn, before, &issue, "issue.updated");
    issue
}
