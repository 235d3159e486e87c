//! Everything that differs between SQLite and PostgreSQL.
//!
//! A query is a diesel value that names no backend, and [`Db`] runs it on whichever connection it has.
//! Diesel's own `MultiConnection` was passed over because it cannot express an upsert or a row lock.

mod allowance;
mod backup;
mod cells;
mod full_text;
mod lines;
mod mapping;
mod pipeline;
mod postgres;
pub(crate) mod records;
pub(crate) mod sql_types;
mod sqlite;
mod statement;
mod threads;
mod tls;
mod together;
mod transactions;
mod transfer;
mod wire;

use std::panic::Location;

use diesel::migration::MigrationSource;
use diesel::query_builder::{AsQuery, Query};
use diesel_migrations::{EmbeddedMigrations, MigrationHarness};
use paperclip_core::control::{Company, CompanyId, Timestamp};

use self::allowance::Allowance;
pub use self::backup::{Backup, back_up};
use self::cells::Represented;
pub(crate) use self::cells::{Cells, FromCells};
pub(crate) use self::mapping::{Column, Loaded};
pub(crate) use self::records::{Columns, Saved, projection, record};
use self::statement::{Form, Portable, Statement};
pub(crate) use self::threads::{Engine, Fate, Lane, Untyped};
use self::together::{Pass, Step};
pub use self::transfer::copy_to_postgres;
use crate::notices::Notices;
use crate::ripples::Room;
use crate::{Error, Result};

pub(crate) enum Connection {
    Sqlite(Box<sqlite::Session>),
    Postgres(Box<postgres::Session>),
}

/// A connection, inside a transaction.
pub(crate) struct Db {
    pub(crate) connection: Connection,
    /// What to tell the other processes and tasks if this commits.
    pub(crate) notices: Notices,
    pub(crate) room: Room,
    pass: Pass,
    allowance: Allowance,
}

/// Loads a query's rows, building it once for each engine. Only a boxed query, whose type names its backend, needs it.
macro_rules! load_boxed {
    ($db:expr, $query:expr) => {
        $db.all_of_either($query, $query)
    };
}
pub(crate) use load_boxed;

/// A query whose rows are read as `T`.
pub(crate) trait Yields<T: Loaded>: Query<SqlType: Represented<Raw = T::Raw>> {}

impl<T: Loaded, Q: Query<SqlType: Represented<Raw = T::Raw>>> Yields<T> for Q {}

/// It is given each row of an answer.
type EachRow<'a> = &'a mut dyn FnMut(&mut dyn Cells) -> Result<()>;

fn collect<T: Loaded>(read: &mut dyn FnMut(EachRow) -> Result<()>) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    read(&mut |cells| records::field(cells).map(|row| rows.push(row)))?;
    Ok(rows)
}

impl Db {
    fn new(connection: Connection) -> Self {
        Self {
            connection,
            notices: Notices::default(),
            room: Room::default(),
            pass: Pass::OneByOne,
            allowance: Allowance::default(),
        }
    }

    /// Every row of a query whose SQL is always the same.
    #[track_caller]
    pub(crate) fn all<T: Loaded, Q: AsQuery<Query: Yields<T> + Portable>>(
        &mut self,
        query: Q,
    ) -> Result<Vec<T>> {
        self.rows(Statement::new(&query.as_query(), Form::Fixed))
    }

    /// Every row of a query whose SQL varies, as a list of ids makes it.
    #[track_caller]
    pub(crate) fn all_uncached<T: Loaded, Q: AsQuery<Query: Yields<T> + Portable>>(
        &mut self,
        query: Q,
    ) -> Result<Vec<T>> {
        self.rows(Statement::new(&query.as_query(), Form::Varying))
    }

    #[track_caller]
    pub(crate) fn all_of_either<T: Loaded>(
        &mut self,
        sqlite: impl Yields<T> + statement::Fragment<diesel::sqlite::Sqlite>,
        postgres: impl Yields<T> + statement::Fragment<diesel::pg::Pg>,
    ) -> Result<Vec<T>> {
        self.rows(Statement::of_each(&sqlite, &postgres, Form::Varying))
    }

    #[track_caller]
    pub(crate) fn first<T: Loaded, Q: AsQuery<Query: Yields<T> + Portable>>(
        &mut self,
        query: Q,
    ) -> Result<Option<T>> {
        self.first_row(Statement::new(&query.as_query(), Form::FirstRow))
    }

    /// The result of a `count()` query.
    #[track_caller]
    pub(crate) fn count<Q: AsQuery<Query: Yields<u32> + Portable>>(&mut self, query: Q) -> Result<u32> {
        Ok(self.first::<u32, Q>(query)?.unwrap_or(0))
    }

    #[track_caller]
    #[inline(never)]
    fn first_row<T: Loaded>(&mut self, statement: Statement) -> Result<Option<T>> {
        Ok(self.rows(statement)?.pop())
    }

    #[track_caller]
    #[inline(never)]
    fn rows<T: Loaded>(&mut self, statement: Statement) -> Result<Vec<T>> {
        let at = Location::caller();
        collect(&mut |each| self.read(statement, at, each))
    }

