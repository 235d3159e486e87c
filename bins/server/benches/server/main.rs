//! Times the real server from outside, on each engine. Words on the command line pick engines and workloads.
#![allow(clippy::unwrap_used)]

mod adapters;
mod agents;
mod requests;
mod scale;

use std::process::Command;
use std::time::{Duration, Instant};

use paperclip_testkit::*;

struct Bench {
    co: Company,
    server: Process,
    database: TestDatabase,
}

fn start(database: &TestDatabase) -> (Process, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-server"));
    command
        .args(database.flags())
        .args(["--listen", "127.0.0.1:0"])
        .env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN);
    let server = Process::start(&mut command);
    let url = server.greeting.rsplit(' ').next().unwrap().to_owned();
    (server, url)
}

fn report(figure: &str, value: f64, unit: &str) {
    println!("  {figure:<34}{value:>10.2} {unit}");
}

/// Reports the median of what `measure` returns.
fn report_median(figure: &str, rounds: usize, measure: impl FnMut(usize) -> Duration) {
    let mut times: Vec<_> = (0..rounds).map(measure).collect();
    times.sort();
    report(figure, times[rounds / 2].as_secs_f64() * 1000.0, "ms");
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn footprint(bench: &Bench) {
    report_median("start to first answer", 5, |_| {
        time(|| {
            let (_server, url) = start(&bench.database);
            Api::new(&url, None).get("/health")
        })
    });
    std::thread::sleep(Duration::from_secs(2));
    report_memory("idle memory (PSS)", bench, "smaps_rollup", "Pss:");
}

/// One line of one of the server's files in `/proc`.
fn report_memory(figure: &str, bench: &Bench, file: &str, label: &str) {
    let memory = std::fs::read_to_string(format!("/proc/{}/{file}", bench.server.id())).unwrap_or_default();
    let kibibytes = memory
        .lines()
        .find_map(|line| line.strip_prefix(label)?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    kibibytes.into_iter().for_each(|kibibytes| report(figure, kibibytes / 1024.0, "MiB"));
}

type Workload = fn(&Bench);

fn main() {
    if std::env::var_os("PAPERCLIP_RUN_ID").is_some() {
        return agents::act();
    }
    let workloads: &[(&str, Workload)] = &[
        ("footprint", footprint),
        ("wake", agents::wake),
        ("adapters", adapters::overhead),
        ("flood", adapters::flood),
        ("cascade", agents::cascade),
        ("requests", requests::throughput),
        ("org", requests::org),
        ("import", requests::import),
        ("scale", scale::large_company),
    ];
    let engines = [("sqlite", Engine::Sqlite), ("postgres", Engine::Postgres)];
    let named = |name: &str| std::env::args().any(|word| word == name);
    for (name, engine) in
        engines.iter().filter(|(name, _)| named(name) || !engines.iter().any(|(name, _)| named(name)))
    {
        println!("{name}");
        for (_, workload) in
            workloads.iter().filter(|(name, _)| named(name) || !workloads.iter().any(|(name, _)| named(name)))
        {
            let Some(database) = TestDatabase::new(*engine) else { break };
            let (server, url) = start(&database);
            workload(&Bench { co: Company::found(&url), server, database });
        }
    }
}
