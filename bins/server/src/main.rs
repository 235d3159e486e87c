//! `paperclip-server`: the API and the pages, with a built-in worker for the `default` pool.

mod board_token;
mod demo;
mod instance;
mod upkeep;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use paperclip_core::control::DEFAULT_POOL;
use paperclip_runner::{WorkerOptions, log_to_stderr, shutdown_signal};
use paperclip_store::Location;

use crate::instance::Instance;

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true)]
struct Args {
    /// The address to listen on
    #[arg(long, env = "PAPERCLIP_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:3100")]
    listen: String,

    /// Where people reach this server, for sign-in links and the links in webhooks [default: the address that it listens on]
    #[arg(long, env = "PAPERCLIP_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,

    /// Run no agents here; leave them to paperclip-worker
    #[arg(long, env = "PAPERCLIP_NO_WORKER", value_parser = clap::builder::BoolishValueParser::new())]
    no_worker: bool,

    #[command(flatten)]
    location: Location,

    #[command(flatten)]
    worker: WorkerOptions,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a throw-away company of scripted agents audit a source tree
    Demo(demo::Args),
    /// Copy the SQLite database to a new file, while the server runs
    Backup(upkeep::FileArgs),
    /// Replace everything in the SQLite database with a backup, while the server runs
    Restore(upkeep::FileArgs),
    /// Copy the SQLite database into an empty PostgreSQL database, and compare every row
    CopyToPostgres(upkeep::CopyArgs),
    /// One run of one of the demo's agents
    #[command(hide = true)]
    DemoAgent { tree: std::path::PathBuf },
}

#[tokio::main]
async fn serve(args: Args) -> Result<()> {
    let listener = instance::listen(&args.listen).await?;
    let token = board_token::find_or_make(&args.location)?;
    let store = args.location.open().await?.with_board_token(&token.secret);
    let pools = if args.no_worker { Vec::new() } else { vec![DEFAULT_POOL.to_owned()] };
    let mut instance = Instance::new(listener, store, pools, &args.worker, &args.location)?;
    if let Some(url) = args.public_url {
        url.trim_end_matches('/').clone_into(&mut instance.public_url);
    }
    let shutdown = shutdown_signal()?;
    eprintln!("Paperclip is listening on {}", instance.url);
    // Anything but a terminal is a log, and the token stays out of logs.
    if std::io::stderr().is_terminal() {
        eprintln!("\n  Sign in: {}\n", paperclip_web::sign_in_link(&instance.public_url, &token.secret));
    } else {
        eprintln!("Sign in at {}/login with the board's token.", instance.public_url);
    }
    if let Some(file) = token.file {
        eprintln!("The board's token is in {}.", file.display());
    }
    instance.run(shutdown).await
}

fn main() -> ExitCode {
    log_to_stderr();
    let args = Args::parse();
    let outcome = match &args.command {
        None => serve(args),
        Some(Command::Demo(demo)) => demo::run(demo, &args.worker),
        Some(Command::Backup(args)) => upkeep::back_up(args),
        Some(Command::Restore(args)) => upkeep::restore(args),
        Some(Command::CopyToPostgres(args)) => upkeep::copy_to_postgres(args),
        Some(Command::DemoAgent { tree }) => demo::act(tree),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("paperclip-server: {error:#}");
    ExitCode::FAILURE
}
