//! The two routes that need no token.

use axum::Json;
use axum::extract::State;

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_health)).routes(routes!(get_openapi))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Health {
    status: &'static str,
    version: &'static str,
    deployment_mode: &'static str,
    deployment_exposure: &'static str,
    auth_ready: bool,
    bootstrap_status: &'static str,
}

/// Check that the server and its database answer.
#[utoipa::path(get, path = "/api/health", security(()), responses((status = 200, body = Health)))]
async fn get_health(State(app): State<App>) -> Reply<Health> {
    app.store.ping().await?;
    Ok(Json(Health {
        status: "ok",
        version: env!("CARGO_PKG_VERSION"),
        deployment_mode: "authenticated",
        deployment_exposure: "private",
        auth_ready: true,
        bootstrap_status: "ready",
    }))
}

/// Read this document.
#[utoipa::path(get, path = "/api/openapi.json", security(()), responses((status = 200, body = serde_json::Value)))]
async fn get_openapi() -> Json<utoipa::openapi::OpenApi> {
    Json(crate::document())
}
