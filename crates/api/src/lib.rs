//! Paperclip's HTTP API and its MCP server.
//!
//! A handler decodes a request, calls one command or view of the store, and encodes the answer. It holds
//! no rule. This crate serves the workspace's binaries, and is not a stable API.

mod body;
mod call;
mod deliverer;
mod failure;
mod mcp;
mod openapi;
mod params;
mod routes;

use std::future::IntoFuture;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::any;
use axum::serve::ListenerExt;
use paperclip_store::Store;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use crate::openapi::document;

/// How long requests in flight get to finish at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

#[derive(Clone)]
struct App {
    store: Store,
    mcp: std::sync::Arc<mcp::Service>,
    shutdown: CancellationToken,
}

/// Serves the API and delivers webhooks until `shutdown` is cancelled. `public_url` starts the links in them.
/// `pages` answers whatever lies outside the API.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    public_url: String,
    pages: Router,
    shutdown: CancellationToken,
) -> std::io::Result<()> {
    let app = App { store: store.clone(), mcp: mcp::service().into(), shutdown: shutdown.clone() };
    let router = Router::from(routes::all())
        .route("/mcp", any(mcp::serve))
        .route("/api/{*unknown}", any(failure::no_such_route))
        .method_not_allowed_fallback(failure::no_such_method)
        .layer(DefaultBodyLimit::max(body::MAX_BYTES))
        .layer(axum::middleware::from_fn_with_state(app.clone(), call::credential_first))
        .with_state(app)
        .fallback_service(pages);
    // Replies are small, and must not wait for more. If this fails, the client has already gone.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let server = axum::serve(listener, router).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    tokio::select! {
        served = server.into_future() => served,
        never = deliverer::deliver_forever(store, public_url) => match never {},
        () = async { shutdown.cancelled().await; tokio::time::sleep(DRAIN).await } => Ok(()),
    }
}
