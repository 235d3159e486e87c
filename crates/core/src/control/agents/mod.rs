//! Agents: their settings, their hire, and their coming and going.

pub mod adapter;
mod hire;
mod lifecycle;
mod sandbox;
mod settings;

pub use hire::{HireFacts, create, hire, hire_fields, settle_hire};
pub(super) use hire::{request_hire, rewrite_hire};
pub(super) use lifecycle::fail;
pub use lifecycle::{
    Leaving, NewKey, Succession, add_key, depart, hold_imported, pause, resume, revive, revoke_key,
    settle_pause,
};
pub use sandbox::{allow_tools, move_into_sandbox, sandbox_of};
pub use settings::{
    AgentFacts, AgentFields, HeartbeatFields, PermissionFields, RuntimeFields, set_permissions, update,
    url_key,
};
