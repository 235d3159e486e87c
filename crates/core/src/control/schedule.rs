//! Times that repeat: a cron line in a time zone.

use chrono::DateTime;
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};

use super::{Decided, Refusal, Timestamp};

const MAX_LINE: usize = 200;

#[derive(Debug, Clone)]
pub struct Schedule {
    cron: Cron,
    zone: Tz,
}

impl Schedule {
    /// A time of day that daylight saving skips comes right after the gap, and one that it repeats comes once.
    pub fn parse(line: &str, zone: &str) -> Decided<Self> {
        let refuse = |field: &str, problem: String| {
            Refusal::invalid("invalid_schedule", format_args!("`{field}` {problem}")).with("field", field)
        };
        let zone = Tz::from_str_insensitive(zone.trim()).map_err(|_| {
            refuse("timezone", "is no time zone. Give a name such as Europe/Berlin, or UTC.".to_owned())
        })?;
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let parsed = match line.len() {
            ..=MAX_LINE => parser
                .fixed_time_rule(FixedTimeRule::NoWildcard)
                .build()
                .parse(line.trim())
                .map_err(|error| error.to_string()),
            _ => Err(format!("it is longer than {MAX_LINE} characters")),
        };
        let cron = parsed.map_err(|cause| {
            let cause = cause.trim_end_matches('.');
            refuse("cronExpression", format!("is not valid: {cause}. It has five fields: minute, hour, day, month and weekday, as in `0 9 * * 1`."))
        })?;
        Ok(Self { cron, zone })
    }

    /// `time` is such as `08:00`, and is given in `field`.
    pub fn daily(field: &str, time: &str, zone: &str) -> Decided<Self> {
        let time = chrono::NaiveTime::parse_from_str(time.trim(), "%H:%M")
            .map_err(|_| Refusal::field(field, "must be a time of day, such as 08:00 or 17:30."))?;
        Self::parse(&time.format("%-M %-H * * *").to_string(), zone)
    }

    /// As the database of zones spells it.
    pub fn zone(&self) -> &'static str {
        self.zone.name()
    }

    /// None if it never comes again.
    pub fn next_after(&self, moment: Timestamp) -> Option<Timestamp> {
        let from =
            DateTime::from_timestamp(moment.micros().div_euclid(1_000_000), 0)?.with_timezone(&self.zone);
        let next = self.cron.find_next_occurrence(&from, false).ok()?;
        Some(Timestamp::from_micros(next.timestamp_micros()))
    }

    /// Refuses a line such as `0 0 31 2 *`, which would never fire.
    pub fn first_after(&self, moment: Timestamp) -> Decided<Timestamp> {
        self.next_after(moment).ok_or_else(|| {
            Refusal::invalid(
                "invalid_schedule",
                "`cronExpression` names a day that never comes. Check its day and month.",
            )
            .with("field", "cronExpression")
        })
    }

    /// Such as "At 09:00, on Monday (Europe/Berlin)".
    pub fn in_words(&self) -> String {
        let words = self.cron.describe();
        // The library names no days when it means them all.
        let is_daily = words.contains(':') && self.cron.pattern.to_string().ends_with(" * * *");
        format!(
            "{}{} ({})",
            words.trim_end_matches('.'),
            if is_daily { ", every day" } else { "" },
            self.zone()
        )
    }

    /// The day that it is in its zone.
    pub fn date(&self, moment: Timestamp) -> chrono::NaiveDate {
        moment.utc().with_timezone(&self.zone).date_naive()
    }

    /// As a clock in its zone shows it: "Mon 4 Jan 2027, 09:00".
    pub fn local(&self, moment: Timestamp) -> String {
        moment.utc().with_timezone(&self.zone).format("%a %-d %b %Y, %H:%M").to_string()
    }

    pub fn times_after(&self, moment: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(self.next_after(moment), |&last| self.next_after(last))
    }
}
