use paperclip_core::control::routines::TROUBLED_AFTER;

use super::issues::{open, status_in};
use super::prelude::*;
use crate::engine::sql_types::Id;

/// The tasks that a routine has made itself. Its id follows.
const MADE_BY: &str = "issues.firing_id IS NOT NULL AND issues.routine_id = ";

impl Db {
    pub(crate) fn routine(&mut self, id: RoutineId) -> Result<Option<Routine>> {
        self.first(routines::table.find(id.raw()).select(Routine::COLUMNS))
    }

    pub(crate) fn routines(
        &mut self,
        company: CompanyId,
        project: Option<ProjectId>,
        page: Page,
    ) -> Result<Vec<Routine>> {
        let all = routines::table.filter(routines::company_id.eq(company.raw())).select(Routine::COLUMNS);
        let all = all.order(routines::id).limit(page.limit).offset(page.offset);
        match project {
            Some(project) => self.all(all.filter(routines::project_id.eq(project.raw()))),
            None => self.all(all),
        }
    }

    pub(crate) fn routine_titles(&mut self, company: CompanyId) -> Result<Vec<(RoutineId, String)>> {
        let kept =
            routines::company_id.eq(company.raw()).and(routines::status.ne(RoutineStatus::Archived.raw()));
        self.all(routines::table.filter(kept).select((routines::id, routines::title)).order(routines::id))
    }

    pub(crate) fn count_routines(&mut self, company: CompanyId) -> Result<u32> {
        let kept =
            routines::company_id.eq(company.raw()).and(routines::status.ne(RoutineStatus::Archived.raw()));
        self.count(routines::table.filter(kept).count())
    }

    pub(crate) fn routines_of(&mut self, agent: AgentId) -> Result<Vec<Routine>> {
        self.all(routines::table.filter(routines::assignee_agent_id.eq(agent.raw())).select(Routine::COLUMNS))
    }

    pub(crate) fn troubled_routines(&mut self, company: CompanyId) -> Result<Vec<Routine>> {
        let active =
            routines::company_id.eq(company.raw()).and(routines::status.eq(RoutineStatus::Active.raw()));
        let often = TROUBLED_AFTER.raw();
        let troubled =
            routines::problem.is_not_null().or(routines::failures.ge(often)).or(routines::missed.ge(often));
        self.all(routines::table.filter(active.and(troubled)).select(Routine::COLUMNS).order(routines::id))
    }

    pub(crate) fn trigger(&mut self, id: TriggerId) -> Result<Option<RoutineTrigger>> {
        self.first(routine_triggers::table.find(id.raw()).select(RoutineTrigger::COLUMNS))
    }

    pub(crate) fn trigger_at(&mut self, public_id: String) -> Result<Option<RoutineTrigger>> {
        self.first(
            routine_triggers::table
                .filter(routine_triggers::public_id.eq(public_id))
                .select(RoutineTrigger::COLUMNS),
        )
    }

    pub(crate) fn triggers(&mut self, routine: RoutineId) -> Result<Vec<RoutineTrigger>> {
        let own = routine_triggers::table.filter(routine_triggers::routine_id.eq(routine.raw()));
        self.all(own.select(RoutineTrigger::COLUMNS).order(routine_triggers::id))
    }

    pub(crate) fn delete_trigger(&mut self, id: TriggerId) -> Result<()> {
        self.execute(delete(routine_triggers::table.find(id.raw())))
    }

    /// The companies whose schedules fall due first, with the time.
    pub(crate) fn next_firing_times(&mut self) -> Result<Vec<(CompanyId, Timestamp)>> {
        use routine_triggers::{company_id, next_run_at, table};
        let timed =
            table.filter(next_run_at.is_not_null()).select((company_id, next_run_at.assume_not_null()));
        self.all(timed.order(next_run_at).limit(100))
    }

    pub(crate) fn due_triggers(
        &mut self,
        company: CompanyId,
        now: Timestamp,
        limit: i64,
    ) -> Result<Vec<(TriggerId, RoutineId)>> {
        use routine_triggers::{company_id, id, next_run_at, routine_id, table};
        let due = table.filter(next_run_at.le(now.raw()).and(company_id.eq(company.raw())));
        self.all(due.select((id, routine_id)).order(next_run_at).limit(limit))
    }

