//! Running git with the agent's rights and within a sandbox, since a repository can name commands for it to run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Commit, excerpt};
use paperclip_sandbox::{Exit, Grant, Program};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use crate::confinement::Confinement;
use crate::duty::{Duty, Step};
use crate::environment::Environment;

/// Enough to fetch a large repository.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_COMPLAINT: usize = 600;

/// No hook or monitor, nothing left running, nothing that stalls for ever, and the same output whatever the user prefers.
const SETTINGS: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "i18n.commitEncoding=UTF-8",
    "gc.auto=0",
    "maintenance.auto=false",
    "checkout.workers=0",
    "protocol.version=2",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
];

/// Whatever would ask for a password or about a host's key fails instead.
const NO_QUESTIONS: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("LC_ALL", "C"),
];

/// Those of the user's settings that say what is committed, and in what form.
pub(super) const LENT: &str = r"^(filter\..*|core\.(excludesfile|attributesfile|autocrlf|eol))$";

/// Where git looks if the settings name no other file.
const USUAL_FILES: [(&str, &str); 2] =
    [("core.excludesfile", ".config/git/ignore"), ("core.attributesfile", ".config/git/attributes")];

pub(super) fn obstructed(cause: impl Into<String>) -> Ending {
    Ending::Obstructed(cause.into())
}

/// The entries of what git lists with `-z`.
pub(super) fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

/// A list as git reads it with `-z`.
pub(super) fn listing<'a>(entries: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    entries.into_iter().flat_map(|entry| entry.iter().copied().chain([0])).collect()
}

/// The words before an entry's tab, and the path after it.
pub(super) fn fields(entry: &[u8]) -> (Vec<&str>, &[u8]) {
    let tab = entry.iter().position(|&byte| byte == b'\t').unwrap_or(entry.len());
    let words = str::from_utf8(&entry[..tab]).unwrap_or_default().split_whitespace().collect();
    (words, entry.get(tab + 1..).unwrap_or_default())
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Commits bear the agent's name, unless its settings give another.
pub(super) fn sign_commits(duty: &Duty, environment: &mut Environment) {
    for who in ["AUTHOR", "COMMITTER"] {
        environment.entry(format!("GIT_{who}_NAME").into()).or_insert(duty.owner.name.clone().into());
        environment
            .entry(format!("GIT_{who}_EMAIL").into())
            .or_insert(format!("{}@paperclip.invalid", duty.owner.agent).into());
    }
}

/// How a program failed.
pub(super) struct Complaint {
    pub(super) code: Option<i32>,
    pub(super) text: String,
}

#[derive(Clone)]
pub(super) struct Git<'a> {
    duty: &'a Duty,
    file: PathBuf,
    pub(super) environment: Environment,
    pub(super) confinement: Confinement,
    cwd: PathBuf,
}

impl<'a> Git<'a> {
    pub(super) fn new(duty: &'a Duty, mut environment: Environment, confinement: Confinement) -> Step<Self> {
        let file = which::which_in("git", environment.get(OsStr::new("PATH")), "/").map_err(|_| {
            obstructed("A project has a workspace, and `git` was not found on the worker. Install it.")
        })?;
        sign_commits(duty, &mut environment);
        environment.extend(NO_QUESTIONS.map(|(name, value)| (name.into(), value.into())));
        Ok(Self { duty, file, environment, confinement, cwd: "/".into() })
    }

    /// Gives them to a git that has another home. Returns the files that they name.
    pub(super) async fn lend_settings(&self, environment: &mut Environment) -> Vec<Grant> {
        let listing = self
            .try_run(&["config", "--global", "--includes", "-z", "--type=path", "--get-regexp", LENT])
            .await;
        let listing = listing.unwrap_or_default();
        let mut settings: BTreeMap<_, PathBuf> = listing
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
            .map(|(key, value)| (key, value.into()))
            .collect();
        let home = self.environment.get(OsStr::new("HOME")).map(Path::new);
        let mut files = Vec::new();
        for (key, usual) in USUAL_FILES {
            let file =
                settings.remove(key).or(home.map(|home| home.join(usual))).filter(|file| file.is_file());
            settings.extend(file.clone().map(|file| (key, file)));
            files.extend(file.map(Grant::read));
        }
        if !environment.contains_key(OsStr::new("GIT_CONFIG_COUNT")) {
            environment.insert("GIT_CONFIG_COUNT".into(), settings.len().to_string().into());
            for (number, (key, value)) in settings.into_iter().enumerate() {
                environment.insert(format!("GIT_CONFIG_KEY_{number}").into(), key.into());
                environment.insert(format!("GIT_CONFIG_VALUE_{number}").into(), value.into());
            }
        }
        files
    }

