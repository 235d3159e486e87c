//! One module for each command: its flags, its calls and its wording.

pub(crate) mod agent;
pub(crate) mod answer;
pub(crate) mod api;
pub(crate) mod approval;
pub(crate) mod attachment;
pub(crate) mod budget;
pub(crate) mod chat;
pub(crate) mod company;
mod digest;
pub(crate) mod document;
pub(crate) mod goal;
pub(crate) mod issue;
pub(crate) mod org;
mod package;
pub(crate) mod policy;
mod preview;
pub(crate) mod price;
pub(crate) mod project;
pub(crate) mod routine;
pub(crate) mod run;
mod schedule;
pub(crate) mod search;
pub(crate) mod secret;
pub(crate) mod skill;
pub(crate) mod status;
pub(crate) mod watch;
pub(crate) mod worker;
