use paperclip_core::control::imports::Slice;

use super::prelude::*;

impl Db {
    /// Each with the time of its latest slice.
    pub(crate) fn unfinished_imports(&mut self) -> Result<Vec<(Uuid, Timestamp)>> {
        let latest = sql::<crate::engine::sql_types::Moment>("MAX(created_at)");
        self.all(
            import_slices::table
                .group_by(import_slices::import_id)
                .select((import_slices::import_id, latest)),
        )
    }

    pub(crate) fn latest_import_slice(&mut self, import: Uuid) -> Result<Option<Slice>> {
        let own = import_slices::table.filter(import_slices::import_id.eq(import.raw()));
        self.first(own.select(Slice::COLUMNS).order(import_slices::id.desc()))
    }

    pub(crate) fn has_import_slices(&mut self, company: CompanyId) -> Result<bool> {
        Ok(self.count(import_slices::table.filter(import_slices::company_id.eq(company.raw())).count())? > 0)
    }

    pub(crate) fn delete_import_slice(&mut self, id: Uuid) -> Result<()> {
        self.execute(delete(import_slices::table.find(id.raw())))
    }

    pub(crate) fn delete_import_slices(&mut self, import: Uuid) -> Result<()> {
        self.execute(delete(import_slices::table.filter(import_slices::import_id.eq(import.raw()))))
    }

    /// Forgets the idempotency keys that have named this record since then.
    pub(crate) fn forget_results_since(&mut self, record: Uuid, since: Timestamp) -> Result<()> {
        use idempotency_keys::{created_at, record_id, table};
        self.execute(delete(table.filter(created_at.ge(since.raw()).and(record_id.eq(record.raw())))))
    }
}
