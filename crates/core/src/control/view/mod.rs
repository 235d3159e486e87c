//! What the API answers with: records, together with what is derived from them.

pub mod board;

mod agent;
mod budget;
mod issue;
mod overview;
mod run;
mod settings;
mod skill;
mod work;

pub use agent::*;
pub use budget::*;
pub use issue::*;
pub use overview::*;
pub use run::*;
pub use settings::*;
pub use skill::*;
pub use work::*;
