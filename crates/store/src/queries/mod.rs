//! Every query, written once for both engines. None of them decides anything.
//!
//! The recursive ones collect ids with `UNION`, which drops repeats, so they end even on a loop.
//! Ids grow with time, so ordering by id is oldest first.

mod activity;
mod agents;
mod approvals;
mod blobs;
mod budgets;
mod chats;
mod clock;
mod comments;
mod companies;
mod deliverables;
mod digest;
mod goals;
mod imports;
mod issue_lists;
mod issues;
mod jobs;
mod pages;
mod policies;
mod retention;
mod ripples;
mod routines;
mod runs;
mod search;
mod settings;
mod skills;
mod vitals;
mod wakeups;
mod webhooks;
mod work;
mod workers;

use diesel::dsl::sql;
use diesel::expression::{SqlLiteral, UncheckedBind};
use diesel::internal::derives::as_expression::Bound;
use diesel::sql_types::Bool;
use paperclip_core::control::{Decided, Refusal};

pub use self::activity::ActivityFilter;
pub use self::comments::CommentFilter;
pub(crate) use self::deliverables::Reach;
pub use self::issue_lists::IssueFilter;
use crate::Result;
use crate::engine::Column;
use crate::engine::sql_types::{Id, RawId};

/// Ids per `IN` list, well under either engine's limit on bound values.
const BATCH: usize = 500;

/// Runs a query with an `IN` list for each batch of keys.
fn in_batches<Key: Column, T>(
    keys: &[Key],
    mut query: impl FnMut(Vec<Key::Raw>) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    for batch in keys.chunks(BATCH) {
        found.extend(query(batch.iter().map(Column::raw).collect())?);
    }
    Ok(found)
}

/// A window on a list.
#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub(crate) limit: i64,
    pub(crate) offset: i64,
}

impl Page {
    pub const DEFAULT: u32 = 500;
    pub const MAX: u32 = 1000;
    pub const ALL: Self = Self { limit: i64::MAX, offset: 0 };

    pub fn new(limit: Option<u32>, offset: Option<u32>) -> Decided<Self> {
        let limit = limit.unwrap_or(Self::DEFAULT);
        if !(1..=Self::MAX).contains(&limit) {
            return Err(Refusal::field(
                "limit",
                format_args!("must be from 1 to {}. Use `offset` for more.", Self::MAX),
            ));
        }
        Ok(Self { limit: limit.into(), offset: offset.unwrap_or(0).into() })
    }

    /// This window on a list that is already in memory.
    pub(crate) fn of<T>(self, list: impl IntoIterator<Item = T>) -> Vec<T> {
        list.into_iter()
            .skip(self.offset.try_into().unwrap_or(0))
            .take(self.limit.try_into().unwrap_or(0))
            .collect()
    }

    pub fn limit(self) -> u32 {
        self.limit.try_into().unwrap_or(u32::MAX)
    }

    /// At `most` so many rows of this window, after the first `skipped`. None if it has no more.
    pub fn part(self, skipped: u32, most: u32) -> Option<Self> {
        let limit = (self.limit - i64::from(skipped)).min(most.into());
        (limit > 0).then(|| Self { limit, offset: self.offset + i64::from(skipped) })
    }

    pub fn first(limit: u32) -> Self {
        Self { limit: limit.into(), offset: 0 }
    }
}

/// Words or ids of ours, for an `IN` list in SQL. It is never empty.
fn listed(values: &[impl std::fmt::Display]) -> String {
    let quoted: Vec<_> = values.iter().map(|value| format!("'{value}'")).collect();
    if quoted.is_empty() { "(NULL)".to_owned() } else { format!("({})", quoted.join(", ")) }
}

type Walk = SqlLiteral<Bool, UncheckedBind<SqlLiteral<Bool>, Bound<Id, RawId>>>;

/// Whether `column` is `start`, or is reached from it by repeating `step`, which reads from `walk`.
/// A step downwards is a `LEFT JOIN`, which keeps `walk` outermost. Otherwise, where most rows have one parent,
/// PostgreSQL compares every row with every other.
fn reached(column: &'static str, start: RawId, step: &'static str) -> Walk {
    sql::<Bool>(&format!("{column} IN (WITH RECURSIVE walk(id) AS (SELECT "))
        .bind::<Id, _>(start)
        .sql(&format!(" UNION {step}) SELECT id FROM walk)"))
}

/// What the query modules have in common.
mod prelude {
    pub(super) use diesel::dsl::{count_star, sql};
    pub(super) use diesel::prelude::*;
    pub(super) use diesel::sql_types::Bool;
    pub(super) use diesel::{delete, insert_into, update};
    pub(super) use paperclip_core::control::diagnosis::{AgentState, IssueState, RunState, WakeupState};
    // The tables have the names of the core's modules, which a glob would bring in too.
    pub(super) use paperclip_core::control::records::*;

    pub(super) use super::{Page, in_batches, listed, reached};
    pub(super) use crate::Result;
    pub(super) use crate::engine::{Column, Columns, Db, load_boxed};
    pub(super) use crate::schema::*;
}
