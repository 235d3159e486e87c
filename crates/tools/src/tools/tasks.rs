use std::time::Duration;

use paperclip_core::control::approvals::{EscalateTo, EscalationInput};
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::{
    Amount, ApprovalId, Issue, IssueStatus, Place, Priority, Reference, Refusal, Side, Stage,
};

use super::prelude::*;
use super::requests::asked;

/// Create a task and assign it. You are woken with the results when the last of your tasks closes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DelegateTask {
    /// An agent's name, or `me`.
    assignee: String,
    title: String,
    /// All that the assignee needs to know, and what counts as done.
    description: Option<String>,
    /// An identifier such as ACM-3, or `none`. By default, the task that you were woken for.
    parent: Option<String>,
    /// Identifiers of tasks whose results or files it needs, even finished ones.
    #[serde(default)]
    blocked_by: Vec<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["critical", "high", "medium", "low"]))]
    priority: Option<Priority>,
    /// A project's name. By default the parent's, or else the goal's or the company's only one.
    project: Option<String>,
    /// A goal's title. By default the parent's, or the one that you were woken for.
    goal: Option<String>,
    #[schemars(with = "Option<u32>")]
    estimate_cents: Option<Amount>,
}

pub(crate) fn delegate_task(
    writer: &mut Writer,
    company: &NamedCompany,
    input: DelegateTask,
) -> Result<String> {
    let parent = match input.parent {
        Some(none) if lookup::is_none(&none) => None,
        Some(named) => Some(lookup::task_id(writer, Some(&named))?),
        None => lookup::own_task(writer),
    };
    let goal = match input.goal {
        Some(named) => Some(company.goal(writer, Some(&named))?),
        None => writer.actor().run().and_then(|run| run.goal_id).filter(|_| parent.is_none()),
    };
    let only_project = company.project(writer, None)?.filter(|_| parent.is_none());
    let fields = IssueFields {
        title: Some(input.title),
        description: Some(input.description),
        assignee_agent_id: Some(Some(Reference::Id(company.agent(writer, &input.assignee)?))),
        parent_id: Some(parent),
        goal_id: Some(goal),
        project_id: Some(input.project.map(Reference::from).or(only_project.map(Reference::Id))),
        blocked_by_issue_ids: Some(lookup::task_ids(writer, &input.blocked_by)?),
        priority: input.priority,
        estimate_cents: Some(input.estimate_cents),
        ..IssueFields::default()
    };
    let task = company.id(writer).and_then(|id| writer.create_issue(id, fields))?.issue;
    Ok(format!("Created {}.", Names::new(writer).line(&task.brief())?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Move {
    Todo,
    Backlog,
    Cancelled,
}

/// Reassign, reword, move, park, cancel or reopen a task that you created or that an agent beneath you holds.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateTask {
    /// An identifier such as ACM-3.
    task: String,
    /// An agent's name, or `me`.
    assignee: Option<String>,
    title: Option<String>,
    description: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["critical", "high", "medium", "low"]))]
    priority: Option<Priority>,
    /// `todo` starts or reopens it, and `backlog` parks it. `cancelled` cancels its open children too.
    status: Option<Move>,
    /// A project's name, or `none`.
    project: Option<String>,
    /// A goal's title.
    goal: Option<String>,
    /// Say why.
    comment: Option<String>,
}

pub(crate) fn update_task(writer: &mut Writer, company: &NamedCompany, input: UpdateTask) -> Result<String> {
    let status = input.status.map(|status| match status {
        Move::Todo => IssueStatus::Todo,
        Move::Backlog => IssueStatus::Backlog,
        Move::Cancelled => IssueStatus::Cancelled,
    });
    let assignee = input.assignee.map(|name| company.agent(writer, &name)).transpose()?;
    let fields = IssueFields {
        title: input.title,
        description: input.description.map(Some),
        assignee_agent_id: assignee.map(|agent| Some(Reference::Id(agent))),
        priority: input.priority,
        status,
        reopen: (status == Some(IssueStatus::Todo)).then_some(true),
        comment: input.comment,
        project_id: input
            .project
            .map(|name| company.project(writer, Some(&name)))
            .transpose()?
            .map(|id| id.map(Reference::Id)),
        goal_id: input.goal.map(|title| company.goal(writer, Some(&title))).transpose()?.map(Some),
        ..IssueFields::default()
    };
    let task = edit(writer, Some(&input.task), fields)?;
    Ok(format!("Updated {}.", Names::new(writer).line(&task.brief())?))
}

