//! A run's attachments: those that it finds on disk, and the files that it leaves for its task.
//!
//! Every file is written and read through a shell in the agent's bounds, so no link of its making misleads the worker.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use paperclip_core::control::deliverables::{MAX_COLLECTED, check_size};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Attachment, Blob};
use paperclip_protocol::{ChunkRef, Collection, Handout};
use paperclip_sandbox::Grant;

use super::packs::upload;
use super::screening::is_generated;
use crate::confinement::{Confinement, company_folder, make_folders};
use crate::context::Context;
use crate::duty::{Step, ending_of, persist};
use crate::environment::Environment;
use crate::shell::Shell;

/// How much of a file one shell writes.
const PIECE_BYTES: usize = 16 * Blob::CHUNK_BYTES;
/// A folder with more entries than this is not searched further.
const MAX_WALKED: usize = 50_000;

/// Each run gets copies from the agent's cache, so that what it does to them reaches no later run.
const COPY: &str = r#"cd -- "$1"; run=$2; shift 2
while [ $# -gt 0 ]; do mkdir -p -- "$(dirname -- "$run/$2")"; touch -- "cache/$1"; cp -- "cache/$1" "$run/$2"; shift 2; done
find . -mindepth 1 -maxdepth 2 ! -path ./cache -mtime +7 -prune -exec rm -rf -- {} + || true"#;

pub(super) struct Attachments<'a> {
    context: &'a Context,
    /// The agent's own, with its cache and a folder for each run.
    root: PathBuf,
    environment: Environment,
    /// Whether the run was given any.
    is_laid_out: bool,
    /// What has changed in its folder since then is the task's. None if the task has a clone, which is saved instead.
    began: Option<SystemTime>,
}

fn changed_at(file: &std::fs::Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    // Not the time of its last write, which unpacking and `cp -p` set back.
    let since_1970 =
        std::time::Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec().try_into().unwrap_or(0));
    SystemTime::UNIX_EPOCH + since_1970
}

/// The files that have changed, but for hidden and ignored ones, dependencies and other repositories.
fn made_since(folder: &Path, began: SystemTime) -> Vec<String> {
    let is_own =
        |entry: &ignore::DirEntry| !is_generated(entry.path()) && !entry.path().join(".git").exists();
    let walk = ignore::WalkBuilder::new(folder)
        .parents(false)
        .git_global(false)
        .require_git(false)
        .filter_entry(is_own)
        .build();
    let is_new = |entry: &ignore::DirEntry| {
        entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0 && changed_at(&file) >= began)
    };
    let name = |entry: ignore::DirEntry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned());
    let mut found: Vec<_> = walk.flatten().take(MAX_WALKED).filter(is_new).filter_map(name).collect();
    found.sort_by_key(|path| (path.matches('/').count(), path.clone()));
    found
}

impl<'a> Attachments<'a> {
    /// None if the run has nothing to be given or to leave. It adds their folder to the `environment`.
    pub(super) async fn open(
        context: &'a Context,
        cwd: &Path,
        has_clone: bool,
        confinement: &mut Confinement,
        environment: &mut Environment,
    ) -> Step<Option<Self>> {
        let claim = &context.claim;
        let handouts = if claim.has_attachments {
            context.ask(|| context.link.handouts(context.run)).await?
        } else {
            Vec::new()
        };
        if handouts.is_empty() && !claim.collects_files {
            return Ok(None);
        }
        let root = company_folder(context).join("attachments").join(context.owner.agent.to_string());
        make_folders(context, &[root.join("cache")]).await?;
        confinement.grant([Grant::write(&root)]);
        let mut own = Self {
            context,
            root,
            environment: environment.clone(),
            is_laid_out: !handouts.is_empty(),
            began: None,
        };
        let shell = own.shell(cwd, confinement);
        let failed = |cause| {
            Ending::Failed(format!("Its attachments could not be put into {}: {cause}", own.root.display()))
        };
        if own.is_laid_out {
            own.lay_out(&shell, &handouts).await?.map_err(failed)?;
            environment.insert("PAPERCLIP_ATTACHMENTS_DIR".into(), own.run_folder().into());
        }
        if claim.collects_files && !has_clone {
            // A run that was cut short has left its mark, and its files are collected with this one's.
            let mark = own.mark();
            if mark.symlink_metadata().is_err() {
                shell.write(&mark.to_string_lossy(), &[]).await.map_err(failed)?;
            }
            own.began = mark.symlink_metadata().ok().as_ref().map(changed_at);
        }
        Ok(Some(own))
    }

