//! A cgroup for each capped program, in which the kernel itself holds it to its caps. It needs version 2 of Linux's
//! cgroups, and a cgroup that was delegated to this process, as by systemd's `Delegate=yes`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::caps::{Cap, Caps};

const MOUNT: &str = "/sys/fs/cgroup";

/// Where this process moves to, since a cgroup that limits others may hold no process itself.
const OWN: &str = "worker";

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The cgroup in which programs get theirs.
#[derive(Debug, Clone)]
pub(crate) struct Delegated(PathBuf);

/// systemd marks a cgroup that it leaves to a service. Without the mark, even root has to keep out.
fn is_delegated(folder: &Path) -> bool {
    ["user.delegate", "trusted.delegate"].into_iter().any(|mark| {
        let mut value = [0];
        rustix::fs::getxattr(folder, mark, &mut value).is_ok() && value == *b"1"
    })
}

impl Delegated {
    /// None if this process has none, or shares it with another.
    pub(crate) fn take() -> Option<Self> {
        let memberships = std::fs::read_to_string("/proc/self/cgroup").ok()?;
        let folder = Path::new(MOUNT).join(memberships.lines().find_map(|line| line.strip_prefix("0::/"))?);
        let read = |file| std::fs::read_to_string(folder.join(file)).ok();
        let (controllers, own_id) = (read("cgroup.controllers")?, std::process::id().to_string());
        let has = |wanted| controllers.split_whitespace().any(|controller| controller == wanted);
        if !(is_delegated(&folder) && has("memory") && has("pids") && read("cgroup.procs")?.trim() == own_id)
        {
            return None;
        }
        std::fs::create_dir_all(folder.join(OWN)).ok()?;
        std::fs::write(folder.join(OWN).join("cgroup.procs"), own_id).ok()?;
        std::fs::write(folder.join("cgroup.subtree_control"), "+memory +pids").ok()?;
        Some(Self(folder))
    }

    /// Moves a launcher, which has started nothing yet, into a new cgroup.
    pub(crate) fn enclose(&self, launcher: u32, caps: Caps) -> io::Result<Cgroup> {
        let cgroup = Cgroup { folder: self.0.join(format!("run-{launcher}")), caps };
        std::fs::create_dir(&cgroup.folder)?;
        if let Some(bytes) = caps.memory {
            cgroup.set("memory.max", bytes)?;
            // A kernel can be built without swap.
            cgroup.set("memory.swap.max", 0).ok();
        }
        if let Some(count) = caps.process_backstop() {
            cgroup.set("pids.max", count)?;
        }
        cgroup.set("cgroup.procs", launcher.into())?;
        Ok(cgroup)
    }
}

/// Once it is dropped, it is removed as soon as it is empty.
pub(crate) struct Cgroup {
    folder: PathBuf,
    caps: Caps,
}

impl Cgroup {
    fn set(&self, file: &str, value: u64) -> io::Result<()> {
        std::fs::write(self.folder.join(file), value.to_string())
            .map_err(|error| io::Error::other(format!("{file} of its cgroup could not be set: {error}")))
    }

    fn has_happened(&self, file: &str, event: &str) -> bool {
        let counts = std::fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        counts
            .lines()
            .filter_map(|line| line.split_once(' '))
            .any(|(name, count)| name == event && count != "0")
    }

    /// The cap at which the kernel has killed or refused a process, if it has.
    pub(crate) fn cap_reached(&self) -> Option<Cap> {
        // `oom_kill` would also count a process that was killed because the whole machine ran out.
        let memory = self.caps.memory.filter(|_| self.has_happened("memory.events", "oom"));
        let processes = self.caps.processes.filter(|_| self.has_happened("pids.events", "max"));
        memory.map(Cap::Memory).or(processes.map(Cap::Processes))
    }

    pub(crate) async fn until_a_cap_is_reached(&self) {
        while self.cap_reached().is_none() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    pub(crate) fn kill(&self) {
        // Before Linux 5.14 there is no such file.
        self.set("cgroup.kill", 1).ok();
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.folder);
        let is_busy = move || {
            std::fs::remove_dir(&folder).is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
        };
        if is_busy() {
            // Its launcher is still killing what is in it.
            let removing = std::thread::Builder::new().spawn(move || {
                while is_busy() {
                    std::thread::sleep(LOOK_EVERY);
                }
            });
            removing.ok();
        }
    }
}
