use super::prelude::*;
use crate::engine::sql_types::Id;

impl Db {
    pub(crate) fn company(&mut self, id: CompanyId) -> Result<Option<Company>> {
        self.first(companies::table.find(id.raw()).select(Company::COLUMNS))
    }

    pub(crate) fn companies(&mut self, page: Page) -> Result<Vec<Company>> {
        self.all(
            companies::table
                .select(Company::COLUMNS)
                .order(companies::id)
                .limit(page.limit)
                .offset(page.offset),
        )
    }

    /// `stem` is letters only.
    pub(crate) fn prefixes_starting(&mut self, stem: &str) -> Result<Vec<String>> {
        self.all(
            companies::table
                .filter(companies::issue_prefix.like(format!("{stem}%")))
                .select(companies::issue_prefix),
        )
    }

    pub(crate) fn set_issue_counter(&mut self, id: CompanyId, number: u32) -> Result<()> {
        self.execute(update(companies::table.find(id.raw())).set(companies::issue_counter.eq(number.raw())))
    }

    /// Deletes one batch from the tables that can be large, with what cascades from it. False if they are empty.
    pub(crate) fn delete_some_rows_of(&mut self, company: CompanyId) -> Result<bool> {
        const BATCHES: [(&str, &str, &str); 7] = [
            ("wakeups", "id", "LIMIT 500"),
            ("issues", "id", "ORDER BY issue_number DESC LIMIT 100"),
            ("approvals", "id", "LIMIT 100"),
            ("runs", "id", "AND finished_at IS NOT NULL LIMIT 20"),
            ("blobs", "id", "LIMIT 1"),
            ("cost_events", "id", "LIMIT 500"),
            ("activity", "seq", "LIMIT 500"),
        ];
        for (table, key, batch) in BATCHES {
            let some = sql::<Bool>(&format!(
                "DELETE FROM {table} WHERE {key} IN (SELECT {key} FROM {table} WHERE company_id = "
            ));
            if self.execute_counting(some.bind::<Id, _>(company.raw()).sql(&format!(" {batch})")))? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn delete_company(&mut self, id: CompanyId) -> Result<()> {
        self.execute(delete(companies::table.find(id.raw())))
    }

    /// The hash of the request that first used a key, and the record that it made.
    pub(crate) fn idempotent_result(&mut self, key_hash: &str) -> Result<Option<(String, Uuid)>> {
        let columns = (idempotency_keys::request_hash, idempotency_keys::record_id);
        self.first(idempotency_keys::table.find(key_hash.to_owned()).select(columns))
    }

    pub(crate) fn remember_result(
        &mut self,
        key_hash: &str,
        request_hash: &str,
        record: Uuid,
        now: Timestamp,
    ) -> Result<()> {
        let row = (
            idempotency_keys::key_hash.eq(key_hash),
            idempotency_keys::request_hash.eq(request_hash),
            idempotency_keys::record_id.eq(record.raw()),
            idempotency_keys::created_at.eq(now.raw()),
        );
        self.execute(insert_into(idempotency_keys::table).values(row))
    }
}
