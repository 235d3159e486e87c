//! A folder that is not under git: reading it as a commit, and writing a commit's changes into it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use paperclip_core::control::{Commit, FolderSnapshot, LeftOut};

use super::git::{Git, entries, listing, obstructed, text};
use super::repository::Repository;
use super::screening::is_generated;
use crate::duty::Step;

/// So that two workers which see the same files make the same commit.
const SIGNATURE: [(&str, &str); 3] =
    [("NAME", "paperclip"), ("EMAIL", "snapshot@paperclip.invalid"), ("DATE", "@86400 +0000")];

/// Git would pass over the files of a repository inside the folder, and they belong to the project too.
fn walk(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), ignore::Error> {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).ignore(false).parents(false).require_git(false);
    walk.filter_entry(|entry| {
        entry.depth() == 0 || (entry.file_name() != ".git" && !is_generated(entry.path()))
    });
    let (mut files, mut huge) = (Vec::new(), Vec::new());
    for entry in walk.build() {
        let entry = entry?;
        let (kind, path) =
            (entry.metadata()?, entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned());
        if kind.is_file() && kind.len() > LeftOut::MAX_BYTES {
            huge.push(path);
        } else if entry.depth() > 0 && (kind.is_file() || kind.is_symlink()) {
            files.push(path);
        }
    }
    Ok((files, huge))
}

impl<'a> Repository<'a> {
    /// Call it under the project's lock.
    async fn on_folder(&self, folder: &Path) -> Step<Git<'a>> {
        let index = self.path.join("snapshot-index");
        self.git.shell(r#"rm -f "$1.lock""#, &[&index], &[]).await?;
        Ok(self
            .git
            .on(&self.path, Some(folder))
            .with("GIT_INDEX_FILE", index)
            .with_setting("core.autocrlf", "false"))
    }

    pub(super) async fn take_snapshot(&self, folder: &Path) -> Step<FolderSnapshot> {
        let last = self.site.checkout.snapshot.as_ref();
        if let Some(last) = last {
            self.load_snapshot(last).await?;
        }
        let (lock, owned) = (self.site.lock().await?, folder.to_owned());
        let walked =
            tokio::task::spawn_blocking(move || walk(&owned).map_err(|error| error.to_string())).await;
        let (files, huge) = walked.map_err(|error| error.to_string()).flatten().map_err(|cause| {
            obstructed(format!(
                "The project's folder cannot be read: {cause}. Fix that, or list it in a `.gitignore` there."
            ))
        })?;
        for path in huge.iter().take(LeftOut::MAX_LISTED) {
            self.site.duty.remark(format_args!(
                "{} is larger than 10 MiB, and is not copied.",
                folder.join(path).display()
            ));
        }
        let git = self.on_folder(folder).await?;
        let wanted: HashSet<_> = files.iter().map(|path| path.as_os_str().as_bytes()).collect();
        let known = git.bytes(&["ls-files", "-z"]).await?;
        let gone = listing(entries(&known).filter(|path| !wanted.contains(path)));
        git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &gone).await?;
        let present = listing(files.iter().map(|path| path.as_os_str().as_bytes()));
        git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &present).await?;
        let tree = git.run(&["write-tree"]).await?;
        drop(lock);

        // Format 1 kept its snapshots on this repository's own branch.
        let parent = match last {
            Some(last) if self.git.tree_of(&last.commit).await? == tree => return Ok(last.clone()),
            Some(last) => Some(last.commit.clone()),
            None => self.git.commit_of("HEAD").await,
        };
        let mut signer = self.git.clone();
        for (who, (field, value)) in
            ["AUTHOR", "COMMITTER"].into_iter().flat_map(|who| SIGNATURE.map(|part| (who, part)))
        {
            signer = signer.with(&format!("GIT_{who}_{field}"), value);
        }
        let commit = signer.commit(&tree, &Vec::from_iter(&parent), "Take a snapshot of the folder").await?;
        self.store_snapshot(commit, last).await
    }

    /// A snapshot needs nothing from outside, and so no fetch.
    async fn load_snapshot(&self, snapshot: &FolderSnapshot) -> Step<()> {
        Box::pin(self.load(&[&snapshot.commit], &snapshot.packs, None)).await
    }

    pub(super) async fn store_snapshot(
        &self,
        commit: Commit,
        last: Option<&FolderSnapshot>,
    ) -> Step<FolderSnapshot> {
        let (known, mut packs) =
            last.map(|last| (vec![last.commit.clone()], last.packs.clone())).unwrap_or_default();
        packs.push(self.upload_objects(&[&commit], &known).await?);
        Ok(FolderSnapshot { commit, packs })
    }

    /// Git refuses, and writes nothing, if a file that it would change is not as it is in `from`.
    pub(super) async fn write_into(
        &self,
        folder: &Path,
        from: &Commit,
        to: &Commit,
    ) -> Step<Result<(), String>> {
        let added =
            self.git.bytes(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to]).await?;
        // It would overwrite one that it ignores.
        let is_there = |path: &&[u8]| {
            folder.join(OsStr::from_bytes(path)).symlink_metadata().is_ok_and(|kind| !kind.is_dir())
        };
        if let Some(path) = entries(&added).find(is_there) {
            return Ok(Err(format!("{} is there already.", text(path))));
        }
        let _lock = self.site.lock().await?;
        let git = self.on_folder(folder).await?;
        git.run(&["read-tree", "--reset", from]).await?;
        git.ask(&["update-index", "-q", "--refresh"]).await?;
        Ok(git.try_run(&["read-tree", "-m", "-u", from, to]).await.map(drop))
    }
}
