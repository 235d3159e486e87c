//! A run or a job, while this worker holds it: whose it is, how it is stopped, and its way to the server.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{AgentId, CompanyId, Entry, Sandbox, Stream, Timestamp, Uuid, excerpt};
use paperclip_protocol::{Claim, Fault, FaultKind, JobClaim, Link, RunRef};
use tokio_util::sync::CancellationToken;

use crate::machine::Machine;
use crate::output::Output;

const MAX_CAUSE_CHARS: usize = 1000;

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

pub(crate) fn ending_of(fault: Fault) -> Ending {
    match fault.kind {
        FaultKind::RunOver | FaultKind::Dismissed => Ending::Interrupted,
        FaultKind::Refused | FaultKind::Unavailable => Ending::Failed(fault.message),
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The agent in whose name and bounds its programs run.
pub(crate) struct Owner {
    pub(crate) company: CompanyId,
    pub(crate) agent: AgentId,
    pub(crate) name: String,
    pub(crate) sandbox: Sandbox,
}

impl From<&Claim> for Owner {
    fn from(claim: &Claim) -> Self {
        let (company, agent) = (claim.run.company_id, claim.run.agent_id);
        Self { company, agent, name: claim.agent_url_key.clone(), sandbox: claim.sandbox }
    }
}

impl From<&JobClaim> for Owner {
    fn from(claim: &JobClaim) -> Self {
        let (agent, name, sandbox) = match &claim.author {
            Some(author) => (author.id, author.url_key.clone(), author.sandbox),
            None => (AgentId(Uuid::nil()), "paperclip".to_owned(), Sandbox::Workspace),
        };
        Self { company: claim.company_id, agent, name, sandbox }
    }
}

pub(crate) struct Duty {
    pub(crate) run: RunRef,
    pub(crate) owner: Owner,
    pub(crate) machine: Arc<Machine>,
    pub(crate) link: Arc<dyn Link>,
    /// End the run, allowing it its grace.
    pub(crate) stop: CancellationToken,
    /// End it at once. This cancels `stop` too.
    pub(crate) kill: CancellationToken,
    /// Its lease is lost, so another run may be on its task. This cancels `kill` too.
    pub(crate) lost: CancellationToken,
    /// A job's is never sent.
    pub(crate) output: Mutex<Output>,
    started_at: Timestamp,
    claimed: Instant,
}

impl Duty {
    pub(crate) fn new(
        run: RunRef,
        owner: Owner,
        started_at: Timestamp,
        machine: Arc<Machine>,
        link: Arc<dyn Link>,
    ) -> Self {
        let lost = CancellationToken::new();
        let kill = lost.child_token();
        let (stop, output, claimed) = (kill.child_token(), Mutex::default(), Instant::now());
        Self { run, owner, machine, link, stop, kill, lost, output, started_at, claimed }
    }

    /// By the server's clock, since this machine's may be wrong.
    pub(crate) fn now(&self) -> Timestamp {
        self.started_at.plus(self.claimed.elapsed())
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

    pub(crate) fn redacted(&self, text: &str) -> String {
        lock(&self.output).redactor.clean(text)
    }

    /// A provider's complaint or a command may quote a key, and every agent can read why something failed.
    pub(crate) fn cause(&self, text: &str) -> String {
        excerpt(&self.redacted(text), MAX_CAUSE_CHARS)
    }

    /// The secrets and tokens that are in it.
    pub(crate) fn secrets_in(&self, bytes: &[u8]) -> Vec<String> {
        lock(&self.output).redactor.found_in(&String::from_utf8_lossy(bytes))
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
        answer.map_err(ending_of)
    }
}
