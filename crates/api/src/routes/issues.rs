use paperclip_core::control::approvals::EscalationInput;
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::issues::{CheckoutFields, IssueFields};
use paperclip_core::control::view::{EditedIssue, HeartbeatContext, IssueRow, IssueView, RunView};
use paperclip_core::control::{
    Activity, Approval, Comment, CommentId, CompanyId, Decided, EarlierResult, GoalId, IssueId, ProjectId,
    Refusal, Timestamp,
};
use paperclip_store::{CommentFilter, IssueFilter};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_earlier_results))
        .routes(routes!(list_issues, create_issue))
        .routes(routes!(create_child))
        .routes(routes!(get_issue, update_issue, delete_issue))
        .routes(routes!(checkout_issue))
        .routes(routes!(release_issue))
        .routes(routes!(escalate_issue))
        .routes(routes!(list_issue_comments, comment_on_issue))
        .routes(routes!(get_heartbeat_context))
        .routes(routes!(list_issue_approvals))
        .routes(routes!(list_issue_activity))
        .routes(routes!(list_issue_runs))
}

/// List a company's tasks, newest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/issues", params(IssuesQuery),
    responses((status = 200, body = Vec<IssueRow>))
)]
async fn list_issues(call: Call, At(company): At<CompanyId>, Query(query): Query<IssuesQuery>) -> List {
    let page = Page::new(query.limit, query.offset)?;
    let filter = query.filter()?;
    call.list(page, move |reader, page| reader.issues(company, &filter, page)).await
}

/// Create a task.
#[utoipa::path(
    post, path = "/api/companies/{company}/issues", request_body = IssueFields,
    responses((status = 201, body = IssueRow))
)]
async fn create_issue(call: Call, At(company): At<CompanyId>, body: Body<IssueFields>) -> Created<IssueRow> {
    call.create(body, move |writer, input| writer.create_issue(company, input)).await
}

/// Create a task beneath this one.
#[utoipa::path(
    post, path = "/api/issues/{issue}/children", request_body = IssueFields,
    responses((status = 201, body = IssueRow))
)]
async fn create_child(call: Call, At(issue): IssueAt, body: Body<IssueFields>) -> Created<IssueRow> {
    call.create(body, move |writer, input| writer.create_child(&issue, input)).await
}

/// Read a task, with its ancestors, goal and blockers.
#[utoipa::path(get, path = "/api/issues/{issue}", responses((status = 200, body = IssueView)))]
async fn get_issue(call: Call, At(issue): IssueAt) -> Reply<IssueView> {
    call.read(move |reader| reader.issue(&issue)).await
}

/// Change a task: resolve, reassign, block, cancel or reopen it.
#[utoipa::path(
    patch, path = "/api/issues/{issue}", request_body = IssueFields,
    responses((status = 200, body = EditedIssue))
)]
async fn update_issue(call: Call, At(issue): IssueAt, body: Body<IssueFields>) -> Reply<EditedIssue> {
    call.write(move |writer| writer.update_issue(&issue, body.input)).await
}

/// Delete a task that has no children.
#[utoipa::path(delete, path = "/api/issues/{issue}", responses((status = 200, body = IssueRow)))]
async fn delete_issue(call: Call, At(issue): IssueAt) -> Reply<IssueRow> {
    call.write(move |writer| writer.delete_issue(&issue)).await
}

/// Take a task and mark it in progress, atomically.
#[utoipa::path(
    post, path = "/api/issues/{issue}/checkout", request_body = CheckoutFields,
    responses((status = 200, body = IssueView))
)]
async fn checkout_issue(call: Call, At(issue): IssueAt, body: Body<CheckoutFields>) -> Reply<IssueView> {
    call.write(move |writer| writer.checkout(&issue, &body.input)).await
}

/// Put a task back to `todo`, with no assignee.
#[utoipa::path(post, path = "/api/issues/{issue}/release", responses((status = 200, body = IssueView)))]
async fn release_issue(call: Call, At(issue): IssueAt, _: Body<Nothing>) -> Reply<IssueView> {
    call.write(move |writer| writer.release(&issue)).await
}

/// Block a task, and ask the manager or the board about it.
#[utoipa::path(
    post, path = "/api/issues/{issue}/escalate", request_body = EscalationInput,
    responses((status = 201, body = Approval))
)]
async fn escalate_issue(call: Call, At(issue): IssueAt, body: Body<EscalationInput>) -> Created<Approval> {
    call.create(body, move |writer, input| writer.escalate_issue(&issue, input)).await
}

