use paperclip_core::control::budgets::{BudgetFields, BudgetPolicy, NewCost, NewPrice, Resolution};
use paperclip_core::control::view::{
    AgentCosts, AgentView, BudgetOverview, BudgetView, CompanyView, CostSummary, IssueCosts, ModelCosts,
    PriceView, ProjectCosts,
};
use paperclip_core::control::{CompanyId, CostEvent, Incident, IncidentId, PriceId, Timestamp};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(report_cost))
        .routes(routes!(get_cost_summary))
        .routes(routes!(get_costs_by_agent))
        .routes(routes!(get_costs_by_provider))
        .routes(routes!(get_costs_by_project))
        .routes(routes!(get_issue_costs))
        .routes(routes!(list_prices, set_price))
        .routes(routes!(delete_price))
        .routes(routes!(set_company_budget))
        .routes(routes!(set_agent_budget))
        .routes(routes!(set_budget_policy))
        .routes(routes!(get_budget_overview))
        .routes(routes!(resolve_incident))
}

/// Report a cost. It counts at once, and may pause the caller.
#[utoipa::path(
    post, path = "/api/companies/{company}/cost-events", request_body = NewCost,
    responses((status = 201, body = CostEvent))
)]
async fn report_cost(call: Call, At(company): At<CompanyId>, body: Body<NewCost>) -> Created<CostEvent> {
    call.create(body, move |writer, input| writer.report_cost(company, input)).await
}

/// Add up what was spent.
#[utoipa::path(
    get, path = "/api/companies/{company}/costs/summary", params(Period),
    responses((status = 200, body = CostSummary))
)]
async fn get_cost_summary(
    call: Call,
    At(company): At<CompanyId>,
    Query(period): Query<Period>,
) -> Reply<CostSummary> {
    call.read(move |reader| reader.cost_summary(company, period.from, period.to)).await
}

/// Add up costs for each agent, the dearest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/costs/by-agent", params(Period),
    responses((status = 200, body = Vec<AgentCosts>))
)]
async fn get_costs_by_agent(
    call: Call,
    At(company): At<CompanyId>,
    Query(period): Query<Period>,
) -> Reply<Vec<AgentCosts>> {
    call.read(move |reader| reader.costs_by_agent(company, period.from, period.to)).await
}

/// Add up costs for each model, the dearest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/costs/by-provider", params(Period),
    responses((status = 200, body = Vec<ModelCosts>))
)]
async fn get_costs_by_provider(
    call: Call,
    At(company): At<CompanyId>,
    Query(period): Query<Period>,
) -> Reply<Vec<ModelCosts>> {
    call.read(move |reader| reader.costs_by_model(company, period.from, period.to)).await
}

/// Add up costs by project.
#[utoipa::path(
    get, path = "/api/companies/{company}/costs/by-project", params(Period),
    responses((status = 200, body = Vec<ProjectCosts>))
)]
async fn get_costs_by_project(
    call: Call,
    At(company): At<CompanyId>,
    Query(period): Query<Period>,
) -> Reply<Vec<ProjectCosts>> {
    call.read(move |reader| reader.costs_by_project(company, period.from, period.to)).await
}

/// List the prices by which tokens are costed: the company's own, and the built-in ones.
#[utoipa::path(get, path = "/api/companies/{company}/prices", responses((status = 200, body = Vec<PriceView>)))]
async fn list_prices(call: Call, At(company): At<CompanyId>) -> Reply<Vec<PriceView>> {
    call.read(move |reader| reader.prices(company)).await
}

/// Set a model's price. This month's tokens that had none are costed by it.
#[utoipa::path(
    post, path = "/api/companies/{company}/prices", request_body = NewPrice,
    responses((status = 200, body = PriceView))
)]
async fn set_price(call: Call, At(company): At<CompanyId>, body: Body<NewPrice>) -> Reply<PriceView> {
    call.write(move |writer| writer.set_price(company, body.input)).await
}

/// Delete one of the company's own prices.
#[utoipa::path(delete, path = "/api/prices/{price}", responses((status = 200, body = Done)))]
async fn delete_price(call: Call, At(price): At<PriceId>) -> Reply<Done> {
    call.write(move |writer| writer.delete_price(price).map(Done::from)).await
}

/// Add up the costs of a task and everything beneath it.
#[utoipa::path(get, path = "/api/issues/{issue}/cost-summary", responses((status = 200, body = IssueCosts)))]
async fn get_issue_costs(call: Call, At(issue): IssueAt) -> Reply<IssueCosts> {
    call.read(move |reader| reader.issue_costs(&issue)).await
}

/// Set the company's caps.
#[utoipa::path(
    patch, path = "/api/companies/{company}/budgets", request_body = BudgetFields,
    responses((status = 200, body = CompanyView))
)]
async fn set_company_budget(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<BudgetFields>,
) -> Reply<CompanyView> {
    call.write(move |writer| writer.update_company(company, body.input.try_into()?)).await
}

/// Set an agent's caps.
#[utoipa::path(
    patch, path = "/api/agents/{agent}/budgets", request_body = BudgetFields,
    responses((status = 200, body = AgentView))
)]
async fn set_agent_budget(call: Call, agent: AgentAt, body: Body<BudgetFields>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.update_agent(id, body.input.into()))).await
}

/// Set one cap of one scope.
#[utoipa::path(
    post, path = "/api/companies/{company}/budgets/policies", request_body = BudgetPolicy,
    responses((status = 200, body = BudgetView))
)]
async fn set_budget_policy(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<BudgetPolicy>,
) -> Reply<BudgetView> {
    call.write(move |writer| writer.set_cap(company, body.input)).await
}

/// List every cap, and the incidents in force.
#[utoipa::path(
    get, path = "/api/companies/{company}/budgets/overview",
    responses((status = 200, body = BudgetOverview))
)]
async fn get_budget_overview(call: Call, At(company): At<CompanyId>) -> Reply<BudgetOverview> {
    call.read(move |reader| reader.budget_overview(company)).await
}

/// Raise a spent budget, or keep its pause.
#[utoipa::path(
    post, path = "/api/companies/{company}/budget-incidents/{incident}/resolve", request_body = Resolution,
    responses((status = 200, body = Incident))
)]
async fn resolve_incident(
    call: Call,
    At((company, incident)): At<(CompanyId, IncidentId)>,
    body: Body<Resolution>,
) -> Reply<Incident> {
    call.write(move |writer| writer.resolve_incident(company, incident, body.input)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Period {
    /// Costs reported at this time or later. By default, since the start of this month.
    from: Option<Timestamp>,
    /// Costs reported before this time.
    to: Option<Timestamp>,
}
