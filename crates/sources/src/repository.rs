//! One commit of a repository, in a temporary folder.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use paperclip_core::control::{Decided, Refusal, excerpt};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::address::{Address, SCHEMES};

const PATIENCE: Duration = Duration::from_secs(45);

/// The length of a whole commit id.
const ID_DIGITS: usize = 40;

#[derive(Clone)]
pub(crate) struct Blob {
    id: String,
    pub(crate) size: usize,
    is_link: bool,
}

pub(crate) type Blobs = BTreeMap<String, Blob>;

pub(crate) struct Repository {
    folder: TempDir,
    url: String,
    pub(crate) commit: String,
    blobs: Blobs,
}

fn failed(url: &str, cause: impl std::fmt::Display) -> Refusal {
    let advice = "Check the address and the server's network, and try again.";
    Refusal::invalid("fetch_failed", format_args!("{url} could not be fetched: {cause}. {advice}"))
}

/// From a line of `git ls-tree -l`. None for a submodule.
fn listed(line: &str) -> Option<(String, Blob)> {
    let (about, path) = line.split_once('\t')?;
    let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some((path.to_owned(), Blob { id: id.to_owned(), size: size.parse().ok()?, is_link: mode == "120000" }))
}

/// Where a link at `path` leads. None if that is out of the folder that both are named from.
fn followed(path: &str, target: &str) -> Option<String> {
    let mut parts: Vec<_> = path.split('/').collect();
    parts.pop().filter(|_| !target.starts_with('/'))?;
    for part in target.split('/').filter(|part| !["", "."].contains(part)) {
        match part {
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

impl Repository {
    pub(crate) async fn fetch(Address { url, reference, .. }: &Address) -> Decided<Self> {
        let folder = TempDir::new().map_err(|error| failed(url, error))?;
        let mut repository = Self { folder, url: url.clone(), commit: String::new(), blobs: Blobs::new() };
        repository.git(&["init", "--bare", "--quiet", "--template="], "").await?;
        let reference = reference.as_deref().unwrap_or("HEAD");
        if !reference.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) || reference.starts_with('-')
        {
            return Err(failed(
                url,
                format_args!("{:?} is no branch, tag or commit", excerpt(reference, 100)),
            ));
        }
        // A server takes only whole ids, so a short one has to be looked for.
        let is_short_id =
            (7..ID_DIGITS).contains(&reference.len()) && reference.chars().all(|c| c.is_ascii_hexdigit());
        let (depth, wanted, name) = match is_short_id {
            true => ("--tags", "+refs/heads/*:refs/heads/*", reference),
            false => ("--depth=1", reference, "FETCH_HEAD"),
        };
        repository.git(&["fetch", "--quiet", "--no-auto-maintenance", depth, "--", url, wanted], "").await?;
        let commit = repository.git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")], "").await?;
        repository.commit = String::from_utf8_lossy(&commit).trim().to_owned();
        let listing = repository.git(&["ls-tree", "-r", "-l", "-z", &repository.commit], "").await?;
        repository.blobs = String::from_utf8_lossy(&listing).split('\0').filter_map(listed).collect();
        Ok(repository)
    }

    /// It has the settings and the logins of the server's user, and no terminal to ask on.
    async fn git(&self, args: &[&str], input: &str) -> Decided<Vec<u8>> {
        let mut git = Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "credential.interactive=false"]).args(args);
        git.env("GIT_DIR", self.folder.path()).env("GIT_ALLOW_PROTOCOL", SCHEMES.join(":"));
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("SSH_ASKPASS", "/usr/bin/false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ]);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = git
            .spawn()
            .map_err(|error| failed(&self.url, format_args!("git does not start on the server ({error})")))?;
        let stdin = child.stdin.take();
        let feeding = async { stdin?.write_all(input.as_bytes()).await.ok() };
        let ended =
            tokio::time::timeout(PATIENCE, async { tokio::join!(feeding, child.wait_with_output()).1 }).await;
        let output = ended
            .map_err(|_| failed(&self.url, "it took more than 45 s"))?
            .map_err(|error| failed(&self.url, error))?;
        let complaint =
            String::from_utf8_lossy(&output.stderr).replace("fatal: ", "").replace(char::is_control, " ");
        let cause = || failed(&self.url, excerpt(complaint.trim().trim_end_matches('.'), 300));
        output.status.success().then_some(output.stdout).ok_or_else(cause)
    }

    pub(crate) fn file(&self, path: &str) -> Option<Blob> {
        self.blobs.get(path).cloned()
    }

    /// By their paths from that folder.
    pub(crate) fn beneath(&self, folder: &str) -> Blobs {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let within = self
            .blobs
            .range(start.clone()..)
            .map_while(|(path, blob)| Some((path.strip_prefix(&start)?, blob)));
        within.map(|(path, blob)| (path.to_owned(), blob.clone())).collect()
    }

    /// Puts what a link leads to in its place. `whose` names the folder, for a link that leads out of it.
    pub(crate) async fn without_links(&self, whose: &str, blobs: Blobs) -> Decided<Blobs> {
        let (links, mut files): (Blobs, Blobs) = blobs.into_iter().partition(|(_, blob)| blob.is_link);
        let mut copies = Blobs::new();
        for (path, target) in self.read(links).await? {
            let target = followed(&path, &String::from_utf8_lossy(&target)).ok_or_else(|| {
                let message =
                    format!("In {whose}, {path} is a link out of its folder. Put the file itself there.");
                Refusal::invalid("invalid_link", message)
            })?;
            copies.extend(files.get(&target).map(|blob| (path, blob.clone())));
        }
        files.append(&mut copies);
        Ok(files)
    }

    pub(crate) async fn read(&self, blobs: Blobs) -> Decided<BTreeMap<String, Vec<u8>>> {
        if blobs.is_empty() {
            return Ok(BTreeMap::new());
        }
        let ids: String = blobs.values().flat_map(|blob| [&blob.id, "\n"]).collect();
        // Each blob comes between two line breaks, since the line about it is empty.
        let all = self.git(&["cat-file", "--batch="], &ids).await?;
        let mut at = 0;
        let mut next = |size: usize| {
            at += size + 2;
            all.get(at - size - 1..at - 1)
                .map(<[u8]>::to_vec)
                .ok_or_else(|| failed(&self.url, "a file is cut short"))
        };
        blobs.into_iter().map(|(path, blob)| Ok((path, next(blob.size)?))).collect()
    }
}
