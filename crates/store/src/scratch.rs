//! Databases of their own for large rehearsals, in which they hold nobody up.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use crate::engine::{Fate, Lane};
use crate::{Caller, Database, Error, Result, Store, Writer, aside, back_up};

const FILE: &str = "scratch.db";

fn no_folder(error: io::Error) -> Error {
    Error::Unavailable(format!("no folder for a rehearsal can be made: {error}"))
}

/// Copies the database into the data folder, which no run can read. The lock allows only one copy at a time.
fn copy_of(database: &Path) -> Result<(TempDir, File)> {
    let copies = database.with_file_name("rehearsals");
    let lock = fs::create_dir_all(&copies).and_then(|()| File::open(&copies)).map_err(no_folder)?;
    lock.try_lock().map_err(|_| Error::Busy)?;
    // A server that was killed may have left one.
    for left in fs::read_dir(&copies).map_err(no_folder)?.flatten() {
        fs::remove_dir_all(left.path()).map_err(no_folder)?;
    }
    let folder = tempfile::tempdir_in(copies).map_err(no_folder)?;
    back_up(database, &folder.path().join(FILE)).map_err(|error| Error::Unavailable(error.cause()))?;
    Ok((folder, lock))
}

impl Store {
    /// It has this store's time, secrets and board.
    async fn open_scratch(&self, folder: &TempDir) -> Result<Self> {
        let Self { time, vault, board_token_hash, .. } = self.clone();
        let opened = Self::open(Database::Sqlite(folder.path().join(FILE))).await?;
        Ok(Self { time, vault, board_token_hash, is_scratch: true, ..opened })
    }

    pub(crate) async fn rehearse_in_empty<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let data_folder = self.file.as_deref().and_then(Path::parent);
        let folder = data_folder.map_or_else(tempfile::tempdir, tempfile::tempdir_in).map_err(no_folder)?;
        self.open_scratch(&folder).await?.transact(Lane::Writes, Fate::Undo, Caller::BOARD, work).await
    }

    pub(crate) async fn rehearse_in_copy<T: Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let file = self.file.clone().ok_or(Error::TooLarge)?;
        let copy = aside(move || copy_of(&file)).await?;
        self.open_scratch(&copy.0).await?.transact(Lane::Writes, Fate::Undo, caller, work).await
    }
}
