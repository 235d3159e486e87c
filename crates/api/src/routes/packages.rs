//! Import and export.

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Request};
use paperclip_core::control::view::AgentView;
use paperclip_core::control::{Action, CompanyId, Refusal, authorize};
use paperclip_package::{Export, ExportRequest, Import, ImportPreview, ImportRequest, Imported};
use paperclip_sources::{fetch_package, fetch_skills};
use paperclip_store::{Idempotency, aside};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(preview_import))
        .routes(routes!(import_company))
        .routes(routes!(preview_import_into))
        .routes(routes!(import_into))
        .routes(routes!(resume_imported))
        .routes(routes!(export_company))
}

/// A body that holds a package, which may be far larger than any other.
struct Upload(Import, Option<Idempotency>);

impl FromRequest<App> for Upload {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        // Only the board can make the server hold so much.
        let call = Call::from_request_parts(&mut parts, app).await?;
        call.read(|reader| Ok(authorize(reader.actor(), Action::ImportPackage)?)).await.map(drop)?;
        let request = Request::from_parts(parts, body);
        let Body { input, idempotency } = Body::<ImportRequest>::from_request(request, app).await?;
        let input = fetch_package(input).await?;
        Ok(Self(aside(|| Ok(input.read()?)).await?, idempotency))
    }
}

impl Upload {
    fn into_company(self, company: CompanyId) -> Result<Self, Failure> {
        if self.0.into.is_some_and(|named| named != company) {
            return Err(Refusal::field("target", "names another company than the path does.").into());
        }
        Ok(Self(Import { into: Some(company), ..self.0 }, self.1))
    }
}

/// See what importing a package would do, and all that is wrong with it.
#[utoipa::path(
    post, path = "/api/companies/import/preview", request_body = ImportRequest,
    responses((status = 200, body = ImportPreview))
)]
async fn preview_import(call: Call, Upload(import, _): Upload) -> Reply<ImportPreview> {
    Ok(Json(call.store.preview_import(call.caller, import).await?))
}

/// Import a package, all or nothing. Its agents start paused. The skills that it links to are fetched afterwards.
#[utoipa::path(
    post, path = "/api/companies/import", request_body = ImportRequest,
    responses((status = 200, body = Imported))
)]
async fn import_company(call: Call, Upload(import, idempotency): Upload) -> Reply<Imported> {
    let mut imported = call.store.import(call.caller.clone(), import, idempotency, |_, _| Ok(())).await?;
    if imported.skills.iter().any(|skill| skill.source.is_some()) {
        imported.note_fetch(
            fetch_skills(&call.store, call.caller, imported.company.id.into(), None).await?.warnings,
        );
    }
    Ok(Json(imported))
}

/// See what importing a package into this company would do.
#[utoipa::path(
    post, path = "/api/companies/{company}/imports/preview", request_body = ImportRequest,
    responses((status = 200, body = ImportPreview))
)]
async fn preview_import_into(call: Call, At(company): At<CompanyId>, upload: Upload) -> Reply<ImportPreview> {
    preview_import(call, upload.into_company(company)?).await
}

/// Import a package into this company.
#[utoipa::path(
    post, path = "/api/companies/{company}/imports/apply", request_body = ImportRequest,
    responses((status = 200, body = Imported))
)]
async fn import_into(call: Call, At(company): At<CompanyId>, upload: Upload) -> Reply<Imported> {
    import_company(call, upload.into_company(company)?).await
}

/// Resume every agent that an import has paused.
#[utoipa::path(
    post, path = "/api/companies/{company}/resume-imported",
    responses((status = 200, body = Vec<AgentView>))
)]
async fn resume_imported(call: Call, At(company): At<CompanyId>, _: Body<Nothing>) -> Reply<Vec<AgentView>> {
    call.write(move |writer| writer.resume_imported(company)).await
}

/// Export a company as a package, which holds no secret.
#[utoipa::path(
    post, path = "/api/companies/{company}/export", request_body = ExportRequest,
    responses((status = 200, body = Export))
)]
async fn export_company(call: Call, At(company): At<CompanyId>, body: Body<ExportRequest>) -> Reply<Export> {
    let include = body.input.include.unwrap_or_default();
    let Json(records) = call.read(move |reader| reader.records(company, include)).await?;
    Ok(Json(aside(move || Ok(records.export(include))).await?))
}
