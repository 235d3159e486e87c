//! Answers that wait in memory for a slow client are bounded together, and no client gets all the room.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use crate::admission::busy;
use crate::list::PART_BYTES;

const MAX_BYTES: usize = 256 * 1024 * 1024;
/// For one token. A single answer that is larger counts as this much.
const CLIENT_BYTES: usize = MAX_BYTES / 2;
/// An answer this small goes straight into the socket's buffer.
const SMALL_BYTES: usize = 64 * 1024;

/// By the header that holds its token.
type Client = Option<HeaderValue>;

#[derive(Clone, Default)]
pub(crate) struct Outbox(Arc<Mutex<HashMap<Client, usize>>>);

/// It is given back when it is dropped.
struct Share {
    outbox: Outbox,
    client: Client,
    bytes: usize,
}

impl Outbox {
    fn take(&self, client: Client, bytes: usize) -> Option<Share> {
        let (mut held, bytes) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), bytes.min(CLIENT_BYTES));
        let own = held.get(&client).copied().unwrap_or(0) + bytes;
        if own > CLIENT_BYTES || held.values().sum::<usize>() + bytes > MAX_BYTES {
            return None;
        }
        held.insert(client.clone(), own);
        Some(Share { outbox: self.clone(), client, bytes })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut held = self.outbox.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(left) = held.remove(&self.client).map(|own| own - self.bytes).filter(|&left| left > 0) {
            held.insert(self.client.take(), left);
        }
    }
}

/// It keeps its room until the last of it has been written.
struct Unsent {
    bytes: Bytes,
    _share: Arc<Share>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// How much of this answer can be in memory at a time.
fn weight(response: &Response) -> usize {
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    match response.body().size_hint().exact() {
        Some(whole) => whole.try_into().unwrap_or(usize::MAX),
        None if header(header::CONTENT_TYPE) == Some("text/event-stream") => 0,
        None => header(header::CONTENT_LENGTH)
            .and_then(|length| length.parse().ok())
            .unwrap_or(usize::MAX)
            .min(PART_BYTES),
    }
}

pub(crate) async fn bound(State(outbox): State<Outbox>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let client = headers.get(header::AUTHORIZATION).or(headers.get(header::COOKIE)).cloned();
    let is_a_read = request.method() == Method::GET;
    let response = next.run(request).await;
    let bytes = weight(&response);
    if bytes <= SMALL_BYTES {
        return response;
    }
    // A change has been made by now, so its answer is never refused.
    let Some(share) = outbox.take(client, bytes).map(Arc::new) else {
        return if is_a_read { busy() } else { response };
    };
    let unsent = move |bytes| Bytes::from_owner(Unsent { bytes, _share: Arc::clone(&share) });
    let (head, body) = response.into_parts();
    let body = match body.size_hint().exact() {
        // It is in memory, so reading it cannot fail.
        Some(_) => unsent(to_bytes(body, usize::MAX).await.unwrap_or_default()).into(),
        None => Body::from_stream(body.into_data_stream().map(move |part| part.map(&unsent))),
    };
    Response::from_parts(head, body)
}
