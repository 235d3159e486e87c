//! No loop runs for ever, and no task dies in silence.
//!
//! Each task has an *allowance*: a number of runs in a row that may make no progress. Count a run against it
//! if [`uses_allowance`] says so, and clear the count on progress. After any change to a task, ask
//! [`Momentum::next_step`]. After a run that failed, ask [`retry_delay`].

use std::time::Duration;

/// How often a run is tried before its agent is put in `error`.
pub const ATTEMPTS: u32 = 3;

/// A run that puts its task off for at least this long is waiting for something, not spinning.
pub const HONEST_WAIT: Duration = Duration::from_secs(5 * 60);

/// How long to wait before the next attempt, or `None` once `failures` has used them all.
///
/// The first wait is `backoff`, and each later one is five times the last.
///
/// ```
/// use std::time::Duration;
/// use paperclip_core::liveness::retry_delay;
///
/// let delays = [1, 2, 3].map(|failures| retry_delay(failures, Duration::from_secs(2)));
/// assert_eq!(delays, [Some(Duration::from_secs(2)), Some(Duration::from_secs(10)), None]);
/// ```
pub fn retry_delay(failures: u32, backoff: Duration) -> Option<Duration> {
    (failures < ATTEMPTS).then(|| backoff.saturating_mul(5_u32.pow(failures.saturating_sub(1))))
}

/// Whether a run that ended well uses up some of its subject's allowance of runs without progress.
///
/// Long work is normal, so a run that `took` more than `long_run` uses none. So is waiting: `put_off` is how
/// long after its start the run asked to be woken again.
///
/// ```
/// use std::time::Duration;
/// use paperclip_core::liveness::uses_allowance;
///
/// let minutes = |n: u64| Duration::from_secs(60 * n);
/// assert!(uses_allowance(minutes(1), minutes(10), None));
/// assert!(!uses_allowance(minutes(11), minutes(10), None));
/// assert!(!uses_allowance(minutes(1), minutes(10), Some(minutes(30))));
/// ```
pub fn uses_allowance(took: Duration, long_run: Duration, put_off: Option<Duration>) -> bool {
    took <= long_run && put_off.is_none_or(|put_off| put_off < HONEST_WAIT)
}

/// The state of an open, assigned task that is not parked. The default is one that nothing will move.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Momentum {
    /// It has a live run.
    pub running: bool,
    /// It has an open child, an open blocker, an undecided request or a time to be woken at.
    pub waiting: bool,
    /// It has used its allowance of runs without progress.
    pub exhausted: bool,
    /// Its assignee has a wake-up for it.
    pub queued: bool,
}

/// What keeps a task from dying in silence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NextStep {
    /// Nothing: something else will move it.
    Leave,
    /// Wake its assignee again.
    Continue,
    /// Ask somebody higher up.
    Escalate,
}

impl Momentum {
    /// Decides what the task needs now.
    ///
    /// ```
    /// use paperclip_core::liveness::{Momentum, NextStep};
    ///
    /// let mut task = Momentum::default();
    /// assert_eq!(task.next_step(), NextStep::Continue);
    /// task.exhausted = true;
    /// assert_eq!(task.next_step(), NextStep::Escalate);
    /// task.waiting = true;
    /// assert_eq!(task.next_step(), NextStep::Leave);
    /// ```
    pub fn next_step(self) -> NextStep {
        match self {
            _ if self.running || self.waiting => NextStep::Leave,
            _ if self.exhausted => NextStep::Escalate,
            _ if self.queued => NextStep::Leave,
            _ => NextStep::Continue,
        }
    }
}