    fn shell<'b>(&'b self, cwd: &'b Path, confinement: &'b Confinement) -> Shell<'b> {
        Shell { duty: self.context, cwd, environment: &self.environment, bounds: &confinement.bounds }
    }

    fn run_folder(&self) -> PathBuf {
        self.root.join(self.context.run.id.to_string())
    }

    pub(super) fn folder(&self) -> Option<String> {
        self.is_laid_out.then(|| self.run_folder().to_string_lossy().into_owned())
    }

    /// A file that was made when work on the task began, by the clock of the same disk.
    fn mark(&self) -> PathBuf {
        self.root.join(format!(
            "began-{}",
            self.context.claim.subject.issue().map(|task| task.to_string()).unwrap_or_default()
        ))
    }

    async fn lay_out(&self, shell: &Shell<'_>, handouts: &[Handout]) -> Step<Result<(), String>> {
        let (context, mut args) =
            (self.context, vec![self.root.to_string_lossy().into_owned(), self.context.run.id.to_string()]);
        let _turn = context.machine.take_turn(context.owner.agent).await;
        for Handout { path, blob, byte_size } in handouts {
            let (cached, size) = (self.root.join("cache").join(blob.to_string()), *byte_size as usize);
            args.extend([blob.to_string(), path.clone()]);
            if cached.symlink_metadata().is_ok_and(|file| file.len() == size as u64) {
                continue;
            }
            let (mut piece, mut script, chunks) =
                (Vec::new(), r#"cat > "$1""#, size.div_ceil(Blob::CHUNK_BYTES));
            for number in 0..chunks {
                let at = ChunkRef {
                    holder: context.run,
                    blob: *blob,
                    number: number.try_into().unwrap_or(u32::MAX),
                };
                piece.extend(
                    context
                        .ask(|| context.link.get_chunk(at))
                        .await?
                        .map(|bytes| bytes.0)
                        .unwrap_or_default(),
                );
                if piece.len() >= PIECE_BYTES || number + 1 == chunks {
                    if let Err(cause) = shell
                        .script(script, &[&cached.to_string_lossy()], Some(&std::mem::take(&mut piece)))
                        .await
                    {
                        return Ok(Err(cause));
                    }
                    script = r#"cat >> "$1""#;
                }
            }
        }
        Ok(shell.script(COPY, &args.iter().map(String::as_str).collect::<Vec<_>>(), None).await.map(drop))
    }

    /// Call it once the agent's processes have gone.
    pub(super) async fn close(self, cwd: &Path, confinement: &Confinement) -> Step<()> {
        let shell = self.shell(cwd, confinement);
        if self.context.claim.collects_files {
            self.collect(&shell).await?;
        }
        if self.is_laid_out || self.began.is_some() {
            let [copies, mark] =
                [self.run_folder(), self.mark()].map(|path| path.to_string_lossy().into_owned());
            // What stays is removed by a later run.
            shell.script(r#"rm -rf -- "$1" "$2""#, &[&copies, &mark], None).await.ok();
        }
        Ok(())
    }

    async fn collect(&self, shell: &Shell<'_>) -> Step<()> {
        let (context, cwd) = (self.context, shell.cwd.to_owned());
        let asked = persist(|| context.link.attach_paths(context.run)).await.map_err(ending_of)?;
        let shortened = |path: &String| {
            Path::new(path)
                .strip_prefix(&cwd)
                .map_or(path.trim_start_matches("./").to_owned(), |rest| rest.to_string_lossy().into_owned())
        };
        let mut paths: Vec<_> = asked.iter().map(shortened).collect();
        if let Some(began) = self.began {
            let made = tokio::task::spawn_blocking(move || made_since(&cwd, began)).await.unwrap_or_default();
            paths.extend(Vec::from_iter(made.into_iter().filter(|path| !paths.contains(path))));
        }
        let mut collection = Collection { run: context.run, files: Vec::new(), left_out: Vec::new() };
        if paths.len() > MAX_COLLECTED {
            let more = paths.split_off(MAX_COLLECTED);
            collection.left_out.push(format!(
                "{} files, such as {}: a run attaches at most {MAX_COLLECTED}.",
                more.len(),
                more[0]
            ));
        }
        for path in paths {
            let script = r#"[ -f "$1" ] || { echo There is no such file.; exit 1; }; head -c "$2" < "$1""#;
            let read = shell.script(script, &[&path, &(Attachment::MAX_BYTES + 1).to_string()], None).await;
            let checked = read.and_then(|bytes| match check_size(bytes.len() as u64) {
                Ok(()) if context.secrets_in(&bytes).is_empty() => Ok(bytes),
                Ok(()) => Err("It holds a secret.".to_owned()),
                Err(refusal) => Err(refusal.message),
            });
            let name = context.redacted(if path.starts_with('/') {
                path.rsplit('/').next().unwrap_or_default()
            } else {
                &path
            });
            match checked {
                Ok(bytes) => collection.files.push((name, upload(context, &bytes[..]).await?)),
                Err(cause) => {
                    collection.left_out.push(format!("{name}: {}", cause.replace(['\n', '\0'], " ")))
                }
            }
        }
        if collection.files.is_empty() && collection.left_out.is_empty() {
            return Ok(());
        }
        persist(|| context.link.collect(collection.clone())).await.map_err(ending_of)
    }
}
