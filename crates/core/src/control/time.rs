//! Moments, as arguments. Nothing here reads a clock.

use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A moment, in RFC 3339. It is kept to the microsecond and shown to the millisecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(i64);

impl Timestamp {
    pub fn from_micros(since_1970: i64) -> Self {
        Self(since_1970)
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    /// The delay is held to ten years, so that no setting can make a time that a database refuses.
    #[must_use]
    pub fn plus(self, delay: Duration) -> Self {
        Self(self.0.saturating_add(bounded(delay)))
    }

    #[must_use]
    pub fn minus(self, delay: Duration) -> Self {
        Self(self.0.saturating_sub(bounded(delay)))
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// In UTC.
    pub fn date(self) -> NaiveDate {
        self.utc().date_naive()
    }

    #[must_use]
    pub fn start_of_day(self) -> Self {
        Self(self.0 - self.0.rem_euclid(24 * 3600 * 1_000_000))
    }

    #[must_use]
    pub fn start_of_month(self) -> Self {
        self.start_of_day().minus(Duration::from_secs(u64::from(self.date().day0()) * 24 * 3600))
    }

    #[must_use]
    pub fn start_of_next_month(self) -> Self {
        self.start_of_month().plus(Duration::from_secs(32 * 24 * 3600)).start_of_month()
    }

    pub fn month(self) -> std::ops::Range<Self> {
        self.start_of_month()..self.start_of_next_month()
    }

    pub(super) fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }
}

fn bounded(delay: Duration) -> i64 {
    delay.min(Duration::from_secs(10 * 365 * 24 * 3600)).as_micros().try_into().unwrap_or(i64::MAX)
}

impl TryFrom<String> for Timestamp {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parsed = DateTime::parse_from_rfc3339(&text)
            .map_err(|_| "expected a time such as 2030-01-31T12:00:00Z")?;
        let moment = Self(parsed.timestamp_micros());
        (1970..=9999)
            .contains(&moment.date().year())
            .then_some(moment)
            .ok_or("expected a year from 1970 to 9999")
    }
}

impl From<Timestamp> for String {
    fn from(moment: Timestamp) -> Self {
        moment.utc().to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}
