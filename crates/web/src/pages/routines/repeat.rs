//! Plain choices such as "every Monday at 9", and the cron lines that they stand for.

use paperclip_core::control::routines::TriggerFields;
use paperclip_core::control::schedule::Schedule;
use paperclip_core::control::{Decided, Refusal, RoutineTrigger, Timestamp, TriggerKind};

use crate::pages::prelude::*;

/// Each choice that has a time of day, with the weekday field of its line.
const DAYS: &[(&str, &str, &str)] = &[
    ("day", "Every day", "*"),
    ("weekday", "Every weekday", "1-5"),
    ("monday", "Every Monday", "1"),
    ("tuesday", "Every Tuesday", "2"),
    ("wednesday", "Every Wednesday", "3"),
    ("thursday", "Every Thursday", "4"),
    ("friday", "Every Friday", "5"),
    ("saturday", "Every Saturday", "6"),
    ("sunday", "Every Sunday", "0"),
];
const HOURLY: &str = "0 * * * *";
/// Later days are missing from some months.
const LAST_COMMON_DAY: u8 = 28;

pub(super) fn repeats(offers_none: bool) -> Vec<Choice> {
    let others = [("month", "Every month"), ("hour", "Every hour"), ("cron", "By a cron line")];
    let none = offers_none.then_some(("never", "Only when it is run or called"));
    let all = DAYS.iter().map(|&(value, label, _)| (value, label)).chain(others).chain(none);
    all.map(|(value, label)| Choice::new(value, label)).collect()
}

pub(super) fn days_of_month() -> Vec<Choice> {
    (1..=LAST_COMMON_DAY).map(|day| Choice::new(day, day)).chain([Choice::new("L", "The last")]).collect()
}

/// The minute and the hour, as a line has them.
fn time_of_day(text: &str) -> Option<String> {
    let (hour, minute) = text.trim().split_once(':').unwrap_or((text.trim(), "0"));
    let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
    (hour < 24 && minute < 60).then(|| format!("{minute} {hour}"))
}

fn line(form: &Typed) -> Decided<Option<String>> {
    let time = || {
        time_of_day(form.get("at"))
            .ok_or_else(|| Refusal::field("at", "must be a time of day, such as 09:00 or 17:30."))
    };
    Ok(Some(match form.get("repeat") {
        "never" => return Ok(None),
        "cron" => form.get("cronExpression").to_owned(),
        "hour" => HOURLY.to_owned(),
        "month" => format!("{} {} * *", time()?, form.get("day")),
        chosen => {
            let (.., weekdays) = DAYS.iter().find(|(value, ..)| *value == chosen).ok_or_else(|| {
                Refusal::field("repeat", "is not one of the choices. Load the page again, and pick one.")
            })?;
            format!("{} * * {weekdays}", time()?)
        }
    }))
}

fn zone(form: &Typed) -> String {
    form.filled("timezone").unwrap_or_else(|| "UTC".to_owned())
}

/// None if the form asks for no schedule.
pub(super) fn trigger(form: &Typed) -> Decided<Option<TriggerFields>> {
    Ok(line(form)?.map(|line| TriggerFields {
        kind: Some(TriggerKind::Schedule),
        cron_expression: Some(line),
        timezone: Some(zone(form)),
        ..TriggerFields::default()
    }))
}

pub(super) fn times(form: &Typed, now: &Timestamp) -> Option<Times> {
    let schedule = line(form).transpose()?.and_then(|line| Schedule::parse(&line, &zone(form)));
    Some(Times::of(schedule, now))
}

/// What a new schedule's form starts with.
pub(super) fn suggested() -> Typed {
    Typed::default().with("repeat", "monday").with("at", "09:00").with("day", 1)
}

/// The plain choice that gives its line, or else the line itself.
pub(super) fn stored(trigger: &RoutineTrigger) -> Typed {
    let cron = trigger.cron_expression.as_deref().unwrap_or_default();
    let as_line = suggested().with("cronExpression", cron).maybe("timezone", trigger.timezone.as_ref());
    let plain = |repeat: &str| {
        let [minute, hour, day, ..] = cron.split(' ').collect::<Vec<_>>()[..] else { return None };
        let mut form = as_line.clone().with("repeat", repeat);
        if repeat != "hour" {
            form = form.with("at", format_args!("{hour:0>2}:{minute:0>2}"));
        }
        if days_of_month().iter().any(|choice| choice.is(day)) {
            form = form.with("day", day);
        }
        (line(&form).ok()?.as_deref() == Some(cron)).then_some(form)
    };
    let found = DAYS.iter().map(|(value, ..)| *value).chain(["month", "hour"]).find_map(plain);
    found.unwrap_or_else(|| as_line.with("repeat", "cron"))
}
