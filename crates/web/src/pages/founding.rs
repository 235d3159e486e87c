//! The first page: a company of one's own, or the demo.

use axum::extract::State;
use axum::response::Redirect;
use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::{AdapterType, CompanyId, CompanyStatus, GoalLevel, Refusal, Workspace};

use super::agents::AdapterForm;
use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(enter))
        .route("/new", get(show).post(found))
        .route("/new/demo", post(start_demo))
}

async fn enter(visit: Visit) -> Response {
    let first = |reader: &mut Reader| {
        let companies = reader.companies(Page::first(Page::MAX))?.into_iter().map(|view| view.company);
        let first = companies.min_by_key(|company| company.status == CompanyStatus::Archived);
        Ok(Redirect::to(&first.map_or_else(|| "/new".to_owned(), |company| company.id.href())))
    };
    visit.answer(visit.read(first).await)
}

#[derive(Template)]
#[template(path = "founding.html")]
struct Founding {
    ui: Forms,
    is_first: bool,
    adapter: AdapterForm,
    demo_folder: Option<String>,
}

async fn show(visit: Visit) -> Response {
    let page = |reader: &mut Reader, visit: &Visit| {
        Ok(Founding {
            ui: visit.forms(),
            is_first: reader.companies(Page::first(1))?.is_empty(),
            adapter: AdapterForm::load(reader, None)?,
            demo_folder: visit.app.demo.as_ref().map(|demo| demo.folder.display().to_string()),
        })
    };
    visit.show(page).await
}

/// One field takes a folder or an address, which git tells apart in the same way.
fn workspace(form: &Typed) -> Option<Workspace> {
    let is_address = form.get("workspace.cwd").split('/').next().is_some_and(|start| start.contains(':'));
    let (place, check_command) = (form.filled("workspace.cwd"), form.filled("workspace.checkCommand"));
    let (cwd, repo_url) = if is_address { (None, place) } else { (place, None) };
    Some(Workspace { cwd, repo_url, check_command, ..Workspace::default() })
        .filter(|named| *named != Workspace::default())
}

/// One transaction, so that a refusal leaves no half of a company behind.
async fn found(post: Post) -> Response {
    if post.typed.has("test") {
        return post.test(|reader, form| AdapterForm::trial(reader, None, form)).await;
    }
    post.act(|writer, form| Ok(Then::Open(writer.as_one(None, |writer| company(writer, form))?.href()))).await
}

fn company(writer: &mut Writer, form: &Typed) -> Result<CompanyId> {
    let budget_monthly_cents = form.cap("budgetMonthlyCents", Typed::dollars)?;
    let fields = CompanyFields { name: form.text("name"), budget_monthly_cents, ..CompanyFields::default() };
    let company = writer.create_company(fields)?.company.id;
    let goal =
        GoalFields { title: form.text("title"), level: Some(GoalLevel::Company), ..GoalFields::default() };
    let goal = writer.create_goal(company, goal)?.id;
    if let Some(workspace) = workspace(form) {
        let (name, goal_id, workspace) = (form.text("name"), Some(Some(goal)), Some(Some(workspace)));
        writer.create_project(
            company,
            ProjectFields { name, goal_id, workspace, ..ProjectFields::default() },
        )?;
    }
    let adapter = AdapterForm::save(writer, company, "CEO", form)?;
    let ceo = writer
        .create_agent(company, AgentFields { name: Some("CEO".into()), role: Some("ceo".into()), ..adapter })?
        .agent;
    // The API allows an agent that only calls in, but this form promises a strategy.
    if ceo.adapter_type == AdapterType::Process && !ceo.adapter_config.contains_key("command") {
        let problem = "is required. Name the CEO's program, or choose another adapter.";
        return Err(Refusal::field("adapterConfig.command", problem).into());
    }
    Ok(company)
}

async fn start_demo(State(app): State<App>, post: Post) -> Response {
    post.act(move |writer, form| {
        let demo = app.demo.as_ref().ok_or_else(|| Refusal::not_found("demo"))?;
        Ok(Then::Open(writer.as_one(None, |writer| (demo.found)(writer, form.get("folder").trim()))?.href()))
    })
    .await
}
