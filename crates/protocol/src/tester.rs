//! How a server has its own runner try an adapter's settings.

use std::pin::Pin;

use paperclip_core::control::agents::adapter::{Trial, TrialReport};

pub type Testing = Pin<Box<dyn Future<Output = TrialReport> + Send>>;
pub type Tester = fn(Trial) -> Testing;

/// For a process that has no runner.
pub fn test_by_the_records(trial: Trial) -> Testing {
    Box::pin(std::future::ready(TrialReport::new(trial.adapter_type, trial.checks)))
}
