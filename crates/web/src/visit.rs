//! A request's way to the store: a visit reads and renders, and a post writes and moves on.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use paperclip_core::control::agents::adapter::{Trial, TrialReport};
use paperclip_core::control::deliverables::Upload;
use paperclip_core::control::{Action, CompanyId, Owner, Refusal};
use paperclip_store::{Caller, Error, Idempotency, Reader, Result, Writer};
use serde::de::DeserializeOwned;

use crate::failure::{Failure, no_such_page};
use crate::typed::Typed;
use crate::ui::{Draft, Forms, Reply, Section, Ui};
use crate::{App, session};

/// The ids in a path.
pub(crate) struct At<T>(pub(crate) T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for At<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        match Path::from_request_parts(parts, app).await {
            Ok(Path(ids)) if !parts.uri.path().contains("%00") => Ok(Self(ids)),
            _ => Err(no_such_page().await),
        }
    }
}

/// The store checks the token inside each transaction, so a revoked one can do nothing.
#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) app: App,
    pub(crate) query: Typed,
    pub(crate) caller: Caller,
    here: String,
    draft: Option<Draft>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let query = Typed::query(&parts.uri);
        query.check()?;
        let token = app.token_in(&parts.headers).unwrap_or_default();
        let here = parts.uri.path_and_query().map_or("/", |path| path.as_str()).to_owned();
        Ok(Self { query, here, draft: parts.extensions.remove(), ..Self::with_token(app.clone(), &token) })
    }
}

/// An agent's key is a token too, and opens no page.
fn check_opens_pages(reader: &Reader) -> Result<()> {
    Ok(reader.actor().may(Action::OpenPages).then_some(()).ok_or_else(Refusal::unauthenticated)?)
}

fn render(page: &impl Template) -> Result<String> {
    page.render().map_err(|error| Error::Failed(format!("a page could not be rendered: {error}")))
}

impl Visit {
    pub(crate) fn with_token(app: App, token: &str) -> Self {
        Self {
            caller: app.store.caller(token),
            app,
            query: Typed::default(),
            here: "/".to_owned(),
            draft: None,
        }
    }

    pub(crate) fn forms(&self) -> Forms {
        Forms::new(self.here.clone(), self.draft.clone())
    }

    /// What every page of a company shows around its content.
    pub(crate) fn ui(&self, reader: &mut Reader, company: CompanyId, section: Section) -> Result<Ui> {
        Ui::load(reader, company, section, self.forms())
    }

    /// For work that is done outside a transaction of the visit's own.
    pub(crate) async fn admit(&self) -> Result<(), Failure> {
        self.read(|_| Ok(())).await
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        view: impl FnOnce(&mut Reader) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let checked = |reader: &mut Reader| check_opens_pages(reader).and_then(|()| view(reader));
        Ok(self.app.store.read(self.caller.clone(), checked).await?)
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T, Failure> {
        let checked = |writer: &mut Writer| check_opens_pages(writer).and_then(|()| command(writer));
        Ok(self.app.store.write(self.caller.clone(), checked).await?)
    }

    pub(crate) async fn test(
        &self,
        trial: impl FnOnce(&mut Reader) -> Result<Trial> + Send + 'static,
    ) -> Result<TrialReport, Failure> {
        Ok((self.app.tester)(self.read(trial).await?).await)
    }

    /// So that a form which is sent again as it was, after its answer was lost, creates nothing twice.
    pub(crate) fn idempotency(&self, typed: &Typed) -> Option<Idempotency> {
        let key = format!(
            "{} {} {}",
            self.query.filled("once")?,
            self.query.get("form"),
            typed.encode_with("", "")
        );
        Some(Idempotency { key, request: String::new() })
    }

    /// Renders on the store's thread, so that a long text holds up no other request.
    pub(crate) async fn show<P: Template>(
        self,
        page: impl FnOnce(&mut Reader, &Self) -> Result<P> + Send + 'static,
    ) -> Response {
        let visit = self.clone();
        self.answer(self.read(move |reader| render(&page(reader, &visit)?)).await.map(Html))
    }

    /// Like [`Self::show`], for a page that tries a change which is then undone.
    pub(crate) async fn rehearse<P: Template>(
        self,
        page: impl FnOnce(&mut Writer, &Self) -> Result<P> + Clone + Send + 'static,
    ) -> Response {
        let visit = self.clone();
        let rehearsal = move |writer: &mut Writer| {
            check_opens_pages(writer)?;
            render(&page(writer, &visit)?)
        };
        let page = self.app.store.rehearse(self.caller.clone(), rehearsal).await;
        self.answer(page.map(Html).map_err(Failure::from))
    }

    pub(crate) fn answer(&self, answer: Result<impl IntoResponse, Failure>) -> Response {
        match answer {
            Err(failure) if failure.status == StatusCode::UNAUTHORIZED => {
                (failure.status, session::ask_to_sign_in(self.here.clone(), false)).into_response()
            }
            answer => answer.into_response(),
        }
    }
}

/// What follows a form that went through.
pub(crate) enum Then {
    /// Back to the page that it was on.
    Stay,
    Open(String),
    /// Back to that page, which shows this secret once.
    Reveal(String),
}

/// A form that was sent. Its address names the form, and the page that it was on.
pub(crate) struct Post {
    pub(crate) visit: Visit,
    pub(crate) typed: Typed,
    pub(crate) page: Uri,
}

impl FromRequest<App> for Post {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let visit = Visit::from_request_parts(&mut parts, app).await?;
        let body = Bytes::from_request(Request::from_parts(parts, body), app).await.map_err(|rejection| {
            let message = match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => {
                    "The form holds more than 2 MiB. Send less, and link to the rest."
                }
                _ => "The form did not arrive whole. Send it again.",
            };
            Failure::new(rejection.status(), message)
        })?;
        Ok(Self::new(visit, Typed::decode(&body)))
    }
}

