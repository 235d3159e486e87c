//! The worker protocol's end of HTTP. It is between two binaries of one release, and so is not in the OpenAPI document.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use paperclip_protocol::{Fault, FaultKind, answer, check_version};
use tokio::time::timeout;

use crate::call::bearer_token;
use crate::failure::Failure;
use crate::{App, body};

pub(crate) const ROUTE: &str = "/api/worker/{version}/{call}";

/// A `watch` can name 65,535 runs.
const MAX_BYTES: usize = 8 * 1024 * 1024;

/// For a call that is not admitted, and so not metered.
const MAX_SMALL_BYTES: usize = 32 * 1024;
const SMALL_BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// The version and the call.
fn named_in(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("/api/worker/")?.split_once('/')
}

/// Idle workers must not use up the room for requests, and an overload must not cost a worker its lease.
pub(crate) fn is_always_admitted(path: &str) -> bool {
    matches!(named_in(path), Some((_, "await_work" | "renew")))
}

pub(crate) async fn serve(State(app): State<App>, request: Request) -> Result<Response, Failure> {
    let path = request.uri().path().to_owned();
    let (version, call) = named_in(&path).unwrap_or_default();
    check_version(version)?;
    let link =
        app.dispatch.link_for(bearer_token(request.headers().get(header::AUTHORIZATION)).unwrap_or_default());
    let body = if is_always_admitted(&path) {
        let slow = |_| Fault::new(FaultKind::Unavailable, "The body did not arrive.");
        timeout(SMALL_BODY_TIMEOUT, body::bytes(request, MAX_SMALL_BYTES)).await.map_err(slow)?
    } else {
        body::bytes(request, MAX_BYTES).await
    };
    // A body that broke off is worth sending again.
    let body = body.map_err(|failure| match failure.status() {
        StatusCode::PAYLOAD_TOO_LARGE => failure,
        _ => Fault::new(FaultKind::Unavailable, "The body did not arrive whole.").into(),
    })?;
    let answered = match call {
        "await_work" => app.shutdown.run_until_cancelled(answer(&link, call, &body)).await,
        _ => Some(answer(&link, call, &body).await),
    };
    let json =
        answered.ok_or_else(|| Fault::new(FaultKind::Unavailable, "The server is shutting down."))??;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}
