//! What is never committed by accident: secrets, huge files, dependencies and other repositories.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use paperclip_core::control::{Commit, LeftOut, LeftOutReason};

use super::folder::Folder;
use super::git::{entries, fields, text};
use super::site::read_some;
use crate::duty::{Duty, Step};

pub(super) const SUBMODULE: &str = "160000";

const GENERATED: [&str; 12] = [
    ".DS_Store",
    ".eggs",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".terraform",
    ".tox",
    "__pycache__",
    "node_modules",
];

/// What marks a cache, such as cargo's `target`, and a virtual environment of Python's.
const MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// An agent's commits that hold more than this are saved as one, instead of being read through.
const MAX_READ_BYTES: u64 = 64 * 1024 * 1024;

pub(super) fn is_generated(path: &Path) -> bool {
    path.file_name().is_some_and(|name| GENERATED.iter().any(|known| name == *known))
        || MARKS.iter().any(|mark| path.join(mark).exists())
}

pub(super) fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

/// Judges a folder's files against the commit that its run began from.
pub(super) struct Screen<'a> {
    duty: &'a Duty,
    folder: &'a Folder<'a>,
    /// Each path, with its mode and its object.
    pub(super) before: HashMap<&'a [u8], (&'a str, &'a str)>,
    /// What the project itself tracks is not generated, whatever it is called.
    tracked_folders: HashSet<&'a Path>,
    generated: HashMap<Vec<u8>, bool>,
}

impl<'a> Screen<'a> {
    /// `tree` is what `ls-tree -r -z` lists.
    pub(super) fn new(duty: &'a Duty, folder: &'a Folder<'a>, tree: &'a [u8]) -> Self {
        let entry = |entry| match fields(entry) {
            (words, path) if words.len() == 3 => Some((path, (words[0], words[2]))),
            _ => None,
        };
        let before: HashMap<_, _> = entries(tree).filter_map(entry).collect();
        let tracked_folders = before.keys().flat_map(|path| as_path(path).ancestors()).collect();
        Self { duty, folder, before, tracked_folders, generated: HashMap::new() }
    }

    /// The outermost part of a path that holds dependencies or caches.
    pub(super) fn generated_part<'p>(&mut self, path: &'p [u8]) -> Option<&'p [u8]> {
        let ends = path
            .iter()
            .enumerate()
            .filter(|&(_, &byte)| byte == b'/')
            .map(|(end, _)| end)
            .chain([path.len()]);
        ends.map(|end| &path[..end]).find(|&part| {
            let judge = || {
                !self.tracked_folders.contains(as_path(part))
                    && is_generated(&self.folder.path.join(as_path(part)))
            };
            let known = self.generated.get(part).copied().unwrap_or_else(judge);
            *self.generated.entry(part.to_vec()).or_insert(known)
        })
    }

    /// Why a changed file stays out, if it does. `is_unmerged` is git's word.
    pub(super) async fn fault_of(&self, path: &[u8], is_unmerged: bool) -> Step<Option<LeftOutReason>> {
        let (git, file) = (&self.folder.git, self.folder.path.join(as_path(path)));
        let Some(size) = file.symlink_metadata().ok().filter(|kind| kind.is_file()).map(|kind| kind.len())
        else {
            return Ok(None);
        };
        let old = self.before.get(path).map(|&(_, object)| object);
        if size > LeftOut::MAX_BYTES {
            let filter =
                git.feed(&["check-attr", "-z", "--stdin", "filter"], &[path, b"\0"].concat()).await?;
            let has_lfs = filter.ends_with(b"\0lfs\0")
                && git.try_run(&["config", "--get-regexp", r"^filter\.lfs\."]).await.is_ok();
            let old_size = match old {
                Some(old) => git.run(&["cat-file", "-s", old]).await?.parse().unwrap_or(0),
                None => 0,
            };
            if !has_lfs && old_size <= LeftOut::MAX_BYTES {
                return Ok(Some(LeftOutReason::TooLarge));
            }
        }
        let content = tokio::task::spawn_blocking(move || read_some(&file, MAX_READ_BYTES))
            .await
            .ok()
            .flatten()
            .unwrap_or_default();
        if is_unmerged && content.split(|&byte| byte == b'\n').any(|line| line.starts_with(b">>>>>>> ")) {
            return Ok(Some(LeftOutReason::Conflicted));
        }
        let mut secrets = self.duty.secrets_in(&[path, b"\n", &content].concat());
        if let Some(old) = old.filter(|_| !secrets.is_empty()) {
            let committed = self.duty.secrets_in(&git.bytes(&["cat-file", "blob", old]).await?);
            secrets.retain(|secret| !committed.contains(secret));
        }
        Ok((!secrets.is_empty()).then_some(LeftOutReason::Secret))
    }

    /// Whether a submodule's folder holds only what its own repository has published.
    pub(super) async fn is_published(&self, path: &[u8]) -> bool {
        let inner = self.folder.path.join(as_path(path));
        if !inner.join(".git").exists() {
            return inner.read_dir().map_or(true, |mut files| files.next().is_none());
        }
        let git = self.folder.git.in_folder(&inner);
        let recorded = self.before.get(path).map_or("", |&(_, commit)| commit);
        let unpublished =
            ["rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--not", "--remotes", recorded];
        git.try_run(&["status", "--porcelain"]).await.is_ok_and(|changes| changes.is_empty())
            && git.try_run(&unpublished).await.is_ok_and(|commits| commits.is_empty())
    }

    /// Whether the agent's own commits can be kept as they are, since none of them holds what would be left out.
    pub(super) async fn passes_commits(&mut self, head: &Commit, from: &Commit) -> Step<bool> {
        let git = self.folder.git.clone();
        let listed = git.bytes(&["rev-list", "--objects", head, "--not", from]).await?;
        let mut objects = Vec::new();
        for line in listed.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            let mut parts = line.splitn(2, |&byte| byte == b' ');
            objects.extend(parts.next().into_iter().flatten().chain(b"\n"));
            if parts.next().is_some_and(|path| !path.is_empty() && self.generated_part(path).is_some()) {
                return Ok(false);
            }
        }
        let sizes = text(&git.feed(&["cat-file", "--batch-check=%(objectsize)"], &objects).await?);
        let sizes: Vec<u64> = sizes.lines().map(|size| size.parse().unwrap_or(MAX_READ_BYTES)).collect();
        if sizes.iter().any(|&size| size > LeftOut::MAX_BYTES) || sizes.iter().sum::<u64>() > MAX_READ_BYTES {
            return Ok(false);
        }
        Ok(self.duty.secrets_in(&git.feed(&["cat-file", "--batch"], &objects).await?).is_empty())
    }
}
