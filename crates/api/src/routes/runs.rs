use axum::Json;
use axum::http::StatusCode;
use paperclip_core::control::runs::Completion;
use paperclip_core::control::view::{RunEvent, RunLog, RunView};
use paperclip_core::control::wakeups::Demand;
use paperclip_core::control::{AgentId, CompanyId, RunId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(wake_agent))
        .routes(routes!(invoke_heartbeat))
        .routes(routes!(list_runs))
        .routes(routes!(list_live_runs))
        .routes(routes!(get_run))
        .routes(routes!(get_run_log))
        .routes(routes!(list_run_events))
        .routes(routes!(cancel_run))
        .routes(routes!(renew_run))
        .routes(routes!(complete_run))
}

/// Run Heartbeat: wake an agent now.
#[utoipa::path(
    post, path = "/api/agents/{agent}/wakeup", request_body = Demand,
    responses((status = 202, body = Woken))
)]
async fn wake_agent(call: Call, agent: AgentAt, body: Body<Demand>) -> Created<Woken> {
    let (_, Json(run)) = call
        .create(body, move |writer, input| agent.id(writer).and_then(|id| writer.wake_agent(id, input)))
        .await?;
    Ok((
        StatusCode::ACCEPTED,
        Json(run.map_or(Woken::Skipped { status: "skipped" }, |run| Woken::Queued(Box::new(run)))),
    ))
}

/// The same as `wakeup`.
#[utoipa::path(
    post, path = "/api/agents/{agent}/heartbeat/invoke", request_body = Demand,
    responses((status = 202, body = Woken))
)]
async fn invoke_heartbeat(call: Call, agent: AgentAt, body: Body<Demand>) -> Created<Woken> {
    wake_agent(call, agent, body).await
}

/// List a company's runs: live ones, queued ones, then the rest, each newest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/heartbeat-runs", params(RunsQuery),
    responses((status = 200, body = Vec<RunView>))
)]
async fn list_runs(
    call: Call,
    At(company): At<CompanyId>,
    Query(query): Query<RunsQuery>,
) -> Reply<Vec<RunView>> {
    let page = Page::new(query.limit, query.offset)?;
    call.read(move |reader| reader.runs(company, query.agent_id, page)).await
}

/// List the runs that are live or queued.
#[utoipa::path(
    get, path = "/api/companies/{company}/live-runs", params(Paging),
    responses((status = 200, body = Vec<RunView>))
)]
async fn list_live_runs(call: Call, At(company): At<CompanyId>, PageOf(page): PageOf) -> Reply<Vec<RunView>> {
    call.read(move |reader| reader.live_runs(company, page)).await
}

/// Read a run.
#[utoipa::path(get, path = "/api/heartbeat-runs/{run}", responses((status = 200, body = RunView)))]
async fn get_run(call: Call, At(run): At<RunId>) -> Reply<RunView> {
    call.read(move |reader| reader.run(run)).await
}

/// Read a run's output, as it grows.
#[utoipa::path(
    get, path = "/api/heartbeat-runs/{run}/log", params(LogQuery),
    responses((status = 200, body = RunLog))
)]
async fn get_run_log(call: Call, At(run): At<RunId>, Query(query): Query<LogQuery>) -> Reply<RunLog> {
    call.read(move |reader| {
        reader.run_log(run, query.offset.unwrap_or(0), query.limit_bytes.unwrap_or(256 * 1024))
    })
    .await
}

/// Read a run's transcript, entry by entry.
#[utoipa::path(
    get, path = "/api/heartbeat-runs/{run}/events", params(EventsQuery),
    responses((status = 200, body = Vec<RunEvent>))
)]
async fn list_run_events(
    call: Call,
    At(run): At<RunId>,
    Query(query): Query<EventsQuery>,
) -> Reply<Vec<RunEvent>> {
    let page = Page::new(query.limit, None)?;
    call.read(move |reader| reader.run_events(run, query.after_seq.unwrap_or(0), page)).await
}

/// Stop a run. Its task is blocked until the board says more.
#[utoipa::path(post, path = "/api/heartbeat-runs/{run}/cancel", responses((status = 200, body = RunView)))]
async fn cancel_run(call: Call, At(run): At<RunId>, _: Body<Nothing>) -> Reply<RunView> {
    call.write(move |writer| writer.cancel_run(run)).await
}

/// For an `http` agent's service that answered 202: say that the run is still being worked on.
#[utoipa::path(post, path = "/api/heartbeat-runs/{run}/renew", responses((status = 200, body = RunView)))]
async fn renew_run(call: Call, At(run): At<RunId>, _: Body<Nothing>) -> Reply<RunView> {
    call.write(move |writer| writer.renew_run(run)).await
}

/// For an `http` agent's service that answered 202: end the run. Its token dies.
#[utoipa::path(
    post, path = "/api/heartbeat-runs/{run}/complete", request_body = Completion,
    responses((status = 200, body = RunView))
)]
async fn complete_run(call: Call, At(run): At<RunId>, body: Body<Completion>) -> Reply<RunView> {
    call.write(move |writer| writer.complete_run(run, body.input)).await
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Woken {
    Queued(Box<RunView>),
    /// The agent runs only on its timer.
    Skipped {
        status: &'static str,
    },
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RunsQuery {
    agent_id: Option<AgentId>,
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct LogQuery {
    /// The `nextOffset` of the last reply.
    offset: Option<u32>,
    /// By default 256 KiB. At least one line is sent.
    limit_bytes: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EventsQuery {
    after_seq: Option<u32>,
    limit: Option<u32>,
}
