//! A task's git worktree. Every step can be repeated after a crash, and none deletes a branch or a change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use paperclip_core::control::projects::Checkout;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{ProjectId, RunError};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::git::Git;
use crate::environment::Environment;
use crate::run::{Context, Step, ending_of};

/// How long to wait for a run that has finished its task to end, and so to commit its work.
const PATIENCE: Duration = Duration::from_secs(120);
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Lets one run at a time change a project's list of worktrees, which git does not guard.
#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<ProjectId, Arc<tokio::sync::Mutex<()>>>>);

impl Turns {
    async fn take(&self, project: ProjectId) -> OwnedMutexGuard<()> {
        let turn =
            Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(project).or_default());
        turn.lock_owned().await
    }
}

pub(super) async fn plan(context: &Context) -> Step<Option<Checkout>> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match context.machine.store.checkout(&context.claim.launch).await.map_err(ending_of)? {
            Some(checkout) if checkout.early && Instant::now() < deadline => {
                context.stop.run_until_cancelled(sleep(LOOK_AGAIN)).await.ok_or(Ending::Interrupted)?;
            }
            planned => return Ok(planned),
        }
    }
}

fn unusable(cause: String) -> Ending {
    Ending::Unusable(RunError::WorkspaceFailed, cause)
}

/// Where a project's branches are kept.
struct Repository<'a> {
    git: Git<'a>,
    path: PathBuf,
    /// From the top of a worktree to the project's folder.
    prefix: String,
    /// Whether it is the user's, and not one that the worker made.
    is_users: bool,
}

impl<'a> Repository<'a> {
    async fn open(git: &Git<'a>, home: &Path, checkout: &Checkout) -> Step<Self> {
        if let Some(folder) = &checkout.workspace.cwd {
            if !Path::new(folder).is_dir() {
                return Err(unusable(format!(
                    "The folder `{folder}` does not exist on the worker. Correct the project's `workspace.cwd`."
                )));
            }
            let there = git.in_folder(folder.as_ref());
            if there.try_run(&["rev-parse", "--verify", "HEAD:./"]).await.is_ok() {
                let path = PathBuf::from(
                    there.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?,
                );
                let prefix = there.run(&["rev-parse", "--show-prefix"]).await?;
                return Ok(Self { git: git.on(&path, None), path, prefix, is_users: true });
            }
        }
        git.in_folder(home).run(&["init", "--quiet", "--bare", "repository.git"]).await?;
        let path = home.join("repository.git");
        Ok(Self { git: git.on(&path, None), path, prefix: String::new(), is_users: false })
    }

    /// What a new branch starts from.
    async fn base(&self, git: &Git<'a>, checkout: &Checkout) -> Step<String> {
        if let Some(parent) = &checkout.base
            && let Some(commit) = self.git.commit_of(&format!("refs/heads/{parent}")).await
        {
            return Ok(commit);
        }
        let wanted = checkout.workspace.repo_ref.as_deref().unwrap_or("HEAD");
        let found = match (&checkout.workspace.cwd, &checkout.workspace.repo_url) {
            (Some(folder), _) if self.is_users => git.in_folder(folder.as_ref()).commit_of(wanted).await,
            // A folder that is not under git is only read: a snapshot of it stands in for a commit.
            (Some(folder), _) => {
                let snapshot = git.on(&self.path, Some(folder.as_ref()));
                std::fs::remove_file(self.path.join("index.lock")).ok();
                snapshot.run(&["add", "--all"]).await?;
                snapshot
                    .run(&[
                        "commit",
                        "--quiet",
                        "--allow-empty",
                        "--message",
                        "Take a snapshot of the folder",
                    ])
                    .await?;
                self.git.commit_of(wanted).await
            }
            (None, url) => {
                self.git
                    .run(&["config", "--", "remote.origin.url", url.as_deref().unwrap_or_default()])
                    .await?;
                self.git.run(&["fetch", "--quiet", "--no-tags", "--", "origin", wanted]).await?;
                self.git.commit_of("FETCH_HEAD").await
            }
        };
        found.ok_or_else(|| {
            unusable(format!("The project's repository has no `{wanted}`. Correct its `workspace.repoRef`."))
        })
    }

    async fn add_worktree(&self, git: &Git<'a>, folder: &str, checkout: &Checkout) -> Step<()> {
        let (branch, full_name) = (checkout.branch.as_str(), format!("refs/heads/{}", checkout.branch));
        let exists = self.git.commit_of(&full_name).await.is_some();
        if !exists && checkout.for_review {
            return Err(Ending::Failed(format!(
                "The branch {branch} is not on this worker. Put the agents of one project in one pool."
            )));
        }
        if !exists {
            self.git.run(&["branch", "--no-track", "--", branch, &self.base(git, checkout).await?]).await?;
        }
        // Git still lists a worktree that was deleted by hand.
        if !Path::new(folder).exists() {
            self.git.try_run(&["worktree", "remove", "--", folder]).await.ok();
        }
        let (how, what) =
            if checkout.for_review { ("--detach", full_name.as_str()) } else { ("--quiet", branch) };
        self.git.run(&["worktree", "add", "--no-checkout", how, "--", folder, what]).await.map(drop)
    }
}

