//! Uploading a company's package, and downloading one.

use std::io::{Cursor, Write};

use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{DefaultBodyLimit, Multipart};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect};
use paperclip_package::{Export, Files, ImportPreview, ImportRequest, Include, MAX_BYTES};
use paperclip_store::{Error, aside};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::prelude::*;
use crate::failure::Failure;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/import", get(show).post(upload).layer(DefaultBodyLimit::max(MAX_BYTES)))
        .route("/companies/{company}/resume-imported", post(resume))
        .route("/companies/{company}/package.zip", get(download))
}

#[derive(Template)]
#[template(path = "import.html")]
struct ImportPage {
    ui: Forms,
    preview: Option<ImportPreview>,
}

async fn show(visit: Visit) -> Response {
    visit.show(|_, visit| Ok(ImportPage { ui: visit.forms(), preview: None })).await
}

/// The request that the form stands for, and whether its Import button was pressed.
async fn receive(mut form: Multipart) -> Result<(ImportRequest, bool), Failure> {
    let broken = |error: MultipartError| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Failure::new(error.status(), "The folder holds more than 64 MiB. Remove what does not belong.")
        }
        status => Failure::new(status, "The folder did not arrive whole. Send it again."),
    };
    let (mut files, mut adapter_type, mut confirmed) = (Files::new(), None, false);
    while let Some(field) = form.next_field().await.map_err(broken)? {
        // A browser starts each path with the name of the folder.
        if let Some(path) = field.file_name().and_then(|path| Some(path.split_once('/')?.1.to_owned())) {
            files.insert(path, Vec::from(field.bytes().await.map_err(broken)?).into());
        } else if field.name() == Some("adapterType") {
            adapter_type = field.text().await.map_err(broken)?.parse().ok();
        } else {
            confirmed |= field.name() == Some("confirm");
        }
    }
    Ok((ImportRequest { adapter_type, ..ImportRequest::of(files) }, confirmed))
}

async fn upload(visit: Visit, form: Result<Multipart, MultipartRejection>) -> Response {
    let answer = async {
        // Only the board can make the server hold so much.
        visit.read(|_| Ok(())).await?;
        let form =
            form.map_err(|error| Failure::new(error.status(), "The form holds no folder. Choose one."))?;
        let (request, confirmed) = receive(form).await?;
        let import = aside(|| Ok(request.read()?)).await?;
        if confirmed {
            let imported = visit.write(|writer| writer.import(import)).await?;
            return Ok(Redirect::to(&CompanyId(imported.company.id).href()).into_response());
        }
        let page = |writer: &mut paperclip_store::Writer, visit: &Visit| {
            Ok(ImportPage { ui: visit.forms(), preview: Some(writer.preview_import(import)?) })
        };
        Ok(visit.clone().rehearse(page).await)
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
