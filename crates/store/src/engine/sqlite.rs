//! SQLite: a few readers, and one writer that commits whatever has queued up with a single sync.

use std::fs::OpenOptions;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::select_biased;
use diesel::connection::{LoadConnection, SimpleConnection};
use diesel::sql_types::{BigInt, Text};
use diesel::sqlite::Sqlite;
use diesel::{Connection as _, RunQueryDsl, SqliteConnection, sql_query};
use diesel_migrations::{EmbeddedMigrations, embed_migrations};

use super::cells::Cursor;
use super::statement::Statement;
use super::threads::{Errand, Errands, Lanes, fresh, spawn};
use super::{Connection, Db, EachRow, migrate};
use crate::notices::{Bells, Notices};
use crate::{Error, Result};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations/sqlite");
const MAX_GROUP: usize = 64;
const LONGEST_GROUP: Duration = Duration::from_millis(50);

/// After each write under a savepoint, SQLite walks all that it has noted in memory since the savepoint began. So a
/// command that writes more than this gives its savepoint up, or its time would grow with the square of its size.
const MAX_WRITES_IN_SAVEPOINT: usize = 5000;

/// How often to look for commits by other processes, which SQLite cannot announce.
const POLL: Duration = Duration::from_millis(50);

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Setup(format!(
        "The database {} cannot be opened: {cause}. Check the file, or choose another folder with --data-dir.",
        path.display()
    ))
}

pub(crate) struct Session {
    connection: SqliteConnection,
    path: PathBuf,
    inode: u64,
    /// While a command has a savepoint.
    writes_in_savepoint: Option<usize>,
}

impl Session {
    fn begin(connection: SqliteConnection, path: &Path) -> Result<Db> {
        let inode = path.metadata().map_err(|error| unusable(path, error))?.ino();
        Ok(Db::new(Connection::Sqlite(Box::new(Self {
            connection,
            path: path.to_owned(),
            inode,
            writes_in_savepoint: None,
        }))))
    }

    pub(super) fn run(&mut self, statement: Statement, each: EachRow) -> Result<()> {
        for row in LoadConnection::load(&mut self.connection, statement.on_sqlite())? {
            each(&mut Cursor::<_, Sqlite>::new(&row?))?;
        }
        Ok(())
    }

    pub(super) fn write(&mut self, statement: Statement) -> Result<()> {
        self.writes_in_savepoint = self.writes_in_savepoint.map(|writes| writes + 1);
        if self.writes_in_savepoint.take_if(|writes| *writes > MAX_WRITES_IN_SAVEPOINT).is_some() {
            self.connection.batch_execute("RELEASE errand")?;
        }
        self.run(statement, &mut |_| Ok(()))
    }

    /// SQLite would go on writing to a file that has lost its name, and nothing written would be seen again.
    pub(super) fn check_file(&self) -> Result<()> {
        let gone = || Error::Unavailable(format!("{} has been deleted or replaced", self.path.display()));
        self.path.metadata().is_ok_and(|file| file.ino() == self.inode).then_some(()).ok_or_else(gone)
    }
}

/// Foreign keys are off meanwhile, or a migration that rebuilds a table would delete all that refers to it.
pub(super) fn upgrade(connection: &mut SqliteConnection) -> Result<()> {
    connection.batch_execute("PRAGMA foreign_keys = OFF")?;
    connection.immediate_transaction(|connection| {
        let orphans = diesel::dsl::sql::<Text>("SELECT \"table\" FROM pragma_foreign_key_check LIMIT 1");
        let orphans = if migrate(connection, MIGRATIONS)? { orphans.load::<String>(connection)? } else { Vec::new() };
        orphans.first().map_or(Ok(()), |table| {
            Err(Error::Setup(format!(
                "The table {table} refers to a row that is missing, so the database was left as it was. `PRAGMA foreign_key_check` lists what to correct."
            )))
        })
    })?;
    Ok(connection.batch_execute("PRAGMA foreign_keys = ON")?)
}

/// Makes the database if it is missing, and brings its schema up to date.
pub(super) fn open_writer(path: &Path) -> Result<SqliteConnection> {
    // Two processes that switch a new file to WAL at once can fail without waiting, so they take turns.
    // The lock is on a file of its own: closing any handle on the database would drop SQLite's locks.
    let turn = OpenOptions::new().create(true).append(true).mode(0o600).open(path.with_extension("lock"));
    let _turn = turn.and_then(|file| file.lock().map(|()| file)).map_err(|error| unusable(path, error))?;
    let mut writer = connect(path, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;")
        .map_err(|error| unusable(path, error))?;
    upgrade(&mut writer)?;
    writer.batch_execute("PRAGMA journal_mode = WAL").map_err(|error| unusable(path, error))?;
    Ok(writer)
}

pub(super) fn start(path: &Path, lanes: Lanes, bells: &Arc<Bells>) -> Result<()> {
    let writer = Session::begin(open_writer(path)?, path)?;
    for _ in 0..std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)) {
        let reader = connect(path, "PRAGMA query_only = ON;").map_err(|error| unusable(path, error))?;
        let (reader, errands) = (Session::begin(reader, path)?, lanes.reads.clone());
        spawn("sqlite-reader", move || read(reader, &errands))?;
    }
    let bells = Arc::clone(bells);
    spawn("sqlite-writer", move || write(writer, &lanes, &bells))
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
    db.execute(sql_query(statement))
}

