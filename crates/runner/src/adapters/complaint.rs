//! What providers and their programs tell apart only in words.

use std::time::Duration;

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};

/// For a subscription that does not say when it is back.
const USAGE_LIMIT: Duration = Duration::from_mins(15);

#[derive(Debug, PartialEq)]
pub(super) enum Complaint {
    NoLogin,
    NoCredit,
    /// With the wait that it names.
    Limited(Option<Duration>),
    ContextFull,
}

const NO_LOGIN: &[&str] = &[
    "not logged in",
    "status 401",
    "missing environment variable",
    "sign in again",
    "api key not valid",
    "invalid api key",
    "unauthorized",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "out of credits",
    "insufficient credits",
    "insufficient balance",
    "spend cap",
    "check your plan and billing",
];
const LIMITED: &[&str] = &[
    "429 too many",
    "too many requests",
    "rate limit",
    "at capacity",
    "overloaded",
    "resource_exhausted",
    "quota",
];
const CONTEXT_FULL: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "prompt is too long",
    "maximum context length",
    "context window",
    "exceeds the maximum number of tokens",
];

impl Complaint {
    pub(super) fn of(message: &str) -> Option<Self> {
        Self::at(message, chrono::Local::now().naive_local())
    }

    fn at(message: &str, now: NaiveDateTime) -> Option<Self> {
        let message = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        Some(match named_wait(&message, now) {
            Some(wait) => Self::Limited(Some(wait)),
            None if says(NO_LOGIN) => Self::NoLogin,
            None if says(&["usage limit"]) => Self::Limited(Some(USAGE_LIMIT)),
            // Google asks for a look at the plan when a minute's quota is spent too.
            None if says(NO_CREDIT) && !says(&["resource_exhausted"]) => Self::NoCredit,
            None if says(CONTEXT_FULL) => Self::ContextFull,
            None => says(LIMITED).then_some(Self::Limited(None))?,
        })
    }
}

/// From "try again at 3:45 pm", or at "feb 3rd, 2027 3:45 pm". Both are in this machine's time, and leave out the seconds.
fn named_wait(message: &str, now: NaiveDateTime) -> Option<Duration> {
    let (_, time) = message.split_once("try again at ")?;
    let time =
        ["st,", "nd,", "rd,", "th,"].iter().fold(time.to_owned(), |time, ordinal| time.replace(ordinal, ","));
    let dated = NaiveDateTime::parse_and_remainder(&time, "%b %d, %Y %I:%M %p").map(|(at, _)| at);
    let at = dated
        .or_else(|_| NaiveTime::parse_and_remainder(&time, "%I:%M %p").map(|(at, _)| now.date().and_time(at)))
        .ok()?;
    Some((at - now + TimeDelta::minutes(1)).to_std().unwrap_or(Duration::from_mins(1)))
}

#[cfg(test)]
mod tests {
    use super::Complaint::*;
    use super::*;

    #[test]
    fn the_words_of_codex_are_told_apart() {
        let minutes = |minutes| Some(Limited(Some(Duration::from_mins(minutes))));
        let cases = [
            ("You've hit your usage limit. Purchase more credits or try again at 3:45 PM.", minutes(46)),
            ("You've hit your usage limit. Try again at Jan 2nd, 2027 9:05 AM.", minutes(18 * 60 + 6)),
            ("You've hit your usage limit. Try again later.", minutes(15)),
            ("Your workspace is out of credits. Add credits to continue.", Some(NoCredit)),
            ("You hit your spend cap set in your workspace.", Some(NoCredit)),
            ("Quota exceeded. Check your plan and billing details.", Some(NoCredit)),
            ("Selected model is at capacity. Please try a different model.", Some(Limited(None))),
            ("Codex ran out of room in the model's context window. Start a new thread.", Some(ContextFull)),
            ("stream disconnected before completion", None),
        ];
        for (message, meaning) in cases {
            assert_eq!(Complaint::at(message, "2027-01-01T15:00:00".parse().unwrap()), meaning, "{message}");
        }
    }
}
