//! Runs: let through the gate, stopped, and accounted for when they end.

mod end;
mod start;

pub use end::{EndFacts, Ending, Outcome, Toll, cancel_queued, finish, stop, stop_on_request};
pub use start::{GateFacts, Launch, SubjectFacts, admit, settle_origin};
