//! Loading what the core needs to decide about a task's files.

use std::collections::HashMap;

use paperclip_core::control::issues::Resolution;
use paperclip_core::control::work::{Lookup, SourceSearch, WorkFacts};
use paperclip_core::control::{CompanyId, Issue, IssueId, Owner, Project, Turn, work};

use crate::engine::Db;
use crate::{IssueFilter, Page, Result};

impl Db {
    /// None if the task is gone, or is in no project that has a workspace.
    pub(crate) fn work_facts_of(&mut self, id: IssueId) -> Result<Option<WorkFacts>> {
        self.issue(id)?.map_or(Ok(None), |issue| self.work_facts(&issue))
    }

    pub(crate) fn work_facts(&mut self, issue: &Issue) -> Result<Option<WorkFacts>> {
        let project = issue.project_id.map(|id| self.project(id)).transpose()?.flatten();
        let Some(Project { id: project_id, workspace: Some(workspace), .. }) = project else {
            return Ok(None);
        };
        let mut search = SourceSearch::new(issue);
        while let Some(lookup) = search.next_lookup() {
            let found = self.look_up(issue.company_id, lookup)?;
            let ids: Vec<_> = found.iter().map(|issue| issue.id).collect();
            let mut works: HashMap<_, _> =
                self.works_of(&ids, project_id)?.into_iter().map(|work| (work.issue_id, work)).collect();
            search.answer(lookup, found.into_iter().zip(ids.iter().map(|id| works.remove(id))).collect());
        }
        let (work, jobs, live) = self.at_once(|db| {
            Ok((
                db.work(issue.id, project_id)?,
                db.jobs_in(project_id)?,
                db.live_run_states(issue.company_id)?,
            ))
        })?;
        let (sources, running) =
            (search.finish(), live.iter().filter_map(|run| run.subject.issue()).collect());
        Ok(Some(WorkFacts { issue: issue.clone(), project_id, workspace, work, sources, jobs, running }))
    }

    fn look_up(&mut self, company: CompanyId, lookup: Lookup) -> Result<Vec<Issue>> {
        match lookup {
            Lookup::Ancestor(id) => Ok(Vec::from_iter(self.issue(id)?)),
            Lookup::BlockersOf(id) => {
                self.blockers(id)?.iter().filter_map(|blocker| self.issue(blocker.id).transpose()).collect()
            }
            Lookup::ChildrenOf(id) => {
                self.issues(company, &IssueFilter { parent: Some(id), ..IssueFilter::default() }, Page::ALL)
            }
        }
    }

    pub(crate) fn settle_work(&mut self, turn: &mut Turn, id: IssueId) -> Result<()> {
        let company = turn.company.id;
        let (Some(issue), job, relations) =
            self.at_once(|db| Ok((db.issue(id)?, db.job_of(id)?, db.relations(company, id)?)))?
        else {
            return Ok(());
        };
        let facts = if work::may_have_job(issue.status) { self.work_facts(&issue)? } else { None };
        let author =
            facts.as_ref().and_then(WorkFacts::author).map(|author| self.agent(author)).transpose()?;
        let (standing, pool) =
            (self.standing_with(issue, relations)?, author.flatten().map(|author| author.pool));
        work::settle(turn, &standing, job.as_ref(), facts.as_ref(), pool);
        Ok(())
    }

    pub(crate) fn conclude(&mut self, turn: &mut Turn, id: IssueId) -> Result<()> {
        let Some(issue) = self.issue(id)? else { return Ok(()) };
        let (facts, cost) = (self.work_facts(&issue)?, self.cost_of_tree(id)?);
        let agent = issue.handed_in_by.map(|agent| self.agent_brief(agent)).transpose()?.flatten();
        let (policies, last_review) = (self.policies(issue.company_id)?, self.last_review(id)?);
        let changes = self.changes(id)?;
        let delivered = self.deliverables(issue.company_id, &[Owner::Issue(id).into()], Page::ALL)?;
        let resolution = agent.as_ref().map(|agent| Resolution {
            agent,
            cost,
            delivered: &delivered,
            diff: changes.as_ref().map(|changes| &changes.diff),
            policies: &policies,
            last_review: last_review.as_ref(),
        });
        work::conclude(turn, &self.standing(issue)?, facts.as_ref(), resolution);
        Ok(())
    }
}
