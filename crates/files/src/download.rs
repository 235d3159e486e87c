//! Sending a file. Whatever it holds, it never runs as one of our pages.

use axum::body::Body;
use axum::http::header::{
    ACCEPT_RANGES, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_RANGE,
    CONTENT_SECURITY_POLICY, CONTENT_TYPE, RANGE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use paperclip_core::control::deliverables::file_name;
use paperclip_core::control::{Attachment, Preview};
use paperclip_store::Store;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::content::pieces;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const NOTHING_RUNS: &str = "sandbox; default-src 'none'; frame-ancestors 'self'";
/// Browsers show no PDF under `sandbox`. Their viewers keep its scripts from the page.
const FOR_A_PDF: &str = "default-src 'none'; object-src 'self'; frame-ancestors 'self'";
const PDF: &str = "application/pdf";

pub(crate) fn headers(name: &str, content_type: &str, is_inline: bool) -> [(HeaderName, String); 4] {
    let name = file_name(name);
    let plain = name.replace(|letter: char| !letter.is_ascii() || letter == '%', "_");
    let (way, exact) = (if is_inline { "inline" } else { "attachment" }, utf8_percent_encode(&name, ENCODED));
    [
        (CONTENT_TYPE, content_type.to_owned()),
        (CONTENT_DISPOSITION, format!("{way}; filename=\"{plain}\"; filename*=UTF-8''{exact}")),
        (CONTENT_SECURITY_POLICY, if content_type == PDF { FOR_A_PDF } else { NOTHING_RUNS }.to_owned()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ]
}

pub fn text_download(name: &str, markdown: String) -> Response {
    (headers(name, "text/markdown; charset=utf-8", false), markdown).into_response()
}

/// Only a picture or a PDF is shown in place, unless it is to be saved. `request` may ask for a range.
pub fn download(store: Store, file: &Attachment, request: &HeaderMap, is_to_be_saved: bool) -> Response {
    let kind = file.content_type.as_str();
    let is_inline = !is_to_be_saved
        && matches!(file.preview(), Some(Preview::Image | Preview::Pdf))
        && !kind.contains("svg");
    // Our pages trust scripts and styles from their own server.
    let could_run = ["script", "css", "html"].iter().any(|part| kind.contains(part));
    let described =
        headers(file.file_name(), if could_run { "application/octet-stream" } else { kind }, is_inline);
    let size = u64::from(file.byte_size);
    // A range that is not understood is passed over, and so are several.
    let asked =
        request.get(RANGE).and_then(|range| http_range_header::parse_range_header(range.to_str().ok()?).ok());
    let (status, part) = match asked.filter(|ranges| ranges.len() == 1).map(|ranges| ranges.validate(size)) {
        Some(Ok(ref ranges)) if let Some(range) = ranges.first() => {
            (StatusCode::PARTIAL_CONTENT, *range.start()..range.end() + 1)
        }
        Some(_) => {
            return (StatusCode::RANGE_NOT_SATISFIABLE, [(CONTENT_RANGE, format!("bytes */{size}"))])
                .into_response();
        }
        None => (StatusCode::OK, 0..size),
    };
    let range = (status != StatusCode::OK)
        .then(|| (CONTENT_RANGE, format!("bytes {}-{}/{size}", part.start, part.end - 1)));
    let extent = [
        (ACCEPT_RANGES, "bytes".to_owned()),
        (CONTENT_LENGTH, (part.end - part.start).to_string()),
        (CACHE_CONTROL, "private, max-age=60".to_owned()),
    ];
    let body = Body::from_stream(pieces(store, file.blob_id, part.start as usize..part.end as usize));
    (status, described, extent, AppendHeaders(range), body).into_response()
}
