//! Hiring an agent, and changing its configuration.

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::{
    APPROVER_TYPE, AdapterType, Agent, AgentId, CompanyId, CompanyStatus, PauseReason, Refusal, goals,
};

use super::AdapterForm;
use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/agents/new", get(new).post(hire))
        .route("/agents/{agent}/settings", get(edit).post(save))
}

#[derive(Template)]
#[template(path = "agents/new.html")]
struct New {
    ui: Ui,
    adapter: AdapterForm,
    manager: Option<AgentId>,
}

async fn new(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ceo = goals::ceo(&reader.directory(company)?).map(|ceo| ceo.id);
        Ok(New {
            ui: visit.ui(reader, company, Section::Org)?,
            adapter: AdapterForm::load(reader, None)?,
            manager: visit.query.choice("reportsTo")?.or(ceo),
        })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "agents/settings.html")]
struct Edit {
    ui: Ui,
    adapter: AdapterForm,
    agent: Agent,
}

async fn edit(visit: Visit, At(id): At<AgentId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let agent = reader.agent(id)?.agent;
        let ui = visit.ui(reader, agent.company_id, Section::Org)?;
        Ok(Edit { ui, adapter: AdapterForm::load(reader, Some(&agent))?, agent })
    };
    visit.show(page).await
}

fn stored(agent: &Agent) -> Typed {
    let heartbeat = agent.runtime_config.heartbeat;
    AdapterForm::of_agent(agent)
        .stored()
        .with("name", &agent.name)
        .with("role", &agent.role)
        .maybe("title", agent.title.as_ref())
        .maybe("capabilities", agent.capabilities.as_ref())
        .maybe("instructions", agent.instructions.as_ref())
        .switch(APPROVER_TYPE, agent.has_human_approver())
        .with("pool", &agent.pool)
        .switch("wakeOnDemand", heartbeat.wake_on_demand)
        .switch("runWhenIdle", heartbeat.run_when_idle)
        .maybe("runtimeConfig.heartbeat.intervalSec", heartbeat.enabled.then_some(heartbeat.interval_sec))
        .with("runtimeConfig.heartbeat.maxConcurrentRuns", heartbeat.max_concurrent_runs)
        .with("budgetMonthlyCents", agent.budget_monthly_cents.cap())
        .with("teamBudgetMonthlyCents", agent.team_budget_monthly_cents.cap())
        .maybe("budgetMonthlyTokens", Some(agent.budget_monthly_tokens.0).filter(|&cap| cap > 0))
}

/// What both forms have.
fn fields(writer: &mut Writer, company: CompanyId, form: &Typed) -> Result<AgentFields> {
    Ok(AgentFields {
        name: form.text("name"),
        role: form.filled("role"),
        title: form.clearable("title"),
        capabilities: form.clearable("capabilities"),
        instructions: form.clearable("instructions"),
        pool: form.text("pool"),
        budget_monthly_cents: form.cap("budgetMonthlyCents", Typed::dollars)?,
        budget_monthly_tokens: form.cap("budgetMonthlyTokens", Typed::tokens)?,
        team_budget_monthly_cents: form.cap("teamBudgetMonthlyCents", Typed::dollars)?,
        ..AdapterForm::save(writer, company, form.get("name"), form)?
    })
}

async fn hire(At(company): At<CompanyId>, post: Post) -> Response {
    if post.typed.has("test") {
        return post.test(move |reader, form| AdapterForm::trial(reader, Some(company), form)).await;
    }
    post.act(move |writer, form| {
        let hired = writer.as_one(Some(company), |writer| {
            let fields =
                AgentFields { reports_to: Some(form.choice("reportsTo")?), ..fields(writer, company, form)? };
            let agent = writer.create_agent(company, fields)?.agent;
            // A program is glad of a free name, and a person would rather choose one.
            if agent.name != form.get("name").trim() {
                return Err(Refusal::field("name", "is taken by another agent. Choose another.").into());
            }
            Ok(agent.id)
        })?;
        Ok(Then::Open(hired.href()))
    })
    .await
}

async fn save(At(id): At<AgentId>, post: Post) -> Response {
    if post.typed.has("test") {
        let trial = move |reader: &mut Reader, form: &Typed| {
            let company = reader.agent(id)?.agent.company_id;
            AdapterForm::trial(reader, Some(company), form)
        };
        return post.test(trial).await;
    }
    post.change(move |writer, form| {
        let company = writer.agent(id)?.agent.company_id;
        writer.lock(company)?;
        let form = &form.over(&stored(&writer.agent(id)?.agent))?;
        let mut fields = fields(writer, company, form)?;
        let heartbeat = fields.runtime_config.get_or_insert_default().heartbeat.get_or_insert_default();
        heartbeat.interval_sec = form.count("runtimeConfig.heartbeat.intervalSec")?;
        heartbeat.enabled = Some(heartbeat.interval_sec.is_some());
        heartbeat.wake_on_demand = Some(form.is_on("wakeOnDemand"));
        heartbeat.run_when_idle = Some(form.is_on("runWhenIdle"));
        heartbeat.max_concurrent_runs = form.count("runtimeConfig.heartbeat.maxConcurrentRuns")?;
        writer.update_agent(id, fields)
    })
    .await
}
