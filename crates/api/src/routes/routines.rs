use axum::Json;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use paperclip_core::control::routines::{
    MAX_PAYLOAD_BYTES, RoutineFields, RunRequest, TriggerFields, WebhookCall,
};
use paperclip_core::control::view::{RoutineView, TriggerView};
use paperclip_core::control::{
    CompanyId, Firing, ProjectId, RevisionId, RoutineId, RoutineRevision, RoutineTrigger, TriggerId,
};

use super::prelude::*;
use crate::call::bearer_token;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_routines, create_routine))
        .routes(routes!(get_routine, update_routine))
        .routes(routes!(list_routine_revisions))
        .routes(routes!(restore_routine))
        .routes(routes!(run_routine))
        .routes(routes!(list_routine_runs))
        .routes(routes!(add_trigger))
        .routes(routes!(update_trigger, delete_trigger))
        .routes(routes!(rotate_trigger_secret))
        .routes(routes!(fire_trigger))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RoutineQuery {
    project_id: Option<ProjectId>,
    /// From 1 to 1000; by default 500.
    limit: Option<u32>,
    offset: Option<u32>,
}

/// List a company's routines, oldest first.
#[utoipa::path(get, path = "/api/companies/{company}/routines", params(RoutineQuery),
    responses((status = 200, body = Vec<RoutineView>)))]
async fn list_routines(call: Call, At(company): At<CompanyId>, Query(query): Query<RoutineQuery>) -> List {
    let page = Page::new(query.limit, query.offset)?;
    call.list(page, move |reader, page| reader.routines(company, query.project_id, page)).await
}

/// Create a routine. An agent proposes one instead, as a request of type `create_routine`.
#[utoipa::path(post, path = "/api/companies/{company}/routines", request_body = RoutineFields,
    responses((status = 201, body = RoutineView)))]
async fn create_routine(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<RoutineFields>,
) -> Created<RoutineView> {
    call.create(body, move |writer, fields| writer.create_routine(company, fields)).await
}

/// Read a routine.
#[utoipa::path(get, path = "/api/routines/{routine}",
    responses((status = 200, body = RoutineView)))]
async fn get_routine(call: Call, At(routine): At<RoutineId>) -> Reply<RoutineView> {
    call.read(move |reader| reader.routine(routine)).await
}

/// Change, pause or archive a routine.
#[utoipa::path(patch, path = "/api/routines/{routine}", request_body = RoutineFields,
    responses((status = 200, body = RoutineView)))]
async fn update_routine(
    call: Call,
    At(routine): At<RoutineId>,
    body: Body<RoutineFields>,
) -> Reply<RoutineView> {
    call.write(move |writer| writer.update_routine(routine, body.input)).await
}

/// List a routine's revisions, newest first.
#[utoipa::path(get, path = "/api/routines/{routine}/revisions", params(Paging),
    responses((status = 200, body = Vec<RoutineRevision>)))]
async fn list_routine_revisions(call: Call, At(routine): At<RoutineId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.routine_revisions(routine, page)).await
}

/// Bring back an earlier revision, with its triggers, as a new one.
#[utoipa::path(post, path = "/api/routines/{routine}/revisions/{revision}/restore",
    responses((status = 200, body = RoutineView)))]
async fn restore_routine(
    call: Call,
    At((routine, revision)): At<(RoutineId, RevisionId)>,
    _: Body<Nothing>,
) -> Reply<RoutineView> {
    call.write(move |writer| writer.restore_routine(routine, revision)).await
}

/// Run a routine now.
#[utoipa::path(post, path = "/api/routines/{routine}/run", request_body = RunRequest,
    responses((status = 202, body = Firing)))]
async fn run_routine(call: Call, At(routine): At<RoutineId>, body: Body<RunRequest>) -> Created<Firing> {
    let (_, firing) = call.create(body, move |writer, request| writer.run_routine(routine, request)).await?;
    Ok((StatusCode::ACCEPTED, firing))
}

/// List the times that a routine fired, newest first.
#[utoipa::path(get, path = "/api/routines/{routine}/runs", params(Paging),
    responses((status = 200, body = Vec<Firing>)))]
async fn list_routine_runs(call: Call, At(routine): At<RoutineId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.firings(routine, page)).await
}

/// Add a trigger. A webhook's secret is shown once.
#[utoipa::path(post, path = "/api/routines/{routine}/triggers", request_body = TriggerFields,
    responses((status = 201, body = TriggerView)))]
async fn add_trigger(
    call: Call,
    State(app): State<App>,
    At(routine): At<RoutineId>,
    body: Body<TriggerFields>,
) -> Created<TriggerView> {
    call.create(body, move |writer, fields| Ok(writer.add_trigger(routine, fields)?.at(&app.public_url)))
        .await
}

/// Change a trigger.
#[utoipa::path(patch, path = "/api/routine-triggers/{trigger}", request_body = TriggerFields,
    responses((status = 200, body = RoutineTrigger)))]
async fn update_trigger(
    call: Call,
    At(trigger): At<TriggerId>,
    body: Body<TriggerFields>,
) -> Reply<RoutineTrigger> {
    call.write(move |writer| Ok(writer.update_trigger(trigger, body.input)?.trigger)).await
}

/// Delete a trigger.
#[utoipa::path(delete, path = "/api/routine-triggers/{trigger}",
    responses((status = 204)))]
async fn delete_trigger(call: Call, At(trigger): At<TriggerId>) -> Result<StatusCode, Failure> {
    call.write(move |writer| writer.delete_trigger(trigger)).await.map(|_| StatusCode::NO_CONTENT)
}

/// Give a webhook a new secret. The old one stops working at once.
#[utoipa::path(post, path = "/api/routine-triggers/{trigger}/rotate-secret",
    responses((status = 200, body = TriggerView)))]
async fn rotate_trigger_secret(
    call: Call,
    State(app): State<App>,
    At(trigger): At<TriggerId>,
    _: Body<Nothing>,
) -> Reply<TriggerView> {
    call.write(move |writer| Ok(writer.rotate_trigger_secret(trigger)?.at(&app.public_url))).await
}

/// Set a routine off by its webhook. It takes the trigger's signature, and no token.
#[utoipa::path(post, path = "/api/routine-triggers/public/{publicId}/fire", request_body = Object, security(()),
    responses((status = 202, body = Firing)))]
async fn fire_trigger(
    State(app): State<App>,
    At(public_id): At<String>,
    request: Request,
) -> Created<Firing> {
    let headers = request.headers();
    let text =
        |name: &str| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let call = WebhookCall {
        bearer: bearer_token(headers.get(header::AUTHORIZATION)).map(str::to_owned),
        timestamp: text("x-paperclip-timestamp"),
        signature: text("x-paperclip-signature"),
        github_signature: text("x-hub-signature-256"),
        github_event: text("x-github-event"),
        idempotency_key: text("idempotency-key").filter(|key| !key.is_empty()),
        body: Vec::new(),
    };
    let body = crate::body::bytes(request, MAX_PAYLOAD_BYTES).await?.into();
    Ok((StatusCode::ACCEPTED, Json(app.store.fire_webhook(public_id, WebhookCall { body, ..call }).await?)))
}
