//! Backing up a SQLite database on a schedule, and keeping the latest few.

use std::convert::Infallible;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Database, Error, Result, aside, back_up};

const LOOK_EVERY: Duration = Duration::from_secs(60);
/// So that a full disk is not filled again every minute.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct BackupSchedule {
    /// Hours between backups of the SQLite database, which go to the data folder's `backups`; 0 takes none
    #[arg(long, env = "PAPERCLIP_BACKUP_EVERY_HOURS", value_name = "N", default_value_t = 6)]
    pub backup_every_hours: u16,
    /// How many of those backups to keep
    #[arg(long, env = "PAPERCLIP_KEEP_BACKUPS", value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub keep_backups: u16,
}

/// A scheduled backup's name starts with its number, which keeps their order even if the clock goes back.
fn number_of(file: &Path) -> Option<u64> {
    let name = file.file_name()?.to_str()?.strip_prefix("scheduled-")?.strip_suffix(".db")?;
    name.split('-').next()?.parse().ok()
}

impl BackupSchedule {
    /// Where its backups go. None if it takes none.
    pub fn folder(self, database: &Database) -> Option<PathBuf> {
        match database {
            Database::Sqlite(file) if self.backup_every_hours > 0 => Some(file.with_file_name("backups")),
            _ => None,
        }
    }

    pub async fn follow_forever(self, database: Database) -> Infallible {
        let (Some(folder), Database::Sqlite(file)) = (self.folder(&database), database) else {
            return std::future::pending().await;
        };
        loop {
            let (file, folder) = (file.clone(), folder.clone());
            let outcome = aside(move || self.back_up_if_due(&file, &folder)).await;
            if let Err(error) = &outcome {
                tracing::error!("The scheduled backup failed, and is tried again in an hour. {error}");
            }
            tokio::time::sleep(if outcome.is_ok() { LOOK_EVERY } else { PAUSE_AFTER_FAILURE }).await;
        }
    }

    fn back_up_if_due(self, database: &Path, folder: &Path) -> Result<()> {
        let unusable =
            |error: io::Error| Error::Setup(format!("{} cannot be used: {error}.", folder.display()));
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
        // Several servers may share the folder.
        let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).map_err(unusable)?;
        let mut backups = tidy(folder).map_err(unusable)?;
        let newest =
            backups.last().map(|(_, file)| file.metadata()?.modified()).transpose().map_err(unusable)?;
        let age = newest.map(|made| made.elapsed().unwrap_or_else(|ahead| ahead.duration()));
        if age.is_some_and(|age| age < Duration::from_hours(self.backup_every_hours.into())) {
            return Ok(());
        }
        let number = backups.last().map_or(1, |(last, _)| last.saturating_add(1));
        let file =
            folder.join(format!("scheduled-{number:05}-{}.db", chrono::Utc::now().format("%Y%m%dT%H%MZ")));
        back_up(database, &file)?;
        backups.push((number, file));
        let mut outdated = backups.iter().rev().skip(self.keep_backups.into());
        outdated.try_for_each(|(_, file)| fs::remove_file(file)).map_err(unusable)
    }
}

/// Removes the drafts that a crash left, and returns the scheduled backups, oldest first.
fn tidy(folder: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let mut backups = Vec::new();
    for entry in fs::read_dir(folder)? {
        let file = entry?.path();
        let is_a_draft = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"));
        // A younger one may belong to a `backup` that somebody is running.
        if is_a_draft && file.metadata()?.modified()?.elapsed().is_ok_and(|idle| idle > PAUSE_AFTER_FAILURE) {
            fs::remove_file(&file)?;
        }
        backups.extend(number_of(&file).map(|number| (number, file)));
    }
    backups.sort();
    Ok(backups)
}
