//! Process groups that cannot outlive their worker.
//!
//! One shell, the guard, reads the ids of the groups from a pipe and kills them all when that pipe closes, as it does
//! however the worker dies. A parent-death signal would reach only the direct child, and only on Linux.
//!
//! A group's leader ends at once and is never waited for. As a zombie it survives the group's SIGKILL and keeps the id
//! from being reused, so the guard knows the group before an agent joins it, and the next run can have the same one.
//! A guard for each run would double the processes to start and to keep.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

const WATCH: &str =
    r#"trap '' HUP INT QUIT TERM; while read -r id; do ids="$ids -$id"; done; kill -s KILL -- $ids"#;

struct Groups {
    guard: Option<std::process::Child>,
    all: Vec<Pid>,
    unused: Vec<Pid>,
}

fn groups() -> MutexGuard<'static, Groups> {
    static GROUPS: Mutex<Groups> = Mutex::new(Groups { guard: None, all: Vec::new(), unused: Vec::new() });
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn shell(script: &str, name: &str, stdin: Stdio) -> io::Result<std::process::Child> {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", script, name]).env_clear().process_group(0);
    shell.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

fn tell(guard: &mut std::process::Child, group: Pid) -> io::Result<()> {
    // In one write, so that the guard never reads half an id.
    guard.stdin.as_mut().map_or(Ok(()), |pipe| pipe.write_all(format!("{}\n", group.as_raw_pid()).as_bytes()))
}

impl Groups {
    /// Starts another if somebody has killed it.
    fn guard(&mut self) -> io::Result<&mut std::process::Child> {
        self.guard.take_if(|guard| !matches!(guard.try_wait(), Ok(None)));
        let guard = match self.guard.take() {
            Some(guard) => guard,
            None => {
                let mut guard = shell(WATCH, "agent-guard", Stdio::piped())?;
                self.all.iter().try_for_each(|&group| tell(&mut guard, group))?;
                guard
            }
        };
        Ok(self.guard.insert(guard))
    }

    fn take(&mut self) -> io::Result<Pid> {
        self.guard()?;
        if let Some(group) = self.unused.pop() {
            return Ok(group);
        }
        let group = Pid::from_child(&shell("", "group-leader", Stdio::null())?);
        tell(self.guard()?, group)?;
        self.all.push(group);
        Ok(group)
    }
}

/// Dropping it kills everything in it.
pub(crate) struct Group(Pid);

impl Group {
    pub(crate) fn new() -> io::Result<Self> {
        groups().take().map(Self)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        // `kill_on_drop` covers an agent that leaves the group.
        command.process_group(self.0.as_raw_pid()).kill_on_drop(true).spawn()
    }

    /// Asks everything in the group to end.
    pub(crate) fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    fn signal(&self, signal: Signal) {
        // It fails only if nothing is left to signal.
        let _ = kill_process_group(self.0, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        groups().unused.push(self.0);
    }
}
