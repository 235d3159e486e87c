//! A company's library of skills.

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use paperclip_core::control::skills::{SkillFields, SkillFileEdit, SkillSync};
use paperclip_core::control::view::{AgentSkills, ImportedSkills, SkillFileView, SkillView};
use paperclip_core::control::{Action, CompanyId, Refusal, SKILL_FILE, authorize};
use paperclip_sources::SkillImport;

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_skills, create_skill))
        .routes(routes!(import_skills))
        .routes(routes!(fetch_skills))
        .routes(routes!(get_skill, update_skill, delete_skill))
        .routes(routes!(get_skill_file, write_skill_file))
        .routes(routes!(fetch_skill))
        .routes(routes!(get_agent_skills))
        .routes(routes!(sync_agent_skills))
}

/// A company, and a skill's id, key or slug.
type Named = At<(CompanyId, String)>;

/// List a company's skills, by slug.
#[utoipa::path(
    get, path = "/api/companies/{company}/skills", params(Paging),
    responses((status = 200, body = Vec<SkillView>))
)]
async fn list_skills(call: Call, At(company): At<CompanyId>, PageOf(page): PageOf) -> Reply<Vec<SkillView>> {
    call.read(move |reader| reader.skills(company, page)).await
}

/// Add a skill to the library.
#[utoipa::path(
    post, path = "/api/companies/{company}/skills", request_body = SkillFields,
    responses((status = 201, body = SkillView))
)]
async fn create_skill(call: Call, At(company): At<CompanyId>, body: Body<SkillFields>) -> Created<SkillView> {
    call.create(body, move |writer, input| writer.create_skill(company, input)).await
}

/// Add every skill in a folder or a git repository. None of their scripts is run.
#[utoipa::path(
    post, path = "/api/companies/{company}/skills/import", request_body = SkillImport,
    responses((status = 201, body = ImportedSkills))
)]
async fn import_skills(
    State(app): State<App>,
    call: Call,
    At(company): At<CompanyId>,
    request: Request,
) -> Created<ImportedSkills> {
    // Only the board can make the server hold so much.
    call.clone().read(|reader| Ok(authorize(reader.actor(), Action::ManageSkills)?)).await.map(drop)?;
    let input = Body::from_request(request, &app).await?.input;
    Ok((
        StatusCode::CREATED,
        Json(paperclip_sources::import_skills(&call.store, call.caller, company, input).await?),
    ))
}

/// Fetch every skill that is still only a link.
#[utoipa::path(
    post, path = "/api/companies/{company}/skills/fetch",
    responses((status = 200, body = ImportedSkills))
)]
async fn fetch_skills(call: Call, At(company): At<CompanyId>, _: Body<Nothing>) -> Reply<ImportedSkills> {
    Ok(Json(paperclip_sources::fetch_skills(&call.store, call.caller, company, None).await?))
}

/// Fetch one skill again, at its pinned commit.
#[utoipa::path(
    post, path = "/api/companies/{company}/skills/{skill}/install-update",
    responses((status = 200, body = SkillView))
)]
async fn fetch_skill(call: Call, At((company, name)): Named, _: Body<Nothing>) -> Reply<SkillView> {
    let Json(id) = call.clone().read(move |reader| reader.skill_id(company, &name)).await?;
    let mut fetched = paperclip_sources::fetch_skills(&call.store, call.caller, company, Some(id)).await?;
    Ok(Json(
        fetched.imported.pop().ok_or_else(|| Refusal::invalid("fetch_failed", fetched.warnings.concat()))?,
    ))
}

/// Read a skill, with its `SKILL.md`.
#[utoipa::path(
    get, path = "/api/companies/{company}/skills/{skill}", responses((status = 200, body = SkillView))
)]
async fn get_skill(call: Call, At((company, name)): Named) -> Reply<SkillView> {
    call.read(move |reader| reader.skill_id(company, &name).and_then(|id| reader.skill(id))).await
}

/// Change a skill's name, description or `SKILL.md`.
#[utoipa::path(
    patch, path = "/api/companies/{company}/skills/{skill}", request_body = SkillFields,
    responses((status = 200, body = SkillView))
)]
async fn update_skill(call: Call, At((company, name)): Named, body: Body<SkillFields>) -> Reply<SkillView> {
    call.write(move |writer| {
        writer.skill_id(company, &name).and_then(|id| writer.update_skill(id, body.input))
    })
    .await
}

/// Delete a skill that no agent has.
#[utoipa::path(
    delete, path = "/api/companies/{company}/skills/{skill}", responses((status = 200, body = SkillView))
)]
async fn delete_skill(call: Call, At((company, name)): Named) -> Reply<SkillView> {
    call.write(move |writer| writer.skill_id(company, &name).and_then(|id| writer.delete_skill(id))).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct FileQuery {
    /// By default, `SKILL.md`.
    path: Option<String>,
}

/// Read one of a skill's files.
#[utoipa::path(
    get, path = "/api/companies/{company}/skills/{skill}/files", params(FileQuery),
    responses((status = 200, body = SkillFileView))
)]
async fn get_skill_file(
    call: Call,
    At((company, name)): Named,
    Query(query): Query<FileQuery>,
) -> Reply<SkillFileView> {
    let path = query.path.unwrap_or(SKILL_FILE.to_owned());
    call.read(move |reader| reader.skill_id(company, &name).and_then(|id| reader.skill_file(id, &path))).await
}

/// Add or replace one of a skill's files.
#[utoipa::path(
    patch, path = "/api/companies/{company}/skills/{skill}/files", request_body = SkillFileEdit,
    responses((status = 200, body = SkillFileView))
)]
async fn write_skill_file(
    call: Call,
    At((company, name)): Named,
    body: Body<SkillFileEdit>,
) -> Reply<SkillFileView> {
    call.write(move |writer| {
        writer.skill_id(company, &name).and_then(|id| writer.write_skill_file(id, body.input))
    })
    .await
}

/// List the skills that an agent has from the library.
#[utoipa::path(get, path = "/api/agents/{agent}/skills", responses((status = 200, body = AgentSkills)))]
async fn get_agent_skills(call: Call, agent: AgentAt) -> Reply<AgentSkills> {
    call.read(move |reader| agent.id(reader).and_then(|id| reader.agent_skills(id))).await
}

/// Give an agent skills from the library, or take them away.
#[utoipa::path(
    post, path = "/api/agents/{agent}/skills/sync", request_body = SkillSync,
    responses((status = 200, body = AgentSkills))
)]
async fn sync_agent_skills(call: Call, agent: AgentAt, body: Body<SkillSync>) -> Reply<AgentSkills> {
    call.write(move |writer| agent.id(writer).and_then(|id| writer.sync_skills(id, body.input))).await
}
