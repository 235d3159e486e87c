//! One run, from its claim to the record of its end.

use std::convert::Infallible;
use std::time::Duration;

use paperclip_core::control::agents::adapter::Adapter;
use paperclip_core::control::runs::Ending;

use crate::adapters;
use crate::context::Context;
use crate::duty::Step;

const FLUSH_EVERY: Duration = Duration::from_millis(200);
/// The least time between two reports of a reply that is being written.
const REPLY_PAUSE: Duration = Duration::from_millis(25);

/// Returns once the run's end is stored.
pub(crate) async fn execute(context: &Context) {
    tracing::info!("run started");
    let (Ok(ending) | Err(ending)) = tokio::select! {
        ending = drive(context) => ending,
        never = keep_reporting(context) => match never {},
    };
    if let Err(fault) = context.end(ending).await {
        tracing::error!("The end of a run could not be stored. {fault}");
    }
}

async fn drive(context: &Context) -> Step<Ending> {
    let claim = &context.claim;
    let supplies = claim.supplies.as_ref().map_err(Ending::clone)?;
    let adapter = Adapter::parse(claim.adapter_type, &claim.adapter_config);
    let adapter = adapter.map_err(|refusal| Ending::Failed(refusal.message))?;
    context.conceal(supplies.secrets.iter().map(|(_, value)| value.as_str()));
    if claim.run.is_on_fallback {
        let model = claim
            .adapter_config
            .get("model")
            .map(|model| format!(" with the model {model}"))
            .unwrap_or_default();
        context.remark(format_args!(
            "Its provider is out of quota, so this run is on its fallback, `{}`{model}.",
            claim.adapter_type
        ));
    }
    adapters::run(&adapter, context, supplies).await
}

async fn keep_reporting(context: &Context) -> Infallible {
    loop {
        let has_spoken = tokio::time::timeout(FLUSH_EVERY, context.spoke.notified()).await.is_ok();
        let is_sent = context.flush().await.is_ok();
        if has_spoken {
            tokio::time::sleep(if is_sent { REPLY_PAUSE } else { FLUSH_EVERY }).await;
        }
    }
}
