//! Real servers, workers and agents on several machines, with faults, checked from outside. `.ci/chaos` starts it in
//! namespaces of its own, since it makes a network and mounts a disk.
#![allow(clippy::unwrap_used, clippy::panic)]

mod agent;
mod audit;
mod board;
mod cascade;
mod faults;
mod ledger;
mod machines;
mod papers;
mod routines;
mod site;

use paperclip_testkit::Engine;

const USAGE: &str = "usage: .ci/chaos [short] [machines] [postgres] [sqlite]";

fn main() {
    if std::env::var_os("PAPERCLIP_RUN_ID").is_some() {
        return agent::act();
    }
    let words: Vec<_> = std::env::args().skip(1).collect();
    let parts = ["machines", "postgres", "sqlite"];
    let named = |word: &str| words.iter().any(|named| named == word);
    if std::env::var_os("CHAOS_IS_ISOLATED").is_none()
        || words.iter().any(|word| word != "short" && !parts.contains(&word.as_str()))
    {
        eprintln!("{USAGE}");
        std::process::exit(2);
    }
    let wanted = |part| named(part) || !parts.into_iter().any(named);
    let rounds = if named("short") { 1 } else { 3 };
    site::lay_network();
    if wanted("machines") {
        machines::share_one_database();
    }
    if wanted("postgres") {
        cascade::run(Engine::Postgres, rounds);
    }
    if wanted("sqlite") {
        cascade::run(Engine::Sqlite, rounds);
    }
}
