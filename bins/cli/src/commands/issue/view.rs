//! A task in words.

use anyhow::Result;
use console::style;
use paperclip_core::control::view::{Deliverables, IssueCosts, IssueView};
use paperclip_core::control::{Comment, EarlierResult, Issue, IssueBrief};

use crate::commands::attachment;
use crate::lookup::Roster;
use crate::session::Session;
use crate::terminal::{Sheet, forest, table};
use crate::wording::{add_comments, ago, count, line, spend, state};

const NOBODY: &str = "unassigned";

pub(super) fn label(task: &Issue, roster: &Roster) -> String {
    let assignee = roster.name_or(task.assignee_agent_id, NOBODY);
    format!("{} {} · {assignee} · {}", style(&task.identifier).bold(), line(&task.title), state(task.status))
}

pub(crate) fn tree(tasks: &[Issue], roster: &Roster) -> String {
    let mut tasks: Vec<_> = tasks.iter().collect();
    tasks.sort_by_key(|task| task.issue_number);
    forest(tasks.into_iter().map(|task| (task.id, task.parent_id, label(task, roster))).collect())
}

pub(super) fn list(tasks: &[Issue], roster: &Roster) -> String {
    let rows = tasks.iter().map(|task| {
        let assignee = roster.name_or(task.assignee_agent_id, NOBODY).to_owned();
        let stage = task.stage.map(|stage| format!(" ({})", state(stage))).unwrap_or_default();
        [
            task.identifier.clone(),
            state(task.status) + &stage,
            assignee,
            line(&task.title),
            ago(task.updated_at),
        ]
    });
    table(
        ["TASK", "STATUS", "ASSIGNEE", "TITLE", "UPDATED"],
        rows,
        "No task fits. --all includes closed ones, and those that are ready to land.",
    )
}

pub(super) fn sheet(session: &Session, view: &IssueView) -> Result<String> {
    let task = &view.row.issue;
    let roster = session.roster(task.company_id)?;
    let costs = session.get::<IssueCosts>(&format!("/issues/{}/cost-summary", task.id))?;
    let children =
        session.all::<Issue>(&format!("/companies/{}/issues?parentId={}", task.company_id, task.id))?;
    let comments = session.all::<Comment>(&format!("/issues/{}/comments?order=asc", task.id))?;
    let on_it = Deliverables {
        documents: session.all(&format!("/issues/{}/documents", task.id))?.record,
        attachments: session.all(&format!("/issues/{}/attachments", task.id))?.record,
        work_products: session.all(&format!("/issues/{}/work-products", task.id))?.record,
        issues: vec![task.brief()],
    };
    let named = |tasks: &[IssueBrief]| {
        tasks
            .iter()
            .map(|task| format!("{} ({})", task.identifier, state(task.status)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut sheet = Sheet::new(&format!("{} {}", task.identifier, task.title));
    sheet
        .field("Status", state(task.status))
        .field("Priority", task.priority)
        .field("Assignee", roster.name_or(task.assignee_agent_id, NOBODY))
        .field(
            "Created",
            format!("{} by {}", ago(task.created_at), roster.name_or(task.created_by_agent_id, "the board")),
        )
        .optional("Goal", view.goal.as_ref().map(|goal| line(&goal.title)))
        .optional("Project", view.project.as_ref().map(|project| &project.name))
        .optional("Branch", task.branch.as_ref())
        .optional("Stage", task.stage.map(state))
        .field("Part of", named(&view.ancestors))
        .field("Blocked by", named(&view.blocked_by))
        .field("Blocks", named(&view.blocks))
        .field(
            "Cost",
            format!(
                "{} in {}",
                spend(costs.cost_cents, costs.is_partly_unknown()),
                count(costs.run_count, "run")
            ),
        )
        .passage("Description", task.description.as_ref())
        .passage("Subtasks", Some(tree(&children, &roster)))
        .passage("Result", task.result.as_ref())
        .passage("Attachments and documents", Some(attachment::listed(&on_it)));
    for earlier in session.all::<EarlierResult>(&format!("/issues/{}/earlier-results", task.id))?.iter() {
        sheet.passage(
            &format!("A result that was replaced {}", ago(earlier.replaced_at)),
            Some(&earlier.result),
        );
    }
    add_comments(&mut sheet, &comments, &roster);
    Ok(sheet.text())
}
