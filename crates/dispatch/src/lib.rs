//! The server's side of the worker protocol: it hands out runs, briefs them, calls their tools and takes their reports.
//!
//! It runs wherever the database is: in the server, and in a worker that is given the database. This crate serves the
//! workspace's binaries, and is not a stable API.

mod link;
mod lobby;
mod sweeper;

use std::sync::Arc;

use paperclip_protocol::{Tester, test_by_the_records};
use paperclip_store::{Caller, Store};

pub use crate::link::LocalLink;
use crate::lobby::Lobby;
pub use crate::sweeper::sweep_forever;

/// Clones share one lobby, so that a wake-up disturbs one of all the workers that wait in this process.
#[derive(Clone)]
pub struct Dispatch {
    store: Store,
    lobby: Arc<Lobby>,
    pub tester: Tester,
}

impl Dispatch {
    /// It needs a runtime.
    pub fn start(store: Store) -> Self {
        Self { lobby: Lobby::open(store.clone()), store, tester: test_by_the_records }
    }

    #[must_use]
    pub fn with_tester(self, tester: Tester) -> Self {
        Self { tester, ..self }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// For a worker in this process, which may serve anything.
    pub fn own_link(&self) -> LocalLink {
        LocalLink { dispatch: self.clone(), caller: Caller::OWN_WORKER }
    }

    /// The token is checked in each call's own transaction.
    pub fn link_for(&self, worker_token: &str) -> LocalLink {
        LocalLink { dispatch: self.clone(), caller: Caller::worker(worker_token) }
    }
}
