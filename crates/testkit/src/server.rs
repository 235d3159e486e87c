//! The real API and store inside the test's process. The test plays the worker and owns the clock, so it
//! can say exactly which run starts next, and never waits.

use std::ops::Deref;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use paperclip_core::control::runs::{Ending, Launch, Outcome};
use paperclip_core::control::{JobKind, LogChunk, Timestamp, Uuid, WorkerId, lead_cause};
use paperclip_dispatch::Dispatch;
use paperclip_protocol::{Claim, End, Lease, Progress, Receipt, RunRef};
use paperclip_store::{Caller, Store, Vault};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::{Api, BOARD_TOKEN, Company, Holder, SECRET_KEY, TestDatabase, TestJob, id};

/// 2030-01-10T00:00:00Z.
const START: i64 = 1_894_233_600_000_000;

/// It stands for the company that it starts with.
pub struct TestServer {
    company: Company,
    pub url: String,
    pub store: Store,
    /// The lease under which [`Self::next_run`] claims.
    pub lease: Lease,
    pub runtime: Runtime,
    pub database: TestDatabase,
    clock: Arc<AtomicI64>,
    /// Those that claims have brought, and the test has yet to take.
    jobs: Mutex<Vec<(JobKind, Caller, RunRef)>>,
}

impl Deref for TestServer {
    type Target = Company;

    fn deref(&self) -> &Company {
        &self.company
    }
}

impl From<TestDatabase> for TestServer {
    fn from(database: TestDatabase) -> Self {
        Self::with_pages(database, |_, _| Router::new())
    }
}

/// That of a new worker, which has a sandbox.
pub fn new_lease(pools: &[&str], duration: Duration) -> Lease {
    let pools = pools.iter().map(|&pool| pool.to_owned()).collect();
    Lease { has_sandbox: true, ..Lease::new(WorkerId(Uuid::now_v7()), pools, duration) }
}

fn serve(
    runtime: &Runtime,
    database: &TestDatabase,
    clock: Option<&Arc<AtomicI64>>,
    pages: impl FnOnce(Store, &str) -> Router,
) -> (Store, String) {
    let mut store =
        runtime.block_on(Store::open(database.database.clone())).unwrap().with_board_token(BOARD_TOKEN);
    store = store.with_vault(Vault::with_key(SECRET_KEY));
    if let Some(clock) = clock.cloned() {
        store =
            store.with_clock(Arc::new(move || Timestamp::from_micros(clock.fetch_add(1, Ordering::Relaxed))));
    }
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (pages, shutdown) = (pages(store.clone(), &url), CancellationToken::new());
    let dispatch = runtime.block_on(async { Dispatch::start(store.clone()) });
    runtime.spawn(paperclip_api::serve(listener, dispatch, url.clone(), pages, shutdown));
    (store, url)
}

impl TestServer {
    /// For tests with a real worker, which reads the real clock.
    pub fn in_real_time(database: TestDatabase) -> Self {
        Self::start(database, false, |_, _| Router::new())
    }

    /// `pages` is given the store and the server's address.
    pub fn with_pages(database: TestDatabase, pages: impl FnOnce(Store, &str) -> Router) -> Self {
        Self::start(database, true, pages)
    }

