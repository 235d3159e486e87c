//! A process group that cannot outlive its worker.
//!
//! Its leader is a shell that waits on a pipe from the worker, and kills the group when that pipe closes,
//! as it does however the worker dies. A parent-death signal would reach only the direct child, and only
//! on Linux. The leader exists before the agent does, so the agent is never unguarded, and it keeps the
//! group's id from being reused while we may still signal it.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

const WATCH: &str = "trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0";

/// Dropping it kills everything in it.
pub(crate) struct Group {
    _leader: Child,
    id: Pid,
}

impl Group {
    pub(crate) fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", WATCH, "paperclip-guard"]).env_clear().process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { _leader: leader, id: id.ok_or_else(|| io::Error::other("the group's leader has no id"))? })
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        // `kill_on_drop` covers an agent that leaves the group.
        command.process_group(self.id.as_raw_pid()).kill_on_drop(true).spawn()
    }

    /// Asks everything in the group to end.
    pub(crate) fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    fn signal(&self, signal: Signal) {
        // It fails only if nothing is left to signal.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
