//! A task's documents, and the company's own, which are its memory. Both have the same routes.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use paperclip_core::control::deliverables::DocumentFields;
use paperclip_core::control::view::DocumentView;
use paperclip_core::control::{DocumentRevision, Refusal};
use similar::TextDiff;

use super::prelude::*;

/// Beyond this, a diff is still right, and only coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);

pub(super) fn routes() -> OpenApiRouter<App> {
    of_issues::routes().merge(of_companies::routes())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DiffQuery {
    /// A revision's number. By default, the one before `to`.
    from: Option<u32>,
    /// By default, the latest.
    to: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct RevisionDiff {
    /// 0 stands for no text.
    from: u32,
    to: u32,
    /// In the unified format.
    patch: String,
}

async fn put(call: Call, at: OwnerAt, body: Body<DocumentFields>) -> Created<DocumentView> {
    let written = call.write(move |writer| {
        let owner = at.owner(writer)?;
        writer.with_idempotency(body.idempotency).write_document(owner, &at.key, body.input)
    });
    let written = written.await?;
    Ok((
        if written.document.latest_revision_number == 1 { StatusCode::CREATED } else { StatusCode::OK },
        written,
    ))
}

async fn diff(call: Call, at: OwnerAt, query: DiffQuery) -> Reply<RevisionDiff> {
    call.read(move |reader| {
        let id = at.document(reader)?;
        let to = query
            .to
            .map_or_else(|| reader.document_record(id).map(|document| document.latest_revision_number), Ok)?;
        let from = query.from.unwrap_or(to.saturating_sub(1));
        let old = if from == 0 { String::new() } else { reader.revision(id, from)?.body };
        let new = reader.revision(id, to)?.body;
        let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
        let patch =
            lines.unified_diff().header(&format!("revision {from}"), &format!("revision {to}")).to_string();
        Ok(RevisionDiff { from, to, patch })
    })
    .await
}

macro_rules! document_routes {
    ($module:ident, $base:literal, $owner:literal) => {
        mod $module {
            use super::*;

            pub(super) fn routes() -> OpenApiRouter<App> {
                OpenApiRouter::new()
                    .routes(routes!(list))
                    .routes(routes!(get, put, delete))
                    .routes(routes!(revisions))
                    .routes(routes!(diff))
                    .routes(routes!(restore))
                    .routes(routes!(lock))
                    .routes(routes!(unlock))
            }

            /// List the documents, the latest to change first.
            #[utoipa::path(get, path = concat!($base, "/documents"), operation_id = concat!("list_", $owner, "_documents"),
                params(Paging), responses((status = 200, body = Vec<DocumentView>)))]
            async fn list(call: Call, At(at): At<OwnerAt>, PageOf(page): PageOf) -> List {
                call.list(page, move |reader, page| {
                    let documents = at.owner(reader).and_then(|owner| reader.documents(owner, page))?;
                    documents.iter().map(|document| reader.document(document.id)).collect()
                })
                .await
            }

            /// Read a document.
            #[utoipa::path(get, path = concat!($base, "/documents/{key}"), operation_id = concat!("get_", $owner, "_document"),
                responses((status = 200, body = DocumentView)))]
            async fn get(call: Call, At(at): At<OwnerAt>) -> Reply<DocumentView> {
                call.read(move |reader| at.document(reader).and_then(|id| reader.document(id))).await
            }

            /// Create a document, or add a revision. An edit of any revision but the latest is refused.
            #[utoipa::path(put, path = concat!($base, "/documents/{key}"), operation_id = concat!("put_", $owner, "_document"),
                request_body = DocumentFields, responses((status = 200, body = DocumentView), (status = 201, body = DocumentView)))]
            async fn put(call: Call, At(at): At<OwnerAt>, body: Body<DocumentFields>) -> Created<DocumentView> {
                super::put(call, at, body).await
            }

            /// Delete a document with all its revisions.
            #[utoipa::path(delete, path = concat!($base, "/documents/{key}"), operation_id = concat!("delete_", $owner, "_document"),
                responses((status = 200, body = Done)))]
            async fn delete(call: Call, At(at): At<OwnerAt>) -> Reply<Done> {
                let _: Json<_> = call.write(move |writer| at.document(writer).and_then(|id| writer.delete_document(id))).await?;
                Ok(Json(().into()))
            }

            /// List a document's revisions, newest first.
            #[utoipa::path(get, path = concat!($base, "/documents/{key}/revisions"), operation_id = concat!("list_", $owner, "_revisions"),
                params(Paging), responses((status = 200, body = Vec<DocumentRevision>)))]
            async fn revisions(call: Call, At(at): At<OwnerAt>, PageOf(page): PageOf) -> List {
                call.list(page, move |reader, page| at.document(reader).and_then(|id| reader.revisions(id, page))).await
            }

            /// Compare two revisions.
            #[utoipa::path(get, path = concat!($base, "/documents/{key}/diff"), operation_id = concat!("diff_", $owner, "_document"),
                params(DiffQuery), responses((status = 200, body = RevisionDiff)))]
            async fn diff(call: Call, At(at): At<OwnerAt>, Query(query): Query<DiffQuery>) -> Reply<RevisionDiff> {
                super::diff(call, at, query).await
            }

            /// Make an earlier revision's text the latest, as a new revision.
            #[utoipa::path(post, path = concat!($base, "/documents/{key}/revisions/{revision}/restore"),
                operation_id = concat!("restore_", $owner, "_revision"), responses((status = 200, body = DocumentView)))]
            async fn restore(call: Call, At(at): At<OwnerAt>, _: Body<Nothing>) -> Reply<DocumentView> {
                let revision = at.revision.ok_or_else(|| Refusal::not_found("revision"))?;
                call.write(move |writer| at.document(writer).and_then(|id| writer.restore_revision(id, revision))).await
            }

            /// Lock a document. An agent's change then becomes a new document beside it.
            #[utoipa::path(post, path = concat!($base, "/documents/{key}/lock"), operation_id = concat!("lock_", $owner, "_document"),
                responses((status = 200, body = DocumentView)))]
            async fn lock(call: Call, At(at): At<OwnerAt>, _: Body<Nothing>) -> Reply<DocumentView> {
                call.write(move |writer| at.document(writer).and_then(|id| writer.lock_document(id, true))).await
            }

            /// Unlock a document.
            #[utoipa::path(post, path = concat!($base, "/documents/{key}/unlock"), operation_id = concat!("unlock_", $owner, "_document"),
                responses((status = 200, body = DocumentView)))]
            async fn unlock(call: Call, At(at): At<OwnerAt>, _: Body<Nothing>) -> Reply<DocumentView> {
                call.write(move |writer| at.document(writer).and_then(|id| writer.lock_document(id, false))).await
            }
        }
    };
}

document_routes!(of_issues, "/api/issues/{issue}", "issue");
document_routes!(of_companies, "/api/companies/{company}", "company");
