use paperclip_core::control::routines::{NewSchedule, RoutineFields, RunRequest};
use paperclip_core::control::view::RoutineView;
use paperclip_core::control::{
    Amount, ApprovalId, ApprovalType, CompanyId, FiringStatus, Object, Reference, RoutineId, RoutinePlan,
    RoutineStatus, RoutineTrigger, TriggerKind,
};
use serde_json::json;

use super::prelude::*;
use super::reading::List;
use super::requests::{payload, sent_back, submit};
use crate::shown::render;
use crate::text::Few;

const MAX_LISTED: usize = 50;

/// Propose work that recurs on a schedule. Once the board approves, each time makes a task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProposeRoutine {
    title: String,
    description: Option<String>,
    /// An agent's name, or `me`.
    assignee: String,
    /// Such as `0 9 * * 1`.
    cron: String,
    /// Such as Europe/Paris. By default, UTC.
    timezone: Option<String>,
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
    /// The id of one that was sent back. By default, the one that you were woken for.
    #[schemars(with = "Option<String>")]
    revises: Option<ApprovalId>,
}

pub(crate) fn propose_routine(
    writer: &mut Writer,
    company: &NamedCompany,
    input: ProposeRoutine,
) -> Result<String> {
    let plan = RoutinePlan {
        title: input.title,
        description: input.description,
        assignee_agent_id: company.agent(writer, &input.assignee)?,
        cron_expression: input.cron,
        timezone: input.timezone,
        budget_monthly_cents: input.budget_monthly_cents,
    };
    let revises = match input.revises {
        None => sent_back(writer, |request| request.kind == ApprovalType::Routine)?,
        named => named,
    };
    submit(writer, company, ApprovalType::Routine, payload(json!(plan)), revises)
}

/// A webhook's address is left out, since it may be its password.
fn trigger_in_words(trigger: &RoutineTrigger) -> String {
    let schedule = trigger.schedule().ok().filter(|_| trigger.kind == TriggerKind::Schedule);
    let Some(schedule) = schedule else { return format!("by {}", trigger.kind) };
    let next = trigger.next_run_at.map(|next| format!(", next {}", schedule.local(next)));
    schedule.in_words() + &next.unwrap_or_default()
}

fn line(view: RoutineView) -> String {
    let RoutineView { routine, triggers, assignee, last_run, active_issue, .. } = view;
    let assignee = assignee.map_or("nobody".to_owned(), |agent| agent.name.quoted());
    let mut parts = vec![format!("{} ({}, assigned to {assignee})", routine.title.quoted(), routine.status)];
    parts.extend(triggers.iter().filter(|trigger| trigger.enabled).map(trigger_in_words));
    parts.extend(last_run.map(|run| format!("last run: {}", run.status)));
    parts.extend(active_issue.map(|task| format!("{} is open", task.identifier)));
    parts.extend(routine.problem.map(|problem| format!("it could not fire: {}", problem.quoted())));
    parts.join("; ")
}

/// Those that are not archived.
pub(super) fn lines(reader: &mut Reader, company: CompanyId, max: usize) -> Result<Few<String>> {
    let Few { items, more } = Few::of(reader.routine_titles(company)?, max);
    let items = items.into_iter().map(|(id, _)| reader.routine(id).map(line)).collect::<Result<_>>()?;
    Ok(Few { items, more })
}

/// The routines, which make tasks by a schedule or a webhook, with their next and last runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListRoutines {}

pub(crate) fn list_routines(reader: &mut Reader, company: &NamedCompany, _: ListRoutines) -> Result<String> {
    let lines = company.id(reader).and_then(|id| lines(reader, id, MAX_LISTED))?;
    render(&List { lines, if_none: "There are no routines.", if_more: "The Routines page has them all." })
}

/// Create a routine, which makes a task on a schedule.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateRoutine {
    /// Each task's title. `{{date}}` is filled in.
    title: String,
    description: Option<String>,
    /// An agent's name.
    assignee: String,
    /// Such as `0 9 * * 1`, for Mondays at 9.
    cron: String,
    /// Such as Europe/Paris. By default, UTC.
    timezone: Option<String>,
    /// A project's name, or `none`. By default the company's only one.
    project: Option<String>,
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
}

pub(crate) fn create_routine(
    writer: &mut Writer,
    company: &NamedCompany,
    input: CreateRoutine,
) -> Result<String> {
    let fields = RoutineFields {
        title: Some(input.title),
        description: Some(input.description),
        assignee_agent_id: Some(Some(company.agent(writer, &input.assignee)?)),
        project_id: Some(company.project(writer, input.project.as_deref())?),
        budget_monthly_cents: input.budget_monthly_cents,
        schedule: Some(NewSchedule { cron_expression: input.cron, timezone: input.timezone }),
        ..RoutineFields::default()
    };
    let made = company.id(writer).and_then(|id| writer.create_routine(id, fields))?;
    Ok(format!("Created {}.", line(made)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Run,
    Pause,
    Resume,
}

/// Run a routine now, which makes its task, or pause or resume it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ManageRoutine {
    /// Its title.
    routine: String,
    action: Measure,
    /// To run one that has variables: their values.
    variables: Option<Object>,
}

pub(crate) fn manage_routine(
    writer: &mut Writer,
    company: &NamedCompany,
    input: ManageRoutine,
) -> Result<String> {
    let id = company.routine(writer, &input.routine)?;
    let status = match input.action {
        Measure::Run => return run(writer, id, input.variables),
        Measure::Pause => RoutineStatus::Paused,
        Measure::Resume => RoutineStatus::Active,
    };
    let fields = RoutineFields { status: Some(status), ..RoutineFields::default() };
    Ok(format!("Updated {}.", line(writer.update_routine(id, fields)?)))
}

fn run(writer: &mut Writer, id: RoutineId, variables: Option<Object>) -> Result<String> {
    let firing = writer.run_routine(id, RunRequest { variables, ..RunRequest::default() })?;
    let Some(task) = firing.linked_issue_id else { return Ok(format!("The run is {}.", firing.status)) };
    let task = writer.issue(&Reference::Id(task))?.row.issue.brief();
    let task = Names::new(writer).line(&task)?;
    Ok(match firing.status {
        FiringStatus::IssueCreated => format!("Created {task}."),
        _ => format!("No task was made, since an earlier one is open: {task}."),
    })
}
