//! Uploading a company's package, and downloading one.

use std::io::{Cursor, Write};

use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{DefaultBodyLimit, Multipart};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect};
use paperclip_core::control::agents::adapter::TrialReport;
use paperclip_core::control::{AdapterType, CompanyId, Refusal};
use paperclip_package::{Export, Files, ImportPreview, ImportRequest, Include, MAX_BYTES, PackageSource};
use paperclip_sources::{fetch_package, fetch_skills};
use paperclip_store::{Error, aside};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::agents::AdapterForm;
use super::prelude::*;
use crate::failure::Failure;

/// The secret in which the form's key is kept.
const KEY: &str = "AGENTS_KEY";

/// Far more than the form has besides its files.
const MAX_FIELDS: usize = 100;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/import", get(show).post(upload).layer(DefaultBodyLimit::max(MAX_BYTES)))
        .route("/companies/{company}/resume-imported", post(resume))
        .route("/companies/{company}/package.zip", get(download))
}

fn adapter_name(code: &str) -> String {
    code.parse::<AdapterType>().map_or_else(|_| code.to_owned(), |adapter| adapter.label())
}

#[derive(Template)]
#[template(path = "import.html")]
struct ImportPage {
    ui: Forms,
    adapter: AdapterForm,
    preview: Option<ImportPreview>,
    trial: Option<TrialReport>,
}

impl ImportPage {
    fn load(reader: &mut Reader, visit: &Visit) -> Result<Self> {
        Ok(Self { ui: visit.forms(), adapter: AdapterForm::load(reader, None)?, preview: None, trial: None })
    }
}

async fn show(visit: Visit) -> Response {
    visit.show(ImportPage::load).await
}

async fn receive(mut form: Multipart) -> Result<(Files, Typed), Failure> {
    let broken = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Failure::new(error.status(), "The folder holds more than 64 MiB. Remove what does not belong.")
        }
        status => Failure::new(status, "The folder did not arrive whole. Send it again."),
    };
    let (mut files, mut typed) = (Files::new(), Typed::default());
    while let Some(field) = form.next_field().await.map_err(broken)? {
        // A browser starts each path with the name of the folder.
        if let Some(path) = field.file_name().and_then(|path| Some(path.split_once('/')?.1.to_owned())) {
            files.insert(path, Vec::from(field.bytes().await.map_err(broken)?).into());
        } else if let Some(name) =
            field.name().map(str::to_owned).filter(|_| typed.pairs().count() < MAX_FIELDS)
        {
            typed = typed.with(&name, field.text().await.map_err(broken)?);
        }
    }
    typed.check()?;
    Ok((files, typed))
}

async fn upload(visit: Visit, form: Result<Multipart, MultipartRejection>) -> Response {
    let answer = async {
        // Only the board can make the server hold so much.
        visit.admit().await?;
        let form =
            form.map_err(|error| Failure::new(error.status(), "The form holds no folder. Choose one."))?;
        let (files, typed) = receive(form).await?;
        let is_chosen = typed.is_on("adapterType");
        if typed.has("test") {
            let unchosen =
                || Refusal::field("adapterType", "names nothing to test. Choose what its agents run on.");
            is_chosen.then_some(()).ok_or_else(unchosen)?;
            let trial = Some(visit.test(move |reader| AdapterForm::trial(reader, None, &typed)).await?);
            return Ok(visit
                .clone()
                .show(|reader, visit| Ok(ImportPage { trial, ..ImportPage::load(reader, visit)? }))
                .await);
        }
        let (adapter_type, adapter_config) =
            is_chosen.then(|| AdapterForm::read(&typed, Some(KEY))).transpose()?.unzip();
        let once = visit.idempotency(&typed.clone().with("files", files.len()));
        // What is imported is the commit that was shown.
        let address = typed.filled("pinnedUrl").filter(|_| typed.has("confirm")).or(typed.filled("url"));
        let request = match address {
            Some(url) if files.is_empty() => {
                fetch_package(ImportRequest::from(PackageSource::Github { url })).await?
            }
            None if !files.is_empty() => ImportRequest::of(files),
            _ => {
                return Err(Refusal::invalid(
                    "invalid_package",
                    "Choose a folder or give an address, and not both.",
                )
                .into());
            }
        };
        let import =
            aside(move || Ok(ImportRequest { adapter_type, adapter_config, ..request }.read()?)).await?;
        if typed.has("confirm") {
            let keep_key = move |writer: &mut Writer, company| {
                is_chosen
                    .then(|| AdapterForm::keep_key(writer, company, KEY.to_owned(), &typed))
                    .transpose()?;
                Ok(())
            };
            let company = CompanyId(
                visit.app.store.import(visit.caller.clone(), import, once, keep_key).await?.company.id,
            );
            // The company's Home tells of any that did not arrive.
            fetch_skills(&visit.app.store, visit.caller.clone(), company, None).await?;
            return Ok(Redirect::to(&company.href()).into_response());
        }
        let preview = Some(visit.app.store.preview_import(visit.caller.clone(), import).await?);
        Ok(visit
            .clone()
            .show(|reader, visit| Ok(ImportPage { preview, ..ImportPage::load(reader, visit)? }))
            .await)
    };
    visit.answer(answer.await)
}

async fn resume(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, _| writer.resume_imported(company)).await
}

fn archive(export: &Export) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, file) in &export.files {
        archive.start_file(format!("{}/{path}", export.root_path), SimpleFileOptions::default())?;
        archive.write_all(&file.bytes().unwrap_or_default())?;
    }
    Ok(archive.finish()?.into_inner())
}

async fn download(visit: Visit, At(company): At<CompanyId>) -> Response {
    let answer = async {
        let records = visit.read(move |reader| reader.records(company, Include::default())).await?;
        let name = format!("attachment; filename=\"{}.zip\"", records.company.issue_prefix);
        let bytes = aside(move || {
            archive(&records.export(Include::default())).map_err(|error| Error::Failed(error.to_string()))
        });
        Ok((
            [(header::CONTENT_TYPE, "application/zip".to_owned()), (header::CONTENT_DISPOSITION, name)],
            bytes.await?,
        ))
    };
    visit.answer(answer.await)
}
