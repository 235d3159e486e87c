//! `paperclip watch`: the company's activity as it happens, across restarts of the server.

use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use paperclip_client::{Client, Error, Events};
use paperclip_core::control::{Activity, EntityType};
use serde_json::Value;

use crate::lookup::Roster;
use crate::session::{Reply, Session};
use crate::terminal;
use crate::wording::{line, short, state};

const RETRY: Duration = Duration::from_secs(1);

pub(crate) fn run(session: &Session) -> Result<()> {
    let company = session.company()?;
    let path = format!("/companies/{}/events", company.id);
    let mut events = session.client.events(&path, None)?;
    let mut roster = session.roster(company.id)?;
    terminal::remark(&format!("Watching {}. Times are in UTC; Ctrl-C stops.", line(&company.name)));
    let mut last = None;
    loop {
        for event in events {
            let event = event?;
            last = Some(event.id);
            if session.options.json {
                terminal::print_json_line(&event.data)?;
                continue;
            }
            let activity = Reply::<Activity>::new(event.data)?;
            if activity.entity_type == EntityType::Agent {
                // A stale name is better than an end to the watch.
                roster = session.roster(company.id).unwrap_or(roster);
            }
            terminal::print(&describe(&activity, &roster))?;
        }
        events = reconnect(&session.client, &path, last.as_deref())?;
    }
}

pub(super) fn reconnect(client: &Client, path: &str, after: Option<&str>) -> Result<Events> {
    let _spinner = terminal::spinner("Waiting for the server to come back");
    loop {
        std::thread::sleep(RETRY);
        match client.events(path, after) {
            Ok(events) => return Ok(events),
            Err(Error::Unreachable { .. } | Error::Refused { status: 502..=504, .. }) => {}
            Err(error) => bail!(error),
        }
    }
}

fn describe(activity: &Activity, roster: &Roster) -> String {
    let detail = |name: &str| activity.details.get(name).and_then(Value::as_str);
    let agent =
        |id: &Value| id.as_str()?.parse().ok().filter(|&id| roster.knows(id)).map(|id| roster.name(id));
    let mut words = Vec::new();
    if matches!(activity.entity_type, EntityType::Approval | EntityType::Run) {
        words.push(short(activity.entity_id));
    }
    words.extend(activity.details.get("agentId").and_then(agent).map(str::to_owned));
    let telling =
        ["identifier", "name", "scopeName", "type", "title", "model", "reason", "decisionNote", "error"];
    words.extend(telling.into_iter().filter_map(detail).map(line));
    words.extend(detail("status").map(|status| state(line(status))));
    for (field, change) in activity.details.get("changes").and_then(Value::as_object).into_iter().flatten() {
        match (field.as_str(), &change["to"]) {
            ("status", Value::String(status)) => words.push(format!("→ {}", state(line(status)))),
            (_, to) => words.extend(agent(to).map(|name| format!("→ {name}"))),
        }
    }
    let moment = String::from(activity.created_at);
    let time = style(moment.get(11..19).unwrap_or_default()).dim();
    let actor = line(roster.name_or(activity.agent_id, &activity.actor_id));
    format!("{time}  {actor:<14} {:<22} {}", style(&activity.action).bold(), words.join(" · "))
}
