//! A bound on how much one read may load, for a list whose rows can each hold megabytes.

use super::{Connection, Db};
use crate::{Error, Result};

/// Smaller rows are free, since the number of rows is bounded in other ways.
const LARGE_ROW: usize = 4096;

/// The bytes that may still be loaded. By default there is no bound.
#[derive(Clone, Copy, Default)]
pub(super) struct Allowance(Option<usize>);

impl Allowance {
    pub(super) fn spend(&mut self, row_bytes: usize) -> Result<()> {
        if let Some(left) = self.0.as_mut().filter(|_| row_bytes >= LARGE_ROW) {
            *left = left.checked_sub(row_bytes).ok_or(Error::TooLarge)?;
        }
        Ok(())
    }
}

impl Db {
    /// From now on, loading more than this fails with [`Error::TooLarge`].
    pub(crate) fn allow(&mut self, bytes: Option<usize>) {
        self.allowance = Allowance(bytes);
        if let Connection::Postgres(session) = &mut self.connection {
            session.pipeline.allowance = self.allowance;
        }
    }
}
