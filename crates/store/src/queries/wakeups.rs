use super::prelude::*;
use crate::Notice;

#[diesel::dsl::auto_type]
fn ready(pool: String) -> _ {
    wakeups::table
        .filter(wakeups::pool.eq(pool).and(wakeups::hold.is_null()))
        .order((wakeups::urgency, wakeups::id))
}

impl Db {
    pub(crate) fn wakeup(&mut self, id: RunId) -> Result<Option<Wakeup>> {
        self.first(wakeups::table.find(id.raw()).select(Wakeup::COLUMNS))
    }

    pub(crate) fn wakeup_for(&mut self, agent: AgentId, subject: Subject) -> Result<Option<Wakeup>> {
        let own = wakeups::subject.eq(subject.raw()).and(wakeups::agent_id.eq(agent.raw()));
        self.first(wakeups::table.filter(own).select(Wakeup::COLUMNS))
    }

    pub(crate) fn wakeups_about(&mut self, subject: Subject) -> Result<Vec<Wakeup>> {
        self.all(wakeups::table.filter(wakeups::subject.eq(subject.raw())).select(Wakeup::COLUMNS))
    }

    /// Newest first.
    pub(crate) fn wakeups(
        &mut self,
        company: CompanyId,
        agent: Option<AgentId>,
        limit: i64,
    ) -> Result<Vec<Wakeup>> {
        let queued = wakeups::table.filter(wakeups::company_id.eq(company.raw())).select(Wakeup::COLUMNS);
        let queued = queued.order(wakeups::id.desc()).limit(limit);
        match agent {
            Some(agent) => self.all(queued.filter(wakeups::agent_id.eq(agent.raw()))),
            None => self.all(queued),
        }
    }

    pub(crate) fn wakeup_states(&mut self, company: CompanyId) -> Result<Vec<WakeupState>> {
        self.all(wakeups::table.filter(wakeups::company_id.eq(company.raw())).select(WakeupState::COLUMNS))
    }

    pub(crate) fn wakeup_states_about(&mut self, subjects: &[Subject]) -> Result<Vec<WakeupState>> {
        in_batches(subjects, |subjects| {
            self.all_uncached(
                wakeups::table.filter(wakeups::subject.eq_any(subjects)).select(WakeupState::COLUMNS),
            )
        })
    }

    pub(crate) fn has_wakeup(&mut self, agent: AgentId) -> Result<bool> {
        let own = wakeups::table.filter(wakeups::agent_id.eq(agent.raw()).and(wakeups::due_at.is_null()));
        Ok(self.first::<RunId, _>(own.select(wakeups::id))?.is_some())
    }

    pub(crate) fn delete_wakeups_for(&mut self, goal: GoalId) -> Result<()> {
        self.execute(delete(wakeups::table.filter(wakeups::goal_id.eq(goal.raw()))))
    }

    pub(crate) fn agents_woken_for(&mut self, goal: GoalId) -> Result<Vec<AgentId>> {
        self.all(wakeups::table.filter(wakeups::goal_id.eq(goal.raw())).select(wakeups::agent_id))
    }

    /// The wake-up that is first in line for any of these pools, in these companies or in all. Held ones cost nothing
    /// to skip.
    pub(crate) fn next_wakeup(
        &mut self,
        pools: &[String],
        within: Option<&[CompanyId]>,
    ) -> Result<Option<Wakeup>> {
        let mut heads: Vec<Wakeup> = Vec::new();
        for pool in pools {
            let line = || ready(pool.clone()).select(Wakeup::COLUMNS);
            if within.is_none() {
                heads.extend(self.first::<Wakeup, _>(line())?);
            }
            for company in within.unwrap_or_default() {
                heads.extend(self.first::<Wakeup, _>(line().filter(wakeups::company_id.eq(company.raw())))?);
            }
        }
        Ok(heads.into_iter().min_by_key(Wakeup::place_in_line))
    }

    /// It hops from pool to pool along the index, instead of reading every row.
    pub(crate) fn ready_pools(&mut self) -> Result<Vec<String>> {
        let hops = "WITH RECURSIVE hop(pool) AS (SELECT MIN(pool) FROM wakeups WHERE hold IS NULL UNION ALL \
            SELECT (SELECT MIN(pool) FROM wakeups WHERE hold IS NULL AND pool > hop.pool) FROM hop WHERE pool IS NOT NULL) \
            SELECT pool FROM hop WHERE pool IS NOT NULL";
        self.all(sql::<diesel::sql_types::Text>(hops))
    }

    pub(crate) fn ready_companies(&mut self, pool: String) -> Result<Vec<CompanyId>> {
        let ready = wakeups::table.filter(wakeups::pool.eq(pool).and(wakeups::hold.is_null()));
        self.all(ready.select(wakeups::company_id).distinct())
    }

