//! Lets one of this process's transactions at a time ask PostgreSQL for a company's lock.
//!
//! Otherwise a process that freezes or is cut off could leave several in line there, and each would hold the lock in
//! turn until PostgreSQL gave up on it.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use paperclip_core::control::CompanyId;

#[derive(Default)]
pub(super) struct Turnstile {
    inside: Mutex<HashSet<CompanyId>>,
    left: Condvar,
}

/// Dropping it lets the next transaction through.
pub(super) struct Pass {
    turnstile: Arc<Turnstile>,
    pub(super) company: CompanyId,
}

impl Turnstile {
    fn inside(&self) -> MutexGuard<'_, HashSet<CompanyId>> {
        self.inside.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// None if another still has the company after `patience`.
    pub(super) fn enter(self: &Arc<Self>, company: CompanyId, patience: Duration) -> Option<Pass> {
        let waited =
            self.left.wait_timeout_while(self.inside(), patience, |inside| inside.contains(&company));
        let (mut inside, _) = waited.unwrap_or_else(PoisonError::into_inner);
        inside.insert(company).then(|| Pass { turnstile: Arc::clone(self), company })
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.turnstile.inside().remove(&self.company);
        self.turnstile.left.notify_all();
    }
}
