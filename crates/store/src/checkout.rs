//! Loading what the core needs to plan a run's files.

use paperclip_core::control::projects::{Checkout, CheckoutFacts, Lookup, SourceSearch};
use paperclip_core::control::{ApprovalId, CompanyId, Issue, IssueId};

use crate::engine::Db;
use crate::{IssueFilter, Page, Result};

impl Db {
    /// None if the task is gone, or is in no project that has a workspace.
    pub(crate) fn checkout(&mut self, id: IssueId, review: Option<ApprovalId>) -> Result<Option<Checkout>> {
        let Some(issue) = self.issue(id)? else { return Ok(None) };
        let Some(project) = issue.project_id.map(|id| self.project(id)).transpose()?.flatten() else {
            return Ok(None);
        };
        let mut search = SourceSearch::new(&issue);
        while let Some(lookup) = search.next_lookup() {
            search.answer(lookup, self.look_up(issue.company_id, lookup)?);
        }
        let live = self.live_run_states(issue.company_id)?;
        let running = live.iter().filter_map(|run| run.subject.issue()).collect();
        Ok(Checkout::plan(CheckoutFacts { issue, project, sources: search.finish(), running }, review))
    }

    fn look_up(&mut self, company: CompanyId, lookup: Lookup) -> Result<Vec<Issue>> {
        match lookup {
            Lookup::Ancestor(id) => Ok(Vec::from_iter(self.issue(id)?)),
            Lookup::BlockersOf(id) => {
                let mut blockers = Vec::new();
                for blocker in self.blockers(id)? {
                    blockers.extend(self.issue(blocker.id)?);
                }
                Ok(blockers)
            }
            Lookup::ChildrenOf(id) => {
                let beneath = IssueFilter { parent: Some(id), ..IssueFilter::default() };
                self.issues(company, &beneath, Page::first(Page::MAX))
            }
        }
    }
}