    /// The companies of the first wake-ups in these pools, each once.
    pub(crate) fn companies_in_line(&mut self, pools: &[String]) -> Result<Vec<CompanyId>> {
        let mut companies = Vec::new();
        for pool in pools {
            for company in self.all(ready(pool.clone()).select(wakeups::company_id).limit(100))? {
                if !companies.contains(&company) {
                    companies.push(company);
                }
            }
        }
        Ok(companies)
    }

    pub(crate) fn hold_wakeup(&mut self, id: RunId, hold: Hold) -> Result<()> {
        self.execute(update(wakeups::table.find(id.raw())).set(wakeups::hold.eq(hold.raw())))
    }

    /// The companies whose wake-ups fall due first, with the time.
    pub(crate) fn next_wakeup_times(&mut self) -> Result<Vec<(CompanyId, Timestamp)>> {
        let timed = wakeups::table.filter(wakeups::due_at.is_not_null());
        self.all(
            timed
                .select((wakeups::company_id, wakeups::due_at.assume_not_null()))
                .order(wakeups::due_at)
                .limit(100),
        )
    }

    pub(crate) fn companies_with_wakeups(&mut self) -> Result<Vec<CompanyId>> {
        self.all(wakeups::table.select(wakeups::company_id).distinct())
    }

    pub(crate) fn release_due(&mut self, company: CompanyId, now: Timestamp) -> Result<()> {
        let due =
            wakeups::table.filter(wakeups::due_at.le(now.raw()).and(wakeups::company_id.eq(company.raw())));
        let freed = (wakeups::hold.eq(None::<String>), wakeups::due_at.eq(None::<Timestamp>.raw()));
        let released = self.execute_counting(update(due).set(freed))?;
        self.note_released(released);
        Ok(())
    }

    pub(crate) fn release(&mut self, company: CompanyId, release: Release) -> Result<()> {
        let held = |hold: Hold| {
            wakeups::table.filter(wakeups::company_id.eq(company.raw()).and(wakeups::hold.eq(hold.raw())))
        };
        let held_for = |agent: AgentId, hold: Hold| {
            wakeups::table.filter(wakeups::agent_id.eq(agent.raw()).and(wakeups::hold.eq(hold.raw())))
        };
        let (line, free) = ((wakeups::urgency, wakeups::id), || wakeups::hold.eq(None::<String>));
        let mut heads: Vec<RunId> = Vec::new();
        let mut released = 0;
        match release {
            Release::NextOfAgent(agent) => heads.extend(
                self.first::<RunId, _>(held_for(agent, Hold::Agent).select(wakeups::id).order(line))?,
            ),
            Release::NextOfEveryAgent => {
                for agent in self.all(held(Hold::Agent).select(wakeups::agent_id).distinct())? {
                    self.release(company, Release::NextOfAgent(agent))?;
                }
            }
            Release::NextOfCompany => {
                // Hops from pool to pool along the index, instead of reading every held row.
                let mut after = String::new();
                let in_pools_after =
                    |pool| held(Hold::Company).filter(wakeups::pool.gt(pool)).order((wakeups::pool, line));
                while let Some((id, pool)) =
                    self.first(in_pools_after(after).select((wakeups::id, wakeups::pool)))?
                {
                    heads.push(id);
                    after = pool;
                }
            }
            Release::AwaitingTimer(agent) => {
                released = self.execute_counting(update(held_for(agent, Hold::Timer)).set(free()))?
            }
            Release::RunLimit(None) => {
                released = self.execute_counting(update(held(Hold::RunLimit)).set(free()))?
            }
            Release::RunLimit(Some(origin)) => {
                released = self.execute_counting(
                    update(held(Hold::RunLimit).filter(wakeups::origin_id.eq(origin.raw()))).set(free()),
                )?;
            }
        }
        for head in &heads {
            self.execute(update(wakeups::table.find(head.raw())).set(free()))?;
        }
        self.note_released(released + heads.len());
        Ok(())
    }

    pub(crate) fn repool(&mut self, agent: AgentId, pool: &str) -> Result<()> {
        let moved = self.execute_counting(
            update(wakeups::table.filter(wakeups::agent_id.eq(agent.raw()))).set(wakeups::pool.eq(pool)),
        )?;
        let jobs = self.repool_jobs(agent, pool)?;
        self.note_released(moved + jobs);
        Ok(())
    }

    fn note_released(&mut self, count: usize) {
        if count > 0 {
            self.notices.add(Notice::Work);
        }
    }

    pub(crate) fn delete_wakeup(&mut self, id: RunId) -> Result<()> {
        self.execute(delete(wakeups::table.find(id.raw())))
    }

    pub(crate) fn delete_wakeups_of(&mut self, agent: AgentId) -> Result<()> {
        self.execute(delete(wakeups::table.filter(wakeups::agent_id.eq(agent.raw()))))
    }

    pub(crate) fn origin(&mut self, id: OriginId) -> Result<Option<Origin>> {
        self.first(origins::table.find(id.raw()).select(Origin::COLUMNS))
    }
}