    fn read(&mut self, statement: Statement, at: &'static Location<'static>, each: EachRow) -> Result<()> {
        let allowance = &mut self.allowance;
        let each =
            &mut |cells: &mut dyn Cells| each(cells).and_then(|()| allowance.spend(cells.bytes_read()));
        match (&mut self.connection, self.pass.step(statement, at)?) {
            (Connection::Sqlite(_), Step::Send) => Ok(()),
            (Connection::Sqlite(session), _) => session.run(statement, each),
            (Connection::Postgres(session), Step::Send) => session.pipeline.ask(&statement.on_postgres()),
            (Connection::Postgres(session), Step::Receive) => session.pipeline.receive(each),
            (Connection::Postgres(session), Step::Whole) => {
                session.pipeline.read(&statement.on_postgres(), each)
            }
        }
    }

    /// Runs a statement whose SQL is always the same. On PostgreSQL its failure may show only later in the transaction.
    pub(crate) fn execute(&mut self, statement: impl Portable) -> Result<()> {
        self.send_write(Statement::new(&statement, Form::Fixed))
    }

    /// The same, but it waits, and counts the rows that were changed.
    pub(crate) fn execute_counting(&mut self, statement: impl Portable) -> Result<usize> {
        self.write_counting(Statement::new(&statement, Form::Fixed))
    }

    fn send_write(&mut self, statement: Statement) -> Result<()> {
        self.pass.check_may_write()?;
        match &mut self.connection {
            Connection::Sqlite(session) => session.write(statement),
            Connection::Postgres(session) => session.pipeline.write(&statement.on_postgres()),
        }
    }

    fn write_counting(&mut self, statement: Statement) -> Result<usize> {
        self.pass.check_may_write()?;
        if let Connection::Postgres(session) = &mut self.connection {
            return session.pipeline.write_counting(&statement.on_postgres());
        }
        self.send_write(statement)?;
        Ok(self.count(diesel::dsl::sql::<diesel::sql_types::BigInt>("SELECT changes()"))? as usize)
    }

    /// A time as SQL, for a condition that is put together as text.
    pub(crate) fn literal(&self, moment: Timestamp) -> String {
        match self.connection {
            Connection::Sqlite(_) => moment.micros().to_string(),
            Connection::Postgres(_) => {
                format!("(TIMESTAMPTZ 'epoch' + INTERVAL '{} microseconds')", moment.micros())
            }
        }
    }

    /// Whether another writer can commit between this transaction's reads, until it locks the company.
    pub(crate) fn has_concurrent_writers(&self) -> bool {
        matches!(self.connection, Connection::Postgres(_))
    }

    /// Whether what this transaction read of a company may have changed before it asked for the lock.
    pub(crate) fn may_have_changed(&self, company: CompanyId) -> bool {
        matches!(&self.connection, Connection::Postgres(session) if !session.is_serving(company))
    }

    /// Whether other commands of this process hold the company's lock, or wait for it.
    pub(crate) fn has_line_for(&self, company: CompanyId) -> bool {
        matches!(&self.connection, Connection::Postgres(session) if session.has_line_for(company))
    }

    /// Loads a company, and keeps every other writer out of it until this transaction ends. If it is locked, this fails,
    /// and the command runs again from its start when its turn has come.
    pub(crate) fn lock_company(&mut self, id: CompanyId) -> Result<Option<Company>> {
        match &mut self.connection {
            Connection::Sqlite(_) => self.company(id),
            Connection::Postgres(session) => session.lock_company(id),
        }
    }

    /// The same, but None rather than a wait.
    pub(crate) fn lock_company_if_free(&mut self, id: CompanyId) -> Result<Option<Company>> {
        match &mut self.connection {
            Connection::Sqlite(_) => self.company(id),
            Connection::Postgres(session) => session.lock_company_if_free(id),
        }
    }

    /// Checks that the database is still the one that was opened, and takes the time from it if it has a clock.
    pub(crate) fn keep_in_touch(&mut self) -> Result<()> {
        match &mut self.connection {
            Connection::Sqlite(session) => session.check_file(),
            Connection::Postgres(session) => session.set_clock(),
        }
    }

    /// Lets only one transaction at a time found a company.
    pub(crate) fn lock_company_list(&mut self) -> Result<()> {
        match &mut self.connection {
            Connection::Sqlite(_) => Ok(()),
            Connection::Postgres(session) => session.lock_company_list(),
        }
    }
}

/// Brings the schema up to date, inside a transaction that keeps other starting processes out. Returns whether
/// that changed it.
fn migrate<DB: diesel::backend::Backend>(
    connection: &mut impl MigrationHarness<DB>,
    source: EmbeddedMigrations,
) -> Result<bool> {
    let failed = |error| {
        Error::Setup(format!(
            "The database's schema could not be brought up to date: {error}. Check that Paperclip's user owns the database, and that its disk has room."
        ))
    };
    let known = MigrationSource::<DB>::migrations(&source).map_err(failed)?;
    let applied = connection.applied_migrations().map_err(failed)?;
    if let Some(version) =
        applied.iter().find(|&version| known.iter().all(|ours| ours.name().version() != *version))
    {
        return Err(Error::Setup(format!(
            "This database has the migration {version}, so a newer release of Paperclip, or another program, has used it. It was left untouched. Upgrade Paperclip, or choose another database."
        )));
    }
    connection.run_pending_migrations(source).map(|ran| !ran.is_empty()).map_err(failed)
}
