//! Asking SQLite's FTS5, or PostgreSQL's `tsvector`, which entries have some terms.
//!
//! A term holds only letters, digits and marks, so it stands in the SQL as it is.

use diesel::dsl::sql;
use diesel::sql_types::{BigInt, Text};
use paperclip_core::control::search::{Indexed, TermGroups};
use paperclip_core::control::{CompanyId, Uuid};

use super::sql_types::Id;
use super::{Connection, Db};
use crate::Result;

/// PostgreSQL's index gathers every match before it returns one. So a common word is looked for in this many of the
/// latest entries first.
const LATEST: u32 = 5000;

/// An entry's number, with its record.
pub(crate) type Match = (i64, (Indexed, Uuid));

impl Db {
    /// As SQL. `e` is the entry.
    fn entries_with(&self, terms: &TermGroups) -> String {
        let written = |quote: &str, or: &str, and: &str| {
            let group =
                |any: &Vec<String>| format!("({quote}{}{quote})", any.join(&format!("{quote}{or}{quote}")));
            terms.iter().map(group).collect::<Vec<_>>().join(and)
        };
        match self.connection {
            Connection::Sqlite(_) => format!(
                "search_index CROSS JOIN search_entries e ON e.seq = search_index.rowid WHERE search_index MATCH '{}'",
                written("\"", " OR ", " AND ")
            ),
            Connection::Postgres(_) => {
                format!(
                    "search_entries e WHERE e.search_index_terms @@ '{}'::tsquery",
                    written("''", " | ", " & ")
                )
            }
        }
    }

    /// A condition on `issues`.
    pub(crate) fn issue_has(&self, terms: &TermGroups) -> String {
        format!("issues.id IN (SELECT e.issue_id FROM {})", self.entries_with(terms))
    }

    /// The newest that are numbered below `before`. `condition` is about `e`.
    pub(crate) fn matches(
        &mut self,
        company: CompanyId,
        terms: &TermGroups,
        condition: &str,
        before: i64,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let (entries, is_sqlite) =
            (self.entries_with(terms), matches!(self.connection, Connection::Sqlite(_)));
        let mut find = |entries: &str, number: &str| -> Result<Vec<Match>> {
            let query = format!(
                "SELECT e.seq, e.kind, e.record_id FROM {entries} AND {number} < {before} AND {condition} ORDER BY {number} DESC LIMIT {limit}"
            );
            self.all_uncached(sql::<(BigInt, (Text, Id))>(&query))
        };
        if is_sqlite {
            return find(&entries, "search_index.rowid");
        }
        let latest = format!(
            "(SELECT * FROM search_entries WHERE company_id = '{company}' AND seq < {before} ORDER BY seq DESC LIMIT {LATEST})"
        );
        let found = find(&entries.replacen("search_entries", &latest, 1), "e.seq")?;
        // The sum keeps the planner from walking through all entries in order.
        if found.len() == limit { Ok(found) } else { find(&entries, "e.seq + 0") }
    }
}
