//! A query with its type forgotten.
//!
//! Diesel compiles its preparing, binding and stepping anew for each type of query. Behind this it compiles them
//! once for each engine.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::pg::Pg;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use diesel::sql_types::Untyped;
use diesel::sqlite::Sqlite;

/// The one method of [`QueryFragment`] that differs between queries.
pub(crate) trait Fragment<DB: Backend> {
    fn walk<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()>;
}

impl<DB: Backend, Q: QueryFragment<DB>> Fragment<DB> for Q {
    fn walk<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.walk_ast(out)
    }
}

/// A query that both engines can run.
pub(crate) trait Portable: QueryFragment<Sqlite> + QueryFragment<Pg> {}

impl<Q: QueryFragment<Sqlite> + QueryFragment<Pg>> Portable for Q {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Its SQL is always the same, so it is kept prepared. Diesel would not keep an UPDATE, or literal SQL.
    Fixed,
    /// The same, with `LIMIT 1` as text, because SQLite prepares a statement anew whenever its limit is bound.
    FirstRow,
    /// Its SQL may vary, as a list of ids makes it. Diesel decides whether to keep it.
    Varying,
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    sqlite: &'a dyn Fragment<Sqlite>,
    postgres: &'a dyn Fragment<Pg>,
    form: Form,
}

impl<'a> Statement<'a> {
    pub(crate) fn new(query: &'a impl Portable, form: Form) -> Self {
        Self::of_each(query, query, form)
    }

    /// For a boxed query, whose type names its backend.
    pub(crate) fn of_each(
        sqlite: &'a dyn Fragment<Sqlite>,
        postgres: &'a dyn Fragment<Pg>,
        form: Form,
    ) -> Self {
        Self { sqlite, postgres, form }
    }

    pub(super) fn on_sqlite(self) -> OnEngine<'a, Sqlite> {
        OnEngine::new(self.sqlite, self.form)
    }

    pub(super) fn on_postgres(self) -> OnEngine<'a, Pg> {
        OnEngine::new(self.postgres, self.form)
    }
}

pub(super) struct OnEngine<'a, DB: Backend> {
    query: AsWritten<'a, DB>,
    form: Form,
}

impl<'a, DB: Backend> OnEngine<'a, DB> {
    pub(super) fn new(query: &'a dyn Fragment<DB>, form: Form) -> Self {
        Self { query: AsWritten(query), form }
    }
}

impl<DB: Backend> Query for OnEngine<'_, DB> {
    type SqlType = Untyped;
}

/// A prepared statement is found by its SQL.
impl<DB: Backend> QueryId for OnEngine<'_, DB> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<DB: Backend> RunQueryDslSupport for OnEngine<'_, DB> {}

impl<DB: Backend> QueryFragment<DB> for OnEngine<'_, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.query.walk_ast(out.reborrow())?;
        if self.form == Form::FirstRow {
            out.push_sql(" LIMIT 1");
        }
        Ok(())
    }

    fn is_safe_to_cache_prepared(&self, backend: &DB) -> QueryResult<bool> {
        Ok(self.form != Form::Varying || self.query.is_safe_to_cache_prepared(backend)?)
    }
}

/// It leaves it to diesel to say whether the query may be kept.
struct AsWritten<'a, DB: Backend>(&'a dyn Fragment<DB>);

impl<DB: Backend> QueryFragment<DB> for AsWritten<'_, DB> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.0.walk(out)
    }
}
