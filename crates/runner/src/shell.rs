//! A short command in an agent's bounds, and what it printed.

use std::path::Path;
use std::time::Duration;

use paperclip_sandbox::{Bounds, Exit, Program};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::caps;
use crate::duty::Duty;
use crate::environment::Environment;

/// More than the longest secret, so that one which is cut in two is outside what is shown.
const MARGIN: usize = 128 * 1024;

/// Reading and writing a file takes no longer, unless it is a pipe.
const FOR_A_FILE: Duration = Duration::from_secs(60);

/// Files are reached through a shell too, so that the kernel holds a path or a link to the same bounds.
pub(crate) struct Shell<'a> {
    pub(crate) duty: &'a Duty,
    pub(crate) cwd: &'a Path,
    pub(crate) environment: &'a Environment,
    pub(crate) bounds: &'a Option<Bounds>,
}

pub(crate) struct Printed {
    /// None if it took too long.
    pub(crate) exit: Option<Exit>,
    pub(crate) bytes: Vec<u8>,
}

impl Printed {
    pub(crate) fn has_passed(&self) -> bool {
        matches!(self.exit, Some(Exit::Code(0)))
    }

    /// Its last `max` bytes without secrets, and how it failed. `too_long` says what has stopped it.
    pub(crate) fn shown(&self, duty: &Duty, max: usize, too_long: &str) -> String {
        let last_words = match &self.exit {
            Some(Exit::Code(0)) => String::new(),
            Some(Exit::Code(code)) => format!("(It exited with code {code}.)"),
            Some(Exit::Signal(signal)) => format!("(It was killed by signal {signal}.)"),
            Some(Exit::NotStarted(cause) | Exit::SandboxFailed(cause)) => {
                format!("(It could not be started: {cause}.)")
            }
            Some(Exit::OverCap(cap)) => format!("({})", caps::passed(*cap)),
            None => format!("(It was stopped after {too_long}.)"),
        };
        let output =
            format!("{}\n{last_words}", duty.redacted(String::from_utf8_lossy(&self.bytes).trim_end()));
        let output = output.trim();
        output[output.ceil_char_boundary(output.len().saturating_sub(max))..].to_owned()
    }
}

impl Shell<'_> {
    /// `shell` is its path and its flags. Of what it prints, only the end is kept.
    pub(crate) async fn run(&self, shell: (&Path, &str), command: &str, limit: Duration) -> Printed {
        self.start(shell, command, &[], None, limit, MARGIN).await
    }

    /// A script of ours, with `$1` and so on. The error is what it printed.
    pub(crate) async fn script(
        &self,
        script: &str,
        args: &[&str],
        input: Option<&[u8]>,
    ) -> Result<Vec<u8>, String> {
        // An agent's own `PATH` need not hold the tools that our scripts use.
        let script = &format!("PATH=$PATH:/usr/bin:/bin; {script}");
        let printed =
            self.start(("/bin/sh".as_ref(), "-ec"), script, args, input, FOR_A_FILE, usize::MAX / 2).await;
        if printed.has_passed() { Ok(printed.bytes) } else { Err(printed.shown(self.duty, 2000, "a minute")) }
    }

    pub(crate) async fn write(&self, path: &str, bytes: &[u8]) -> Result<(), String> {
        self.script(r#"mkdir -p -- "$(dirname -- "$1")"; cat > "$1""#, &[path], Some(bytes)).await.map(drop)
    }

    async fn start(
        &self,
        (file, flags): (&Path, &str),
        script: &str,
        args: &[&str],
        input: Option<&[u8]>,
        limit: Duration,
        kept: usize,
    ) -> Printed {
        let script = format!("exec 2>&1; {script}");
        let program = Program {
            file: file.to_owned(),
            args: [flags, &script, "sh"].iter().chain(args).map(|&arg| arg.to_owned()).collect(),
            cwd: self.cwd.to_owned(),
            environment: self.environment.clone(),
            has_stdin: input.is_some(),
        };
        let mut child = match self.duty.machine.sandbox.start(program, self.bounds.clone()).await {
            Ok(child) => child,
            Err(error) => {
                return Printed { exit: Some(Exit::NotStarted(error.to_string())), bytes: Vec::new() };
            }
        };
        // A mistake in the first line is reported before that line has redirected anything.
        let (stdin, pipes, mut bytes) =
            (child.stdin.take(), child.stdout.take().zip(child.stderr.take()), Vec::new());
        let feeding = async { stdin?.write_all(input?).await.ok() };
        let reading = async {
            let mut both = pipes.map(|(stdout, stderr)| stdout.chain(stderr))?;
            while both.read_buf(&mut bytes).await.ok()? > 0 {
                if bytes.len() > 2 * kept {
                    bytes.drain(..bytes.len() - kept);
                }
            }
            Some(())
        };
        let exit =
            tokio::time::timeout(limit, async { tokio::join!(child.wait(), feeding, reading).0 }).await.ok();
        child.kill().await;
        Printed { exit, bytes }
    }
}
