//! What a worker is told about the files of a run or a job.

use serde::{Deserialize, Serialize};

use super::{Source, WorkFacts};
use crate::control::input::excerpt;
use crate::control::{
    Approval, BranchState, Commit, FolderSnapshot, Held, Issue, IssueId, ProjectId, PullRequest, Run,
    Workspace,
};

pub(super) const BRANCH_PREFIX: &str = "paperclip/";
const MAX_SLUG: usize = 48;
const MAX_PARAGRAPH: usize = 4000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub project_id: ProjectId,
    pub workspace: Workspace,
    pub own: Part,
    /// Whether the task shows its branch already. If it has no state either, it is of format 1.
    pub is_recorded: bool,
    /// Whether an earlier run died with files that it had not saved.
    pub is_unsaved: bool,
    /// A reviewer gets a copy of the branch, in which it changes nothing that is kept.
    pub for_review: bool,
    /// The task above, which a new branch starts from.
    pub start: Option<Part>,
    /// The finished work that the branch lacks, oldest first.
    pub lacking: Vec<Part>,
    /// The project's latest, which the next one builds on.
    pub snapshot: Option<FolderSnapshot>,
    /// Whether a branch that this one builds on is about to move.
    pub early: bool,
    pub subject: String,
    /// For the commit that lands: what was asked, and what was done.
    pub body: String,
    pub pull_request: Option<PullRequest>,
}

/// One task's branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub issue_id: IssueId,
    pub identifier: String,
    /// The name of its folder on a worker.
    pub folder: String,
    pub branch: String,
    pub state: Option<BranchState>,
    /// What of it is no change of the task that merges it, and so joins that task's base.
    pub given: Option<Commit>,
}

/// The task whose files a run needs, and whether it only reviews them. `approval` is the one that the run names.
pub fn task_to_check_out(run: &Run, approval: Option<&Approval>) -> Option<(IssueId, bool)> {
    if let Some(issue) = run.subject.issue() {
        return Some((issue, false));
    }
    let review = approval.filter(|approval| approval.awaited_agent() == Some(run.agent_id))?;
    Some((review.issue_id?, true))
}

impl Part {
    fn new(issue: &Issue, state: Option<&BranchState>) -> Self {
        // The first run fixes the name, so that a new title does not move the work.
        let fresh = || format!("{BRANCH_PREFIX}{}", slug(&format!("{} {}", issue.identifier, issue.title)));
        Self {
            issue_id: issue.id,
            identifier: issue.identifier.clone(),
            folder: slug(&issue.identifier),
            branch: issue.branch.clone().unwrap_or_else(fresh),
            state: state.cloned(),
            given: None,
        }
    }

    pub fn held(&self) -> Held {
        Held { issue_id: self.issue_id, tip: self.state.as_ref().map(|state| state.tip().clone()) }
    }
}

impl WorkFacts {
    /// `snapshot` is the project's latest. None if there is nothing to review.
    pub fn checkout_for_run(&self, for_review: bool, snapshot: Option<FolderSnapshot>) -> Option<Checkout> {
        if for_review && self.issue.branch.is_none() {
            return None;
        }
        let mut checkout = self.checkout(snapshot, |_| !for_review);
        let saves = |source: &Source| {
            source.work.as_ref().is_some_and(|work| work.is_unsaved)
                && self.running.contains(&source.issue.id)
        };
        checkout.for_review = for_review;
        checkout.early = match for_review {
            true => checkout.is_unsaved && self.running.contains(&self.issue.id),
            false => {
                self.sources.finished.iter().any(|source| self.is_moving(source))
                    || (checkout.start.is_some() && self.sources.ancestor.as_ref().is_some_and(saves))
            }
        };
        Some(checkout)
    }

    /// A job takes up no blocker that the task has done without.
    pub fn checkout_for_job(&self, snapshot: Option<FolderSnapshot>) -> Checkout {
        let holds = self.state().map_or(&[][..], |state| &state.holds);
        self.checkout(snapshot, |source| {
            source.is_beneath || holds.iter().any(|held| held.issue_id == source.issue.id)
        })
    }

    fn checkout(&self, snapshot: Option<FolderSnapshot>, merges: impl Fn(&Source) -> bool) -> Checkout {
        let issue = &self.issue;
        let part = |source: &Source| Part {
            given: self.given_by(source),
            ..Part::new(&source.issue, source.state())
        };
        let is_new = issue.branch.is_none() && self.state().is_none();
        let paragraphs = [&issue.description, &issue.result].into_iter().flatten().map(|text| text.trim());
        let paragraphs = paragraphs.filter(|text| !text.is_empty()).map(|text| excerpt(text, MAX_PARAGRAPH));
        let body: Vec<_> = paragraphs.chain([format!("Task: {}", issue.identifier)]).collect();
        Checkout {
            project_id: self.project_id,
            workspace: self.workspace.clone(),
            own: Part::new(issue, self.state()),
            is_recorded: !is_new,
            is_unsaved: self.is(|work| work.is_unsaved),
            for_review: false,
            start: self.sources.ancestor.as_ref().filter(|_| is_new).map(part),
            lacking: self.lacking().filter(|source| merges(source)).map(part).collect(),
            snapshot,
            early: false,
            subject: issue.title.split_whitespace().collect::<Vec<_>>().join(" "),
            body: body.join("\n\n"),
            pull_request: self.work.as_ref().and_then(|work| work.pull_request.clone()),
        }
    }

    /// A task that lands by itself shows all that would land with it, a blocker's work included.
    fn given_by(&self, source: &Source) -> Option<Commit> {
        match self.sources.has_taker {
            _ if source.is_beneath => None,
            true => source.held().tip,
            false => source.work.as_ref()?.landed.clone(),
        }
    }
}

/// Lower-case ASCII words and hyphens, which are safe in a path, a branch's name and a shell.
fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(MAX_SLUG);
    slug.trim_end_matches('-').to_owned()
}
