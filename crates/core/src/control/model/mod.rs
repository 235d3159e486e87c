//! The records, with the field names of the API. Fields that serde skips are bookkeeping.

mod activity;
mod agent;
mod approval;
mod company;
mod issue;
mod run;

pub use activity::*;
pub use agent::*;
pub use approval::*;
pub use company::*;
pub use issue::*;
pub use run::*;
