//! Reads that travel to PostgreSQL in one round trip.

use std::collections::VecDeque;
use std::panic::Location;

use super::statement::Statement;
use super::wire::{Parameter, parameters};
use super::{Connection, Db};
use crate::{Error, Result};

/// Which read it is: the place in the code, and the values that it is given.
#[derive(PartialEq)]
pub(super) struct Asked(&'static Location<'static>, Vec<Parameter>);

#[derive(Default)]
pub(super) enum Pass {
    #[default]
    OneByOne,
    /// Each read is noted, and finds nothing.
    Asking(VecDeque<Asked>),
    /// Each read must be the next that was noted.
    Answering(VecDeque<Asked>),
}

/// What a read does in this pass.
pub(super) enum Step {
    Whole,
    Send,
    Receive,
}

fn dependent() -> Error {
    Error::Failed("statements in one `at_once` write, or depend on each other".to_owned())
}

impl Pass {
    pub(super) fn step(&mut self, statement: Statement, at: &'static Location<'static>) -> Result<Step> {
        let asked = || parameters(&statement.on_postgres()).map(|parameters| Asked(at, parameters));
        match self {
            Self::OneByOne => Ok(Step::Whole),
            Self::Asking(noted) => {
                noted.push_back(asked()?);
                Ok(Step::Send)
            }
            Self::Answering(noted) => match noted.pop_front() == Some(asked()?) {
                true => Ok(Step::Receive),
                false => Err(dependent()),
            },
        }
    }

    pub(super) fn check_may_write(&self) -> Result<()> {
        if matches!(self, Self::OneByOne) { Ok(()) } else { Err(dependent()) }
    }
}

impl Db {
    /// Makes one round trip of several reads. It calls `reads` twice: first to learn what they are, when each finds
    /// nothing, and then for their answers. If the two calls differ in any read, it fails. SQLite gains nothing from
    /// the first call, and makes it so that such a slip fails there too.
    pub(crate) fn at_once<T>(&mut self, reads: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        if !matches!(self.pass, Pass::OneByOne) {
            return reads(self);
        }
        let mut found = None;
        self.in_two_passes(&mut |db| reads(db).map(|answers| found = Some(answers)))?;
        found.ok_or_else(dependent)
    }

    fn in_two_passes(&mut self, reads: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.pass = Pass::Asking(VecDeque::new());
        let mut outcome = reads(self);
        if let (Ok(()), Pass::Asking(noted)) = (&outcome, std::mem::take(&mut self.pass)) {
            self.pass = Pass::Answering(noted);
            outcome = reads(self);
        }
        if matches!(std::mem::take(&mut self.pass), Pass::Answering(unasked) if !unasked.is_empty()) {
            outcome = outcome.and(Err(dependent()));
        }
        match &mut self.connection {
            Connection::Sqlite(_) => outcome,
            Connection::Postgres(session) => outcome.and(session.pipeline.forget_answers()),
        }
    }
}

#[cfg(test)]
mod tests {
    use diesel::dsl::sql;
    use diesel::sql_types::BigInt;
    use paperclip_testkit::{Engine, TestDatabase};

    use crate::engine::Db;
    use crate::{Caller, Database, Result, Store};

    fn echo(db: &mut Db, number: i64) -> Result<Option<i64>> {
        db.first(sql::<BigInt>("SELECT ").bind::<BigInt, _>(number).sql(""))
    }

    fn at_once(database: &TestDatabase, reads: fn(&mut Db) -> Result<Option<i64>>) -> Result<Option<i64>> {
        // The testkit's `Database` is that of another build of this crate.
        let database = match &database.flags()[..] {
            [_, _, _, url] => Database::Postgres(url.clone()),
            _ => Database::Sqlite(database.folder().join("paperclip.db")),
        };
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            Store::open(database).await?.write(Caller::SYSTEM, move |writer| writer.db.at_once(reads)).await
        })
    }

    type Reads = fn(&mut Db) -> Result<Option<i64>>;

    #[test]
    fn a_read_that_depends_on_another_fails_on_both_engines() {
        for database in [Engine::Sqlite, Engine::Postgres].into_iter().filter_map(TestDatabase::new) {
            let independent = at_once(&database, |db| Ok(echo(db, 1)?.zip(echo(db, 2)?).map(|(a, b)| a + b)));
            assert_eq!(independent.unwrap(), Some(3));
            let slips: [Reads; 4] = [
                |db| echo(db, 1).and_then(|first| echo(db, first.unwrap_or(0))),
                |db| echo(db, 1)?.map_or(Ok(None), |_| echo(db, 2)),
                |db| echo(db, 1)?.map_or_else(|| echo(db, 2), |first| Ok(Some(first))),
                |db| db.execute(diesel::sql_query("DELETE FROM origins")).map(|()| None),
            ];
            for slip in slips {
                assert!(at_once(&database, slip).unwrap_err().to_string().contains("`at_once`"));
            }
        }
    }
}
