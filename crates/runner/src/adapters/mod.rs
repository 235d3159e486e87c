//! The ways in which an agent runs. Each only does the work and says how it ended; the store decides what
//! that means.

mod claude;
mod codex;
mod coding;
mod http;
mod lines;
mod llm;
mod process;
mod session;

use std::time::Duration;

use paperclip_core::control::agents::adapter::Adapter;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{AdapterType, Object};
use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::run::{Context, Secrets, Step};

trait Driver {
    async fn run(&self, context: &Context, secrets: &Secrets) -> Step<Ending>;
}

pub(crate) async fn run(adapter: &Adapter, context: &Context, secrets: &Secrets) -> Step<Ending> {
    match adapter {
        Adapter::Process(config) => config.run(context, secrets).await,
        // Boxed, so that a run holds only its own adapter's state.
        Adapter::Claude(config) => Box::pin(config.run(context, secrets)).await,
        Adapter::Codex(config) => Box::pin(config.run(context, secrets)).await,
        Adapter::Llm(config) => Box::pin(config.run(context, secrets)).await,
        Adapter::Http(config) => Box::pin(config.run(context, secrets)).await,
    }
}

/// Those that would start here with no settings but an address or a command.
pub(crate) fn ready() -> Vec<AdapterType> {
    use coding::Dialect;
    use paperclip_core::control::agents::adapter::{ClaudeConfig, CodexConfig};
    let llm = Adapter::parse(AdapterType::Llm, &Object::new());
    let all = [
        (AdapterType::ClaudeLocal, which::which(ClaudeConfig::COMMAND).is_ok()),
        (AdapterType::CodexLocal, which::which(CodexConfig::COMMAND).is_ok()),
        (
            AdapterType::Llm,
            matches!(llm, Ok(Adapter::Llm(config)) if config.endpoint(None, llm::variable).is_some()),
        ),
        (AdapterType::Http, true),
        (AdapterType::Process, true),
    ];
    all.into_iter().filter_map(|(adapter, ready)| ready.then_some(adapter)).collect()
}

/// `Retry-After` in seconds. Given as a date, it counts as absent.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    Duration::try_from_secs_f64(headers.get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?).ok()
}

/// An error with its innermost cause, which is the part that says what to mend.
pub(crate) fn with_cause(error: reqwest::Error) -> String {
    // An address may hold a password.
    let error = error.without_url();
    let cause = std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last();
    cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
