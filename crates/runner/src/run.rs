//! One run, from its claim to the record of its end.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::agents::adapter::Adapter;
use paperclip_core::control::runs::{Ending, Outcome};
use paperclip_core::control::{LogChunk, Stream};
use paperclip_store::{Claim, Error, Store};
use tokio_util::sync::CancellationToken;

use crate::output::Output;
use crate::process;

const FLUSH_EVERY: Duration = Duration::from_millis(200);

/// What an adapter is given.
pub(crate) struct Context {
    pub(crate) claim: Claim,
    pub(crate) api_url: Arc<str>,
    /// End the run, allowing it its grace.
    pub(crate) stop: CancellationToken,
    /// End it at once. This cancels `stop` too.
    pub(crate) kill: CancellationToken,
    /// Its lease is lost, so another run may be on its task. This cancels `kill` too.
    pub(crate) lost: CancellationToken,
    store: Store,
    output: Mutex<Output>,
}

impl Context {
    pub(crate) fn new(claim: Claim, store: Store, api_url: Arc<str>) -> Self {
        let lost = CancellationToken::new();
        let kill = lost.child_token();
        Self { claim, api_url, stop: kill.child_token(), kill, lost, store, output: Mutex::default() }
    }

    pub(crate) fn record(&self, stream: Stream, bytes: &[u8]) {
        self.output().push(stream, bytes, self.store.now());
    }

    fn output(&self) -> MutexGuard<'_, Output> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once the run's end is stored.
    pub(crate) async fn execute(&self) {
        let (run, agent) = (self.claim.launch.run.id, &self.claim.launch.agent);
        let mut unconfirmed = Vec::new();
        let adapter = async {
            match Adapter::parse(agent.adapter_type, &agent.adapter_config) {
                Ok(Adapter::Process(config)) => process::run(&config, self).await,
                Err(refusal) => Ending::NotStarted(refusal.message),
            }
        };
        let ending = tokio::select! {
            ending = adapter => ending,
            never = self.stream_log(&mut unconfirmed) => match never {},
        };
        let ending = if ending == Ending::Interrupted && self.lost.is_cancelled() {
            Ending::LeaseLapsed
        } else {
            ending
        };
        tracing::debug!(%run, ?ending, "run ended");

        unconfirmed.extend(self.output().take_unsent());
        let (stdout_excerpt, stderr_excerpt) = self.output().excerpts();
        let outcome = Outcome { ending, stdout_excerpt, stderr_excerpt };
        let patiently = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2));
        let finish = || self.store.finish(run, outcome.clone(), unconfirmed.clone());
        if let Err(error) = finish.retry(patiently.without_max_times()).when(Error::is_transient).await {
            tracing::error!(%run, "The end of a run could not be stored. {error}");
        }
    }

    /// A chunk stays in `unconfirmed` until the store has it, so a failed write is only a late one.
    async fn stream_log(&self, unconfirmed: &mut Vec<LogChunk>) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(FLUSH_EVERY).await;
            unconfirmed.extend(self.output().take_unsent());
            if !unconfirmed.is_empty()
                && self.store.append_log(self.claim.launch.run.id, unconfirmed.clone()).await.is_ok()
            {
                unconfirmed.clear();
            }
        }
    }
}
