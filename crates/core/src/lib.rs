//! The rules of a company of AI agents, as plain functions over plain values.
//!
//! Nothing here does I/O, reads a clock or draws a random number. Each rule works alone, on ids of your
//! own type, so a service can use one without adopting Paperclip's storage.
//!
//! | Module | Answers |
//! |-|-|
//! | [`org`] | Who reports to whom? Would this move close a loop? What does a departure move? |
//! | [`delegation`] | May this work be handed to that agent? |
//! | [`waits`] | Would these tasks wait on each other for ever? |
//! | [`issue`] | Who may change a task, and to which status? |
//! | [`approval`] | What does this decision do? |
//! | [`escalation`] | Who has to decide this request? |
//! | [`policy`], [`condition`] | Which policy applies, and who has the authority under it? |
//! | [`liveness`] | Does this task need a run, or a person? Is a failed run tried again? |
//! | [`budget`] | Is this cap nearly spent, or spent? |
//!
//! ```
//! use paperclip_core::org::{Member, OrgGraph};
//!
//! let org: OrgGraph<&str> = [Member::root("ceo"), Member::under("cto", "ceo")].into_iter().collect();
//! let refusal = org.check_move(&"ceo", &"cto").unwrap_err();
//! assert!(refusal.to_string().starts_with("Circular hierarchy detected: ceo → cto → ceo."));
//! ```
#![warn(missing_docs)]

#[macro_use]
mod words;

pub mod approval;
pub mod budget;
pub mod condition;
pub mod delegation;
pub mod escalation;
pub mod issue;
pub mod liveness;
pub mod org;
pub mod policy;
pub mod waits;

// What Paperclip's own store is built on. None of it is a stable API.
#[cfg(feature = "control")]
#[doc(hidden)]
pub mod control;
#[cfg(feature = "control")]
#[doc(hidden)]
pub mod wake;

pub use words::UnknownWord;
