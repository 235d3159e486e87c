//! Times a server from outside: ours on each engine, and any other that has this API.
#![allow(clippy::unwrap_used)]

mod adapters;
mod agents;
mod deliverables;
mod figures;
mod growth;
mod limit;
mod requests;
mod runs;
mod scale;
mod servers;
mod talk;
mod workers;
mod workspaces;

use clap::Parser;
use paperclip_testkit::Engine;

use crate::figures::Table;
use crate::servers::{Ours, Peer, Server};

#[derive(Parser)]
#[command(bin_name = "just bench")]
struct Args {
    /// Engines and workloads to pick, such as `sqlite wake`
    words: Vec<String>,

    /// Also time the server at this address, and say how many times better ours is
    #[arg(long, value_name = "URL")]
    peer: Option<String>,

    /// Its board token, if it needs one
    #[arg(long, value_name = "TOKEN", requires = "peer")]
    peer_token: Option<String>,

    /// A shell command that starts it, without which its restart and its memory are not measured
    #[arg(long, value_name = "COMMAND", requires = "peer")]
    peer_command: Option<String>,

    /// Start agents outside the sandbox, except in the workload that times it
    #[arg(long)]
    no_sandbox: bool,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

enum Workload {
    /// It needs nothing but a server's address.
    Portable(fn(&mut dyn Server)),
    Own(fn(&mut Ours)),
}

const WORKLOADS: &[(&str, Workload)] = &[
    ("footprint", Workload::Portable(servers::footprint)),
    ("wake", Workload::Portable(agents::wake)),
    ("cascade", Workload::Portable(agents::cascade)),
    ("requests", Workload::Portable(requests::throughput)),
    ("org", Workload::Portable(requests::org)),
    ("economy", Workload::Portable(adapters::economy)),
    ("limit", Workload::Own(limit::bare_costs)),
    ("runs", Workload::Own(runs::throughput)),
    ("live", Workload::Own(runs::thousand_live)),
    ("held", Workload::Own(runs::beside_held)),
    ("overload", Workload::Own(requests::overload)),
    ("neighbours", Workload::Own(requests::neighbours)),
    ("adapters", Workload::Own(adapters::overhead)),
    ("sandbox", Workload::Own(workers::sandbox)),
    ("remote", Workload::Own(workers::over_http)),
    ("idle", Workload::Own(workers::thousand_idle)),
    ("files", Workload::Own(workspaces::large_repository)),
    ("diff", Workload::Own(workspaces::diff_page)),
    ("flood", Workload::Own(adapters::flood)),
    ("import", Workload::Own(requests::import)),
    ("scale", Workload::Own(scale::large_company)),
    ("growth", Workload::Own(growth::hundredfold)),
    ("search", Workload::Own(deliverables::search)),
    ("upload", Workload::Own(deliverables::large_file)),
    ("digest", Workload::Own(deliverables::digest)),
    ("routines", Workload::Own(talk::routines)),
    ("chat", Workload::Own(talk::first_word)),
];

const ENGINES: &[(&str, Engine)] = &[("sqlite", Engine::Sqlite), ("postgres", Engine::Postgres)];

/// Those that are named, or all if none is.
fn picked<T>(
    all: &'static [(&str, T)],
    words: &[String],
) -> impl Iterator<Item = &'static (&'static str, T)> {
    let named = |(name, _): &(&str, T)| words.iter().any(|word| word == name);
    all.iter().filter(move |one| named(one) || !all.iter().any(named))
}

fn main() {
    paperclip_runner::become_launcher_if_asked();
    if std::env::var_os("PAPERCLIP_RUN_ID").is_some() {
        return agents::act();
    }
    let args = Args::parse();
    if !cfg!(target_os = "linux") {
        eprintln!("The benchmarks need Linux, since they read memory and processor time from /proc.");
        std::process::exit(2);
    }
    agents::NO_SANDBOX.store(args.no_sandbox, std::sync::atomic::Ordering::Relaxed);
    let known = || WORKLOADS.iter().map(|(name, _)| *name).chain(ENGINES.iter().map(|(name, _)| *name));
    if let Some(word) = args.words.iter().find(|word| known().all(|name| name != *word)) {
        eprintln!("`{word}` is not one of: {}.", known().collect::<Vec<_>>().join(", "));
        std::process::exit(2);
    }
    let mut table = Table::default();
    for (column, engine) in picked(ENGINES, &args.words) {
        for (_, workload) in picked(WORKLOADS, &args.words) {
            let Some(mut ours) = Ours::start(*engine) else { break };
            match workload {
                Workload::Portable(workload) => workload(&mut ours),
                Workload::Own(workload) => workload(&mut ours),
            }
            table.collect(column);
        }
    }
    // Last, so that it takes no time from ours.
    if let Some(url) = args.peer {
        let mut peer = Peer::start(&url, args.peer_token, args.peer_command);
        for (_, workload) in picked(WORKLOADS, &args.words) {
            if let Workload::Portable(workload) = workload {
                workload(&mut peer);
                table.collect(figures::PEER);
            }
        }
    }
    println!("{table}");
}
