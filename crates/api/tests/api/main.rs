//! The API over real HTTP, on both engines.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod approvals;
mod attachments;
mod budgets;
mod changes;
mod chats;
mod clock;
mod delegation;
mod diagnosis;
mod digest;
mod documents;
mod escalation;
mod goals;
mod holds;
mod input;
mod large_imports;
mod liveness;
mod mcp;
mod neighbours;
mod org;
mod overload;
mod packages;
mod policies;
mod previews;
mod prices;
mod projects;
mod prompts;
mod prose;
mod questions;
mod races;
mod reading;
mod retention;
mod ripples;
mod routines;
mod runs;
mod sandbox;
mod search;
mod secrets;
mod settings;
mod simulation;
mod skills;
mod thrift;
mod truth;
mod upgrades;
mod wakeups;
mod webhooks;
mod workers;

mod prelude {
    pub use std::time::Duration;

    pub use paperclip_core::control::runs::Ending;
    pub use paperclip_testkit::*;

    pub const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    /// One field of each record.
    pub fn column(records: &Value, field: &str) -> Value {
        records.as_array().unwrap().iter().map(|record| record[field].clone()).collect()
    }
}
