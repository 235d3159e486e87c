//! PostgreSQL: a transaction per command, a row lock per company, and `NOTIFY` between processes.
//!
//! It is reached through tokio-postgres and rustls, so that nothing links libpq or OpenSSL.

use std::sync::{Arc, Weak};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::{Connection as _, QueryDsl, RunQueryDsl};
use diesel_async::AsyncPgConnection;
use diesel_async::async_connection_wrapper::{AsyncConnectionWrapper, BlockOn};
use diesel_migrations::{EmbeddedMigrations, embed_migrations};
use futures_util::StreamExt;
use paperclip_core::control::{Company, CompanyId};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::threads::{Job, Jobs, spawn};
use super::{Column, Columns, Connection, Db, decode, migrate, tls};
use crate::notices::{Bells, Notices};
use crate::schema::companies;
use crate::{Error, Result};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations/postgres");
const READERS: usize = 4;
const WRITERS: usize = 6;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Every query has an index, and a plan that was cached while a table was small must keep using it.
/// A process that freezes in a transaction must not keep its company locked.
const SESSION: &str =
    "SET enable_seqscan = off; SET jit = off; SET idle_in_transaction_session_timeout = '10s'";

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
}

impl Server {
    async fn connect(&self) -> Result<AsyncPgConnection> {
        let unreachable = |error: &dyn std::error::Error| {
            let causes = std::iter::successors(Some(error), |error| error.source());
            Error::Unavailable(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
        };
        let limit = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let connecting = tokio::time::timeout(limit, self.config.connect(self.tls.clone())).await;
        let (client, socket) =
            connecting.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))?;
        let connection = AsyncPgConnection::try_from_client_and_connection(client, socket).await;
        let mut connection = connection.map_err(|error| unreachable(&error))?;
        diesel_async::SimpleAsyncConnection::batch_execute(&mut connection, SESSION).await?;
        Ok(connection)
    }

    fn connect_blocking(&self) -> Result<PgConnection> {
        ThreadRuntime.block_on(self.connect()).map(PgConnection::from)
    }
}

/// Connects, and brings the schema up to date.
fn open(url: &str) -> Result<(Server, PgConnection)> {
    let (mut config, tls) = tls::parse(url)?;
    // Without these, a peer that vanishes would hold a thread for hours.
    config.keepalives_idle(Duration::from_secs(10)).keepalives_interval(Duration::from_secs(5));
    config.tcp_user_timeout(Duration::from_secs(30));
    let server = Server { config, tls };
    let mut connection = server.connect_blocking().map_err(|error| {
        Error::Setup(format!(
            "PostgreSQL cannot be reached: {}. Check DATABASE_URL, and that the server is running.",
            error.cause()
        ))
    })?;
    connection.transaction(|connection| {
        lock_instance(connection)?;
        migrate(connection, MIGRATIONS)
    })?;
    Ok((server, connection))
}

pub(super) fn open_one(url: &str) -> Result<PgConnection> {
    Ok(open(url)?.1)
}

pub(super) fn start(url: &str, reads: &Jobs, writes: &Jobs, bells: &Arc<Bells>) -> Result<()> {
    let (server, _) = open(url)?;
    let pools = [
        (READERS, reads, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
        (WRITERS, writes, "BEGIN ISOLATION LEVEL READ COMMITTED"),
    ];
    for (threads, jobs, begin) in pools {
        for _ in 0..threads {
            let (server, jobs, bells) = (server.clone(), jobs.clone(), Arc::clone(bells));
            spawn("postgres", move || serve(&server, &jobs, begin, &bells))?;
        }
    }
    let bells = Arc::downgrade(bells);
    spawn("postgres-listener", move || ThreadRuntime.block_on(listen(&server, &bells)))
}

fn serve(server: &Server, jobs: &Jobs, begin: &str, bells: &Bells) {
    let mut idle = None;
    for mut job in jobs {
        let done = transact(server, &mut idle, begin, job.as_mut());
        job.conclude(done.map(|notices| bells.ring(notices)));
    }
}

/// Leaves the connection in `idle` only if it is known to be sound.
fn transact(
    server: &Server,
    idle: &mut Option<Box<PgConnection>>,
    begin: &str,
    job: &mut dyn Job,
) -> Result<Notices> {
    // One that broke while idle shows it at BEGIN, when trying again is still safe.
    let reused =
        idle.take().and_then(|mut connection| connection.batch_execute(begin).is_ok().then_some(connection));
    let connection = match reused {
        Some(connection) => connection,
        None => {
            let mut connection = Box::new(server.connect_blocking()?);
            connection.batch_execute(begin)?;
            connection
        }
    };
    let mut db = Db::new(Connection::Postgres(connection));
    let keep = job.run(&mut db);
    let notices = if keep { db.notices } else { Notices::default() };
    let end = match notices {
        _ if !keep => "ROLLBACK".to_owned(),
        Notices::NONE => "COMMIT".to_owned(),
        _ => format!("NOTIFY paperclip, '{}'; COMMIT", notices.bits()),
    };
    if let Connection::Postgres(mut connection) = db.connection {
        connection.batch_execute(&end).map_err(|error| Error::Unavailable(error.to_string()))?;
        *idle = Some(connection);
    }
    Ok(notices)
}

/// Passes on other processes' notices until the store is dropped.
async fn listen(server: &Server, bells: &Weak<Bells>) {
    const PAUSE: Duration = Duration::from_secs(1);
    let ring = |notices| bells.upgrade().map(|bells| bells.ring(notices)).is_some();
    while bells.strong_count() > 0 {
        if let Ok(mut connection) = server.connect().await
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

pub(super) fn lock_company(connection: &mut PgConnection, id: CompanyId) -> Result<Option<Company>> {
    let query = companies::table.find(id.raw()).select(Company::COLUMNS).for_no_key_update();
    Ok(decode(query.load(connection))?.pop())
}

pub(super) fn lock_instance(connection: &mut PgConnection) -> Result<()> {
    // The key is "PAPERCLI" in ASCII.
    Ok(connection.batch_execute("SELECT pg_advisory_xact_lock(5782991655183535177)")?)
}
