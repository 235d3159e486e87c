//! What a stored file is: its size, its digest and its text.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use futures_util::stream::try_unfold;
use futures_util::{Stream, TryStreamExt};
use paperclip_core::control::deliverables::{Upload, content_type};
use paperclip_core::control::{Attachment, Blob, BlobId};
use paperclip_store::{Error, Result, Store};
use sha2::{Digest, Sha256};

use crate::pdf;

/// A part of a blob, a chunk at a time. It ends early if the blob does.
pub(crate) fn pieces(
    store: Store,
    blob: BlobId,
    part: Range<usize>,
) -> impl Stream<Item = Result<Vec<u8>>> + Send {
    try_unfold((store, part), move |(store, part)| async move {
        let (number, skipped) = (part.start / Blob::CHUNK_BYTES, part.start % Blob::CHUNK_BYTES);
        let chunk = if part.is_empty() {
            None
        } else {
            store.chunk(blob, number.try_into().unwrap_or(u32::MAX)).await?
        };
        let Some(mut bytes) = chunk.filter(|bytes| bytes.len() > skipped) else {
            return Ok::<_, Error>(None);
        };
        bytes.drain(..skipped);
        bytes.truncate(part.len());
        let rest = part.start + bytes.len()..part.end;
        Ok(Some((bytes, (store, rest))))
    })
}

/// None if it is no text. A file whose type says text and that is not UTF-8 was saved as Windows does it.
fn decode(start: &[u8], is_whole: bool, is_called_text: bool) -> Option<String> {
    let is_utf_8 =
        std::str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none() && !is_whole);
    let usual = if is_utf_8 { Some(UTF_8) } else { is_called_text.then_some(WINDOWS_1252) };
    let (text, ..) = Encoding::for_bom(start).map(|(encoding, _)| encoding).or(usual)?.decode(start);
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}

/// Reads an upload's blob, and fills in the rest.
pub async fn examine(store: &Store, mut upload: Upload) -> Result<Upload> {
    let whole = || pieces(store.clone(), upload.blob, 0..usize::MAX);
    let (mut chunks, mut digest, mut start, mut size) =
        (std::pin::pin!(whole()), Sha256::new(), Vec::new(), 0);
    while let Some(bytes) = chunks.try_next().await? {
        digest.update(&bytes);
        size += bytes.len();
        start.extend_from_slice(&bytes[..bytes.len().min(Attachment::MAX_TEXT_BYTES - start.len())]);
    }
    if start.starts_with(b"%PDF-") {
        let mut text = pdf::text_of(whole()).await;
        upload.is_text_whole = text.as_ref().is_some_and(|text| text.len() <= Attachment::MAX_TEXT_BYTES);
        if let Some(text) = &mut text {
            text.truncate(text.floor_char_boundary(Attachment::MAX_TEXT_BYTES));
        }
        upload.text = text;
    } else {
        upload.is_text_whole = size == start.len();
        let is_called_text = content_type(&upload.name, upload.declared_type.as_deref()).starts_with("text/");
        upload.text = decode(&start, upload.is_text_whole, is_called_text);
    }
    Ok(Upload {
        byte_size: size.try_into().unwrap_or(u32::MAX),
        sha256: hex::encode(digest.finalize()),
        ..upload
    })
}
