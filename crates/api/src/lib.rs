//! Paperclip's HTTP API and its MCP server.
//!
//! A handler decodes a request, calls one command or view of the store, and encodes the answer. It holds
//! no rule. This crate serves the workspace's binaries, and is not a stable API.

mod admission;
mod body;
mod call;
mod connections;
mod deliverer;
mod failure;
mod list;
mod mcp;
mod metrics;
mod next_page;
mod observe;
mod openapi;
mod outbox;
mod params;
mod routes;
mod worker_calls;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::any;
use paperclip_dispatch::Dispatch;
use paperclip_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use crate::metrics::serve_metrics;
pub use crate::openapi::document;

#[derive(Clone)]
struct App {
    store: Store,
    dispatch: Dispatch,
    mcp: std::sync::Arc<mcp::Service>,
    public_url: std::sync::Arc<str>,
    shutdown: CancellationToken,
}

/// Serves the API and delivers webhooks until `shutdown` is cancelled. `public_url` starts the links in them.
/// `pages` answers whatever lies outside the API.
pub async fn serve(
    listener: TcpListener,
    dispatch: Dispatch,
    public_url: String,
    pages: Router,
    shutdown: CancellationToken,
) {
    let store = dispatch.store().clone();
    let app = App {
        store: store.clone(),
        dispatch,
        mcp: mcp::service().into(),
        public_url: public_url.as_str().into(),
        shutdown: shutdown.clone(),
    };
    // Each part's OpenAPI text is dropped before the next is made, or an idle server would keep the room for all.
    let router = routes::parts()
        .fold(Router::new(), Router::merge)
        .layer(from_fn(next_page::link))
        .route("/mcp", any(mcp::serve))
        .route("/api/{*unknown}", any(failure::no_such_route))
        .method_not_allowed_fallback(failure::no_such_method)
        .layer(DefaultBodyLimit::max(body::MAX_BYTES))
        .layer(from_fn_with_state(app.clone(), call::credential_first))
        .route(worker_calls::ROUTE, any(worker_calls::serve))
        .with_state(app)
        .fallback_service(pages)
        .layer(from_fn_with_state(outbox::Outbox::default(), outbox::bound))
        .layer(from_fn_with_state(admission::Room::default(), admission::admit))
        .layer(from_fn(observe::observe));
    tokio::select! {
        () = connections::serve(listener, router, &shutdown) => {}
        never = deliverer::deliver_forever(store, public_url) => match never {},
    }
}
