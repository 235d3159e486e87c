//! Why a call failed, sorted by what a worker does about it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The same call may work later, and may have worked this time.
    Unavailable,
    /// The run has been stopped, or has ended.
    RunOver,
    /// This call will never work.
    Refused,
    /// No call will: the worker's token, pools or version are not accepted.
    Dismissed,
}

/// The message is whole sentences, and says what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn is_transient(&self) -> bool {
        self.kind == FaultKind::Unavailable
    }
}
