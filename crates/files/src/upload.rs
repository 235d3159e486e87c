//! Taking in a multipart form. Its files are stored as they arrive, and are gone again unless a command names them.

use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::header::CONTENT_LENGTH;
use paperclip_core::control::deliverables::{Upload, check_size};
use paperclip_core::control::{Attachment, Blob, BlobId, CompanyId, Owner, Refusal, RefusalKind};
use paperclip_store::{Caller, Result, Store};

use crate::content::examine;

/// Of all the fields that are no files.
const MAX_TEXT_BYTES: usize = 2 * 1024 * 1024;
/// What the boundaries and headers of a form may add to its files.
const FRAME_BYTES: u64 = 16 * 1024;
const MAX_FILES: usize = 20;

/// Call [`Self::clean_up`] once the command has run.
#[must_use]
pub struct Received {
    pub fields: Vec<(String, String)>,
    pub files: Vec<Upload>,
    store: Store,
    blobs: Vec<BlobId>,
}

fn malformed(message: impl std::fmt::Display) -> Refusal {
    Refusal::new(RefusalKind::Malformed, "malformed_body", message)
}

fn broken(error: MultipartError) -> Refusal {
    match error.status() {
        axum::http::StatusCode::PAYLOAD_TOO_LARGE => {
            check_size(u64::MAX).err().unwrap_or_else(|| malformed(error))
        }
        _ => malformed(format_args!(
            "The form did not arrive whole, so nothing of it was kept: {}. Send it again.",
            error.body_text()
        )),
    }
}

/// Nothing is read unless the caller may attach that much to the `owner`.
pub async fn receive(store: &Store, caller: &Caller, owner: Owner, mut request: Request) -> Result<Received> {
    let announced =
        request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    let least = announced.unwrap_or(0).saturating_sub(FRAME_BYTES);
    let company = store.read(caller.clone(), move |reader| reader.check_upload(owner, least)).await?;
    DefaultBodyLimit::max(Attachment::MAX_BYTES as usize + FRAME_BYTES as usize).apply(&mut request);
    let form = Multipart::from_request(request, &()).await;
    let form = form.map_err(|_| {
        malformed(
            "The body must be `multipart/form-data`, with a `file`. With curl, that is `-F file=@NAME`.",
        )
    })?;
    let mut received =
        Received { fields: Vec::new(), files: Vec::new(), store: store.clone(), blobs: Vec::new() };
    match received.read(form, caller, company).await {
        Ok(()) => Ok(received),
        Err(error) => {
            received.clean_up().await;
            Err(error)
        }
    }
}

impl Received {
    async fn read(&mut self, mut form: Multipart, caller: &Caller, company: CompanyId) -> Result<()> {
        let mut room = MAX_TEXT_BYTES;
        while let Some(mut field) = form.next_field().await.map_err(broken)? {
            match field.file_name() {
                // A browser sends this for a field in which nothing was chosen.
                Some("") => {}
                Some(_) if self.files.len() >= MAX_FILES => {
                    return Err(malformed(format_args!(
                        "A form holds at most {MAX_FILES} files. Send the rest in another."
                    ))
                    .into());
                }
                Some(name) => {
                    let blank = Upload::new(self.store.new_blob(), name.to_owned());
                    let upload = Upload { declared_type: field.content_type().map(str::to_owned), ..blank };
                    self.store_file(field, caller, company, upload.blob).await?;
                    self.files.push(examine(&self.store, upload).await?);
                }
                None => {
                    let (name, mut value) = (field.name().unwrap_or_default().to_owned(), Vec::new());
                    let mut take = |bytes: usize| {
                        room = room
                            .checked_sub(bytes)
                            .ok_or_else(|| malformed("The form holds more than 2 MiB of text. Send less."))?;
                        Ok::<_, Refusal>(())
                    };
                    take(name.len() + size_of::<(String, String)>())?;
                    while let Some(bytes) = field.chunk().await.map_err(broken)? {
                        take(bytes.len())?;
                        value.extend_from_slice(&bytes);
                    }
                    self.fields.push((name, String::from_utf8_lossy(&value).into_owned()));
                }
            }
        }
        Ok(())
    }

    async fn store_file(
        &mut self,
        mut field: Field<'_>,
        caller: &Caller,
        company: CompanyId,
        blob: BlobId,
    ) -> Result<()> {
        self.blobs.push(blob);
        let (mut waiting, mut has_ended) = (Vec::new(), false);
        for number in 0.. {
            while waiting.len() < Blob::CHUNK_BYTES && !has_ended {
                match field.chunk().await.map_err(broken)? {
                    Some(bytes) => waiting.extend_from_slice(&bytes),
                    None => has_ended = true,
                }
            }
            if waiting.is_empty() {
                break;
            }
            let chunk: Vec<_> = waiting.drain(..waiting.len().min(Blob::CHUNK_BYTES)).collect();
            self.store
                .write(caller.clone(), move |writer| writer.put_upload_chunk(company, blob, number, chunk))
                .await?;
        }
        Ok(())
    }

    /// Deletes the files that no record has come to name. If that fails, they are pruned a day later.
    pub async fn clean_up(self) {
        for blob in self.blobs {
            self.store.discard(blob).await.inspect_err(|error| tracing::warn!("{error}")).ok();
        }
    }
}
