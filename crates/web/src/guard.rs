//! What every request passes on its way in, and every answer on its way out.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::App;
use crate::failure::Failure;
use crate::ui::Draft;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    frame-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With `no-referrer`, a browser would hide a form's origin from us too.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() {
        next.run(request).await
    } else if is_same_origin(request.headers(), &app.public_url) {
        change(request, next).await
    } else {
        let message = "A change must come from one of this server's own pages. If it did, and the server is behind a proxy, start it with `--public-url`.";
        Failure::new(StatusCode::FORBIDDEN, message).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// SameSite is not enough: it counts every port of one host as the same site.
fn is_same_origin(headers: &HeaderMap, public_url: &str) -> bool {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // A browser sends this over HTTPS and to loopback, and no proxy can confuse it.
    if let Some(site) = text("sec-fetch-site") {
        return site == "same-origin";
    }
    text("origin").is_some_and(|origin| {
        origin == public_url || origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host"))
    })
}

/// A form that has something to say is answered with the page that it was on, which shows it in place.
async fn change(request: Request, next: Next) -> Response {
    let headers = request.headers().clone();
    // To the pages' own script, a refusal shown in place is no failure, and a browser would log it as one.
    let in_place = headers.contains_key("x-in-place");
    let mut answer = next.clone().run(request).await;
    let Some(draft) = answer.extensions_mut().remove::<Draft>() else { return answer };

    let mut again = Request::new(Body::empty());
    (*again.uri_mut(), *again.headers_mut()) = (draft.page.clone(), headers);
    again.extensions_mut().insert(draft);
    let mut page = next.run(again).await;
    if page.status() != StatusCode::OK {
        return answer;
    }
    if !in_place {
        *page.status_mut() = answer.status();
    }
    page
}
