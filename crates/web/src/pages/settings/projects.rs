use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::view::ProjectView;
use paperclip_core::control::{
    CompanyId, CompanyStatus, Decided, Landing, PauseReason, Project, ProjectId, ProjectStatus, Workspace,
};

use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/projects", get(show).post(create))
        .route("/projects/{project}/edit", post(edit))
        .route("/projects/{project}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/projects.html")]
struct Projects {
    ui: Ui,
    projects: Vec<ProjectView>,
    goals: Vec<Choice>,
    pager: Pager,
}

impl Projects {
    fn landings(&self) -> Vec<Choice> {
        choices([Landing::Ask, Landing::Auto, Landing::PullRequest])
    }

    fn statuses(&self) -> Vec<Choice> {
        use ProjectStatus::*;
        choices([Backlog, Planned, InProgress, Completed, Cancelled])
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Settings)?;
        let (projects, pager) = Pager::load(&visit.query, |page| reader.projects(company, page))?;
        Ok(Projects {
            ui,
            projects,
            goals: reader.active_goals(company)?.iter().map(Choice::from).collect(),
            pager,
        })
    };
    visit.show(page).await
}

fn stored(project: &Project) -> Typed {
    let workspace = project.workspace.clone().unwrap_or_default();
    Typed::default()
        .with("name", &project.name)
        .maybe("description", project.description.as_ref())
        .with("status", project.status)
        .with("workspace.landing", workspace.landing())
        .maybe("workspace.cwd", workspace.cwd)
        .maybe("workspace.repoUrl", workspace.repo_url)
        .maybe("workspace.repoRef", workspace.repo_ref)
        .maybe("workspace.setupCommand", workspace.setup_command)
        .maybe("workspace.checkCommand", workspace.check_command)
        .maybe("workspace.checkTimeoutSec", workspace.check_timeout_sec)
        .maybe("workspace.pushSecret", workspace.push_secret)
        .maybe("workspace.forgeUrl", workspace.forge_url)
}

fn fields(form: &Typed) -> Decided<ProjectFields> {
    let text = |name: &str| form.filled(&format!("workspace.{name}"));
    let workspace = Workspace {
        cwd: text("cwd"),
        repo_url: text("repoUrl"),
        repo_ref: text("repoRef"),
        setup_command: text("setupCommand"),
        check_command: text("checkCommand"),
        check_timeout_sec: form.count("workspace.checkTimeoutSec")?,
        landing: form.choice("workspace.landing")?,
        push_secret: text("pushSecret"),
        forge_url: text("forgeUrl"),
    };
    Ok(ProjectFields {
        name: form.text("name"),
        description: form.clearable("description"),
        status: form.choice("status")?,
        workspace: Some(Some(workspace)),
        ..ProjectFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.create_project(
            company,
            ProjectFields { goal_id: form.choice("goalIds")?.map(Some), ..fields(form)? },
        )
    })
    .await
}

async fn edit(At(id): At<ProjectId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.project(id).and_then(|view| writer.lock(view.project.company_id))?;
        let form = &form.over(&stored(&writer.project(id)?.project))?;
        form.choice("goalIds")?.map(|goal| writer.serve_goal(id, goal)).transpose()?;
        writer.update_project(id, fields(form)?)
    })
    .await
}

async fn delete(At(id): At<ProjectId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_project(id)).await
}
