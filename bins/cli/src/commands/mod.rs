//! One module for each command: its flags, its calls and its wording.

pub(crate) mod agent;
pub(crate) mod api;
pub(crate) mod approval;
pub(crate) mod budget;
pub(crate) mod company;
pub(crate) mod goal;
pub(crate) mod issue;
pub(crate) mod org;
mod package;
pub(crate) mod policy;
mod preview;
pub(crate) mod price;
pub(crate) mod project;
pub(crate) mod run;
pub(crate) mod secret;
pub(crate) mod skill;
pub(crate) mod status;
pub(crate) mod watch;
pub(crate) mod worker;
