//! Each fault, and how soon work must go on after it.

use std::io::Write;
use std::time::{Duration, Instant};

use paperclip_testkit::{Company, Engine, is_alive, json, until};
use rustix::process::Signal;

use crate::ledger::{Entry, Started};
use crate::site::{Kind, LEASE, Site};

const RESUMES_WITHIN: Duration = LEASE.saturating_add(Duration::from_secs(5));

fn is_running(run: &Started) -> bool {
    run.pids.iter().any(|pid| is_alive(&pid.to_string()))
}

/// The workers' runs that have a process.
fn live(site: &Site) -> Vec<Started> {
    site.ledger.starts().into_iter().filter(|run| run.is_leaf && is_running(run)).collect()
}

/// Stalls the agents of a machine of this kind, so that a fault is sure to fall in the middle of some runs.
fn pin_down(site: &Site, kind: Kind) -> (&'static str, Vec<Started>) {
    let names = || site.machines.iter().filter(|machine| machine.kind == kind).map(|machine| machine.name);
    until("a run is stalled", || {
        names().for_each(|name| std::fs::write(site.ledger.stall(name), "").unwrap());
        let (entries, live) = (site.ledger.entries(), live(site));
        let is_stalled = |one: &&Started| {
            entries.iter().any(|entry| matches!(entry, Entry::Stalled { run } if *run == one.run))
        };
        let stalled =
            live.iter().filter(is_stalled).find_map(|run| names().find(|&name| name == run.machine))?;
        names().filter(|&name| name != stalled).for_each(|name| lift_stall(site, name));
        Some((stalled, live.into_iter().filter(|run| run.machine == stalled).collect()))
    })
}

fn lift_stall(site: &Site, machine: &str) {
    std::fs::remove_file(site.ledger.stall(machine)).unwrap();
}

/// Waits until the task of each of these runs has a later run, or has closed without needing one.
fn resumes(site: &Site, fault: &str, since: Instant, hit: &[Started]) {
    assert!(!hit.is_empty(), "{fault} hit no run");
    let board = site.machines[0].board();
    for old in hit {
        let is_taken_up = || {
            let latest = site.ledger.starts().into_iter().rfind(|run| run.task == old.task);
            latest.is_some_and(|run| run.run != old.run)
        };
        let is_done = || board.try_get(&format!("/issues/{}", old.task)).body["status"] == "done";
        until(&format!("work resumes after {fault}"), || (is_taken_up() || is_done()).then_some(()));
    }
    let took = since.elapsed();
    println!("  {fault}, under {} runs: work resumed after {took:.1?}", hit.len());
    assert!(took <= RESUMES_WITHIN, "that is more than a lease and five seconds");
}

fn end_by_themselves(hit: &[Started]) {
    until("the agents' processes are gone", || (!hit.iter().any(is_running)).then_some(()));
}

fn named(kind: Kind) -> &'static str {
    match kind {
        Kind::Server => "a server",
        Kind::DatabaseWorker => "a worker with the database",
        Kind::TokenWorker => "a worker with a token",
    }
}

fn kill(site: &mut Site, kind: Kind) {
    let ((name, hit), since, server) = (pin_down(site, kind), Instant::now(), kind == Kind::Server);
    site.machine(name).kill();
    end_by_themselves(&hit);
    lift_stall(site, name);
    // Workers' agents have no other server to turn to. A worker stays down, so that the others take its work.
    server.then(|| site.machine(name).start());
    resumes(site, &format!("kill -9 of {}", named(kind)), since, &hit);
    (!server).then(|| site.machine(name).start());
}

/// Its agents go on, and try to write once others have been given their tasks.
fn freeze(site: &mut Site, kind: Kind) {
    let (name, hit) = pin_down(site, kind);
    let (since, machine) =
        (Instant::now(), site.machines.iter().find(|machine| machine.name == name).unwrap());
    match site.database.engine() {
        Engine::Postgres => machine.signal(Signal::STOP),
        // Nothing can take SQLite's lock from a process that froze with it.
        Engine::Sqlite => site.database.while_locked("", || machine.signal(Signal::STOP)),
    }
    resumes(site, &format!("{} frozen", named(kind)), since, &hit);
    lift_stall(site, name);
    let is_fenced =
        |entry: &Entry| matches!(entry, Entry::Fenced { run } if hit.iter().any(|one| one.run == *run));
    until("a late write is refused", || site.ledger.entries().iter().any(is_fenced).then_some(()));
    machine.signal(Signal::CONT);
    end_by_themselves(&hit);
}

fn cut_off(site: &mut Site, kind: Kind) {
    let ((name, hit), since) = (pin_down(site, kind), Instant::now());
    site.machine(name).cut_off();
    end_by_themselves(&hit);
    resumes(site, &format!("{} cut off", named(kind)), since, &hit);
    lift_stall(site, name);
    site.machine(name).reconnect();
}

fn some_live(site: &Site) -> Vec<Started> {
    until("runs are live", || Some(live(site)).filter(|live| !live.is_empty()))
}

fn crash_postgres(site: &mut Site) {
    let hit = some_live(site);
    site.cluster.as_mut().unwrap().crash();
    resumes(site, "a crash of PostgreSQL", Instant::now(), &hit);
}

/// For as long as it takes every lease to run out.
fn fill_disk(site: &Site, co: &Company) {
    let (hit, filler) = (some_live(site), site.database.folder().join("filler"));
    // An empty journal has to grow with the next write.
    until("the journal is empty", || {
        (site.database.sql("PRAGMA wal_checkpoint(TRUNCATE)").ok()? == ["0"]).then_some(())
    });
    let mut file = std::fs::File::create(&filler).unwrap();
    while file.write_all(&[0; 1 << 16]).is_ok() {}
    until("the health check fails", || (co.board.try_get("/health").status == 503).then_some(()));
    until("a write is refused", || {
        (co.board.patch(&co.path, json!({"description": "Full ".repeat(10_000)})).status == 503).then_some(())
    });
    co.board.get(&co.path);
    until("the workers have ended their runs", || live(site).is_empty().then_some(()));
    drop(file);
    std::fs::remove_file(filler).unwrap();
    resumes(site, "a full disk", Instant::now(), &hit);
}

/// A task has three attempts, and faults that followed its retries around would rightly use them up.
fn let_retries_end(site: &Site) {
    let retries = "(SELECT failures FROM wakeups UNION ALL SELECT failures FROM runs WHERE finished_at IS NULL) \
        AS unfinished WHERE failures > 0";
    until("the retries have ended", || (site.database.count(retries) == 0).then_some(()));
}

pub fn each_in_turn(site: &mut Site, co: &Company) {
    let engine = site.database.engine();
    let mut strike = |fault: &dyn Fn(&mut Site)| {
        fault(site);
        let_retries_end(site);
    };
    strike(&|site| kill(site, Kind::Server));
    for kind in [Kind::DatabaseWorker, Kind::TokenWorker] {
        strike(&|site| kill(site, kind));
        strike(&|site| freeze(site, kind));
    }
    strike(&|site| cut_off(site, Kind::TokenWorker));
    match engine {
        Engine::Postgres => {
            strike(&|site| cut_off(site, Kind::DatabaseWorker));
            strike(&crash_postgres);
        }
        Engine::Sqlite => strike(&|site| fill_disk(site, co)),
    }
}
