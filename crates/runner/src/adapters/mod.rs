//! The ways in which an agent runs. Each only does the work and says how it ended; the server decides what
//! that means.

mod accounts;
mod acp;
mod claude;
mod codex;
mod codex_settings;
mod coding;
mod complaint;
mod denials;
mod dialect;
mod http;
mod lines;
mod llm;
mod process;
mod session;
mod stage;
mod trial;

use paperclip_core::control::agents::adapter::{Adapter, ClaudeConfig, CodexConfig, Preset};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{AdapterType, Object};
use paperclip_protocol::Supplies;

use self::dialect::Dialect;
pub use self::trial::test_adapter;
use crate::context::Context;
use crate::duty::Step;

/// How often in one run a model is told that it is stopping too soon.
const MAX_REMINDERS: usize = 2;

pub(crate) async fn run(adapter: &Adapter, context: &Context, supplies: &Supplies) -> Step<Ending> {
    match adapter {
        Adapter::Process(config) => process::run(config, context, supplies).await,
        // Boxed, so that a run holds only its own adapter's state.
        Adapter::Claude(config) => Box::pin(coding::run(config, context, supplies)).await,
        Adapter::Codex(config) => Box::pin(coding::run(config, context, supplies)).await,
        Adapter::Acp(config) => Box::pin(acp::run(config, context, supplies)).await,
        Adapter::Llm(config) => Box::pin(llm::run(config, context, supplies)).await,
        Adapter::Http(config) => Box::pin(http::run(config, context, supplies)).await,
    }
}

/// Those that would start here with no settings but an address or a command.
pub(crate) fn ready() -> Vec<AdapterType> {
    let llm = Adapter::parse(AdapterType::Llm, &Object::new());
    let all = [
        (AdapterType::ClaudeLocal, which::which(ClaudeConfig::PROFILE.command).is_ok()),
        (AdapterType::CodexLocal, which::which(CodexConfig::PROFILE.command).is_ok()),
        (
            AdapterType::Llm,
            matches!(llm, Ok(Adapter::Llm(config)) if config.endpoint(None, llm::variable).is_some()),
        ),
        (AdapterType::Acp, true),
        (AdapterType::Http, true),
        (AdapterType::Process, true),
    ];
    let presets =
        Preset::ALL.iter().map(|preset| (preset.adapter_type, which::which(preset.command).is_ok()));
    all.into_iter().chain(presets).filter_map(|(adapter, ready)| ready.then_some(adapter)).collect()
}
