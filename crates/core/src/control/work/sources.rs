//! Whose branches a task's own starts from and merges.
//!
//! How far to look depends on what is found, so the search names one [`Lookup`] at a time, and the store
//! answers it. Loading everything first would read a goal's whole tree for each run.

use std::collections::HashSet;

use crate::control::{BranchState, Held, Issue, IssueId, ProjectId, Work};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// This task, which is above the one that is checked out.
    Ancestor(IssueId),
    BlockersOf(IssueId),
    ChildrenOf(IssueId),
}

/// Another task of the same project, which has a branch.
#[derive(Debug, Clone)]
pub struct Source {
    pub issue: Issue,
    /// None for a branch of format 1.
    pub work: Option<Work>,
    /// If not, it is above the task, or the task waited for it.
    pub is_beneath: bool,
}

impl Source {
    pub(super) fn state(&self) -> Option<&BranchState> {
        self.work.as_ref()?.state.as_ref()
    }

    pub(super) fn held(&self) -> Held {
        Held { issue_id: self.issue.id, tip: self.state().map(|state| state.tip().clone()) }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// Whether a task above it is in its project, and so takes up its work. If not, it lands by itself.
    pub(super) has_taker: bool,
    /// The nearest of those that has a branch.
    pub(super) ancestor: Option<Source>,
    /// The finished tasks beneath it, its blockers, and those of the tasks above it that have no branch. One with
    /// a branch stands for all that is beneath it. Oldest first.
    pub(super) finished: Vec<Source>,
}

#[derive(Debug)]
pub struct SourceSearch {
    project_id: Option<ProjectId>,
    /// Once it has been finished, it will not wait for its open children, which might have merged their own.
    is_open: bool,
    found: Sources,
    /// Each with whether it looks beneath the task.
    pending: Vec<(Lookup, bool)>,
    is_beneath: bool,
    /// Nothing is looked up twice, which also ends a loop that was made with SQL.
    asked: HashSet<(Lookup, bool)>,
}

impl SourceSearch {
    pub fn new(issue: &Issue) -> Self {
        let mut search = Self {
            project_id: issue.project_id,
            is_open: issue.status.is_open(),
            found: Sources::default(),
            pending: Vec::new(),
            is_beneath: false,
            asked: HashSet::from([(Lookup::Ancestor(issue.id), false)]),
        };
        search.ask(Lookup::ChildrenOf(issue.id), true);
        search.climb_past(issue);
        search
    }

    /// None once the search is over.
    pub fn next_lookup(&mut self) -> Option<Lookup> {
        let (lookup, is_beneath) = self.pending.pop()?;
        self.is_beneath = is_beneath;
        Some(lookup)
    }

    /// Answers the last lookup. Each task comes with its work in the project.
    pub fn answer(&mut self, lookup: Lookup, tasks: Vec<(Issue, Option<Work>)>) {
        for (issue, work) in tasks {
            let in_project = issue.project_id == self.project_id;
            let has_branch = in_project && issue.branch.is_some();
            let source = Source { issue, work, is_beneath: self.is_beneath };
            let status = source.issue.status;
            if let Lookup::Ancestor(_) = lookup {
                self.found.has_taker |= in_project;
                // A branch has merged whatever its task waited for.
                if has_branch { self.found.ancestor = Some(source) } else { self.climb_past(&source.issue) }
            } else if has_branch && status.is_resolved() {
                self.found.finished.push(source);
            } else if !status.is_open() || (self.is_beneath && !self.is_open) {
                self.ask(Lookup::ChildrenOf(source.issue.id), self.is_beneath);
            }
        }
    }

    pub fn finish(mut self) -> Sources {
        self.found.finished.sort_by_key(|source| (source.issue.id, !source.is_beneath));
        self.found.finished.dedup_by_key(|source| source.issue.id);
        self.found
    }

    fn climb_past(&mut self, task: &Issue) {
        self.ask(Lookup::BlockersOf(task.id), false);
        if let Some(parent) = task.parent_id {
            self.ask(Lookup::Ancestor(parent), false);
        }
    }

    fn ask(&mut self, lookup: Lookup, is_beneath: bool) {
        if self.asked.insert((lookup, is_beneath)) {
            self.pending.push((lookup, is_beneath));
        }
    }
}
