//! Moving objects between the worker's repository and the server, which keeps them as blobs.

use std::path::PathBuf;

use paperclip_core::control::{Blob, BlobId, Commit, Uuid};
use paperclip_protocol::{Chunk, ChunkRef, Payload};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, duplex};

use super::git::{Git, obstructed};
use super::repository::Repository;
use super::upstream::Upstream;
use crate::duty::{Duty, Step, ending_of, persist};

const PIPE_BYTES: usize = 64 * 1024;
const PACK: [&str; 4] = ["pack-objects", "--quiet", "--revs", "--stdout"];
const UNPACK: [&str; 2] = ["unpack-objects", "-q"];

/// It is forgotten unless a save names it.
pub(super) async fn upload(duty: &Duty, mut source: impl AsyncRead + Unpin) -> Step<BlobId> {
    let blob = BlobId(Uuid::now_v7());
    for number in 0.. {
        let mut bytes = Vec::new();
        let read = (&mut source).take(Blob::CHUNK_BYTES as u64).read_to_end(&mut bytes).await;
        let is_last = read.map_err(|error| obstructed(error.to_string()))? < Blob::CHUNK_BYTES;
        let chunk = Chunk { at: ChunkRef { holder: duty.run, blob, number }, bytes: Payload(bytes) };
        persist(|| duty.link.put_chunk(chunk.clone())).await.map_err(ending_of)?;
        if is_last {
            break;
        }
    }
    Ok(blob)
}

/// What `pack-objects` reads: all that is in `wanted`, and not in `known`.
fn between<'a>(wanted: &[&Commit], known: impl IntoIterator<Item = &'a Commit>) -> String {
    let known = known.into_iter().map(|commit| format!("^{commit}\n"));
    wanted.iter().map(|commit| format!("{commit}\n")).chain(known).collect()
}

impl Repository<'_> {
    fn mark_of(&self, pack: BlobId) -> PathBuf {
        self.path.join("paperclip").join(pack.to_string())
    }

    pub(super) async fn upload_objects(&self, wanted: &[&Commit], known: &[Commit]) -> Step<BlobId> {
        let ((sink, source), revisions) = (duplex(PIPE_BYTES), between(wanted, known));
        let (packed, pack) =
            tokio::join!(self.git.pipe(&PACK, revisions.as_bytes(), sink), upload(self.site.duty, source));
        let pack = pack.and_then(|pack| packed.map(|()| pack))?;
        self.git.write(&self.mark_of(pack), &[]).await.map(|()| pack)
    }

    async fn download(&self, blob: BlobId) -> Step<()> {
        let (duty, (mut sink, source)) = (self.site.duty, duplex(PIPE_BYTES));
        let feeding = async move {
            for number in 0.. {
                let at = ChunkRef { holder: duty.run, blob, number };
                let Some(Payload(bytes)) = persist(|| duty.link.get_chunk(at)).await.map_err(ending_of)?
                else {
                    break;
                };
                if sink.write_all(&bytes).await.is_err() || bytes.len() < Blob::CHUNK_BYTES {
                    break;
                }
            }
            Ok(())
        };
        let (fed, unpacked) = tokio::join!(feeding, self.git.pipe(&UNPACK, source, tokio::io::sink()));
        fed.and(unpacked)?;
        self.git.write(&self.mark_of(blob), &[]).await
    }

    /// Makes sure that these commits are here, with all their history.
    pub(super) async fn load(&self, commits: &[&Commit], packs: &[BlobId], onto: Option<&str>) -> Step<()> {
        let missing: Vec<_> = packs.iter().filter(|&&pack| !self.mark_of(pack).exists()).collect();
        for &pack in &missing {
            self.download(*pack).await?;
        }
        let walk = if missing.is_empty() { "--no-walk" } else { "--do-walk" };
        let names: Vec<_> = ["rev-list", "--quiet", walk]
            .into_iter()
            .chain(commits.iter().map(|commit| &***commit))
            .collect();
        if self.git.try_run(&names).await.is_ok() {
            return Ok(());
        }
        if let Upstream::Remote(_) = self.upstream {
            self.tip(onto).await?;
        }
        // What was only borrowed from the user's repository may have been pruned there.
        for &pack in packs.iter().filter(|pack| !missing.contains(pack)) {
            self.download(pack).await?;
        }
        self.git.try_run(&names).await.map(drop).map_err(|cause| {
            obstructed(format!(
                "The project's repository lacks a commit that this task builds on. Point its `workspace` at the repository in which the task began. Git says: {cause}"
            ))
        })
    }

    /// Takes in the objects that a task's folder has made since `from`. Only bytes pass between the two.
    pub(super) async fn take_from(&self, folder: &Git<'_>, commit: &Commit, from: &Commit) -> Step<()> {
        let ((sink, source), revisions) = (duplex(PIPE_BYTES), between(&[commit], [from]));
        let (packed, unpacked) = tokio::join!(
            folder.pipe(&PACK, revisions.as_bytes(), sink),
            self.git.pipe(&UNPACK, source, tokio::io::sink())
        );
        packed.and(unpacked)
    }
}
