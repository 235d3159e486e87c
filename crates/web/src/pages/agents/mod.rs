//! An agent: how it stands, what it is doing, and the buttons that steer it.

mod adapter;
mod changes;
mod form;

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::approvals::EscalationPath;
use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::view::{AgentView, BudgetView};
use paperclip_core::control::wakeups::Demand;
use paperclip_core::control::{
    AdapterType, AgentId, AgentStatus, ApprovalId, ApprovalType, Cents, CompanyId, CompanyStatus, IssueBrief,
    IssueStatus, Object, PauseReason, Priority, Refusal, ReviewerKind, Sandbox, ScopeType,
};
use paperclip_store::IssueFilter;

pub(super) use self::adapter::AdapterForm;
use super::prelude::*;
use super::runs::RunList;

/// Of its open tasks, and of its runs.
const ROWS: u32 = 10;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/agents/{agent}", get(show))
        .route("/agents/{agent}/wake", post(wake))
        .route("/agents/{agent}/resume", post(resume))
        .route("/agents/{agent}/heartbeat", post(switch_heartbeat))
        .route("/agents/{agent}/signing-secret", post(reveal_signing_secret))
        .route("/agents/{agent}/files", post(give_files))
        .route("/agents/{agent}/sandbox", post(sandbox))
        .route("/companies/{company}/sandbox-agents", post(sandbox_all))
        .merge(changes::routes())
        .merge(form::routes())
}

#[derive(Template)]
#[template(path = "agents/show.html")]
struct Show {
    ui: Ui,
    view: AgentView,
    adapter: AdapterForm,
    spent: Cost,
    caps: Vec<BudgetView>,
    has_worker: bool,
    /// Where a blocker of its own would go now.
    path: EscalationPath,
    hire: Option<ApprovalId>,
    issues: Vec<IssueBrief>,
    runs: RunList,
}

async fn show(visit: Visit, At(id): At<AgentId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.agent(id)?.agent.company_id;
        let (ui, view) = (visit.ui(reader, company, Section::Org)?, reader.agent(id)?);
        let open = IssueFilter {
            statuses: IssueStatus::OPEN.to_vec(),
            assignee: Some(Some(id)),
            ..IssueFilter::default()
        };
        let issues =
            reader.issues(company, &open, Page::first(ROWS))?.into_iter().map(|row| row.issue.brief());
        let runs = reader.runs(company, Some(id), Page::first(ROWS))?;
        Ok(Show {
            adapter: AdapterForm::of_agent(&view.agent),
            spent: reader.agent_cost(&view)?,
            caps: reader.caps_over(&view.agent)?,
            has_worker: !reader.unserved_pools(company)?.contains_key(&view.agent.pool),
            path: reader.escalation_path(id, &ApprovalType::Escalation, Cents(0))?,
            hire: reader.request_to_hire(id)?,
            issues: issues.collect(),
            runs: RunList::load(reader, runs)?,
            ui,
            view,
        })
    };
    visit.show(page).await
}

async fn wake(At(id): At<AgentId>, post: Post) -> Response {
    post.change(move |writer, _| {
        let message = "This agent's heartbeat is off, so no run was queued. Turn it on first.";
        Ok(writer
            .wake_agent(id, Demand::default())?
            .ok_or_else(|| Refusal::conflict("heartbeat_disabled", message))?)
    })
    .await
}

async fn reveal_signing_secret(At(id): At<AgentId>, post: Post) -> Response {
    post.act(move |writer, _| writer.signing_secret(id).map(Then::Reveal)).await
}

async fn resume(At(id): At<AgentId>, post: Post) -> Response {
    post.change(move |writer, _| writer.resume_agent(id)).await
}

async fn switch_heartbeat(At(id): At<AgentId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let mut fields = AgentFields::default();
        let heartbeat = fields.runtime_config.get_or_insert_default().heartbeat.get_or_insert_default();
        heartbeat.wake_on_demand = Some(form.filled("wakeOnDemand").is_some());
        writer.update_agent(id, fields)
    })
    .await
}

async fn give_files(At(id): At<AgentId>, post: Post) -> Response {
    let adapter_config = Some(Object::from_iter([("files".to_owned(), true.into())]));
    post.change(move |writer, _| {
        writer.update_agent(id, AgentFields { adapter_config, ..AgentFields::default() })
    })
    .await
}

async fn sandbox(At(id): At<AgentId>, post: Post) -> Response {
    post.change(move |writer, _| writer.sandbox_agent(id)).await
}

async fn sandbox_all(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, _| writer.sandbox_agents(company)).await
}
