//! What the routes of import and export take and give.

mod manifest;
mod reply;
mod request;

pub use manifest::*;
pub use reply::*;
pub use request::*;

pub use crate::format::{InputKind, Requirement};