fn edit(writer: &mut Writer, task: Option<&str>, fields: IssueFields) -> Result<Issue> {
    let task = lookup::task_id(writer, task)?;
    Ok(writer.update_issue(&Reference::Id(task), fields)?.view.row.issue)
}

/// Hand in your finished work, which closes your task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FinishTask {
    /// The full text or answer that was asked for, never a report that it is done. For work on files, what you changed and
    /// how you checked it.
    result: String,
    /// By default, the task that you were woken for.
    task: Option<String>,
}

pub(crate) fn finish_task(writer: &mut Writer, _: &NamedCompany, input: FinishTask) -> Result<String> {
    let done = IssueFields {
        status: Some(IssueStatus::Done),
        result: Some(Some(input.result)),
        ..IssueFields::default()
    };
    let Issue { identifier, status, stage, .. } = edit(writer, input.task.as_deref(), done)?;
    Ok(match status {
        _ if stage == Some(Stage::Checking) => {
            format!(
                "{identifier} is handed in. Stop now: its files are then saved and checked, and you are woken if it is sent back."
            )
        }
        IssueStatus::InReview => {
            format!("{identifier} goes to a review first. You are woken if it is sent back.")
        }
        _ if status.is_open() => format!(
            "{identifier} stays open: the board has said more about it while you worked. Stop now, and you are woken with that."
        ),
        _ => format!("{identifier} is {status}."),
    })
}

/// Put your task off until a time has passed or other tasks have closed, then stop. You need not wait for
/// its children or your requests: those wake you anyway.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wait {
    /// At most 1440.
    minutes: Option<u32>,
    /// Identifiers such as ACM-3.
    #[serde(default)]
    for_tasks: Vec<String>,
    /// By default, the task that you were woken for.
    task: Option<String>,
}

pub(crate) fn wait(writer: &mut Writer, _: &NamedCompany, input: Wait) -> Result<String> {
    let minutes = input.minutes.filter(|&minutes| minutes > 0);
    if minutes.is_none() && input.for_tasks.is_empty() {
        return Err(
            Refusal::field("minutes", "or `for_tasks` is required. Say what you are waiting for.").into()
        );
    }
    let mut blockers = lookup::task_ids(writer, &input.for_tasks)?;
    blockers.extend(lookup::task(writer, input.task.as_deref())?.blocked_by.iter().map(|blocker| blocker.id));
    let fields = IssueFields {
        wake_at: minutes.map(|minutes| Some(writer.now().plus(Duration::from_mins(minutes.into())))),
        blocked_by_issue_ids: Some(blockers).filter(|_| !input.for_tasks.is_empty()),
        ..IssueFields::default()
    };
    Ok(format!(
        "{} is waiting. Stop now; you will be woken.",
        edit(writer, input.task.as_deref(), fields)?.identifier
    ))
}

/// Say that you cannot go on with your task. It is blocked until your manager or the board answers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Escalate {
    /// What stands in the way, what you tried, and what you need.
    reason: String,
    /// Ask a human at once, as for a credential or a purchase.
    #[serde(default)]
    to_board: bool,
    /// By default, the task that you were woken for.
    task: Option<String>,
}

pub(crate) fn escalate(writer: &mut Writer, _: &NamedCompany, input: Escalate) -> Result<String> {
    let task = Reference::Id(lookup::task_id(writer, input.task.as_deref())?);
    let escalation =
        EscalationInput { reason: input.reason, to: input.to_board.then_some(EscalateTo::Board) };
    let request = writer.escalate_issue(&task, escalation)?;
    asked(writer, &request)
}

/// Comment on a task, which wakes its assignee and any agent that you mention as @name, or on a request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Comment {
    /// Markdown.
    body: String,
    /// By default, the task that you were woken for.
    task: Option<String>,
    /// The id of a request, to comment on that instead.
    #[schemars(with = "Option<String>")]
    approval: Option<ApprovalId>,
    /// With `line`, the place in the task's changes that it is about.
    path: Option<String>,
    line: Option<u32>,
}

pub(crate) fn comment(writer: &mut Writer, _: &NamedCompany, input: Comment) -> Result<String> {
    let place =
        input.path.map(|path| Place { path, line: input.line.unwrap_or(1), side: Side::New, text: None });
    let comment = NewComment { place, ..input.body.into() };
    if let Some(request) = input.approval {
        return writer
            .comment_on_approval(request, comment)
            .map(|_| format!("Commented on the request {request}."));
    }
    let task = lookup::task(writer, input.task.as_deref())?.row.issue;
    writer.comment_on_issue(&Reference::Id(task.id), comment)?;
    Ok(format!("Commented on {}.", task.identifier))
}
