//! What a worker and its server say to each other.
//!
//! A worker knows the rest of Paperclip only as a [`Link`]. One link works on the database, in the worker's own
//! process; another carries each call over HTTP to a server, which answers it with the first. This crate serves the
//! workspace's binaries, and is not a stable API.

mod fault;
mod files;
mod link;
mod messages;
mod tester;
mod tokens;

pub use fault::{Fault, FaultKind};
pub use files::*;
pub use link::{Link, Reply, VERSION, Wire, answer, check_version};
pub use messages::*;
pub use tester::{Tester, Testing, test_by_the_records};
pub use tokens::{TOKEN_DIGITS, TOKEN_PREFIX, signed_headers};
