use super::prelude::*;

impl Db {
    pub(crate) fn blob(&mut self, id: BlobId) -> Result<Option<Blob>> {
        self.first(blobs::table.find(id.raw()).select(Blob::COLUMNS))
    }

    pub(crate) fn chunk(&mut self, blob: BlobId, number: u32) -> Result<Option<Vec<u8>>> {
        self.first(blob_chunks::table.find((blob.raw(), number.raw())).select(blob_chunks::bytes))
    }

    /// Does nothing if it is there.
    pub(crate) fn insert_chunk(&mut self, blob: BlobId, number: u32, bytes: Vec<u8>) -> Result<()> {
        let row = (
            blob_chunks::blob_id.eq(blob.raw()),
            blob_chunks::number.eq(number.raw()),
            blob_chunks::bytes.eq(bytes),
        );
        self.execute(insert_into(blob_chunks::table).values(row).on_conflict_do_nothing())
    }

    /// Returns whether the company has it.
    pub(crate) fn keep_blob(&mut self, company: CompanyId, id: BlobId) -> Result<bool> {
        let own = blobs::table.find(id.raw()).filter(blobs::company_id.eq(company.raw()));
        Ok(self.execute_counting(update(own).set(blobs::is_kept.eq(true)))? > 0)
    }

    pub(crate) fn delete_blob(&mut self, id: BlobId) -> Result<()> {
        self.execute(delete(blobs::table.find(id.raw())))
    }

    /// Leaves it to be pruned next.
    pub(crate) fn release_blob(&mut self, id: BlobId) -> Result<()> {
        let long_ago = blobs::created_at.eq(Timestamp::from_micros(0).raw());
        self.execute(update(blobs::table.find(id.raw())).set((blobs::is_kept.eq(false), long_ago)))
    }

    /// Deletes a few chunks of a blob that no record names, or else the blob. Returns zero if there is none.
    pub(crate) fn wear_down(&mut self, id: BlobId) -> Result<usize> {
        const CHUNKS: i64 = 4;
        if self.blob(id)?.is_none_or(|blob| blob.is_kept) {
            return Ok(0);
        }
        let own = || blob_chunks::table.filter(blob_chunks::blob_id.eq(id.raw()));
        match self.first::<i64, _>(own().select(blob_chunks::number).order(blob_chunks::number.desc()))? {
            Some(last) if last >= CHUNKS => {
                self.execute(delete(own().filter(blob_chunks::number.gt(last - CHUNKS))))?
            }
            _ => self.delete_blob(id)?,
        }
        Ok(1)
    }

    pub(crate) fn prune_blobs(&mut self, before: Timestamp) -> Result<usize> {
        let forgotten = sql::<Bool>("NOT blobs.is_kept").and(blobs::created_at.lt(before.raw()));
        let old: Option<BlobId> = self.first(blobs::table.filter(forgotten).select(blobs::id))?;
        old.map_or(Ok(0), |blob| self.wear_down(blob))
    }
}
