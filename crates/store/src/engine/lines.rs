//! Commands that wait for a lock in PostgreSQL, with one line for each lock.
//!
//! They wait here, outside any transaction, so they hold no connection that another company needs. Only one of this
//! process's transactions at a time asks PostgreSQL for a lock. Otherwise a process that freezes could leave several
//! queued there, and each would hold the lock in turn until PostgreSQL gave up on it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use paperclip_core::control::CompanyId;

use super::threads::{Errand, fresh};
use crate::Error;

/// How long a chore waits for one company before it goes on to the others.
const CHORE_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lock {
    Company(CompanyId),
    /// For what belongs to no company, such as founding one.
    CompanyList,
}

struct Waiting {
    errand: Box<dyn Errand>,
    since: Instant,
}

impl Waiting {
    fn is_overdue(&self) -> bool {
        self.errand.is_stale() || (self.errand.is_a_chore() && self.since.elapsed() > CHORE_PATIENCE)
    }
}

/// A line exists while a thread has its [`Place`], or while it waits in `ready` for one.
pub(super) struct Lines {
    waiting: Mutex<HashMap<Lock, VecDeque<Waiting>>>,
    ready: Sender<Lock>,
}

/// The right to ask PostgreSQL for a lock. Dropping it sends a line that is not empty to the back of `ready`, which is
/// how companies take turns.
pub(super) struct Place {
    lines: Arc<Lines>,
    pub(super) lock: Lock,
}

impl Lines {
    /// With the lines that are ready to be served.
    pub(super) fn new() -> (Arc<Self>, Receiver<Lock>) {
        let (ready, to_serve) = unbounded();
        (Arc::new(Self { waiting: Mutex::default(), ready }), to_serve)
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<Lock, VecDeque<Waiting>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn exists(&self, lock: Lock) -> bool {
        self.waiting().contains_key(&lock)
    }

    /// None if this process has a line for the lock already.
    pub(super) fn take_if_free(self: &Arc<Self>, lock: Lock) -> Option<Place> {
        match self.waiting().entry(lock) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(free) => free.insert(VecDeque::new()),
        };
        Some(self.serve(lock))
    }

    /// For a lock that came out of `ready`.
    pub(super) fn serve(self: &Arc<Self>, lock: Lock) -> Place {
        Place { lines: Arc::clone(self), lock }
    }

    /// A chore goes first, since it has little patience.
    pub(super) fn join(&self, lock: Lock, errand: Box<dyn Errand>) {
        let mut waiting = self.waiting();
        let line = waiting.entry(lock).or_insert_with(|| {
            self.ready.send(lock).ok();
            VecDeque::new()
        });
        let newcomer = Waiting { errand, since: Instant::now() };
        if newcomer.errand.is_a_chore() { line.push_front(newcomer) } else { line.push_back(newcomer) }
    }

    pub(super) fn refuse_overdue(&self) {
        for line in self.waiting().values_mut() {
            let (overdue, patient) = line.drain(..).partition::<VecDeque<_>, _>(Waiting::is_overdue);
            *line = patient;
            for waiting in overdue {
                waiting.errand.conclude(Err(Error::Busy));
            }
        }
    }
}

impl Place {
    pub(super) fn next_in_line(&self) -> Option<Box<dyn Errand>> {
        let mut waiting = self.lines.waiting();
        let line = waiting.get_mut(&self.lock)?;
        std::iter::from_fn(|| line.pop_front()).find_map(|first| fresh(first.errand))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut waiting = self.lines.waiting();
        if waiting.get(&self.lock).is_some_and(|line| !line.is_empty()) {
            self.lines.ready.send(self.lock).ok();
        } else {
            waiting.remove(&self.lock);
        }
    }
}
