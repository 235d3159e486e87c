//! `backup`, `restore` and `copy-to-postgres`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use paperclip_store::{Backup, Database, Location};

#[derive(clap::Args)]
pub(crate) struct FileArgs {
    /// The backup
    file: PathBuf,

    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct CopyArgs {
    #[command(flatten)]
    location: Location,
}

const KEY: &str =
    "If it has secrets, they need the key in the data folder's secret-key, or in PAPERCLIP_SECRET_KEY.";

fn sqlite_file(location: &Location) -> Result<PathBuf> {
    match location.database()? {
        Database::Sqlite(file) => Ok(file),
        Database::Postgres(_) => {
            bail!("This is for SQLite. For PostgreSQL, use pg_dump and pg_restore, or unset DATABASE_URL.")
        }
    }
}

pub(crate) fn back_up(FileArgs { file, location }: &FileArgs) -> Result<()> {
    paperclip_store::back_up(&sqlite_file(location)?, file)?;
    eprintln!("Backed up to {}. {KEY} Keep that too, in another place.", file.display());
    Ok(())
}

/// Beside the database, and not yet taken.
fn spare_name(database: &Path) -> PathBuf {
    let mut names = (1..).map(|number| database.with_file_name(format!("before-restore-{number}.db")));
    names.find(|name| !name.exists()).unwrap_or_default()
}

pub(crate) fn restore(FileArgs { file, location }: &FileArgs) -> Result<()> {
    let database = sqlite_file(location)?;
    let backup = Backup::read(file, &database)?;
    let spare = database.exists().then(|| spare_name(&database));
    backup.restore(&database, spare.as_deref()).map_err(|error| {
    anyhow::anyhow!("{error} Nothing was replaced. If the database is damaged, stop the server and move paperclip.db* away first.")
})?;
    if let Some(spare) = spare {
        eprintln!("What was there is kept in {}.", spare.display());
    }
    eprintln!("Restored {}. {KEY}", file.display());
    Ok(())
}

pub(crate) fn copy_to_postgres(CopyArgs { location }: &CopyArgs) -> Result<()> {
    let Database::Postgres(url) = location.database()? else {
        bail!("Name the PostgreSQL database to copy to, in DATABASE_URL or with --database-url.");
    };
    let database = sqlite_file(&Location { database_url: None, ..location.clone() })?;
    paperclip_store::copy_to_postgres(&database, &url, |table, rows| eprintln!("{rows:>10} {table}"))?;
    eprintln!("Every row was copied and compared. Start the server with this DATABASE_URL. {KEY}");
    Ok(())
}
