//! The repository that holds a project's branches: the user's own, or one that the worker keeps.

use std::path::{Path, PathBuf};

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::projects::Checkout;
use paperclip_core::control::runs::Ending;

use super::git::Git;
use crate::run::Step;

pub(super) struct Repository<'a> {
    pub(super) git: Git<'a>,
    pub(super) path: PathBuf,
    /// From the top of a worktree to the project's folder.
    pub(super) prefix: String,
    /// Whether it is the user's, and not one that the worker made.
    is_users: bool,
}

impl<'a> Repository<'a> {
    pub(super) async fn open(git: &Git<'a>, home: &Path, checkout: &Checkout) -> Step<Self> {
        if let Some(folder) = &checkout.workspace.cwd {
            if !git.can_enter(folder.as_ref()).await {
                return Err(Ending::Obstructed(format!(
                    "The folder `{folder}` does not exist on the worker, or agents may not read it. Correct the project's `workspace.cwd`."
                )));
            }
            let there = git.in_folder(folder.as_ref());
            let tracked = there.try_run(&["rev-parse", "--verify", "HEAD:./"]).await;
            if tracked.as_ref().is_err_and(|cause| cause.contains("dubious ownership")) {
                return Err(Ending::Obstructed(format!(
                    "The repository of `{folder}` belongs to another user than agents run as. Give it to that user, or name it as the project's `repoUrl`."
                )));
            }
            if tracked.is_ok() {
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
                let url = url.as_deref().unwrap_or_default();
                // Agents can read the repository's settings.
                self.git.run(&["config", "--", "remote.origin.url", &without_credentials(url)]).await?;
                let fetch = ["fetch", "--quiet", "--no-tags", "--", url, wanted];
                (|| self.git.try_run(&fetch)).retry(ExponentialBuilder::new().with_max_times(2)).await.map_err(|cause| {
                    let cause = cause.replace(url, &without_credentials(url));
                    Ending::Obstructed(format!("The project's repository cannot be fetched. Check its `workspace`. Git says: {cause}"))
                })?;
                self.git.commit_of("FETCH_HEAD").await
            }
        };
        found.ok_or_else(|| {
            Ending::Obstructed(format!(
                "The project's repository has no `{wanted}`. Correct its `workspace.repoRef`."
            ))
        })
    }

    pub(super) async fn add_worktree(&self, git: &Git<'a>, folder: &str, checkout: &Checkout) -> Step<()> {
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
        let added = self.git.try_run(&["worktree", "add", "--no-checkout", how, "--", folder, what]).await;
        added.map(drop).map_err(|cause| match cause.contains("is already") {
            true => Ending::Obstructed(format!(
                "The branch {branch} is checked out elsewhere. Switch that checkout to another branch."
            )),
            false => Ending::Failed(format!("The task's worktree could not be made: {cause}")),
        })
    }
}

fn without_credentials(address: &str) -> String {
    let Some(mut url) = reqwest::Url::parse(address).ok().filter(|url| url.scheme().starts_with("http"))
    else {
        return address.to_owned();
    };
    // Neither fails on an address that has a host.
    url.set_password(None).and(url.set_username("")).ok();
    url.into()
}
