//! The worker's own bare repository for a project. Every commit is merged, compared and landed here.

use std::path::{Path, PathBuf};

use paperclip_core::control::{Commit, FolderSnapshot};
use paperclip_sandbox::Grant;

use super::git::{Git, obstructed, text};
use super::site::{Site, read_some};
use super::upstream::{Remote, Upstream};
use crate::duty::Step;

/// A shallow clone lists a commit for each branch.
pub(super) const MAX_COPIED_BYTES: u64 = 4 * 1024 * 1024;

pub(crate) struct Repository<'a> {
    pub(crate) site: Site<'a>,
    pub(super) git: Git<'a>,
    pub(super) path: PathBuf,
    pub(super) upstream: Upstream<'a>,
}

/// Where the project's base is now.
pub(super) struct Tip {
    pub(super) commit: Commit,
    /// None for a tag, a detached `HEAD` or a plain folder.
    pub(super) branch: Option<String>,
    pub(super) snapshot: Option<FolderSnapshot>,
}

impl<'a> Repository<'a> {
    pub(super) async fn open(site: Site<'a>) -> Step<Self> {
        let (mut upstream, path) = (Upstream::find(&site).await?, site.home.join("repository.git"));
        let (git, lock) = (site.keeper.on(&path, None), site.lock().await?);
        if !path.join("objects").is_dir() {
            let format = format!("--object-format={}", upstream.object_format().await?);
            let script =
                r#"rm -rf "$1.new"; git init --quiet --bare --template= "$2" "$1.new"; mv "$1.new" "$1""#;
            site.keeper.shell(script, &[&path, format.as_ref()], &[]).await?;
        }
        match &mut upstream {
            Upstream::Repository(users) => {
                let borrowed = format!("{}\n", users.path.join("objects").display()).into_bytes();
                let shallow = read_some(&users.path.join("shallow"), MAX_COPIED_BYTES);
                for (file, content) in [("objects/info/alternates", Some(borrowed)), ("shallow", shallow)] {
                    match content {
                        content if content == read_some(&path.join(file), MAX_COPIED_BYTES) => {}
                        Some(content) => git.write(&path.join(file), &content).await?,
                        None => git.shell(r#"rm "$1""#, &[&path.join(file)], &[]).await?,
                    }
                }
            }
            Upstream::Remote(remote) => remote.git = remote.git.on(&path, None),
            Upstream::Folder(_) => {}
        }
        drop(lock);
        Ok(Self { site, git, path, upstream })
    }

    /// Where Git LFS keeps the contents of large files.
    pub(super) fn lfs(&self) -> PathBuf {
        let users = self.upstream.users().map(|users| users.path.join("lfs"));
        users.filter(|folder| folder.is_dir()).unwrap_or_else(|| self.path.join("lfs"))
    }

    /// What a clone that borrows from here needs.
    pub(super) async fn grants(&self) -> Step<Vec<Grant>> {
        let mut grants = vec![Grant::read(self.path.join("objects")), Grant::write(self.lfs())];
        self.site.duty.machine.make_folders(&[self.lfs()]).await.ok();
        if let Some(users) = self.upstream.users() {
            grants.push(Grant::read(users.path.join("objects")));
            if users.path.join("objects/info/alternates").exists() {
                let counted = users.git.run(&["count-objects", "-v"]).await?;
                grants.extend(
                    counted.lines().filter_map(|line| line.strip_prefix("alternate: ")).map(Grant::read),
                );
            }
        }
        Ok(grants)
    }

    /// `onto` is the branch that the task grew from, which counts unless the project names one.
    pub(super) async fn tip(&self, onto: Option<&str>) -> Step<Tip> {
        let named = self.site.checkout.workspace.repo_ref.as_deref().filter(|&named| named != "HEAD");
        let wanted = named.or(onto).unwrap_or("HEAD");
        let (commit, branch) = match &self.upstream {
            Upstream::Folder(folder) => {
                let snapshot = self.take_snapshot(folder).await?;
                return Ok(Tip { commit: snapshot.commit.clone(), branch: None, snapshot: Some(snapshot) });
            }
            Upstream::Repository(users) => {
                // A tag of the same name would win otherwise.
                let as_branch = users.git.commit_of(&format!("refs/heads/{wanted}")).await;
                let full_name = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", wanted];
                match as_branch {
                    Some(commit) => (Some(commit), Some(format!("refs/heads/{wanted}"))),
                    None => (users.git.commit_of(wanted).await, users.git.try_run(&full_name).await.ok()),
                }
            }
            Upstream::Remote(remote) => {
                let listed = remote.run(&["ls-remote", "--symref", "--", &remote.url, wanted]).await?;
                let names = [wanted.to_owned(), format!("refs/heads/{wanted}")];
                let full_name =
                    listed.lines().filter_map(|line| line.split_once('\t')).find_map(|(target, name)| {
                        names
                            .contains(&name.to_owned())
                            .then(|| target.strip_prefix("ref: ").unwrap_or(name).to_owned())
                    });
                if listed.is_empty() && wanted == "HEAD" {
                    return Err(obstructed(
                        "The project's repository is empty, or has no default branch. Push a first commit, or set its `workspace.repoRef`.",
                    ));
                }
                (self.fetch(remote, full_name.as_deref().unwrap_or(wanted)).await?, full_name)
            }
        };
        let commit = commit.ok_or_else(|| {
            obstructed(format!(
                "The project's repository has no `{wanted}`. Correct its `workspace.repoRef`."
            ))
        })?;
        let branch = branch.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned));
        Ok(Tip { commit, branch, snapshot: None })
    }

    pub(super) async fn fetch(&self, remote: &Remote<'a>, wanted: &str) -> Step<Option<Commit>> {
        // The ref tells the next fetch what is here already.
        const FETCHED: &str = "refs/paperclip/fetched";
        let _lock = self.site.lock().await?;
        self.git.shell(r#"rm -f "$1.lock""#, &[&self.path.join(FETCHED)], &[]).await?;
        let refspec = format!("+{wanted}:{FETCHED}");
        remote
            .run(&["fetch", "--quiet", "--no-tags", "--update-shallow", "--", &remote.url, &refspec])
            .await?;
        let Some(commit) = self.git.commit_of(FETCHED).await else { return Ok(None) };
        if self.uses_lfs(&commit).await? {
            // An agent's git has no login. If this fails, so does the checkout, which says why.
            remote.git.try_run(&["lfs", "fetch", &remote.url, &commit]).await.ok();
        }
        Ok(Some(commit))
    }

    pub(super) async fn uses_lfs(&self, commit: &Commit) -> Step<bool> {
        Ok(self.git.ask(&["grep", "--quiet", "-F", "filter=lfs", commit, "--", "*.gitattributes"]).await?.0)
    }

    /// Where people find a task's branch: the user's repository, or else this one.
    fn shelf(&self) -> &Git<'a> {
        self.upstream.users().map_or(&self.git, |users| &users.git)
    }

    pub(super) async fn published(&self, branch: &str) -> Option<Commit> {
        self.shelf().commit_of(&format!("refs/heads/{branch}")).await
    }

    /// The record is the truth, so a branch that cannot be moved now is moved by the next save.
    pub(super) async fn publish(&self, branch: &str, commit: &Commit) {
        let moved = match self.upstream.users() {
            Some(users) => users.receive(&self.path, commit, Some(branch)).await,
            None => {
                self.git.try_run(&["update-ref", &format!("refs/heads/{branch}"), commit]).await.map(drop)
            }
        };
        if let Err(cause) = moved {
            self.site.duty.remark(format_args!(
                "The work is saved, but the branch {branch} could not be moved to it: {cause}"
            ));
        }
    }

    /// Format 1 made a task's folder a linked worktree. This frees its branch of that, and leaves its files.
    pub(super) async fn unlink_worktree(&self, folder: &Path) -> Step<()> {
        let repository = self.upstream.users().map_or(&self.path, |users| &users.path);
        let Ok(named) = folder.canonicalize().map(|folder| folder.join(".git")) else { return Ok(()) };
        for admin in
            repository.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
        {
            // The worktree's `.git` says so too, and an agent can rewrite that.
            let said = read_some(&admin.join("gitdir"), 8192).map(|path| admin.join(text(&path).trim()));
            if said.and_then(|path| path.canonicalize().ok()).as_ref() == Some(&named) {
                self.git.shell(r#"rm -rf "$1""#, &[&admin], &[]).await?;
            }
        }
        Ok(())
    }
}
