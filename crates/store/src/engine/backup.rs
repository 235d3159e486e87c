//! Backing up a SQLite database and restoring it, while other processes use it.

use std::fs::File;
use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::sql_types::{BigInt, Text};
use diesel::{RunQueryDsl, SqliteConnection, sql_query};
use tempfile::NamedTempFile;

use super::sqlite;
use crate::{Error, Result};

/// In the order in which they were made, so each comes after those that it refers to. The search index follows
/// from `search_entries`.
pub(super) fn tables(connection: &mut SqliteConnection) -> Result<Vec<String>> {
    let ours = r"SELECT name FROM main.sqlite_schema
        WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE '\_\_%' ESCAPE '\' AND name NOT GLOB 'search_index*' ORDER BY rowid";
    Ok(sql::<Text>(ours).load(connection)?)
}

pub(super) fn open_existing(database: &Path) -> Result<SqliteConnection> {
    if !database.is_file() {
        let database = database.display();
        return Err(Error::Setup(format!(
            "There is no database {database}. Name its folder with --data-dir."
        )));
    }
    sqlite::open_writer(database)
}

fn run_on_file(connection: &mut SqliteConnection, statement: &str, file: &Path) -> Result<()> {
    let file =
        file.to_str().ok_or_else(|| Error::Setup(format!("{} is not UTF-8. Rename it.", file.display())))?;
    Ok(sql_query(statement).bind::<Text, _>(file).execute(connection).map(drop)?)
}

fn draft_beside(file: &Path) -> std::io::Result<NamedTempFile> {
    NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(file))
}

/// Writes a consistent copy to a new file, which appears whole and for its owner alone.
pub fn back_up(database: &Path, file: &Path) -> Result<()> {
    copy_to(&mut open_existing(database)?, file)
}

fn copy_to(connection: &mut SqliteConnection, file: &Path) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::Setup(format!(
            "{} cannot be written: {cause}. Name a new file in a folder that exists.",
            file.display()
        ))
    };
    if file.symlink_metadata().is_ok() {
        return Err(failed(&"it exists"));
    }
    let draft = draft_beside(file).map_err(|error| failed(&error))?;
    run_on_file(connection, "VACUUM INTO ?", draft.path()).map_err(|error| failed(&error.cause()))?;
    let keep = || {
        draft.as_file().sync_all()?;
        let folder = draft.path().parent().map(File::open).transpose()?;
        draft.persist_noclobber(file)?;
        folder.map_or(Ok(()), |folder| folder.sync_all())
    };
    keep().map_err(|error| failed(&error))
}

/// A task's folder and branch are named by its number, so no new task may get that of a discarded one.
const KEEP_COUNTERS: &str = "UPDATE backup.companies AS restored SET issue_counter = max(restored.issue_counter, \
    coalesce((SELECT live.issue_counter FROM main.companies AS live WHERE live.id = restored.id), 0))";

/// A backup that has been checked, and brought up to date in a copy of its own.
pub struct Backup(NamedTempFile);

impl Backup {
    /// The copy is made beside `database`.
    pub fn read(file: &Path, database: &Path) -> Result<Self> {
        let unfit = |cause: &dyn std::fmt::Display| {
            let file = file.display();
            Error::Setup(format!("{file} is not a sound backup: {cause}. Name a file that `backup` made."))
        };
        let mut journal = file.as_os_str().to_owned();
        journal.push("-wal");
        if std::fs::metadata(journal).is_ok_and(|journal| journal.len() > 0) {
            return Err(unfit(&"its latest changes are in the -wal file beside it"));
        }
        let mut copy = draft_beside(database).map_err(|error| unfit(&error))?;
        File::open(file)
            .and_then(|mut file| std::io::copy(&mut file, &mut copy))
            .map_err(|error| unfit(&error))?;
        let mut connection = sqlite::connect(copy.path(), "").map_err(|error| unfit(&error))?;
        let verdict: String = sql::<Text>("PRAGMA integrity_check(1)")
            .get_result(&mut connection)
            .map_err(|error| unfit(&error))?;
        if verdict != "ok" {
            return Err(unfit(&verdict));
        }
        if !tables(&mut connection)?.iter().any(|table| table == "approval_policies") {
            return Err(unfit(&"it holds no Paperclip database"));
        }
        sqlite::upgrade(&mut connection)?;
        Ok(Self(copy))
    }

    /// Replaces everything in one transaction, so a running server sees the old state or the new. What was there is
    /// first copied to `spare`.
    pub fn restore(self, database: &Path, spare: Option<&Path>) -> Result<()> {
        let mut connection = sqlite::open_writer(database)?;
        let mut reader = sqlite::open_writer(database)?;
        run_on_file(&mut connection, "ATTACH ? AS backup", self.0.path())?;
        // The backup's rows agree with each other, and checking each as it comes would take far longer.
        connection.batch_execute("PRAGMA foreign_keys = OFF")?;
        connection.immediate_transaction(|connection| {
            // Under the write lock, or what is written between the copy and the restore would be in neither.
if let Some(spare) = spare { copy_to(&mut reader, spare)?; }
connection.batch_execute(KEEP_COUNTERS)?;
let seen: i64 = sql::<BigInt>("SELECT coalesce(max(seq), 0) FROM main.activity").get_result(connection)?;
            for table in tables(connection)? {
                // The workers that are running go on, and any that held a run then must be found to have left.
                if table != "workers" {
                    connection.batch_execute(&format!("DELETE FROM main.\"{table}\""))?;
                }
                // This pragma leaves generated columns out.
                let columns = format!("SELECT group_concat('\"' || name || '\"') FROM pragma_table_info('{table}', 'main')");
                let columns: String = sql::<Text>(&columns).get_result(connection)?;
                let unless_running = if table == "workers" { "OR IGNORE" } else { "" };
                connection.batch_execute(&format!(
                    "INSERT {unless_running} INTO main.\"{table}\" ({columns}) SELECT {columns} FROM backup.\"{table}\""
                ))?;
            }
            // An open event stream waits for numbers above those that it has seen.
            Ok(connection.batch_execute(&format!(
                "UPDATE main.activity SET seq = {seen} WHERE seq < {seen} AND seq = (SELECT max(seq) FROM main.activity)"
            ))?)
        })
    }
}
