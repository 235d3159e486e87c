//! What has been timed, for when the clock goes back.

use super::prelude::*;

/// Enough rows to reach back past whatever a process writes before its first sweep.
const RECENT: i64 = 1000;

impl Db {
    /// By the clocks of the processes that have used this database.
    pub(crate) fn latest_stored_time(&mut self) -> Result<Option<Timestamp>> {
        let mut times: Vec<Timestamp> =
            self.all(activity::table.select(activity::created_at).order(activity::seq.desc()).limit(RECENT))?;
        let ticks = sql::<crate::engine::sql_types::Moment>(
            "SELECT ticked_at FROM agents WHERE ticked_at IS NOT NULL",
        );
        times.extend(self.all::<Timestamp, _>(ticks)?);
        times.extend(self.workers(false)?.iter().map(|worker| worker.last_seen_at));
        Ok(times.into_iter().max())
    }

    pub(crate) fn timed_approvals(&mut self, company: CompanyId) -> Result<Vec<Approval>> {
        let timed = approvals::review_due_at.is_not_null().or(approvals::default_at.is_not_null());
        self.all(
            approvals::table
                .filter(approvals::company_id.eq(company.raw()).and(timed))
                .select(Approval::COLUMNS),
        )
    }

    pub(crate) fn timed_wakeups(&mut self, company: CompanyId) -> Result<Vec<Wakeup>> {
        let timed = wakeups::company_id.eq(company.raw()).and(wakeups::due_at.is_not_null());
        self.all(wakeups::table.filter(timed).select(Wakeup::COLUMNS))
    }

    pub(crate) fn timed_triggers(&mut self, company: CompanyId) -> Result<Vec<RoutineTrigger>> {
        use routine_triggers::{company_id, next_run_at, table};
        self.all(
            table
                .filter(company_id.eq(company.raw()).and(next_run_at.is_not_null()))
                .select(RoutineTrigger::COLUMNS),
        )
    }

    pub(crate) fn pending_deliveries(&mut self, company: CompanyId) -> Result<Vec<Delivery>> {
        use webhook_deliveries::{next_attempt_at, table, webhook_id};
        let own: Vec<_> = self.webhooks(company)?.iter().map(|webhook| webhook.id).collect();
        in_batches(&own, |own| {
            self.all_uncached(
                table
                    .filter(webhook_id.eq_any(own).and(next_attempt_at.is_not_null()))
                    .select(Delivery::COLUMNS),
            )
        })
    }
}
