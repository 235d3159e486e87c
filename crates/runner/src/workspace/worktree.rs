//! A task's git worktree. Every step can be repeated after a crash, and none deletes a branch or a change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use paperclip_core::control::ProjectId;
use paperclip_core::control::projects::{Checkout, Finished};
use paperclip_core::control::runs::Ending;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::files::Files;
use super::git::Git;
use super::repository::Repository;
use crate::environment::Environment;
use crate::run::{Context, Step, ending_of};
use paperclip_tools::Surroundings;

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

pub(super) struct Worktree<'a> {
    pub(super) cwd: PathBuf,
    pub(super) surroundings: Surroundings,
    checkout: Checkout,
    context: &'a Context,
    repository: Repository<'a>,
    files: Files<'a>,
    folder: String,
}

fn message(folder: &str) -> String {
    format!("Work on {}", folder.to_uppercase())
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
        let files = Files::at(&git, &repository.path, &top, &checkout.branch).await;
        let files = files.ok_or_else(|| {
            Ending::Obstructed(format!(
                "The folder {folder} belongs to another repository. Move it out of the way."
            ))
        })?;
        files
            .fill()
            .await
            .map_err(|cause| Ending::Failed(format!("The task's files could not be checked out: {cause}")))?;
        context.machine.store.record_branch(&checkout).await.map_err(ending_of)?;
        context.remark(format_args!(
            "Working in {folder}, on the branch {} of {}.",
            checkout.branch,
            repository.path.display()
        ));

        let cwd = Some(top.join(&repository.prefix)).filter(|cwd| cwd.is_dir()).unwrap_or(top);
        let (branch, for_review) = (Some(checkout.branch.clone()), checkout.for_review);
        let surroundings = Surroundings { has_files: true, branch, for_review, ..Surroundings::default() };
        let mut worktree = Self { cwd, surroundings, checkout, context, repository, files, folder };
        if !worktree.checkout.finished.is_empty() {
            worktree.gather(&git, home).await;
        }
        Ok(worktree)
    }

    /// Merges the work that the task builds on.
    async fn gather(&mut self, git: &Git<'a>, home: &Path) {
        // Whatever stays uncommitted makes git refuse a merge that would touch it.
        self.files.save(&message(&self.checkout.folder)).await.ok();
        for Finished { folder, branch, is_running } in &self.checkout.finished {
            let mut outcome = Ok(());
            // Its worker may have died between the word that it was done and the commit.
            if !is_running && home.join(folder).exists() {
                let _turn = self.context.machine.repositories.take(self.checkout.project_id).await;
                if let Some(left) = Files::at(git, &self.repository.path, &home.join(folder), branch).await {
                    outcome = left.save(&message(folder)).await;
                }
            }
            if !self.files.has_merged(branch).await {
                outcome = self
                    .files
                    .merge(branch)
                    .await
                    .inspect(|()| self.context.remark(format_args!("Merged {branch}.")))
                    .and(outcome);
            }
            if let Err(cause) = outcome {
                self.context.remark(format_args!("Not all the work of {branch} is here: {cause}"));
                self.surroundings.unmerged.push(branch.clone());
            }
        }
        self.surroundings.conflicts = self.files.conflicts().await;
    }

    pub(super) async fn close(self) {
        // Another run may be in it by now.
        if self.context.lost.is_cancelled() {
            return;
        }
        if !self.checkout.for_review
            && let Err(cause) = self.files.save(&message(&self.checkout.folder)).await
        {
            return self
                .context
                .remark(format_args!("Not all that is in {} is on the task's branch: {cause}", self.folder));
        }
        let now = self.context.machine.store.checkout(&self.context.claim.launch).await.ok().flatten();
        if (self.checkout.for_review || now.is_some_and(|now| now.handed_in))
            && self.files.holds_nothing_else().await
        {
            let _turn = self.context.machine.repositories.take(self.checkout.project_id).await;
            self.repository.git.try_run(&["worktree", "remove", "--", &self.folder]).await.ok();
        }
    }
}
