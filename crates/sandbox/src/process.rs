//! Starting a program and seeing it to its end, with a launcher or without.

use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::DeserializeOwned;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::task::spawn_blocking;

use crate::bounds::{Bounds, Means};
use crate::caps::Caps;
use crate::cgroup::{Cgroup, Delegated};
use crate::group::Group;
use crate::order::{Exit, LAUNCHER_NAME, Order, Program};

/// How long a launcher gets to kill what is left. Only a process that is stuck in the kernel takes longer.
const KILLING: Duration = Duration::from_secs(10);

/// By then the program has usually started, and so does not wait for a core.
const RESTOCK_AFTER: Duration = Duration::from_millis(3);

#[derive(Debug, Clone, Copy)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    pub launcher: PathBuf,
    /// Whom programs run as, if not as this process's user.
    pub user: Option<User>,
    /// None where no launcher works.
    pub means: Option<Means>,
    caps: Caps,
    cgroups: Option<Delegated>,
    /// A launcher that waits for its order. Loading this binary is most of what the sandbox adds to a start.
    spare: Arc<Mutex<Option<Launcher>>>,
}

type Launcher = (Child, UnixStream);

impl Sandbox {
    /// On Linux it stays this binary even after an upgrade has replaced the file.
    pub fn own_binary() -> PathBuf {
        if cfg!(target_os = "linux") {
            return "/proc/self/exe".into();
        }
        // With no path no launcher starts, and the probe says so.
        std::env::current_exe().unwrap_or_default()
    }

    /// Finds out what the kernel offers, by trying it.
    pub async fn probe(launcher: &Path, user: Option<User>) -> Self {
        let (launcher, caps) = (launcher.to_owned(), Caps::default());
        let sandbox = Self { launcher, user, means: None, caps, cgroups: None, spare: Arc::default() };
        let asked = async {
            let (mut child, mut socket) = sandbox.new_launcher().ok()?;
            send(&mut socket, &Order::Probe, None).ok()?;
            child.wait().await.ok()?;
            answer(&socket)
        };
        Self { means: asked.await, ..sandbox }
    }

    /// Holds each program to these caps, whatever its bounds. None if no launcher works here, since nothing would then
    /// keep them. If this process has a delegated cgroup, it takes that over.
    pub fn capped(self, caps: Caps) -> Option<Self> {
        if !caps.is_any_set() {
            return Some(self);
        }
        self.means.is_some().then(|| Self { caps, cgroups: Delegated::take(), ..self })
    }

    /// Whether the kernel keeps the caps. If not, a program can pass one until the launcher next counts.
    pub fn has_cgroups(&self) -> bool {
        self.cgroups.is_some()
    }

    /// What the program's launcher is to use, if it gets one.
    fn means_for(&self, bounds: Option<&Bounds>) -> Option<Means> {
        self.means.filter(|_| bounds.is_some() || self.caps.is_any_set())
    }

    pub fn can_confine(&self) -> bool {
        self.means.is_some_and(Means::can_confine)
    }

    /// Where the kernel cannot keep the `bounds`, all that the program starts still dies with it. With no bounds
    /// and no caps, only its process group does.
    pub async fn start(&self, program: Program, bounds: Option<Bounds>) -> io::Result<Process> {
        let sandbox = self.clone();
        if self.means_for(bounds.as_ref()).is_some() {
            tokio::spawn(self.clone().restock());
        }
        // It blocks until a program is loaded, which would hold up every other run and request on this thread.
        spawn_blocking(move || sandbox.start_blocking(program, bounds)).await?
    }

    fn spare(&self) -> MutexGuard<'_, Option<Launcher>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn restock(self) {
        tokio::time::sleep(RESTOCK_AFTER).await;
        spawn_blocking(move || {
            // Under the lock, so that a burst of starts wastes none.
            let mut spare = self.spare();
            *spare = spare.take().or_else(|| self.new_launcher().ok());
        });
    }

    fn new_launcher(&self) -> io::Result<Launcher> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((self.command(&self.launcher).arg0(LAUNCHER_NAME).stdin(OwnedFd::from(theirs)).spawn()?, ours))
    }

    fn start_blocking(&self, program: Program, bounds: Option<Bounds>) -> io::Result<Process> {
        let (theirs, ours) = program.has_stdin.then(io::pipe).transpose()?.unzip();
        let stdin = ours.map(|pipe| pipe::Sender::from_owned_fd(pipe.into())).transpose()?;
        let (mut child, keeper) = match self.means_for(bounds.as_ref()) {
            Some(means) => {
                let (program, bounds) = (Box::new(program), bounds.map(Box::new));
                self.launch(&Order::Run { program, bounds, means, caps: self.caps }, theirs.map(Into::into))?
            }
            None => {
                let mut command = self.command(&program.file);
                command.args(program.args).current_dir(program.cwd).envs(program.environment);
                let group = Group::new()?;
                (
                    group.spawn(command.stdin(theirs.map_or(Stdio::null(), Stdio::from)))?,
                    Keeper::Group(Some(group)),
                )
            }
        };
        Ok(Process { stdin, stdout: child.stdout.take(), stderr: child.stderr.take(), child, keeper })
    }

    fn command(&self, file: &Path) -> Command {
        let mut command = Command::new(file);
        if let Some(User { uid, gid }) = self.user {
            command.uid(uid).gid(gid);
        }
        command.env_clear().stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn launch(&self, order: &Order, stdin: Option<OwnedFd>) -> io::Result<(Child, Keeper)> {
        let mut spare = self.spare().take();
        spare.take_if(|(child, _)| !matches!(child.try_wait(), Ok(None)));
        let (child, mut socket) = spare.map_or_else(|| self.new_launcher(), Ok)?;
        let id = child.id().ok_or_else(|| io::Error::other("its launcher has ended"))?;
        let cgroup = self.cgroups.as_ref().map(|cgroups| cgroups.enclose(id, self.caps)).transpose()?;
        send(&mut socket, order, stdin)?;
        let group = id.try_into().ok().and_then(Pid::from_raw);
        Ok((child, Keeper::Launcher { socket, group, cgroup }))
    }
}

