//! Starting an agent's program, and seeing it and all that it started to an end.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::Stream;
use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_sandbox::{Exit, Process};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::caps;
use crate::context::Context;
use crate::environment::Environment;
use crate::workspace::Workspace;

/// How long to keep reading once the program is dead. With no sandbox, a process that left its group can hold a pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

pub(crate) struct Invocation<'a> {
    pub(crate) config: &'a Program,
    pub(crate) file: &'a Path,
    pub(crate) args: &'a [String],
    pub(crate) workspace: &'a Workspace<'a>,
    pub(crate) environment: &'a Environment,
    /// Cancelling it ends the program as a stop does.
    pub(crate) stop: CancellationToken,
}

/// The full path of a program, with which the standard library can spawn it without forking the worker.
pub(crate) fn find(name: &str, config: &Program, environment: &Environment) -> Option<PathBuf> {
    let base = std::path::absolute(config.cwd.as_deref().unwrap_or(".")).ok()?;
    which::which_in(name, environment.get(OsStr::new("PATH")), base).ok()
}

impl Invocation<'_> {
    /// Its stdin is closed when the `input` is. `on_stdout` is given each read, and no bytes at the end.
    pub(crate) async fn run(
        self,
        context: &Context,
        input: Option<UnboundedReceiver<String>>,
        mut on_stdout: impl FnMut(&[u8]),
    ) -> Ending {
        let program = paperclip_sandbox::Program {
            file: self.file.to_owned(),
            args: self.args.to_vec(),
            cwd: self.workspace.cwd.clone(),
            environment: self.environment.clone(),
            has_stdin: input.is_some(),
        };
        let mut child =
            match context.machine.sandbox.start(program, self.workspace.confinement.bounds.clone()).await {
                Ok(child) => child,
                Err(error) => return self.ending(Exit::NotStarted(error.to_string())),
            };
        let (stdin, stdout, stderr, printed) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take(), Notify::new());
        let feeding = async {
            let (mut pipe, mut input) = stdin.zip(input)?;
            loop {
                // A program that does not read it has its own say about that.
                pipe.write_all(input.recv().await?.as_bytes()).await.ok()?;
            }
        };
        let on_stdout = |bytes: &[u8]| {
            printed.notify_one();
            on_stdout(bytes);
        };
        let on_stderr = |bytes: &[u8]| context.record(Stream::Stderr, bytes);
        let mut reading = std::pin::pin!(async {
            let feeding = async {
                let _: Option<()> = feeding.await;
                std::future::pending().await
            };
            tokio::select! {
                () = feeding => {}
                _ = async { tokio::join!(capture(stdout, on_stdout), capture(stderr, on_stderr)) } => {}
            }
        });
        let mut supervising = std::pin::pin!(self.supervise(child, &printed, context));
        tokio::select! {
            _ = &mut reading => supervising.await,
            ending = &mut supervising => {
                timeout(LAST_OUTPUT, reading).await.ok();
                ending
            }
        }
    }

    fn ending(&self, exit: Exit) -> Ending {
        let file = self.file.display();
        match exit {
            Exit::Code(code) => Ending::Exited(code),
            Exit::Signal(signal) => Ending::Signalled(signal),
            Exit::NotStarted(cause) => Ending::Failed(format!(
                "The command `{file}` could not be started: {cause}. If it is a script, check its `#!` line."
            )),
            Exit::SandboxFailed(cause) => Ending::Failed(format!("The sandbox of `{file}` failed: {cause}.")),
            Exit::OverCap(cap) => Ending::Failed(caps::passed(cap)),
        }
    }

    /// Returns once the program is gone, and all that it started has been killed.
    async fn supervise(&self, mut child: Process, printed: &Notify, context: &Context) -> Ending {
        let ending = tokio::select! {
            biased;
            exit = child.wait() => return self.ending(exit),
            () = self.stop.cancelled() => Ending::Interrupted,
            () = sleep(self.config.timeout) => Ending::TimedOut,
            () = silence(self.config.silence, printed) => {
                Ending::Failed("It printed nothing for longer than its `outputInactivityTimeoutMs`.".to_owned())
            }
        };
        if !context.kill.is_cancelled() {
            child.terminate();
            context.kill.run_until_cancelled(timeout(self.config.grace, child.wait())).await;
        }
        child.kill().await;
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
