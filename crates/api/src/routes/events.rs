//! The event stream follows the activity table, so it misses nothing that any server wrote, and a client
//! can take it up where it left off.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use futures_util::stream::{iter, unfold};
use paperclip_store::Notice;

use super::prelude::*;

/// The backstop for a lost notice.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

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
    let bell = call.store.listen(Notice::Activity);
    let now = call.clone().read(move |reader| reader.activity_position(company)).await?.0;
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse().ok()));
    let start = resumed
        .unwrap_or(Some(now))
        .ok_or_else(|| Refusal::field("Last-Event-ID", "must be the id of an event."))?;

    // Each look checks the token again, so the stream ends when that dies.
    let batches = unfold((call, bell, start), move |(call, mut bell, position)| async move {
        loop {
            bell.mark_unchanged();
            let batch =
                call.clone().read(move |reader| reader.activity_after(company, position)).await.ok()?.0;
            if let Some(&(last, _)) = batch.last() {
                return Some((iter(batch), (call, bell, last)));
            }
            tokio::time::timeout(LOOK_AGAIN, bell.changed()).await.ok();
        }
    });
    let events = batches
        .flatten()
        .map(|(position, activity)| Event::default().id(position.to_string()).json_data(activity));
    Ok(Sse::new(events.take_until(app.shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
