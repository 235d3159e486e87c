use paperclip_core::control::KeyId;
use paperclip_core::control::view::{WorkerTokenView, WorkerView};
use paperclip_core::control::workers::NewWorkerToken;

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_workers))
        .routes(routes!(list_worker_tokens, create_worker_token))
        .routes(routes!(revoke_worker_token))
}

/// List the workers, with their pools and the adapters that are ready there.
#[utoipa::path(get, path = "/api/workers", responses((status = 200, body = Vec<WorkerView>)))]
async fn list_workers(call: Call) -> Reply<Vec<WorkerView>> {
    call.read(move |reader| reader.workers()).await
}

/// List the workers' tokens, the revoked ones too.
#[utoipa::path(get, path = "/api/worker-tokens", params(Paging), responses((status = 200, body = Vec<WorkerTokenView>)))]
async fn list_worker_tokens(call: Call, PageOf(page): PageOf) -> Reply<Vec<WorkerTokenView>> {
    call.read(move |reader| reader.worker_tokens(page)).await
}

/// Make a token with which a worker needs no database and no key. It is shown once.
#[utoipa::path(
    post, path = "/api/worker-tokens", request_body = NewWorkerToken,
    responses((status = 201, body = WorkerTokenView))
)]
async fn create_worker_token(call: Call, body: Body<NewWorkerToken>) -> Created<WorkerTokenView> {
    call.create(body, move |writer, input| writer.create_worker_token(&input)).await
}

/// Revoke a worker token. Its workers stop, and their work is queued again.
#[utoipa::path(delete, path = "/api/worker-tokens/{token}", responses((status = 200, body = Done)))]
async fn revoke_worker_token(call: Call, At(token): At<KeyId>) -> Reply<Done> {
    call.write(move |writer| writer.revoke_worker_token(token).map(Done::from)).await
}
