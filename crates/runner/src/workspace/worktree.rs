//! A task's git worktree. Every step can be repeated after a crash, and none deletes a branch or a change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::projects::{Checkout, Finished};
use paperclip_core::control::runs::Ending;
use paperclip_protocol::Surroundings;
use paperclip_sandbox::Grant;
use tokio::time::{Instant, sleep, timeout};

use super::files::Files;
use super::git::Git;
use super::repository::Repository;
use crate::context::{Context, Step};

/// How long to wait for a run that has finished its task to end, and so to commit its work.
const PATIENCE: Duration = Duration::from_secs(120);
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// Without an answer by then, a worktree is kept.
const LAST_QUESTION: Duration = Duration::from_secs(2);

pub(super) async fn plan(context: &Context) -> Step<Option<Checkout>> {
    if !context.claim.may_have_checkout {
        return Ok(None);
    }
    let deadline = Instant::now() + PATIENCE;
    loop {
        match context.ask(|| context.link.checkout(context.run)).await? {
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
    /// `home` is the project's own folder among the workspaces. `keeper` looks after the repository, and `as_agent`,
    /// which has the run's own bounds, does all that touches a worktree's files.
    pub(super) async fn open(
        context: &'a Context,
        keeper: &Git<'a>,
        as_agent: Git<'a>,
        home: &Path,
        checkout: Checkout,
    ) -> Step<Self> {
        let top = home.join(&checkout.folder);
        let folder = top.to_string_lossy().into_owned();
        let listing = async {
            let _turn = context.machine.take_turn(checkout.project_id).await;
            let repository = Repository::open(keeper, home, &checkout).await?;
            if !top.join(".git").exists() {
                repository.add_worktree(keeper, &folder, &checkout).await?;
            }
            Ok(repository)
        };
        let repository = context.within(Duration::MAX, listing).await?;
        // If this fails, so does the first commit, and that says why.
        context.machine.make_folders(&repository.needed_folders()).await.ok();
        let files = Files::at(&as_agent, &repository, &top, &checkout.branch);
        let files = files.ok_or_else(|| {
            Ending::Obstructed(format!(
                "The folder {folder} belongs to another repository. Move it out of the way."
            ))
        })?;
        files
            .fill()
            .await
            .map_err(|cause| Ending::Failed(format!("The task's files could not be checked out: {cause}")))?;
        context.record_branch(&checkout).await?;
        context.remark(format_args!(
            "Working in {folder}, on the branch {} of {}.",
            checkout.branch,
            repository.path.display()
        ));

        // An agent may have put a link in its place.
        let is_inside = |cwd: &Path| {
            cwd.canonicalize().is_ok_and(|cwd| top.canonicalize().is_ok_and(|top| cwd.starts_with(top)))
        };
        let cwd =
            Some(top.join(&repository.prefix)).filter(|cwd| cwd.is_dir() && is_inside(cwd)).unwrap_or(top);
        let (branch, for_review) = (Some(checkout.branch.clone()), checkout.for_review);
        let surroundings = Surroundings { branch, for_review, ..Surroundings::default() };
        let mut worktree = Self { cwd, surroundings, checkout, context, repository, files, folder };
        if !worktree.checkout.finished.is_empty() {
            worktree.gather(&as_agent, home).await;
        }
        Ok(worktree)
    }

    pub(super) fn grants(&self) -> Vec<Grant> {
        self.files.grants.clone()
    }

    /// Merges the work that the task builds on.
    async fn gather(&mut self, as_agent: &Git<'a>, home: &Path) {
        // Whatever stays uncommitted makes git refuse a merge that would touch it.
        self.files.save(&message(&self.checkout.folder)).await.ok();
        for Finished { folder, branch, is_running } in &self.checkout.finished {
            let mut outcome = Ok(());
            // Its worker may have died between the word that it was done and the commit.
            if !is_running && home.join(folder).exists() {
                let _turn = self.context.machine.take_turn(self.checkout.project_id).await;
                if let Some(left) = Files::at(as_agent, &self.repository, &home.join(folder), branch) {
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
        let now = timeout(LAST_QUESTION, self.context.link.checkout(self.context.run)).await;
        let now = now.ok().and_then(Result::ok).flatten();
        if (self.checkout.for_review || now.is_some_and(|now| now.handed_in))
            && self.files.holds_nothing_else().await
        {
            let _turn = self.context.machine.take_turn(self.checkout.project_id).await;
            // Unforced, git would look at the files again, and outside the run's bounds.
            self.repository.git.try_run(&["worktree", "remove", "--force", "--", &self.folder]).await.ok();
        }
    }
}
