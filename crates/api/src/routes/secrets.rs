use paperclip_core::control::secrets::{NewSecret, Rotation, SecretFields};
use paperclip_core::control::view::SecretView;
use paperclip_core::control::{CompanyId, SecretId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_secrets, create_secret))
        .routes(routes!(update_secret, delete_secret))
        .routes(routes!(rotate_secret))
        .routes(routes!(get_signing_secret))
}

/// List a company's secrets, without their values.
#[utoipa::path(get, path = "/api/companies/{company}/secrets", responses((status = 200, body = Vec<SecretView>)))]
async fn list_secrets(call: Call, At(company): At<CompanyId>) -> Reply<Vec<SecretView>> {
    call.read(move |reader| reader.secrets(company)).await
}

/// Add a secret. No route shows its value again.
#[utoipa::path(
    post, path = "/api/companies/{company}/secrets", request_body = NewSecret,
    responses((status = 201, body = SecretView))
)]
async fn create_secret(call: Call, At(company): At<CompanyId>, body: Body<NewSecret>) -> Created<SecretView> {
    call.create(body, move |writer, input| writer.create_secret(company, input)).await
}

/// Rename or describe a secret.
#[utoipa::path(
    patch, path = "/api/secrets/{secret}", request_body = SecretFields,
    responses((status = 200, body = SecretView))
)]
async fn update_secret(call: Call, At(secret): At<SecretId>, body: Body<SecretFields>) -> Reply<SecretView> {
    call.write(move |writer| writer.update_secret(secret, body.input)).await
}

/// Give a secret a new value, for the runs that start from now on.
#[utoipa::path(
    post, path = "/api/secrets/{secret}/rotate", request_body = Rotation,
    responses((status = 200, body = SecretView))
)]
async fn rotate_secret(call: Call, At(secret): At<SecretId>, body: Body<Rotation>) -> Reply<SecretView> {
    call.write(move |writer| writer.rotate_secret(secret, &body.input)).await
}

/// Delete a secret. The agents that require it start no more runs.
#[utoipa::path(delete, path = "/api/secrets/{secret}", responses((status = 200, body = Done)))]
async fn delete_secret(call: Call, At(secret): At<SecretId>) -> Reply<Done> {
    call.write(move |writer| writer.delete_secret(secret).map(Done::from)).await
}

/// Read what an `http` agent's calls are signed with, unless it has a `signingSecret`.
#[utoipa::path(get, path = "/api/agents/{agent}/signing-secret", responses((status = 200, body = SigningSecret)))]
async fn get_signing_secret(call: Call, agent: AgentAt) -> Reply<SigningSecret> {
    call.read(move |reader| {
        agent.id(reader).and_then(|id| reader.signing_secret(id)).map(|secret| SigningSecret { secret })
    })
    .await
}

#[derive(Serialize, ToSchema)]
struct SigningSecret {
    secret: String,
}