    pub(super) fn granted(&self, grants: impl IntoIterator<Item = Grant>) -> Self {
        let mut git = self.clone();
        git.confinement.grant(grants);
        git
    }

    pub(super) fn with(&self, variable: &str, value: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.environment.insert(variable.into(), value.into());
        git
    }

    /// It goes by the environment, which other users cannot read as they can a command line.
    pub(super) fn with_setting(&self, key: &str, value: &str) -> Self {
        let count = self.environment.get(OsStr::new("GIT_CONFIG_COUNT"));
        let count: usize = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        self.with("GIT_CONFIG_COUNT", (count + 1).to_string())
            .with(&format!("GIT_CONFIG_KEY_{count}"), key)
            .with(&format!("GIT_CONFIG_VALUE_{count}"), value)
    }

    /// It finds the repository by itself.
    pub(super) fn in_folder(&self, folder: &Path) -> Self {
        let mut git = Self { cwd: folder.to_owned(), ..self.clone() };
        git.environment.retain(|name, _| name != "GIT_DIR" && name != "GIT_WORK_TREE");
        git
    }

    /// It uses this repository, whatever a `.git` among the `files` says.
    pub(super) fn on(&self, repository: &Path, files: Option<&Path>) -> Self {
        let mut git = self.in_folder(files.unwrap_or(repository)).with("GIT_DIR", repository);
        git.environment.extend(files.map(|files| ("GIT_WORK_TREE".into(), files.into())));
        git
    }

    async fn execute(
        &self,
        file: &Path,
        args: Vec<String>,
        input: &mut (dyn AsyncRead + Unpin + Send),
        output: &mut (dyn AsyncWrite + Unpin + Send),
    ) -> Result<(), Complaint> {
        let failed = |text: String| Complaint { code: None, text };
        let (cwd, environment) = (self.cwd.clone(), self.environment.clone());
        let program = Program { file: file.to_owned(), args, cwd, environment, has_stdin: true };
        let started = self.duty.machine.sandbox.start(program, self.confinement.bounds.clone()).await;
        let mut child = started.map_err(|error| failed(error.to_string()))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        // A program that stops reading, or is no longer read, says so itself.
        let feeding = async move { tokio::io::copy(input, &mut stdin?).await.ok() };
        let reading = async move { tokio::io::copy(&mut stdout?, output).await.ok() };
        let mut said = Vec::new();
        let hearing = async { stderr?.read_to_end(&mut said).await.ok() };
        let all = async { tokio::join!(child.wait(), feeding, reading, hearing).0 };
        let exit = tokio::time::timeout(TIMEOUT, all).await;
        let said = excerpt(text(&said).trim(), MAX_COMPLAINT);
        match exit.map_err(|_| failed("it took more than half an hour".to_owned()))? {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => Err(Complaint { code: Some(code), text: said }),
            Exit::Signal(signal) => Err(failed(format!("it was killed by signal {signal}. {said}"))),
            Exit::NotStarted(cause) | Exit::SandboxFailed(cause) => Err(failed(cause)),
            Exit::OverCap(cap) => Err(failed(crate::caps::passed(cap))),
        }
    }

