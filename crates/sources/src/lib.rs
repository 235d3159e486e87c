//! Fetches skills and packages from git repositories, on the server and outside any transaction.
//!
//! Nothing is checked out, so nothing that a repository holds can run or lead to another file. This crate serves the
//! workspace's binaries, and is not a stable API.

mod address;
mod package;
mod repository;
mod skills;

pub use package::fetch_package;
pub use skills::{SkillImport, fetch_skills, import_skills};
