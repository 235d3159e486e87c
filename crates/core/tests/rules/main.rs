//! The graph rules against naive models and at depths that would break a careless walk, and the commands.

mod condition;
#[cfg(feature = "control")]
mod control;
mod org;
mod waits;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
