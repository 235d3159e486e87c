//! The loops that claim runs, keep the lease, and keep the worker's own view of its runs in step with the server's.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use paperclip_core::control::runs::Ending;
use paperclip_core::control::work::JobOutcome;
use paperclip_core::control::workers::HAND_IN;
use paperclip_core::control::{RunId, Timestamp, Uuid, WorkerId};
use paperclip_protocol::{
    Claim, End, Enrolment, Fault, FaultKind, HeldRun, JobClaim, JobEnd, Lease, Link, Progress, RunRef,
    Vacancy, Wait, Watch,
};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::context::Context;
use crate::duty::{Duty, Owner, persist};
use crate::machine::Machine;
use crate::network::with_cause;
use crate::patience::Patience;
use crate::{adapters, job, run};

/// The pause after a failure.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// How often a worker with no runs checks that the server agrees. A claim can commit after its worker has given it up.
const WATCH_WHEN_IDLE: Duration = Duration::from_secs(30);

const API_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a shutdown waits for agents to use their grace, and then for their ends to be stored.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
const SHUTDOWN_RECORD: Duration = Duration::from_secs(5);

const OWN_FAULT: &str = "Its worker met a fault of its own. See that worker's log.";

/// With no pools it runs no agent, and only holds a lease.
pub struct Worker {
    link: Arc<dyn Link>,
    lease: Lease,
    machine: Arc<Machine>,
    /// With its jobs, each of which takes a slot.
    runs: Mutex<HashMap<RunId, Arc<Duty>>>,
    /// It is held from a claim until its runs are in `runs`, so that none of them is taken for a stray.
    claiming: tokio::sync::Mutex<()>,
    /// When the lease runs out, by this machine's clock.
    expires: Mutex<Instant>,
    /// The lease has lapsed and been renewed, so some of `runs` may have been reclaimed.
    is_in_doubt: AtomicBool,
    claimed: Notify,
    run_ended: Notify,
    /// Why the server will have no more to do with this worker.
    dismissal: OnceLock<Fault>,
    dismissed: CancellationToken,
    /// The kind of failure that was last logged, until the server answers again.
    trouble: Mutex<Option<FaultKind>>,
}

impl Worker {
    /// Waits for the server, and returns the pools to serve. With none `wanted`, those are its token's.
    pub async fn enrol(link: &dyn Link, wanted: Vec<String>) -> Result<Vec<String>, Fault> {
        let mut logged = None;
        loop {
            match link.enrol(Enrolment { pools: wanted.clone() }).await {
                Err(fault) if fault.is_transient() => {
                    if logged.replace(fault.clone()).as_ref() != Some(&fault) {
                        tracing::warn!("{fault} The worker keeps trying.");
                    }
                    sleep(LOOK_AGAIN).await;
                }
                enrolled => return enrolled,
            }
        }
    }

    pub fn new(link: Arc<dyn Link>, pools: Vec<String>, machine: Machine) -> Arc<Self> {
        let duration = Duration::from_secs(machine.options.lease_seconds.into());
        let mut lease = Lease::new(WorkerId(Uuid::now_v7()), pools, duration);
        lease.has_sandbox = machine.sandbox.can_confine();
        if !lease.pools.is_empty() {
            (lease.slots, lease.ready_adapters) = (machine.options.concurrency.into(), adapters::ready());
        }
        let (runs, claiming, claimed, run_ended, dismissal, dismissed, trouble) = Default::default();
        let machine = Arc::new(machine);
        let expires = Mutex::new(Instant::now() + duration);
        Arc::new(Self {
            link,
            expires,
            is_in_doubt: AtomicBool::new(false),
            lease,
            machine,
            runs,
            claiming,
            claimed,
            run_ended,
            dismissal,
            dismissed,
            trouble,
        })
    }

    pub fn id(&self) -> WorkerId {
        self.lease.worker
    }

    /// Warns if its agents could not reach the server. It works all the same, since the server may start later.
    pub async fn check_api_url(self: Arc<Self>) {
        let url = &self.machine.api_url;
        let Ok(http) = self.machine.http(url) else { return };
        let answer = http.get(format!("{url}/api/health")).timeout(API_TIMEOUT).send().await;
        if let Err(error) = answer.and_then(reqwest::Response::error_for_status) {
            let cause = with_cause(error);
            tracing::warn!("Agents will fail until a server answers at {url}: {cause}. Check --api-url.");
        }
    }

