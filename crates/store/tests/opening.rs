//! Opening a database: migrations, TLS, and connections that break. The commands are tested through the API.
#![allow(clippy::unwrap_used)]

use paperclip_store::{Database, Error, Store};
use paperclip_testkit::*;

fn open(database: &Database) -> Result<(), Error> {
    tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(async { Store::open(database.clone()).await?.ping().await })
}

fn several_processes_can_migrate_at_once(test: TestDatabase) {
    for opened in together(|| open(&test.database), || open(&test.database)) {
        opened.unwrap();
    }
    assert_eq!(
        test.sql("SELECT version FROM __diesel_schema_migrations ORDER BY 1").unwrap(),
        ["0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009"]
    );
}

fn a_database_from_a_newer_release_is_refused_untouched(test: TestDatabase) {
    open(&test.database).unwrap();
    test.sql("UPDATE __diesel_schema_migrations SET version = '9999' WHERE version = '0009'").unwrap();
    assert!(open(&test.database).unwrap_err().to_string().contains("newer release"));
    assert_eq!(
        test.sql("SELECT version FROM __diesel_schema_migrations ORDER BY 1").unwrap(),
        ["0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "9999"]
    );
}

#[test]
fn both_engines_have_the_same_columns_and_indexes() {
    let (Some(sqlite), Some(postgres)) =
        (TestDatabase::new(Engine::Sqlite), TestDatabase::new(Engine::Postgres))
    else {
        return;
    };
    let describe = |test: &TestDatabase, query| {
        open(&test.database).unwrap();
        // Each engine has its own kind of full-text index.
        std::collections::BTreeSet::from_iter(
            test.sql(query).unwrap().into_iter().filter(|name| !name.contains("search_index")),
        )
    };
    let of_sqlite = describe(
        &sqlite,
        "SELECT t.name || '.' || c.name || CASE c.\"notnull\" WHEN 1 THEN '' ELSE '?' END \
         FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE t.type = 'table' \
         UNION SELECT name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL",
    );
    let of_postgres = describe(
        &postgres,
        "SELECT table_name || '.' || column_name || CASE is_nullable WHEN 'NO' THEN '' ELSE '?' END \
         FROM information_schema.columns WHERE table_schema = 'public' \
         UNION SELECT indexname FROM pg_indexes WHERE schemaname = 'public' AND indexname NOT IN (SELECT conname FROM pg_constraint)",
    );
    assert!(of_sqlite.contains("agents.reports_to?") && of_sqlite.contains("one_live_run_per_issue"));
    assert_eq!(of_sqlite.symmetric_difference(&of_postgres).collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn tls_is_used_and_verified_as_the_url_asks() {
    let Some(cluster) = Cluster::shared() else { return };
    let connect = |host: &str, settings: &str| {
        open(&Database::Postgres(format!("postgres://postgres@{host}:{}/postgres?{settings}", cluster.port)))
            .map_err(|error| error.to_string())
    };
    let trusted = format!("sslmode=verify-full&sslrootcert={}", cluster.certificate.display());
    connect("127.0.0.1", "sslmode=require").unwrap();
    connect("localhost", &trusted).unwrap();
    assert!(connect("127.0.0.1", &trusted).unwrap_err().contains("not valid for name"));
    assert!(connect("localhost", "sslmode=verify-full").unwrap_err().contains("UnknownIssuer"));
    assert!(connect("localhost", "sslmode=maybe").unwrap_err().contains("verify-full"));
}

#[test]
fn the_settings_of_managed_services_work_or_are_refused_by_name() {
    let Some(cluster) = Cluster::shared() else { return };
    let database = TestDatabase::on_postgres(cluster.url());
    let name = database.sql("SELECT current_database()").unwrap().remove(0);
    database.sql(&format!("CREATE ROLE localhost LOGIN; ALTER DATABASE {name} OWNER TO localhost")).unwrap();
    let connect = |user: &str, settings: &str| {
        let url = format!("postgres://{user}@localhost:{}/{name}?{settings}", cluster.port);
        open(&Database::Postgres(url)).map_err(|error| error.to_string())
    };
    // This user can sign in only with the certificate.
    let (certificate, key) = (cluster.certificate.display(), cluster.certificate.with_extension("key"));
    connect("localhost", &format!("sslmode=require&sslcert={certificate}&sslkey={}", key.display())).unwrap();
    assert!(connect("localhost", "sslmode=require").unwrap_err().contains("client certificate"));
    connect("postgres", "schema=public&pgbouncer=false&connection_limit=1&sslmode=no-verify").unwrap();
    for (settings, named) in [
        ("pgbouncer=true", "pgbouncer="),
        ("schema=app", "schema=app"),
        ("sslcert=client.crt", "sslkey"),
        ("sslcert=client.crt&sslkey=client.key", "sslkey=client.key"),
        ("sslidentity=client.p12", "sslidentity"),
    ] {
        assert_says(&json!(connect("postgres", settings).unwrap_err()), named);
    }
}

#[test]
fn connections_that_postgresql_dropped_are_replaced() {
    let Some(database) = TestDatabase::new(Engine::Postgres) else { return };
    let co = TestServer::from(database);
    let exercise = || (0..12).for_each(|_| drop(co.board.reload("agents", &co.agent("Agent", None))));
    exercise();
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    assert!(
        !co.database.sql(&format!("SELECT pg_terminate_backend(pid, 5000) {others}")).unwrap().is_empty()
    );
    exercise();
}

on_both_engines!(several_processes_can_migrate_at_once, a_database_from_a_newer_release_is_refused_untouched,);
