//! Agents: their settings, their hire, and their coming and going.

pub mod adapter;
mod hire;
mod lifecycle;
mod sandbox;
mod settings;

pub use hire::{HireFacts, create, hire, hire_approved, hire_fields, settle_hire};
pub(super) use hire::{describe_hire, request_hire, rewrite_hire};
pub use lifecycle::{
    Leaving, NewKey, Succession, add_key, check_resumable, depart, hold_imported, pause, resume, revive,
    revoke_key, settle_pause,
};
pub(super) use lifecycle::{fail, in_words};
pub use sandbox::{allow_tools, move_into_sandbox, sandbox_of};
pub use settings::{
    AgentFacts, AgentFields, HeartbeatFields, PermissionFields, RuntimeFields, name_key, name_keys,
    set_permissions, update, url_key,
};
