//! A project's `setupCommand` and `checkCommand`. They run what an agent wrote, and so have its bounds.

use paperclip_core::control::{Check, Commit};
use paperclip_sandbox::{Exit, Program};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout};

use super::branch::Branch;
use super::folder::Folder;
use super::git::{obstructed, text};
use crate::duty::Step;

const MAX_OUTPUT: usize = 32 * 1024;

/// More than the longest secret, so that one which is cut in two is outside what is kept.
const MARGIN: usize = 128 * 1024;

const SET_UP: &str = "paperclip.setup";

/// Returns whether it succeeded, and the end of what it printed.
async fn run(branch: &Branch<'_>, folder: &Folder<'_>, command: &str) -> Step<(bool, String)> {
    let site = &branch.repository.site;
    let mut environment = site.environment.clone();
    environment.retain(|name, _| !name.to_string_lossy().starts_with("PAPERCLIP_"));
    environment.extend([("CI", "true"), ("NO_COLOR", "1")].map(|(name, value)| (name.into(), value.into())));
    let args = vec!["-ec".to_owned(), format!("exec 2>&1; {command}")];
    let program = Program { file: "/bin/sh".into(), args, cwd: folder.cwd(), environment, has_stdin: false };
    let started = site.duty.machine.sandbox.start(program, folder.git.confinement.bounds.clone()).await;
    let mut child = started.map_err(|error| obstructed(format!("No shell could be started: {error}.")))?;
    // A mistake in the first line is reported before that line has redirected anything.
    let (pipes, mut printed) = (child.stdout.take().zip(child.stderr.take()), Vec::new());
    let reading = async {
        let mut both = pipes.map(|(stdout, stderr)| stdout.chain(stderr))?;
        while both.read_buf(&mut printed).await.ok()? > 0 {
            if printed.len() > 2 * MARGIN {
                printed.drain(..printed.len() - MARGIN);
            }
        }
        Some(())
    };
    let limit = site.checkout.workspace.check_timeout();
    let exit = timeout(limit, async { tokio::join!(child.wait(), reading).0 }).await;
    child.kill().await;
    let (passed, last_words) = match exit {
        Ok(Exit::Code(0)) => (true, String::new()),
        Ok(Exit::Code(code)) => (false, format!("(It exited with code {code}.)")),
        Ok(Exit::Signal(signal)) => (false, format!("(It was killed by signal {signal}.)")),
        Err(_) => {
            (false, format!("(It was stopped after {} s, the project's `checkTimeoutSec`.)", limit.as_secs()))
        }
        Ok(Exit::NotStarted(cause) | Exit::SandboxFailed(cause)) => {
            return Err(obstructed(format!("The project's command could not be started: {cause}.")));
        }
    };
    let output = format!("{}\n{last_words}", site.duty.redacted(text(&printed).trim_end()));
    let output = output.trim();
    Ok((passed, output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT))..].to_owned()))
}

/// Runs the setup, unless it has succeeded in this folder. Returns what it printed if it fails, for the agent to mend.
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
