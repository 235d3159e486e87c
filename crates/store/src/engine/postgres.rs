//! PostgreSQL: a transaction per command, a row lock per company, and `NOTIFY` between processes.
//!
//! It is reached through tokio-postgres and rustls, so that nothing links libpq or OpenSSL.

use std::sync::{Arc, Weak};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::pg::Pg;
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

use super::pipeline::Pipeline;
use super::sql_types::{Moment, RawTime};
use super::statement::{Form, Fragment, OnEngine};
use super::threads::{Job, Jobs, Lanes, PATIENCE, fresh, spawn};
use super::turnstile::{Pass, Turnstile};
use super::{Column, Columns, Connection, Db, Loaded, Yields, collect, migrate, tls};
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

/// Every query has an index, and a plan that was cached while a table was small must keep using it.
const PLANNING: &str = "SET enable_seqscan = off; SET jit = off";

/// The key is "PAPERCLI" in ASCII.
pub(super) const LOCK_INSTANCE: &str = "SELECT pg_advisory_xact_lock(5782991655183535177)";

/// How the transactions of a lane are set up, and begun.
struct Manner {
    session: &'static str,
    begin: &'static str,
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
struct Server {
    config: tokio_postgres::Config,
    tls: MakeRustlsConnect,
    clock: Arc<DatabaseClock>,
    turnstile: Arc<Turnstile>,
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

    fn session(&self, manner: &Manner) -> Result<Box<Session>> {
        let (client, link) = ThreadRuntime.block_on(self.connect())?;
        let mut pipeline = Pipeline::new(client, link.boxed());
        pipeline.run(format!("{PLANNING}; {}", manner.session))?;
        Ok(Box::new(Session { pipeline, server: self.clone(), passes: Vec::new() }))
    }
}

fn clock_reading() -> diesel::expression::SqlLiteral<Moment> {
    diesel::dsl::sql("SELECT clock_timestamp()")
}

pub(crate) struct Session {
    pub(crate) pipeline: Pipeline,
    server: Server,
    /// For the companies that its transaction has locked.
    passes: Vec<Pass>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    InLine,
    Never,
}

impl Session {
    /// For what SQLite has no words for.
    fn last_row<T: Loaded>(&mut self, query: impl Yields<T> + Fragment<Pg>) -> Result<Option<T>> {
        let query = OnEngine::new(&query, Form::Fixed);
        Ok(collect(&mut |each| self.pipeline.read(&query, each))?.pop())
    }

    pub(super) fn lock_company(&mut self, id: CompanyId, wait: Wait) -> Result<Option<Company>> {
        let mut pass = None;
        if self.passes.iter().all(|pass| pass.company != id) {
            pass =
                self.server.turnstile.enter(id, if wait == Wait::InLine { PATIENCE } else { Duration::ZERO });
            if pass.is_none() {
                return if wait == Wait::InLine { Err(Error::Busy) } else { Ok(None) };
            }
        }
        let query = companies::table.find(id.raw()).select(Company::COLUMNS).for_no_key_update();
        let company = match wait {
            Wait::InLine => self.last_row(query)?,
            Wait::Never => self.last_row(query.skip_locked())?,
        };
        self.passes.extend(pass.filter(|_| company.is_some()));
        Ok(company)
    }

