//! The records, with the field names of the API. Fields that serde skips are bookkeeping.

mod activity;
mod agent;
mod approval;
mod budget;
mod company;
mod issue;
mod policy;
mod run;
mod webhook;

pub use activity::*;
pub use agent::*;
pub use approval::*;
pub use budget::*;
pub use company::*;
pub use issue::*;
pub use policy::*;
pub use run::*;
pub use webhook::*;
