//! A task's files, from its first run to the project's base.
//!
//! The truth is a [`Work`] record: a commit, and the blobs that hold its objects. A worker's folders are copies.
//! Whatever that record lacks is a fact here, and [`settle`] queues the [`Job`] that supplies it.

mod checkout;
mod hand_in;
mod jobs;
mod save;
mod settle;
mod sources;

use std::collections::HashSet;

pub use self::checkout::{Checkout, Part, task_to_check_out};
pub use self::hand_in::conclude;
pub(super) use self::hand_in::must_inspect;
pub use self::jobs::{JobOutcome, JobResult, check_holds, end_job, start_job};
pub use self::save::{Save, save};
pub use self::settle::{land, may_have_job, settle};
pub use self::sources::{Lookup, Source, SourceSearch, Sources};
use super::{AgentId, BranchState, Held, Issue, IssueId, Job, JobKind, ProjectId, Turn, Work, Workspace};

/// A task of a project that has a workspace.
#[derive(Debug, Clone)]
pub struct WorkFacts {
    pub issue: Issue,
    pub project_id: ProjectId,
    pub workspace: Workspace,
    pub work: Option<Work>,
    pub sources: Sources,
    /// Those of the project.
    pub jobs: Vec<Job>,
    /// The company's tasks that have a live run.
    pub running: Vec<IssueId>,
}

impl WorkFacts {
    fn state(&self) -> Option<&BranchState> {
        self.work.as_ref()?.state.as_ref()
    }

    fn is(&self, test: impl FnOnce(&Work) -> bool) -> bool {
        self.work.as_ref().is_some_and(test)
    }

    fn job(&self) -> Option<&Job> {
        self.jobs.iter().find(|job| job.issue_id == self.issue.id)
    }

    /// The finished work that is not in its branch, oldest first.
    fn lacking(&self) -> impl Iterator<Item = &Source> {
        let holds: HashSet<&Held> = self.state().iter().flat_map(|state| &state.holds).collect();
        self.sources.finished.iter().filter(move |source| !holds.contains(&source.held()))
    }

    /// Whether a finished task's branch is about to move.
    fn is_moving(&self, source: &Source) -> bool {
        let saves = |job: &Job| job.issue_id == source.issue.id && job.kind == JobKind::Save;
        source.work.as_ref().is_some_and(|work| work.is_unsaved) || self.jobs.iter().any(saves)
    }

    fn awaits_work_beneath(&self) -> bool {
        self.sources.finished.iter().any(|source| source.is_beneath && self.is_moving(source))
    }

    /// Whether its branch is not yet what a finished task's has to be, whatever its own run has written.
    fn is_incomplete(&self) -> bool {
        self.state().is_some_and(|state| state.conflict.is_some())
            || self.lacking().any(|source| source.is_beneath)
    }

    /// The agent in whose pool and sandbox its jobs run.
    pub fn author(&self) -> Option<AgentId> {
        let beneath = || self.sources.finished.iter().filter(|source| source.is_beneath);
        let recorded = self.work.iter().chain(beneath().filter_map(|source| source.work.as_ref()));
        let holders = [&self.issue].into_iter().chain(beneath().map(|source| &source.issue));
        let holders = holders.filter(|issue| issue.branch.is_some()).map(|issue| issue.assignee_agent_id);
        recorded.map(|work| work.author_id).chain(holders).flatten().next()
    }

    /// Its record, or the one that it would start with.
    fn record(&self, turn: &Turn) -> Work {
        self.work.clone().unwrap_or_else(|| Work {
            issue_id: self.issue.id,
            project_id: self.project_id,
            company_id: self.issue.company_id,
            author_id: self.author(),
            state: None,
            has_changes: false,
            is_unsaved: false,
            passed: None,
            failures: 0,
            landed: None,
            pull_request: None,
            obstacle: None,
            updated_at: turn.now,
        })
    }

    fn store(&self, turn: &mut Turn, work: Work) {
        let work = Work { updated_at: turn.now, ..work };
        if self.work.is_some() { turn.update(work) } else { turn.insert(work) }
    }
}
