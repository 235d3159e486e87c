//! `paperclip-worker`: runs the agents of the pools that it is given.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use paperclip_runner::{Logging, Worker, WorkerOptions, allow_many_open_files, shutdown_signal};
use paperclip_store::Location;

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
    let has_scheme = args.api_url.starts_with("http://") || args.api_url.starts_with("https://");
    anyhow::ensure!(
        has_scheme,
        "--api-url must start with http:// or https://, as in http://127.0.0.1:3100."
    );
    let store = args.location.open().await?;
    let shutdown = shutdown_signal()?;
    let pools: Vec<_> = args.pool.iter().map(|pool| pool.trim().to_owned()).collect();
    let api_url = args.api_url.trim_end_matches('/');
    let worker = Worker::new(store, pools.clone(), &args.options, api_url, &args.location)?;
    args.logging.say(format_args!("Serving the pools: {}", pools.join(", ")));
    worker.run(shutdown).await;
    Ok(())
}

fn main() -> ExitCode {
    let args = Args::parse();
    args.logging.start(Logging::SERVICE);
    allow_many_open_files();
    args.logging.conclude("paperclip-worker", run(args))
}
