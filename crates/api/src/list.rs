//! A list whose rows can each hold megabytes. If it is large, it is loaded in parts, as fast as the client reads.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::StreamExt;
use futures_util::stream::{once, try_unfold};
use paperclip_store::{Error, Page, Reader, Result};
use serde::Serialize;

use crate::call::Call;
use crate::failure::Failure;

/// How much of a list is loaded at a time, unless one row alone is larger.
pub(crate) const PART_BYTES: usize = 4 * 1024 * 1024;

pub(crate) type List = Result<Response, Failure>;

/// How far a list has been sent.
#[derive(Clone, Copy)]
struct Position {
    sent: u32,
    /// How many rows to try next. It doubles until they are too large.
    stride: u32,
}

/// The next rows as JSON, with where to go on. None after the last.
fn next_part<T: Serialize>(
    reader: &mut Reader,
    page: Page,
    Position { sent, stride }: Position,
    rows: &impl Fn(&mut Reader, Page) -> Result<Vec<T>>,
) -> Result<Option<(Vec<u8>, Position)>> {
    let Some(part) = page.part(sent, stride) else { return Ok(None) };
    let loaded = if stride == 1 {
        Some(rows(reader, part)?)
    } else {
        reader.within(PART_BYTES, |reader| rows(reader, part))?
    };
    let Some(loaded) = loaded else {
        return next_part(reader, page, Position { sent, stride: stride / 2 }, rows);
    };
    let mut json = Vec::new();
    for (place, row) in (sent..).zip(&loaded) {
        json.extend((place > 0).then_some(b','));
        serde_json::to_writer(&mut json, row).map_err(|error| Error::Failed(error.to_string()))?;
    }
    let next = Position {
        sent: sent + stride,
        stride: if json.len() < PART_BYTES / 2 { stride * 2 } else { stride },
    };
    Ok((!loaded.is_empty()).then_some((json, next)))
}

impl Call {
    /// The parts of a large list are read at different times, as the pages of any list are.
    pub(crate) async fn list<T: Serialize + Send + 'static>(
        self,
        page: Page,
        rows: impl Fn(&mut Reader, Page) -> Result<Vec<T>> + Clone + Send + 'static,
    ) -> List {
        let all = rows.clone();
        let small = self.clone().read(move |reader| reader.within(PART_BYTES, |reader| all(reader, page)));
        if let Json(Some(small)) = small.await? {
            return Ok((Extension(page), Json(small)).into_response());
        }
        let parts = try_unfold(Position { sent: 0, stride: 1 }, move |position| {
            let (call, rows) = (self.clone(), rows.clone());
            async move {
                call.store.read(call.caller, move |reader| next_part(reader, page, position, &rows)).await
            }
        });
        let bracket = |bracket| once(async move { Ok(vec![bracket]) });
        let body = Body::from_stream(bracket(b'[').chain(parts).chain(bracket(b']')));
        Ok((Extension(page), [(header::CONTENT_TYPE, "application/json")], body).into_response())
    }
}
