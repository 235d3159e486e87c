//! What an adapter is given: its run's claim, its transcript, and its way to the server.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::agents::adapter::Setting;
use paperclip_core::control::projects::Checkout;
use paperclip_core::control::runs::{Denial, Ending, Outcome};
use paperclip_core::control::{Entry, RunError, SecretRef, Stream, Timestamp, WorkerId, excerpt};
use paperclip_protocol::{
    Brief, Claim, End, Fault, FaultKind, Link, Prompt, Receipt, Report, RunRef, Session, Supplies,
    Surroundings,
};
use tokio_util::sync::CancellationToken;

use crate::machine::Machine;
use crate::outbox::Outbox;
use crate::output::Output;

const MAX_CAUSE_CHARS: usize = 1000;

const LEFT_OUT: &str =
    "Some output was refused on its way to the server, and is left out. The worker's log says why.\n";

/// A step of a run, which may end the run instead.
pub(crate) type Step<T> = Result<T, Ending>;

/// Repeats a call for as long as the server cannot be reached.
pub(crate) async fn persist<T, F: Future<Output = Result<T, Fault>>>(
    call: impl FnMut() -> F,
) -> Result<T, Fault> {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(2))
        .without_max_times();
    call.retry(pauses).when(Fault::is_transient).await
}

/// The values of the secrets that an adapter names.
#[derive(Clone, Copy)]
pub(crate) struct Secrets<'a>(&'a [(SecretRef, String)]);

impl<'a> Secrets<'a> {
    pub(crate) fn of(supplies: &'a Supplies) -> Self {
        Self(&supplies.secrets)
    }

    fn find(self, wanted: &SecretRef) -> Option<String> {
        self.0.iter().find(|(secret, _)| secret == wanted).map(|(_, value)| value.clone())
    }

    pub(crate) fn named(self, name: &str) -> Option<String> {
        self.find(&SecretRef::Name(name.to_owned()))
    }

    pub(crate) fn value(self, setting: &Setting) -> Step<String> {
        match setting {
            Setting::Plain(text) => Ok(text.clone()),
            Setting::Secret(secret) => self.find(secret).ok_or_else(|| {
                Ending::Unusable(
                    RunError::MissingCredential,
                    format!("The company has no secret {secret}. Add it."),
                )
            }),
        }
    }
}

pub(crate) struct Context {
    pub(crate) claim: Claim,
    pub(crate) run: RunRef,
    pub(crate) machine: Arc<Machine>,
    pub(crate) link: Arc<dyn Link>,
    /// End the run, allowing it its grace.
    pub(crate) stop: CancellationToken,
    /// End it at once. This cancels `stop` too.
    pub(crate) kill: CancellationToken,
    /// Its lease is lost, so another run may be on its task. This cancels `kill` too.
    pub(crate) lost: CancellationToken,
    claimed: Instant,
    output: Mutex<Output>,
    session: Mutex<Option<Session>>,
    denials: Mutex<Vec<Denial>>,
    /// It is locked while a report is under way, so that they arrive in order.
    outbox: tokio::sync::Mutex<Outbox>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub(crate) fn new(claim: Claim, worker: WorkerId, machine: Arc<Machine>, link: Arc<dyn Link>) -> Self {
        let lost = CancellationToken::new();
        let kill = lost.child_token();
        let (run, stop, claimed) = (RunRef { worker, id: claim.run.id }, kill.child_token(), Instant::now());
        let (output, session, denials, outbox) = Default::default();
        Self { claim, run, machine, link, stop, kill, lost, claimed, output, session, denials, outbox }
    }

    /// By the server's clock, since this machine's may be wrong.
    pub(crate) fn now(&self) -> Timestamp {
        self.claim.run.started_at.unwrap_or(self.claim.run.created_at).plus(self.claimed.elapsed())
    }

    /// What a program printed. No bytes mean the end of the stream.
    pub(crate) fn record(&self, stream: Stream, bytes: &[u8]) {
        lock(&self.output).push(stream, bytes, self.now());
    }

    pub(crate) fn transcribe(&self, entry: Entry) {
        lock(&self.output).add(Stream::Stdout, entry, self.now());
    }

    /// The worker's own word.
    pub(crate) fn remark(&self, text: impl std::fmt::Display) {
        lock(&self.output).add(Stream::System, Entry::Log { text: format!("{text}\n") }, self.now());
    }

