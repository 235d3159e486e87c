//! The threads that own the connections, and the queues that feed them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TrySendError};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tracing::Span;

use super::{Db, postgres, sqlite};
use crate::notices::Bells;
use crate::time::machine_time;
use crate::{Clock, Database, Error, Result};

/// More transactions than this waiting for a connection are refused rather than queued.
const QUEUE: usize = 8192;

/// A transaction that has waited this long for a connection or a lock is refused.
const PATIENCE: Duration = Duration::from_secs(10);

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// One transaction's work. It answers its caller only once the commit's fate is known.
pub(super) trait Errand: Send {
    /// Whether its caller has gone, or has waited too long.
    fn is_stale(&self) -> bool;
    fn is_a_chore(&self) -> bool;
    fn is_a_rehearsal(&self) -> bool;
    /// Returns whether its changes should be kept. If they are undone, it may be run again.
    fn run(&mut self, db: &mut Db) -> bool;
    fn conclude(self: Box<Self>, commit: Result<()>);
}

pub(super) type Errands = Receiver<Box<dyn Errand>>;

/// The errand, unless it is stale, in which case it is refused.
pub(super) fn fresh(errand: Box<dyn Errand>) -> Option<Box<dyn Errand>> {
    if !errand.is_stale() {
        return Some(errand);
    }
    errand.conclude(Err(Error::Busy));
    None
}

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Reads,
    Writes,
    /// Writes on behalf of every company, which give up soon on one that is locked.
    Chores,
    /// No line of other writes may cost a worker its runs.
    Leases,
}

pub(super) struct Lanes {
    pub(super) reads: Errands,
    pub(super) writes: Errands,
    pub(super) leases: Errands,
}

/// What becomes of the changes of work that succeeds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    Undo,
}

/// A transaction's result, with its type forgotten, so that the way to a connection is compiled only once.
pub(crate) type Untyped = Box<dyn Any + Send>;

pub(crate) type Procedure = Box<dyn FnMut(&mut Db) -> Result<Untyped> + Send>;

struct Call {
    lane: Lane,
    fate: Fate,
    queued: Instant,
    span: Span,
    work: Procedure,
    result: Result<Untyped>,
    reply: oneshot::Sender<Result<Untyped>>,
}

impl Errand for Call {
    fn is_stale(&self) -> bool {
        self.reply.is_closed() || self.queued.elapsed() > PATIENCE
    }

    fn is_a_chore(&self) -> bool {
        matches!(self.lane, Lane::Chores)
    }

    fn is_a_rehearsal(&self) -> bool {
        self.fate == Fate::Undo
    }

    fn run(&mut self, db: &mut Db) -> bool {
        let _logging = self.span.enter();
        // A bug in one command must not take the only writer with it.
        let panicked = |_| Err(Error::Failed("a command panicked".to_owned()));
        self.result = catch_unwind(AssertUnwindSafe(|| (self.work)(db))).unwrap_or_else(panicked);
        db.allow(None);
        self.result.is_ok() && self.fate == Fate::Keep
    }

    fn conclude(self: Box<Self>, commit: Result<()>) {
        // The caller may have hung up, which changes nothing.
        let _ = self.reply.send(commit.and(self.result));
    }
}

/// The threads end when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Engine(Arc<[Sender<Box<dyn Errand>>; 3]>);

impl Engine {
    /// Connects and migrates. This blocks, and must not be called from a thread that belongs to tokio.
    pub(crate) fn start(database: &Database, bells: &Arc<Bells>) -> Result<(Self, Clock)> {
        let [(to_read, reads), (to_write, writes), (to_renew, leases)] =
            std::array::from_fn(|_| crossbeam_channel::bounded(QUEUE));
        let lanes = Lanes { reads, writes, leases };
        let clock: Clock = match database {
            Database::Sqlite(path) => sqlite::start(path, lanes, bells).map(|()| Arc::new(machine_time))?,
            Database::Postgres(url) => postgres::start(url, &lanes, bells)?,
        };
        Ok((Self(Arc::new([to_read, to_write, to_renew])), clock))
    }

    pub(crate) async fn submit(&self, lane: Lane, fate: Fate, work: Procedure) -> Result<Untyped> {
        let mut answer = self.enqueue(lane, fate, work)?;
        loop {
            if let Ok(answer) = timeout(PATIENCE, &mut answer).await {
                return answer.map_err(stopped)?;
            }
            // Work may take long, but a database that has frozen keeps its connections open for ever.
            if let Err(silence) = Box::pin(self.probe()).await {
                // `Busy` would promise that nothing was done.
                return answer.try_recv().unwrap_or(Err(Error::Unavailable(silence.cause())));
            }
        }
    }

    /// Checks that the database answers, and returns promptly even if it does not.
    pub(crate) async fn probe(&self) -> Result<()> {
        let silent = |_| Error::Unavailable("it has not answered in two seconds".to_owned());
        let answer =
            self.enqueue(Lane::Reads, Fate::Keep, Box::new(|db| Ok(Box::new(db.keep_in_touch()?))))?;
        timeout(PROBE_TIMEOUT, answer).await.map_err(silent)?.map_err(stopped)?.map(drop)
    }

    fn enqueue(&self, lane: Lane, fate: Fate, work: Procedure) -> Result<oneshot::Receiver<Result<Untyped>>> {
        let ((reply, answer), queued, span) = (oneshot::channel(), Instant::now(), Span::current());
        let call = Call { lane, fate, queued, span, work, result: Err(Error::Busy), reply };
        let [reads, writes, leases] = &*self.0;
        let queue = match lane {
            Lane::Reads => reads,
            Lane::Writes | Lane::Chores => writes,
            Lane::Leases => leases,
        };
        match queue.try_send(Box::new(call)) {
            Ok(()) => Ok(answer),
            Err(TrySendError::Full(_)) => Err(Error::Busy),
            Err(closed @ TrySendError::Disconnected(_)) => Err(stopped(closed)),
        }
    }
}

fn stopped<Cause>(_: Cause) -> Error {
    Error::Unavailable("its threads have stopped".to_owned())
}

pub(super) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.to_owned()).spawn(work);
    thread.map(drop).map_err(|error| Error::Setup(format!("A database thread could not be started: {error}")))
}
