//! Keeps a statement prepared. Diesel declines to for an UPDATE and for anything with literal SQL in it.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;

/// `FIRST` adds `LIMIT 1` as text, because SQLite prepares a statement anew whenever its limit is bound.
pub(crate) struct Cached<Q, const FIRST: bool>(pub(super) Q);

impl<Q: Query, const FIRST: bool> Query for Cached<Q, FIRST> {
    type SqlType = Q::SqlType;
}

impl<Q: QueryId, const FIRST: bool> QueryId for Cached<Q, FIRST> {
    type QueryId = Cached<Q::QueryId, FIRST>;
    const HAS_STATIC_QUERY_ID: bool = Q::HAS_STATIC_QUERY_ID;
}

impl<Q, const FIRST: bool> RunQueryDslSupport for Cached<Q, FIRST> {}

impl<DB: Backend, Q: QueryFragment<DB>, const FIRST: bool> QueryFragment<DB> for Cached<Q, FIRST> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.0.walk_ast(out.reborrow())?;
        if FIRST {
            out.push_sql(" LIMIT 1");
        }
        Ok(())
    }

    fn is_safe_to_cache_prepared(&self, _: &DB) -> QueryResult<bool> {
        Ok(true)
    }
}

/// A write in the guise of a query. Diesel runs a write by reference, and a reference does not ask [`Cached`].
pub(super) struct Rowless<Q>(pub(super) Q);

impl<Q> Query for Rowless<Q> {
    type SqlType = diesel::sql_types::Bool;
}

impl<Q: QueryId> QueryId for Rowless<Q> {
    type QueryId = Q::QueryId;
    const HAS_STATIC_QUERY_ID: bool = Q::HAS_STATIC_QUERY_ID;
}

impl<DB: Backend, Q: QueryFragment<DB>> QueryFragment<DB> for Rowless<Q> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.0.walk_ast(out)
    }
}
