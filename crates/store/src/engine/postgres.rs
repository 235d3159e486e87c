//! PostgreSQL: connections, a row lock for each company, and `NOTIFY` between processes.
//!
//! It is reached through tokio-postgres and rustls, so that nothing links libpq or OpenSSL.

use std::sync::{Arc, Weak};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::pg::Pg;
use diesel::sql_types::Bool;
use diesel::{Connection as _, QueryDsl, RunQueryDsl};
use diesel_async::AsyncPgConnection;
use diesel_async::async_connection_wrapper::{AsyncConnectionWrapper, BlockOn};
use diesel_migrations::{EmbeddedMigrations, embed_migrations};
use futures_util::{FutureExt, StreamExt};
use paperclip_core::control::{Company, CompanyId, Timestamp};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Socket as Tcp};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::lines::{Lines, Lock, Place};
use super::pipeline::Pipeline;
use super::sql_types::{Moment, RawTime};
use super::statement::{Form, Fragment, OnEngine};
use super::threads::{Lanes, spawn};
use super::transactions::Transactions;
use super::{Column, Columns, Loaded, Yields, collect, migrate, tls};
use crate::error::unreachable;
use crate::notices::{Bells, Notices};
use crate::schema::companies;
use crate::time::DatabaseClock;
use crate::{Clock, Error, Result};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations/postgres");
const READERS: usize = 4;
const WRITERS: usize = 6;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// After this much silence from the network, a connection counts as broken.
const SILENCE: Duration = Duration::from_secs(4);

/// Every query has an index, and a plan that was cached while a table was small must keep using it. A hash
/// or merge join, or a materialised one, would read a whole index instead.
const PLANNING: &str = "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; \
    SET enable_material = off; SET jit = off";

/// "PAPERCLI" in ASCII.
const INSTANCE_KEY: i64 = 5_782_991_655_183_535_177;
/// How often to look for commands that have waited too long in a line.
const LINE_CHECK: Duration = Duration::from_millis(100);

pub(super) fn lock_instance() -> String {
    format!("SELECT pg_advisory_xact_lock({INSTANCE_KEY})")
}

/// How the transactions of a lane are set up, and begun.
pub(super) struct Manner {
    session: &'static str,
    pub(super) begin: &'static str,
}

const READING: Manner = Manner {
    session: "SET idle_in_transaction_session_timeout = '60s'",
    begin: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
};

/// A process that freezes or is cut off in a transaction must not keep its company locked.
const WRITING: Manner = Manner {
    session: "SET idle_in_transaction_session_timeout = '3s'; SET tcp_user_timeout = '3s'; SET lock_timeout = '10s'",
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
};

pub(crate) type PgConnection = AsyncConnectionWrapper<AsyncPgConnection, ThreadRuntime>;

/// Drives a connection on the thread that uses it, which saves two hand-offs for each query.
pub(crate) struct ThreadRuntime;

thread_local! {
    // It fails only if the process is out of file descriptors, and `BlockOn` has no way to say so.
    #[allow(clippy::expect_used)]
    static RUNTIME: Runtime = Builder::new_current_thread().enable_all().build().expect("a runtime for this thread");
}

impl BlockOn for ThreadRuntime {
    fn block_on<F: Future>(&self, future: F) -> F::Output {
        RUNTIME.with(|runtime| runtime.block_on(future))
    }

    fn get_runtime() -> Self {
        Self
    }
}

#[derive(Clone)]
pub(super) struct Server {
    config: tokio_postgres::Config,
    tls: MakeRustlsConnect,
    clock: Arc<DatabaseClock>,
    pub(super) lines: Arc<Lines>,
}

type Link = tokio_postgres::Connection<Tcp, <MakeRustlsConnect as MakeTlsConnect<Tcp>>::Stream>;

