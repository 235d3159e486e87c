//! The loop that claims runs, and keeps the worker's own view of them in step with the database's.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use paperclip_core::control::RunId;
use paperclip_core::control::runs::Ending;
use paperclip_store::{Lease, Location, Notice, Progress, Result, Store, run_span};
use tokio::sync::Notify;
use tokio::time::{Instant, interval, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::machine::Machine;
use crate::run::Context;
use crate::sweeper::sweep_forever;
use crate::{WorkerOptions, adapters};

/// The backstop for a lost notice, and the pause after a failure.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

const API_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a shutdown waits for agents to use their grace, and then for their ends to be stored.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
const SHUTDOWN_RECORD: Duration = Duration::from_secs(5);

/// With no pools it runs no agent, and still keeps time and reclaims other workers' runs.
pub struct Worker {
    store: Store,
    lease: Lease,
    slots: usize,
    machine: Arc<Machine>,
    runs: Mutex<HashMap<RunId, Arc<Context>>>,
    run_ended: Notify,
}

impl Worker {
    /// `api_url` is where its agents reach the server.
    pub fn new(
        store: Store,
        pools: Vec<String>,
        options: &WorkerOptions,
        api_url: &str,
        location: &Location,
    ) -> Result<Arc<Self>> {
        let machine = Arc::new(Machine::new(store.clone(), options, api_url, location)?);
        let mut lease = Lease::new(pools, Duration::from_secs(options.lease_seconds.into()));
        if !lease.pools.is_empty() {
            (lease.slots, lease.ready_adapters) = (options.concurrency.into(), adapters::ready());
        }
        let slots = options.concurrency.into();
        Ok(Arc::new(Self { store, lease, slots, machine, runs: Mutex::default(), run_ended: Notify::new() }))
    }

    /// Warns if its agents could not reach the server. It works all the same, since the server may start later.
    pub async fn check_api_url(self: Arc<Self>) {
        let (Ok(http), url) = (self.machine.http(), &self.machine.api_url) else { return };
        let answer = http.get(format!("{url}/api/health")).timeout(API_TIMEOUT).send().await;
        if let Err(error) = answer.and_then(reqwest::Response::error_for_status) {
            let cause = adapters::with_cause(error);
            tracing::warn!("Agents will fail until a server answers at {url}: {cause}. Check --api-url.");
        }
    }

    /// Works until `shutdown`, then stops its runs and queues them again.
    pub async fn run(self: Arc<Self>, shutdown: CancellationToken) {
        let working = async {
            self.claim_until(&shutdown).await;
            self.wind_down().await;
        };
        tokio::select! {
            () = working => {}
            never = self.keep_lease() => match never {},
            never = sweep_forever(&self.store, self.lease.worker) => match never {},
        }
        // If this fails, the lease lapses by itself.
        timeout(SHUTDOWN_RECORD, self.store.resign(&self.lease)).await.ok();
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<RunId, Arc<Context>>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Claiming and reconciling take turns here, so a run that was just claimed is never taken for a stray.
    async fn claim_until(self: &Arc<Self>, shutdown: &CancellationToken) {
        let (mut work, mut stops) = (self.store.listen(Notice::Work), self.store.listen(Notice::Stop));
        let mut backstop = interval(LOOK_AGAIN);
        backstop.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while !shutdown.is_cancelled() {
            work.mark_unchanged();
            let free = self.slots.saturating_sub(self.runs().len());
            let more = match self.claim(free).await {
                Ok(more) => more,
                Err(error) => {
                    tracing::warn!("{error}");
                    shutdown.run_until_cancelled(sleep(LOOK_AGAIN)).await;
                    true
                }
            };
            let reconcile = tokio::select! {
                biased;
                () = shutdown.cancelled() => false,
                _ = stops.changed() => true,
                _ = backstop.tick() => true,
                () = std::future::ready(()), if more => false,
                _ = work.changed(), if free > 0 => false,
                () = self.run_ended.notified(), if free == 0 => false,
            };
            if reconcile && let Err(error) = self.reconcile().await {
                tracing::warn!("{error}");
            }
        }
    }

    /// Returns whether to look again at once.
    async fn claim(self: &Arc<Self>, free: usize) -> Result<bool> {
        if free == 0 || self.lease.pools.is_empty() {
            return Ok(false);
        }
        let claimed = self.store.claim(&self.lease, free).await?;
        for claim in claimed.runs {
            let (id, span) = (claim.launch.run.id, run_span(&claim.launch.run));
            let context = Arc::new(Context::new(claim, Arc::clone(&self.machine)));
            self.runs().insert(id, Arc::clone(&context));
            let worker = Arc::clone(self);
            tokio::spawn(async move {
                // In a task of its own, so that even a panic frees the slot.
                tokio::spawn(async move { context.execute().await }.instrument(span)).await.ok();
                worker.runs().remove(&id);
                worker.run_ended.notify_one();
            });
        }
        Ok(claimed.more)
    }

    async fn reconcile(&self) -> Result<()> {
        let mut ours = self.runs().clone();
        for (id, stopped) in self.store.held_runs(self.lease.worker).await? {
            match ours.remove(&id) {
                Some(run) if stopped => run.stop.cancel(),
                Some(_) => {}
                // Its claim was committed, and the answer was lost.
                None => self.store.finish(id, Ending::LeaseLapsed.into(), Progress::default()).await?,
            }
        }
        // What is left has been reclaimed, or has just ended.
        ours.values().for_each(|run| run.lost.cancel());
        Ok(())
    }

    /// Kills every run when the lease has run out and cannot be renewed, since others may then reclaim them.
    async fn keep_lease(&self) -> Infallible {
        let period = self.lease.duration / 3;
        let mut expires = Instant::now() + self.lease.duration;
        loop {
            let began = Instant::now();
            // A worker that was frozen past its lease still gets one try.
            let deadline = expires.max(began + period.min(LOOK_AGAIN));
            if matches!(timeout_at(deadline, self.store.renew(&self.lease)).await, Ok(Ok(()))) {
                expires = began + self.lease.duration;
                sleep_until(began + period).await;
                continue;
            }
            if Instant::now() >= expires {
                self.runs().values().for_each(|run| run.lost.cancel());
            }
            sleep(period / 10).await;
        }
    }

    async fn wind_down(&self) {
        let all_ended = || async {
            while !self.runs().is_empty() {
                self.run_ended.notified().await;
            }
        };
        self.runs().values().for_each(|run| run.stop.cancel());
        if timeout(SHUTDOWN_GRACE, all_ended()).await.is_err() {
            self.runs().values().for_each(|run| run.kill.cancel());
            timeout(SHUTDOWN_RECORD, all_ended()).await.ok();
        }
    }
}
