//! Running git with the agent's rights and within a sandbox, since a repository can name commands for it to run.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::RunError;
use paperclip_core::control::runs::Ending;
use paperclip_sandbox::{Exit, Grant, Program};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::confinement::Confinement;
use crate::context::{Context, Step};
use crate::environment::Environment;

/// Enough to fetch a large repository.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// No hook or monitor, nothing that could ask a question, and nothing left running.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// Those of the user's settings that say what is committed, and in what form.
const LENT: &str = r"^(filter\.lfs\..*|core\.(excludesfile|attributesfile|autocrlf))$";

/// Where git looks if the settings name no other file.
const USUAL_FILES: [(&str, &str); 2] =
    [("core.excludesfile", ".config/git/ignore"), ("core.attributesfile", ".config/git/attributes")];

async fn text_of(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes).await.ok();
    }
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

/// Commits bear the agent's name, unless its settings give another.
pub(super) fn sign_commits(context: &Context, environment: &mut Environment) {
    let claim = &context.claim;
    for who in ["AUTHOR", "COMMITTER"] {
        environment.entry(format!("GIT_{who}_NAME").into()).or_insert(claim.agent_url_key.clone().into());
        environment
            .entry(format!("GIT_{who}_EMAIL").into())
            .or_insert(format!("{}@paperclip.invalid", claim.run.agent_id).into());
    }
}

#[derive(Clone)]
pub(super) struct Git<'a> {
    context: &'a Context,
    file: PathBuf,
    environment: Environment,
    confinement: Confinement,
    cwd: PathBuf,
}

impl<'a> Git<'a> {
    pub(super) fn new(
        context: &'a Context,
        mut environment: Environment,
        confinement: Confinement,
    ) -> Step<Self> {
        let file = which::which_in("git", environment.get(OsStr::new("PATH")), "/").map_err(|_| {
            let message = "A project has a workspace, and `git` was not found on the worker. Install it.";
            Ending::Unusable(RunError::MissingProgram, message.to_owned())
        })?;
        sign_commits(context, &mut environment);
        environment.extend([("GIT_TERMINAL_PROMPT".into(), "0".into()), ("LC_ALL".into(), "C".into())]);
        Ok(Self { context, file, environment, confinement, cwd: "/".into() })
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

    pub(super) fn why_hidden(&self, folder: &Path) -> Option<String> {
        self.confinement.why_hidden(folder)
    }

    /// It finds the repository by itself.
    pub(super) fn in_folder(&self, folder: &Path) -> Self {
        Self { cwd: folder.to_owned(), ..self.clone() }
    }

    /// It uses this repository, whatever a `.git` among the `files` says.
    pub(super) fn on(&self, repository: &Path, files: Option<&Path>) -> Self {
        let mut git = self.in_folder(files.unwrap_or(repository));
        git.environment.insert("GIT_DIR".into(), repository.into());
        git.environment.extend(files.map(|files| ("GIT_WORK_TREE".into(), files.into())));
        git
    }

    /// What it printed, or else why it failed.
    pub(super) async fn try_run(&self, args: &[&str]) -> Result<String, String> {
        let args = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]).chain(args.iter().copied());
        let program = Program {
            file: self.file.clone(),
            args: args.map(str::to_owned).collect(),
            cwd: self.cwd.clone(),
            environment: self.environment.clone(),
            has_stdin: false,
        };
        let started = self.context.machine.sandbox.start(program, self.confinement.bounds.clone()).await;
        let mut git = started.map_err(|error| error.to_string())?;
        let (stdout, stderr) = (text_of(git.stdout.take()), text_of(git.stderr.take()));
        let done = tokio::time::timeout(TIMEOUT, async { tokio::join!(git.wait(), stdout, stderr) }).await;
        match done.map_err(|_| "it took more than half an hour".to_owned())? {
            (Exit::Code(0), printed, _) => Ok(printed),
            (Exit::NotStarted(cause) | Exit::SandboxFailed(cause), ..) | (_, _, cause) => Err(cause),
        }
    }

    pub(super) async fn run(&self, args: &[&str]) -> Step<String> {
        let failed =
            |cause| Ending::Failed(format!("`git {}` failed for the task's worktree: {cause}", args[0]));
        self.try_run(args).await.map_err(failed)
    }

    pub(super) async fn can_enter(&self, folder: &Path) -> bool {
        self.in_folder(folder).try_run(&["--version"]).await.is_ok()
    }

    /// The commit that a name stands for.
    pub(super) async fn commit_of(&self, name: &str) -> Option<String> {
        self.try_run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
            .await
            .ok()
    }
}
