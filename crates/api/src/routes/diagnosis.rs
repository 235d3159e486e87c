use paperclip_core::control::approvals::EscalationPath;
use paperclip_core::control::diagnosis::{Finding, OrgChanges, Preview, Why};
use paperclip_core::control::{ApprovalType, Cents, CompanyId, GoalId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(preview_cancelling_goal))
        .routes(routes!(preview_cancelling_issue))
        .routes(routes!(get_why))
        .routes(routes!(get_diagnosis))
        .routes(routes!(preview_org))
        .routes(routes!(get_escalation_path))
}

/// Ask why a task is not moving.
#[utoipa::path(get, path = "/api/issues/{issue}/why", responses((status = 200, body = Why)))]
async fn get_why(call: Call, At(issue): IssueAt) -> Reply<Why> {
    call.read(move |reader| reader.why(&issue)).await
}

/// List what needs the board, one finding for each root cause, the gravest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/diagnosis", params(Paging),
    responses((status = 200, body = Vec<Finding>))
)]
async fn get_diagnosis(call: Call, At(company): At<CompanyId>, PageOf(page): PageOf) -> Reply<Vec<Finding>> {
    call.read(move |reader| reader.diagnosis(company, page)).await
}

/// See what changes to the org would do, without making them.
#[utoipa::path(
    post, path = "/api/companies/{company}/org/preview", request_body = OrgChanges,
    responses((status = 200, body = Preview))
)]
async fn preview_org(call: Call, At(company): At<CompanyId>, body: Body<OrgChanges>) -> Reply<Preview> {
    call.rehearse(move |writer| writer.preview(company, &body.input)).await
}

/// See where an agent's request would go now.
#[utoipa::path(
    get, path = "/api/agents/{agent}/escalation-path", params(PathQuery),
    responses((status = 200, body = EscalationPath))
)]
async fn get_escalation_path(
    call: Call,
    agent: AgentAt,
    Query(query): Query<PathQuery>,
) -> Reply<EscalationPath> {
    let (kind, amount) =
        (query.kind.unwrap_or(ApprovalType::Escalation), query.amount_cents.unwrap_or_default());
    call.read(move |reader| agent.id(reader).and_then(|id| reader.escalation_path(id, &kind, amount))).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PathQuery {
    /// The type of the request, for the policies. By default `escalation`.
    #[serde(rename = "type")]
    #[param(value_type = Option<String>)]
    kind: Option<ApprovalType>,
    #[param(value_type = Option<f64>)]
    amount_cents: Option<Cents>,
    #[serde(rename = "companyId")]
    #[param(ignore)]
    _company: Option<CompanyId>,
}

/// See what cancelling a goal would stop.
#[utoipa::path(post, path = "/api/goals/{goal}/cancel/preview", responses((status = 200, body = Preview)))]
async fn preview_cancelling_goal(call: Call, At(goal): At<GoalId>, _: Body<Nothing>) -> Reply<Preview> {
    call.rehearse(move |writer| writer.preview_cancelling_goal(goal)).await
}

/// See what cancelling a task would stop.
#[utoipa::path(post, path = "/api/issues/{issue}/cancel/preview", responses((status = 200, body = Preview)))]
async fn preview_cancelling_issue(call: Call, At(issue): IssueAt, _: Body<Nothing>) -> Reply<Preview> {
    call.rehearse(move |writer| writer.preview_cancelling_issue(&issue)).await
}
