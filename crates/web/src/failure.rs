//! Every way that a request can fail, as a page.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use paperclip_core::control::{Refusal, RefusalKind};
use paperclip_store::Error;

use crate::ui::Text;

#[derive(Debug, Template)]
#[template(path = "failure.html")]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// The field at fault, by its name in the API, which is its name in a form too.
    pub(crate) field: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), field: None }
    }

    fn heading(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Nothing here",
            StatusCode::UNAUTHORIZED => "You are signed out",
            status if status.is_server_error() => "The server has a problem",
            _ => "That was refused",
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.kind {
            RefusalKind::Unauthenticated => {
                let message = "You are not signed in, or your token was revoked. Sign in, in another tab if you have typed something here.";
                return Self::new(StatusCode::UNAUTHORIZED, message);
            }
            RefusalKind::Malformed => StatusCode::BAD_REQUEST,
            RefusalKind::Forbidden => StatusCode::FORBIDDEN,
            RefusalKind::NotFound => StatusCode::NOT_FOUND,
            RefusalKind::Conflict => StatusCode::CONFLICT,
            RefusalKind::TooOften => StatusCode::TOO_MANY_REQUESTS,
            RefusalKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        };
        let field = refusal.details.get("field").and_then(|field| field.as_str()).map(str::to_owned);
        Self { status, message: refusal.message, field }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal.into(),
            Error::Busy => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            error => {
                // The cause may name hosts and tables, which are the operator's business alone.
                tracing::error!("{error}");
                let (status, what) = match error.is_transient() {
                    true => {
                        (StatusCode::SERVICE_UNAVAILABLE, "The database is not available. Try again shortly.")
                    }
                    false => (StatusCode::INTERNAL_SERVER_ERROR, "The server failed, and changed nothing."),
                };
                Self::new(status, format_args!("{what} The server's log has the cause."))
            }
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Html(self.to_string())).into_response()
    }
}

pub(crate) async fn no_such_page() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "There is no page at this address. Check the link.")
}
