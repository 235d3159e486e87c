//! The instance's time, and the ids that grow with it.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use paperclip_core::control::{Timestamp, Uuid};
use uuid::ContextV7;

use crate::Result;

/// Tells the time. Tests put in one that they control.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

pub(crate) fn machine_time() -> Timestamp {
    Timestamp::from_micros(chrono::Utc::now().timestamp_micros())
}

pub(crate) struct Time {
    clock: Clock,
    ids: Mutex<ContextV7>,
    /// The latest time that it has told, in microseconds.
    latest: AtomicI64,
    /// Whether it has been compared with the times that are stored.
    pub(crate) has_compared: AtomicBool,
}

impl Time {
    pub(crate) fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            clock,
            ids: Mutex::new(ContextV7::new().with_additional_precision()),
            latest: AtomicI64::new(0),
            has_compared: AtomicBool::new(false),
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        let now = (self.clock)();
        self.latest.fetch_max(now.micros(), Ordering::Relaxed);
        now
    }

    pub(crate) fn latest_told(&self) -> Timestamp {
        Timestamp::from_micros(self.latest.load(Ordering::Relaxed))
    }

    /// For when the times that it told turn out to have been ahead.
    pub(crate) fn forget_latest(&self) {
        self.latest.store(0, Ordering::Relaxed);
    }

    /// Lists are ordered by id, so one made on a machine whose own clock is wrong must still sort by age.
    pub(crate) fn new_id(&self) -> Uuid {
        let since_1970 = self.now().since(Timestamp::from_micros(0));
        Uuid::new_v7(uuid::Timestamp::from_unix(&self.ids, since_1970.as_secs(), since_1970.subsec_nanos()))
    }
}

/// Follows the database's clock, so that machines need not agree on the time. Between two readings it runs on the
/// monotonic clock, which no correction of this machine's date can make jump past somebody's lease.
pub(crate) struct DatabaseClock {
    started: Instant,
    micros_at_start: AtomicI64,
}

impl DatabaseClock {
    pub(crate) fn new() -> Self {
        Self { started: Instant::now(), micros_at_start: machine_time().micros().into() }
    }

    fn elapsed(&self) -> i64 {
        self.started.elapsed().as_micros().try_into().unwrap_or(i64::MAX)
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.micros_at_start.load(Ordering::Relaxed).saturating_add(self.elapsed()))
    }

    /// The reading was taken at some moment during `read`, so this moves only as far as that proves it wrong.
    pub(crate) fn set_by(&self, read: impl FnOnce() -> Result<Timestamp>) -> Result<()> {
        let (before, reading, after) = (self.elapsed(), read()?.micros(), self.elapsed());
        let corrected = self.micros_at_start.load(Ordering::Relaxed).clamp(reading - after, reading - before);
        self.micros_at_start.store(corrected, Ordering::Relaxed);
        Ok(())
    }
}