    /// Works until `shutdown`, or until the server dismisses it. Then it stops its runs, which are queued again.
    pub async fn run(self: Arc<Self>, shutdown: CancellationToken) -> Result<(), Fault> {
        if !self.lease.pools.is_empty() {
            self.machine.warn_of_its_sandbox();
        }
        let leaving = shutdown.child_token();
        let working = async {
            self.claim_until(&leaving).await;
            self.wind_down().await;
        };
        let heeding = async {
            self.dismissed.cancelled().await;
            leaving.cancel();
            std::future::pending::<Infallible>().await
        };
        tokio::select! {
            () = working => {}
            never = heeding => match never {},
            never = self.keep_lease() => match never {},
            never = self.keep_watch() => match never {},
        }
        // If this fails, the lease lapses by itself.
        let resignation = Lease { duration: Duration::ZERO, ..self.lease.clone() };
        timeout(SHUTDOWN_RECORD, self.link.renew(resignation)).await.ok();
        self.dismissal.get().cloned().map_or(Ok(()), Err)
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<RunId, Arc<Duty>>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn expires(&self) -> MutexGuard<'_, Instant> {
        self.expires.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn trouble(&self) -> MutexGuard<'_, Option<FaultKind>> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Acts on a dismissal, and logs any other failure once.
    fn note(&self, fault: Fault) {
        if fault.kind == FaultKind::Dismissed {
            self.dismissal.set(fault).ok();
            self.dismissed.cancel();
        } else if self.trouble().replace(fault.kind) != Some(fault.kind) {
            tracing::warn!("{fault}");
        }
    }

    async fn claim_until(self: &Arc<Self>, leaving: &CancellationToken) {
        let mut patience = Patience::default();
        while !leaving.is_cancelled() {
            let free_slots = (self.lease.slots as usize).saturating_sub(self.runs().len());
            // The retry of a lost run must be told all that this one has been charged.
            if free_slots == 0 || self.runs().values().any(|run| run.lost.is_cancelled()) {
                leaving.run_until_cancelled(self.run_ended.notified()).await;
                continue;
            }
            if Instant::now() >= *self.expires() {
                leaving.run_until_cancelled(sleep(LOOK_AGAIN / 10)).await;
                continue;
            }
            let is_in_doubt = self.is_in_doubt.load(Ordering::SeqCst) && !self.runs().is_empty();
            let stepped =
                if is_in_doubt { self.watch().await.map(|()| true) } else { self.claim(free_slots).await };
            self.is_in_doubt.fetch_and(stepped.is_err(), Ordering::SeqCst);
            match stepped {
                Ok(true) => {}
                Ok(false) => drop(leaving.run_until_cancelled(self.await_work(&mut patience)).await),
                Err(fault) => {
                    self.note(fault);
                    leaving.run_until_cancelled(sleep(LOOK_AGAIN)).await;
                }
            }
        }
    }

    /// Returns when a claim is worth trying.
    async fn await_work(&self, patience: &mut Patience) {
        loop {
            let (began, wait) =
                (Instant::now(), Wait { pools: self.lease.pools.clone(), patience: patience.limit() });
            let fault = match self.link.await_work(wait).await {
                Ok(is_ready) => {
                    patience.held_for(began.elapsed());
                    if is_ready { return } else { continue }
                }
                Err(fault) => fault,
            };
            // If the server answers at once, it has not gone. Something in between has lost patience first.
            let (waited, probe) = (began.elapsed(), Enrolment::default());
            if fault.is_transient() && waited >= LOOK_AGAIN / 2 && self.link.enrol(probe).await.is_ok() {
                patience.cut_after(waited);
            } else {
                self.note(fault);
                sleep(LOOK_AGAIN).await;
            }
            return;
        }
    }

    /// Returns whether to claim again at once.
    async fn claim(self: &Arc<Self>, free_slots: usize) -> Result<bool, Fault> {
        let _claiming = self.claiming.lock().await;
        let claimed = self.link.claim(Vacancy { lease: self.lease.clone(), free_slots }).await;
        if !claimed.as_ref().is_ok_and(|claimed| claimed.runs.is_empty() && claimed.jobs.is_empty()) {
            self.claimed.notify_one();
        }
        let claimed = claimed?;
        for claim in claimed.runs {
            self.start_run(claim);
        }
        for claim in claimed.jobs {
            self.start_job(claim);
        }
        Ok(claimed.more)
    }

    fn take_on(&self, id: RunId, owner: Owner, started_at: Timestamp) -> Arc<Duty> {
        let (machine, link) = (Arc::clone(&self.machine), Arc::clone(&self.link));
        let duty = Arc::new(Duty::new(RunRef { worker: self.id(), id }, owner, started_at, machine, link));
        self.runs().insert(id, Arc::clone(&duty));
        duty
    }

    fn let_go(&self, id: RunId) {
        self.runs().remove(&id);
        self.run_ended.notify_one();
    }

    fn start_run(self: &Arc<Self>, claim: Claim) {
        let (id, agent, company) = (claim.run.id, claim.run.agent_id, claim.run.company_id);
        let span = tracing::warn_span!(parent: None, "run", run = %id, %agent, %company);
        let duty =
            self.take_on(id, Owner::from(&claim), claim.run.started_at.unwrap_or(claim.run.created_at));
        let (worker, run, context) = (Arc::clone(self), duty.run, Context::new(claim, duty));
        tokio::spawn(async move {
            // In a task of its own, so that even a panic ends the run, uses an attempt and frees the slot.
            if tokio::spawn(async move { run::execute(&context).await }.instrument(span)).await.is_err() {
                let outcome = Ending::Failed(OWN_FAULT.to_owned()).into();
                let end = End { run, outcome, progress: Progress::default() };
                persist(|| worker.link.end(end.clone())).await.ok();
            }
            worker.let_go(id);
        });
    }

    fn start_job(self: &Arc<Self>, claim: JobClaim) {
        let span = tracing::warn_span!(parent: None, "job", job = %claim.id, kind = %claim.kind, company = %claim.company_id);
        let duty = self.take_on(claim.id, Owner::from(&claim), Timestamp::from_micros(0));
        let (worker, holder) = (Arc::clone(self), duty.run);
        tokio::spawn(async move {
            let done = tokio::spawn(async move { job::execute(&duty, &claim).await }.instrument(span)).await;
            let end = JobEnd {
                holder,
                result: done.unwrap_or_else(|_| JobOutcome::Obstructed(OWN_FAULT.to_owned()).into()),
            };
            if let Err(fault) = persist(|| worker.link.end_job(end.clone())).await {
                tracing::error!("The end of a job could not be stored. {fault}");
                let end = JobEnd { holder, result: JobOutcome::Obstructed(fault.message).into() };
                persist(|| worker.link.end_job(end.clone())).await.ok();
            }
            worker.let_go(holder.id);
        });
    }

    async fn keep_watch(&self) -> Infallible {
        loop {
            if self.runs().is_empty() {
                timeout(WATCH_WHEN_IDLE, self.claimed.notified()).await.ok();
            }
            while let Err(fault) = self.watch().await {
                self.note(fault);
                sleep(LOOK_AGAIN).await;
            }
        }
    }

    async fn watch(&self) -> Result<(), Fault> {
        let mut expected = self.runs().clone();
        expected.retain(|_, run| !run.lost.is_cancelled());
        let runs =
            expected.iter().map(|(&id, run)| HeldRun { id, is_stopped: run.stop.is_cancelled() }).collect();
        let held = self.link.watch(Watch { worker: self.id(), runs }).await?;
        for HeldRun { id, is_stopped } in held {
            let mut ours = expected.remove(&id);
            if ours.is_none() {
                let _claiming = self.claiming.lock().await;
                ours = self.runs().get(&id).cloned();
            }
            match ours {
                Some(run) if is_stopped => run.stop.cancel(),
                Some(_) => {}
                // Its claim was committed, and the answer was lost. If it has only just ended, this changes nothing.
                None => {
                    let (run, outcome) = (RunRef { worker: self.id(), id }, Ending::NeverReceived.into());
                    self.link.end(End { run, outcome, progress: Progress::default() }).await?;
                }
            }
        }
        // What is left has been reclaimed, or has just ended.
        expected.values().for_each(|run| run.lost.cancel());
        Ok(())
    }

    /// Kills every run when the lease has run out and cannot be renewed, since others may then reclaim them.
    async fn keep_lease(&self) -> Infallible {
        let period = self.lease.duration / 3;
        loop {
            let began = Instant::now();
            // A worker that was frozen past its lease still gets one try, which is short if runs are at stake.
            let is_idle = self.runs().values().all(|run| run.lost.is_cancelled());
            let last_try = if is_idle { API_TIMEOUT } else { period.min(LOOK_AGAIN) };
            let deadline = (began + last_try).max(*self.expires());
            match timeout_at(deadline, self.link.renew(self.lease.clone())).await {
                Ok(Ok(())) => {
                    if self.trouble().take().is_some() {
                        tracing::info!("The worker is in touch again.");
                    }
                    self.is_in_doubt.fetch_or(Instant::now() >= *self.expires(), Ordering::SeqCst);
                    *self.expires() = began + self.lease.duration;
                    sleep_until(began + period).await;
                    continue;
                }
                Ok(Err(fault)) => self.note(fault),
                Err(_) => {}
            }
            // A dismissed worker is killing its runs already, and its lease lasts until it has handed them in.
            if Instant::now() >= *self.expires() && !self.dismissed.is_cancelled() {
                self.runs().values().for_each(|run| run.lost.cancel());
            }
            sleep((period / 10).min(LOOK_AGAIN)).await;
        }
    }

    async fn wind_down(&self) {
        let all_ended = || async {
            while !self.runs().is_empty() {
                self.run_ended.notified().await;
            }
        };
        self.runs().values().for_each(|run| run.stop.cancel());
        // The runs of a dismissed worker have no token left to use their grace with.
        self.dismissed.run_until_cancelled(timeout(SHUTDOWN_GRACE, all_ended())).await;
        self.runs().values().for_each(|run| run.kill.cancel());
        timeout(if self.dismissed.is_cancelled() { HAND_IN } else { SHUTDOWN_RECORD }, all_ended())
            .await
            .ok();
    }
}