fn send(launcher: &mut UnixStream, order: &Order, stdin: Option<OwnedFd>) -> io::Result<()> {
    let mut line = serde_json::to_vec(order)?;
    line.push(b'\n');
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut attached, files) =
        (SendAncillaryBuffer::new(&mut room), Vec::from_iter(stdin.as_ref().map(AsFd::as_fd)));
    if !files.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(&files));
    }
    sendmsg(&*launcher, &[IoSlice::new(b" ")], &mut attached, SendFlags::empty())?;
    launcher.write_all(&line)?;
    // The answer is read only once the launcher has exited.
    launcher.set_nonblocking(true)
}

/// It does not read on to the socket's end, which a process that is being started meanwhile can hold open.
fn answer<T: DeserializeOwned>(socket: &UnixStream) -> Option<T> {
    serde_json::Deserializer::from_reader(io::BufReader::new(socket)).into_iter().next()?.ok()
}

/// What ends the program's descendants.
enum Keeper {
    Group(Option<Group>),
    Launcher { socket: UnixStream, group: Option<Pid>, cgroup: Option<Cgroup> },
}

/// Dropping it kills the program and all that it has started.
pub struct Process {
    pub stdin: Option<pipe::Sender>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    child: Child,
    keeper: Keeper,
}

impl Process {
    /// Returns once the program has ended, and the rest has been killed.
    pub async fn wait(&mut self) -> Exit {
        if let Keeper::Launcher { socket, cgroup: Some(cgroup), .. } = &self.keeper {
            tokio::select! {
                _ = self.child.wait() => {}
                // The kernel stops only one process, and the launcher kills the rest.
                () = cgroup.until_a_cap_is_reached() => drop(socket.shutdown(Shutdown::Write)),
            }
        }
        let status = match self.child.wait().await {
            Ok(status) => status,
            Err(error) => {
                return Exit::SandboxFailed(format!("the process could not be waited for: {error}"));
            }
        };
        match &mut self.keeper {
            Keeper::Group(group) => {
                group.take();
                status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code)
            }
            Keeper::Launcher { socket, group, cgroup } => {
                let exit = answer(socket).unwrap_or_else(|| {
                    kill_leftovers(*group, cgroup.as_ref());
                    Exit::SandboxFailed(format!("its launcher ended early ({status})"))
                });
                cgroup.as_ref().and_then(Cgroup::cap_reached).map_or(exit, Exit::OverCap)
            }
        }
    }

    /// Asks the program and its descendants to end.
    pub fn terminate(&mut self) {
        match &mut self.keeper {
            Keeper::Group(Some(group)) => group.terminate(),
            Keeper::Group(None) => {}
            // It fails only if they have ended.
            Keeper::Launcher { socket, .. } => drop(socket.write(b" ")),
        }
    }

    /// Returns once they are gone.
    pub async fn kill(mut self) {
        match self.keeper {
            Keeper::Group(group) => drop(group),
            Keeper::Launcher { socket, group, cgroup } => {
                drop(socket);
                if tokio::time::timeout(KILLING, self.child.wait()).await.is_err() {
                    kill_leftovers(group, cgroup.as_ref());
                }
            }
        }
        self.child.kill().await.ok();
    }
}

/// The program starts in its launcher's group, so this reaches most of what a launcher that failed has left.
/// A cgroup holds all of it.
fn kill_leftovers(group: Option<Pid>, cgroup: Option<&Cgroup>) {
    if let Some(cgroup) = cgroup {
        cgroup.kill();
    }
    if let Some(group) = group {
        kill_process_group(group, Signal::KILL).ok();
    }
}
