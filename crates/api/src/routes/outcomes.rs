//! What has come of the work: work products, a goal's outcome, and the digest.

use axum::response::Response;
use paperclip_core::control::deliverables::ProductFields;
use paperclip_core::control::view::{Digest, DigestRead, GoalOutcome};
use paperclip_core::control::{CompanyId, GoalId, ProductId, Timestamp, WorkProduct};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_work_products, create_work_product))
        .routes(routes!(update_work_product, delete_work_product))
        .routes(routes!(get_outcome))
        .routes(routes!(get_outcome_archive))
        .routes(routes!(get_digests))
        .routes(routes!(mark_digest_read))
}

/// List a task's work products, newest first.
#[utoipa::path(get, path = "/api/issues/{issue}/work-products", params(Paging), responses((status = 200, body = Vec<WorkProduct>)))]
async fn list_work_products(call: Call, At(issue): IssueAt, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| {
        reader.task_as_owner(&issue).and_then(|owner| reader.work_products(owner, page))
    })
    .await
}

/// Record something that a task has made elsewhere.
#[utoipa::path(post, path = "/api/issues/{issue}/work-products", request_body = ProductFields, responses((status = 201, body = WorkProduct)))]
async fn create_work_product(
    call: Call,
    At(issue): IssueAt,
    body: Body<ProductFields>,
) -> Created<WorkProduct> {
    call.create(body, move |writer, input| writer.create_work_product(&issue, input)).await
}

/// Change a work product.
#[utoipa::path(patch, path = "/api/work-products/{product}", request_body = ProductFields, responses((status = 200, body = WorkProduct)))]
async fn update_work_product(
    call: Call,
    At(id): At<ProductId>,
    body: Body<ProductFields>,
) -> Reply<WorkProduct> {
    call.write(move |writer| writer.update_work_product(id, body.input)).await
}

/// Delete a work product.
#[utoipa::path(delete, path = "/api/work-products/{product}", responses((status = 200, body = WorkProduct)))]
async fn delete_work_product(call: Call, At(id): At<ProductId>) -> Reply<WorkProduct> {
    call.write(move |writer| writer.delete_work_product(id)).await
}

/// Read what has come of a goal: its summary, and the latest 500 of each kind of thing that was made.
#[utoipa::path(get, path = "/api/goals/{goal}/outcome", responses((status = 200, body = GoalOutcome)))]
async fn get_outcome(call: Call, At(goal): At<GoalId>) -> Reply<GoalOutcome> {
    call.read(move |reader| reader.outcome(goal, Page::first(Page::DEFAULT))).await
}

/// Download all that was made for a goal, as a zip file.
#[utoipa::path(get, path = "/api/goals/{goal}/outcome/archive", responses((status = 200, content_type = "application/zip", body = String)))]
async fn get_outcome_archive(call: Call, At(goal): At<GoalId>) -> Result<Response, Failure> {
    Ok(paperclip_files::outcome_archive(call.store, call.caller, goal).await?)
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DigestQuery {
    /// By default, where the caller last marked it as read, or else a week ago.
    since: Option<Timestamp>,
    /// By default, every company that is not archived.
    company_id: Option<CompanyId>,
}

#[derive(Serialize, ToSchema)]
struct Digests {
    companies: Vec<Digest>,
}

/// Read what has happened since you were away.
#[utoipa::path(get, path = "/api/digest", params(DigestQuery), responses((status = 200, body = Digests)))]
async fn get_digests(call: Call, Query(query): Query<DigestQuery>) -> Reply<Digests> {
    call.read(move |reader| match query.company_id {
        Some(company) => Ok(Digests { companies: vec![reader.digest(company, query.since)?] }),
        None => Ok(Digests { companies: reader.digests(query.since, None)? }),
    })
    .await
}

/// Mark the digest as read, so that your next one starts here.
#[utoipa::path(post, path = "/api/digest/read", request_body = DigestRead, responses((status = 200, body = Done)))]
async fn mark_digest_read(call: Call, body: Body<DigestRead>) -> Reply<Done> {
    call.write(move |writer| writer.mark_digest_read(body.input).map(Done::from)).await
}