impl Server {
    async fn connect(&self) -> Result<(Client, Link)> {
        let limit = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let connecting = tokio::time::timeout(limit, self.config.connect(self.tls.clone())).await;
        connecting.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))
    }

    /// Diesel's own kind of connection, which migrations and notifications need.
    async fn connect_diesel(&self) -> Result<AsyncPgConnection> {
        let (client, link) = self.connect().await?;
        AsyncPgConnection::try_from_client_and_connection(client, link)
            .await
            .map_err(|error| unreachable(&error))
    }

    pub(super) fn session(&self, manner: &Manner) -> Result<Box<Session>> {
        let (client, link) = ThreadRuntime.block_on(self.connect())?;
        let mut pipeline = Pipeline::new(client, link.boxed());
        pipeline.run(format!("{PLANNING}; {}", manner.session))?;
        Ok(Box::new(Session {
            pipeline,
            server: self.clone(),
            places: Vec::new(),
            serving: None,
            wanted: None,
        }))
    }
}

fn clock_reading() -> diesel::expression::SqlLiteral<Moment> {
    diesel::dsl::sql("SELECT clock_timestamp()")
}

pub(crate) struct Session {
    pub(crate) pipeline: Pipeline,
    server: Server,
    /// For the locks that its commands have taken.
    places: Vec<Place>,
    /// The lock that it took before any command, to serve that lock's line.
    serving: Option<Lock>,
    /// The lock that its command could not get. The command has to run again in that line.
    pub(super) wanted: Option<Lock>,
}

impl Session {
    /// For what SQLite has no words for.
    fn last_row<T: Loaded>(&mut self, query: impl Yields<T> + Fragment<Pg>) -> Result<Option<T>> {
        let query = OnEngine::new(&query, Form::Fixed);
        Ok(collect(&mut |each| self.pipeline.read(&query, each))?.pop())
    }

    /// Whether this transaction may ask PostgreSQL for the lock.
    fn enter(&mut self, lock: Lock) -> bool {
        if self.serving == Some(lock) || self.places.iter().any(|place| place.lock == lock) {
            return true;
        }
        let Some(place) = self.server.lines.take_if_free(lock) else { return false };
        self.places.push(place);
        true
    }

    fn send_to_line<T>(&mut self, lock: Lock) -> Result<T> {
        self.wanted = Some(lock);
        Err(Error::Busy)
    }

    pub(super) fn is_serving(&self, company: CompanyId) -> bool {
        self.serving == Some(Lock::Company(company))
    }

    pub(super) fn has_line_for(&self, company: CompanyId) -> bool {
        self.server.lines.exists(Lock::Company(company))
    }

    /// None if it is locked, or does not exist.
    pub(super) fn lock_company_if_free(&mut self, id: CompanyId) -> Result<Option<Company>> {
        let company = companies::table.find(id.raw()).select(Company::COLUMNS);
        if self.is_serving(id) {
            self.last_row(company)
        } else if self.enter(Lock::Company(id)) {
            self.last_row(company.for_no_key_update().skip_locked())
        } else {
            Ok(None)
        }
    }

    pub(super) fn lock_company(&mut self, id: CompanyId) -> Result<Option<Company>> {
        match self.lock_company_if_free(id)? {
            None if !self.is_serving(id) => self.send_to_line(Lock::Company(id)),
            company => Ok(company),
        }
    }

    pub(super) fn lock_company_list(&mut self) -> Result<()> {
        let attempt = diesel::dsl::sql::<Bool>(&format!("SELECT pg_try_advisory_xact_lock({INSTANCE_KEY})"));
        let is_ours = self.enter(Lock::CompanyList) && self.last_row(attempt)? == Some(true);
        if is_ours { Ok(()) } else { self.send_to_line(Lock::CompanyList) }
    }

    /// False if another process still has the lock, so that this thread can serve other lines meanwhile.
    pub(super) fn wait_briefly_for(&mut self, lock: Lock) -> Result<bool> {
        let locking = match lock {
            Lock::Company(id) => format!("SELECT 1 FROM companies WHERE id = '{id}' FOR NO KEY UPDATE"),
            Lock::CompanyList => lock_instance(),
        };
        let briefly = format!("SET LOCAL lock_timeout = '250ms'; {locking}; SET LOCAL lock_timeout = '10s'");
        match self.pipeline.run(briefly) {
            Ok(()) => self.serving = Some(lock),
            Err(Error::Busy) => self.pipeline.recover("ROLLBACK; BEGIN")?,
            Err(error) => return Err(error),
        }
        Ok(self.serving.is_some())
    }

