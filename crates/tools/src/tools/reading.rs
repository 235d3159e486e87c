use askama::Template;
use paperclip_core::control::{ApprovalId, ApprovalStatus, IssueStatus, Reference, WakeReason, excerpt};
use paperclip_protocol::Surroundings;
use paperclip_store::IssueFilter;

use super::prelude::*;
use crate::prompt;
use crate::shown::{Request, Room, Task, render};
use crate::text::Few;
use crate::work::Work;

const MAX_AGENTS: usize = 300;
const MAX_TASKS: usize = 50;
const MAX_REQUESTS: usize = 10;

#[derive(Template)]
#[template(path = "list.md")]
pub(super) struct List {
    pub(super) lines: Few<String>,
    pub(super) if_none: &'static str,
    /// How to see the rest.
    pub(super) if_more: &'static str,
}

/// Why you were woken, your task, your team and your budget, as they are now. A run's prompt has this already.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetBriefing {}

pub(crate) fn get_briefing(reader: &mut Reader, _: &NamedCompany, _: GetBriefing) -> Result<String> {
    let briefing = reader.briefing()?;
    prompt::briefing(reader, briefing, &Surroundings::default())
}

/// The org chart: each agent beneath its manager, with its role and state.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetOrg {
    /// Show only this agent and those beneath it.
    under: Option<String>,
}

pub(crate) fn get_org(reader: &mut Reader, company: &NamedCompany, input: GetOrg) -> Result<String> {
    let mut chart = company.id(reader).and_then(|id| reader.org_chart(id))?;
    if let Some(top) = input.under.map(|name| company.agent(reader, &name)).transpose()? {
        chart.drain(..chart.iter().position(|(agent, _)| agent.id == top).unwrap_or(chart.len()));
        let level = chart.first().map_or(0, |&(_, depth)| depth);
        chart.truncate(
            chart.iter().skip(1).position(|&(_, depth)| depth <= level).map_or(chart.len(), |at| at + 1),
        );
    }
    let level = chart.first().map_or(0, |&(_, depth)| depth);
    let lines = Few::of(chart, MAX_AGENTS).map(|(agent, depth)| {
        let indent = "  ".repeat(depth.saturating_sub(level).min(20));
        format!("{indent}- {} (role {}, {})", agent.name.quoted(), agent.role.quoted(), agent.status)
    });
    render(&List { lines, if_none: "There are no agents yet.", if_more: "Narrow it with `under`." })
}

/// Find tasks, the most urgent first. By default, all that are open.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListTasks {
    /// An agent's name, or `me`.
    assignee: Option<String>,
    /// Only the children of this task.
    parent: Option<String>,
    /// Words of the task or of its comments.
    text: Option<String>,
    /// List closed tasks too, newest first.
    #[serde(default)]
    include_closed: bool,
}

pub(crate) fn list_tasks(reader: &mut Reader, company: &NamedCompany, input: ListTasks) -> Result<String> {
    let filter = IssueFilter {
        statuses: if input.include_closed { Vec::new() } else { IssueStatus::OPEN.to_vec() },
        assignee: input.assignee.map(|name| company.agent(reader, &name).map(Some)).transpose()?,
        parent: input.parent.map(|parent| lookup::task_id(reader, Some(&parent))).transpose()?,
        text: input.text,
        within_words: true,
        urgent_first: !input.include_closed,
        ..IssueFilter::default()
    };
    let found = company.id(reader).and_then(|id| reader.issues(id, &filter, Page::first(Page::DEFAULT)))?;
    let lines = Names::new(reader).lines(found.iter().map(|row| row.issue.brief()).collect(), MAX_TASKS)?;
    render(&List { lines, if_none: "No task matches.", if_more: "Narrow the search." })
}

/// Read a task: its description, result, children and latest comments, and what it is waiting for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetTask {
    /// An identifier such as ACM-3. By default, the task that you were woken for.
    task: Option<String>,
}

