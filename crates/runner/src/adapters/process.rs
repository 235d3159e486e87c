//! The `process` adapter: any executable is an agent.

use paperclip_core::control::Stream;
use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;

use super::Driver;
use crate::environment;
use crate::program::{self, Invocation};
use crate::run::{Context, Secrets, Step};
use crate::workspace::Workspace;

/// `EX_TEMPFAIL`, by which a process says that its provider's rate limit has stopped it.
const TRY_LATER: i32 = 75;

impl Driver for Program {
    async fn run(&self, context: &Context, secrets: &Secrets) -> Step<Ending> {
        let no_command =
            || Ending::Failed("This agent has no command to run. Set `adapterConfig.command`.".to_owned());
        let name = self.command.as_deref().ok_or_else(no_command)?;
        let mut environment = environment::of_run(context, self, secrets, &[])?;
        let file = program::find(name, self, &environment).ok_or_else(|| {
            Ending::Failed(format!(
                "The command `{name}` was not found on the worker, or is not executable. Install it, or correct `adapterConfig.command`."
            ))
        })?;
        let workspace = Workspace::open(context, self, &mut environment).await?;
        let invocation = Invocation {
            config: self,
            file: &file,
            args: &self.args,
            cwd: &workspace.cwd,
            environment: &environment,
            stdin: None,
            stop: context.stop.clone(),
        };
        let ending = invocation.run(context, |bytes| context.record(Stream::Stdout, bytes)).await;
        workspace.close().await;
        Ok(if ending == Ending::Exited(TRY_LATER) { Ending::rate_limited(None) } else { ending })
    }
}
