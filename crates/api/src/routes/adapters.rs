use axum::Json;
use axum::extract::State;
use paperclip_core::control::agents::adapter::{TrialFields, TrialReport};
use paperclip_core::control::{AdapterType, CompanyId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(test_adapter))
}

/// Try an adapter's settings, and store nothing. A model is asked for one word.
#[utoipa::path(
    post, path = "/api/companies/{company}/adapters/{adapter}/test-environment", request_body = TrialFields,
    params(("adapter" = AdapterType, Path)), responses((status = 200, body = TrialReport))
)]
async fn test_adapter(
    State(app): State<App>,
    call: Call,
    At((company, adapter)): At<(CompanyId, AdapterType)>,
    body: Body<TrialFields>,
) -> Reply<TrialReport> {
    let Json(trial) = call.read(move |reader| reader.trial(Some(company), adapter, &body.input)).await?;
    Ok(Json((app.dispatch.tester)(trial).await))
}
