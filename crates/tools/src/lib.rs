//! What a model is told, and the tools that it is given.
//!
//! The MCP server and the `llm` adapter offer the same tools. A tool turns names into ids, calls one command
//! of the store, and answers in words; it holds no rule. The words are in `prompts/`. This crate serves the
//! workspace's binaries, and is not a stable API.

mod ask;
mod catalog;
mod chat;
mod kit;
mod lookup;
mod prompt;
mod question;
mod shown;
mod text;
mod tools;
mod work;

pub use catalog::{Audience, Tool, call_for_worker};
pub use kit::{offers, reminder};
pub use prompt::prompt;

/// What an MCP client is told of the server as a whole.
pub const INTRODUCTION: &str = include_str!("../prompts/introduction.md");
