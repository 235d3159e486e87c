//! The board's own tools, by which a person runs a company from their assistant. None takes a secret's value,
//! which would pass through a model.

use askama::Template;
use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::budgets::BudgetPolicy;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::diagnosis::Finding;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::view::{CostSummary, Dashboard, Interaction};
use paperclip_core::control::wakeups::Demand;
use paperclip_core::control::{Amount, ApprovalStatus, Company, Goal, Object, Sandbox, ScopeType};

use super::prelude::*;
use super::routines;
use crate::question;
use crate::shown::{Room, render};
use crate::text::Few;

#[derive(Template)]
#[template(path = "status.md")]
struct Status {
    company: Company,
    dashboard: Dashboard,
    costs: CostSummary,
    goals: Few<Goal>,
    findings: Few<Finding>,
    questions: Few<String>,
    routines: Few<String>,
}

/// What needs you: whatever is stalled or waits for a decision, with its fix, then goals, questions, routines, work and spend.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetStatus {}

pub(crate) fn get_status(reader: &mut Reader, company: &NamedCompany, _: GetStatus) -> Result<String> {
    let id = company.id(reader)?;
    let pending = reader.approvals(id, Some(ApprovalStatus::Pending), Page::first(Page::MAX))?.into_iter();
    let for_the_board = pending.filter_map(Interaction::of).filter(|asked| asked.reviewer_agent_id.is_none());
    let (Few { items, more }, names) = (Few::of(for_the_board.collect(), 10), &mut Names::new(reader));
    let room = Room { main: Room::BRIEFING.each, ..Room::BRIEFING };
    let items = items.iter().map(|asked| question::in_words(names, asked, room)).collect::<Result<_>>()?;
    render(&Status {
        questions: Few { items, more },
        routines: routines::lines(reader, id, 10)?,
        company: reader.company(id)?.company,
        dashboard: reader.dashboard(id)?,
        costs: reader.cost_summary(id, None, None)?,
        goals: Few::of(reader.active_goals(id)?, 20),
        findings: Few::of(reader.diagnosis(id, Page::first(Page::MAX))?, 30),
    })
}

/// What has happened since you last marked it as read: what was finished, made, landed, decided and spent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetDigest {}

pub(crate) fn get_digest(reader: &mut Reader, company: &NamedCompany, _: GetDigest) -> Result<String> {
    let digests = match company.0 {
        Some(_) => vec![company.id(reader).and_then(|id| reader.digest(id, None))?],
        None => reader.digests(None, None)?,
    };
    let (names, mut lines) = (&mut Names::new(reader), Vec::new());
    for digest in digests {
        lines.push(format!(
            "{}, since {}: {}",
            digest.company_name.quoted(),
            String::from(digest.since),
            digest.headline()
        ));
        lines.extend(digest.achieved.iter().map(|goal| format!("- achieved {}", goal.title.quoted())));
        lines.extend(
            names.lines(digest.finished, usize::MAX)?.items.iter().map(|task| format!("- finished {task}")),
        );
        lines.extend(digest.landed.iter().map(|task| format!("- landed {}", task.identifier)));
        lines.extend(names.deliverables(&digest.made)?.items.iter().map(|made| format!("- made {made}")));
        lines.extend(
            digest
                .decided
                .iter()
                .map(|request| format!("- {} by an agent: {}", request.verb, request.headline.quoted())),
        );
        lines.extend(
            digest
                .failed
                .iter()
                .map(|run| format!("- failed: {}", run.error.as_deref().unwrap_or_default().quoted())),
        );
    }
    Ok(if lines.is_empty() { "There is no company yet.".to_owned() } else { lines.join("\n") })
}

/// What has come of a goal: its summary, its tasks' results, and all that was made.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetOutcome {
    /// Its title. Needed only if there are several.
    goal: Option<String>,
}

pub(crate) fn get_outcome(reader: &mut Reader, company: &NamedCompany, input: GetOutcome) -> Result<String> {
    let outcome = company
        .any_goal(reader, input.goal.as_deref())
        .and_then(|goal| reader.outcome(goal, Page::first(Page::DEFAULT)))?;
    let (names, Goal { title, status, summary, .. }) = (&mut Names::new(reader), outcome.goal);
    let mut lines = vec![format!("The goal {} is {status}.", title.quoted())];
    lines.extend(summary.map(|summary| summary.data("whoever closed it", Room::BRIEFING.main)));
    let results =
        names.results(outcome.tasks.into_iter().map(|task| task.issue).collect(), Room::BRIEFING)?;
    lines.extend(
        results.items.iter().chain(&names.deliverables(&outcome.made)?.items).map(|line| format!("- {line}")),
    );
    Ok(lines.join("\n"))
}

/// Found a company. Give it a CEO with `create_agent`, then a goal.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateCompany {
    name: String,
    description: Option<String>,
    /// Everything pauses when this much is spent in a month.
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
}

