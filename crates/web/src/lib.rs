//! The board's pages, rendered on the server.
//!
//! A page calls the store's views and a form calls its commands, as the API does, so neither holds a rule.
//! This crate serves the workspace's binaries, and is not a stable API.

mod assets;
mod changes;
mod edits;
mod failure;
mod guard;
mod pages;
mod session;
mod typed;
mod ui;
mod visit;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use paperclip_core::control::CompanyId;
use paperclip_protocol::Tester;
use paperclip_store::{Store, Writer};
use tokio_util::sync::CancellationToken;

pub use crate::session::sign_in_link;

/// A company of scripted agents that audit a folder, which the first page offers.
pub struct Demo {
    /// The folder that the page suggests.
    pub folder: PathBuf,
    /// Founds the company, for the folder that was typed.
    pub found: fn(&mut Writer, &str) -> paperclip_store::Result<CompanyId>,
}

pub struct Site {
    pub store: Store,
    /// Where people reach the server.
    pub public_url: String,
    pub demo: Option<Demo>,
    pub tester: Tester,
    /// Ends the streams that open pages listen to.
    pub shutdown: CancellationToken,
}

type App = Arc<Site>;

impl Site {
    pub fn into_router(self) -> Router {
        let app = Arc::new(self);
        let routes = pages::routes()
            .merge(assets::routes())
            .merge(changes::routes())
            .merge(session::routes())
            .fallback(failure::no_such_page)
            .method_not_allowed_fallback(failure::no_such_page)
            .with_state(Arc::clone(&app));
        // The guard stands outside the routing, because it answers a refused form with another route's page.
        Router::new().fallback_service(routes).layer(from_fn_with_state(app, guard::guard))
    }
}
