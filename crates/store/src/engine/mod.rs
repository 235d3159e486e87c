//! Everything that differs between SQLite and PostgreSQL.
//!
//! A query is a diesel value that names no backend, and [`Db`] runs it on whichever connection it has.
//! Diesel's own `MultiConnection` was passed over because it cannot express an upsert or a row lock.

mod backup;
mod cached;
mod mapping;
mod pipeline;
mod postgres;
pub(crate) mod sql_types;
mod sqlite;
mod threads;
mod tls;
mod transfer;
mod turnstile;
mod wire;

use diesel::deserialize::FromSqlRow;
use diesel::migration::MigrationSource;
use diesel::pg::Pg;
use diesel::query_builder::{AsQuery, Query, QueryFragment, QueryId};
use diesel::query_dsl::LoadQuery;
use diesel::sqlite::{Sqlite, SqliteConnection};
use diesel_migrations::{EmbeddedMigrations, MigrationHarness};
use paperclip_core::control::{Company, CompanyId};

pub use self::backup::{Backup, back_up};
use self::cached::Cached;
pub(crate) use self::mapping::{Column, Columns, Loaded, RawOf, Saved, projection, record};
use self::pipeline::{Pipeline, Reads};
use self::postgres::Wait;
pub(crate) use self::threads::{Engine, Fate, Lane};
pub use self::transfer::copy_to_postgres;
use crate::notices::Notices;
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
}

/// Loads a query's rows, compiling it once for each engine. Only a boxed query, whose type names its backend, needs it.
macro_rules! load_boxed {
    ($db:expr, $query:expr) => {
        $crate::engine::decode(match &mut $db.connection {
            $crate::engine::Connection::Sqlite(session) => {
                Ok(diesel::RunQueryDsl::load($query, &mut session.connection)?)
            }
            $crate::engine::Connection::Postgres(session) => session.pipeline.load($query),
        })
    };
}
pub(crate) use load_boxed;

/// A query that both engines can run, for rows of `Raw`.
pub(crate) trait Portable<Raw>: for<'a> LoadQuery<'a, SqliteConnection, Raw> {
    fn send(self, pipeline: &mut Pipeline) -> Result<Vec<Raw>>;
}

impl<Q, Raw> Portable<Raw> for Q
where
    Q: for<'a> LoadQuery<'a, SqliteConnection, Raw> + Query + QueryFragment<Pg>,
    Raw: FromSqlRow<Q::SqlType, Pg>,
{
    fn send(self, pipeline: &mut Pipeline) -> Result<Vec<Raw>> {
        pipeline.load(self)
    }
}

pub(crate) fn decode<T: Loaded>(rows: Result<Vec<T::Raw>>) -> Result<Vec<T>> {
    rows?.into_iter().map(T::from_raw).collect()
}

impl Db {
    fn new(connection: Connection) -> Self {
        Self { connection, notices: Notices::default() }
    }

    /// Every row of a query whose SQL is always the same.
    pub(crate) fn all<T: Loaded, Q: AsQuery>(&mut self, query: Q) -> Result<Vec<T>>
    where
        Cached<Q::Query, false>: Portable<T::Raw>,
    {
        self.all_uncached(Cached::<_, false>(query.as_query()))
    }

    /// Every row of a query whose SQL varies, as a list of ids makes it.
    pub(crate) fn all_uncached<T: Loaded, Q: Portable<T::Raw>>(&mut self, query: Q) -> Result<Vec<T>> {
        decode(match &mut self.connection {
            Connection::Sqlite(session) => Ok(diesel::RunQueryDsl::load(query, &mut session.connection)?),
            Connection::Postgres(session) => query.send(&mut session.pipeline),
        })
    }

    pub(crate) fn first<T: Loaded, Q: AsQuery>(&mut self, query: Q) -> Result<Option<T>>
    where
        Cached<Q::Query, true>: Portable<T::Raw>,
    {
        Ok(self.all_uncached(Cached::<_, true>(query.as_query()))?.pop())
    }

    /// The result of a `count()` query.
    pub(crate) fn count<Q: AsQuery>(&mut self, query: Q) -> Result<u32>
    where
        Cached<Q::Query, true>: Portable<i64>,
    {
        Ok(self.first::<u32, Q>(query)?.unwrap_or(0))
    }

    /// Makes one round trip of several reads. None may depend on what another finds: on PostgreSQL this calls `reads`
    /// twice, first to send them, when each finds nothing, and then for their answers.
    pub(crate) fn at_once<T>(&mut self, reads: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let Some(pipeline) = self.pipeline().filter(|pipeline| pipeline.reads == Reads::OneByOne) else {
            return reads(self);
        };
        pipeline.reads = Reads::Sending;
        let found = reads(self).and_then(|_| {
            self.pipeline().into_iter().for_each(|pipeline| pipeline.reads = Reads::Receiving);
            reads(self)
        });
        let ended = self.pipeline().map_or(Ok(()), Pipeline::read_one_by_one);
        found.and_then(|found| ended.map(|()| found))
    }

    fn pipeline(&mut self) -> Option<&mut Pipeline> {
        match &mut self.connection {
            Connection::Sqlite(_) => None,
            Connection::Postgres(session) => Some(&mut session.pipeline),
        }
    }

    /// Runs a statement whose SQL is always the same. On PostgreSQL its failure may show only later in the transaction.
    pub(crate) fn execute<Q: QueryFragment<Sqlite> + QueryFragment<Pg> + QueryId>(
        &mut self,
        statement: Q,
    ) -> Result<()> {
        match &mut self.connection {
            Connection::Sqlite(session) => session.execute(statement),
            Connection::Postgres(session) => session.pipeline.write(&Cached::<_, false>(statement)),
        }
    }

    /// The same, but it waits, and counts the rows that were changed.
    pub(crate) fn execute_counting<Q: QueryFragment<Sqlite> + QueryFragment<Pg> + QueryId>(
        &mut self,
        statement: Q,
    ) -> Result<usize> {
        if let Some(pipeline) = self.pipeline() {
            return pipeline.write_counting(&Cached::<_, false>(statement));
        }
        self.execute(statement)?;
        Ok(self.count(diesel::dsl::sql::<diesel::sql_types::BigInt>("SELECT changes()"))? as usize)
    }

    /// Whether another writer can commit between this transaction's reads, until it locks the company.
    pub(crate) fn has_concurrent_writers(&self) -> bool {
        matches!(self.connection, Connection::Postgres(_))
    }

    /// Loads a company, and keeps every other writer out of it until this transaction ends.
    pub(crate) fn lock_company(&mut self, id: CompanyId) -> Result<Option<Company>> {
        match &mut self.connection {
            Connection::Sqlite(_) => self.company(id),
            Connection::Postgres(session) => session.lock_company(id, Wait::InLine),
        }
    }

    /// The same, but None rather than a wait.
    pub(crate) fn lock_company_if_free(&mut self, id: CompanyId) -> Result<Option<Company>> {
        match &mut self.connection {
            Connection::Sqlite(_) => self.company(id),
            Connection::Postgres(session) => session.lock_company(id, Wait::Never),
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
            Connection::Postgres(session) => session.pipeline.run(postgres::LOCK_INSTANCE),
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
