//! The files of one worktree: committing them, and merging other work into them.

use std::path::{Path, PathBuf};

use paperclip_sandbox::Grant;

use super::git::Git;
use super::repository::Repository;

/// It starts each conflict that git leaves in a file.
const MARKER: &str = "^<<<<<<< ";

/// Git must not look inside a nested repository, whose settings an agent wrote and can name commands.
const STATUS: [&str; 4] = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=all"];

pub(super) struct Files<'a> {
    git: Git<'a>,
    folder: PathBuf,
    branch: String,
    /// Its own folder inside the repository.
    admin: PathBuf,
    /// What git needs to work on them.
    pub(super) grants: Vec<Grant>,
}

fn entries(listing: &str) -> impl Iterator<Item = &str> {
    listing.split('\0').filter(|entry| !entry.is_empty())
}

/// `staged` is what `ls-files --stage` lists.
fn submodules(staged: &str) -> impl Iterator<Item = &str> {
    entries(staged).filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1))
}

impl<'a> Files<'a> {
    /// None if the folder is not one of this repository's worktrees. No run may be live in it.
    pub(super) fn at(
        as_agent: &Git<'a>,
        repository: &Repository,
        folder: &Path,
        branch: &str,
    ) -> Option<Self> {
        let admin = repository.admin_folder(folder)?;
        // It can only be that of a run which was killed.
        std::fs::remove_file(admin.join("index.lock")).ok();
        let grants = repository.grants(folder, &admin);
        let git = as_agent.granted(grants.clone()).on(&admin, Some(folder));
        Some(Self { git, folder: folder.to_owned(), branch: branch.to_owned(), admin, grants })
    }

    /// Writes the files of a new worktree. The index comes last, so without one no agent has been here.
    pub(super) async fn fill(&self) -> Result<(), String> {
        if self.admin.join("index").exists() {
            return Ok(());
        }
        self.git.try_run(&["reset", "--quiet", "--hard"]).await.map(drop)
    }

    /// Puts everything on the task's branch, or says what is not there.
    pub(super) async fn save(&self, message: &str) -> Result<(), String> {
        self.fill().await?;
        let mut nested = Vec::new();
        if !self.git.try_run(&STATUS).await?.is_empty() || self.admin.join("MERGE_HEAD").exists() {
            nested = self.commit(message).await?;
        }
        // An agent may have made a branch of its own, as models are apt to.
        let branch = format!("refs/heads/{}", self.branch);
        if self.git.try_run(&["symbolic-ref", "--quiet", "HEAD"]).await.as_ref() != Ok(&branch) {
            let moved = self.git.try_run(&["fetch", "--quiet", ".", &format!("HEAD:{branch}")]).await;
            moved.map_err(|_| "the worktree has left the branch, and gone another way".to_owned())?;
        }
        nested.first().map_or(Ok(()), |folder| Err(format!("`{folder}` is a git repository of its own")))
    }

    /// Returns the new repositories among the files, which it leaves out.
    async fn commit(&self, message: &str) -> Result<Vec<String>, String> {
        let (new, known) =
            (["ls-files", "-z", "--others", "--exclude-standard"], ["ls-files", "-z", "--stage"]);
        let (new, known) = (self.git.try_run(&new).await?, self.git.try_run(&known).await?);
        let nested: Vec<_> = entries(&new).filter_map(|path| path.strip_suffix('/')).collect();
        let excluded: Vec<_> = nested
            .iter()
            .copied()
            .chain(submodules(&known))
            .map(|path| format!(":(exclude,literal){path}"))
            .collect();
        let add: Vec<_> =
            ["add", "--all", "--", "."].into_iter().chain(excluded.iter().map(String::as_str)).collect();
        self.git.try_run(&add).await?;

        let staged = self.git.try_run(&["diff-index", "--cached", "--quiet", "HEAD", "--"]).await.is_err();
        if staged || self.admin.join("MERGE_HEAD").exists() {
            // `git commit` would look inside submodules.
            let tree = self.git.try_run(&["write-tree"]).await?;
            let merged = self.git.commit_of("MERGE_HEAD").await;
            let parents = merged.iter().flat_map(|other| ["-p", other.as_str()]);
            let commit: Vec<_> =
                ["commit-tree", &tree, "-m", message, "-p", "HEAD"].into_iter().chain(parents).collect();
            self.git.try_run(&["update-ref", "HEAD", &self.git.try_run(&commit).await?]).await?;
            self.git.try_run(&["merge", "--quit"]).await?;
        }
        Ok(nested.into_iter().map(str::to_owned).collect())
    }

    pub(super) async fn has_merged(&self, branch: &str) -> bool {
        self.git
            .try_run(&["merge-base", "--is-ancestor", &format!("refs/heads/{branch}"), "HEAD"])
            .await
            .is_ok()
    }

    /// A conflict is committed with its markers, since an agent that may only edit can still resolve that.
    pub(super) async fn merge(&self, branch: &str) -> Result<(), String> {
        let merge = ["merge", "--quiet", "--ff", "--no-edit", "--", &format!("refs/heads/{branch}")];
        match self.git.try_run(&merge).await {
            Err(_) if self.admin.join("MERGE_HEAD").exists() => {
                self.commit(&format!("Merge {branch}, with conflicts to resolve")).await.map(drop)
            }
            merged => merged.map(drop),
        }
    }

    /// The files that hold a conflict's markers.
    pub(super) async fn conflicts(&self) -> Vec<String> {
        let found = self.git.try_run(&["grep", "-I", "-z", "--files-with-matches", "-e", MARKER]).await;
        entries(&found.unwrap_or_default()).map(str::to_owned).collect()
    }

    /// Whether every file, ignored ones too, is in a commit that a branch keeps.
    pub(super) async fn holds_nothing_else(&self) -> bool {
        let changes = self.git.try_run(&[&STATUS[..], &["--ignored"]].concat()).await;
        let keepers =
            self.git.try_run(&["for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads"]).await;
        // What is in a submodule's folder is in no commit of this repository.
        let known = self.git.try_run(&["ls-files", "-z", "--stage"]).await;
        let is_in_use =
            |path: &str| self.folder.join(path).read_dir().is_ok_and(|mut files| files.next().is_some());
        known.is_ok_and(|known| !submodules(&known).any(is_in_use))
            && changes.is_ok_and(|changes| changes.is_empty())
            && keepers.is_ok_and(|keepers| !keepers.is_empty())
    }
}
