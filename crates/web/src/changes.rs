//! Tells an open page that its company has changed. The page then loads itself again, so that what is live
//! is rendered by the same code as what is not.

use std::convert::Infallible;

use axum::Router;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use futures_util::StreamExt;
use paperclip_core::control::CompanyId;
use paperclip_store::Notice;

use crate::App;
use crate::failure::Failure;
use crate::visit::{At, Visit};

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/changes", get(changes))
}

/// Each event is the position of the company's latest activity. The first comes at once.
async fn changes(visit: Visit, At(company): At<CompanyId>) -> Result<impl IntoResponse, Failure> {
    visit.read(move |reader| reader.activity_position(company)).await?;
    let positions =
        visit.app.store.follow(visit.caller.clone(), company, Notice::Activity, move |reader, told| {
            Ok(Some(reader.activity_position(company)?).filter(|&position| told != Some(position)))
        });
    let positions =
        positions.map(|position| Ok::<_, Infallible>(Event::default().data(position.to_string())));
    let shutdown = visit.app.shutdown.clone();
    Ok(Sse::new(positions.take_until(shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
