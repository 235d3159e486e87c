use super::prelude::*;

/// A project's landings take turns, in the order in which they were asked for.
const IS_ITS_TURN: &str = "(jobs.kind <> 'land' OR NOT EXISTS (SELECT 1 FROM jobs other \
    WHERE other.project_id = jobs.project_id AND other.kind = 'land' \
    AND (other.worker_id IS NOT NULL OR (other.due_at, other.id) < (jobs.due_at, jobs.id))))";

impl Db {
    pub(crate) fn job(&mut self, id: RunId) -> Result<Option<Job>> {
        self.first(jobs::table.find(id.raw()).select(Job::COLUMNS))
    }

    pub(crate) fn job_of(&mut self, issue: IssueId) -> Result<Option<Job>> {
        self.first(jobs::table.filter(jobs::issue_id.eq(issue.raw())).select(Job::COLUMNS))
    }

    pub(crate) fn jobs_in(&mut self, project: ProjectId) -> Result<Vec<Job>> {
        self.all(jobs::table.filter(jobs::project_id.eq(project.raw())).select(Job::COLUMNS))
    }

    pub(crate) fn jobs(&mut self, company: CompanyId) -> Result<Vec<Job>> {
        self.all(jobs::table.filter(jobs::company_id.eq(company.raw())).select(Job::COLUMNS))
    }

    pub(crate) fn jobs_held_by(&mut self, worker: WorkerId) -> Result<Vec<Job>> {
        self.all(jobs::table.filter(jobs::worker_id.eq(worker.raw())).select(Job::COLUMNS))
    }

    /// Of every company and pool, the longest due first.
    pub(crate) fn ready_jobs(&mut self, now: Timestamp) -> Result<Vec<Job>> {
        let ready = jobs::worker_id.is_null().and(jobs::due_at.le(now.raw())).and(sql::<Bool>(IS_ITS_TURN));
        self.all(jobs::table.filter(ready).select(Job::COLUMNS).order((jobs::due_at, jobs::id)))
    }

    /// Returns how many it moved.
    pub(super) fn repool_jobs(&mut self, author: AgentId, pool: &str) -> Result<usize> {
        self.execute_counting(
            update(jobs::table.filter(jobs::author_id.eq(author.raw()))).set(jobs::pool.eq(pool)),
        )
    }

    pub(crate) fn delete_job(&mut self, id: RunId) -> Result<()> {
        self.execute(delete(jobs::table.find(id.raw())))
    }
}
