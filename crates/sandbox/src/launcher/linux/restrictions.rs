//! What the kernel holds the program to: Landlock's rules, no capabilities, and a filter on sockets.
//!
//! Any Landlock domain also keeps a program from the memory, the environment and the open files of every process
//! outside it.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope,
};
use nix::libc;
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::paths::Opened;
use crate::bounds::{Access, Means, Reach};
use crate::launcher::grants::existing;

/// The newest that this has been tried with.
const NEWEST: ABI = ABI::V9;

/// Programs, libraries and their settings. `resolv.conf` is often a link into `/run`.
const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu",
    "/home/linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
];

const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

pub(super) struct Restrictions {
    ruleset: RulesetCreated,
    handled: BitFlags<AccessFs>,
    means: Means,
    only_granted: bool,
}

/// It restricts the launcher, so it comes last in a probe.
pub(super) fn landlock_version() -> u8 {
    let tried = Ruleset::default().handle_access(AccessFs::Execute).and_then(Ruleset::create);
    let status = tried.and_then(RulesetCreated::restrict_self);
    status.map_or(0, |status| ABI::from(status.landlock).min(NEWEST) as u8)
}

impl Restrictions {
    pub(super) fn new(reach: &Reach, means: Means) -> io::Result<Self> {
        let (abi, only_granted) =
            (ABI::from(i32::from(means.landlock)), matches!(reach, Reach::Granted { .. }));
        let (mut handled, mut scopes) = (AccessFs::from_all(abi), Scope::from_all(abi));
        if !only_granted {
            handled.remove(AccessFs::ResolveUnix);
            scopes.remove(Scope::AbstractUnixSocket);
        }
        let mut ruleset = Ruleset::default().handle_access(handled);
        if !scopes.is_empty() {
            ruleset = ruleset.and_then(|ruleset| ruleset.scope(scopes));
        }
        Ok(Self {
            ruleset: ruleset.and_then(Ruleset::create).map_err(io::Error::other)?,
            handled,
            means,
            only_granted,
        })
    }

    fn add(&mut self, place: &Opened, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        if !place.is_folder {
            rights &= AccessFs::from_file(NEWEST);
        }
        let rule = PathBeneath::new(&place.file, rights & self.handled);
        (&mut self.ruleset).add_rule(rule).map(drop).map_err(io::Error::other)
    }

    /// A grant that holds something `left_out` is given as the rest of its entries, one by one.
    pub(super) fn allow(&mut self, grant: &Opened, left_out: &[PathBuf]) -> io::Result<()> {
        if !left_out.iter().any(|inner| inner.starts_with(&grant.path) && *inner != grant.path) {
            let rights =
                if grant.access == Access::Write { self.handled } else { AccessFs::from_read(NEWEST) };
            return self.add(grant, rights);
        }
        for entry in grant.entries().filter(|entry| !left_out.contains(&entry.path)) {
            // Some file systems take no rules, and are then closed.
            self.allow(&entry, left_out).ok();
        }
        Ok(())
    }

    fn allow_existing(&mut self, places: &[&str], access: Access, left_out: &[PathBuf]) -> io::Result<()> {
        let opened = places.iter().filter_map(|place| Opened::at(Path::new(place), access).ok());
        for place in opened.filter(|place| !left_out.contains(&place.path)) {
            self.allow(&place, left_out)?;
        }
        Ok(())
    }

    /// What every program of this reach may use, besides its grants.
    pub(super) fn allow_reach(&mut self, reach: &Reach, left_out: &[PathBuf]) -> io::Result<()> {
        let Reach::Granted { home, .. } = reach else {
            let everything = Opened::at(Path::new("/"), Access::Write)?;
            // A program expects to list the folders above a private one, and a right reaches all that is beneath.
            self.add(&everything, AccessFs::ReadDir.into())?;
            return self.allow(&everything, left_out);
        };
        self.allow_existing(SYSTEM, Access::Read, &[left_out, &existing(home.as_slice())].concat())?;
        self.allow_existing(DEVICES, Access::Write, &[])?;
        // Semaphores are files there. Their names are random, and it cannot list them.
        match Opened::at(Path::new("/dev/shm"), Access::Write) {
            Ok(shared)
                if !self.means.namespaces && !left_out.iter().any(|path| path.starts_with(&shared.path)) =>
            {
                let files = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;
                self.add(&shared, files | AccessFs::MakeReg | AccessFs::RemoveFile)
            }
            _ => Ok(()),
        }
    }

    /// A rule covers what is mounted beneath, and a read-only mount does not close the sockets in it.
    pub(super) fn allow_scratch(&mut self, folder: &Path, holds_read_grant: bool) -> io::Result<()> {
        let rights = if holds_read_grant { self.handled & !AccessFs::ResolveUnix } else { self.handled };
        self.add(&Opened::at(folder, Access::Write)?, rights)
    }

    pub(super) fn allow_terminals(&mut self) -> io::Result<()> {
        self.allow_existing(&["/dev/ptmx", "/dev/pts"], Access::Write, &[])
    }

    pub(super) fn bind_this_thread(self) -> io::Result<()> {
        // Root goes on writing other users' files, and loses what would let it past a mount or into a process.
        let of_root = CapabilitySet::CHOWN
            | CapabilitySet::DAC_OVERRIDE
            | CapabilitySet::FOWNER
            | CapabilitySet::FSETID
            | CapabilitySet::NET_BIND_SERVICE
            | CapabilitySet::SETGID
            | CapabilitySet::SETUID;
        let keeps_some = rustix::process::geteuid().is_root() && !self.only_granted;
        let kept = if keeps_some { of_root & capabilities(None)?.permitted } else { CapabilitySet::empty() };
        set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
        )?;

        // This also forbids new privileges, so no `exec` brings the capabilities back.
        let status = self.ruleset.restrict_self().map_err(io::Error::other)?;
        if status.ruleset != RulesetStatus::FullyEnforced || !status.no_new_privs {
            return Err(io::Error::other("the kernel did not enforce every rule"));
        }
        if self.only_granted && !self.means.tells_sockets_apart() {
            refuse_unix_sockets().map_err(io::Error::other)?;
        }
        Ok(())
    }
}

/// Docker, D-Bus and an SSH agent each listen on one, and would act outside the bounds. A connected pair still works.
fn refuse_unix_sockets() -> Result<(), seccompiler::Error> {
    let family = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    // A ring can make a socket without that call.
    let calls =
        [(libc::SYS_socket, vec![SeccompRule::new(vec![family])?]), (libc::SYS_io_uring_setup, Vec::new())];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter =
        SeccompFilter::new(calls.into(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
