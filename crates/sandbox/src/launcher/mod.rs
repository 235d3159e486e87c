//! The launcher: it takes one order, starts the program within its bounds, and outlives all that the program starts.
//!
//! `linux` and `macos` have the same few functions. The second calls only what every Unix has, so its tests run on Linux too.

mod grants;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
#[cfg_attr(target_os = "linux", allow(dead_code))]
mod macos;

use std::io::{self, BufRead, BufReader, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tempfile::TempDir;

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(not(target_os = "linux"))]
use self::macos as system;
use self::system::descendants::Descendants;
use crate::bounds::{Bounds, Means};
use crate::caps::{Cap, Caps};
use crate::order::{Exit, Order, Program};

pub(crate) fn serve() -> io::Result<()> {
    #[cfg(not(target_os = "linux"))]
    macos::close_stray_files();
    // With no terminal, the program cannot type into the user's, and Ctrl-C reaches only the worker.
    rustix::process::setsid()?;
    // Before Linux 6.12 a script's `kill 0` would reach the launcher. A handler, unlike ignoring, is not inherited.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdin = receive_stdin(&socket)?;
    let (mut worker, mut line) = (BufReader::new(socket.try_clone()?), String::new());
    worker.read_line(&mut line)?;
    let answer = match serde_json::from_str(&line)? {
        Order::Probe => serde_json::to_vec(&system::probe()?)?,
        Order::Run { program, bounds, means, caps } => {
            let exit = run(*program, stdin, bounds.as_deref(), means, caps, worker);
            serde_json::to_vec(&exit.unwrap_or_else(|error| Exit::SandboxFailed(error.to_string())))?
        }
    };
    (&socket).write_all(&answer)
}

fn receive_stdin(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())?;
    let stdin = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    if let Some(file) = &stdin {
        fcntl_setfd(file, FdFlags::CLOEXEC)?;
    }
    Ok(stdin)
}

/// A program, as far as the launcher got with it.
struct Started {
    /// Its process, or why the system would not start it.
    first: io::Result<Pid>,
    /// Its temporary folder, if one had to be made. Dropping it removes it.
    _temporary: Option<TempDir>,
}

fn command_for(program: Program, stdin: Option<OwnedFd>) -> Command {
    let mut command = Command::new(program.file);
    command.args(program.args).current_dir(program.cwd).env_clear().envs(program.environment);
    command.stdin(stdin.map_or(Stdio::null(), Stdio::from));
    command
}

fn new_temporary(bounds: &Bounds) -> io::Result<TempDir> {
    std::fs::create_dir_all(&bounds.temporary_folders)?;
    TempDir::new_in(&bounds.temporary_folders)
}

fn point_at_temporary(program: &mut Program, bounds: &Bounds, folder: &Path) {
    program.environment.extend(bounds.temporary_variables.iter().map(|name| (name.into(), folder.into())));
}

fn run(
    program: Program,
    stdin: Option<OwnedFd>,
    bounds: Option<&Bounds>,
    means: Means,
    caps: Caps,
    worker: BufReader<UnixStream>,
) -> io::Result<Exit> {
    let descendants = Arc::new(Descendants::adopt()?);
    let started = system::start(program, stdin, bounds.filter(|_| means.can_confine()), means, caps)?;
    let exit = match &started.first {
        Ok(first) => supervise(*first, &descendants, caps, worker),
        Err(error) => return Ok(Exit::NotStarted(error.to_string())),
    };
    descendants.kill();
    exit
}

/// Returns once the program's first process has ended: by itself, at the worker's word, or at a cap.
fn supervise(
    first: Pid,
    descendants: &Arc<Descendants>,
    caps: Caps,
    mut worker: BufReader<UnixStream>,
) -> io::Result<Exit> {
    let told = Arc::clone(descendants);
    std::thread::Builder::new().spawn(move || {
        while worker.read_exact(&mut [0]).is_ok() {
            told.signal(Signal::TERM);
        }
        // All at once, since on a Mac a process is easier to find while its parent lives.
        told.signal(Signal::KILL);
        kill_process(first, Signal::KILL).ok();
    })?;
    let passed = Arc::new(OnceLock::new());
    if let Some(period) = Descendants::period(caps) {
        let (watched, passed) = (Arc::clone(descendants), Arc::clone(&passed));
        std::thread::Builder::new().spawn(move || {
            let cap = first_cap_passed(|| {
                std::thread::sleep(period);
                watched.cap_passed(caps)
            });
            passed.get_or_init(|| cap);
            kill_process(first, Signal::KILL).ok();
        })?;
    }
    let exit = descendants.wait_for(first)?;
    // A shell that the kernel refuses a process gives up at once, perhaps before the next count.
    let left_behind =
        || (exit != Exit::Code(0) && caps.is_any_set()).then(|| descendants.cap_passed(caps))?;
    Ok(passed.get().copied().or_else(left_behind).map_or(exit, Exit::OverCap))
}

/// Memory has to be over twice in a row, since a process that is being started shows its parent's as its own.
fn first_cap_passed(mut count: impl FnMut() -> Option<Cap>) -> Cap {
    let mut before = None;
    loop {
        match count() {
            Some(cap) if matches!(cap, Cap::Processes(_)) || before == Some(cap) => return cap,
            now => before = now,
        }
    }
}

fn exit_of(status: rustix::process::WaitStatus) -> Exit {
    status.exit_status().map_or_else(|| Exit::Signal(status.terminating_signal().unwrap_or(0)), Exit::Code)
}

#[cfg(test)]
mod tests {
    use super::{Cap, first_cap_passed};

    #[test]
    fn one_high_count_of_memory_ends_nothing() {
        let (memory, processes) = (Cap::Memory(1), Cap::Processes(1));
        let first_of = |counts: &[Option<Cap>]| {
            let mut counts = counts.iter();
            first_cap_passed(|| *counts.next().unwrap())
        };
        assert_eq!(first_of(&[Some(memory), None, Some(memory), Some(processes)]), processes);
        assert_eq!(first_of(&[None, Some(memory), Some(memory)]), memory);
    }
}
