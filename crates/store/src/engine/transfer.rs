//! Copying a SQLite database into PostgreSQL.
//!
//! Rows travel as JSON arrays, and the columns come from PostgreSQL's catalog, so a new table needs no code here.

use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::sql_types::{BigInt, Text};
use diesel::{Connection as _, RunQueryDsl, SqliteConnection, sql_query};

use super::backup;
use super::postgres::{self, PgConnection};
use crate::{Error, Result};

/// A batch is sent once its rows hold this much.
const BATCH_BYTES: usize = 4 * 1024 * 1024;

struct Column {
    name: String,
    /// As PostgreSQL calls it.
    kind: String,
}

impl Column {
    /// Its value in SQLite, in a form that JSON can hold.
    fn leaving(&self) -> String {
        let name = &self.name;
        if self.kind == "bytea" { format!("lower(hex(\"{name}\"))") } else { format!("\"{name}\"") }
    }

    /// Its value, from this place of a staged row.
    fn arriving(&self, place: usize) -> String {
        match self.kind.as_str() {
            "timestamptz" => format!(
                "to_timestamp((cells->>{place})::bigint / 1000000) + (cells->>{place})::bigint % 1000000 * interval '1 microsecond'"
            ),
            "bytea" => format!("decode(cells->>{place}, 'hex')"),
            kind => format!("(cells->>{place})::{kind}"),
        }
    }

    /// Its stored value and what was sent for it, in forms that are equal if nothing was lost.
    fn compared(&self, place: usize) -> (String, String) {
        let (name, sent) = (&self.name, format!("(cells->>{place})"));
        match self.kind.as_str() {
            "timestamptz" => (format!("(extract(epoch FROM \"{name}\") * 1000000)::bigint::text"), sent),
            "bool" => (format!("\"{name}\"::int::text"), sent),
            "bytea" => (format!("encode(\"{name}\", 'hex')"), sent),
            "jsonb" => (format!("\"{name}\""), format!("{sent}::jsonb")),
            _ => (format!("\"{name}\"::text"), sent),
        }
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn names(columns: &[Column]) -> String {
    list(columns.iter().map(|column| format!("\"{}\"", column.name)))
}

fn columns(target: &mut PgConnection, table: &str) -> Result<Vec<Column>> {
    let query = format!(
        "SELECT attname::text, typname::text FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
         WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"
    );
    let found: Vec<(String, String)> = sql::<(Text, Text)>(&query).load(target)?;
    Ok(found.into_iter().map(|(name, kind)| Column { name, kind }).collect())
}

fn stage(
    source: &mut SqliteConnection,
    target: &mut PgConnection,
    table: &str,
    columns: &[Column],
) -> Result<()> {
    let mut send = |batch: &mut Vec<String>| {
        let insert = sql_query("INSERT INTO staged SELECT jsonb_array_elements($1::jsonb)");
        insert.bind::<Text, _>(format!("[{}]", list(batch.drain(..)))).execute(target)
    };
    let query = format!("SELECT json_array({}) FROM \"{table}\"", list(columns.iter().map(Column::leaving)));
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for row in sql::<Text>(&query).load_iter::<String, _>(source)? {
        let row = row?;
        bytes += row.len();
        batch.push(row);
        if bytes >= BATCH_BYTES {
            send(&mut batch)?;
            bytes = 0;
        }
    }
    Ok(send(&mut batch).map(drop)?)
}

/// Returns how many rows it has copied and compared.
fn copy_table(source: &mut SqliteConnection, target: &mut PgConnection, table: &str) -> Result<i64> {
    let columns = columns(target, table)?;
    stage(source, target, table, &columns)?;
    // One statement, because a row may refer to a later one of its own table.
    let values = list(columns.iter().enumerate().map(|(place, column)| column.arriving(place)));
    target.batch_execute(&format!(
        "INSERT INTO \"{table}\" ({}) SELECT {values} FROM staged",
        names(&columns)
    ))?;

    let (stored, sent): (Vec<_>, Vec<_>) =
        columns.iter().enumerate().map(|(place, column)| column.compared(place)).unzip();
    let same = format!(
        "SELECT count(*) FROM (SELECT {} FROM \"{table}\" INTERSECT ALL SELECT {} FROM staged) AS same",
        list(stored),
        list(sent)
    );
    let same: i64 = sql::<BigInt>(&same).get_result(target)?;
    let rows: i64 = sql::<BigInt>(&format!("SELECT count(*) FROM \"{table}\"")).get_result(source)?;
    if same != rows {
        return Err(Error::Failed(format!("only {same} of its {rows} rows arrived unchanged")));
    }
    target.batch_execute("TRUNCATE staged")?;
    Ok(rows)
}

/// All or nothing, into an empty database. `copied` hears of each table and its number of rows.
pub fn copy_to_postgres(database: &Path, url: &str, mut copied: impl FnMut(&str, i64)) -> Result<()> {
    let mut source = backup::open_existing(database)?;
    let mut target = postgres::open_one(url)?;
    // The write lock keeps anything from changing between the first table and the last.
    source.immediate_transaction(|source| {
        let running = format!("SELECT count(*) FROM workers WHERE lease_expires_at > {}", chrono::Utc::now().timestamp_micros());
        if sql::<BigInt>(&running).get_result::<i64>(source)? > 0 {
            let message = "A server or a worker is still running, and its next changes would be left behind. Stop it first. If it has crashed, wait until its lease has lapsed.";
            return Err(Error::Setup(message.to_owned()));
        }
        target.transaction(|target| {
            target.batch_execute(&postgres::lock_instance())?;
            let used = "SELECT (SELECT count(*) FROM companies) + (SELECT count(*) FROM board_tokens) + (SELECT count(*) FROM worker_tokens)";
            if sql::<BigInt>(used).get_result::<i64>(target)? > 0 {
                return Err(Error::Setup("The PostgreSQL database is already in use. Name an empty one.".to_owned()));
            }
            target.batch_execute(
                "DELETE FROM workers; DELETE FROM idempotency_keys; CREATE TEMPORARY TABLE staged (cells jsonb) ON COMMIT DROP",
            )?;
            for table in backup::tables(source)? {
                let failed = |error: Error| {
                    let cause = error.cause();
                    Error::Setup(format!("The table {table} cannot be copied: {cause}. Nothing was changed. Correct that, and try again."))
                };
                copied(&table, copy_table(source, target, &table).map_err(failed)?);
            }
            Ok(target.batch_execute("SELECT setval(pg_get_serial_sequence('activity', 'seq'), max(seq)) FROM activity;
                 SELECT setval(pg_get_serial_sequence('search_entries', 'seq'), max(seq)) FROM search_entries")?)
        })
    })
}
