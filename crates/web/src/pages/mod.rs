//! The pages, a module for each part of the domain. Each holds its page and the forms on it.

mod activity;
mod agents;
mod approvals;
mod attachments;
mod cancelling;
mod chat;
mod costs;
mod documents;
mod fixes;
mod forecast;
mod founding;
mod goals;
mod home;
mod issues;
mod org;
mod packages;
mod questions;
mod routines;
mod runs;
mod search;
mod settings;
mod work;
mod workers;

use axum::Router;

use crate::App;

pub(crate) fn routes() -> Router<App> {
    let parts = [
        activity::routes,
        agents::routes,
        approvals::routes,
        attachments::routes,
        cancelling::routes,
        chat::routes,
        costs::routes,
        documents::routes,
        founding::routes,
        goals::routes,
        home::routes,
        issues::routes,
        org::routes,
        packages::routes,
        questions::routes,
        routines::routes,
        runs::routes,
        search::routes,
        settings::routes,
        work::routes,
        workers::routes,
    ];
    parts.into_iter().fold(Router::new(), |all, part| all.merge(part()))
}

/// What the page modules, and their templates, have in common.
mod prelude {
    pub(super) use askama::Template;
    pub(super) use axum::Router;
    pub(super) use axum::response::Response;
    pub(super) use axum::routing::{get, post};
    pub(super) use paperclip_store::{Page, Reader, Result, Writer};

    pub(super) use super::approvals::Request;
    pub(super) use crate::App;
    pub(super) use crate::typed::Typed;
    pub(super) use crate::ui::*;
    pub(super) use crate::visit::{At, FilePost, Post, Then, Visit};
}
