//! Every way that a request can fail, as `{error, code, details}`.

use axum::Json;
use axum::extract::OriginalUri;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use paperclip_core::control::{Object, Refusal, RefusalKind};
use paperclip_protocol::{Fault, FaultKind};
use paperclip_store::Error;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) type Reply<T> = Result<Json<T>, Failure>;

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Failure {
    #[serde(skip)]
    status: StatusCode,
    /// What went wrong, and what to do instead.
    error: String,
    code: &'static str,
    #[schema(value_type = Object)]
    details: Object,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, code: &'static str, error: impl ToString) -> Self {
        Self { status, error: error.to_string(), code, details: Object::new() }
    }

    pub(crate) fn status(&self) -> StatusCode {
        self.status
    }

    pub(crate) fn malformed(code: &'static str, error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.kind {
            RefusalKind::Malformed => StatusCode::BAD_REQUEST,
            RefusalKind::Unauthenticated => StatusCode::UNAUTHORIZED,
            RefusalKind::Forbidden => StatusCode::FORBIDDEN,
            RefusalKind::NotFound => StatusCode::NOT_FOUND,
            RefusalKind::Conflict => StatusCode::CONFLICT,
            RefusalKind::TooOften => StatusCode::TOO_MANY_REQUESTS,
            RefusalKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self { status, error: refusal.message, code: refusal.code, details: refusal.details }
    }
}

impl From<Fault> for Failure {
    fn from(Fault { kind, message }: Fault) -> Self {
        let (status, code) = match kind {
            FaultKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            FaultKind::RunOver => (StatusCode::CONFLICT, "run_over"),
            FaultKind::Refused => (StatusCode::FORBIDDEN, "forbidden"),
            FaultKind::Dismissed => (StatusCode::UNAUTHORIZED, "worker_dismissed"),
        };
        let details = Object::from_iter([("fault".to_owned(), serde_json::json!(kind))]);
        Self { status, error: message, code, details }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Busy => Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", error),
            error => {
                // The cause may name hosts and tables, which are the operator's business alone.
                tracing::error!("{error}");
                if error.is_transient() {
                    let message =
                        "The database is not available. Try again shortly; the server's log has the cause.";
                    Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
                } else {
                    let message = "The server failed, and changed nothing. Its log has the cause.";
                    Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
                }
            }
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            // The rest of the body is never read, so the connection cannot be used again.
            StatusCode::PAYLOAD_TOO_LARGE => Some((header::CONNECTION, "close")),
            _ => None,
        };
        response.headers_mut().extend(hint.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub(crate) async fn no_such_route(method: Method, OriginalUri(uri): OriginalUri) -> Failure {
    let message = format!(
        "This server has no route {method} {}. Its routes are listed at /api/openapi.json.",
        uri.path()
    );
    Failure::new(StatusCode::NOT_FOUND, "no_such_route", message)
}

pub(crate) async fn no_such_method(method: Method, uri: OriginalUri) -> Failure {
    Failure { status: StatusCode::METHOD_NOT_ALLOWED, ..no_such_route(method, uri).await }
}
