//! The `process` adapter: any executable is an agent.

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::Supplies;

use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment;
use crate::program::{self, Invocation};
use crate::workspace::Workspace;

/// `EX_TEMPFAIL`, by which a process says that its provider's rate limit has stopped it.
const TRY_LATER: i32 = 75;

pub(super) async fn run(config: &Program, context: &Context, supplies: &Supplies) -> Step<Ending> {
    let no_command =
        || Ending::Failed("This agent has no command to run. Set `adapterConfig.command`.".to_owned());
    let name = config.command.as_deref().ok_or_else(no_command)?;
    let mut environment = environment::of_run(context, config, Secrets::of(supplies), &[])?;
    let file = program::find(name, config, &environment).ok_or_else(|| {
            Ending::Failed(format!(
                "The command `{name}` was not found on the worker, or is not executable. Install it, or correct `adapterConfig.command`."
            ))
        })?;
    let workspace = Workspace::open(context, config, &file, &mut environment).await?;
    let invocation = Invocation {
        config,
        file: &file,
        args: &config.args,
        workspace: &workspace,
        environment: &environment,
        stop: context.stop.clone(),
    };
    let ending = invocation.run(context, None, |bytes| context.print(bytes)).await;
    let ending = workspace.close(Ok(ending)).await?;
    Ok(if ending == Ending::Exited(TRY_LATER) { Ending::rate_limited(None) } else { ending })
}
