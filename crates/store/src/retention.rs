//! Forgets the history that would otherwise grow for ever. What people and agents wrote or spent is never forgotten.

use std::convert::Infallible;
use std::time::Duration;

use paperclip_core::control::Timestamp;

use crate::engine::Db;
use crate::{Caller, Page, Result, Store};

const PRUNE_EVERY: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_DAYS: i64 = 3650;

/// A repeat that comes later than this makes a second record.
const IDEMPOTENCY_DAYS: u32 = 30;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Retention {
    /// Days to keep runs' transcripts and webhooks' deliveries; 0 is for ever
    #[arg(
        long,
        env = "PAPERCLIP_KEEP_LOGS_DAYS",
        value_name = "N",
        default_value_t = 30,
        value_parser = clap::value_parser!(u32).range(..=MAX_DAYS)
    )]
    pub keep_logs_days: u32,

    /// Days to keep the activity and the runs themselves; 0 is for ever
    #[arg(
        long,
        env = "PAPERCLIP_KEEP_HISTORY_DAYS",
        value_name = "N",
        default_value_t = 365,
        value_parser = clap::value_parser!(u32).range(..=MAX_DAYS)
    )]
    pub keep_history_days: u32,
}

impl Store {
    pub async fn prune_forever(&self, retention: Retention) -> Infallible {
        loop {
            self.prune(retention).await.inspect_err(|error| tracing::warn!("{error}")).ok();
            tokio::time::sleep(PRUNE_EVERY).await;
        }
    }

    pub async fn prune(&self, retention: Retention) -> Result<()> {
        self.prune_older(retention.keep_logs_days, Db::prune_logs).await?;
        self.prune_older(retention.keep_logs_days, Db::prune_conversations).await?;
        self.prune_older(retention.keep_logs_days, Db::prune_deliveries).await?;
        self.prune_older(IDEMPOTENCY_DAYS, Db::prune_idempotency_keys).await?;
        self.prune_older(1, Db::prune_blobs).await?;
        self.prune_older(retention.keep_history_days, Db::prune_firings).await?;
        self.prune_all(Db::prune_origins).await?;
        for company in self.read(Caller::SYSTEM, |reader| reader.db.companies(Page::ALL)).await? {
            let (company, days) = (company.id, retention.keep_history_days);
            self.prune_older(days, move |db, before| db.prune_runs(company, before)).await?;
            self.prune_older(days, move |db, before| db.prune_activity(company, before)).await?;
        }
        Ok(())
    }

    async fn prune_older(
        &self,
        days: u32,
        batch: impl Fn(&mut Db, Timestamp) -> Result<usize> + Copy + Send + 'static,
    ) -> Result<()> {
        let before = self.now().minus(DAY * days);
        if days == 0 { Ok(()) } else { self.prune_all(move |db| batch(db, before)).await }
    }

    /// Each batch is a transaction of its own, so that other writes pass between them. The lock keeps two servers from
    /// deadlocking over the same rows.
    async fn prune_all(
        &self,
        batch: impl Fn(&mut Db) -> Result<usize> + Copy + Send + 'static,
    ) -> Result<()> {
        let locked = move |db: &mut Db| db.lock_company_list().and_then(|()| batch(db));
        while self.write(Caller::SYSTEM, move |writer| locked(writer.db)).await? > 0 {}
        Ok(())
    }
}
