//! A request in words.

use anyhow::Result;
use paperclip_core::control::{
    Approval, ApprovalRevision, ApprovalStatus, ApprovalType, Comment, Goal, Issue, Object, ReviewerKind,
    approvals,
};
use serde_json::Value;

use crate::commands::{answer, schedule};
use crate::lookup::Roster;
use crate::session::Session;
use crate::terminal::{Sheet, indented, table};
use crate::wording::{add_comments, ago, count, line, short, state};

fn kind(request: &Approval) -> &str {
    match &request.kind {
        ApprovalType::Strategy => "Strategy",
        ApprovalType::Hire => "Hire",
        ApprovalType::BudgetOverride => "Spent budget",
        ApprovalType::RunLimit => "Run limit",
        ApprovalType::BoardRequest => "Request",
        ApprovalType::Escalation => "Escalation",
        ApprovalType::Routine => "Routine",
        ApprovalType::Other(_) if request.question.is_some() => "Question",
        ApprovalType::Other(name) => name,
    }
}

pub(crate) fn subject(request: &Approval) -> String {
    let text = |field: &str| request.payload.get(field)?.as_str().filter(|text| !text.is_empty());
    let task = text("identifier").map(|task| format!(" on {task}")).unwrap_or_default();
    let about = ["reason", "summary", "title", "name", "scopeName"].into_iter().find_map(text);
    let hires = approvals::hires_in(&request.kind, &request.payload).unwrap_or_default().len();
    let hires = if hires == 0 { String::new() } else { format!(" with {}", count(hires, "hire")) };
    let schedule = request.routine_plan().and_then(|plan| plan.schedule().ok());
    let when = schedule.map(|schedule| format!(" · {}", schedule.in_words())).unwrap_or_default();
    line(&format!(
        "{}{hires}{task}{}{when}",
        kind(request),
        about.map(|about| format!(": {about}")).unwrap_or_default()
    ))
}

pub(crate) fn requester(request: &Approval, roster: &Roster) -> String {
    line(
        roster.name_or(
            request.requesting_agent_id,
            request.requested_by_user_id.as_deref().unwrap_or("Paperclip"),
        ),
    )
}

fn reviewer<'a>(request: &Approval, roster: &'a Roster) -> &'a str {
    roster.name_or(
        request.reviewer_agent_id.filter(|_| request.reviewer_kind == ReviewerKind::Agent),
        "the board",
    )
}

pub(super) fn list(requests: &[Approval], roster: &Roster, goals: &[Goal]) -> String {
    let rows = requests.iter().map(|request| {
        let (from, to) = (requester(request, roster), reviewer(request, roster).to_owned());
        let goal = goals
            .iter()
            .find(|goal| Some(goal.id) == request.goal_id && request.kind == ApprovalType::Strategy);
        let subject =
            goal.map(|goal| format!("({}) ", line(&goal.title))).unwrap_or_default() + &subject(request);
        let choices = answer::choices(request).map(|choices| format!(" [{choices}]"));
        let default = answer::default(request).map(|default| format!(" Default: {default}"));
        let subject = subject + &choices.unwrap_or_default() + &default.unwrap_or_default();
        [short(request.id), state(request.status), from, to, subject, ago(request.created_at)]
    });
    table(["ID", "STATUS", "FROM", "FOR", "REQUEST", "ASKED"], rows, "There is no such request.")
}

pub(super) fn sheet(session: &Session, request: &Approval) -> Result<Sheet> {
    let roster = session.roster(request.company_id)?;
    let path = format!("/approvals/{}", request.id);
    let tasks = session.get::<Vec<Issue>>(&format!("{path}/issues"))?;
    let mut sheet = Sheet::new(&format!("{} from {}", kind(request), requester(request, &roster)));
    sheet
        .field("Id", short(request.id))
        .field("Status", format!("{}, revision {}", state(request.status), request.revision))
        .field("Asked", ago(request.created_at))
        .field("Reviewer", reviewer(request, &roster));
    for step in request.route.iter().filter(|step| Some(step.agent_id) != request.requesting_agent_id) {
        sheet.field("Passed over", format!("{} ({})", roster.name(step.agent_id), step.reason));
    }
    if let Some(goal) = request.goal_id {
        // The goal may have been deleted since.
        sheet.optional(
            "Goal",
            session.get::<Goal>(&format!("/goals/{goal}")).ok().map(|goal| line(&goal.title)),
        );
    }
    for task in tasks.iter() {
        sheet.field("Task", format!("{} {}", task.identifier, line(&task.title)));
    }
    if let Some(grant) = &request.grants {
        let (agent, rules) = (roster.name(grant.agent_id), grant.allowed_tools.join(", "));
        sheet.field("Allows", format!("{agent} from now on: {rules}"));
    }
    if let Some(plan) = request.routine_plan() {
        schedule::add_plan(&mut sheet, &plan);
    }
    match &request.question {
        Some(question) => sheet
            .optional("Default", answer::default(request))
            .passage("Question", Some(answer::in_full(question))),
        None => sheet.passage("Request", Some(outline(&request.payload, &roster))),
    };
    for round in session.all::<ApprovalRevision>(&format!("{path}/revisions"))?.iter() {
        let heading = match request.question {
            Some(_) if round.status == ApprovalStatus::Approved => "Answer".to_owned(),
            _ => format!("Note on revision {} ({})", round.revision, round.status),
        };
        sheet.passage(&heading, round.decision_note.as_ref());
    }
    add_comments(&mut sheet, &session.all::<Comment>(&format!("{path}/comments"))?, &roster);
    Ok(sheet)
}

/// A payload has any shape, and all that it says is shown, since all of it is being approved.
pub(crate) fn outline(fields: &Object, roster: &Roster) -> String {
    const LEADING: [&str; 5] = ["name", "title", "summary", "reason", "plan"];
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| LEADING.iter().position(|first| first == name).unwrap_or(LEADING.len()));
    let worded = fields.into_iter().map(|(name, value)| {
        let (text, name) = (outline_value(value, roster), console::style(format!("{}:", line(name))).dim());
        if text.is_empty() {
            text
        } else if text.contains('\n') || value.is_array() || value.is_object() {
            format!("{name}\n{}\n", indented(&text))
        } else {
            format!("{name} {text}\n")
        }
    });
    worded.collect()
}

fn outline_value(value: &Value, roster: &Roster) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => match text.parse() {
            Ok(agent) if roster.knows(agent) => roster.name(agent).to_owned(),
            _ => text.clone(),
        },
        Value::Array(items) => items
            .iter()
            .map(|item| format!("- {}\n", indented(&outline_value(item, roster)).trim_start()))
            .collect(),
        Value::Object(fields) => outline(fields, roster),
        plain => plain.to_string(),
    }
}
