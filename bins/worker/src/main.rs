//! `paperclip-worker`: runs the agents of the pools that it is given.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Parser;
use paperclip_runner::{Logging, Worker, WorkerOptions, allow_many_open_files, server_url, shutdown_signal};
use paperclip_store::{Database, Location};

#[derive(Parser)]
#[command(version, about)]
struct Args {
    /// A pool to serve; repeat it, or separate names with commas
    #[arg(
        long,
        env = "PAPERCLIP_POOL",
        value_name = "NAME",
        value_delimiter = ',',
        default_value = "default"
    )]
    pool: Vec<String>,

    /// Where this worker's agents reach the server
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

#[tokio::main]
async fn run(args: Args) -> Result<()> {
    let database = args.location.database()?;
    if let Database::Sqlite(file) = &database {
        ensure!(
            file.exists(),
            "There is no database at {database}. Start the server first, and give the worker its --data-dir or its DATABASE_URL."
        );
    }
    let store = args.location.open().await?;
    let shutdown = shutdown_signal()?;
    let pools: Vec<_> = args.pool.iter().map(|pool| pool.trim().to_owned()).collect();
    let worker = Worker::new(store, pools.clone(), &args.options, &args.api_url, &args.location)?;
    args.logging.say(format_args!("Serving the pools: {}", pools.join(", ")));
    args.logging.say(format_args!("The database is {database}."));
    tokio::spawn(Arc::clone(&worker).check_api_url());
    worker.run(shutdown).await;
    Ok(())
}

fn main() -> ExitCode {
    let args = Args::parse();
    args.logging.start(Logging::SERVICE);
    allow_many_open_files();
    args.logging.conclude("paperclip-worker", run(args))
}
