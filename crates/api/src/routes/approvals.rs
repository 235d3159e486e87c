use paperclip_core::control::approvals::{Decision, NewApproval, Resubmission};
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::view::IssueRow;
use paperclip_core::control::{
    Approval, ApprovalId, ApprovalRevision, ApprovalStatus, Comment, CompanyId, Verdict,
};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_approvals, create_approval))
        .routes(routes!(get_approval))
        .routes(routes!(approve))
        .routes(routes!(reject))
        .routes(routes!(request_revision))
        .routes(routes!(resubmit))
        .routes(routes!(pass_up))
        .routes(routes!(list_revisions))
        .routes(routes!(list_approval_comments, comment_on_approval))
        .routes(routes!(list_approval_issues))
}

/// List a company's requests, oldest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/approvals", params(ApprovalsQuery),
    responses((status = 200, body = Vec<Approval>))
)]
async fn list_approvals(call: Call, At(company): At<CompanyId>, Query(query): Query<ApprovalsQuery>) -> List {
    let page = Page::new(query.limit, query.offset)?;
    call.list(page, move |reader, page| reader.approvals(company, query.status, page)).await
}

/// Make a request: a strategy, a hire, or any type of your own.
#[utoipa::path(
    post, path = "/api/companies/{company}/approvals", request_body = NewApproval,
    responses((status = 201, body = Approval))
)]
async fn create_approval(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<NewApproval>,
) -> Created<Approval> {
    call.create(body, move |writer, input| writer.create_approval(company, input)).await
}

/// Read a request.
#[utoipa::path(get, path = "/api/approvals/{approval}", responses((status = 200, body = Approval)))]
async fn get_approval(call: Call, At(approval): At<ApprovalId>) -> Reply<Approval> {
    call.read(move |reader| reader.approval(approval)).await
}

/// Grant a request.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/approve", request_body = Decision,
    responses((status = 200, body = Approval))
)]
async fn approve(call: Call, At(approval): At<ApprovalId>, body: Body<Decision>) -> Reply<Approval> {
    call.write(move |writer| writer.decide(approval, Verdict::Approve, body.input)).await
}

/// Refuse a request.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/reject", request_body = Decision,
    responses((status = 200, body = Approval))
)]
async fn reject(call: Call, At(approval): At<ApprovalId>, body: Body<Decision>) -> Reply<Approval> {
    call.write(move |writer| writer.decide(approval, Verdict::Reject, body.input)).await
}

/// Send a request back, with a note.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/request-revision", request_body = Decision,
    responses((status = 200, body = Approval))
)]
async fn request_revision(call: Call, At(approval): At<ApprovalId>, body: Body<Decision>) -> Reply<Approval> {
    call.write(move |writer| writer.decide(approval, Verdict::RequestRevision, body.input)).await
}

/// Submit the next revision of a request that was sent back.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/resubmit", request_body = Resubmission,
    responses((status = 200, body = Approval))
)]
async fn resubmit(call: Call, At(approval): At<ApprovalId>, body: Body<Resubmission>) -> Reply<Approval> {
    call.write(move |writer| writer.resubmit(approval, body.input)).await
}

/// Pass a review up to the next reviewer, with a note.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/escalate", request_body = Decision,
    responses((status = 200, body = Approval))
)]
async fn pass_up(call: Call, At(approval): At<ApprovalId>, body: Body<Decision>) -> Reply<Approval> {
    call.write(move |writer| writer.pass_up(approval, body.input)).await
}

/// List every round of a request, oldest first.
#[utoipa::path(
    get, path = "/api/approvals/{approval}/revisions", params(Paging),
    responses((status = 200, body = Vec<ApprovalRevision>))
)]
async fn list_revisions(call: Call, At(approval): At<ApprovalId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.approval_revisions(approval, page)).await
}

/// List a request's comments, oldest first.
#[utoipa::path(
    get, path = "/api/approvals/{approval}/comments", params(Paging),
    responses((status = 200, body = Vec<Comment>))
)]
async fn list_approval_comments(call: Call, At(approval): At<ApprovalId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.approval_comments(approval, page)).await
}

/// Comment on a request.
#[utoipa::path(
    post, path = "/api/approvals/{approval}/comments", request_body = NewComment,
    responses((status = 201, body = Comment))
)]
async fn comment_on_approval(
    call: Call,
    At(approval): At<ApprovalId>,
    body: Body<NewComment>,
) -> Created<Comment> {
    call.create(body, move |writer, input| writer.comment_on_approval(approval, input)).await
}

/// List the tasks that are linked to a request.
#[utoipa::path(
    get, path = "/api/approvals/{approval}/issues",
    responses((status = 200, body = Vec<IssueRow>))
)]
async fn list_approval_issues(call: Call, At(approval): At<ApprovalId>) -> Reply<Vec<IssueRow>> {
    call.read(move |reader| reader.approval_issues(approval)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ApprovalsQuery {
    status: Option<ApprovalStatus>,
    limit: Option<u32>,
    offset: Option<u32>,
}