/// A form that may bring files. None of it is read before the handler has said where they go.
pub(crate) struct FilePost(Visit, Request);

impl FromRequest<App> for FilePost {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        Ok(Self(Visit::from_request_parts(&mut parts, app).await?, Request::from_parts(parts, body)))
    }
}

impl FilePost {
    /// `place` finds an owner that the caller must be able to attach to, in the company that gets the files.
    pub(crate) async fn act(
        self,
        place: impl FnOnce(&mut Reader) -> Result<Owner> + Send + 'static,
        command: impl FnOnce(&mut Writer, &Typed, Vec<Upload>) -> Result<Then> + Clone + Send + 'static,
    ) -> Response {
        let Self(visit, request) = self;
        if !request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
        {
            return match Post::from_request(request, &visit.app).await {
                Ok(post) => post.act(|writer, typed| command(writer, typed, Vec::new())).await,
                Err(failure) => failure.into_response(),
            };
        }
        let receiving = async {
            Ok::<_, Failure>(
                paperclip_files::receive(&visit.app.store, &visit.caller, visit.read(place).await?, request)
                    .await?,
            )
        };
        let mut received = match receiving.await {
            Ok(received) => received,
            Err(failure) => return failure.into_response(),
        };
        let (fields, files) = (std::mem::take(&mut received.fields), std::mem::take(&mut received.files));
        // So that the same text with other files is not taken for a repeat.
        let digests = files.iter().map(|file| ("sha256".to_owned(), file.sha256.clone()));
        let post = Post::new(visit, Typed::of(fields.into_iter().chain(digests)));
        let answer = post.act(|writer, typed| command(writer, typed, files)).await;
        received.clean_up().await;
        answer
    }
}

impl Post {
    fn new(visit: Visit, typed: Typed) -> Self {
        // Only a path of our own: a browser reads `//host` and `/\host` as another site.
        let is_ours = |page: &&str| {
            page.is_ascii() && page.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        };
        let page = Some(visit.query.get("page")).filter(is_ours).and_then(|page| page.parse().ok());
        Self { typed, page: page.unwrap_or_default(), visit }
    }

    /// Gives a command, and goes back to the form's page.
    pub(crate) async fn change<T>(
        self,
        command: impl FnOnce(&mut Writer, &Typed) -> Result<T> + Clone + Send + 'static,
    ) -> Response {
        self.act(|writer, typed| command(writer, typed).map(|_| Then::Stay)).await
    }

    pub(crate) async fn act(
        self,
        command: impl FnOnce(&mut Writer, &Typed) -> Result<Then> + Clone + Send + 'static,
    ) -> Response {
        let (Self { visit, typed, .. }, input) = (&self, self.typed.clone());
        let once = visit.idempotency(typed);
        let checked = move |writer: &mut Writer| {
            input.check()?;
            command(writer.with_idempotency(once), &input)
        };
        self.answer(visit.write(checked).await)
    }

    pub(crate) fn answer(&self, outcome: Result<Then, Failure>) -> Response {
        match outcome {
            Ok(Then::Stay) => Redirect::to(&self.page.to_string()).into_response(),
            Ok(Then::Open(path)) => Redirect::to(&path).into_response(),
            // The body is for when the page cannot be shown.
            Ok(Then::Reveal(secret)) => {
                (self.draft(Typed::default(), Reply::Secret(secret.clone())), secret).into_response()
            }
            Err(failure) => self.refuse(failure),
        }
    }

    /// Like [`Self::act`], but its `preview` button only shows the form again, for a browser with no script.
    pub(crate) async fn preview_or(
        self,
        command: impl FnOnce(&mut Writer, &Typed) -> Result<Then> + Clone + Send + 'static,
    ) -> Response {
        if !self.typed.is_on("preview") {
            return self.act(command).await;
        }
        match self.visit.admit().await {
            Ok(()) => (self.draft(self.typed.clone(), Reply::Previewed), ()).into_response(),
            Err(failure) => self.refuse(failure),
        }
    }

    /// Tries an adapter's settings, and shows the form again with what was found.
    pub(crate) async fn test(
        self,
        trial: impl FnOnce(&mut Reader, &Typed) -> Result<Trial> + Send + 'static,
    ) -> Response {
        let input = self.typed.clone();
        match self.visit.test(move |reader| trial(reader, &input)).await {
            Ok(report) => (self.draft(self.typed.clone(), Reply::Tested(report)), ()).into_response(),
            Err(failure) => self.refuse(failure),
        }
    }

    fn draft(&self, typed: Typed, reply: Reply) -> Extension<Draft> {
        Extension(Draft {
            form: self.visit.query.get("form").to_owned(),
            page: self.page.clone(),
            typed,
            reply,
        })
    }

    fn refuse(&self, failure: Failure) -> Response {
        let reply = Reply::Refused { field: failure.field.clone(), message: failure.message.clone() };
        (self.draft(self.typed.clone(), reply), failure).into_response()
    }
}