pub(crate) fn get_task(reader: &mut Reader, _: &NamedCompany, input: GetTask) -> Result<String> {
    let view = lookup::task(reader, input.task.as_deref())?;
    let why = reader.why(&Reference::Id(view.row.issue.id))?.message.data("the system", 1000);
    let requests = reader.issue_approvals(&Reference::Id(view.row.issue.id), Page::first(Page::MAX))?;
    let names = &mut Names::new(reader);
    let delivered =
        names.reader.deliverables_from(view.row.issue.id).and_then(|all| names.deliverables(&all))?;
    let mut text = render(&Task::new(names, view, Room::WHOLE)?)?;
    if !delivered.items.is_empty() {
        text += &format!("\n\nOn it and beneath it:\n- {}", delivered.items.join("\n- "));
    }
    if let Some(latest) = requests.into_iter().max_by_key(|request| request.id) {
        text +=
            &format!("\n\nIts latest request: {}", render(&Request::new(names, latest, Room::BRIEFING)?)?);
    }
    Ok(format!("{text}\n\nWhere it stands:\n{why}"))
}

/// Read what a task has changed in its project's files: the diff, and the result of the project's check.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetChanges {
    /// An identifier such as ACM-3. By default, the task that you were woken for.
    task: Option<String>,
    /// Only this file's diff.
    path: Option<String>,
    /// With `path`, for the rest of a long one: the line of the diff to start from.
    from_line: Option<usize>,
}

pub(crate) fn get_changes(reader: &mut Reader, _: &NamedCompany, input: GetChanges) -> Result<String> {
    let review = lookup::cause(reader, WakeReason::ApprovalRequested).and_then(|cause| cause.approval_id);
    let reviewed = review.filter(|_| input.task.is_none()).map(|id| reader.approval(id)).transpose()?;
    let task = reviewed
        .and_then(|request| request.issue_id)
        .map_or_else(|| lookup::task_id(reader, input.task.as_deref()), Ok)?;
    let (room, skipped) = (Room::WHOLE.main, input.from_line.unwrap_or(1).saturating_sub(1));
    let Some(path) = input.path else {
        return Work::with_patch(reader, task, room)?
            .as_ref()
            .map_or(Ok("It has no files.".to_owned()), render);
    };
    let patch = reader.patch(&Reference::Id(task), Some(&path))?;
    let (mut shown, mut more) = (String::new(), String::new());
    for (line, number) in String::from_utf8_lossy(&patch).lines().zip(1..).skip(skipped) {
        if shown.len() > room {
            more = format!("\n(Go on with `from_line` {number}.)");
            break;
        }
        shown.extend([&excerpt(line, Room::WHOLE.each), "\n"]);
    }
    Ok(shown.data("the task's files", usize::MAX) + &more)
}

/// Read the requests that wait for a decision, or one request in full.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetApprovals {
    /// The id of one request.
    #[schemars(with = "Option<String>")]
    approval: Option<ApprovalId>,
}

pub(crate) fn get_approvals(
    reader: &mut Reader,
    company: &NamedCompany,
    input: GetApprovals,
) -> Result<String> {
    if let Some(id) = input.approval {
        let approval = reader.approval(id)?;
        return render(&Request::new(&mut Names::new(reader), approval, Room::WHOLE)?);
    }
    let company = company.id(reader)?;
    let mut pending = reader.approvals(company, Some(ApprovalStatus::Pending), Page::first(Page::MAX))?;
    // The caller's own to decide come first.
    pending.sort_by_key(|approval| (approval.awaited_agent() != reader.actor().agent(), approval.id));
    let (Few { items, more }, names) = (Few::of(pending, MAX_REQUESTS), &mut Names::new(reader));
    let room = Room { main: 2000, each: 600 };
    let items = items.into_iter().map(|approval| Ok(render(&Request::new(names, approval, room)?)? + "\n"));
    let lines = Few { items: items.collect::<Result<_>>()?, more };
    render(&List {
        lines,
        if_none: "No request is waiting.",
        if_more: "They are shown as these are decided.",
    })
}
