//! Each tool is an input, whose doc comments are what the model reads, and a function.

pub(crate) mod board;
pub(crate) mod cards;
pub(crate) mod deliverables;
pub(crate) mod projects;
pub(crate) mod questions;
pub(crate) mod reading;
pub(crate) mod requests;
pub(crate) mod routines;
pub(crate) mod skills;
pub(crate) mod tasks;

/// What the tool modules have in common.
mod prelude {
    pub(super) use paperclip_store::{Page, Reader, Result, Writer};
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::Deserialize;

    pub(super) use crate::lookup::{self, NamedCompany};
    pub(super) use crate::shown::Names;
    pub(super) use crate::text::Shown;
}
