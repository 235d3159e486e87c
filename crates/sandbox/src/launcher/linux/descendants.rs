//! Every process that the program starts, whatever group or session it has moved to.

use std::io;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

use super::usage;
use crate::caps::{Cap, Caps};
use crate::launcher::exit_of;
use crate::order::Exit;

/// A kernel can be built without these lists.
pub(super) fn check_visible() -> io::Result<()> {
    std::fs::read("/proc/thread-self/children").map(drop)
}

fn children_of(parent: Pid) -> Vec<Pid> {
    let threads =
        std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid())).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

/// The launcher's. Each is yielded once its own children are known.
fn all() -> impl Iterator<Item = Pid> {
    let mut waiting = children_of(getpid());
    std::iter::from_fn(move || {
        let process = waiting.pop()?;
        waiting.extend(children_of(process));
        Some(process)
    })
}

pub(in crate::launcher) struct Descendants;

impl Descendants {
    /// An orphan then becomes the launcher's child, and not that of the system's first process.
    pub(in crate::launcher) fn adopt() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        Ok(Self)
    }

    /// How often to call [`Self::cap_passed`], if at all.
    pub(in crate::launcher) fn period(caps: Caps) -> Option<Duration> {
        caps.is_any_set().then_some(Duration::from_millis(100))
    }

    pub(in crate::launcher) fn cap_passed(&self, caps: Caps) -> Option<Cap> {
        usage::cap_passed(all(), caps)
    }

    pub(in crate::launcher) fn signal(&self, signal: Signal) {
        for process in all() {
            // It fails only if that one has ended.
            kill_process(process, signal).ok();
        }
    }

    /// Reaps the orphans that end meanwhile.
    pub(in crate::launcher) fn wait_for(&self, first: Pid) -> io::Result<Exit> {
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((ended, status))) if ended == first => return Ok(exit_of(status)),
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Returns once there is no child. One that forks while it is being killed is found in the next round.
    pub(in crate::launcher) fn kill(&self) {
        while let Ok(ended) = wait(WaitOptions::NOHANG) {
            if ended.is_none() {
                self.signal(Signal::KILL);
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}
