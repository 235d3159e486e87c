use paperclip_core::control::agents::{AgentFields, NewKey, PermissionFields, Succession};
use paperclip_core::control::view::{AgentView, Briefing, Hire, InboxItem, KeyView};
use paperclip_core::control::{AgentId, CompanyId, KeyId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(sandbox_agents))
        .routes(routes!(list_agents, create_agent))
        .routes(routes!(hire_agent))
        .routes(routes!(get_me))
        .routes(routes!(get_inbox))
        .routes(routes!(get_briefing))
        .routes(routes!(get_agent, update_agent, delete_agent))
        .routes(routes!(set_permissions))
        .routes(routes!(pause_agent))
        .routes(routes!(resume_agent))
        .routes(routes!(approve_agent))
        .routes(routes!(terminate_agent))
        .routes(routes!(list_keys, create_key))
        .routes(routes!(revoke_key))
}

/// List a company's agents that are not terminated, oldest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/agents", params(AgentsQuery),
    responses((status = 200, body = Vec<AgentView>))
)]
async fn list_agents(call: Call, At(company): At<CompanyId>, Query(query): Query<AgentsQuery>) -> List {
    let page = Page::new(query.limit.or(Some(Page::MAX)), query.offset)?;
    call.list(page, move |reader, page| reader.agents(company, page)).await
}

/// Create an agent, with no approval.
#[utoipa::path(
    post, path = "/api/companies/{company}/agents", request_body = AgentFields,
    responses((status = 201, body = AgentView))
)]
async fn create_agent(call: Call, At(company): At<CompanyId>, body: Body<AgentFields>) -> Created<AgentView> {
    call.create(body, move |writer, input| writer.create_agent(company, input)).await
}

/// Hire an agent. An agent's hire waits for the board's approval.
#[utoipa::path(
    post, path = "/api/companies/{company}/agent-hires", request_body = AgentFields,
    responses((status = 201, body = Hire))
)]
async fn hire_agent(call: Call, At(company): At<CompanyId>, body: Body<AgentFields>) -> Created<Hire> {
    call.create(body, move |writer, input| writer.hire_agent(company, input)).await
}

/// Read the calling agent.
#[utoipa::path(get, path = "/api/agents/me", responses((status = 200, body = AgentView)))]
async fn get_me(call: Call) -> Reply<AgentView> {
    call.read(move |reader| reader.me()).await
}

/// List the calling agent's tasks, the most urgent first.
#[utoipa::path(
    get, path = "/api/agents/me/inbox-lite", params(Paging),
    responses((status = 200, body = Vec<InboxItem>))
)]
async fn get_inbox(call: Call, PageOf(page): PageOf) -> Reply<Vec<InboxItem>> {
    call.read(move |reader| reader.inbox(page)).await
}

/// Read why the calling run woke, and what it needs to know.
#[utoipa::path(get, path = "/api/agents/me/briefing", responses((status = 200, body = Briefing)))]
async fn get_briefing(call: Call) -> Reply<Briefing> {
    call.read(move |reader| reader.briefing()).await
}

/// Read an agent.
#[utoipa::path(get, path = "/api/agents/{agent}", responses((status = 200, body = AgentView)))]
async fn get_agent(call: Call, agent: AgentAt) -> Reply<AgentView> {
    call.read(move |reader| agent.id(reader).and_then(|id| reader.agent(id))).await
}

/// Change an agent, or move it to another manager.
#[utoipa::path(
    patch, path = "/api/agents/{agent}", request_body = AgentFields,
    responses((status = 200, body = AgentView))
)]
async fn update_agent(call: Call, agent: AgentAt, body: Body<AgentFields>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.update_agent(id, body.input))).await
}

/// Delete an agent. Its comments, approvals and runs stay.
#[utoipa::path(
    delete, path = "/api/agents/{agent}", params(("successorId" = Option<AgentId>, Query)),
    responses((status = 200, body = Done))
)]
async fn delete_agent(
    call: Call,
    agent: AgentAt,
    Query(query): Query<DeleteQuery>,
    body: Body<Succession>,
) -> Reply<Done> {
    let succession = Succession { successor_id: body.input.successor_id.or(query.successor_id) };
    call.write(move |writer| {
        agent.id(writer).and_then(|id| writer.delete_agent(id, &succession)).map(Done::from)
    })
    .await
}

/// Set an agent's permissions.
#[utoipa::path(
    patch, path = "/api/agents/{agent}/permissions", request_body = PermissionFields,
    responses((status = 200, body = AgentView))
)]
async fn set_permissions(call: Call, agent: AgentAt, body: Body<PermissionFields>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.set_permissions(id, body.input))).await
}

/// Pause an agent: its runs stop, and its work is held.
#[utoipa::path(post, path = "/api/agents/{agent}/pause", responses((status = 200, body = AgentView)))]
async fn pause_agent(call: Call, agent: AgentAt, _: Body<Nothing>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.pause_agent(id))).await
}

/// Resume an agent that is paused or in error.
#[utoipa::path(post, path = "/api/agents/{agent}/resume", responses((status = 200, body = AgentView)))]
async fn resume_agent(call: Call, agent: AgentAt, _: Body<Nothing>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.resume_agent(id))).await
}

/// Approve an agent's hire.
#[utoipa::path(post, path = "/api/agents/{agent}/approve", responses((status = 200, body = AgentView)))]
async fn approve_agent(call: Call, agent: AgentAt, _: Body<Nothing>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.approve_agent(id))).await
}

/// Terminate an agent, and hand its reports and open tasks to its heir.
#[utoipa::path(
    post, path = "/api/agents/{agent}/terminate", request_body = Succession,
    responses((status = 200, body = AgentView))
)]
async fn terminate_agent(call: Call, agent: AgentAt, body: Body<Succession>) -> Reply<AgentView> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.terminate_agent(id, &body.input))).await
}

/// List an agent's keys.
#[utoipa::path(get, path = "/api/agents/{agent}/keys", responses((status = 200, body = Vec<KeyView>)))]
async fn list_keys(call: Call, agent: AgentAt) -> Reply<Vec<KeyView>> {
    let page = Page::new(Some(Page::MAX), None)?;
    call.read(move |reader| agent.id(reader).and_then(|id| reader.keys(id, page))).await
}

/// Make a key for an agent. Its token is shown once.
#[utoipa::path(
    post, path = "/api/agents/{agent}/keys", request_body = NewKey,
    responses((status = 201, body = KeyView))
)]
async fn create_key(call: Call, agent: AgentAt, body: Body<NewKey>) -> Created<KeyView> {
    call.create(body, move |writer, input| agent.id(writer).and_then(|id| writer.create_key(id, input))).await
}

/// Revoke a key.
#[utoipa::path(delete, path = "/api/agents/{agent}/keys/{key}", responses((status = 200, body = Done)))]
async fn revoke_key(call: Call, agent: AgentAt, At((_, key)): At<(String, KeyId)>) -> Reply<Done> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.revoke_key(id, key)).map(Done::from)).await
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AgentsQuery {
    /// From 1 to 1000, which is the default.
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeleteQuery {
    successor_id: Option<AgentId>,
    #[serde(rename = "companyId")]
    _company: Option<CompanyId>,
}

/// Give every agent from before there was a sandbox its adapter's default one.
#[utoipa::path(post, path = "/api/companies/{company}/sandbox-agents", responses((status = 200, body = Vec<AgentView>)))]
async fn sandbox_agents(call: Call, At(company): At<CompanyId>, _: Body<Nothing>) -> Reply<Vec<AgentView>> {
    call.write(move |writer| writer.sandbox_agents(company)).await
}
