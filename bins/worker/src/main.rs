//! `paperclip-worker`: runs the agents of the pools that it is given.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Parser;
use paperclip_core::control::DEFAULT_POOL;
use paperclip_dispatch::{Dispatch, sweep_forever};
use paperclip_runner::{
    DataFolders, HttpLink, Logging, Machine, SetupError, Worker, WorkerOptions, allow_many_open_files,
    server_url, shutdown_signal,
};
use paperclip_store::{Database, Location};

/// It has no flag, since any user of a machine can read a command line.
const TOKEN_VARIABLE: &str = "PAPERCLIP_WORKER_TOKEN";

#[derive(Parser)]
#[command(version, about)]
#[command(
    after_help = "With a token in PAPERCLIP_WORKER_TOKEN, it needs only --api-url. With none, it needs the server's database."
)]
struct Args {
    /// A pool to serve; repeat it, or separate names with commas [default: the token's pools, or else default]
    #[arg(long, env = "PAPERCLIP_POOL", value_name = "NAME", value_delimiter = ',')]
    pool: Vec<String>,

    /// Where this worker and its agents reach the server
    #[arg(long, env = "PAPERCLIP_API_URL", value_name = "URL", default_value = "http://127.0.0.1:3100")]
    #[arg(value_parser = server_url)]
    api_url: String,

    #[command(flatten)]
    location: Location,

    #[command(flatten)]
    options: WorkerOptions,

    #[command(flatten)]
    logging: Logging,
}

impl Args {
    fn pools(&self) -> Vec<String> {
        self.pool.iter().map(|pool| pool.trim().to_owned()).collect()
    }

    async fn machine(&self) -> Result<Machine, SetupError> {
        let own = self.location.data_dir().map_err(|error| SetupError(error.to_string()));
        Machine::prepare(
            &self.options,
            &self.api_url,
            DataFolders { own, default: Location::default_data_dir() },
        )
        .await
    }
}

async fn serve_with_token(args: &Args, token: &str) -> Result<()> {
    let (link, machine, shutdown) =
        (HttpLink::new(&args.api_url, token)?, args.machine().await?, shutdown_signal()?);
    let Some(pools) = shutdown.run_until_cancelled(Worker::enrol(&link, args.pools())).await.transpose()?
    else {
        return Ok(());
    };
    args.logging.say(format_args!("Serving the pools: {}", pools.join(", ")));
    args.logging.say(format_args!("The server is {}.", args.api_url));
    if link.is_exposed {
        tracing::warn!(
            "Others on the network can read this worker's token and its runs' secrets. Put the server behind https."
        );
    }
    Ok(Worker::new(Arc::new(link), pools, machine).run(shutdown).await?)
}

async fn serve_with_database(args: &Args) -> Result<()> {
    let database = args.location.database()?;
    if let Database::Sqlite(file) = &database {
        ensure!(
            file.exists(),
            "There is no database at {database}. Give the worker a token in {TOKEN_VARIABLE}, as the Workers page shows. Or start the server first, and give the worker its --data-dir or its DATABASE_URL."
        );
    }
    let (store, machine) = tokio::join!(args.location.open(), args.machine());
    let (store, machine, shutdown) = (store?, machine?, shutdown_signal()?);
    let pools = if args.pool.is_empty() { vec![DEFAULT_POOL.to_owned()] } else { args.pools() };
    args.logging.say(format_args!("Serving the pools: {}", pools.join(", ")));
    args.logging.say(format_args!("The database is {database}."));
    let worker = Worker::new(Arc::new(Dispatch::start(store.clone()).own_link()), pools, machine);
    tokio::spawn(Arc::clone(&worker).check_api_url());
    tokio::select! {
        never = sweep_forever(&store, worker.id()) => match never {},
        worked = Arc::clone(&worker).run(shutdown) => Ok(worked?),
    }
}

#[tokio::main]
async fn run(args: &Args) -> Result<()> {
    match std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty()) {
        Some(token) => serve_with_token(args, &token.to_string_lossy()).await,
        None => serve_with_database(args).await,
    }
}

fn main() -> ExitCode {
    paperclip_runner::become_launcher_if_asked();
    paperclip_files::become_pdf_reader_if_asked();
    let args = Args::parse();
    args.logging.start(Logging::SERVICE);
    allow_many_open_files();
    args.logging.conclude("paperclip-worker", run(&args))
}
