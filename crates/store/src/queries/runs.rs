use super::prelude::*;

const IS_WORK: &str = "substr(runs.subject, 1, 5) <> 'chat:'";

#[diesel::dsl::auto_type]
fn live() -> _ {
    runs::table.filter(runs::finished_at.is_null())
}

impl Db {
    pub(crate) fn run(&mut self, id: RunId) -> Result<Option<Run>> {
        self.first(runs::table.find(id.raw()).select(Run::COLUMNS))
    }

    /// Newest first.
    pub(crate) fn ended_runs(
        &mut self,
        company: CompanyId,
        agent: Option<AgentId>,
        page: Page,
    ) -> Result<Vec<Run>> {
        let all = runs::table
            .filter(runs::finished_at.is_not_null())
            .select(Run::COLUMNS)
            .order((runs::started_at.desc(), runs::id.desc()))
            .limit(page.limit)
            .offset(page.offset);
        let mut found: Vec<Run> = match agent {
            Some(agent) => self.all(all.filter(runs::agent_id.eq(agent.raw()))),
            None => self.all(all.filter(runs::company_id.eq(company.raw()))),
        }?;
        found.retain(|run| run.company_id == company);
        Ok(found)
    }

    /// Newest first.
    pub(crate) fn runs_on(&mut self, issue: IssueId, page: Page) -> Result<Vec<Run>> {
        let about = runs::table.filter(runs::subject.eq(Subject::Issue(issue).raw())).select(Run::COLUMNS);
        self.all(
            about.order((runs::started_at.desc(), runs::id.desc())).limit(page.limit).offset(page.offset),
        )
    }

    pub(crate) fn last_run_of(&mut self, agent: AgentId) -> Result<Option<(Timestamp, Option<Timestamp>)>> {
        let own = runs::table.filter(runs::agent_id.eq(agent.raw()));
        self.first(own.select((runs::started_at, runs::finished_at)).order(runs::started_at.desc()))
    }

    /// When an agent's last successful run on a task began.
    pub(crate) fn last_visit(&mut self, agent: AgentId, issue: IssueId) -> Result<Option<Timestamp>> {
        let about = runs::subject.eq(Subject::Issue(issue).raw()).and(runs::agent_id.eq(agent.raw()));
        let visits = runs::table.filter(about.and(runs::status.eq(RunStatus::Succeeded.raw())));
        self.first(visits.select(runs::started_at).order(runs::finished_at.desc()))
    }

    pub(crate) fn count_ended(&mut self, run: &Run) -> Result<()> {
        let key = (run_totals::company_id.eq(run.company_id.raw()), run_totals::status.eq(run.status.raw()));
        let first = insert_into(run_totals::table).values((key, run_totals::ended.eq(1_i64)));
        let conflict = first.on_conflict((run_totals::company_id, run_totals::status));
        self.execute(conflict.do_update().set(run_totals::ended.eq(run_totals::ended + 1)))
    }

