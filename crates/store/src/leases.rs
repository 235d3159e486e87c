//! Renewing leases, also while a long command has SQLite's only writer.
//!
//! Nobody can reclaim a run during such a stall. So a renewal that is held up is granted without being written, and
//! the sweep honours that grant afterwards, until the workers have had the time to renew.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use paperclip_core::control::workers::{self, Lease};
use paperclip_core::control::{Timestamp, Worker};
use tokio::time::timeout;

use crate::engine::{Fate, Lane};
use crate::{Caller, Reader, Result, Store, Writer};

/// The longest wait for the writer, however long the lease is.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// After so many of its own renewals in a row were held up, a process reports that it cannot write.
const HELD_UP_TOO_OFTEN: u32 = 3;

#[derive(Default)]
struct Renewals {
    /// When a renewal was last granted without being written.
    held_up_at: Option<Timestamp>,
    own_held_up: u32,
    has_own_failed: bool,
}

/// How this process's latest renewals went.
#[derive(Default)]
pub(crate) struct Leases(Mutex<Renewals>);

impl Leases {
    fn renewals(&self) -> MutexGuard<'_, Renewals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When a worker's runs may be taken from it.
    pub(crate) fn lapse_of(&self, worker: &Worker) -> Timestamp {
        workers::lapses_at(worker, self.renewals().held_up_at)
    }

    /// For when the clock has gone back.
    pub(crate) fn rewind(&self, now: Timestamp) {
        let mut renewals = self.renewals();
        renewals.held_up_at = renewals.held_up_at.min(Some(now));
    }

    /// Renewals are how a database that takes no writes is noticed.
    pub(crate) fn can_be_written(&self) -> bool {
        let renewals = self.renewals();
        !renewals.has_own_failed && renewals.own_held_up < HELD_UP_TOO_OFTEN
    }
}

impl Store {
    pub async fn renew(&self, worker: Caller, lease: Lease) -> Result<()> {
        let wanted = lease.clone();
        let renewal =
            move |writer: &mut Writer| writer.db.keep_in_touch().and_then(|()| writer.renew(wanted));
        let writing = self.transact(Lane::Leases, Fate::Keep, worker.clone(), renewal);
        let written = match self.file.is_some() && !lease.duration.is_zero() {
            true => timeout(LONGEST_WAIT.min(lease.duration / 5), writing).await.ok(),
            false => Some(writing.await),
        };
        if worker.is_own_worker() {
            let mut renewals = self.leases.renewals();
            renewals.own_held_up = if written.is_some() { 0 } else { renewals.own_held_up.saturating_add(1) };
            renewals.has_own_failed = matches!(written, Some(Err(_)));
        }
        match written {
            Some(outcome) => outcome,
            None => self.grant_unwritten(worker, lease).await,
        }
    }

    async fn grant_unwritten(&self, worker: Caller, lease: Lease) -> Result<()> {
        let granted = self.read(worker, |reader| reader.renewed(lease)).await?;
        self.leases.renewals().held_up_at = Some(granted.last_seen_at);
        Ok(())
    }
}

impl Reader<'_> {
    fn renewed(&mut self, lease: Lease) -> Result<Worker> {
        let stored = self.db.worker(lease.worker)?;
        Ok(workers::renewed(&self.actor, lease, stored.as_ref(), self.now())?)
    }
}

impl Writer<'_> {
    pub(crate) fn renew(&mut self, lease: Lease) -> Result<()> {
        let worker = self.renewed(lease)?;
        self.db.renew_lease(&worker)
    }
}
