//! Accepting connections. `axum::serve` would take any number of them, and wait on a silent one for ever.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: usize = 8192;
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// Longer than proxies and clients keep an idle connection, so that none sends on one that is just closing.
const IDLE: Duration = Duration::from_secs(620);

/// A client that reads nothing of an answer for this long is cut off.
const UNREAD: Duration = Duration::from_secs(60);
/// How long requests in flight get to finish at shutdown.
const DRAIN: Duration = Duration::from_secs(5);

const FULL: &str = "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\ncontent-type: application/json\r\n\r\n\
    {\"error\":\"The server has as many connections as it can take. Try again shortly.\",\"code\":\"busy\",\"details\":{}}";

pub(crate) async fn serve(mut listener: TcpListener, router: Router, shutdown: &CancellationToken) {
    let (places, open) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(MAX_HEAD_BYTES);
    // Otherwise an answer may be copied, and the outbox would take it for sent.
    http.writev(true);
    while let Some((mut socket, _)) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await {
        let Ok(place) = Arc::clone(&places).try_acquire_owned() else {
            // A new socket's buffer has room for this, so it does not wait.
            socket.write_all(FULL.as_bytes()).await.ok();
            continue;
        };
        // Replies are small, and must not wait for more. If this fails, the client has already gone.
        socket.set_nodelay(true).ok();
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(UNREAD));
        let connection = open.watch(
            http.serve_connection(TokioIo::new(Box::pin(socket)), TowerToHyperService::new(router.clone())),
        );
        tokio::spawn(async move { (connection.await.is_ok(), drop(place)) });
    }
    drop(listener);
    tokio::time::timeout(DRAIN, open.shutdown()).await.ok();
}