    pub(crate) fn routine_revision(
        &mut self,
        routine: RoutineId,
        id: RevisionId,
    ) -> Result<Option<RoutineRevision>> {
        let own =
            routine_revisions::table.find(id.raw()).filter(routine_revisions::routine_id.eq(routine.raw()));
        self.first(own.select(RoutineRevision::COLUMNS))
    }

    /// Newest first.
    pub(crate) fn routine_revisions(
        &mut self,
        routine: RoutineId,
        page: Page,
    ) -> Result<Vec<RoutineRevision>> {
        let own = routine_revisions::table
            .filter(routine_revisions::routine_id.eq(routine.raw()))
            .select(RoutineRevision::COLUMNS);
        self.all(own.order(routine_revisions::revision_number.desc()).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn firing(&mut self, id: FiringId) -> Result<Option<Firing>> {
        self.first(firings::table.find(id.raw()).select(Firing::COLUMNS))
    }

    /// Newest first.
    pub(crate) fn firings(&mut self, routine: RoutineId, page: Page) -> Result<Vec<Firing>> {
        let own = firings::table.filter(firings::routine_id.eq(routine.raw())).select(Firing::COLUMNS);
        self.all(
            own.order((firings::created_at.desc(), firings::id.desc())).limit(page.limit).offset(page.offset),
        )
    }

    pub(crate) fn firing_keyed(&mut self, routine: RoutineId, key: &str) -> Result<Option<Firing>> {
        let keyed = firings::routine_id.eq(routine.raw()).and(firings::once_key.eq(key.to_owned()));
        self.first(firings::table.filter(keyed).select(Firing::COLUMNS))
    }

    pub(crate) fn firing_signed(&mut self, routine: RoutineId, signature: &str) -> Result<Option<Firing>> {
        let signed = firings::routine_id.eq(routine.raw()).and(firings::signature.eq(signature.to_owned()));
        self.first(firings::table.filter(signed).select(Firing::COLUMNS))
    }

    /// By status, the firings that no schedule has set off.
    pub(crate) fn calls_since(
        &mut self,
        routine: RoutineId,
        since: Timestamp,
    ) -> Result<Vec<(FiringStatus, u32)>> {
        let recent = firings::routine_id.eq(routine.raw()).and(firings::created_at.gt(since.raw()));
        let calls = firings::table.filter(recent.and(firings::source.ne(FiringSource::Schedule.raw())));
        self.all(calls.group_by(firings::status).select((firings::status, count_star())))
    }

    /// Oldest first.
    pub(crate) fn open_tasks_of(&mut self, routine: RoutineId) -> Result<Vec<Issue>> {
        let own = issues::table.filter(sql::<Bool>(MADE_BY).bind::<Id, _>(routine.raw()).and(open()));
        let mut tasks: Vec<Issue> = self.all(own.select(Issue::COLUMNS))?;
        tasks.sort_by_key(|task| task.id);
        Ok(tasks)
    }

    pub(crate) fn last_finished_task_of(&mut self, routine: RoutineId) -> Result<Option<Issue>> {
        let finished = status_in(IssueStatus::RESOLVED.iter().copied());
        let own = issues::table.filter(sql::<Bool>(MADE_BY).bind::<Id, _>(routine.raw()).and(finished));
        self.first(own.select(Issue::COLUMNS).order(issues::issue_number.desc()))
    }

    /// One that made a task stays, as the task does. A signed one stays, so that its call cannot be replayed.
    pub(crate) fn prune_firings(&mut self, before: Timestamp) -> Result<usize> {
        let idle = sql::<Bool>("firings.status <> 'issue_created' AND firings.signature IS NULL");
        let old: Vec<FiringId> = self.all(
            firings::table
                .filter(idle.and(firings::created_at.lt(before.raw())))
                .select(firings::id)
                .limit(500),
        )?;
        old.iter().try_for_each(|id| self.execute(delete(firings::table.find(id.raw())))).map(|()| old.len())
    }
}
