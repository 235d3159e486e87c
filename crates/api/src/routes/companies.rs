use std::collections::BTreeMap;

use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::view::{CompanyStats, CompanyView, Dashboard};
use paperclip_core::control::{Activity, AgentId, CompanyId, CompanyStatus, EntityType, Uuid};
use paperclip_store::ActivityFilter;

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_companies, create_company))
        .routes(routes!(company_stats))
        .routes(routes!(get_company, update_company, delete_company))
        .routes(routes!(archive_company))
        .routes(routes!(get_dashboard))
        .routes(routes!(list_activity))
}

/// List the companies.
#[utoipa::path(
    get, path = "/api/companies", params(Paging),
    responses((status = 200, body = Vec<CompanyView>))
)]
async fn list_companies(call: Call, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.companies(page)).await
}

/// Found a company.
#[utoipa::path(
    post, path = "/api/companies", request_body = CompanyFields,
    responses((status = 201, body = CompanyView))
)]
async fn create_company(call: Call, body: Body<CompanyFields>) -> Created<CompanyView> {
    call.create(body, move |writer, input| writer.create_company(input)).await
}

/// Count each company's agents and tasks.
#[utoipa::path(
    get, path = "/api/companies/stats", params(Paging),
    responses((status = 200, body = BTreeMap<CompanyId, CompanyStats>))
)]
async fn company_stats(call: Call, PageOf(page): PageOf) -> Reply<BTreeMap<CompanyId, CompanyStats>> {
    call.read(move |reader| reader.company_stats(page)).await
}

/// Read a company.
#[utoipa::path(get, path = "/api/companies/{company}", responses((status = 200, body = CompanyView)))]
async fn get_company(call: Call, At(company): At<CompanyId>) -> Reply<CompanyView> {
    call.read(move |reader| reader.company(company)).await
}

/// Change a company's settings, or pause it.
#[utoipa::path(
    patch, path = "/api/companies/{company}", request_body = CompanyFields,
    responses((status = 200, body = CompanyView))
)]
async fn update_company(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<CompanyFields>,
) -> Reply<CompanyView> {
    call.write(move |writer| writer.update_company(company, body.input)).await
}

/// Delete a company and everything in it.
#[utoipa::path(delete, path = "/api/companies/{company}", responses((status = 200, body = Done)))]
async fn delete_company(call: Call, At(company): At<CompanyId>) -> Reply<Done> {
    Ok(axum::Json(call.store.delete_company(call.caller, company).await?.into()))
}

/// Archive a company, which stops its runs.
#[utoipa::path(
    post, path = "/api/companies/{company}/archive",
    responses((status = 200, body = CompanyView))
)]
async fn archive_company(call: Call, At(company): At<CompanyId>, _: Body<Nothing>) -> Reply<CompanyView> {
    let fields = CompanyFields { status: Some(CompanyStatus::Archived), ..CompanyFields::default() };
    call.write(move |writer| writer.update_company(company, fields)).await
}

/// Read the totals of a company.
#[utoipa::path(get, path = "/api/companies/{company}/dashboard", responses((status = 200, body = Dashboard)))]
async fn get_dashboard(call: Call, At(company): At<CompanyId>) -> Reply<Dashboard> {
    call.read(move |reader| reader.dashboard(company)).await
}

/// List who changed what, newest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/activity", params(ActivityQuery),
    responses((status = 200, body = Vec<Activity>))
)]
async fn list_activity(call: Call, At(company): At<CompanyId>, Query(query): Query<ActivityQuery>) -> List {
    let page = Page::new(query.limit, query.offset)?;
    let filter = ActivityFilter {
        agent: query.agent_id,
        entity_type: query.entity_type,
        entity: query.entity_id,
        hides_machinery: query.machinery == Some(false),
    };
    call.list(page, move |reader, page| reader.activity(company, filter, page)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ActivityQuery {
    agent_id: Option<AgentId>,
    entity_type: Option<EntityType>,
    entity_id: Option<Uuid>,
    /// False leaves out the starts, ends and costs of runs, but for failures.
    machinery: Option<bool>,
    limit: Option<u32>,
    offset: Option<u32>,
}
