//! Signing in and out. The cookie holds a board token, so revoking the token ends the session.

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use crate::failure::Failure;
use crate::typed::Typed;
use crate::ui::Forms;
use crate::visit::{Post, Visit};
use crate::{App, Site};

const LIFETIME: Duration = Duration::days(30);

pub(crate) fn routes() -> Router<App> {
    Router::new().route("/login", get(follow_link).post(submit)).route("/logout", post(sign_out))
}

/// The address that signs its visitor in. An empty `public_url` gives the path alone.
pub fn sign_in_link(public_url: &str, token: &str) -> String {
    let token: String = url::form_urlencoded::byte_serialize(token.as_bytes()).collect();
    format!("{public_url}/login?token={token}")
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    ui: Forms,
    refused: bool,
}

/// The sign-in page, in the place of `page`, to which it leads back.
pub(crate) fn ask_to_sign_in(page: String, refused: bool) -> Html<String> {
    Html(SignIn { ui: Forms::new(page, None), refused }.to_string())
}

impl Site {
    /// Browsers keep cookies by host alone, so the port keeps two servers on one machine apart.
    fn cookie_name(&self) -> String {
        let port = self.public_url.parse::<Uri>().ok().and_then(|url| url.port_u16());
        port.map_or_else(|| "paperclip".to_owned(), |port| format!("paperclip_{port}"))
    }

    pub(crate) fn token_in(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let name = self.cookie_name();
        let ours = lines.flat_map(Cookie::split_parse_encoded).flatten().find(|cookie| cookie.name() == name);
        ours.map(|cookie| cookie.value().to_owned())
    }

    fn redirect_with_cookie(&self, to: &str, token: &str, lifetime: Duration) -> Response {
        // Lax, so that a link in a chat message opens signed in.
        let cookie = Cookie::build((self.cookie_name(), token))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.public_url.starts_with("https://"))
            .max_age(lifetime);
        ([(SET_COOKIE, cookie.build().encoded().to_string())], Redirect::to(to)).into_response()
    }
}

/// Either way it redirects, which takes the token out of the address bar.
async fn sign_in(app: App, token: &str, then: &str) -> Result<Response, Failure> {
    match Visit::with_token(app.clone(), token).admit().await {
        Ok(()) => Ok(app.redirect_with_cookie(then, token, LIFETIME)),
        Err(failure) if failure.status == StatusCode::UNAUTHORIZED => {
            Ok(Redirect::to("/login?refused").into_response())
        }
        Err(failure) => Err(failure),
    }
}

async fn follow_link(State(app): State<App>, uri: Uri) -> Result<Response, Failure> {
    let query = Typed::query(&uri);
    if !query.has("token") {
        return Ok(ask_to_sign_in("/".to_owned(), query.has("refused")).into_response());
    }
    sign_in(app, query.get("token").trim(), "/").await
}

async fn submit(State(app): State<App>, post: Post) -> Result<Response, Failure> {
    sign_in(app, post.typed.get("token").trim(), &post.page.to_string()).await
}

async fn sign_out(State(app): State<App>) -> Response {
    app.redirect_with_cookie("/login", "", Duration::ZERO)
}
