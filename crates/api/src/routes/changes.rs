//! What a task has changed, and landing it.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use paperclip_core::control::view::{ChangesView, IssueView};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_changes)).routes(routes!(get_patch)).routes(routes!(land_issue))
}

/// Read what a task has changed: its files, their patch, and the result of the project's check.
#[utoipa::path(get, path = "/api/issues/{issue}/changes", responses((status = 200, body = ChangesView)))]
async fn get_changes(call: Call, At(issue): IssueAt) -> Reply<ChangesView> {
    call.read(move |reader| reader.changes(&issue)).await
}

/// Download a task's patch, as `git apply` takes it.
#[utoipa::path(
    get, path = "/api/issues/{issue}/changes/patch", params(PatchQuery),
    responses((status = 200, content_type = "text/x-diff", body = String))
)]
async fn get_patch(
    call: Call,
    At(issue): IssueAt,
    Query(query): Query<PatchQuery>,
) -> Result<impl IntoResponse, Failure> {
    let Json(patch) = call.read(move |reader| reader.patch(&issue, query.path.as_deref())).await?;
    Ok(([(CONTENT_TYPE, "text/x-diff"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], patch))
}

/// Put a finished task in its project's queue to land. Its `stage` says how far it has come.
#[utoipa::path(post, path = "/api/issues/{issue}/land", responses((status = 200, body = IssueView)))]
async fn land_issue(call: Call, At(issue): IssueAt, _: Body<Nothing>) -> Reply<IssueView> {
    call.write(move |writer| writer.land(&issue)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PatchQuery {
    /// Only this file's part.
    path: Option<String>,
}
