//! A project's `setupCommand` and `checkCommand`. They run what an agent wrote, and so have its bounds.

use paperclip_core::control::{Check, Commit};
use paperclip_sandbox::Exit;
use tokio::time::Instant;

use super::branch::Branch;
use super::folder::Folder;
use super::git::obstructed;
use crate::duty::Step;
use crate::shell::Shell;

const MAX_OUTPUT: usize = 32 * 1024;

const SET_UP: &str = "paperclip.setup";

/// Returns whether it succeeded, and the end of what it printed.
async fn run(branch: &Branch<'_>, folder: &Folder<'_>, command: &str) -> Step<(bool, String)> {
    let site = &branch.repository.site;
    let mut environment = site.environment.clone();
    environment.retain(|name, _| !name.to_string_lossy().starts_with("PAPERCLIP_"));
    environment.extend([("CI", "true"), ("NO_COLOR", "1")].map(|(name, value)| (name.into(), value.into())));
    let shell = Shell {
        duty: site.duty,
        cwd: &folder.cwd(),
        environment: &environment,
        bounds: &folder.git.confinement.bounds,
    };
    let limit = site.checkout.workspace.check_timeout();
    let printed = shell.run(("/bin/sh".as_ref(), "-ec"), command, limit).await;
    if let Some(Exit::NotStarted(cause) | Exit::SandboxFailed(cause)) = &printed.exit {
        return Err(obstructed(format!("The project's command could not be started: {cause}.")));
    }
    let too_long = format!("{} s, the project's `checkTimeoutSec`", limit.as_secs());
    Ok((printed.has_passed(), printed.shown(site.duty, MAX_OUTPUT, &too_long)))
}

/// Runs the setup, unless it has succeeded in this folder. Returns what it printed if it fails, for the agent to fix.
pub(super) async fn set_up(branch: &Branch<'_>, folder: &Folder<'_>) -> Step<Option<String>> {
    let Some(command) = &branch.checkout().workspace.setup_command else { return Ok(None) };
    if folder.git.try_run(&["config", SET_UP]).await.as_ref() == Ok(command) {
        return Ok(None);
    }
    let (passed, output) = run(branch, folder, command).await?;
    let output = format!("$ {command}\n{output}");
    branch.repository.site.duty.remark(&output);
    if passed {
        folder.git.run(&["config", "--", SET_UP, command]).await.map(|_| None)
    } else {
        Ok(Some(output))
    }
}

/// In a new folder, so that nothing but the commit decides.
async fn try_commit(branch: &Branch<'_>, commit: &Commit, command: &str) -> Step<(bool, String)> {
    let folder = branch.copy("check", commit).await?;
    let result = match set_up(branch, &folder).await? {
        Some(output) => (false, format!("The project's `setupCommand` failed.\n{output}")),
        None => run(branch, &folder, command).await?,
    };
    folder.remove().await.map(|()| result)
}

/// `commit` has the files of the branch's head. None if the project has no check.
pub(crate) async fn check(branch: &Branch<'_>, commit: &Commit) -> Step<Option<Check>> {
    let Some(command) = branch.checkout().workspace.check_command.clone() else { return Ok(None) };
    let began = Instant::now();
    let (passed, output) = try_commit(branch, commit, &command).await?;
    let seconds = began.elapsed().as_secs().try_into().unwrap_or(u32::MAX);
    let failed_before =
        !passed && !try_commit(branch, &branch.repository.start_of(&branch.state).await?, &command).await?.0;
    Ok(Some(Check { commit: branch.state.head.clone(), command, passed, failed_before, output, seconds }))
}
