//! Gives each request an id, a line in the log, and a place in the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use tracing::field::Empty;

use crate::metrics;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_ID_CHARS: usize = 128;

/// A proxy's own id is kept, if it is plain enough to log.
fn request_id(request: &Request) -> String {
    let plain = |id: &&str| {
        (1..=MAX_ID_CHARS).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:=".contains(c))
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(plain);
    given.map_or_else(|| uuid::Uuid::now_v7().to_string(), str::to_owned)
}

pub(crate) async fn observe(request: Request, next: Next) -> Response {
    let (began, id) = (Instant::now(), request_id(&request));
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    // The store fills in the run, once it has checked the token.
    let span = tracing::info_span!("request", request = %id, run = Empty);
    let mut response = next.run(request).instrument(span.clone()).await;

    let (took, status) = (began.elapsed(), response.status());
    // Never the query, which can hold a token.
    tracing::debug!(parent: &span, %method, path = uri.path(), status = status.as_u16(), ms = took.as_secs_f64() * 1e3, "answered");
    // Labels come from short lists, so that no client can make the metrics grow.
    let known = [Method::GET, Method::POST, Method::PATCH, Method::DELETE].contains(&method);
    let route = route.as_ref().map_or("pages", MatchedPath::as_str);
    metrics::count_request(if known { method.as_str() } else { "other" }, route, status, took);
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}
