//! An empty database of a test's own.

use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::{Connection, RunQueryDsl, SqliteConnection};
use paperclip_store::Database;
use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};

use crate::Cluster;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    Postgres,
}

pub struct TestDatabase {
    pub database: Database,
    folder: TempDir,
    home: TempDir,
    /// The address of the server that holds it, and its name there.
    on_server: Option<(String, String)>,
}

/// By its real path, which is what programs report. On a Mac, the usual one leads through a link.
fn new_folder() -> TempDir {
    tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap()
}

impl TestDatabase {
    /// None if the engine is PostgreSQL and there is none.
    pub fn new(engine: Engine) -> Option<Self> {
        if engine == Engine::Sqlite {
            let folder = new_folder();
            return Some(Self {
                database: Database::Sqlite(folder.path().join("paperclip.db")),
                folder,
                home: new_folder(),
                on_server: None,
            });
        }
        std::env::var("TEST_DATABASE_URL")
            .ok()
            .or_else(|| Cluster::shared().map(Cluster::url))
            .map(Self::on_postgres)
    }

    pub fn on_postgres(server: String) -> Self {
        let name = format!("paperclip_test_{}", uuid::Uuid::now_v7().simple());
        query_postgres(&server, &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(&server).unwrap();
        url.set_path(&name);
        let [folder, home] = [(); 2].map(|()| new_folder());
        Self { database: Database::Postgres(url.into()), folder, home, on_server: Some((server, name)) }
    }

    pub fn engine(&self) -> Engine {
        if self.on_server.is_some() { Engine::Postgres } else { Engine::Sqlite }
    }

    /// The data folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A place for the rest of a test's files.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The flags that point a binary at it.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = vec!["--data-dir".to_owned(), self.folder().to_str().unwrap().to_owned()];
        if let Database::Postgres(url) = &self.database {
            flags.extend(["--database-url".to_owned(), url.clone()]);
        }
        flags
    }

    /// `rows` is what follows `FROM`.
    #[track_caller]
    pub fn count(&self, rows: &str) -> usize {
        self.sql(&format!("SELECT CAST(count(*) AS TEXT) FROM {rows}")).unwrap()[0].parse().unwrap()
    }

    /// Runs `work` while a transaction holds the locks that writers need: SQLite's one, or those of the companies that
    /// meet this condition.
    pub fn while_locked<T>(&self, companies: &str, work: impl FnOnce() -> T) -> T {
        match &self.database {
            Database::Sqlite(path) => {
                open_sqlite(path).immediate_transaction(|_| diesel::QueryResult::Ok(work())).unwrap()
            }
            Database::Postgres(url) => {
                let runtime = runtime();
                let client = runtime.block_on(connect(url)).unwrap();
                let lock = format!("BEGIN; SELECT FROM companies WHERE {companies} FOR NO KEY UPDATE");
                runtime.block_on(client.batch_execute(&lock)).unwrap();
                work()
            }
        }
    }

    /// Runs a statement as a person with an SQL shell would, and returns the first column of its rows.
    pub fn sql(&self, statement: &str) -> Result<Vec<String>, String> {
        match &self.database {
            Database::Postgres(url) => query_postgres(url, statement),
            Database::Sqlite(path) => {
                let rows =
                    diesel::dsl::sql::<diesel::sql_types::Text>(statement).load(&mut open_sqlite(path));
                rows.map_err(|error| error.to_string())
            }
        }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        if let Some((server, name)) = &self.on_server {
            query_postgres(server, &format!("DROP DATABASE {name} WITH (FORCE)")).ok();
        }
    }
}

fn open_sqlite(path: &Path) -> SqliteConnection {
    let mut connection = SqliteConnection::establish(path.to_str().unwrap()).unwrap();
    connection.batch_execute("PRAGMA busy_timeout = 10000; PRAGMA foreign_keys = ON").unwrap();
    connection
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

async fn connect(url: &str) -> Result<tokio_postgres::Client, String> {
    let (client, connection) =
        tokio_postgres::connect(url, NoTls).await.map_err(|error| format!("{error:?}"))?;
    tokio::spawn(connection);
    Ok(client)
}

fn query_postgres(url: &str, statement: &str) -> Result<Vec<String>, String> {
    runtime().block_on(async {
        let client = connect(url).await?;
        let messages = client.simple_query(statement).await.map_err(|error| format!("{error:?}"))?;
        let first_column = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        Ok(messages.into_iter().filter_map(first_column).collect())
    })
}
