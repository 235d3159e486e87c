use paperclip_core::control::projects::ProjectFields;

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

fn fields(form: &Typed) -> Decided<ProjectFields> {
    let [cwd, repo_url, repo_ref] =
        ["workspace.cwd", "workspace.repoUrl", "workspace.repoRef"].map(|name| form.filled(name));
    Ok(ProjectFields {
        name: form.text("name"),
        goal_id: form.choice("goalIds")?.map(Some),
        workspace: Some(Some(Workspace { cwd, repo_url, repo_ref })),
        ..ProjectFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| writer.create_project(company, fields(form)?)).await
}

async fn edit(At(id): At<ProjectId>, post: Post) -> Response {
    post.change(move |writer, form| writer.update_project(id, fields(form)?)).await
}

async fn delete(At(id): At<ProjectId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_project(id)).await
}
