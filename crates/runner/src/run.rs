//! One run, from its claim to the record of its end.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::agents::adapter::{Adapter, Setting};
use paperclip_core::control::runs::{Ending, Outcome};
use paperclip_core::control::{Conversation, Entry, RefusalKind, RunError, SecretRef, Stream, excerpt};
use paperclip_store::{Claim, Error, Progress};
use paperclip_tools::{Prompt, Surroundings};
use tokio_util::sync::CancellationToken;

use crate::adapters;
use crate::machine::Machine;
use crate::output::Output;

const FLUSH_EVERY: Duration = Duration::from_millis(200);

/// How long a run's end is offered to a database that will not take it. After that the run counts as lost.
const KEEP_OUTCOME: Duration = Duration::from_secs(600);
const MAX_CAUSE_CHARS: usize = 1000;

/// A step of a run, which may end the run instead.
pub(crate) type Step<T> = Result<T, Ending>;

/// What a failure of the store means for a run.
pub(crate) fn ending_of(error: Error) -> Ending {
    match error {
        // Its token has died, so it was stopped.
        Error::Refused(refusal) if refusal.kind == RefusalKind::Unauthenticated => Ending::Interrupted,
        Error::Refused(refusal) if refusal.code == "secret_key_unusable" => {
            Ending::Unusable(RunError::MissingCredential, refusal.message)
        }
        error => Ending::Failed(error.to_string()),
    }
}

/// The values of the secrets that an adapter names.
#[derive(Default)]
pub(crate) struct Secrets(BTreeMap<SecretRef, String>);

impl Secrets {
    pub(crate) fn named(&self, name: &str) -> Option<String> {
        self.0.get(&SecretRef::Name(name.to_owned())).cloned()
    }

    pub(crate) fn value(&self, setting: &Setting) -> Step<String> {
        match setting {
            Setting::Plain(text) => Ok(text.clone()),
            Setting::Secret(secret) => self.0.get(secret).cloned().ok_or_else(|| {
                Ending::Unusable(
                    RunError::MissingCredential,
                    format!("The company has no secret {secret}. Add it."),
                )
            }),
        }
    }
}

/// What an adapter is given.
pub(crate) struct Context {
    pub(crate) claim: Claim,
    pub(crate) machine: Arc<Machine>,
    /// End the run, allowing it its grace.
    pub(crate) stop: CancellationToken,
    /// End it at once. This cancels `stop` too.
    pub(crate) kill: CancellationToken,
    /// Its lease is lost, so another run may be on its task. This cancels `kill` too.
    pub(crate) lost: CancellationToken,
    output: Mutex<Output>,
    conversation: Mutex<Option<Conversation>>,
    /// It stays here until the store has it, so a failed write is only a late one.
    unconfirmed: tokio::sync::Mutex<Progress>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub(crate) fn new(claim: Claim, machine: Arc<Machine>) -> Self {
        let lost = CancellationToken::new();
        let kill = lost.child_token();
        let (output, conversation, unconfirmed) = Default::default();
        Self { claim, machine, stop: kill.child_token(), kill, lost, output, conversation, unconfirmed }
    }

    /// What a program printed. No bytes mean the end of the stream.
    pub(crate) fn record(&self, stream: Stream, bytes: &[u8]) {
        lock(&self.output).push(stream, bytes, self.machine.store.now());
    }

    pub(crate) fn transcribe(&self, entry: Entry) {
        lock(&self.output).add(Stream::Stdout, entry, self.machine.store.now());
    }

    /// The worker's own word.
    pub(crate) fn remark(&self, text: impl std::fmt::Display) {
        lock(&self.output).add(
            Stream::System,
            Entry::Log { text: format!("{text}\n") },
            self.machine.store.now(),
        );
    }

    pub(crate) fn conceal<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) {
        lock(&self.output).redactor.conceal(secrets);
    }

    pub(crate) fn remember(&self, conversation: Conversation) {
        *lock(&self.conversation) = Some(conversation);
    }

    pub(crate) fn last_stderr(&self) -> String {
        lock(&self.output).excerpts().1.unwrap_or_default()
    }

    pub(crate) async fn prompt(&self, surroundings: Surroundings) -> Step<Prompt> {
        let store = &self.machine.store;
        let read =
            store.read(store.caller(&self.claim.token), move |reader| Prompt::of(reader, &surroundings));
        read.await.map_err(ending_of)
    }

    /// Drops `work` when the run is stopped, or has taken too long.
    pub(crate) async fn within<T>(&self, limit: Duration, work: impl Future<Output = Step<T>>) -> Step<T> {
        let timed = self.stop.run_until_cancelled(tokio::time::timeout(limit, work)).await;
        timed.ok_or(Ending::Interrupted)?.map_err(|_| Ending::TimedOut)?
    }

    async fn unconfirmed(&self) -> tokio::sync::MutexGuard<'_, Progress> {
        let mut progress = self.unconfirmed.lock().await;
        progress.chunks.extend(lock(&self.output).take_unsent());
        progress.conversation = lock(&self.conversation).take().or(progress.conversation.take());
        progress
    }

    /// Stores and charges what has happened so far, and returns whether the run may go on.
    pub(crate) async fn report(&self) -> paperclip_store::Result<bool> {
        let mut progress = self.unconfirmed().await;
        let may_go_on = self.machine.store.report(self.claim.launch.run.id, progress.clone()).await?;
        *progress = Progress::default();
        Ok(may_go_on)
    }

    async fn drive(&self) -> Step<Ending> {
        let agent = &self.claim.launch.agent;
        let adapter = Adapter::parse(agent.adapter_type, &agent.adapter_config);
        let adapter = adapter.map_err(|refusal| Ending::Failed(refusal.message))?;
        let wanted = [adapter.required_secrets(), adapter.optional_secrets()].concat();
        let mut secrets = Secrets::default();
        if !wanted.is_empty() {
            secrets.0 = self.machine.store.reveal(agent.company_id, wanted).await.map_err(ending_of)?;
            self.conceal(secrets.0.values().map(String::as_str));
        }
        adapters::run(&adapter, self, &secrets).await
    }

    /// Returns once the run's end is stored.
    pub(crate) async fn execute(&self) {
        let run = self.claim.launch.run.id;
        tracing::info!("run started");
        let (Ok(mut ending) | Err(mut ending)) = tokio::select! {
            ending = self.drive() => ending,
            never = self.keep_reporting() => match never {},
        };
        match &mut ending {
            Ending::Interrupted if self.lost.is_cancelled() => ending = Ending::LeaseLapsed,
            // A provider's complaint may quote the key, and every agent can read a run's error.
            Ending::Failed(cause) | Ending::Obstructed(cause) | Ending::Unusable(_, cause) => {
                *cause = excerpt(&lock(&self.output).redactor.clean(cause), MAX_CAUSE_CHARS);
            }
            _ => {}
        }

        let progress = self.unconfirmed().await;
        let (stdout_excerpt, stderr_excerpt) = lock(&self.output).excerpts();
        let outcome = Outcome { ending, stdout_excerpt, stderr_excerpt };
        let patiently = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2))
            .with_total_delay(Some(KEEP_OUTCOME));
        let finish = || self.machine.store.finish(run, outcome.clone(), progress.clone());
        if let Err(error) = finish.retry(patiently.without_max_times()).when(Error::is_transient).await {
            tracing::error!("The end of a run could not be stored. {error}");
        }
    }

    async fn keep_reporting(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(FLUSH_EVERY).await;
            if !self.unconfirmed().await.is_empty() {
                self.report().await.ok();
            }
        }
    }
}
