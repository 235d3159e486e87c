//! What the machine takes for the two things that no tuning of ours can spare.

use std::process::{Command, Stdio};

use diesel::connection::SimpleConnection;
use diesel::{Connection, SqliteConnection};
use paperclip_store::Database;

use crate::figures::{report_median, time};
use crate::servers::Ours;

const INSERT: &str = "INSERT INTO bare VALUES ('A row')";

pub fn bare_costs(ours: &mut Ours) {
    ours.database.sql("CREATE TABLE bare (words TEXT)").unwrap();
    let report_commit =
        |commit: &mut dyn FnMut()| report_median("a bare commit of one row", 1001, |_| time(&mut *commit));
    match &ours.database.database {
        Database::Sqlite(file) => {
            let mut connection = SqliteConnection::establish(file.to_str().unwrap()).unwrap();
            connection.batch_execute("PRAGMA busy_timeout = 10000; PRAGMA synchronous = FULL").unwrap();
            report_commit(&mut || connection.batch_execute(INSERT).unwrap());
        }
        Database::Postgres(url) => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let (client, socket) =
                runtime.block_on(tokio_postgres::connect(url, tokio_postgres::NoTls)).unwrap();
            runtime.spawn(socket);
            let ask = |statement| runtime.block_on(client.batch_execute(statement)).unwrap();
            report_commit(&mut || ask(INSERT));
            report_median("a bare round trip", 1001, |_| time(|| ask("SELECT 1")));
        }
    }
    let run = |command: &mut Command| command.env_clear().stdout(Stdio::null()).status().unwrap();
    report_median("a bare start and end of /bin/true", 501, |_| time(|| run(&mut Command::new("/bin/true"))));
    let agent = std::env::current_exe().unwrap();
    report_median("the same, of this agent", 201, |_| time(|| run(Command::new(&agent).arg("--help"))));
}
