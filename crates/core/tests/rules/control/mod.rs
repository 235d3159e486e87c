//! The commands of `control`, with no store: facts go in, and effects or a refusal come out.
#![allow(clippy::unwrap_used)]

mod branches;
mod budgets;
mod edits;
mod effects;
mod firm;
mod hires;
mod imports;
mod reviews;
mod rights;
mod routing;
mod runs;
