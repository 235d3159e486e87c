//! The pages over real HTTP, on both engines. What needs a browser is in `tests/browser`.
#![allow(clippy::unwrap_used)]

mod access;
mod board;
mod decisions;
mod edits;
mod forms;
mod skills;
mod text;
mod truth;
mod views;
mod work;
mod workers;
