//! Under overload, some requests are refused at once, so that the rest are answered and memory stays bounded.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use futures_util::stream::try_unfold;
use paperclip_core::control::Blob;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tracing::Instrument;

use crate::failure::Failure;
use crate::worker_calls;

/// Two for each of a thousand live runs.
const MAX_REQUESTS: usize = 2048;

/// Of all the requests in flight together. Two of the largest imports fit.
const MAX_BODY_BYTES: usize = 2 * paperclip_package::MAX_BYTES;

/// An upload is stored as it arrives, so this much of it is in memory.
const UPLOAD_BYTES: usize = 2 * Blob::CHUNK_BYTES;
/// The longest pause in the middle of a body.
const BODY_SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Room {
    requests: Arc<Semaphore>,
    body_bytes: Arc<Semaphore>,
}

impl Default for Room {
    fn default() -> Self {
        Self {
            requests: Semaphore::new(MAX_REQUESTS).into(),
            body_bytes: Semaphore::new(MAX_BODY_BYTES).into(),
        }
    }
}

/// The room that one request takes up. None once its body has not fitted.
type Taken = Arc<Mutex<Option<OwnedSemaphorePermit>>>;

pub(crate) fn busy() -> Response {
    let message =
        "The server has more requests than it can take, and did nothing with this one. Try again shortly.";
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message).into_response()
}

/// Bytes are counted as they arrive, so that a length which is only announced takes no room. It takes at `most` so much.
fn metered(body: Body, room: Arc<Semaphore>, taken: Taken, most: usize) -> Body {
    Body::from_stream(try_unfold(
        (body.into_data_stream(), room, taken),
        move |(mut body, room, taken)| async move {
            let next = timeout(BODY_SILENCE, body.next()).await.map_err(axum::Error::new)?;
            let Some(bytes) = next.transpose()? else { return Ok(None) };

            {
                let mut taken = taken.lock().unwrap_or_else(PoisonError::into_inner);
                let earlier = taken.take();
                let wanted =
                    bytes.len().min(most - earlier.as_ref().map_or(0, OwnedSemaphorePermit::num_permits));
                let more = Arc::clone(&room).try_acquire_many_owned(wanted.try_into().unwrap_or(u32::MAX));
                let mut more = more.map_err(axum::Error::new)?;
                if let Some(earlier) = earlier {
                    more.merge(earlier);
                }
                *taken = Some(more);
            }
            Ok::<_, axum::Error>(Some((bytes, (body, room, taken))))
        },
    ))
}

pub(crate) async fn admit(State(room): State<Room>, request: Request, next: Next) -> Response {
    if worker_calls::is_always_admitted(request.uri().path()) {
        return next.run(request).await;
    }
    let Ok(place) = room.requests.try_acquire_owned() else { return busy() };
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let taken = Taken::new(Mutex::new(Arc::clone(&room.body_bytes).try_acquire_many_owned(0).ok()));
    // The forms that make a goal, a task or a comment can bring files too.
    let is_a_form = request
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    let path = request.uri().path();
    let of_pages = !path.starts_with("/api/")
        && ["/goals/new", "/issues/new", "/comments"].iter().any(|end| path.ends_with(end));
    let most =
        if is_a_form && (of_pages || path.ends_with("/attachments")) { UPLOAD_BYTES } else { usize::MAX };
    let request = request.map(|body| metered(body, room.body_bytes, Arc::clone(&taken), most));
    let answering = async move {
        let (response, _place) = (next.run(request).await, place);
        taken.lock().is_ok_and(|taken| taken.is_some()).then_some(response)
    };
    // In a task of its own, which keeps the room while the store has the body, even if the client hangs up.
    tokio::spawn(answering.in_current_span()).await.ok().flatten().unwrap_or_else(|| {
        ([(header::CONNECTION, HeaderValue::from_static("close"))], busy()).into_response()
    })
}
