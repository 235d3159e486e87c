//! Whose branches a task's checkout starts from and merges.
//!
//! How far to look depends on what is found, so the search names one [`Lookup`] at a time, and the store
//! answers it. Loading everything first would read a goal's whole tree for each run.

use std::collections::HashSet;

use crate::control::{Issue, IssueId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// This task, which is above the one that is checked out.
    Ancestor(IssueId),
    BlockersOf(IssueId),
    ChildrenOf(IssueId),
}

/// The tasks whose work a checkout builds on.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// The nearest task above it that has a branch. Those of an agent with no files have none.
    pub(super) ancestor: Option<Issue>,
    /// Its children and its blockers, the blockers of the tasks above it that have no branch, and the children
    /// of any of those that closed with none.
    pub(super) awaited: Vec<Issue>,
}

#[derive(Debug)]
pub struct SourceSearch {
    found: Sources,
    pending: Vec<Lookup>,
    /// Nothing is looked up twice, which also ends a loop that was made with SQL.
    asked: HashSet<Lookup>,
}

impl SourceSearch {
    pub fn new(issue: &Issue) -> Self {
        let mut search = Self {
            found: Sources::default(),
            pending: Vec::new(),
            asked: HashSet::from([Lookup::Ancestor(issue.id)]),
        };
        search.ask(Lookup::ChildrenOf(issue.id));
        search.climb_past(issue);
        search
    }

    /// None once the search is over.
    pub fn next_lookup(&mut self) -> Option<Lookup> {
        self.pending.pop()
    }

    pub fn answer(&mut self, lookup: Lookup, tasks: Vec<Issue>) {
        for task in tasks {
            match lookup {
                // Its branch has merged whatever it waited for.
                Lookup::Ancestor(_) if task.branch.is_some() => self.found.ancestor = Some(task),
                Lookup::Ancestor(_) => self.climb_past(&task),
                Lookup::BlockersOf(_) | Lookup::ChildrenOf(_) => {
                    // It only delegated, so its work is on its children's branches.
                    if task.branch.is_none() && !task.status.is_open() {
                        self.ask(Lookup::ChildrenOf(task.id));
                    }
                    self.found.awaited.push(task);
                }
            }
        }
    }

    pub fn finish(self) -> Sources {
        self.found
    }

    fn climb_past(&mut self, task: &Issue) {
        self.ask(Lookup::BlockersOf(task.id));
        if let Some(parent) = task.parent_id {
            self.ask(Lookup::Ancestor(parent));
        }
    }

    fn ask(&mut self, lookup: Lookup) {
        if self.asked.insert(lookup) {
            self.pending.push(lookup);
        }
    }
}
