//! A routine in words.

use anyhow::Result;
use paperclip_core::control::view::RoutineView;
use paperclip_core::control::{Firing, FiringStatus, RoutineStatus, RoutineTrigger, Variable};

use crate::commands::schedule::next_times;
use crate::session::Session;
use crate::terminal::{Sheet, table};
use crate::wording::{ago, cap, line, short, spend, state, success};

fn in_words(trigger: &RoutineTrigger) -> String {
    let words = match (trigger.schedule(), trigger.signing_mode) {
        (Ok(schedule), _) => schedule.in_words(),
        (_, Some(signing)) => format!("webhook ({signing})"),
        _ => trigger.kind.to_string(),
    };
    if trigger.enabled { words } else { format!("{words}, turned off") }
}

pub(super) fn add_trigger(sheet: &mut Sheet, trigger: &RoutineTrigger) {
    let label = trigger.label.as_ref().map(|label| format!(" {}:", line(label))).unwrap_or_default();
    let next = trigger.schedule().ok().zip(trigger.next_run_at);
    sheet
        .field("Trigger", format!("{} {label} {}", short(trigger.id), in_words(trigger)))
        .optional("  Cron", trigger.cron_expression.as_ref())
        .optional("  Next", next.map(|(schedule, first)| next_times(&schedule, first)));
}

pub(super) fn list(routines: &[RoutineView]) -> String {
    let rows = routines.iter().map(|RoutineView { routine, triggers, assignee, .. }| {
        let next =
            triggers.iter().filter_map(|trigger| Some((trigger.next_run_at?, trigger.schedule().ok()?)));
        [
            short(routine.id),
            state(routine.status),
            line(&routine.title),
            assignee.as_ref().map(|agent| line(&agent.name)).unwrap_or_default(),
            triggers.iter().map(in_words).collect::<Vec<_>>().join("; "),
            next.min_by_key(|(at, _)| *at).map(|(at, schedule)| schedule.local(at)).unwrap_or_default(),
        ]
    });
    let none = "There is no routine. See `paperclip routine create --help`.";
    table(["ID", "STATUS", "TITLE", "ASSIGNEE", "WHEN", "NEXT"], rows, none)
}

/// After a change.
pub(super) fn standing(RoutineView { routine, triggers, .. }: &RoutineView) -> Result<String> {
    let id = short(routine.id);
    let mut sheet =
        Sheet::new(&success(&format!("Routine {id} is {}: {}", routine.status, line(&routine.title))));
    triggers.iter().for_each(|trigger| add_trigger(&mut sheet, trigger));
    if routine.assignee_agent_id.is_none() && routine.status == RoutineStatus::Paused {
        sheet.hint(&format!(
            "To start it: `paperclip routine update {id} --assignee AGENT`, and then `resume`."
        ));
    }
    Ok(sheet.text())
}

pub(super) fn sheet(session: &Session, view: &RoutineView) -> Result<String> {
    let routine = &view.routine;
    let mut sheet = Sheet::new(&routine.title);
    let spent = spend(view.spent_monthly_cents, false);
    sheet
        .field("Id", routine.id)
        .field("Status", state(routine.status))
        .optional("Problem", routine.problem.as_ref())
        .optional("Assignee", view.assignee.as_ref().map(|agent| line(&agent.name)))
        .field("Priority", routine.priority)
        .field("Concurrency", routine.concurrency_policy)
        .field("Catch-up", routine.catch_up_policy)
        .field("Spent", format!("{spent} (budget: {})", cap(routine.budget_monthly_cents)))
        .optional(
            "Open task",
            view.active_issue.as_ref().map(|task| format!("{} {}", task.identifier, line(&task.title))),
        );
    for trigger in &view.triggers {
        add_trigger(&mut sheet, trigger);
        sheet.optional(
            "  Address",
            trigger.webhook_path().map(|path| format!("{}{path}", session.client.url())),
        );
    }
    for Variable { name, kind, default_value, .. } in &routine.variables {
        let default = default_value.as_ref().map(|value| format!(", by default {value}"));
        sheet.field("Variable", format!("{name} ({kind}){}", default.unwrap_or_default()));
    }
    let recent = &view.recent_runs[..view.recent_runs.len().min(5)];
    Ok(sheet
        .passage("Description", routine.description.as_ref())
        .passage("History", Some(history(session, recent)))
        .text())
}

pub(super) fn outcome(session: &Session, firing: &Firing) -> String {
    // The task may have been deleted since.
    let task = firing.linked_issue_id.and_then(|task| session.issue(Some(&task.to_string())).ok());
    let task = task.map(|task| format!("{} {}", task.identifier, line(&task.title)));
    match (firing.status, &firing.failure_reason, task) {
        (_, Some(reason), _) => line(reason),
        (FiringStatus::Coalesced, _, Some(task)) => format!("Joined the open task {task}"),
        (FiringStatus::Skipped, _, Some(task)) => format!("Skipped, for the open task {task}"),
        (_, _, Some(task)) => format!("Made {task}"),
        (_, _, None) => "It has no task.".to_owned(),
    }
}

pub(super) fn history(session: &Session, firings: &[Firing]) -> String {
    let rows = firings.iter().map(|firing| {
        [ago(firing.triggered_at), firing.source.to_string(), state(firing.status), outcome(session, firing)]
    });
    table(["WHEN", "BY", "STATUS", "OUTCOME"], rows, "It has not run yet.")
}
