use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use paperclip_core::control::view::AttachmentView;
use paperclip_core::control::{AttachmentId, CommentId, Decided, Refusal, excerpt};
use paperclip_store::{Idempotency, Writer};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_issue_attachments))
        .routes(routes!(attach_to_issue))
        .routes(routes!(list_goal_attachments, attach_to_goal))
        .routes(routes!(list_company_attachments, attach_to_company))
        .routes(routes!(get_attachment, delete_attachment))
        .routes(routes!(get_attachment_content))
}

/// Only for the OpenAPI document.
#[derive(ToSchema)]
#[schema(rename_all = "camelCase")]
#[allow(dead_code)]
struct UploadForm {
    /// At most 100 MiB.
    #[schema(format = Binary, content_media_type = "application/octet-stream")]
    file: String,
    /// On a task: the comment that it belongs to.
    issue_comment_id: Option<CommentId>,
}

async fn list(call: Call, at: OwnerAt, page: Page) -> Reply<Vec<AttachmentView>> {
    call.read(move |reader| {
        let owner = at.owner(reader)?;
        Ok(reader.attachments(owner, page)?.into_iter().map(Into::into).collect())
    })
    .await
}

fn comment_in(fields: &[(String, String)]) -> Decided<Option<CommentId>> {
    let mut comment = None;
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        if name != "issueCommentId" {
            return Err(Refusal::field(
                &excerpt(name, 100),
                "is no field of an upload. Send a file as `file`, with a filename.",
            ));
        }
        comment =
            Some(value.trim().parse().map_err(|_| Refusal::field(name, "must be the id of a comment."))?);
    }
    Ok(comment)
}

async fn upload(call: Call, at: OwnerAt, request: Request) -> Created<AttachmentView> {
    let key = request
        .headers()
        .get("idempotency-key")
        .map(|key| format!("{} {}", request.uri(), String::from_utf8_lossy(key.as_bytes())));
    let Json(owner) = call.clone().read(move |reader| at.owner(reader)).await?;
    let mut received = paperclip_files::receive(&call.store, &call.caller, owner, request).await?;
    let (comment, files) = (comment_in(&received.fields), std::mem::take(&mut received.files));
    let attach = move |writer: &mut Writer| {
        let (comment, [upload]) = (
            comment?,
            <[_; 1]>::try_from(files).map_err(|_| Refusal::field("file", "must be exactly one file."))?,
        );
        let once = key.map(|key| Idempotency { key, request: format!("{} {}", upload.sha256, upload.name) });
        let file = writer.with_idempotency(once).attach(owner, upload)?;
        Ok(comment
            .map(|comment| writer.attach_to_comment(&file, comment))
            .transpose()?
            .unwrap_or(file)
            .into())
    };
    let attached = call.write(attach).await;
    received.clean_up().await;
    Ok((StatusCode::CREATED, attached?))
}

/// List a task's attachments, newest first.
#[utoipa::path(get, path = "/api/issues/{issue}/attachments", params(Paging), responses((status = 200, body = Vec<AttachmentView>)))]
async fn list_issue_attachments(
    call: Call,
    At(at): At<OwnerAt>,
    PageOf(page): PageOf,
) -> Reply<Vec<AttachmentView>> {
    list(call, at, page).await
}

/// Attach a file to a task. This wakes nobody.
#[utoipa::path(post, path = "/api/companies/{company}/issues/{issue}/attachments", request_body(content = UploadForm, content_type = "multipart/form-data"), responses((status = 201, body = AttachmentView)))]
async fn attach_to_issue(call: Call, At(at): At<OwnerAt>, request: Request) -> Created<AttachmentView> {
    upload(call, at, request).await
}

/// List a goal's attachments, newest first.
#[utoipa::path(get, path = "/api/goals/{goal}/attachments", params(Paging), responses((status = 200, body = Vec<AttachmentView>)))]
async fn list_goal_attachments(
    call: Call,
    At(at): At<OwnerAt>,
    PageOf(page): PageOf,
) -> Reply<Vec<AttachmentView>> {
    list(call, at, page).await
}

/// Attach a file to a goal.
#[utoipa::path(post, path = "/api/goals/{goal}/attachments", request_body(content = UploadForm, content_type = "multipart/form-data"), responses((status = 201, body = AttachmentView)))]
async fn attach_to_goal(call: Call, At(at): At<OwnerAt>, request: Request) -> Created<AttachmentView> {
    upload(call, at, request).await
}

/// List a company's attachments, newest first.
#[utoipa::path(get, path = "/api/companies/{company}/attachments", params(Paging), responses((status = 200, body = Vec<AttachmentView>)))]
async fn list_company_attachments(
    call: Call,
    At(at): At<OwnerAt>,
    PageOf(page): PageOf,
) -> Reply<Vec<AttachmentView>> {
    list(call, at, page).await
}

/// Attach a file to a company. Every run is given it.
#[utoipa::path(post, path = "/api/companies/{company}/attachments", request_body(content = UploadForm, content_type = "multipart/form-data"), responses((status = 201, body = AttachmentView)))]
async fn attach_to_company(call: Call, At(at): At<OwnerAt>, request: Request) -> Created<AttachmentView> {
    upload(call, at, request).await
}

/// Read an attachment's record.
#[utoipa::path(get, path = "/api/attachments/{attachment}", responses((status = 200, body = AttachmentView)))]
async fn get_attachment(call: Call, At(id): At<AttachmentId>) -> Reply<AttachmentView> {
    call.read(move |reader| Ok(reader.attachment(id)?.into())).await
}

/// Delete an attachment.
#[utoipa::path(delete, path = "/api/attachments/{attachment}", responses((status = 200, body = Done)))]
async fn delete_attachment(call: Call, At(id): At<AttachmentId>) -> Reply<Done> {
    let store = call.store.clone();
    let Json(file) = call.write(move |writer| writer.delete_attachment(id)).await?;
    // If this fails, its bytes are pruned within the hour.
    store.discard(file.blob_id).await.ok();
    Ok(Json(().into()))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ContentQuery {
    /// With `1`, a browser saves even a picture or a PDF.
    download: Option<String>,
}

/// Download an attachment, or the part of it that `Range` names.
#[utoipa::path(get, path = "/api/attachments/{attachment}/content", params(ContentQuery), responses((status = 200, content_type = "*/*", body = String), (status = 206), (status = 416)))]
async fn get_attachment_content(
    call: Call,
    At(id): At<AttachmentId>,
    Query(query): Query<ContentQuery>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let Json(file) = call.clone().read(move |reader| reader.attachment(id)).await?;
    let is_to_be_saved = query.download.is_some_and(|flag| flag != "0" && flag != "false");
    Ok(paperclip_files::download(call.store, &file, &headers, is_to_be_saved))
}
