//! A schedule in words, with its next times.

use askama::Template;
use askama::filters::HtmlSafe;
use paperclip_core::control::schedule::Schedule;
use paperclip_core::control::{Decided, Timestamp};

use super::Text;

const FORESEEN: usize = 3;

#[derive(Template)]
#[template(path = "ui/times.html")]
pub(crate) struct Times {
    /// Or what is wrong with it.
    pub(crate) words: String,
    /// As a clock in its own zone shows them.
    next: Vec<String>,
}

impl HtmlSafe for Times {}

impl Times {
    pub(crate) fn of(schedule: Decided<Schedule>, now: &Timestamp) -> Self {
        match schedule.and_then(|schedule| schedule.first_after(*now).map(|_| schedule)) {
            Ok(schedule) => Self {
                words: schedule.in_words(),
                next: schedule.times_after(*now).take(FORESEEN).map(|time| schedule.local(time)).collect(),
            },
            Err(refusal) => Self { words: refusal.message, next: Vec::new() },
        }
    }
}
