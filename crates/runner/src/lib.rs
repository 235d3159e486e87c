//! Claims runs, supervises the agents' processes, and reports how they end.
//!
//! The server's built-in worker and `paperclip-worker` are both a [`Worker`]. It decides nothing, and knows the rest
//! of Paperclip only through the worker protocol. This crate serves the workspace's binaries, and is not a stable API.

mod adapters;
mod bridge;
mod caps;
mod confinement;
mod context;
mod draft;
mod duty;
mod environment;
mod host;
mod http_link;
mod job;
mod logging;
mod login;
mod machine;
mod mcp;
mod network;
mod options;
mod outbox;
mod output;
mod patience;
mod program;
mod redaction;
mod run;
mod shell;
mod skills;
mod toolchains;
mod worker;
mod workspace;

pub use adapters::test_adapter;
pub use host::{allow_many_open_files, shutdown_signal};
pub use http_link::HttpLink;
pub use logging::Logging;
pub use machine::{DataFolders, Machine, SetupError};
pub use options::{WorkerOptions, server_url};
pub use worker::Worker;

/// A worker's binary is also its sandbox's launcher, and a bridge to MCP servers. If this process was started as either,
/// it does that work and exits. Call it first in `main`.
pub fn become_launcher_if_asked() {
    paperclip_sandbox::become_launcher_if_asked();
    bridge::serve_if_asked();
}
