//! Every process that the program starts, whatever group or session it has moved to.

use std::io;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

use crate::order::Exit;

/// An orphan then becomes the launcher's child, and not that of the system's first process.
pub(super) fn adopt() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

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

pub(super) fn signal(signal: Signal) {
    let mut unsignalled = children_of(getpid());
    while let Some(process) = unsignalled.pop() {
        unsignalled.extend(children_of(process));
        // It fails only if that one has ended.
        kill_process(process, signal).ok();
    }
}

/// Reaps the orphans that end meanwhile.
pub(super) fn wait_for(first: Pid) -> io::Result<Exit> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == first => {
                let signalled = || Exit::Signal(status.terminating_signal().unwrap_or(0));
                return Ok(status.exit_status().map_or_else(signalled, Exit::Code));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Returns once there is no child. One that forks while it is being killed is found in the next round.
pub(super) fn kill() {
    while let Ok(ended) = wait(WaitOptions::NOHANG) {
        if ended.is_none() {
            signal(Signal::KILL);
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
