use paperclip_core::control::search::{Indexed, Searchable, TaskNarrowing};

use super::prelude::*;

impl Db {
    /// For a record that has no entry.
    pub(crate) fn index(&mut self, record: &Searchable) -> Result<()> {
        let row = (
            search_entries::record_id.eq(record.id.raw()),
            search_entries::kind.eq(record.kind.raw()),
            search_entries::company_id.eq(record.company_id.raw()),
            search_entries::issue_id.eq(record.issue_id.raw()),
            search_entries::terms.eq(record.terms()),
        );
        self.execute(insert_into(search_entries::table).values(row))
    }

    /// Its entry becomes the newest.
    pub(crate) fn reindex(&mut self, record: &Searchable) -> Result<()> {
        self.unindex(record.id)?;
        self.index(record)
    }

    pub(crate) fn unindex(&mut self, record: Uuid) -> Result<()> {
        self.execute(delete(search_entries::table.filter(search_entries::record_id.eq(record.raw()))))
    }

    /// The newest entries that have no terms yet.
    pub(crate) fn unindexed(&mut self, limit: i64) -> Result<Vec<(Indexed, Uuid)>> {
        let waiting = search_entries::table.filter(search_entries::terms.is_null());
        self.all(
            waiting
                .select((search_entries::kind, search_entries::record_id))
                .order(search_entries::seq.desc())
                .limit(limit),
        )
    }

    /// An entry that has been written anew meanwhile stays as it is.
    pub(crate) fn fill_in(&mut self, record: Uuid, terms: String) -> Result<()> {
        let waiting = search_entries::record_id.eq(record.raw()).and(search_entries::terms.is_null());
        self.execute(update(search_entries::table.filter(waiting)).set(search_entries::terms.eq(terms)))
    }

    /// A condition on `e`, an entry.
    pub(crate) fn narrowed(&self, tasks: &TaskNarrowing, now: Timestamp) -> String {
        let TaskNarrowing { statuses, priorities, assignee, project, updated_within } = tasks;
        let conditions = [
            (!statuses.is_empty()).then(|| format!(" AND i.status IN {}", listed(statuses))),
            (!priorities.is_empty()).then(|| format!(" AND i.priority IN {}", listed(priorities))),
            assignee.map(|agent| format!(" AND i.assignee_agent_id = '{agent}'")),
            project.map(|project| format!(" AND i.project_id = '{project}'")),
            updated_within.map(|span| format!(" AND i.updated_at >= {}", self.literal(now.minus(span)))),
        ];
        match String::from_iter(conditions.into_iter().flatten()) {
            none if none.is_empty() => "TRUE".to_owned(),
            all => format!("EXISTS (SELECT 1 FROM issues i WHERE i.id = e.issue_id{all})"),
        }
    }

    pub(crate) fn has_entry(&mut self, record: Uuid, condition: &str) -> Result<bool> {
        let query =
            format!("SELECT e.seq FROM search_entries e WHERE e.record_id = '{record}' AND {condition}");
        Ok(!self.all_uncached::<i64, _>(sql::<diesel::sql_types::BigInt>(&query))?.is_empty())
    }
}
