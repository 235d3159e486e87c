//! The threads that own the connections, and the queues that feed them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, TrySendError};
use tokio::sync::oneshot;

use super::{Db, postgres, sqlite};
use crate::notices::Bells;
use crate::{Database, Error, Result};

/// More transactions than this waiting for a connection are refused rather than queued.
const QUEUE: usize = 4096;

/// One transaction's work. It answers its caller only once the commit's fate is known.
pub(super) trait Job: Send {
    /// Returns whether its changes should be kept.
    fn run(&mut self, db: &mut Db) -> bool;
    fn conclude(self: Box<Self>, commit: Result<()>);
}

pub(super) type Jobs = Receiver<Box<dyn Job>>;

/// What becomes of the changes of work that succeeds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    Undo,
}

struct Call<F, T> {
    fate: Fate,
    work: Option<F>,
    result: Result<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnOnce(&mut Db) -> Result<T> + Send> Job for Call<F, T> {
    fn run(&mut self, db: &mut Db) -> bool {
        if let Some(work) = self.work.take() {
            // A bug in one command must not take the only writer with it.
            let panicked = |_| Err(Error::Failed("a command panicked".to_owned()));
            self.result = catch_unwind(AssertUnwindSafe(|| work(db))).unwrap_or_else(panicked);
        }
        self.result.is_ok() && self.fate == Fate::Keep
    }

    fn conclude(self: Box<Self>, commit: Result<()>) {
        // The caller may have hung up, which changes nothing.
        let _ = self.reply.send(commit.and(self.result));
    }
}

/// The threads end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Engine {
    reads: Sender<Box<dyn Job>>,
    writes: Sender<Box<dyn Job>>,
}

impl Engine {
    /// Connects and migrates. This blocks, and must not be called from a thread that belongs to tokio.
    pub(crate) fn start(database: &Database, bells: &Arc<Bells>) -> Result<Self> {
        let ((reads, to_read), (writes, to_write)) =
            (crossbeam_channel::bounded(QUEUE), crossbeam_channel::bounded(QUEUE));
        match database {
            Database::Sqlite(path) => sqlite::start(path, &to_read, to_write, bells)?,
            Database::Postgres(url) => postgres::start(url, &to_read, &to_write, bells)?,
        }
        Ok(Self { reads, writes })
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        submit(&self.reads, Fate::Keep, work).await
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        fate: Fate,
        work: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        submit(&self.writes, fate, work).await
    }
}

async fn submit<T: Send + 'static>(
    queue: &Sender<Box<dyn Job>>,
    fate: Fate,
    work: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
) -> Result<T> {
    let stopped = || Error::Unavailable("its threads have stopped".to_owned());
    let (reply, answer) = oneshot::channel();
    match queue.try_send(Box::new(Call { fate, work: Some(work), result: Err(Error::Busy), reply })) {
        Ok(()) => answer.await.map_err(|_| stopped())?,
        Err(TrySendError::Full(_)) => Err(Error::Busy),
        Err(TrySendError::Disconnected(_)) => Err(stopped()),
    }
}

pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    thread.map(drop).map_err(|error| Error::Setup(format!("A database thread could not be started: {error}")))
}
