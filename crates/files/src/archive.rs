//! A goal's outcome as one zip file, which is sent while it is written.

use std::io::{self, Write};
use std::sync::mpsc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use futures_util::stream::unfold;
use paperclip_core::control::{GoalId, Reference};
use paperclip_store::{Caller, Packed, Reader, Result, Store};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::content::pieces;
use crate::download::headers;

type Client = tokio::sync::mpsc::Sender<io::Result<Vec<u8>>>;

/// Takes what the zip writer makes, which cannot wait for a client.
struct Tray(mpsc::Sender<Vec<u8>>);

impl Write for Tray {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub async fn outcome_archive(store: Store, caller: Caller, goal: GoalId) -> Result<Response> {
    let (title, files) = store.read(caller.clone(), move |reader| reader.outcome_files(goal)).await?;
    let (client, written) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        // An error breaks the connection, so that half an archive is never taken for the whole.
        if let Err(error) = write(&store, &caller, files, &client).await {
            client.send(Err(error)).await.ok();
        }
    });
    let body =
        Body::from_stream(unfold(written, |mut written| async { Some((written.recv().await?, written)) }));
    Ok((headers(&format!("{}.zip", title.replace(['/', '\\'], "_")), "application/zip", false), body)
        .into_response())
}

fn load(reader: &mut Reader, content: Packed) -> Result<Vec<u8>> {
    Ok(match content {
        Packed::Text(text) => text.into(),
        Packed::Result(task) => {
            reader.issue(&Reference::Id(task))?.row.issue.result.unwrap_or_default().into()
        }
        Packed::Document(id) => reader.document(id)?.body.into(),
        Packed::Patch(task) => reader.patch(&Reference::Id(task), None)?,
        Packed::Attachment(_) => Vec::new(),
    })
}

async fn write(
    store: &Store,
    caller: &Caller,
    files: Vec<(String, Packed)>,
    client: &Client,
) -> io::Result<()> {
    let (tray, mut filled) = mpsc::channel();
    let mut zip = ZipWriter::new_stream(Tray(tray));
    let pass_on = |filled: &mut mpsc::Receiver<Vec<u8>>| {
        client.send(Ok(filled.try_iter().collect::<Vec<_>>().concat()))
    };
    for (path, content) in files {
        zip.start_file(
            path,
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )?;
        let Packed::Attachment(file) = content else {
            zip.write_all(
                &store
                    .read(caller.clone(), |reader| load(reader, content))
                    .await
                    .map_err(io::Error::other)?,
            )?;
            pass_on(&mut filled).await.map_err(io::Error::other)?;
            continue;
        };
        let (mut chunks, mut left) =
            (std::pin::pin!(pieces(store.clone(), file.blob_id, 0..usize::MAX)), file.byte_size as usize);
        while let Some(bytes) = chunks.try_next().await.map_err(io::Error::other)? {
            left = left.saturating_sub(bytes.len());
            zip.write_all(&bytes)?;
            pass_on(&mut filled).await.map_err(io::Error::other)?;
        }
        if left > 0 {
            return Err(io::Error::other("an attachment was deleted meanwhile"));
        }
    }
    zip.finish()?;
    pass_on(&mut filled).await.map_err(io::Error::other)
}
