//! Serves the pages, for the browser's tests, on a clock that stands still. It starts on Thursday 10 January 2030.
//!
//! Each line of input is a number of seconds to let pass, and is answered once what fell due has been done.

use std::error::Error;
use std::time::Duration;

use paperclip_testkit::{Engine, TestDatabase, TestServer};
use paperclip_web::Site;

fn main() -> Result<(), Box<dyn Error>> {
    let database = TestDatabase::new(Engine::Sqlite).ok_or("there is no database")?;
    let server = TestServer::with_pages(database, |store, url| {
        let tester = paperclip_protocol::test_by_the_records;
        Site { store, public_url: url.to_owned(), demo: None, tester, shutdown: Default::default() }
            .into_router()
    });
    eprintln!("Paperclip is listening on {}", server.url);
    for line in std::io::stdin().lines() {
        server.advance(Duration::from_secs(line?.trim().parse()?));
        println!("{}", String::from(server.store.now()));
    }
    Ok(())
}
