//! A package's routines, each of which is written as a task that recurs.

use paperclip_core::control::routines::RoutineFields;
use paperclip_core::control::{SigningMode, TriggerKind};

use super::recurrence;
use super::work::in_extension;
use crate::format::{Front, RoutineDetails};
use crate::links::Index;
use crate::{Part, Report, RoutinePart, TaskPart};

pub(super) fn recurs(front: &Front) -> bool {
    front.recurring == Some(true)
        || front.schedule.as_ref().is_some_and(|schedule| !schedule["recurrence"].is_null())
}

pub(super) fn routine(
    Part { slug, name, file, above, own: task }: Part<TaskPart>,
    front: &Front,
    details: RoutineDetails,
    goals: &Index,
    tasks: &Index,
    report: &mut Report,
) -> Part<RoutinePart> {
    let mut triggers = details.triggers.unwrap_or_default();
    if let Some(schedule) = front.schedule.as_ref().filter(|_| triggers.is_empty()) {
        match recurrence::trigger(schedule) {
            Some(trigger) => {
                let cron = trigger.cron_expression.as_deref().unwrap_or_default();
                report.warn(format!("`schedule` is read as the cron line `{cron}`, from now on"), &file);
                triggers.push(trigger);
            }
            None => {
                report.warn("No cron line says the same as the `schedule` of these, so it is left out", &file)
            }
        }
    }
    if triggers.is_empty() {
        report.warn("These routines have no trigger, and run only when you say so", &slug);
    }
    let own = RoutinePart {
        fields: RoutineFields {
            title: task.fields.title,
            description: task.fields.description,
            priority: details.priority.or(task.fields.priority),
            status: details.status,
            concurrency_policy: details.concurrency_policy,
            catch_up_policy: details.catch_up_policy,
            variables: details.variables,
            budget_monthly_cents: details.budget_monthly_cents,
            ..RoutineFields::default()
        },
        triggers,
        assignee: task.assignee,
        project: task.project,
        goal: goals.resolve(in_extension(details.goal.as_ref()), report).or(task.goal.flatten()),
    };
    let above = tasks.resolve(in_extension(details.parent.as_ref()), report).or(above);
    Part { slug, name, file, above, own }
}

pub(super) fn warn_of_webhooks(routine: &Part<RoutinePart>, report: &mut Report) {
    for webhook in routine.own.triggers.iter().filter(|trigger| trigger.kind == Some(TriggerKind::Webhook)) {
        let remark = match webhook.signing_mode {
            Some(SigningMode::None) => {
                "Anybody who learns the address of their unsigned webhook can run these routines"
            }
            _ => "The webhooks of these routines get new addresses. Rotate each one's secret to see it",
        };
        report.warn(remark, &routine.slug);
    }
}