fn read(mut db: Db, errands: &Errands) {
    for mut errand in errands.iter().filter_map(fresh) {
        let done = run(&mut db, "BEGIN").and_then(|()| {
            errand.run(&mut db);
            run(&mut db, "COMMIT")
        });
        errand.conclude(done);
    }
}

fn write(mut db: Db, lanes: &Lanes, bells: &Bells) {
    let (mut version, mut polled, mut position) = (data_version(&mut db), Instant::now(), 0);
    loop {
        let next = select_biased! {
            recv(lanes.leases) -> errand => errand.map(fresh),
            recv(lanes.writes) -> errand => errand.map(fresh),
            default(POLL) => Ok(None),
        };
        let Ok(next) = next else { return };
        let rehearsal = match next {
            Some(first) if !first.is_a_rehearsal() => commit_group(&mut db, first, &lanes.writes, bells),
            next => next,
        };
        if let Some(errand) = rehearsal {
            rehearse(&mut db, errand);
        }
        if polled.elapsed() >= POLL {
            polled = Instant::now();
            if std::mem::replace(&mut version, data_version(&mut db)) != version {
                bells.ring(&notices_since(&mut db, &mut position));
            }
        }
    }
}

/// What another process may have changed. It moves `position` to the newest activity.
fn notices_since(db: &mut Db, position: &mut i64) -> Notices {
    let Ok(active) = db.companies_active_after(*position) else { return Notices::all() };
    *position = active.first().map_or(*position, |&(newest, _)| newest);
    Notices::all_with_activity_in(active.into_iter().map(|(_, company)| company).collect())
}

/// Changes when another connection commits.
fn data_version(db: &mut Db) -> Option<i64> {
    db.all(diesel::dsl::sql::<BigInt>("PRAGMA data_version")).ok()?.pop()
}

/// It has a transaction to itself, so it needs no savepoint however much it writes.
fn rehearse(db: &mut Db, mut errand: Box<dyn Errand>) {
    let done = db.keep_in_touch().and_then(|()| run(db, "BEGIN IMMEDIATE")).map(|()| {
        errand.run(db);
    });
    roll_back(db);
    errand.conclude(done);
}

fn roll_back(db: &mut Db) {
    // This fails, harmlessly, if SQLite has already rolled back.
    let _ = run(db, "ROLLBACK");
    db.notices = Notices::default();
}

/// Returns the rehearsal that ended the group, if one did.
fn commit_group(
    db: &mut Db,
    first: Box<dyn Errand>,
    errands: &Errands,
    bells: &Bells,
) -> Option<Box<dyn Errand>> {
    let mut group = vec![first];
    let committed = run_group(db, &mut group, errands);
    let rehearsal = group.pop_if(|last| last.is_a_rehearsal());
    if committed.is_ok() {
        bells.ring(&std::mem::take(&mut db.notices));
    } else {
        roll_back(db);
    }
    for errand in group {
        errand.conclude(committed.clone());
    }
    rehearsal
}

/// Each errand has a savepoint, so that a refusal undoes only its own changes.
fn run_group(db: &mut Db, group: &mut Vec<Box<dyn Errand>>, errands: &Errands) -> Result<()> {
    db.keep_in_touch()?;
    run(db, "BEGIN IMMEDIATE")?;
    let (began, mut next) = (Instant::now(), 0);
    while let Some(errand) = group.get_mut(next).filter(|errand| !errand.is_a_rehearsal()) {
        run(db, "SAVEPOINT errand")?;
        count_writes(db, Some(0));
        let keep = errand.run(db);
        if count_writes(db, None).is_some() {
            end_savepoint(db, keep)?;
        } else if !keep {
            // It has its own failure to tell. Those before it are undone with it, and may try again.
            group.remove(next).conclude(Ok(()));
            return Err(Error::Busy);
        }
        next += 1;
        if next < MAX_GROUP && began.elapsed() < LONGEST_GROUP {
            group.extend(errands.try_iter().find_map(fresh));
        }
    }
    run(db, "COMMIT").map_err(|error| Error::Unavailable(error.cause()))
}

/// Returns the count so far, which is none if the savepoint has been given up.
fn count_writes(db: &mut Db, from: Option<usize>) -> Option<usize> {
    let Connection::Sqlite(session) = &mut db.connection else { return None };
    std::mem::replace(&mut session.writes_in_savepoint, from)
}

fn end_savepoint(db: &mut Db, keep: bool) -> Result<()> {
    if !keep {
        let lost = "SQLite gave up a transaction, as it does when the disk is full or failing";
        run(db, "ROLLBACK TO errand").map_err(|_| Error::Unavailable(lost.to_owned()))?;
    }
    run(db, "RELEASE errand")
}