    /// With `own_clock`, time passes only when the test says so.
    pub fn start(database: TestDatabase, own_clock: bool, pages: impl FnOnce(Store, &str) -> Router) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let clock = Arc::new(AtomicI64::new(START));
        let (store, url) = serve(&runtime, &database, own_clock.then_some(&clock), pages);
        let lease = new_lease(&["default"], Duration::from_secs(30));
        Self {
            company: Company::found(&url),
            url,
            store,
            lease,
            runtime,
            database,
            clock,
            jobs: Mutex::default(),
        }
    }

    /// The board at a second server, which shares only the database and the clock with this one.
    pub fn second_server(&self) -> Api {
        Api::new(
            &serve(&self.runtime, &self.database, Some(&self.clock), |_, _| Router::new()).1,
            Some(BOARD_TOKEN),
        )
    }

    /// Lets time pass for a worker that is alive, and does what falls due.
    pub fn advance(&self, by: Duration) {
        self.clock.fetch_add(by.as_micros().try_into().unwrap(), Ordering::Relaxed);
        self.renew(&self.lease);
        self.runtime.block_on(self.store.sweep(self.lease.worker)).unwrap();
    }

    /// As when somebody corrects a clock that was ahead.
    pub fn set_clock_back(&self, by: Duration) {
        self.clock.fetch_sub(by.as_micros().try_into().unwrap(), Ordering::Relaxed);
        self.advance(Duration::ZERO);
    }

    pub fn renew(&self, lease: &Lease) {
        self.runtime.block_on(self.store.renew(Caller::OWN_WORKER, lease.clone())).unwrap();
    }

    /// The value that a run is given, which is the only way to read a secret.
    pub fn reveal(&self, company: &str, secret: &str) -> String {
        let fields =
            json!({"name": "Reader", "pool": "reader", "adapterConfig": {"requiredSecrets": [secret]}});
        let reader = self.board.post(&format!("/companies/{company}/agents"), fields).ok();
        self.board.act("agents", &reader, "wakeup", json!({})).ok();
        let run = self.claim(&new_lease(&["reader"], self.lease.duration)).unwrap();
        run.succeed();
        run.claim.supplies.unwrap().secrets.remove(0).1
    }

    pub fn worker_token(&self, pools: &[&str]) -> Value {
        self.board.post("/worker-tokens", json!({"name": "Shed", "pools": pools})).ok()
    }

    /// A time as the API takes it.
    pub fn in_future(&self, by: Duration) -> Value {
        json!(self.store.now().plus(by))
    }

    pub fn next_run(&self) -> Option<TestRun<'_>> {
        self.claim(&self.lease)
    }

    pub fn claim(&self, lease: &Lease) -> Option<TestRun<'_>> {
        self.claim_as(&Caller::OWN_WORKER, lease)
    }

    pub fn claim_as(&self, worker: &Caller, lease: &Lease) -> Option<TestRun<'_>> {
        loop {
            let mut claimed =
                self.runtime.block_on(self.store.claim(worker.clone(), lease.clone(), 1)).unwrap();
            let held = claimed
                .jobs
                .iter()
                .map(|job| (job.kind, worker.clone(), RunRef { worker: lease.worker, id: job.id }));
            self.jobs.lock().unwrap().extend(held);
            if let Some((launch, claim)) = claimed.runs.pop() {
                return Some(TestRun {
                    api: Api::new(&self.url, Some(&claim.token)),
                    token: claim.token.clone(),
                    launch,
                    claim,
                    worker: worker.clone(),
                    server: self,
                });
            }
            if !claimed.more && claimed.jobs.is_empty() {
                return None;
            }
        }
    }

    pub fn claimed_jobs(&self) -> Vec<TestJob<'_>> {
        let jobs = std::mem::take(&mut *self.jobs.lock().unwrap()).into_iter();
        jobs.map(|(kind, worker, at)| TestJob { kind, holder: Holder { server: self, worker, at } }).collect()
    }

    /// Starts the next job, which must be the only thing that can start.
    #[track_caller]
    pub fn expect_job(&self, kind: &str) -> TestJob<'_> {
        self.expect_no_run();
        let mut jobs = self.claimed_jobs();
        assert_eq!(jobs.iter().map(|job| job.kind.as_str()).collect::<Vec<_>>(), [kind]);
        jobs.remove(0)
    }

    /// Starts the next run, which must be this agent's and for this reason.
    #[track_caller]
    pub fn expect_run(&self, agent: &Value, reason: &str) -> TestRun<'_> {
        let run = self.next_run().expect("a run to start");
        assert_eq!((run.launch.agent.name.as_str(), run.reason()), (agent["name"].as_str().unwrap(), reason));
        run
    }

    #[track_caller]
    pub fn expect_no_run(&self) {
        assert_eq!(self.next_run().map(|run| (run.reason(), run.launch.agent.name)), None);
    }

    /// Lets every run end without doing anything, until none starts. Returns whose they were.
    pub fn idle_through(&self) -> Vec<String> {
        let runs = std::iter::from_fn(|| self.next_run()).take(500);
        runs.map(|run| (run.launch.agent.name.clone(), run.succeed()).0).collect()
    }
}

/// A run that has started, with its token.
pub struct TestRun<'a> {
    pub api: Api,
    pub token: String,
    pub launch: Launch,
    /// What its worker is told.
    pub claim: Claim,
    worker: Caller,
    server: &'a TestServer,
}

impl TestRun<'_> {
    pub fn reason(&self) -> &'static str {
        lead_cause(&self.launch.run.causes).unwrap().reason.as_str()
    }

    pub fn is_about(&self, task: &Value) -> bool {
        self.launch.issue.as_ref().is_some_and(|issue| issue.id.to_string() == id(task))
    }

    /// Enough of the run to name it in a route.
    pub fn record(&self) -> Value {
        json!({"id": self.launch.run.id})
    }

    pub fn briefing(&self) -> Value {
        self.api.get("/agents/me/briefing")
    }

    pub fn files(&self) -> Holder<'_> {
        Holder { server: self.server, worker: self.worker.clone(), at: self.reference() }
    }

    pub fn succeed(&self) {
        self.end(Ending::Exited(0));
    }

    /// Marks its task done, and ends.
    #[track_caller]
    pub fn finish_task(&self) {
        self.api.finish(&json!({"id": self.launch.issue.as_ref().unwrap().id}));
        self.succeed();
    }

    pub fn end(&self, ending: Ending) {
        self.server.runtime.block_on(self.ending(ending.into(), Vec::new())).unwrap();
    }

    pub async fn ending(&self, outcome: Outcome, chunks: Vec<LogChunk>) -> paperclip_store::Result<()> {
        let end =
            End { run: self.reference(), outcome, progress: Progress { chunks, ..Progress::default() } };
        self.server.store.end(self.worker.clone(), end).await
    }

    pub fn report(&self, chunks: Vec<LogChunk>) {
        self.server.runtime.block_on(self.reporting(Progress { chunks, ..Progress::default() })).unwrap();
    }

    pub async fn reporting(&self, progress: Progress) -> paperclip_store::Result<Receipt> {
        let run = self.reference();
        self.server.store.write(self.worker.clone(), move |writer| writer.report(run, progress)).await
    }

    pub fn reference(&self) -> RunRef {
        RunRef { worker: self.launch.run.worker_id, id: self.launch.run.id }
    }
}
