//! Tells an open page that its company has changed. The page then loads itself again, so that what is live
//! is rendered by the same code as what is not.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::StreamExt;
use futures_util::stream::unfold;
use paperclip_core::control::CompanyId;
use paperclip_store::Notice;
use tokio::time::{sleep, timeout};

use crate::App;
use crate::failure::Failure;
use crate::visit::{At, Visit};

/// The backstop for a lost notice.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// Keeps a storm of changes from becoming a storm of reads.
const PACE: Duration = Duration::from_millis(100);

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/changes", get(changes))
}

/// Each event is the position of the company's latest activity. The first comes at once.
async fn changes(visit: Visit, At(company): At<CompanyId>) -> Result<impl IntoResponse, Failure> {
    let (bell, shutdown) = (visit.app.store.listen(Notice::Activity), visit.app.shutdown.clone());
    visit.read(move |reader| reader.activity_position(company)).await?;

    // Each look checks the token again, so the stream ends when that is revoked.
    let positions = unfold((visit, bell, None), move |(visit, mut bell, told)| async move {
        loop {
            bell.mark_unchanged();
            let position = visit.read(move |reader| reader.activity_position(company)).await.ok()?;
            if told != Some(position) {
                let event = Event::default().data(position.to_string());
                return Some((Ok::<_, Infallible>(event), (visit, bell, Some(position))));
            }
            sleep(PACE).await;
            timeout(LOOK_AGAIN, bell.changed()).await.ok();
        }
    });
    Ok(Sse::new(positions.take_until(shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
