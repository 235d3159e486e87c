//! Deleting old rows. Each query takes one batch from the old end, and returns zero if there was none.

use super::prelude::*;

const BATCH: i64 = 500;

/// A run's log can have thousands of rows.
const RUN_BATCH: i64 = 20;

impl Db {
    pub(crate) fn prune_logs(&mut self, before: Timestamp) -> Result<usize> {
        let begun =
            run_logs::table.filter(sql::<Bool>("run_logs.seq = 1").and(run_logs::ts.lt(before.raw())));
        let ended = begun.inner_join(runs::table.on(runs::id.eq(run_logs::run_id)));
        let ended = ended.filter(runs::finished_at.lt(before.raw())).select(runs::id).order(run_logs::ts);
        let old: Vec<RunId> = self.all(ended.limit(RUN_BATCH))?;
        old.iter()
            .try_for_each(|run| self.execute(delete(run_logs::table.filter(run_logs::run_id.eq(run.raw())))))
            .map(|()| old.len())
    }

    /// Only those that keep their own state here, which may be as large as a transcript.
    pub(crate) fn prune_conversations(&mut self, before: Timestamp) -> Result<usize> {
        use conversations::{agent_id, subject, table, updated_at};
        let stale = sql::<Bool>("conversations.state IS NOT NULL").and(updated_at.lt(before.raw()));
        let old: Vec<(AgentId, String)> =
            self.all(table.filter(stale).select((agent_id, subject)).limit(RUN_BATCH))?;
        old.iter()
            .try_for_each(|(agent, about)| self.execute(delete(table.find((agent.raw(), about)))))
            .map(|()| old.len())
    }

    pub(crate) fn prune_runs(&mut self, company: CompanyId, before: Timestamp) -> Result<usize> {
        let begun = runs::company_id.eq(company.raw()).and(runs::started_at.lt(before.raw()));
        let ended = runs::table.filter(begun.and(runs::finished_at.lt(before.raw())));
        let old: Vec<RunId> = self.all(ended.select(runs::id).order(runs::started_at).limit(BATCH))?;
        old.iter().try_for_each(|run| self.execute(delete(runs::table.find(run.raw())))).map(|()| old.len())
    }

    /// The latest row stays, since it marks where the company's event stream has got to.
    pub(crate) fn prune_activity(&mut self, company: CompanyId, before: Timestamp) -> Result<usize> {
        let own = || activity::table.filter(activity::company_id.eq(company.raw()));
        let oldest: Vec<(i64, Timestamp)> =
            self.all(own().select((activity::seq, activity::created_at)).order(activity::seq).limit(BATCH))?;
        let kept = oldest.iter().find(|&&(_, at)| at >= before).or(oldest.last());
        kept.map_or(Ok(0), |&(kept, _)| self.execute_counting(delete(own().filter(activity::seq.lt(kept)))))
    }

    pub(crate) fn prune_deliveries(&mut self, before: Timestamp) -> Result<usize> {
        use webhook_deliveries::{id, next_attempt_at, table, updated_at};
        let oldest: Vec<Uuid> = self.all(table.select(id).order(id).limit(BATCH))?;
        let Some(last) = oldest.last() else { return Ok(0) };
        let settled = next_attempt_at.is_null().and(updated_at.lt(before.raw()));
        self.execute_counting(delete(table.filter(id.le(last.raw()).and(settled))))
    }

    pub(crate) fn prune_idempotency_keys(&mut self, before: Timestamp) -> Result<usize> {
        use idempotency_keys::{created_at, key_hash, table};
        let old: Vec<String> =
            self.all(table.filter(created_at.lt(before.raw())).select(key_hash).limit(BATCH))?;
        old.iter().try_for_each(|key| self.execute(delete(table.find(key)))).map(|()| old.len())
    }

    /// Only a wake-up, a job or a live run can pass an origin on, so one that has none is never asked for again.
    pub(crate) fn prune_origins(&mut self) -> Result<usize> {
        let spent = "origins.id NOT IN (SELECT origin_id FROM wakeups UNION SELECT origin_id FROM jobs UNION SELECT origin_id FROM runs WHERE finished_at IS NULL)";
        let old: Vec<OriginId> =
            self.all(origins::table.filter(sql::<Bool>(spent)).select(origins::id).limit(BATCH))?;
        old.iter()
            .try_for_each(|origin| self.execute(delete(origins::table.find(origin.raw()))))
            .map(|()| old.len())
    }
}
