//! Claims wake-ups, supervises the agents' processes, and records how they end.
//!
//! The server's built-in worker and `paperclip-worker` are both a [`Worker`]. It decides nothing: which
//! run may start, and what its end means, is settled in the store's transactions. This crate serves the
//! workspace's binaries, and is not a stable API.

mod adapters;
mod environment;
mod group;
mod host;
mod logging;
mod machine;
mod options;
mod output;
mod program;
mod redaction;
mod run;
mod sweeper;
mod worker;
mod workspace;

pub use host::{allow_many_open_files, shutdown_signal};
pub use logging::Logging;
pub use options::{WorkerOptions, server_url};
pub use worker::Worker;
