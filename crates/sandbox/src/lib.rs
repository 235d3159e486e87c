//! Starts a program within bounds, and ends all that it starts. It needs no root.
//!
//! A bounded program is started by a *launcher*: this same binary, started again under another name. The launcher
//! restricts its child, stays outside those bounds itself, and kills every descendant at the end. Doing the same
//! between `fork` and `exec` would need `unsafe`, and would leave nobody to find the descendants.
//!
//! This crate serves the workspace's binaries, and is not a stable API.

mod bounds;
mod caps;
mod cgroup;
mod group;
mod launcher;
mod order;
mod process;

pub use bounds::{Access, Bounds, Grant, Means, Reach};
pub use caps::{Cap, Caps};
pub use order::{Exit, Program};
pub use process::{Process, Sandbox, User};

/// If this process was started as a launcher, it does that work and exits. Call it first in `main`, since a process
/// with threads cannot enter a user namespace.
pub fn become_launcher_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == order::LAUNCHER_NAME) {
        std::process::exit(i32::from(launcher::serve().is_err()));
    }
}