pub(super) struct Worktree<'a> {
    pub(super) checkout: Checkout,
    pub(super) cwd: PathBuf,
    /// The finished branches that could not be merged.
    pub(super) conflicts: Vec<String>,
    context: &'a Context,
    repository: Git<'a>,
    git: Git<'a>,
    folder: String,
}

impl<'a> Worktree<'a> {
    /// `home` is the project's own folder among the workspaces.
    pub(super) async fn open(
        context: &'a Context,
        environment: Environment,
        home: &Path,
        checkout: Checkout,
    ) -> Step<Self> {
        let (git, top) = (Git::new(context, environment)?, home.join(&checkout.folder));
        let folder = top.to_string_lossy().into_owned();
        let listing = async {
            let _turn = context.machine.repositories.take(checkout.project_id).await;
            let repository = Repository::open(&git, home, &checkout).await?;
            if !top.join(".git").exists() {
                repository.add_worktree(&git, &folder, &checkout).await?;
            }
            Ok(repository)
        };
        let repository = context.within(Duration::MAX, listing).await?;

        let own = PathBuf::from(git.in_folder(&top).run(&["rev-parse", "--absolute-git-dir"]).await?);
        if own.parent().and_then(|list| list.canonicalize().ok())
            != repository.path.join("worktrees").canonicalize().ok()
        {
            return Err(unusable(format!(
                "The folder {folder} belongs to another repository. Move it out of the way."
            )));
        }
        // A task has one run at a time, so a lock can only be that of a run which was killed.
        std::fs::remove_file(own.join("index.lock")).ok();
        let git = git.on(&own, Some(&top));
        // The index is written last, so without one no agent has been here.
        if !own.join("index").exists() {
            git.run(&["reset", "--quiet", "--hard"]).await?;
        }
        context.machine.store.record_branch(&checkout).await.map_err(ending_of)?;
        context.remark(format_args!(
            "Working in {folder}, on the branch {} of {}.",
            checkout.branch,
            repository.path.display()
        ));
        let cwd = Some(top.join(&repository.prefix)).filter(|cwd| cwd.is_dir()).unwrap_or(top);
        let mut worktree =
            Self { checkout, cwd, conflicts: Vec::new(), context, repository: repository.git, git, folder };
        worktree.merge_finished().await?;
        Ok(worktree)
    }

    async fn merge_finished(&mut self) -> Step<()> {
        if self.checkout.finished.is_empty() {
            return Ok(());
        }
        // Undoing a merge is safe only with nothing uncommitted.
        let clean = self.commit().await.unwrap_or(false);
        let listed =
            ["for-each-ref", "--merged", "HEAD", "--format=%(refname:lstrip=2)", "refs/heads/paperclip"];
        let merged = self.git.run(&listed).await?;
        for branch in
            self.checkout.finished.iter().filter(|&branch| merged.lines().all(|other| other != branch))
        {
            let merge = ["merge", "--quiet", "--ff", "--no-edit", "--", &format!("refs/heads/{branch}")];
            if clean && self.git.try_run(&merge).await.is_ok() {
                self.context.remark(format_args!("Merged {branch}."));
                continue;
            }
            if clean {
                self.git.try_run(&["merge", "--abort"]).await.ok();
            }
            self.context.remark(format_args!("{branch} could not be merged, and is left to the agent."));
            self.conflicts.push(branch.clone());
        }
        Ok(())
    }

    /// Returns whether all is committed. A conflict that the agent has left open stays as it is.
    async fn commit(&self) -> Result<bool, String> {
        if self.git.try_run(&["status", "--porcelain", "--untracked-files=normal"]).await?.is_empty() {
            return Ok(true);
        }
        if !self.git.try_run(&["ls-files", "--unmerged"]).await?.is_empty() {
            return Ok(false);
        }
        let message = format!(
            "Work on {}\n\nPaperclip-Run: {}",
            self.checkout.folder.to_uppercase(),
            self.context.claim.launch.run.id
        );
        self.git.try_run(&["add", "--all"]).await?;
        self.git.try_run(&["commit", "--quiet", "--message", &message]).await.map(|_| true)
    }

    pub(super) async fn close(self) {
        // Another run may be in it by now.
        if self.context.lost.is_cancelled() {
            return;
        }
        if !self.checkout.for_review
            && let Err(cause) = self.commit().await
        {
            self.context.remark(format_args!("The changes in {} stay uncommitted: {cause}", self.folder));
        }
        let now = self.context.machine.store.checkout(&self.context.claim.launch).await.ok().flatten();
        if (self.checkout.for_review || now.is_some_and(|now| now.handed_in))
            && self.holds_nothing_else().await
        {
            let _turn = self.context.machine.repositories.take(self.checkout.project_id).await;
            self.repository.try_run(&["worktree", "remove", "--", &self.folder]).await.ok();
        }
    }

    /// Whether every file in it, ignored ones too, is in a commit that a branch keeps.
    async fn holds_nothing_else(&self) -> bool {
        let changes =
            self.git.try_run(&["status", "--porcelain", "--ignored", "--untracked-files=normal"]).await;
        let keepers =
            self.git.try_run(&["for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads"]).await;
        changes.is_ok_and(|changes| changes.is_empty()) && keepers.is_ok_and(|keepers| !keepers.is_empty())
    }
}
