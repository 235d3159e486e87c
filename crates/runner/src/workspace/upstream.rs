//! What a project's workspace names: where work starts from, and where it lands.

use std::path::{Path, PathBuf};

use backon::{ExponentialBuilder, Retryable};
use base64::prelude::{BASE64_STANDARD, Engine};
use paperclip_core::control::runs::Ending;

use super::git::{Git, LENT, entries, obstructed, text};
use super::site::Site;
use crate::duty::Step;

const INCLUDES: &str = ".worktreeinclude";

pub(super) enum Upstream<'a> {
    Repository(UsersRepository<'a>),
    /// One that is not under git. Snapshots of it stand in for commits.
    Folder(PathBuf),
    Remote(Remote<'a>),
}

pub(super) struct UsersRepository<'a> {
    /// It runs in the project's folder.
    pub(super) git: Git<'a>,
    /// Its `.git`, which all its worktrees share.
    pub(super) path: PathBuf,
    /// None if it is bare.
    pub(super) top: Option<PathBuf>,
    /// From there to the project's folder.
    pub(super) prefix: String,
}

pub(super) struct Remote<'a> {
    /// It signs in with the project's secret, if there is one.
    pub(super) git: Git<'a>,
    pub(super) url: String,
}

impl<'a> Upstream<'a> {
    pub(super) async fn find(site: &Site<'a>) -> Step<Self> {
        let (workspace, git) = (&site.checkout.workspace, &site.keeper);
        let Some(folder) = workspace.cwd.as_deref() else {
            return Ok(Self::Remote(Remote::new(site, workspace.repo_url.clone().unwrap_or_default())));
        };
        git.confinement.why_hidden(folder.as_ref()).map_or(Ok(()), |cause| Err(obstructed(cause)))?;
        let there = git.in_folder(folder.as_ref());
        let place = [
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
            "--is-bare-repository",
            "--show-prefix",
        ];
        let found = match there.try_run(&place).await {
            Ok(found) => found,
            Err(cause)
                if cause.contains("not a git repository") && !Path::new(folder).join(".git").exists() =>
            {
                return Ok(Self::Folder(folder.into()));
            }
            Err(_) if !git.can_enter(folder.as_ref()).await => {
                return Err(obstructed(format!(
                    "The folder `{folder}` does not exist on the worker, or agents may not read it. Correct the project's `workspace.cwd`."
                )));
            }
            Err(cause) if cause.contains("dubious ownership") => {
                return Err(obstructed(format!(
                    "The repository of `{folder}` belongs to another user than agents run as. Give it to that user, or name it as the project's `repoUrl`."
                )));
            }
            Err(cause) => return Err(obstructed(format!("Git cannot open `{folder}`. Fix that: {cause}"))),
        };
        let mut lines = found.lines();
        let (path, is_bare) = (PathBuf::from(lines.next().unwrap_or_default()), lines.next() == Some("true"));
        let prefix = lines.next().unwrap_or_default().to_owned();
        // Nothing of it has ever been committed.
        if !is_bare && there.try_run(&["rev-parse", "--verify", "--quiet", "HEAD:./"]).await.is_err() {
            return Ok(Self::Folder(folder.into()));
        }
        let top =
            if is_bare { None } else { Some(there.run(&["rev-parse", "--show-toplevel"]).await?.into()) };
        Ok(Self::Repository(UsersRepository { git: there, path, top, prefix }))
    }

    pub(super) fn users(&self) -> Option<&UsersRepository<'a>> {
        if let Self::Repository(users) = self { Some(users) } else { None }
    }

    /// The folder that holds the user's own files.
    pub(super) fn top(&self) -> Option<&Path> {
        match self {
            Self::Repository(users) => users.top.as_deref(),
            Self::Folder(folder) => Some(folder),
            Self::Remote(_) => None,
        }
    }

    pub(super) async fn object_format(&self) -> Step<String> {
        match self {
            Self::Repository(users) => users.git.run(&["rev-parse", "--show-object-format"]).await,
            Self::Folder(_) => Ok("sha1".to_owned()),
            Self::Remote(remote) => {
                let listed = remote.run(&["ls-remote", "--", &remote.url, "HEAD"]).await?;
                Ok(if listed.find('\t') == Some(64) { "sha256" } else { "sha1" }.to_owned())
            }
        }
    }

    /// What a task's folder needs of the repository's own settings.
    pub(super) async fn settings(&self) -> Vec<(String, String)> {
        match self {
            Self::Repository(users) => {
                let keys = format!(r"{LENT}|^user\.(name|email)$|^lfs\.url$");
                let listed = users
                    .git
                    .try_run(&["config", "--local", "--includes", "-z", "--get-regexp", &keys])
                    .await;
                let listed = listed.unwrap_or_default();
                let pairs = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
                pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
            }
            Self::Folder(_) => Vec::new(),
            Self::Remote(remote) => vec![
                ("remote.origin.url".to_owned(), remote.shown_url()),
                ("remote.origin.pushurl".to_owned(), "/only/paperclip/lands/work".to_owned()),
            ],
        }
    }

    /// The files that `.worktreeinclude` lists, and git ignores. `own` is on the worker's repository.
    pub(super) async fn included(&self, own: &Git<'a>, repository: &Path) -> Step<Vec<Vec<u8>>> {
        let Some(top) = self.top().filter(|top| top.join(INCLUDES).is_file()) else { return Ok(Vec::new()) };
        let git =
            self.users().map_or_else(|| own.on(repository, Some(top)), |users| users.git.in_folder(top));
        let listed = git
            .bytes(&["ls-files", "-z", "--others", "--ignored", &format!("--exclude-from={INCLUDES}")])
            .await?;
        // It fails if none of them is ignored.
        let ignored = git.feed(&["check-ignore", "-z", "--stdin"], &listed).await.unwrap_or_default();
        Ok(entries(&ignored).filter(|path| !path.ends_with(b"/")).map(<[u8]>::to_vec).collect())
    }
}

