//! SQLite: a few readers, and one writer that commits whatever has queued up with a single sync.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;
use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{Connection as _, SqliteConnection, sql_query};
use diesel_migrations::{EmbeddedMigrations, embed_migrations};

use super::threads::{Job, Jobs, spawn};
use super::{Connection, Db, migrate};
use crate::notices::{Bells, Notices};
use crate::{Error, Result};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations/sqlite");
const MAX_GROUP: usize = 64;

/// How often to look for commits by other processes, which SQLite cannot announce.
const POLL: Duration = Duration::from_millis(50);

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Setup(format!(
        "The database {} cannot be opened: {cause}. Check the file, or choose another folder with --data-dir.",
        path.display()
    ))
}

pub(super) fn upgrade(connection: &mut SqliteConnection) -> Result<()> {
    connection.immediate_transaction(|connection| migrate(connection, MIGRATIONS))
}

/// Makes the database if it is missing, and brings its schema up to date.
pub(super) fn open_writer(path: &Path) -> Result<SqliteConnection> {
    // Two processes that switch a new file to WAL at once can fail without waiting, so they take turns.
    // The lock is on a file of its own: closing any handle on the database would drop SQLite's locks.
    let turn = OpenOptions::new().create(true).append(true).mode(0o600).open(path.with_extension("lock"));
    let _turn = turn.and_then(|file| file.lock().map(|()| file)).map_err(|error| unusable(path, error))?;
    let mut writer = connect(path, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
        .map_err(|error| unusable(path, error))?;
    upgrade(&mut writer)?;
    writer.batch_execute("PRAGMA journal_mode = WAL").map_err(|error| unusable(path, error))?;
    Ok(writer)
}

pub(super) fn start(path: &Path, reads: &Jobs, writes: Jobs, bells: &Arc<Bells>) -> Result<()> {
    let writer = open_writer(path)?;
    for _ in 0..std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)) {
        let reader = connect(path, "PRAGMA query_only = ON;").map_err(|error| unusable(path, error))?;
        let jobs = reads.clone();
        spawn("sqlite-reader", move || read(Db::new(Connection::Sqlite(reader)), &jobs))?;
    }
    let bells = Arc::clone(bells);
    spawn("sqlite-writer", move || write(Db::new(Connection::Sqlite(writer)), &writes, &bells))
}

pub(super) fn connect(path: &Path, pragmas: &str) -> Result<SqliteConnection, Box<dyn std::error::Error>> {
    let mut connection = SqliteConnection::establish(path.to_str().ok_or("its path is not UTF-8")?)?;
    // A plain fsync on macOS does not reach the disk. Elsewhere `fullfsync` does nothing.
    connection
        .batch_execute("PRAGMA busy_timeout = 10000; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON;")?;
    connection.batch_execute(pragmas)?;
    Ok(connection)
}

fn run(db: &mut Db, statement: &str) -> Result<()> {
    db.execute(sql_query(statement)).map(drop)
}

fn read(mut db: Db, jobs: &Jobs) {
    for mut job in jobs {
        let done = run(&mut db, "BEGIN").and_then(|()| {
            job.run(&mut db);
            run(&mut db, "COMMIT")
        });
        job.conclude(done);
    }
}

fn write(mut db: Db, jobs: &Jobs, bells: &Bells) {
    let (mut version, mut polled) = (data_version(&mut db), Instant::now());
    loop {
        match jobs.recv_timeout(POLL) {
            Ok(first) => commit_group(&mut db, first, jobs, bells),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if polled.elapsed() >= POLL {
            polled = Instant::now();
            if std::mem::replace(&mut version, data_version(&mut db)) != version {
                bells.ring(Notices::ALL);
            }
        }
    }
}

/// Changes when another connection commits.
fn data_version(db: &mut Db) -> Option<i64> {
    db.all(diesel::dsl::sql::<BigInt>("PRAGMA data_version")).ok()?.pop()
}

fn commit_group(db: &mut Db, first: Box<dyn Job>, jobs: &Jobs, bells: &Bells) {
    let mut group = vec![first];
    let committed = run_group(db, &mut group, jobs);
    let notices = std::mem::take(&mut db.notices);
    if committed.is_ok() {
        bells.ring(notices);
    } else {
        // This fails, harmlessly, if SQLite has already rolled back.
        let _ = run(db, "ROLLBACK");
    }
    group.into_iter().for_each(|job| job.conclude(committed.clone()));
}

/// Each job has a savepoint, so that a refusal undoes only its own changes.
fn run_group(db: &mut Db, group: &mut Vec<Box<dyn Job>>, jobs: &Jobs) -> Result<()> {
    run(db, "BEGIN IMMEDIATE")?;
    let mut next = 0;
    while let Some(job) = group.get_mut(next) {
        run(db, "SAVEPOINT job")?;
        if !job.run(db) {
            let lost = |_| {
                Error::Unavailable(
                    "SQLite gave up a transaction, as it does when the disk is full or failing".to_owned(),
                )
            };
            run(db, "ROLLBACK TO job").map_err(lost)?;
        }
        run(db, "RELEASE job")?;
        next += 1;
        if next < MAX_GROUP {
            group.extend(jobs.try_recv());
        }
    }
    run(db, "COMMIT").map_err(|error| Error::Unavailable(error.cause()))
}
