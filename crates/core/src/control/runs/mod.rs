//! Runs: let through the gate, stopped, and accounted for when they end.

mod end;
mod remote;
mod start;
mod undone;

pub use end::{Denial, EndFacts, Ending, Outcome, Toll, cancel_queued, finish, stop, stop_on_request};
pub use remote::{Completion, CompletionStatus, check_is_remote, renew};
pub use start::{GateFacts, Launch, SubjectFacts, admit, settle_origin};
pub use undone::{Undone, UndoneFacts, undone};
