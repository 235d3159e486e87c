//! A throw-away company that audits a source tree, with scripts in the place of models.
//!
//! Its agents start the running binary as `demo-agent TREE COPY`, which must call [`act`]. This crate serves the
//! workspace's binaries, and is not a stable API.

mod agents;
mod audit;
mod board;
mod company;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paperclip_client::Client;
use paperclip_core::control::CompanyId;
use paperclip_store::{Location, Store, new_token};
use tempfile::TempDir;

pub use crate::agents::act;
pub use crate::company::found;

#[derive(clap::Args)]
pub struct Args {
    /// Approve every request without asking
    #[arg(long, short)]
    yes: bool,

    /// The source tree to audit
    #[arg(default_value = ".")]
    dir: PathBuf,
}

/// The company, in a data folder that is deleted with it.
pub struct Demo {
    pub store: Store,
    pub location: Location,
    board_token: String,
    company: CompanyId,
    tree: String,
    approve_all: bool,
    _data: TempDir,
}

impl Demo {
    pub async fn set_up(Args { yes, dir }: &Args) -> Result<Self> {
        let tree = dir.canonicalize().with_context(|| format!("{} cannot be audited", dir.display()))?;
        ensure!(tree.is_dir(), "{} is not a folder. Name the top folder of a source tree.", dir.display());
        let tree =
            tree.to_str().context("The folder's path is not UTF-8. Rename it, or audit another")?.to_owned();
        let data =
            TempDir::with_prefix(audit::SCRATCH_PREFIX).context("No temporary folder could be made")?;
        let location = Location { data_dir: Some(data.path().to_owned()), database_url: None };
        let board_token = new_token()?;
        let store = location.open().await?.with_board_token(&board_token);
        let folder = tree.clone();
        let company = store.write(store.caller(&board_token), move |writer| found(writer, &folder)).await?;
        Ok(Self { store, location, board_token, company, tree, approve_all: *yes, _data: data })
    }

    /// Plays the board on the terminal, at the server that serves its store, until the audit is done.
    pub async fn preside(&self, url: &str) -> Result<()> {
        let api = Client::new(url, Some(&self.board_token));
        let (company, tree, approve_all) = (self.company, self.tree.clone(), self.approve_all);
        let (finished, outcome) = tokio::sync::oneshot::channel();
        // A thread of its own, so that a question nobody answers does not hold up Ctrl-C.
        std::thread::spawn(move || finished.send(board::preside(&api, company, &tree, approve_all)).is_ok());
        outcome.await?
    }
}