    pub(crate) fn conceal<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) {
        lock(&self.output).redactor.conceal(secrets);
    }

    pub(crate) fn remember(&self, session: Session) {
        *lock(&self.session) = Some(session);
    }

    pub(crate) fn note_denials(&self, denials: Vec<Denial>) {
        *lock(&self.denials) = denials;
    }

    pub(crate) fn last_stderr(&self) -> String {
        lock(&self.output).excerpts().1.unwrap_or_default()
    }

    /// Drops `work` when the run is stopped, or has taken too long.
    pub(crate) async fn within<T>(&self, limit: Duration, work: impl Future<Output = Step<T>>) -> Step<T> {
        let timed = self.stop.run_until_cancelled(tokio::time::timeout(limit, work)).await;
        timed.ok_or(Ending::Interrupted)?.map_err(|_| Ending::TimedOut)?
    }

    /// Makes a call that the run cannot go on without. It outlasts a restart of the server.
    pub(crate) async fn ask<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        call: impl FnMut() -> F,
    ) -> Step<T> {
        let answer = self.stop.run_until_cancelled(persist(call)).await.ok_or(Ending::Interrupted)?;
        answer.map_err(|fault| match fault.kind {
            FaultKind::RunOver | FaultKind::Dismissed => Ending::Interrupted,
            FaultKind::Refused | FaultKind::Unavailable => Ending::Failed(fault.message),
        })
    }

    pub(crate) async fn prompt(&self, surroundings: Surroundings, with_tools: bool) -> Step<Prompt> {
        let brief = Brief { run: self.run, surroundings, with_tools };
        self.ask(|| self.link.brief(brief.clone())).await
    }

    pub(crate) async fn record_branch(&self, checkout: &Checkout) -> Step<()> {
        if !checkout.is_recorded {
            self.outbox.lock().await.add_branch(checkout.branch.clone());
            self.ask(|| self.report()).await?;
        }
        Ok(())
    }

    /// Reports until at most `left` batches are.
    async fn send(&self, left: usize) -> Result<Option<Receipt>, Fault> {
        let (mut outbox, mut receipt) = (self.outbox.lock().await, None);
        outbox.add(lock(&self.output).take_unsent(), lock(&self.session).take());
        while outbox.batches() > left {
            match self.link.report(Report { run: self.run, progress: outbox.first() }).await {
                Err(fault) if fault.kind == FaultKind::Refused => {
                    tracing::warn!("Part of a transcript is left out. {fault}");
                    outbox.salvage_first(Entry::Log { text: LEFT_OUT.to_owned() });
                }
                reported => {
                    receipt = Some(reported?);
                    outbox.confirm_first();
                }
            }
        }
        Ok(receipt)
    }

    /// Has what has happened so far stored and charged, if anything has.
    pub(crate) async fn flush(&self) -> Result<(), Fault> {
        self.send(0).await.map(drop)
    }

    /// The same, and says how the run stands.
    pub(crate) async fn report(&self) -> Result<Receipt, Fault> {
        match self.send(0).await? {
            Some(receipt) => Ok(receipt),
            None => self.link.report(Report { run: self.run, progress: Default::default() }).await,
        }
    }

    /// Returns once the run's end is stored, however long that takes.
    pub(crate) async fn end(&self, ending: Ending) -> Result<(), Fault> {
        let outcome = self.outcome(ending);
        persist(|| self.send(1)).await?;
        let end = End { run: self.run, outcome: outcome.clone(), progress: self.outbox.lock().await.first() };
        match persist(|| self.link.end(end.clone())).await {
            // What it printed must not keep it from ending.
            Err(fault) if fault.kind == FaultKind::Refused => {
                persist(|| self.send(0)).await?;
                let bare =
                    End { run: self.run, outcome: outcome.ending.into(), progress: Default::default() };
                persist(|| self.link.end(bare.clone())).await
            }
            ended => ended,
        }
    }

    fn outcome(&self, mut ending: Ending) -> Outcome {
        let (output, mut denials) = (lock(&self.output), lock(&self.denials).clone());
        // A provider's complaint or a command may quote a key, and every agent can read these.
        let clean = |text: &mut String| *text = excerpt(&output.redactor.clean(text), MAX_CAUSE_CHARS);
        match &mut ending {
            Ending::Interrupted if self.lost.is_cancelled() => ending = Ending::LeaseLapsed,
            Ending::Failed(cause) | Ending::Obstructed(cause) | Ending::Unusable(_, cause) => clean(cause),
            _ => {}
        }
        for denial in &mut denials {
            clean(&mut denial.attempt);
            denial.rules.iter_mut().for_each(clean);
        }
        let (stdout_excerpt, stderr_excerpt) = output.excerpts();
        Outcome { ending, stdout_excerpt, stderr_excerpt, denials }
    }
}
