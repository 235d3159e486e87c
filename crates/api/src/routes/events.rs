//! The event stream follows the activity table, so it misses nothing that any server wrote, and a client
//! can take it up where it left off.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use futures_util::stream::iter;
use paperclip_core::control::{Activity, CompanyId, Refusal};
use paperclip_store::Notice;

use super::prelude::*;

/// Activity rows, each with its position.
type Batch = Arc<[(i64, Activity)]>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(stream_events))
}

/// Follow a company's changes as server-sent events. Each event's data is an activity row.
#[utoipa::path(
    get, path = "/api/companies/{company}/events",
    params(("Last-Event-ID" = Option<i64>, Header, description = "Start after this event, instead of now.")),
    responses((status = 200, body = Activity, content_type = "text/event-stream"))
)]
async fn stream_events(
    call: Call,
    State(app): State<App>,
    At(company): At<CompanyId>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Failure> {
    let now = call.clone().read(move |reader| reader.activity_position(company)).await?.0;
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse().ok()));
    let start = resumed
        .unwrap_or(Some(now))
        .ok_or_else(|| Refusal::field("Last-Event-ID", "must be the id of an event."))?;

    let batches =
        call.store.follow(call.caller, company, Notice::Activity, move |reader, last: Option<Batch>| {
            let position = last.and_then(|last| Some(last.last()?.0)).unwrap_or(start);
            Ok(Some(Batch::from(reader.activity_after(company, position)?)).filter(|batch| !batch.is_empty()))
        });
    let events = batches
        .flat_map(|batch| iter(batch.to_vec()))
        .map(|(position, activity)| Event::default().id(position.to_string()).json_data(activity));
    Ok(Sse::new(events.take_until(app.shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
