//! What a branch changes, in the form in which the server keeps it.

use paperclip_core::control::view::split_patch;
use paperclip_core::control::{BlobId, BranchState, Commit, Diff, FileChange, FileStatus};
use tokio::io::{AsyncReadExt, duplex};

use super::git::{entries, text};
use super::packs::upload;
use super::repository::Repository;
use crate::duty::Step;

fn count(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// `statuses` and `counts` list the same files, as `--name-status` and `--numstat` do.
fn files(statuses: &[u8], counts: &[u8]) -> Vec<FileChange> {
    let (mut statuses, mut counts) = (entries(statuses).map(text), entries(counts).map(text));
    let mut files = Vec::new();
    while let (Some(letter), Some(first), Some(numbers)) = (statuses.next(), statuses.next(), counts.next()) {
        let (status, old_path, path) = match &letter[..1] {
            "R" => {
                // Both paths follow the numbers.
                counts.nth(1);
                (FileStatus::Renamed, Some(first), statuses.next().unwrap_or_default())
            }
            "A" => (FileStatus::Added, None, first),
            "D" => (FileStatus::Deleted, None, first),
            _ => (FileStatus::Modified, None, first),
        };
        let mut lines = numbers.split('\t').map(|number| number.parse().unwrap_or(0));
        let (additions, deletions) = (lines.next().unwrap_or(0), lines.next().unwrap_or(0));
        let binary = numbers.starts_with('-');
        files.push(FileChange { path, old_path, status, additions, deletions, binary, patch_bytes: 0 });
    }
    files
}

impl Repository<'_> {
    /// The commit that its changes are changes of.
    pub(super) async fn start_of(&self, state: &BranchState) -> Step<Commit> {
        let (_, shared) = self.git.ask(&["merge-base", &state.base, &state.head]).await?;
        Ok(text(&shared).trim().to_owned().try_into().unwrap_or_else(|_| state.base.clone()))
    }

    /// It uploads the patch.
    pub(super) async fn diff(&self, state: &BranchState) -> Step<(Diff, Option<BlobId>)> {
        if state.base == state.head {
            return Ok((Diff::default(), None));
        }
        let (start, git) = (self.start_of(state).await?, &self.git);
        let compare =
            |form: &[&'static str]| [&["diff-tree", "-r", "-M"], form, &[&*start, &*state.head]].concat();
        let statuses = git.bytes(&compare(&["-z", "--name-status"])).await?;
        let mut files = files(&statuses, &git.bytes(&compare(&["-z", "--numstat"])).await?);
        if files.is_empty() {
            return Ok((Diff::default(), None));
        }

        let ((sink, source), mut patch) = (duplex(64 * 1024), Vec::new());
        let reading = async { source.take(Diff::MAX_PATCH_BYTES as u64 + 1).read_to_end(&mut patch).await };
        let arguments = compare(&["--patch", "--binary", "--histogram"]);
        let (printed, _) = tokio::join!(git.pipe(&arguments, tokio::io::empty(), sink), reading);
        let mut parts = split_patch(&patch);
        if patch.len() > Diff::MAX_PATCH_BYTES {
            patch.truncate(parts.pop().map_or(0, |cut| cut.start));
        } else {
            printed?;
        }
        files.iter_mut().zip(parts).for_each(|(file, part)| file.patch_bytes = count(part.len()));

        let sum = |of: fn(&FileChange) -> u32| files.iter().map(of).fold(0, u32::saturating_add);
        let (files_changed, additions, deletions) =
            (count(files.len()), sum(|file| file.additions), sum(|file| file.deletions));
        files.truncate(Diff::MAX_FILES);
        Ok((
            Diff { files, files_changed, additions, deletions },
            Some(upload(self.site.duty, &patch[..]).await?),
        ))
    }
}
