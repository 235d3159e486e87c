//! Paperclip's state, on SQLite or PostgreSQL.
//!
//! Each command is one transaction: it loads the few facts that it needs, lets `paperclip-core` decide,
//! and applies the effects. Nothing is cached between transactions, because people edit the database
//! with SQL and several processes share it.
//!
//! This crate serves the workspace's binaries. It is not a stable API.

mod apply;
mod backups;
mod blobs;
mod claims;
mod clock;
mod commands;
mod deletion;
mod deliveries;
mod engine;
mod error;
mod facts;
mod follow;
mod follow_up;
mod import;
mod jobs;
mod leases;
mod notices;
mod options;
mod progress;
mod queries;
mod queue;
mod retention;
mod ripples;
mod schema;
mod scratch;
mod search;
mod session;
mod snapshot;
mod sweep;
mod time;
mod tokens;
mod vault;
mod views;
mod vitals;
mod work;

use std::path::Path;
use std::sync::Arc;

use paperclip_core::control::Timestamp;
use tokio::sync::{oneshot, watch};

pub use crate::backups::BackupSchedule;
pub use crate::commands::Idempotency;
use crate::engine::Engine;
pub use crate::engine::{Backup, back_up, copy_to_postgres};
pub use crate::error::{Error, Result};
use crate::leases::Leases;
use crate::notices::Bells;
pub use crate::notices::Notice;
pub use crate::options::{Database, Location};
pub use crate::queries::{ActivityFilter, CommentFilter, IssueFilter, Page};
pub use crate::queue::Started;
pub use crate::retention::Retention;
pub use crate::session::{Caller, Pending, Reader, Writer};
pub use crate::time::Clock;
use crate::time::Time;
pub use crate::tokens::new_token;
pub use crate::vault::Vault;
pub use crate::views::Packed;
pub use crate::vitals::{Line, Vitals};

/// A handle on the database. Clones share its connections.
#[derive(Clone)]
pub struct Store {
    engine: Engine,
    bells: Arc<Bells>,
    time: Arc<Time>,
    leases: Arc<Leases>,
    /// SQLite's, which has only one writer.
    file: Option<Arc<Path>>,
    /// A scratch database, in which nobody waits for a long transaction.
    is_scratch: bool,
    vault: Arc<Vault>,
    board_token_hash: Option<Arc<str>>,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(database: Database) -> Result<Self> {
        let bells = Arc::<Bells>::default();
        let file = if let Database::Sqlite(file) = &database { Some(file.as_path().into()) } else { None };
        let (started, engine) = oneshot::channel();
        let shared = Arc::clone(&bells);
        std::thread::spawn(move || started.send(Engine::start(&database, &shared)).is_ok());
        let (engine, clock) = engine.await.map_err(|_| Error::Failed("opening it panicked".to_owned()))??;
        let (leases, vault, board_token_hash) = Default::default();
        Ok(Self {
            engine,
            bells,
            time: Time::new(clock),
            leases,
            file,
            is_scratch: false,
            vault,
            board_token_hash,
        })
    }

    /// Accepts this token as the board's. It is never written to the database.
    #[must_use]
    pub fn with_board_token(self, token: &str) -> Self {
        Self { board_token_hash: Some(tokens::hash(token).into()), ..self }
    }

    #[must_use]
    pub fn with_vault(self, vault: Vault) -> Self {
        Self { vault: Arc::new(vault), ..self }
    }

    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { time: Time::new(clock), ..self }
    }

    pub fn now(&self) -> Timestamp {
        self.time.now()
    }

    /// Subscribe before looking, so that nothing falls between the two.
    pub fn listen(&self, notice: Notice) -> watch::Receiver<()> {
        self.bells.listen(notice)
    }
}

/// For work on a whole package, which would hold up the other requests of its thread.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Failed(error.to_string()))?
}