/// List a task's comments.
#[utoipa::path(
    get, path = "/api/issues/{issue}/comments", params(CommentsQuery),
    responses((status = 200, body = Vec<Comment>))
)]
async fn list_issue_comments(call: Call, At(issue): IssueAt, Query(query): Query<CommentsQuery>) -> List {
    let page = Page::new(query.limit, query.offset)?;
    let filter = CommentFilter { oldest_first: matches!(query.order, Some(Order::Asc)), after: query.after };
    call.list(page, move |reader, page| reader.issue_comments(&issue, filter, page)).await
}

/// Comment on a task. This wakes its assignee and each `@name`.
#[utoipa::path(
    post, path = "/api/issues/{issue}/comments", request_body = NewComment,
    responses((status = 201, body = Comment))
)]
async fn comment_on_issue(call: Call, At(issue): IssueAt, body: Body<NewComment>) -> Created<Comment> {
    call.create(body, move |writer, input| writer.comment_on_issue(&issue, input)).await
}

/// Read a task together with the state of its comments.
#[utoipa::path(
    get, path = "/api/issues/{issue}/heartbeat-context",
    responses((status = 200, body = HeartbeatContext))
)]
async fn get_heartbeat_context(call: Call, At(issue): IssueAt) -> Reply<HeartbeatContext> {
    call.read(move |reader| reader.heartbeat_context(&issue)).await
}

/// List the requests that are linked to a task.
#[utoipa::path(
    get, path = "/api/issues/{issue}/approvals", params(Paging),
    responses((status = 200, body = Vec<Approval>))
)]
async fn list_issue_approvals(call: Call, At(issue): IssueAt, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.issue_approvals(&issue, page)).await
}

/// List the changes to a task, newest first.
#[utoipa::path(
    get, path = "/api/issues/{issue}/activity", params(Paging),
    responses((status = 200, body = Vec<Activity>))
)]
async fn list_issue_activity(call: Call, At(issue): IssueAt, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.issue_activity(&issue, page)).await
}

/// List the runs about a task, newest first.
#[utoipa::path(
    get, path = "/api/issues/{issue}/runs", params(Paging),
    responses((status = 200, body = Vec<RunView>))
)]
async fn list_issue_runs(call: Call, At(issue): IssueAt, PageOf(page): PageOf) -> Reply<Vec<RunView>> {
    call.read(move |reader| reader.issue_runs(&issue, page)).await
}

/// List the results that a task had before its present one, newest first.
#[utoipa::path(
    get, path = "/api/issues/{issue}/earlier-results", params(Paging),
    responses((status = 200, body = Vec<EarlierResult>))
)]
async fn list_earlier_results(call: Call, At(issue): IssueAt, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.earlier_results(&issue, page)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct IssuesQuery {
    /// One or more, separated by commas.
    status: Option<String>,
    /// An id, or `null` for unassigned tasks.
    assignee_agent_id: Option<String>,
    parent_id: Option<IssueId>,
    descendant_of: Option<IssueId>,
    goal_id: Option<GoalId>,
    project_id: Option<ProjectId>,
    updated_since: Option<Timestamp>,
    /// One or more, separated by commas.
    priority: Option<String>,
    /// Only those that stand still until the board acts.
    stalled: Option<bool>,
    /// Words of the task or its comments, or any part of its identifier, title or description. `search` is faster.
    q: Option<String>,
    limit: Option<u32>,
    offset: Option<u32>,
}

impl IssuesQuery {
    fn filter(self) -> Decided<IssueFilter> {
        let not_an_id =
            |_| Refusal::invalid("invalid_filter", "`assigneeAgentId` must be an agent's id, or `null`.");
        let assignee = self.assignee_agent_id.map(|id| (id != "null").then(|| id.parse()).transpose());
        Ok(IssueFilter {
            statuses: list_of("status", self.status)?,
            priorities: list_of("priority", self.priority)?,
            stalled: self.stalled.unwrap_or(false),
            within_words: true,
            assignee: assignee.transpose().map_err(not_an_id)?,
            parent: self.parent_id,
            descendant_of: self.descendant_of,
            goal: self.goal_id,
            project: self.project_id,
            updated_since: self.updated_since,
            text: self.q,
            ..IssueFilter::default()
        })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CommentsQuery {
    /// By default `desc`: newest first.
    #[param(inline)]
    order: Option<Order>,
    /// Only comments that follow this one in that order.
    after: Option<CommentId>,
    limit: Option<u32>,
    offset: Option<u32>,
}
