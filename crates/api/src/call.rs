//! A request's way to the store, with its credential.

use axum::Json;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use paperclip_core::control::Refusal;
use paperclip_store::{Caller, Reader, Store, Writer};

use crate::App;
use crate::body::{Body, Shape};
use crate::failure::{Failure, Reply};

pub(crate) type Created<T> = Result<(StatusCode, Json<T>), Failure>;

/// The store checks the token inside the transaction that acts on it, so a dead one can do nothing.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) store: Store,
    pub(crate) caller: Caller,
}

fn bearer(headers: &HeaderMap) -> Option<&HeaderValue> {
    headers.get(header::AUTHORIZATION)
}

pub(crate) fn bearer_token(authorization: Option<&HeaderValue>) -> Option<&str> {
    let (scheme, token) = authorization?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Call {
    fn new(app: &App, authorization: Option<&HeaderValue>) -> Result<Self, Failure> {
        let token = bearer_token(authorization).ok_or_else(Refusal::unauthenticated)?;
        Ok(Self { store: app.store.clone(), caller: app.store.caller(token) })
    }

    pub(crate) async fn read<T: Send + 'static>(
        self,
        view: impl FnOnce(&mut Reader) -> paperclip_store::Result<T> + Send + 'static,
    ) -> Reply<T> {
        Ok(Json(self.store.read(self.caller, view).await?))
    }

    pub(crate) async fn write<T: Send + 'static>(
        self,
        command: impl FnOnce(&mut Writer) -> paperclip_store::Result<T> + Clone + Send + 'static,
    ) -> Reply<T> {
        Ok(Json(self.store.write(self.caller, command).await?))
    }

    pub(crate) async fn rehearse<T: Send + 'static>(
        self,
        command: impl FnOnce(&mut Writer) -> paperclip_store::Result<T> + Clone + Send + 'static,
    ) -> Reply<T> {
        Ok(Json(self.store.rehearse(self.caller, command).await?))
    }

    /// A write that honours the request's idempotency key.
    pub(crate) async fn create<Input: Shape + Clone + Send + 'static, T: Send + 'static>(
        self,
        body: Body<Input>,
        command: impl FnOnce(&mut Writer, Input) -> paperclip_store::Result<T> + Clone + Send + 'static,
    ) -> Created<T> {
        let record =
            self.write(move |writer| command(writer.with_idempotency(body.idempotency), body.input)).await?;
        Ok((StatusCode::CREATED, record))
    }
}

impl FromRequestParts<App> for Call {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Self::new(app, bearer(&parts.headers))
    }
}

/// A request is decoded before its token is checked. If it was malformed and its token is bad too, the
/// caller learns only of the token.
pub(crate) async fn credential_first(State(app): State<App>, request: Request, next: Next) -> Response {
    // A routine's webhook takes no token.
    if request.uri().path().starts_with("/api/routine-triggers/public/") {
        return next.run(request).await;
    }
    let authorization = bearer(request.headers()).cloned();
    let response = next.run(request).await;
    if matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE) {
        let checked = async { Call::new(&app, authorization.as_ref())?.read(|_| Ok(())).await };
        if let Err(failure) = checked.await {
            return failure.into_response();
        }
    }
    response
}
