//! The `Link` header of a list that goes on beyond its limit.

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use paperclip_store::Page;
use serde::de::IgnoredAny;
use url::form_urlencoded::{Serializer, parse};

fn number(uri: &Uri, name: &str) -> Option<u32> {
    parse(uri.query()?.as_bytes()).find(|(key, _)| key == name)?.1.parse().ok()
}

/// The address of the `limit` rows after those that `uri` has `shown`.
fn following(uri: &Uri, shown: u32, limit: u32) -> String {
    // A transcript's entries are numbered from 1, with no gaps.
    let cursor = if uri.path().ends_with("/events") { "afterSeq" } else { "offset" };
    let start = number(uri, cursor).unwrap_or(0).saturating_add(shown);
    let kept =
        parse(uri.query().unwrap_or_default().as_bytes()).filter(|(key, _)| key != cursor && key != "limit");
    let mut query = Serializer::new(String::new());
    query.extend_pairs(kept).append_pair("limit", &limit.to_string()).append_pair(cursor, &start.to_string());
    format!("{}?{}", uri.path(), query.finish())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    NoList,
    Rows(usize),
    /// It is sent in parts, so its rows cannot be counted here.
    Large,
}

/// The response again, with its length.
async fn counted(response: Response) -> (Response, Length) {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let is_a_file = response.headers().contains_key(header::CONTENT_DISPOSITION);
    if !is_json || is_a_file || response.status() != StatusCode::OK {
        return (response, Length::NoList);
    }
    if response.body().size_hint().exact().is_none() {
        return (response, Length::Large);
    }
    let (parts, body) = response.into_parts();
    // JSON is made whole in memory, so reading it cannot fail.
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let length = serde_json::from_slice::<Vec<IgnoredAny>>(&bytes)
        .map_or(Length::NoList, |rows| Length::Rows(rows.len()));
    (Response::from_parts(parts, bytes.into()), length)
}

/// Asks for one more row of a full list, so that no route has to know of this.
pub(crate) async fn link(request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let (uri, mut probe) = (head.uri.clone(), head.clone());

    let (mut response, length) = counted(next.clone().run(Request::from_parts(head, body)).await).await;
    // A route may have a default of its own.
    let own = response.extensions().get::<Page>().map(|page| page.limit());
    let limit = own.or(number(&uri, "limit")).unwrap_or(Page::DEFAULT);
    if [Length::Large, Length::Rows(limit as usize)].contains(&length)
        && let Ok(one_more) = following(&uri, limit, 1).parse()
        && let Ok(link) = HeaderValue::from_str(&format!("<{}>; rel=\"next\"", following(&uri, limit, limit)))
    {
        probe.uri = one_more;
        let (_, more) = counted(next.run(Request::from_parts(probe, Body::empty())).await).await;
        if [Length::Large, Length::Rows(1)].contains(&more) {
            response.headers_mut().insert(header::LINK, link);
        }
    }
    response
}
