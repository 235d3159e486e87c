//! The `llm` adapter: our own tool loop, for any model behind an OpenAI-compatible or Anthropic API.

mod anthropic;
mod chat;
mod conversation;
mod exchange;
mod files;
mod history;
mod model;
mod responses;
mod streaming;
mod toolbox;
mod trouble;

use paperclip_core::control::agents::adapter::{LlmConfig, TrialCheck};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Subject, Tally, Uuid};
use paperclip_protocol::{Session, Supplies};

use self::conversation::Conversation;
use self::exchange::{Request, Turn};
use self::history::History;
use self::model::Model;
use self::toolbox::Toolbox;
use self::trouble::Trouble;
use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::network;

/// From the worker's environment.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) async fn run(config: &LlmConfig, context: &Context, supplies: &Supplies) -> Step<Ending> {
    let (secrets, limit) = (Secrets::of(supplies), config.program.timeout);
    let model = context
        .within(
            limit,
            Model::find(config, |url| context.machine.http(url), secrets, |key| context.conceal(key)),
        )
        .await?;
    // About anything but a task, the briefing says all that earlier runs knew.
    let is_kept = matches!(context.claim.subject, Subject::Issue(_));
    let earlier = supplies.session.as_ref().filter(|_| is_kept);
    let mut history =
        History::restore(earlier.and_then(|session| session.state.as_deref()), model.identity());
    history.context_tokens = config.context_tokens.or(history.context_tokens);

    let mut toolbox = Toolbox::open(config, context, secrets).await?;
    let ending = async {
        toolbox.connect(secrets).await?;
        let conversation = Conversation::begin(config, context, &model, &mut toolbox, &mut history).await?;
        context.within(limit, conversation.hold()).await
    }
    .await;
    if is_kept {
        context.remember(Session {
            adapter_type: context.claim.adapter_type,
            id: earlier.map_or_else(Uuid::now_v7, |session| session.id),
            charged: Tally::default(),
            state: Some(context.redacted(&history.kept(ending == Ok(Ending::ContextFull)))),
        });
    }
    toolbox.close(ending).await
}

/// Has the model say a word.
pub(super) async fn greet(
    config: &LlmConfig,
    secrets: Secrets<'_>,
    conceal: impl FnOnce(Option<&str>),
) -> Step<TrialCheck> {
    let (model, turn) =
        (Model::find(config, network::client_for, secrets, conceal).await?, Turn::User("Say OK.".to_owned()));
    let request = Request {
        role: "Be brief.",
        turns: vec![&turn],
        tools: Vec::new(),
        must_call: false,
        max_output_tokens: Some(16),
        cache_key: "paperclip",
        listener: None,
    };
    model.ask(&request, drop).await.map_err(Trouble::ending)?;
    let answered = format!("The model {} has answered.", model.name);
    Ok(match model.context_tokens().await.and_then(model::warning) {
        Some(warning) => TrialCheck::warn(format!("{answered} {warning}")),
        None => TrialCheck::info(answered),
    })
}
