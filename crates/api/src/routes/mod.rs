//! The handlers, a module for each part of the domain.

mod adapters;
mod agents;
mod approvals;
mod attachments;
mod board;
mod budgets;
mod changes;
mod chats;
mod companies;
mod diagnosis;
mod documents;
mod events;
mod goals;
mod instance;
mod issues;
mod org;
mod outcomes;
mod packages;
mod policies;
mod projects;
mod questions;
mod routines;
mod runs;
mod search;
mod secrets;
mod skills;
mod webhooks;
mod workers;

use utoipa_axum::router::OpenApiRouter;

use crate::App;

pub(crate) fn parts() -> impl Iterator<Item = OpenApiRouter<App>> {
    let parts = [
        adapters::routes,
        agents::routes,
        approvals::routes,
        attachments::routes,
        board::routes,
        budgets::routes,
        changes::routes,
        chats::routes,
        companies::routes,
        diagnosis::routes,
        documents::routes,
        events::routes,
        goals::routes,
        instance::routes,
        issues::routes,
        org::routes,
        outcomes::routes,
        packages::routes,
        policies::routes,
        projects::routes,
        questions::routes,
        routines::routes,
        runs::routes,
        search::routes,
        secrets::routes,
        skills::routes,
        webhooks::routes,
        workers::routes,
    ];
    parts.into_iter().map(|part| part())
}

/// The answer to a deletion.
#[derive(serde::Serialize, utoipa::ToSchema)]
struct Done {
    ok: bool,
}

impl From<()> for Done {
    fn from((): ()) -> Self {
        Self { ok: true }
    }
}

/// What the handler modules have in common.
mod prelude {
    pub(super) use paperclip_store::Page;
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use utoipa::{IntoParams, ToSchema};
    pub(super) use utoipa_axum::router::OpenApiRouter;
    pub(super) use utoipa_axum::routes;

    pub(super) use super::Done;
    pub(super) use crate::App;
    pub(super) use crate::body::{Body, Nothing};
    pub(super) use crate::call::{Call, Created};
    pub(super) use crate::failure::{Failure, Reply};
    pub(super) use crate::list::List;
    pub(super) use crate::params::{AgentAt, At, IssueAt, OwnerAt, PageOf, Paging, Query, list_of};
}
