//! The repository that holds a project's branches: the user's own, or one that the worker keeps.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::projects::Checkout;
use paperclip_core::control::runs::Ending;
use paperclip_sandbox::Grant;
use rustix::fs::{Mode, OFlags};

use super::git::Git;
use crate::context::Step;

/// What a commit on a task's branch writes to, besides its worktree's own files. The settings, the hooks and the
/// user's own branches are not among these. The last two are only in some repositories.
const WRITTEN: [&str; 5] =
    ["objects", "refs/heads/paperclip", "logs/refs/heads/paperclip", "reftable", "lfs"];

/// Its `git` has the user's logins, to fetch with. So it never looks at files that an agent has written.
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
            git.why_hidden(folder.as_ref()).map_or(Ok(()), |cause| Err(Ending::Obstructed(cause)))?;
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

    /// The repository's own folder for one of its worktrees.
    pub(super) fn admin_folder(&self, worktree: &Path) -> Option<PathBuf> {
        let named = worktree.canonicalize().ok()?.join(".git");
        let mut all = self.path.join("worktrees").read_dir().ok()?.flatten().map(|entry| entry.path());
        // The worktree's `.git` says so too, and an agent can rewrite that.
        all.find(|admin| {
            first_line(&admin.join("gitdir")).and_then(|path| admin.join(path).canonicalize().ok()).as_ref()
                == Some(&named)
        })
    }

    /// What a run in this worktree needs.
    pub(super) fn grants(&self, worktree: &Path, admin: &Path) -> Vec<Grant> {
        let written =
            WRITTEN.map(|part| self.path.join(part)).into_iter().chain([worktree.into(), admin.into()]);
        written.map(Grant::write).chain([Grant::read(&self.path)]).collect()
    }

    /// Git removes these when they are empty, or has yet to make them, which a run could not.
    pub(super) fn needed_folders(&self) -> Vec<PathBuf> {
        let has_files_for_branches = self.path.join("refs/heads").is_dir();
        let of_branches = WRITTEN[1..3].iter().filter(|_| has_files_for_branches);
        of_branches
            .chain(WRITTEN.last().filter(|_| !self.is_users))
            .map(|part| self.path.join(part))
            .collect()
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

/// An agent could have put a pipe there.
fn first_line(file: &Path) -> Option<String> {
    let file =
        rustix::fs::open(file, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
    BufReader::new(File::from(file).take(8192)).lines().next()?.ok()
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
