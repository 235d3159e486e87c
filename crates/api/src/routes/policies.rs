use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::{CompanyId, Policy, PolicyId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_policies, create_policy))
        .routes(routes!(update_policy, delete_policy))
}

/// List a company's approval policies, oldest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/approval-policies",
    responses((status = 200, body = Vec<Policy>))
)]
async fn list_policies(call: Call, At(company): At<CompanyId>) -> Reply<Vec<Policy>> {
    call.read(move |reader| reader.policies(company)).await
}

/// Add an approval policy. Its conditions are checked now.
#[utoipa::path(
    post, path = "/api/companies/{company}/approval-policies", request_body = PolicyFields,
    responses((status = 201, body = Policy))
)]
async fn create_policy(call: Call, At(company): At<CompanyId>, body: Body<PolicyFields>) -> Created<Policy> {
    call.create(body, move |writer, input| writer.create_policy(company, input)).await
}

/// Change an approval policy.
#[utoipa::path(
    patch, path = "/api/approval-policies/{policy}", request_body = PolicyFields,
    responses((status = 200, body = Policy))
)]
async fn update_policy(call: Call, At(policy): At<PolicyId>, body: Body<PolicyFields>) -> Reply<Policy> {
    call.write(move |writer| writer.update_policy(policy, body.input)).await
}

/// Delete an approval policy. Requests that it opened stay.
#[utoipa::path(delete, path = "/api/approval-policies/{policy}", responses((status = 200, body = Done)))]
async fn delete_policy(call: Call, At(policy): At<PolicyId>) -> Reply<Done> {
    call.write(move |writer| writer.delete_policy(policy).map(Done::from)).await
}
