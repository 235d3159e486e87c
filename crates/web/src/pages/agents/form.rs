//! Hiring an agent, and changing its configuration.

use paperclip_core::control::agents::AgentFields;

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

/// What both forms have.
fn fields(form: &Typed) -> Decided<AgentFields> {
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
        ..AdapterForm::read(form)?
    })
}

async fn hire(At(company): At<CompanyId>, post: Post) -> Response {
    post.act(move |writer, form| {
        let fields = AgentFields { reports_to: Some(form.choice("reportsTo")?), ..fields(form)? };
        Ok(Then::Open(writer.create_agent(company, fields)?.agent.id.href()))
    })
    .await
}

async fn save(At(id): At<AgentId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let mut fields = fields(form)?;
        let heartbeat = fields.runtime_config.get_or_insert_default().heartbeat.get_or_insert_default();
        heartbeat.interval_sec = form.count("runtimeConfig.heartbeat.intervalSec")?;
        heartbeat.enabled = Some(heartbeat.interval_sec.is_some());
        heartbeat.wake_on_demand = Some(form.has("wakeOnDemand"));
        heartbeat.run_when_idle = Some(form.has("runWhenIdle"));
        heartbeat.max_concurrent_runs = form.count("runtimeConfig.heartbeat.maxConcurrentRuns")?;
        writer.update_agent(id, fields)
    })
    .await
}
