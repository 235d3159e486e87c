//! Noticing that the clock has gone back, and having the core reset what was timed by the wrong one.

use std::sync::atomic::Ordering;

use paperclip_core::control::CompanyId;
use paperclip_core::control::clock::{self, Timers};

use crate::{Caller, Notice, Page, Result, Store, Writer};

impl Store {
    pub(crate) async fn follow_the_clock_back(&self) -> Result<()> {
        let mut latest = self.time.latest_told();
        // It may have gone back while no process was running.
        if !self.time.has_compared.load(Ordering::Relaxed) {
            let stored = self.read(Caller::SYSTEM, |reader| reader.db.latest_stored_time()).await?;
            latest = latest.max(stored.unwrap_or(latest));
        }
        if clock::has_gone_back(latest, self.now()) {
            tracing::warn!(
                "The clock has gone back by {} s. Timers and budgets are being set again.",
                latest.since(self.now()).as_secs()
            );
            self.leases.rewind(self.now());
            self.write(Caller::SYSTEM, |writer| writer.rewind_leases()).await?;
            let mut is_done = true;
            for company in self.read(Caller::SYSTEM, |reader| reader.db.companies(Page::ALL)).await? {
                // One company's trouble must not keep the others waiting.
                if let Err(error) = self.chore(move |writer| writer.rewind(company.id)).await {
                    tracing::warn!(company = %company.id, "Its timers could not be set again. {error}");
                    is_done &= !error.is_transient();
                }
            }
            if !is_done {
                return Ok(());
            }
            self.time.forget_latest();
        }
        self.time.has_compared.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl Writer<'_> {
    fn rewind_leases(&mut self) -> Result<()> {
        for worker in self.db.workers(false)? {
            if let Some(rewound) = clock::rewind_lease(worker, self.now()) {
                self.db.renew_lease(&rewound)?;
            }
        }
        Ok(())
    }

    fn rewind(&mut self, company: CompanyId) -> Result<()> {
        let Some(locked) = self.db.lock_company(company)? else { return Ok(()) };
        let mut turn = self.next_turn(locked);
        let timers = Timers {
            agents: self.db.agents(company, Page::ALL)?,
            requests: self.db.timed_approvals(company)?,
            wakeups: self.db.timed_wakeups(company)?,
            jobs: self.db.jobs(company)?,
            triggers: self.db.timed_triggers(company)?,
            webhooks: self.db.webhooks(company)?,
            deliveries: self.db.pending_deliveries(company)?,
        };
        clock::rewind(&mut turn, timers)?;
        self.db.notices.add(Notice::Timer);
        self.db.apply(&mut turn)
    }
}
