//! What the API answers with: records, together with what is derived from them.

pub mod pages;

mod agent;
mod budget;
mod deliverables;
mod digest;
mod issue;
mod overview;
mod routine;
mod run;
mod settings;
mod skill;
mod talk;
mod work;

pub use agent::*;
pub use budget::*;
pub use deliverables::*;
pub use digest::*;
pub use issue::*;
pub use overview::*;
pub use routine::*;
pub use run::*;
pub use settings::*;
pub use skill::*;
pub use talk::*;
pub use work::*;
