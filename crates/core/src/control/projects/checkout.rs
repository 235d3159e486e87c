//! Which files a run works on. Each task has a branch and a worktree of its own.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Sources;
use crate::control::*;

const MAX_SLUG: usize = 48;

#[derive(Debug, Clone)]
pub struct CheckoutFacts {
    pub issue: Issue,
    pub project: Project,
    pub sources: Sources,
    /// The company's tasks that have a live run.
    pub running: Vec<IssueId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub issue_id: IssueId,
    pub project_id: ProjectId,
    pub workspace: Workspace,
    /// The name of the worktree's folder.
    pub folder: String,
    pub branch: String,
    /// Whether the task shows that branch already.
    pub is_recorded: bool,
    /// A reviewer gets a copy of the branch, in which it changes nothing that is kept.
    pub for_review: bool,
    /// The branch of the task above, which a new branch starts from.
    pub base: Option<String>,
    /// Oldest first.
    pub finished: Vec<Finished>,
    /// Whether a run that this one builds on has yet to end, and so to commit its work.
    pub early: bool,
    /// Whether the task is closed or under review, so that its branch is all that is needed.
    pub handed_in: bool,
}

/// Another task's work, which a checkout builds on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub folder: String,
    pub branch: String,
    pub is_running: bool,
}

/// The task whose files a run needs, with the request if it only reviews them.
/// `approval` is the one that the run names.
pub fn task_to_check_out(run: &Run, approval: Option<&Approval>) -> Option<(IssueId, Option<ApprovalId>)> {
    if let Some(issue) = run.subject.issue() {
        return Some((issue, None));
    }
    let review = approval.filter(|approval| approval.awaited_agent() == Some(run.agent_id))?;
    Some((review.issue_id?, Some(review.id)))
}

impl Checkout {
    pub fn plan(facts: CheckoutFacts, review: Option<ApprovalId>) -> Option<Self> {
        let CheckoutFacts { issue, project, sources: Sources { ancestor, mut awaited }, running } = facts;
        if review.is_some() && issue.branch.is_none() {
            return None;
        }
        awaited.retain(|other| {
            review.is_none() && other.status.is_resolved() && other.project_id == issue.project_id
        });
        awaited.sort_by_key(|other| other.id);
        awaited.dedup_by_key(|other| other.id);
        let base = ancestor.filter(|above| above.project_id == issue.project_id && issue.branch.is_none());
        let mut sources = awaited.iter().chain(review.map(|_| &issue)).chain(&base);
        let early = sources.any(|source| source.branch.is_some() && running.contains(&source.id));
        let finished = |other: Issue| {
            Some(Finished {
                folder: slug(&other.identifier),
                is_running: running.contains(&other.id),
                branch: other.branch?,
            })
        };
        // The first run fixes the name, so that a new title does not move the work.
        let fresh = || format!("paperclip/{}", slug(&format!("{} {}", issue.identifier, issue.title)));
        let task = slug(&issue.identifier);
        Some(Self {
            issue_id: issue.id,
            project_id: project.id,
            workspace: project.workspace?,
            folder: review.map_or_else(|| task.clone(), |request| format!("{task}-review-{request}")),
            branch: issue.branch.clone().unwrap_or_else(fresh),
            is_recorded: issue.branch.is_some(),
            for_review: review.is_some(),
            base: base.and_then(|above| above.branch),
            early,
            finished: awaited.into_iter().filter_map(finished).collect(),
            handed_in: !issue.status.is_open() || issue.status == IssueStatus::InReview,
        })
    }
}

/// Lower-case ASCII words and hyphens, which are safe in a path, a branch's name and a shell.
fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG);
    slug.trim_end_matches('-').to_owned()
}

/// After a worker has made the task's branch.
pub fn record_branch(turn: &mut Turn, issue: Issue, branch: String) -> Decided<()> {
    authorize(&turn.actor, Action::RecordBranch)?;
    // Other workers pass it to git.
    if !branch.strip_prefix("paperclip/").is_some_and(|name| !name.is_empty() && name == slug(name)) {
        return Err(Refusal::field("branch", "is not a name that Paperclip gives."));
    }
    if issue.branch.is_none() {
        turn.log("issue.branch_created", issue.id, json!({"identifier": issue.identifier, "branch": branch}));
        turn.update(Issue { branch: Some(branch), ..issue });
    }
    Ok(())
}
