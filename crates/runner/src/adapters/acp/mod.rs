//! The `acp` adapter and its presets: any program that speaks the Agent Client Protocol.

mod dialogue;
mod presets;
mod updates;

use std::sync::Mutex;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, ToolKind,
};
use agent_client_protocol::{Client, on_receive_request};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, sink, stream};
use paperclip_core::control::agents::adapter::AcpConfig;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{BillingType, Entry, RunError, Sandbox, Tokens, Usage};
use paperclip_protocol::Supplies;
use paperclip_sandbox::Grant;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use self::dialogue::{Connection, Dialogue, TurnState};
pub(super) use self::presets::profile;
use self::updates::Updates;
use super::lines::Lines;
use super::session::Session;
use super::stage::Stage;
use crate::context::Context;
use crate::duty::{Step, lock};

/// How long a program has to save its conversation and leave, once its input has ended.
const LEAVING: Duration = Duration::from_secs(2);

pub(super) async fn run(config: &AcpConfig, context: &Context, supplies: &Supplies) -> Step<Ending> {
    let mut stage = Stage::open(profile(config.preset), &config.program, context, supplies).await?;
    // It may have to start the bridge.
    stage.workspace.confinement.grant(std::env::current_exe().map(Grant::read));
    let ending = stage.with_login(converse(config, supplies, &stage)).await;
    stage.close(ending).await
}

/// Our sandbox is the boundary. Where the kernel cannot keep one, the agent may not run commands.
fn permit(request: &RequestPermissionRequest, may_execute: bool) -> RequestPermissionResponse {
    use PermissionOptionKind::*;
    let is_allowed = may_execute || request.tool_call.fields.kind != Some(ToolKind::Execute);
    let kinds = if is_allowed { [AllowOnce, AllowAlways] } else { [RejectOnce, RejectAlways] };
    let option = kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

/// Carries lines both ways, and answers the agent's own requests. Dropping it ends the agent's input.
fn serve(
    to_agent: UnboundedSender<String>,
    mut from_agent: UnboundedReceiver<std::io::Result<String>>,
    may_execute: bool,
    connected: oneshot::Sender<Connection>,
) -> BoxFuture<'static, ()> {
    let transport = agent_client_protocol::Lines::new(
        sink::unfold(to_agent, |pipe, line: String| {
            std::future::ready(pipe.send(line + "\n").map(|()| pipe).map_err(std::io::Error::other))
        }),
        stream::poll_fn(move |waker| from_agent.poll_recv(waker)),
    );
    let client = Client.v1().on_receive_request(
        async move |request: RequestPermissionRequest, responder, _| {
            responder.respond(permit(&request, may_execute))
        },
        on_receive_request!(),
    );
    let serving = client.connect_with(transport, async move |agent| {
        connected.send(agent).ok();
        std::future::pending::<Result<(), _>>().await
    });
    serving.map(drop).boxed()
}

async fn converse(config: &AcpConfig, supplies: &Supplies, stage: &Stage<'_>) -> Step<Ending> {
    let (context, preset, prompt) = (stage.context, config.preset, stage.prompt().await?);
    let (provider, model) = (
        preset.adapter_type.as_str(),
        config.model.clone().unwrap_or(format!("{}-default", preset.adapter_type)),
    );
    let session = Session::new(context, provider, &model, &supplies.prices, supplies.session.clone());
    let (stop, updates, progress) =
        (session.stop.clone(), Mutex::new(Updates::new(session)), Mutex::new(TurnState::default()));

    let ((to_agent, input), (from_agent, output)) = (unbounded_channel(), unbounded_channel());
    let may_execute = stage.workspace.confinement.is_kept || context.owner.sandbox == Sandbox::Off;
    let dialogue = Dialogue { config, stage, model: &model, prompt, updates: &updates, progress: &progress };
    let talking = async {
        let (connected, connection) = oneshot::channel();
        let holding = async {
            let (Ok(verdict) | Err(verdict)) = dialogue.hold(connection.await.ok()?).await;
            Some(verdict)
        };
        let verdict = tokio::select! {
            verdict = holding => verdict,
            () = serve(to_agent, output, may_execute, connected) => None,
        };
        lock(&progress).verdict = verdict;
        tokio::time::sleep(LEAVING).await;
        stop.cancel();
        std::future::pending().await
    };
    let flag = preset.model_flag.zip(config.model.as_deref()).into_iter().flat_map(<[_; 2]>::from);
    let args: Vec<_> = preset
        .args
        .iter()
        .copied()
        .chain(flag)
        .map(str::to_owned)
        .chain(config.program.args.clone())
        .collect();
    let mut lines = Lines::default();
    let on_stdout = |bytes: &[u8]| {
        lines.split(bytes, |line| {
            if let Some(line) = line.filter(|_| lock(&updates).hear(line)) {
                from_agent.send(Ok(line.trim_end().to_owned())).ok();
            }
        })
    };
    let exit = tokio::select! {
        exit = stage.invocation(&args, stop.clone()).run(context, Some(input), on_stdout) => exit,
        never = talking => never,
    };

    let TurnState { has_answered, is_spend_unknown, verdict } = std::mem::take(&mut *lock(&progress));
    let mut updates = updates.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    updates.end_text();
    if is_spend_unknown && !updates.has_told_cost {
        let (provider, tokens) = (provider.to_owned(), Tokens::default());
        context.transcribe(Entry::Usage(Usage {
            provider,
            model,
            billing_type: BillingType::Unknown,
            tokens,
            cost_cents: None,
        }));
    }
    Ok(match (verdict, updates.session.end(exit, preset.name)) {
        (Some(Ending::Finished), _) => Ending::Finished,
        _ if context.stop.is_cancelled() => Ending::Interrupted,
        _ if !has_answered => {
            let command = config.program.command.as_deref().unwrap_or(preset.command);
            let cause = format!(
                "`{command}` does not answer as an agent of the Agent Client Protocol does. Check its version, and the command and arguments in `adapterConfig`."
            );
            Ending::Unusable(RunError::MissingProgram, cause)
        }
        (verdict, exit) => verdict.unwrap_or(exit),
    })
}
