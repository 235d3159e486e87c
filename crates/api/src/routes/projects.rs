use paperclip_core::control::CompanyId;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::view::ProjectView;

use super::prelude::*;
use crate::params::ProjectAt;

pub(super) fn routes() -> OpenApiRouter<App> {
    let one = routes!(get_project, update_project, delete_project);
    OpenApiRouter::new().routes(routes!(list_projects, create_project)).routes(one)
}

/// List a company's projects, oldest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/projects", params(Paging),
    responses((status = 200, body = Vec<ProjectView>))
)]
async fn list_projects(
    call: Call,
    At(company): At<CompanyId>,
    PageOf(page): PageOf,
) -> Reply<Vec<ProjectView>> {
    call.read(move |reader| reader.projects(company, page)).await
}

/// Create a project. With a `workspace`, each of its tasks gets its files, on a branch of its own.
#[utoipa::path(
    post, path = "/api/companies/{company}/projects", request_body = ProjectFields,
    responses((status = 201, body = ProjectView))
)]
async fn create_project(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<ProjectFields>,
) -> Created<ProjectView> {
    call.create(body, move |writer, input| writer.create_project(company, input)).await
}

/// Read a project.
#[utoipa::path(get, path = "/api/projects/{project}", responses((status = 200, body = ProjectView)))]
async fn get_project(call: Call, project: ProjectAt) -> Reply<ProjectView> {
    call.read(move |reader| project.id(reader).and_then(|id| reader.project(id))).await
}

/// Change a project.
#[utoipa::path(
    patch, path = "/api/projects/{project}", request_body = ProjectFields,
    responses((status = 200, body = ProjectView))
)]
async fn update_project(call: Call, project: ProjectAt, body: Body<ProjectFields>) -> Reply<ProjectView> {
    call.write(move |writer| project.id(writer).and_then(|id| writer.update_project(id, body.input))).await
}

/// Delete a project. Its tasks and their branches stay.
#[utoipa::path(delete, path = "/api/projects/{project}", responses((status = 200, body = ProjectView)))]
async fn delete_project(call: Call, project: ProjectAt) -> Reply<ProjectView> {
    call.write(move |writer| project.id(writer).and_then(|id| writer.delete_project(id))).await
}