    pub(super) fn set_clock(&mut self) -> Result<()> {
        let silent = || Error::Failed("it did not tell the time".to_owned());
        Arc::clone(&self.server.clock).set_by(|| self.last_row(clock_reading())?.ok_or_else(silent))
    }
}

/// Connects, and brings the schema up to date.
fn open(url: &str) -> Result<(Server, PgConnection)> {
    let (mut config, tls) = tls::parse(url)?;
    // Without these, a peer that vanishes would hold a thread for hours.
    config.keepalives_idle(SILENCE / 2).keepalives_interval(SILENCE / 4).tcp_user_timeout(SILENCE);
    let server = Server { config, tls, clock: Arc::new(DatabaseClock::new()), turnstile: Arc::default() };
    let mut connection =
        ThreadRuntime.block_on(server.connect_diesel()).map(PgConnection::from).map_err(|error| {
            Error::Setup(format!(
                "Connecting to PostgreSQL failed: {}. Check DATABASE_URL, and that the server is running.",
                error.cause()
            ))
        })?;
    connection.transaction(|connection| {
        connection.batch_execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")?;
        connection.batch_execute(LOCK_INSTANCE)?;
        migrate(connection, MIGRATIONS)
    })?;
    server.clock.set_by(|| Timestamp::from_raw(clock_reading().get_result::<RawTime>(&mut connection)?))?;
    Ok((server, connection))
}

pub(super) fn open_one(url: &str) -> Result<PgConnection> {
    Ok(open(url)?.1)
}

pub(super) fn start(url: &str, lanes: &Lanes, bells: &Arc<Bells>) -> Result<Clock> {
    let server = open(url)?.0;
    let pools =
        [(READERS, &lanes.reads, &READING), (WRITERS, &lanes.writes, &WRITING), (1, &lanes.leases, &WRITING)];
    for (threads, jobs, manner) in pools {
        for _ in 0..threads {
            let (server, jobs, bells) = (server.clone(), jobs.clone(), Arc::clone(bells));
            spawn("postgres", move || serve(&server, &jobs, manner, &bells))?;
        }
    }
    let (bells, clock) = (Arc::downgrade(bells), Arc::clone(&server.clock));
    spawn("postgres-listener", move || ThreadRuntime.block_on(listen(&server, &bells)))?;
    Ok(Arc::new(move || clock.now()))
}

fn serve(server: &Server, jobs: &Jobs, manner: &Manner, bells: &Bells) {
    let mut idle = None;
    for mut job in jobs.iter().filter_map(fresh) {
        let done = transact(server, &mut idle, manner, job.as_mut());
        job.conclude(done.map(|notices| bells.ring(notices)));
    }
}

/// Leaves the session in `idle` only if it is known to be sound.
fn transact(
    server: &Server,
    idle: &mut Option<Box<Session>>,
    manner: &Manner,
    job: &mut dyn Job,
) -> Result<Notices> {
    // One that broke while idle shows it at BEGIN, when trying again is still safe.
    let begin = |mut session: Box<Session>| session.pipeline.run(manner.begin).map(|()| session);
    let session = idle
        .take()
        .and_then(|session| begin(session).ok())
        .map_or_else(|| begin(server.session(manner)?), Ok)?;
    let mut db = Db::new(Connection::Postgres(session));
    let keep = job.run(&mut db);
    let notices = if keep { db.notices } else { Notices::default() };
    let end = match notices {
        _ if !keep => "ROLLBACK".to_owned(),
        Notices::NONE => "COMMIT".to_owned(),
        _ => format!("NOTIFY paperclip, '{}'; COMMIT", notices.bits()),
    };
    if let Connection::Postgres(mut session) = db.connection {
        session.pipeline.run(end)?;
        session.passes.clear();
        *idle = Some(session);
    }
    Ok(notices)
}

/// Passes on other processes' notices until the store is dropped.
async fn listen(server: &Server, bells: &Weak<Bells>) {
    const PAUSE: Duration = Duration::from_secs(1);
    let ring = |notices| bells.upgrade().map(|bells| bells.ring(notices)).is_some();
    while bells.strong_count() > 0 {
        if let Ok(mut connection) = server.connect_diesel().await
            && diesel_async::SimpleAsyncConnection::batch_execute(&mut connection, "LISTEN paperclip")
                .await
                .is_ok()
        {
            let mut stream = std::pin::pin!(connection.notifications_stream());
            // Anything may have happened while nobody was listening.
            let mut notices = Notices::ALL;
            while ring(notices) {
                notices = match tokio::time::timeout(PAUSE, stream.next()).await {
                    Ok(Some(Ok(notification))) => {
                        notification.payload.parse().map_or(Notices::ALL, Notices::from_bits)
                    }
                    Ok(_) => break,
                    Err(_) => Notices::NONE,
                };
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
