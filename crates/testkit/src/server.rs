//! The real API and store inside the test's process. The test plays the worker and owns the clock, so it
//! can say exactly which run starts next, and never waits.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use axum::Router;
use paperclip_core::control::runs::{Ending, Launch};
use paperclip_core::control::{Timestamp, lead_cause};
use paperclip_store::{Lease, Progress, Store, Vault};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::{Api, BOARD_TOKEN, Company, SECRET_KEY, TestDatabase, id};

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
    runtime.spawn(paperclip_api::serve(listener, store.clone(), url.clone(), pages, shutdown));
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

    fn start(database: TestDatabase, own_clock: bool, pages: impl FnOnce(Store, &str) -> Router) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let clock = Arc::new(AtomicI64::new(START));
        let (store, url) = serve(&runtime, &database, own_clock.then_some(&clock), pages);
        let lease = Lease::new(vec!["default".to_owned()], Duration::from_secs(30));
        Self { company: Company::found(&url), url, store, lease, runtime, database, clock }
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
        self.runtime.block_on(self.store.renew(&self.lease)).unwrap();
        self.runtime.block_on(self.store.sweep(self.lease.worker)).unwrap();
    }

    /// A time as the API takes it.
    pub fn in_future(&self, by: Duration) -> Value {
        json!(self.store.now().plus(by))
    }

    pub fn next_run(&self) -> Option<TestRun<'_>> {
        self.claim(&self.lease)
    }

    pub fn claim(&self, lease: &Lease) -> Option<TestRun<'_>> {
        loop {
            let mut claimed = self.runtime.block_on(self.store.claim(lease, 1)).unwrap();
            if let Some(claim) = claimed.runs.pop() {
                return Some(TestRun {
                    api: Api::new(&self.url, Some(&claim.token)),
                    token: claim.token,
                    launch: claim.launch,
                    server: self,
                });
            }
            if !claimed.more {
                return None;
            }
        }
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
        self.server
            .runtime
            .block_on(self.server.store.finish(self.launch.run.id, ending.into(), Progress::default()))
            .unwrap();
    }
}
