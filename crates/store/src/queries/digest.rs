//! What has happened in a company since a time. Each list comes with the count of all.

use diesel::sql_types::{BigInt, Double};
use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::view::{Digest, FailedRun};

use super::prelude::*;

macro_rules! latest {
    ($db:ident, $table:ident, $company:expr, $time:literal > $since:expr, $also:literal, $columns:expr) => {{
        let condition =
            format!("company_id = '{}' AND {} > {} AND {}", $company, $time, $db.literal($since), $also);
        let all = || $table::table.filter(sql::<Bool>(&condition));
        let newest = all().select($columns).order(sql::<BigInt>($time).desc()).limit(Digest::LATEST.into());
        Ok(($db.all_uncached(newest)?, $db.all_uncached(all().count())?.pop().unwrap_or(0)))
    }};
}

impl Db {
    pub(crate) fn achieved_since(
        &mut self,
        company: CompanyId,
        since: Timestamp,
    ) -> Result<(Vec<Goal>, u32)> {
        latest!(self, goals, company, "achieved_at" > since, "status = 'achieved'", Goal::COLUMNS)
    }

    pub(crate) fn finished_since(
        &mut self,
        company: CompanyId,
        since: Timestamp,
    ) -> Result<(Vec<IssueBrief>, u32)> {
        latest!(
            self,
            issues,
            company,
            "completed_at" > since,
            "completed_at IS NOT NULL",
            IssueBrief::COLUMNS
        )
    }

    pub(crate) fn landed_since(
        &mut self,
        company: CompanyId,
        since: Timestamp,
    ) -> Result<(Vec<IssueId>, u32)> {
        latest!(self, activity, company, "created_at" > since, "action = 'issue.landed'", activity::entity_id)
    }

    pub(crate) fn decided_by_agents_since(
        &mut self,
        company: CompanyId,
        since: Timestamp,
    ) -> Result<(Vec<Approval>, u32)> {
        latest!(
            self,
            approvals,
            company,
            "decided_at" > since,
            "decided_by_agent_id IS NOT NULL",
            Approval::COLUMNS
        )
    }

    pub(crate) fn failed_since(
        &mut self,
        company: CompanyId,
        since: Timestamp,
    ) -> Result<(Vec<FailedRun>, u32)> {
        latest!(
            self,
            runs,
            company,
            "finished_at" > since,
            "status IN ('failed', 'timed_out')",
            FailedRun::COLUMNS
        )
    }

    pub(crate) fn cost_since(&mut self, company: CompanyId, since: Timestamp) -> Result<Cost> {
        let sum = sql::<Double>("COALESCE(SUM(CAST(microcents AS DOUBLE PRECISION)), 0.0)");
        let recent = cost_events::company_id.eq(company.raw()).and(cost_events::created_at.gt(since.raw()));
        let cost =
            cost_events::table.filter(recent).select((sum, sql::<BigInt>("COUNT(*) - COUNT(microcents)")));
        Ok(self.first(cost)?.unwrap_or_default())
    }

    pub(crate) fn digest_mark(&mut self, company: CompanyId, user: &str) -> Result<Option<Timestamp>> {
        self.first(
            digest_marks::table.find((company.raw(), user.to_owned())).select(digest_marks::read_until),
        )
    }

    pub(crate) fn set_digest_mark(&mut self, company: CompanyId, user: &str, until: Timestamp) -> Result<()> {
        use digest_marks::{company_id, read_until, table, user_id};
        let first = insert_into(table).values((
            company_id.eq(company.raw()),
            user_id.eq(user),
            read_until.eq(until.raw()),
        ));
        self.execute(first.on_conflict((company_id, user_id)).do_update().set(read_until.eq(until.raw())))
    }

    pub(crate) fn next_digests(&mut self) -> Result<Vec<(WebhookId, Timestamp)>> {
        use webhooks::{id, next_digest_at, table};
        let timed = table.filter(next_digest_at.is_not_null()).select((id, next_digest_at.assume_not_null()));
        self.all(timed.order(next_digest_at).limit(100))
    }
}
