//! A cron line in words.

use std::time::UNIX_EPOCH;

use paperclip_core::control::schedule::Schedule;
use paperclip_core::control::{RoutinePlan, Timestamp};

use crate::terminal::Sheet;

/// By this machine's clock.
pub(super) fn now() -> Timestamp {
    Timestamp::from_micros(
        UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().try_into().unwrap_or_default(),
    )
}

/// `first` and the two times after it, as a clock in the schedule's zone shows them.
pub(super) fn next_times(schedule: &Schedule, first: Timestamp) -> String {
    let times = [first].into_iter().chain(schedule.times_after(first)).take(3);
    times.map(|time| schedule.local(time)).collect::<Vec<_>>().join("; ")
}

/// When a routine would run, if it were accepted now.
pub(super) fn add_plan(sheet: &mut Sheet, plan: &RoutinePlan) {
    let Ok(schedule) = plan.schedule() else { return };
    let first = schedule.next_after(now());
    sheet
        .field("Schedule", schedule.in_words())
        .optional("Next", first.map(|first| next_times(&schedule, first)));
}