    pub(crate) fn run_counts(
        &mut self,
        company: CompanyId,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Vec<(RunStatus, u32)>> {
        let within = runs::company_id
            .eq(company.raw())
            .and(runs::started_at.ge(from.raw()))
            .and(runs::started_at.lt(to.raw()));
        self.all(runs::table.filter(within).group_by(runs::status).select((runs::status, count_star())))
    }

    pub(crate) fn live_runs(&mut self, company: CompanyId) -> Result<Vec<Run>> {
        self.all(live().filter(runs::company_id.eq(company.raw())).select(Run::COLUMNS))
    }

    pub(crate) fn live_runs_about(&mut self, subjects: &[Subject]) -> Result<Vec<Run>> {
        in_batches(subjects, |subjects| {
            self.all_uncached(live().filter(runs::subject.eq_any(subjects)).select(Run::COLUMNS))
        })
    }

    pub(crate) fn live_run_states(&mut self, company: CompanyId) -> Result<Vec<RunState>> {
        self.all(live().filter(runs::company_id.eq(company.raw())).select(RunState::COLUMNS))
    }

    pub(crate) fn count_runs_about(&mut self, subjects: &[Subject]) -> Result<u32> {
        let counts: Vec<u32> = in_batches(subjects, |subjects| {
            self.all_uncached(runs::table.filter(runs::subject.eq_any(subjects)).count())
        })?;
        Ok(counts.into_iter().sum())
    }

    pub(crate) fn live_runs_of(&mut self, agent: AgentId) -> Result<Vec<Run>> {
        self.all(live().filter(runs::agent_id.eq(agent.raw())).select(Run::COLUMNS))
    }

    pub(crate) fn live_run_on(&mut self, issue: IssueId) -> Result<Option<Run>> {
        self.first(live().filter(runs::subject.eq(Subject::Issue(issue).raw())).select(Run::COLUMNS))
    }

    pub(crate) fn count_live_runs(&mut self, company: CompanyId) -> Result<u32> {
        self.count(live().filter(runs::company_id.eq(company.raw())).count())
    }

    pub(crate) fn count_live_runs_of(&mut self, agent: AgentId) -> Result<u32> {
        self.count(live().filter(runs::agent_id.eq(agent.raw())).count())
    }

    /// Those that take a slot, which a chat's does not.
    pub(crate) fn count_working_runs(&mut self, company: CompanyId) -> Result<u32> {
        self.count(live().filter(runs::company_id.eq(company.raw()).and(sql::<Bool>(IS_WORK))).count())
    }

    pub(crate) fn count_working_runs_of(&mut self, agent: AgentId) -> Result<u32> {
        self.count(live().filter(runs::agent_id.eq(agent.raw()).and(sql::<Bool>(IS_WORK))).count())
    }

    pub(crate) fn running_agents(
        &mut self,
        company: CompanyId,
    ) -> Result<std::collections::HashSet<AgentId>> {
        Ok(self
            .all(live().filter(runs::company_id.eq(company.raw())).select(runs::agent_id))?
            .into_iter()
            .collect())
    }

    pub(crate) fn agents_running_for(&mut self, goal: &Goal) -> Result<Vec<AgentId>> {
        self.all(
            live()
                .filter(runs::company_id.eq(goal.company_id.raw()).and(runs::goal_id.eq(goal.id.raw())))
                .select(runs::agent_id),
        )
    }

    pub(crate) fn conversation(&mut self, agent: AgentId, subject: Subject) -> Result<Option<Conversation>> {
        self.first(conversations::table.find((agent.raw(), subject.raw())).select(Conversation::COLUMNS))
    }

    pub(crate) fn delete_conversations_of(&mut self, agent: AgentId) -> Result<()> {
        self.execute(delete(conversations::table.filter(conversations::agent_id.eq(agent.raw()))))
    }

    /// The last chunk's number, and the offset of the log's end.
    pub(crate) fn log_end(&mut self, run: RunId) -> Result<Option<(u32, u32)>> {
        let log = run_logs::table.filter(run_logs::run_id.eq(run.raw()));
        self.first(log.select((run_logs::seq, run_logs::end_offset)).order(run_logs::seq.desc()))
    }

    /// A flush that is still in flight may bring the same chunk as the run's end does.
    pub(crate) fn insert_log_chunk(&mut self, run: RunId, chunk: &LogChunk, end_offset: u32) -> Result<()> {
        let row = (
            run_logs::run_id.eq(run.raw()),
            run_logs::seq.eq(chunk.seq.raw()),
            run_logs::end_offset.eq(end_offset.raw()),
            run_logs::ts.eq(chunk.ts.raw()),
            run_logs::stream.eq(chunk.stream.raw()),
            run_logs::entry.eq(chunk.entry.raw()),
        );
        self.execute(insert_into(run_logs::table).values(row).on_conflict_do_nothing())
    }

    /// Chunks after both a number and an offset, each with the offset of its end.
    pub(crate) fn log_chunks(
        &mut self,
        run: RunId,
        after_seq: u32,
        after_offset: u32,
        limit: i64,
    ) -> Result<Vec<(LogChunk, u32)>> {
        let after = run_logs::seq.gt(after_seq.raw()).and(run_logs::end_offset.gt(after_offset.raw()));
        let log = run_logs::table.filter(run_logs::run_id.eq(run.raw()).and(after));
        self.all(log.select((LogChunk::COLUMNS, run_logs::end_offset)).order(run_logs::seq).limit(limit))
    }
}
