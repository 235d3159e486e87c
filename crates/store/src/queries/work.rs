use super::prelude::*;

impl Db {
    pub(crate) fn work(&mut self, issue: IssueId, project: ProjectId) -> Result<Option<Work>> {
        self.first(works::table.find((issue.raw(), project.raw())).select(Work::COLUMNS))
    }

    pub(crate) fn works_of(&mut self, issues: &[IssueId], project: ProjectId) -> Result<Vec<Work>> {
        in_batches(issues, |ids| {
            let named = works::issue_id.eq_any(ids).and(works::project_id.eq(project.raw()));
            self.all_uncached(works::table.filter(named).select(Work::COLUMNS))
        })
    }

    /// In whichever project.
    pub(crate) fn latest_work_of(&mut self, issue: IssueId) -> Result<Option<Work>> {
        let own = works::table.filter(works::issue_id.eq(issue.raw()));
        self.first(own.select(Work::COLUMNS).order(works::updated_at.desc()))
    }

    pub(crate) fn latest_state_in(&mut self, project: ProjectId) -> Result<Option<BranchState>> {
        let saved = works::table.filter(works::project_id.eq(project.raw()).and(works::state.is_not_null()));
        self.first(saved.select(works::state.assume_not_null()).order(works::updated_at.desc()))
    }

    pub(crate) fn changes(&mut self, issue: IssueId) -> Result<Option<Changes>> {
        self.first(changes::table.find(issue.raw()).select(Changes::COLUMNS))
    }

    /// Oldest first.
    pub(crate) fn issues_at(&mut self, company: CompanyId, stage: Stage) -> Result<Vec<Issue>> {
        let staged = issues::company_id.eq(company.raw()).and(issues::stage.eq(stage.raw()));
        self.all(issues::table.filter(staged).select(Issue::COLUMNS).order(issues::id))
    }

    pub(crate) fn works_at(&mut self, company: CompanyId, stage: Stage) -> Result<Vec<(Issue, Work)>> {
        let own = works::issue_id.eq(issues::id).and(works::project_id.nullable().eq(issues::project_id));
        let staged = issues::company_id.eq(company.raw()).and(issues::stage.eq(stage.raw()));
        let joined = issues::table.inner_join(works::table.on(own));
        self.all(joined.filter(staged).select((Issue::COLUMNS, Work::COLUMNS)).order(issues::id))
    }
}
