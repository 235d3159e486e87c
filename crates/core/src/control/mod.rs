//! The control plane's records and commands, built on the rules of the parent module.
//!
//! A command takes the facts that the store has loaded, and either refuses or leaves its effects, as
//! values, on a [`Turn`]. An effect that needs more facts is a [`FollowUp`]: the store loads those and
//! calls back, in the same transaction.
//!
//! This is the interface between the workspace's crates. It changes with every release, and is not
//! part of the crate's stable API.
#![allow(missing_docs)]

pub mod agents;
pub mod approvals;
pub mod board;
pub mod budgets;
pub mod chats;
pub mod clock;
pub mod comments;
pub mod companies;
pub mod concealment;
pub mod deliverables;
pub mod diagnosis;
pub mod goals;
pub mod imports;
pub mod issues;
pub mod policies;
pub mod projects;
pub mod ripples;
pub mod routines;
pub mod runs;
pub mod schedule;
pub mod search;
pub mod secrets;
pub mod skills;
pub mod view;
pub mod wakeups;
pub mod webhooks;
pub mod work;
pub mod workers;

mod actor;
mod effect;
mod fact;
mod id;
mod input;
mod model;
mod prose;
mod refusal;
mod rights;
mod staff;
mod time;
mod turn;

pub use records::*;
use rights::{authorize_as, authorize_or_tie};

/// The types, without the modules of commands.
pub mod records {
    pub use super::actor::{Actor, AgentCaller, TriggerCaller, WorkerCaller};
    pub use super::effect::{ApprovalScope, Effect, FollowUp, Record, Release, Removal, RunScope};
    pub use super::fact::{Fact, NOT_LOADED, Need};
    pub use super::id::*;
    pub use super::input::{Amount, Object, check_storable, excerpt};
    pub use super::model::*;
    pub use super::refusal::{Decided, Refusal, RefusalKind};
    pub use super::rights::{Action, Role, authorize};
    pub use super::staff::Staff;
    pub use super::time::Timestamp;
    pub use super::turn::Turn;
    pub use crate::approval::{ApprovalStatus, Verdict};
    pub use crate::issue::{IssueStatus, Priority};
    pub use crate::org::AgentStatus;
    pub use crate::policy::RequiredApprover;
    pub use crate::wake::{Hold, WakeReason};
}

pub(crate) fn seconds(count: u32) -> std::time::Duration {
    std::time::Duration::from_secs(count.into())
}
