//! The `process` adapter: any executable is an agent.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use paperclip_core::control::Stream;
use paperclip_core::control::agents::adapter::ProcessConfig;
use paperclip_core::control::runs::Ending;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::environment;
use crate::group::Group;
use crate::run::Context;

/// How long to keep reading once the group is dead. Only a process that left it can hold a pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// `EX_TEMPFAIL`, by which a process says that its provider's rate limit has stopped it.
const TRY_LATER: i32 = 75;
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);

pub(crate) async fn run(config: &ProcessConfig, context: &Context) -> Ending {
    let (group, mut child) = match start(config, context) {
        Ok(started) => started,
        Err(cause) => return Ending::NotStarted(cause),
    };
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let mut reading = std::pin::pin!(async {
        tokio::join!(capture(stdout, Stream::Stdout, context), capture(stderr, Stream::Stderr, context));
    });
    let mut supervising = std::pin::pin!(supervise(config, group, child, context));
    tokio::select! {
        () = &mut reading => supervising.await,
        ending = &mut supervising => {
            timeout(LAST_OUTPUT, reading).await.ok();
            ending
        }
    }
}

fn start(config: &ProcessConfig, context: &Context) -> Result<(Group, Child), String> {
    let name =
        config.command.as_deref().ok_or("This agent has no command to run. Set `adapterConfig.command`.")?;
    let cwd = Path::new(config.cwd.as_deref().unwrap_or("."));
    let cwd = std::path::absolute(cwd).ok().filter(|cwd| cwd.is_dir());
    let cwd = cwd.ok_or_else(|| {
        format!(
            "The folder `{}` does not exist on the worker. Correct `adapterConfig.cwd`.",
            config.cwd.as_deref().unwrap_or(".")
        )
    })?;
    let environment = environment::of_run(&context.claim, &config.env, &context.api_url);
    // With a full path the standard library can spawn without forking the worker.
    let program = which::which_in(name, environment.get(OsStr::new("PATH")), &cwd).map_err(|_| {
        format!("The command `{name}` was not found on the worker, or is not executable. Install it, or correct `adapterConfig.command`.")
    })?;

    let mut command = Command::new(program);
    command.args(&config.args).current_dir(cwd).env_clear().envs(environment);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = Group::new().and_then(|group| group.spawn(&mut command).map(|child| (group, child)));
    started.map_err(|error| {
        format!("The command `{name}` could not be started: {error}. If it is a script, check its `#!` line.")
    })
}

/// Returns once the process is gone, and the rest of its group has been killed.
async fn supervise(config: &ProcessConfig, group: Group, mut child: Child, context: &Context) -> Ending {
    let ending = tokio::select! {
        biased;
        status = child.wait() => {
            return match status {
                Ok(status) if status.code() == Some(TRY_LATER) => Ending::RateLimited(RATE_LIMIT_WAIT),
                Ok(status) => status.code().map_or_else(|| Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited),
                Err(error) => Ending::NotStarted(format!("The process could not be waited for: {error}.")),
            };
        }
        () = context.stop.cancelled() => Ending::Interrupted,
        () = sleep(config.timeout) => Ending::TimedOut,
    };
    if !context.kill.is_cancelled() {
        group.terminate();
        context.kill.run_until_cancelled(timeout(config.grace, child.wait())).await;
    }
    drop(group);
    child.kill().await.ok();
    ending
}

async fn capture(pipe: Option<impl AsyncRead + Unpin>, stream: Stream, context: &Context) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 * 1024];
    loop {
        let count = pipe.read(&mut buffer).await.unwrap_or(0);
        context.record(stream, &buffer[..count]);
        if count == 0 {
            return;
        }
    }
}
