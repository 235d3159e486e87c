//! How the instance is doing, for whoever operates it.

use paperclip_core::control::budgets::Budget;
use paperclip_core::control::{Company, CompanyId, RunStatus, Timestamp, Worker};

use crate::{Caller, Error, Page, Result, Store};

/// The ready wake-ups of a pool, or its held ones.
pub struct Line {
    pub pool: String,
    pub held: bool,
    pub depth: u32,
    pub oldest: Timestamp,
}

pub struct Vitals {
    pub now: Timestamp,
    pub lines: Vec<Line>,
    /// Those whose leases hold.
    pub workers: Vec<Worker>,
    /// Each with its live runs, and this month's spend.
    pub companies: Vec<(Company, u32, Budget)>,
    pub ended_runs: Vec<((CompanyId, RunStatus), i64)>,
}

impl Store {
    /// Checks that the database answers, and takes writes.
    pub async fn ping(&self) -> Result<()> {
        self.engine.probe().await?;
        match self.leases.can_be_written() {
            true => Ok(()),
            false => Err(Error::Unavailable("the last renewal of a lease could not be written".to_owned())),
        }
    }

    pub async fn vitals(&self) -> Result<Vitals> {
        // So that a scrape hears of a frozen database before it times out.
        self.engine.probe().await?;
        self.read(Caller::SYSTEM, |reader| {
            let (now, mut companies) = (reader.now(), Vec::new());
            for company in reader.db.companies(Page::ALL)? {
                let (live, budget) =
                    (reader.db.count_live_runs(company.id)?, reader.company_budget(&company)?);
                companies.push((company, live, budget));
            }
            let workers = reader.db.live_workers(now)?;
            Ok(Vitals {
                now,
                lines: reader.db.lines()?,
                workers,
                companies,
                ended_runs: reader.db.run_totals()?,
            })
        })
        .await
    }
}
