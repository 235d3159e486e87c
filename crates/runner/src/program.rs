//! Starting an agent's program, and seeing it and all that it started to an end.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use paperclip_core::control::Stream;
use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::environment::Environment;
use crate::group::Group;
use crate::run::Context;

/// How long to keep reading once the group is dead. Only a process that left it can hold a pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

pub(crate) struct Invocation<'a> {
    pub(crate) config: &'a Program,
    pub(crate) file: &'a Path,
    pub(crate) args: &'a [String],
    pub(crate) cwd: &'a Path,
    pub(crate) environment: &'a Environment,
    pub(crate) stdin: Option<&'a str>,
    /// Cancelling it ends the program as a stop does.
    pub(crate) stop: CancellationToken,
}

/// The full path of a program, with which the standard library can spawn it without forking the worker.
pub(crate) fn find(name: &str, config: &Program, environment: &Environment) -> Option<PathBuf> {
    let base = std::path::absolute(config.cwd.as_deref().unwrap_or(".")).ok()?;
    which::which_in(name, environment.get(OsStr::new("PATH")), base).ok()
}

impl Invocation<'_> {
    /// `on_stdout` is given each read, and no bytes at the end.
    pub(crate) async fn run(self, context: &Context, mut on_stdout: impl FnMut(&[u8])) -> Ending {
        let mut command = context.machine.command(self.file);
        command.args(self.args).current_dir(self.cwd).envs(self.environment);
        command.stdin(if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        // It blocks until the program is loaded, which would hold up every other run and request on this thread.
        let start =
            move || Group::new().and_then(|group| group.spawn(&mut command).map(|child| (group, child)));
        let (group, mut child) = match spawn_blocking(start).await.map_err(std::io::Error::from).flatten() {
            Ok(started) => started,
            Err(error) => {
                let file = self.file.display();
                return Ending::Failed(format!(
                    "The command `{file}` could not be started: {error}. If it is a script, check its `#!` line."
                ));
            }
        };
        let (stdin, stdout, stderr, printed) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take(), Notify::new());
        let feeding = async {
            if let Some((mut pipe, text)) = stdin.zip(self.stdin) {
                // A program that does not read it has its own say about that.
                pipe.write_all(text.as_bytes()).await.ok();
            }
        };
        let on_stdout = |bytes: &[u8]| {
            printed.notify_one();
            on_stdout(bytes);
        };
        let on_stderr = |bytes: &[u8]| context.record(Stream::Stderr, bytes);
        let mut reading = std::pin::pin!(async {
            tokio::join!(feeding, capture(stdout, on_stdout), capture(stderr, on_stderr))
        });
        let mut supervising = std::pin::pin!(self.supervise(group, child, &printed, context));
        tokio::select! {
            _ = &mut reading => supervising.await,
            ending = &mut supervising => {
                timeout(LAST_OUTPUT, reading).await.ok();
                ending
            }
        }
    }

    /// Returns once the process is gone, and the rest of its group has been killed.
    async fn supervise(&self, group: Group, mut child: Child, printed: &Notify, context: &Context) -> Ending {
        let ending = tokio::select! {
            biased;
            status = child.wait() => {
                return match status {
                    Ok(status) => status.code().map_or_else(|| Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited),
                    Err(error) => Ending::Failed(format!("The process could not be waited for: {error}.")),
                };
            }
            () = self.stop.cancelled() => Ending::Interrupted,
            () = sleep(self.config.timeout) => Ending::TimedOut,
            () = silence(self.config.silence, printed) => {
                Ending::Failed("It printed nothing for longer than its `outputInactivityTimeoutMs`.".to_owned())
            }
        };
        if !context.kill.is_cancelled() {
            group.terminate();
            context.kill.run_until_cancelled(timeout(self.config.grace, child.wait())).await;
        }
        drop(group);
        child.kill().await.ok();
        ending
    }
}

async fn silence(limit: Option<Duration>, printed: &Notify) {
    let Some(limit) = limit else { return std::future::pending().await };
    while timeout(limit, printed.notified()).await.is_ok() {}
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>, mut sink: impl FnMut(&[u8])) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let count = pipe.read(&mut buffer).await.unwrap_or(0);
        sink(&buffer[..count]);
        if count == 0 {
            return;
        }
    }
}
