//! Running git with the agent's rights, in a way that runs nothing which the agent has written.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::RunError;
use paperclip_core::control::runs::Ending;
use tokio::process::Command;

use crate::environment::Environment;
use crate::group::Group;
use crate::run::{Context, Step};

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

/// What a command printed, or else why it failed.
pub(super) async fn output(command: &mut Command) -> Result<String, String> {
    let group = Group::new().map_err(|error| error.to_string())?;
    let child = group.spawn(command).map_err(|error| error.to_string())?;
    let done = tokio::time::timeout(TIMEOUT, child.wait_with_output()).await;
    let done =
        done.map_err(|_| "it took more than half an hour".to_owned())?.map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if done.status.success() { Ok(text(&done.stdout)) } else { Err(text(&done.stderr)) }
}

#[derive(Clone)]
pub(super) struct Git<'a> {
    context: &'a Context,
    file: PathBuf,
    environment: Environment,
    cwd: PathBuf,
}

impl<'a> Git<'a> {
    pub(super) fn new(context: &'a Context, mut environment: Environment) -> Step<Self> {
        let file = which::which_in("git", environment.get(OsStr::new("PATH")), "/").map_err(|_| {
            let message = "A project has a workspace, and `git` was not found on the worker. Install it.";
            Ending::Unusable(RunError::MissingProgram, message.to_owned())
        })?;
        let agent = &context.claim.launch.agent;
        for who in ["AUTHOR", "COMMITTER"] {
            environment.entry(format!("GIT_{who}_NAME").into()).or_insert(agent.url_key.clone().into());
            environment
                .entry(format!("GIT_{who}_EMAIL").into())
                .or_insert(format!("{}@paperclip.invalid", agent.id).into());
        }
        environment.extend([("GIT_TERMINAL_PROMPT".into(), "0".into()), ("LC_ALL".into(), "C".into())]);
        Ok(Self { context, file, environment, cwd: "/".into() })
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

    pub(super) async fn try_run(&self, args: &[&str]) -> Result<String, String> {
        let mut command = self.context.machine.command(&self.file);
        command.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting])).args(args);
        output(command.current_dir(&self.cwd).envs(&self.environment)).await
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
