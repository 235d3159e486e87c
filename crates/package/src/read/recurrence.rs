//! The older `schedule` of a task's front matter, as a cron line.

use paperclip_core::control::TriggerKind;
use paperclip_core::control::routines::TriggerFields;
use serde::Deserialize;
use serde_json::Value;

const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/// Any other key, such as `until` or `count`, says something that cron cannot.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Recurrence {
    frequency: String,
    interval: Option<u32>,
    #[serde(default)]
    weekdays: Vec<String>,
    #[serde(default)]
    month_days: Vec<u32>,
    time: Time,
}

#[derive(Deserialize)]
struct Time {
    hour: Option<u32>,
    #[serde(default)]
    minute: u32,
}

/// None if no cron line says the same.
pub(super) fn trigger(schedule: &Value) -> Option<TriggerFields> {
    Some(TriggerFields {
        kind: Some(TriggerKind::Schedule),
        cron_expression: Some(cron(&Recurrence::deserialize(&schedule["recurrence"]).ok()?)?),
        timezone: schedule["timezone"].as_str().map(str::to_owned),
        ..TriggerFields::default()
    })
}

fn cron(Recurrence { frequency, interval, weekdays, month_days, time }: &Recurrence) -> Option<String> {
    let number =
        |day: &String| Some(WEEKDAYS.iter().position(|name| name.eq_ignore_ascii_case(day))?.to_string());
    let weekdays = weekdays.iter().map(number).collect::<Option<Vec<_>>>()?.join(",");
    let days = month_days.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let Time { hour, minute } = *time;
    Some(match (frequency.as_str(), interval.unwrap_or(1), weekdays.is_empty(), days.is_empty()) {
        ("hourly", 1, true, true) => format!("{minute} * * * *"),
        ("daily", 1, true, true) => format!("{minute} {} * * *", hour?),
        ("daily" | "weekly", 1, false, true) => format!("{minute} {} * * {weekdays}", hour?),
        ("monthly", 1, true, false) => format!("{minute} {} {days} * *", hour?),
        _ => return None,
    })
}