    pub(super) async fn try_pipe(
        &self,
        args: &[&str],
        input: &mut (dyn AsyncRead + Unpin + Send),
        output: &mut (dyn AsyncWrite + Unpin + Send),
    ) -> Result<(), Complaint> {
        let args = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]).chain(args.iter().copied());
        self.execute(&self.file, args.map(str::to_owned).collect(), input, output).await
    }

    /// It lets go of both ends when it returns, so that whatever is at their other ends does not wait for ever.
    pub(super) async fn pipe(
        &self,
        args: &[&str],
        mut input: impl AsyncRead + Unpin + Send,
        mut output: impl AsyncWrite + Unpin + Send,
    ) -> Step<()> {
        self.try_pipe(args, &mut input, &mut output).await.map_err(|complaint| failure(args, &complaint.text))
    }

    pub(super) async fn feed(&self, args: &[&str], input: &[u8]) -> Step<Vec<u8>> {
        let mut printed = Vec::new();
        self.pipe(args, input, &mut printed).await.map(|()| printed)
    }

    pub(super) async fn bytes(&self, args: &[&str]) -> Step<Vec<u8>> {
        self.feed(args, &[]).await
    }

    /// What it printed, or else why it failed.
    pub(super) async fn try_run(&self, args: &[&str]) -> Result<String, String> {
        let mut printed = Vec::new();
        self.try_pipe(args, &mut tokio::io::empty(), &mut printed)
            .await
            .map_err(|complaint| complaint.text)?;
        Ok(text(&printed).trim().to_owned())
    }

    pub(super) async fn run(&self, args: &[&str]) -> Step<String> {
        self.try_run(args).await.map_err(|cause| failure(args, &cause))
    }

    /// For a command that answers "no" with the code 1. Returns its answer, and what it printed.
    pub(super) async fn ask(&self, args: &[&str]) -> Step<(bool, Vec<u8>)> {
        let mut printed = Vec::new();
        match self.try_pipe(args, &mut tokio::io::empty(), &mut printed).await {
            Ok(()) => Ok((true, printed)),
            Err(Complaint { code: Some(1), .. }) => Ok((false, printed)),
            Err(complaint) => Err(failure(args, &complaint.text)),
        }
    }

    /// Files are written and moved with git's own rights, so that no link which an agent has left leads the worker astray.
    pub(super) async fn shell(&self, script: &str, paths: &[&Path], mut input: &[u8]) -> Step<()> {
        let paths = paths.iter().map(|path| path.to_string_lossy().into_owned());
        let args = ["-ec", script, "sh"].map(str::to_owned).into_iter().chain(paths).collect();
        let done = self.execute("/bin/sh".as_ref(), args, &mut input, &mut tokio::io::sink()).await;
        done.map_err(|complaint| {
            obstructed(format!("The task's files could not be arranged: {}", complaint.text))
        })
    }

    /// The file is replaced whole, or not at all.
    pub(super) async fn write(&self, file: &Path, content: &[u8]) -> Step<()> {
        self.shell(r#"mkdir -p "${1%/*}"; cat >"$1.$$"; mv -f "$1.$$" "$1""#, &[file], content).await
    }

    pub(super) async fn can_enter(&self, folder: &Path) -> bool {
        self.in_folder(folder).try_run(&["--version"]).await.is_ok()
    }

    /// The commit that a name stands for.
    pub(super) async fn commit_of(&self, name: &str) -> Option<Commit> {
        let name = format!("{name}^{{commit}}");
        self.try_run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])
            .await
            .ok()?
            .try_into()
            .ok()
    }

    pub(super) async fn tree_of(&self, commit: &Commit) -> Step<String> {
        self.run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub(super) async fn is_ancestor(&self, older: &Commit, newer: &Commit) -> Step<bool> {
        Ok(older == newer || self.ask(&["merge-base", "--is-ancestor", older, newer]).await?.0)
    }

    pub(super) async fn commit(&self, tree: &str, parents: &[&Commit], message: &str) -> Step<Commit> {
        let mut args = vec!["commit-tree", tree];
        for parent in parents {
            args.extend(if args.contains(&&***parent) { vec![] } else { vec!["-p", parent] });
        }
        let made = self.feed(&args, format!("{}\n", self.duty.redacted(message)).as_bytes()).await?;
        text(&made).trim().to_owned().try_into().map_err(|cause| failure(&args, cause))
    }
}

fn failure(args: &[&str], cause: &str) -> Ending {
    obstructed(format!(
        "`git {}` failed for the task's files. Fix what it says, with git 2.38 or later: {cause}",
        args[0]
    ))
}