    /// Call it when its transaction has ended.
    pub(super) fn forget_locks(&mut self) {
        self.places.clear();
        self.serving = None;
    }

    pub(super) fn set_clock(&mut self) -> Result<()> {
        let silent = || Error::Failed("it did not tell the time".to_owned());
        Arc::clone(&self.server.clock).set_by(|| self.last_row(clock_reading())?.ok_or_else(silent))
    }
}

/// Connects, and brings the schema up to date.
fn open(url: &str, lines: Arc<Lines>) -> Result<(Server, PgConnection)> {
    let (mut config, tls) = tls::parse(url)?;
    // Without these, a peer that vanishes would hold a thread for hours.
    config.keepalives_idle(SILENCE / 2).keepalives_interval(SILENCE / 4).tcp_user_timeout(SILENCE);
    let server = Server { config, tls, clock: Arc::new(DatabaseClock::new()), lines };
    let mut connection =
        ThreadRuntime.block_on(server.connect_diesel()).map(PgConnection::from).map_err(|error| {
            Error::Setup(format!(
                "Connecting to PostgreSQL failed: {}. Check DATABASE_URL, and that the server is running.",
                error.cause()
            ))
        })?;
    connection.transaction(|connection| {
        connection.batch_execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")?;
        connection.batch_execute(&lock_instance())?;
        migrate(connection, MIGRATIONS)
    })?;
    server.clock.set_by(|| Timestamp::from_raw(clock_reading().get_result::<RawTime>(&mut connection)?))?;
    Ok((server, connection))
}

pub(super) fn open_one(url: &str) -> Result<PgConnection> {
    Ok(open(url, Lines::new().0)?.1)
}

pub(super) fn start(url: &str, lanes: &Lanes, bells: &Arc<Bells>) -> Result<Clock> {
    let (lines, ready) = Lines::new();
    let server = open(url, lines)?.0;
    let transactions = |manner| Transactions::new(server.clone(), manner, Arc::clone(bells));
    for (threads, jobs, manner) in [(READERS, &lanes.reads, &READING), (1, &lanes.leases, &WRITING)] {
        for _ in 0..threads {
            let (transactions, jobs) = (transactions(manner), jobs.clone());
            spawn("postgres", move || transactions.serve(&jobs))?;
        }
    }
    let ticks = crossbeam_channel::tick(LINE_CHECK);
    for _ in 0..WRITERS {
        let (transactions, jobs) = (transactions(&WRITING), lanes.writes.clone());
        let (ready, ticks) = (ready.clone(), ticks.clone());
        spawn("postgres", move || transactions.serve_with_lines(&jobs, &ready, &ticks))?;
    }
    let (bells, clock) = (Arc::downgrade(bells), Arc::clone(&server.clock));
    spawn("postgres-listener", move || ThreadRuntime.block_on(listen(&server, &bells)))?;
    Ok(Arc::new(move || clock.now()))
}

/// Passes on other processes' notices until the store is dropped.
async fn listen(server: &Server, bells: &Weak<Bells>) {
    const PAUSE: Duration = Duration::from_secs(1);
    let ring = |notices: &Notices| bells.upgrade().map(|bells| bells.ring(notices)).is_some();
    while bells.strong_count() > 0 {
        if let Ok(mut connection) = server.connect_diesel().await
            && diesel_async::SimpleAsyncConnection::batch_execute(&mut connection, "LISTEN paperclip")
                .await
                .is_ok()
        {
            let mut stream = std::pin::pin!(connection.notifications_stream());
            // Anything may have happened while nobody was listening.
            let mut notices = Notices::all();
            while ring(&notices) {
                notices = match tokio::time::timeout(PAUSE, stream.next()).await {
                    Ok(Some(Ok(notification))) => {
                        Notices::parse(&notification.payload).unwrap_or_else(Notices::all)
                    }
                    Ok(_) => break,
                    Err(_) => Notices::default(),
                };
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
