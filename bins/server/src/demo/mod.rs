//! A throw-away company that audits a source tree, with scripts in the place of models.

mod agents;
mod audit;
mod board;
mod company;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paperclip_client::Client;
use paperclip_core::control::DEFAULT_POOL;
use paperclip_runner::{WorkerOptions, shutdown_signal};
use paperclip_store::{Location, new_token};

pub(crate) use self::agents::act;
pub(crate) use self::company::found;
use crate::instance::{self, Instance};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Approve every request without asking
    #[arg(long, short)]
    yes: bool,

    /// The source tree to audit
    #[arg(default_value = ".")]
    dir: PathBuf,
}

#[tokio::main]
pub(crate) async fn run(args: &Args, options: &WorkerOptions) -> Result<()> {
    let tree =
        args.dir.canonicalize().with_context(|| format!("{} cannot be audited", args.dir.display()))?;
    ensure!(tree.is_dir(), "{} is not a folder. Name the top folder of a source tree.", args.dir.display());
    let data = tempfile::Builder::new()
        .prefix(audit::SCRATCH_PREFIX)
        .tempdir()
        .context("No temporary folder could be made")?;
    let token = new_token()?;
    let location = Location { data_dir: Some(data.path().to_owned()), database_url: None };
    let store = location.open().await?.with_board_token(&token);
    let tree =
        tree.to_str().context("The folder's path is not UTF-8. Rename it, or audit another")?.to_owned();
    let folder = tree.clone();
    let company = store.write(store.caller(&token), move |writer| found(writer, &folder)).await?;
    let instance = Instance::new(
        instance::listen("127.0.0.1:0", "--listen").await?,
        store,
        vec![DEFAULT_POOL.to_owned()],
        options,
        &location,
    )?;

    // A thread of its own, so that a question nobody answers does not hold up Ctrl-C.
    let (api, yes) = (Client::new(&instance.url, Some(&token)), args.yes);
    let (finished, outcome) = tokio::sync::oneshot::channel();
    let shutdown = shutdown_signal()?;
    let serving = tokio::spawn(instance.run(shutdown.clone()));
    std::thread::spawn(move || finished.send(board::preside(&api, company, &tree, yes)).is_ok());
    let outcome = shutdown.run_until_cancelled(outcome).await;
    shutdown.cancel();
    serving.await??;
    outcome.context("The demo was interrupted.")??
}
