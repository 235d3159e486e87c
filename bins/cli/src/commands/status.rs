//! `paperclip status`: what needs the caller, on one screen.

use anyhow::Result;
use console::style;
use paperclip_core::control::diagnosis::{Finding, Severity};
use paperclip_core::control::view::{CostSummary, Dashboard, InboxItem};
use paperclip_core::control::{Agent, Approval, Company, CompanyId, Goal, GoalStatus, diagnosis};
use serde_json::json;

use super::digest::Digests;
use super::{agent, answer, approval};
use crate::session::{Reply, Session};
use crate::terminal::{self, Sheet, table};
use crate::wording::{cap, findings, line, short, spend, state, success};

pub(crate) fn run(session: &Session, mark_read: bool) -> Result<()> {
    match session.me()? {
        Some(me) => of_an_agent(session, me),
        None => {
            let digests = session.get::<Digests>("/digest")?;
            if session.options.company.is_none() && digests.companies.len() > 1 {
                let mut sheet = Sheet::new(&format!("{} companies", digests.companies.len()));
                digests.add_to(session, &mut sheet, None)?;
                session.show(&digests, |_| Ok(sheet.hint("Name one with -C to see all about it.").text()))?;
            } else {
                of_the_board(session, &digests)?;
            }
            if mark_read { digests.mark_read(session) } else { Ok(()) }
        }
    }
}

fn of_the_board(session: &Session, digests: &Reply<Digests>) -> Result<()> {
    let path = format!("/companies/{}", session.company()?.id);
    let company = session.get::<Company>(&path)?;
    let dashboard = session.get::<Dashboard>(&format!("{path}/dashboard"))?;
    let costs = session.get::<CostSummary>(&format!("{path}/costs/summary"))?;
    let pending = session.all::<Approval>(&format!("{path}/approvals?status=pending"))?;
    let diagnosis = session.all::<Finding>(&format!("{path}/diagnosis"))?;
    if session.options.json {
        return terminal::print_json(&json!({
            "company": company.json,
            "dashboard": dashboard.json,
            "costs": costs.json,
            "approvals": pending.json,
            "findings": diagnosis.json,
            "digest": digests.json,
        }));
    }

    let goals = session.all::<Goal>(&format!("{path}/goals"))?;
    let Dashboard { agents, tasks, .. } = &dashboard.record;
    let mut sheet = Sheet::new(&format!("{} ({})", company.name, company.status));
    for goal in goals.iter().filter(|goal| goal.status == GoalStatus::Active).take(3) {
        sheet.field("Goal", line(&goal.title));
    }
    let spent = spend(costs.spend_cents, costs.is_partly_unknown());
    sheet
        .field(
            "Agents",
            tally([
                (agents.running, "running"),
                (agents.active, "idle"),
                (agents.paused, "paused"),
                (agents.error, "in error"),
            ]),
        )
        .field(
            "Tasks",
            tally([
                (tasks.open, "open"),
                (tasks.in_progress, "in progress"),
                (tasks.blocked, "blocked"),
                (tasks.done, "done"),
            ]),
        )
        .field("Spent", format!("{spent} (budget: {})", cap(costs.budget_cents)));

    digests.add_to(session, &mut sheet, Some(&company.record))?;
    let mine: Vec<_> = pending.iter().filter(|request| request.awaited_agent().is_none()).collect();
    // A request that is listed needs no finding to say that it waits.
    let is_listed = |finding: &Finding| {
        use diagnosis::Code::{AwaitingAnswer, AwaitingHuman, StrategyAwaitingApproval};
        matches!(finding.code, AwaitingAnswer | AwaitingHuman | StrategyAwaitingApproval)
            && mine.iter().any(|request| finding.approval_id == Some(request.id))
    };
    let unlisted = |severity: Severity| {
        Some(findings(diagnosis.iter().filter(|finding| finding.severity == severity && !is_listed(finding))))
    };
    add_decisions(session, &mut sheet, company.id, &mine)?;
    let is_calm = mine.is_empty() && diagnosis.iter().all(|finding| finding.severity == Severity::Info);
    sheet
        .passage("Standing still", unlisted(Severity::Stalled))
        .passage("Needs you", unlisted(Severity::Warning))
        .passage("Worth knowing", unlisted(Severity::Info));
    if agents.active + agents.running + agents.paused + agents.error == 0 {
        return terminal::print(&sheet.hint(agent::NONE).text());
    }
    let calm = if is_calm { success("Nothing is waiting for you.") } else { String::new() };
    terminal::print(&format!("{}\n{calm}", sheet.text()))
}

fn of_an_agent(session: &Session, me: &Agent) -> Result<()> {
    let inbox = session.all::<InboxItem>("/agents/me/inbox-lite")?;
    let pending = session.all::<Approval>(&session.at("approvals?status=pending")?)?;
    if session.options.json {
        return terminal::print_json(&json!({"inbox": inbox.json, "approvals": pending.json}));
    }
    let rows = inbox.iter().map(|InboxItem { issue, .. }| {
        [issue.identifier.clone(), state(issue.status), issue.priority.to_string(), line(&issue.title)]
    });
    let mut sheet = Sheet::new(&format!("{} ({})", me.name, me.role));
    sheet.passage("Your tasks", Some(table(["TASK", "STATUS", "PRIORITY", "TITLE"], rows, "None.")));
    let mine: Vec<_> = pending.iter().filter(|request| request.awaited_agent() == Some(me.id)).collect();
    add_decisions(session, &mut sheet, me.company_id, &mine)?;
    terminal::print(&sheet.text())
}

fn add_decisions(
    session: &Session,
    sheet: &mut Sheet,
    company: CompanyId,
    requests: &[&Approval],
) -> Result<()> {
    if requests.is_empty() {
        return Ok(());
    }
    let roster = session.roster(company)?;
    let worded = |request: &&Approval| {
        let from = approval::requester(request, &roster);
        format!(
            "{}  {} {}\n",
            short(request.id),
            approval::subject(request),
            style(format!("({from})")).dim()
        )
    };
    let (questions, decisions): (Vec<&Approval>, Vec<_>) =
        requests.iter().partition(|request| request.question.is_some());
    let asked = |request: &&Approval| {
        let choices = answer::choices(request).map(|choices| format!("  Choices: {choices}\n"));
        let default = answer::default(request).map(|default| format!("  Default: {default}\n"));
        let hint = answer::hint(request).map(|hint| format!("  {} {hint}\n", style("→").dim()));
        [Some(worded(request)), choices, default, hint].into_iter().flatten().collect::<String>()
    };
    sheet.passage("Waiting for your answer", Some(questions.iter().map(asked).collect::<String>()));
    if !decisions.is_empty() {
        let id = if requests.len() > 1 { " ID" } else { "" };
        let next = format!("{} Read it with `paperclip approval show{id}`.", style("→").dim());
        sheet.passage(
            "Waiting for your decision",
            Some(decisions.iter().map(worded).collect::<String>() + &next),
        );
    }
    Ok(())
}

fn tally(counts: [(u32, &str); 4]) -> String {
    let parts: Vec<_> =
        counts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}
