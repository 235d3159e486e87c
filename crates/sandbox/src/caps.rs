//! How much one program may use, together with all that it starts.
//!
//! The launcher counts what they use, and ends them all at a cap. The kernel's limits for a process are no substitute:
//! `RLIMIT_DATA` is for each process alone and counts memory that is only reserved, and `RLIMIT_NPROC` counts all of
//! the user's processes and spares root. Where it can, the kernel stops a burst between two counts.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    /// In bytes.
    pub memory: Option<u64>,
    /// On Linux each thread counts as one, as it does in the kernel's own limits.
    pub processes: Option<u64>,
}

/// One of the [`Caps`], with its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cap {
    Memory(u64),
    Processes(u64),
}

impl Caps {
    pub fn is_any_set(self) -> bool {
        self != Self::default()
    }

    /// Where the kernel refuses another process. It is above the cap, so that the launcher sees the cap passed and
    /// can name it, and leaves room for the launcher's own threads.
    pub(crate) fn process_backstop(self) -> Option<u64> {
        self.processes.map(|cap| cap.saturating_mul(2).saturating_add(8))
    }
}
