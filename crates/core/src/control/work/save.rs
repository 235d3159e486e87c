//! Recording what a worker has made of a task's branch.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::WorkFacts;
use super::checkout::BRANCH_PREFIX;
use crate::control::{
    Action, AgentId, ApprovalScope, BlobId, BranchState, Changes, Conflict, Decided, Diff, Effect, FollowUp,
    Issue, IssueStatus, LeftOut, ProjectId, Refusal, Removal, Stage, Turn, authorize, comments, issues,
};

const MAX_BRANCH: usize = 100;
const MAX_NAMED: usize = 20;

const LOST: &str = "A run of this task died with files that it had not saved, and they are not on this worker. They stay in the task's folder on the machine where it ran. Do that part again.";

/// Saving the same twice changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Save {
    pub project_id: ProjectId,
    pub branch: String,
    pub state: BranchState,
    /// With its patch. None if it is what it was.
    pub diff: Option<(Diff, Option<BlobId>)>,
    /// None if the task's folder was not looked at.
    pub left_out: Option<Vec<LeftOut>>,
    /// Whether an agent is about to have the files.
    pub is_unsaved: bool,
    /// What the last run left unsaved was not found.
    pub was_lost: bool,
}

impl Changes {
    pub(super) fn blank(issue: &Issue) -> Self {
        Self {
            issue_id: issue.id,
            company_id: issue.company_id,
            diff: Diff::default(),
            patch_id: None,
            left_out: Vec::new(),
            last_check: None,
        }
    }
}

/// `author` is the agent whose run saves, and None for a job. Returns whether the task's folder is still needed.
pub fn save(
    turn: &mut Turn,
    facts: &WorkFacts,
    shown: Option<Changes>,
    author: Option<AgentId>,
    input: Save,
) -> Decided<bool> {
    authorize(&turn.actor, Action::SaveWork)?;
    // Other workers pass it to git.
    let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let name = input.branch.strip_prefix(BRANCH_PREFIX).filter(|name| (1..MAX_BRANCH).contains(&name.len()));
    if !name.is_some_and(is_plain) {
        return Err(Refusal::field("branch", "is not a name that Paperclip gives."));
    }
    if input.project_id != facts.project_id {
        return Err(Refusal::conflict("project_changed", "The task has moved to another project."));
    }
    let (issue, mut work) = (&facts.issue, facts.record(turn));
    if issue.branch.is_none() {
        let details = json!({"identifier": issue.identifier, "branch": input.branch});
        turn.log("issue.branch_created", issue.id, details);
        turn.update(Issue { branch: Some(input.branch), ..issue.clone() });
    }
    if input.was_lost && work.is_unsaved {
        comments::notice(turn, issue, LOST.to_owned());
    }

    let mut changes = shown.clone().unwrap_or_else(|| Changes::blank(issue));
    if let Some(left_out) = input.left_out {
        tell_of_left_out(turn, issue, &changes.left_out, &left_out);
        changes.left_out = left_out;
    }
    if let Some((diff, patch_id)) =
        input.diff.filter(|(diff, id)| (diff, id) != (&changes.diff, &changes.patch_id))
    {
        let replaced = std::mem::replace(&mut changes.patch_id, patch_id);
        if let Some(old) = replaced {
            turn.push(Effect::Remove(Removal::Blob(old)));
        }
        turn.push(Effect::KeepBlobs(Vec::from_iter(patch_id)));
        turn.log(
            "issue.work_saved",
            issue.id,
            json!({"identifier": issue.identifier, "commit": input.state.head}),
        );
        (work.has_changes, changes.diff) = (diff.files_changed > 0, diff);
    }
    match shown {
        None => turn.insert(changes),
        Some(shown) if shown != changes => turn.update(changes),
        Some(_) => {}
    }

    let has_moved = facts.state().is_some_and(|state| state.head != input.state.head);
    if has_moved && author.is_some() && issue.status == IssueStatus::InReview {
        follow_late_change(turn, facts);
    }
    let is_new_conflict = |conflict: &Conflict| {
        facts
            .state()
            .and_then(|state| state.conflict.as_ref())
            .is_none_or(|old| old.theirs != conflict.theirs)
    };
    // Each finished task can bring one, so meeting the next is progress.
    if facts.lacking().next().is_some() && input.state.conflict.as_ref().is_some_and(is_new_conflict) {
        work.failures = 0;
    }
    keep_packs(turn, facts.state(), &input.state);
    (work.state, work.is_unsaved) = (Some(input.state), input.is_unsaved);
    work.author_id = author.or(work.author_id);
    facts.store(turn, work);
    Ok(issue.status.is_open() && issue.status != IssueStatus::InReview)
}

pub(super) fn keep_packs(turn: &mut Turn, before: Option<&BranchState>, after: &BranchState) {
    let known: HashSet<_> = before.iter().flat_map(|state| &state.packs).collect();
    turn.push(Effect::KeepBlobs(after.packs.iter().filter(|pack| !known.contains(pack)).copied().collect()));
}

/// What is reviewed or proposed must be what was checked. Files that change after that are handed in anew.
fn follow_late_change(turn: &mut Turn, facts: &WorkFacts) {
    let before = &facts.issue;
    if before.stage != Some(Stage::Checking) && before.handed_in_by.is_some() {
        let mut issue = before.clone();
        issue.set_status(IssueStatus::Todo, turn.now);
        issues::save(turn, before, &issue, "issue.updated");
        turn.then(FollowUp::CancelApprovals(ApprovalScope::Governing(issue.id)));
    }
}

fn tell_of_left_out(turn: &mut Turn, issue: &Issue, known: &[LeftOut], now: &[LeftOut]) {
    let news = now.iter().filter(|entry| entry.reason.is_surprising() && !known.contains(entry));
    let lines: Vec<_> =
        news.take(MAX_NAMED).map(|LeftOut { path, reason }| format!("{path}: {}", reason.words())).collect();
    if !lines.is_empty() {
        let list = comments::verbatim(&lines.join("\n"));
        let body =
            format!("This is not on the branch. It stays in the task's folder on its worker.\n\n{list}");
        comments::notice(turn, issue, body);
    }
}
