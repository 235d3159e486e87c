//! Bytes of any size. Each chunk is a transaction of its own, so a large blob holds up no other write.

use std::ops::Range;

use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{Blob, BlobId, CompanyId, Refusal};

use crate::engine::{Db, Saved};
use crate::{Caller, Reader, Result, Store, Writer};

impl Store {
    pub fn new_blob(&self) -> BlobId {
        BlobId(self.time.new_id())
    }

    /// For a blob that the caller has just stored, or whose record it has been shown. None past its end.
    pub async fn chunk(&self, id: BlobId, number: u32) -> Result<Option<Vec<u8>>> {
        self.read(Caller::SYSTEM, move |reader| reader.db.chunk(id, number)).await
    }

    /// Deletes a blob, unless a record names it.
    pub async fn discard(&self, id: BlobId) -> Result<()> {
        while self.write(Caller::SYSTEM, move |writer| writer.db.wear_down(id)).await? > 0 {}
        Ok(())
    }
}

impl Reader<'_> {
    /// None past its end.
    pub fn chunk(&mut self, holder: RunRef, id: BlobId, number: u32) -> Result<Option<Vec<u8>>> {
        let company = self.holding(holder)?.company;
        self.db
            .blob(id)?
            .filter(|blob| blob.company_id == company)
            .ok_or_else(|| Refusal::not_found("blob"))?;
        self.db.chunk(id, number)
    }
}

impl Writer<'_> {
    pub fn put_chunk(&mut self, holder: RunRef, id: BlobId, number: u32, bytes: Vec<u8>) -> Result<()> {
        let company = self.holding(holder)?.company;
        self.add_chunk(company, id, number, bytes)
    }

    /// For an upload, which is checked before its first chunk and after its last.
    pub fn put_upload_chunk(
        &mut self,
        company: CompanyId,
        id: BlobId,
        number: u32,
        bytes: Vec<u8>,
    ) -> Result<()> {
        self.visible_company(company)?;
        self.add_chunk(company, id, number, bytes)
    }

    fn add_chunk(&mut self, company_id: CompanyId, id: BlobId, number: u32, bytes: Vec<u8>) -> Result<()> {
        if bytes.len() > Blob::CHUNK_BYTES || number >= Blob::MAX_CHUNKS {
            let message = "At most 1 GiB can be saved at once. Leave the largest files out.";
            return Err(Refusal::invalid("limit_exceeded", message).into());
        }
        match self.db.blob(id)? {
            None => Blob { id, company_id, is_kept: false, created_at: self.now() }.insert(self.db)?,
            Some(blob) if blob.company_id == company_id && !blob.is_kept => {}
            Some(_) => return Err(Refusal::conflict("blob_exists", "This blob is finished.").into()),
        }
        self.db.insert_chunk(id, number, bytes)
    }
}

impl Db {
    /// These parts of a blob, end to end. Given in order, they cost one read of each chunk that they touch.
    pub(crate) fn read_parts(&mut self, id: BlobId, parts: &[Range<usize>]) -> Result<Vec<u8>> {
        let (mut bytes, mut loaded) = (Vec::new(), (usize::MAX, Vec::new()));
        for part in parts {
            for number in part.start / Blob::CHUNK_BYTES..part.end.div_ceil(Blob::CHUNK_BYTES) {
                if loaded.0 != number {
                    let Some(chunk) = self.chunk(id, number.try_into().unwrap_or(u32::MAX))? else { break };
                    loaded = (number, chunk);
                }
                let (offset, chunk) = (number * Blob::CHUNK_BYTES, &loaded.1);
                let within = part.start.saturating_sub(offset)..(part.end - offset).min(chunk.len());
                bytes.extend_from_slice(chunk.get(within).unwrap_or_default());
            }
        }
        Ok(bytes)
    }
}
