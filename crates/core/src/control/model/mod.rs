//! The records, with the field names of the API. Fields that serde skips are bookkeeping.

mod activity;
mod agent;
mod approval;
mod budget;
mod company;
mod issue;
mod policy;
mod project;
mod run;
mod secret;
mod skill;
mod transcript;
mod usage;
mod webhook;
mod work;
mod worker;

pub use activity::*;
pub use agent::*;
pub use approval::*;
pub use budget::*;
pub use company::*;
pub use issue::*;
pub use policy::*;
pub use project::*;
pub use run::*;
pub use secret::*;
pub use skill::*;
pub use transcript::*;
pub use usage::*;
pub use webhook::*;
pub use work::*;
pub use worker::*;
