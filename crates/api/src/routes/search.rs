use std::time::Duration;

use paperclip_core::control::search::{Search, SearchOrder, SearchResults, SearchScope, TaskNarrowing};
use paperclip_core::control::{AgentId, CompanyId, Decided, ProjectId, Refusal};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(search_company))
}

/// Search a company's tasks, results, comments, documents, attachments, goals, projects and agents.
#[utoipa::path(get, path = "/api/companies/{company}/search", params(SearchQuery), responses((status = 200, body = SearchResults)))]
async fn search_company(
    call: Call,
    At(company): At<CompanyId>,
    Query(query): Query<SearchQuery>,
) -> Reply<SearchResults> {
    let tasks = TaskNarrowing {
        statuses: list_of("status", query.status)?,
        priorities: list_of("priority", query.priority)?,
        assignee: query.assignee_agent_id,
        project: query.project_id,
        updated_within: query.updated_within.as_deref().map(span).transpose()?,
    };
    let (scope, order) = (query.scope.unwrap_or_default(), query.sort.unwrap_or_default());
    let search = Search {
        text: query.q.unwrap_or_default(),
        scope,
        order,
        tasks,
        limit: query.limit,
        offset: query.offset,
    };
    call.read(move |reader| reader.search(company, &search)).await
}

fn span(text: &str) -> Decided<Duration> {
    let hours = [("h", 1), ("d", 24), ("w", 7 * 24)];
    let hours = hours
        .into_iter()
        .find_map(|(unit, hours)| Some(u64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * hours));
    hours
        .map(Duration::from_hours)
        .ok_or_else(|| Refusal::field("updatedWithin", "must be such as 24h, 7d or 2w."))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// Words in any order, or an identifier. Only the first 200 characters count.
    q: Option<String>,
    #[param(inline)]
    scope: Option<SearchScope>,
    #[param(inline)]
    sort: Option<SearchOrder>,
    /// One or more, separated by commas. With this or any of the next four, only what is on such a task is found.
    status: Option<String>,
    priority: Option<String>,
    assignee_agent_id: Option<AgentId>,
    project_id: Option<ProjectId>,
    /// Such as `7d`.
    updated_within: Option<String>,
    /// From 1 to 50; by default 20.
    limit: Option<u32>,
    /// At most 200.
    offset: Option<u32>,
}
