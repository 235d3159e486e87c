//! Companies as `agentcompanies/v1` folders: Markdown with YAML front matter, and a `.paperclip.yaml`.
//!
//! This crate knows the format and nothing of the database. It reads files into the inputs of the ordinary
//! commands, and writes records as files. It serves the workspace's binaries, and is not a stable API.

mod adapter;
mod credentials;
mod files;
mod folder;
mod format;
mod links;
mod parts;
mod read;
mod repair;
mod report;
mod skill;
mod wire;
mod write;
mod yaml;

pub use files::{COMPANY, EXTENSION, File, Files, MAX_BYTES, is_hidden, is_part};
pub use folder::{FolderError, read_folder, read_skills_folder, write_folder};
pub use parts::{AgentPart, GoalPart, Package, Part, ProjectPart, RoutinePart, TaskPart};
pub use report::{Problem, Report};
pub use skill::{by_skill, read_skill, skill_text};
pub use wire::*;
pub use write::Records;
