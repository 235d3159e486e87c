//! `paperclip-server`: the API and the pages, with a built-in worker for the `default` pool.

mod board_token;
mod instance;
mod upkeep;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use paperclip_core::control::DEFAULT_POOL;
use paperclip_demo::Demo;
use paperclip_runner::{Logging, WorkerOptions, allow_many_open_files, server_url, shutdown_signal};
use paperclip_store::{BackupSchedule, Location, Retention};

use crate::instance::Instance;

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true)]
struct Args {
    /// The address to listen on
    #[arg(long, env = "PAPERCLIP_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:3100")]
    listen: String,

    /// Where people reach this server, for sign-in links and the links in webhooks [default: the address that it listens on]
    #[arg(long, env = "PAPERCLIP_PUBLIC_URL", value_name = "URL", value_parser = server_url)]
    public_url: Option<String>,

    /// Serve Prometheus metrics at /metrics on this address, to anybody who can reach it
    #[arg(long, env = "PAPERCLIP_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,

    /// Run no agents here; leave them to paperclip-worker
    #[arg(long, env = "PAPERCLIP_NO_WORKER", value_parser = clap::builder::BoolishValueParser::new())]
    no_worker: bool,

    #[command(flatten)]
    location: Location,

    #[command(flatten)]
    worker: WorkerOptions,

    #[command(flatten)]
    retention: Retention,
    #[command(flatten)]
    backups: BackupSchedule,

    #[command(flatten)]
    logging: Logging,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a throw-away company of scripted agents audit a source tree
    Demo(paperclip_demo::Args),
    /// Copy the SQLite database to a new file, while the server runs
    Backup(upkeep::FileArgs),
    /// Replace everything in the SQLite database with a backup, while the server runs
    Restore(upkeep::FileArgs),
    /// Copy the SQLite database into an empty PostgreSQL database, and compare every row
    CopyToPostgres(upkeep::CopyArgs),
    /// One run of one of the demo's agents
    #[command(hide = true)]
    DemoAgent { tree: std::path::PathBuf, copy: Option<std::path::PathBuf> },
}

#[tokio::main]
async fn serve(args: Args) -> Result<()> {
    allow_many_open_files();
    let listener = instance::listen(&args.listen, "--listen").await?;
    let metrics = match &args.metrics_listen {
        Some(address) => Some(instance::listen(address, "--metrics-listen").await?),
        None => None,
    };
    let token = board_token::find_or_make(&args.location)?;
    let url = instance::own_url(&listener)?;
    let (store, machine) =
        tokio::join!(args.location.open(), instance::machine(&args.worker, &url, &args.location));
    let store = store?.with_board_token(&token.secret);
    let pools = if args.no_worker { Vec::new() } else { vec![DEFAULT_POOL.to_owned()] };
    let public_url = args.public_url.unwrap_or_else(|| url.clone());
    let instance = Instance { listener, public_url, store: store.clone(), pools, machine: machine? };
    let shutdown = shutdown_signal()?;
    let log = args.logging;
    log.say(format_args!("Paperclip is listening on {url}"));
    // Anything but a terminal is a log, and the token stays out of logs.
    if std::io::stderr().is_terminal() {
        eprintln!("\n  Sign in: {}\n", paperclip_web::sign_in_link(&instance.public_url, &token.secret));
    } else {
        log.say(format_args!("Sign in at {}/login with the board's token.", instance.public_url));
    }
    if token.is_short() {
        tracing::warn!("The board's token is short enough to guess. Make one with `openssl rand -hex 32`.");
    }
    let database = args.location.database()?;
    log.say(format_args!("The database is {database}."));
    match args.backups.folder(&database) {
        Some(folder) => log.say(format_args!("Backups go to {}.", folder.display())),
        None => log.say(format_args!("This server takes no backups of it.")),
    }
    if let Some(file) = token.file {
        log.say(format_args!("The board's token is in {}.", file.display()));
    }
    if let Some(listener) = metrics {
        log.say(format_args!("Metrics are at http://{}/metrics", listener.local_addr()?));
        tokio::spawn(paperclip_api::serve_metrics(listener, store.clone(), shutdown.clone()));
    }
    tokio::select! {
        served = instance.run(shutdown) => served,
        never = store.prune_forever(args.retention) => match never {},
        never = args.backups.follow_forever(database) => match never {},
    }
}

#[tokio::main]
async fn demonstrate(args: &paperclip_demo::Args, options: &WorkerOptions) -> Result<()> {
    let demo = Demo::set_up(args).await?;
    let listener = instance::listen("127.0.0.1:0", "--listen").await?;
    let url = instance::own_url(&listener)?;
    let machine = instance::machine(options, &url, &demo.location).await?;
    let (store, pools) = (demo.store.clone(), vec![DEFAULT_POOL.to_owned()]);
    let shutdown = shutdown_signal()?;
    let instance = Instance { listener, public_url: url.clone(), store, pools, machine };
    let serving = tokio::spawn(instance.run(shutdown.clone()));
    let outcome = shutdown.run_until_cancelled(demo.preside(&url)).await;
    shutdown.cancel();
    serving.await??;
    outcome.context("The demo was interrupted.")?
}

fn main() -> ExitCode {
    paperclip_runner::become_launcher_if_asked();
    paperclip_files::become_pdf_reader_if_asked();
    let args = Args::parse();
    let log = args.logging;
    log.start(if args.command.is_none() { Logging::SERVICE } else { "warn" });
    let outcome = match &args.command {
        None => serve(args),
        Some(Command::Demo(demo)) => demonstrate(demo, &args.worker),
        Some(Command::Backup(args)) => upkeep::back_up(args),
        Some(Command::Restore(args)) => upkeep::restore(args),
        Some(Command::CopyToPostgres(args)) => upkeep::copy_to_postgres(args),
        Some(Command::DemoAgent { tree, copy }) => paperclip_demo::act(tree, copy.as_deref()),
    };
    log.conclude("paperclip-server", outcome)
}