pub(crate) fn create_company(writer: &mut Writer, _: &NamedCompany, input: CreateCompany) -> Result<String> {
    let CreateCompany { name, description, budget_monthly_cents } = input;
    let fields = CompanyFields {
        name: Some(name),
        description: Some(description),
        budget_monthly_cents,
        ..CompanyFields::default()
    };
    Ok(format!("Founded {}.", writer.create_company(fields)?.company.name.quoted()))
}

/// Set a goal. The CEO is woken to propose a strategy for it, which starts spending.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetGoal {
    title: String,
    description: Option<String>,
    /// The name of the project that its tasks join, or `none`. By default the company's only one.
    project: Option<String>,
}

pub(crate) fn set_goal(writer: &mut Writer, company: &NamedCompany, input: SetGoal) -> Result<String> {
    let fields = GoalFields {
        title: Some(input.title),
        description: Some(input.description),
        ..GoalFields::default()
    };
    let goal = company.id(writer).and_then(|id| writer.create_goal(id, fields))?;
    if let Some(project) = company.project(writer, input.project.as_deref())? {
        writer.serve_goal(project, goal.id)?;
    }
    Ok(format!("The goal {} is {}.", goal.title.quoted(), goal.status))
}

/// Create an agent. One with the role `ceo` and no manager is the CEO.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateAgent {
    name: String,
    role: String,
    /// Such as `claude_local`, `codex_local`, `gemini_local`, `opencode_local`, `acp`, `llm`, `http` or `process`.
    adapter: String,
    /// Such as {"model": "sonnet"}.
    adapter_config: Option<Object>,
    /// Its manager's name.
    reports_to: Option<String>,
    capabilities: Option<String>,
    /// Its standing instructions, which open each of its prompts.
    instructions: Option<String>,
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
}

pub(crate) fn create_agent(
    writer: &mut Writer,
    company: &NamedCompany,
    input: CreateAgent,
) -> Result<String> {
    let fields = AgentFields {
        name: Some(input.name),
        role: Some(input.role),
        adapter_type: Some(input.adapter),
        adapter_config: input.adapter_config,
        reports_to: Some(input.reports_to.map(|name| company.agent(writer, &name)).transpose()?),
        capabilities: Some(input.capabilities),
        instructions: Some(input.instructions),
        budget_monthly_cents: input.budget_monthly_cents,
        ..AgentFields::default()
    };
    let agent = company.id(writer).and_then(|id| writer.create_agent(id, fields))?.agent;
    Ok(format!("Created {}.", agent.name.quoted()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Pause,
    Resume,
    Wake,
    Sandbox,
}

/// Pause an agent, which stops its runs and holds its work; resume one that is paused or in error; wake one; or move one that is from before there was a sandbox into it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ManageAgent {
    /// Its name.
    agent: String,
    action: Measure,
}

pub(crate) fn manage_agent(
    writer: &mut Writer,
    company: &NamedCompany,
    input: ManageAgent,
) -> Result<String> {
    let id = company.agent(writer, &input.agent)?;
    let agent = match input.action {
        Measure::Pause => writer.pause_agent(id)?.agent,
        Measure::Resume => writer.resume_agent(id)?.agent,
        Measure::Sandbox => {
            let agent = writer.sandbox_agent(id)?.agent;
            return Ok(format!(
                "The sandbox of {} is {}.",
                agent.name.quoted(),
                agent.sandbox.unwrap_or(Sandbox::Off)
            ));
        }
        Measure::Wake => {
            let queued = writer.wake_agent(id, Demand::default())?;
            return Ok(queued
                .map_or("It runs only on its timer, so nothing is queued.", |_| "A run is queued.")
                .to_owned());
        }
    };
    Ok(format!("{} is {}.", agent.name.quoted(), agent.status))
}

/// Set the monthly cap of the company or of one agent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetBudget {
    /// 0 means no cap.
    #[schemars(with = "u32")]
    monthly_cents: Amount,
    /// An agent's name. By default, the cap is the company's.
    agent: Option<String>,
}

pub(crate) fn set_budget(writer: &mut Writer, company: &NamedCompany, input: SetBudget) -> Result<String> {
    let id = company.id(writer)?;
    let agent = input.agent.map(|name| company.agent(writer, &name)).transpose()?;
    let (scope_type, scope_id) =
        agent.map_or((ScopeType::Company, id.0), |agent| (ScopeType::Agent, agent.0));
    let budget = writer
        .set_cap(id, BudgetPolicy { scope_type, scope_id, metric: None, amount: input.monthly_cents })?;
    let cap =
        if budget.amount.0 == 0 { "no cap".to_owned() } else { format!("a cap of {}", budget.amount.0) };
    Ok(format!(
        "{} has spent {} cents this month, and has {cap}.",
        budget.scope_name.quoted(),
        budget.observed_amount
    ))
}
