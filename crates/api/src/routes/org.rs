use axum::http::header;
use axum::response::IntoResponse;
use paperclip_core::control::{AgentBrief, AgentId, AgentStatus, CompanyId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_org))
}

#[derive(Serialize, ToSchema)]
struct OrgNode {
    id: AgentId,
    name: String,
    role: String,
    status: AgentStatus,
    #[schema(no_recursion)]
    reports: Vec<OrgNode>,
}

/// Read the org chart, from its roots down.
#[utoipa::path(get, path = "/api/companies/{company}/org", responses((status = 200, body = Vec<OrgNode>)))]
async fn get_org(call: Call, At(company): At<CompanyId>) -> Result<impl IntoResponse, Failure> {
    let chart = call.read(move |reader| reader.org_chart(company)).await?.0;
    Ok(([(header::CONTENT_TYPE, "application/json")], nest(chart)))
}

/// Writes the tree without recursion, which a deep chain would overflow: each agent is written with no
/// reports, and its list is left open until an agent that is no deeper comes.
fn nest(chart: Vec<(AgentBrief, usize)>) -> Vec<u8> {
    const CLOSE: &[u8] = b"]}";
    let mut json = b"[".to_vec();
    let mut open = 0_usize;
    for (AgentBrief { id, name, role, status, .. }, depth) in chart {
        if open > depth {
            json.extend(CLOSE.repeat(open - depth));
            json.push(b',');
        }
        if serde_json::to_writer(&mut json, &OrgNode { id, name, role, status, reports: Vec::new() }).is_ok()
        {
            json.truncate(json.len() - CLOSE.len());
        }
        open = depth + 1;
    }
    json.extend(CLOSE.repeat(open));
    json.push(b']');
    json
}