impl UsersRepository<'_> {
    /// Each worktree that has a branch checked out, with that branch's full name.
    pub(super) async fn checkouts(&self) -> Step<Vec<(PathBuf, String)>> {
        let (listed, mut folder) =
            (self.git.bytes(&["worktree", "list", "--porcelain", "-z"]).await?, PathBuf::new());
        let mut found = Vec::new();
        for line in entries(&listed).map(text) {
            match line.split_once(' ') {
                // Git does not know where the files of a separate `.git` are.
                Some(("worktree", path)) if self.path == Path::new(path) => {
                    folder = self.top.clone().unwrap_or_default()
                }
                Some(("worktree", path)) => folder = path.into(),
                Some(("branch", name)) => found.push((folder.clone(), name.to_owned())),
                _ => {}
            }
        }
        Ok(found)
    }

    /// A partial clone has only the files that its user has looked at, and only it can fetch the rest.
    pub(super) async fn fetch_missing_files(&self, own: &Git<'_>, commit: &str) {
        let Ok(promisors) = self.git.try_run(&["config", "--get-regexp", r"^remote\..*\.promisor$"]).await
        else {
            return;
        };
        let remote = promisors
            .strip_prefix("remote.")
            .and_then(|rest| rest.split_once(".promisor"))
            .map_or("origin", |(name, _)| name);
        let listed = own
            .try_run(&["rev-list", "--objects", "--no-walk", "--missing=print", commit])
            .await
            .unwrap_or_default();
        let missing: Vec<_> = listed.lines().filter_map(|line| line.strip_prefix('?')).collect();
        let fetch = [
            "fetch",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--filter=blob:none",
            "--stdin",
            remote,
        ];
        // If this fails, so does the checkout, which says what is missing.
        if !missing.is_empty() {
            self.git
                .with_setting("fetch.negotiationAlgorithm", "noop")
                .feed(&fetch, missing.join("\n").as_bytes())
                .await
                .ok();
        }
    }

    /// Copies a commit of the worker's repository here. Git moves the `branch` to it only forwards, and only if
    /// nobody has it checked out.
    pub(super) async fn receive(
        &self,
        from: &Path,
        commit: &str,
        branch: Option<&str>,
    ) -> Result<(), String> {
        let wanted =
            branch.map_or_else(|| commit.to_owned(), |branch| format!("{commit}:refs/heads/{branch}"));
        let fetch =
            ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune", "--"];
        let git =
            self.git.with_setting("protocol.file.allow", "always").with("GIT_REFLOG_ACTION", "paperclip");
        git.try_run(&[&fetch[..], &[&from.to_string_lossy(), &wanted]].concat()).await.map(drop)
    }
}

impl<'a> Remote<'a> {
    fn new(site: &Site<'a>, url: String) -> Self {
        let mut remote = Self { git: site.keeper.clone(), url };
        let parsed = reqwest::Url::parse(&remote.url).ok().filter(|url| url.scheme().starts_with("http"));
        site.duty.conceal(parsed.as_ref().and_then(reqwest::Url::password));
        if let Some((secret, url)) = site.push_secret.as_deref().map(str::trim).zip(parsed) {
            // GitHub, GitLab and Gitea take a token as the password of any user.
            let login =
                if secret.contains(':') { secret.to_owned() } else { format!("x-access-token:{secret}") };
            let encoded = BASE64_STANDARD.encode(login);
            site.duty.conceal([encoded.as_str()]);
            let key = format!("http.{}/.extraHeader", url.origin().ascii_serialization());
            remote.git = remote.git.with_setting(&key, &format!("Authorization: Basic {encoded}"));
        }
        remote
    }

    /// With no password in it.
    pub(super) fn shown_url(&self) -> String {
        let Some(mut url) =
            reqwest::Url::parse(&self.url).ok().filter(|url| url.scheme().starts_with("http"))
        else {
            return self.url.clone();
        };
        // Neither fails on an address that has a host.
        url.set_password(None).and(url.set_username("")).ok();
        url.into()
    }

    pub(super) fn failure(&self, cause: &str) -> Ending {
        let (url, cause) = (self.shown_url(), cause.replace(&self.url, &self.shown_url()));
        obstructed(format!(
            "The repository {url} cannot be reached, or refuses. Check the project's `repoUrl` and `repoRef`, and sign in with its `pushSecret` for HTTPS, or the worker's own key for SSH. Git says: {cause}"
        ))
    }

    /// For what only reads, and so can be tried again.
    pub(super) async fn run(&self, args: &[&str]) -> Step<String> {
        let tries = ExponentialBuilder::new().with_max_times(2);
        (|| self.git.try_run(args)).retry(tries).await.map_err(|cause| self.failure(&cause))
    }
}
