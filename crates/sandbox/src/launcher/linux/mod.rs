//! The bounds on Linux: Landlock, and mounts of the program's own where it may have them.

pub(super) mod descendants;
mod mounts;
mod paths;
mod restrictions;
mod usage;

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::process::{DumpableBehavior, Pid, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit};
use tempfile::TempDir;

use self::descendants::Descendants;
use self::mounts::Namespaces;
use self::paths::Opened;
use self::restrictions::Restrictions;
use super::grants::{Grants, existing};
use super::{Started, command_for, new_temporary, point_at_temporary};
use crate::bounds::{Access, Bounds, Means, Reach};
use crate::caps::Caps;
use crate::order::Program;

pub(super) fn probe() -> io::Result<Means> {
    Descendants::adopt()?;
    descendants::check_visible()?;
    Ok(Means {
        namespaces: mounts::are_possible(),
        landlock: restrictions::landlock_version(),
        seatbelt: false,
    })
}

pub(super) fn start(
    mut program: Program,
    stdin: Option<OwnedFd>,
    bounds: Option<&Bounds>,
    means: Means,
    caps: Caps,
) -> io::Result<Started> {
    if bounds.is_some() && means.namespaces && mounts::enter_namespace()? == Namespaces::MountsAndUsers {
        limit_processes(caps)?;
    }
    let confined = bounds.map(|bounds| confine(&mut program, bounds, means)).transpose()?;
    let (restrictions, temporary) = confined.unzip();
    // For a moment one of its threads is within the bounds, and must not be a way into the others.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    let mut command = command_for(program, stdin);
    // Restrictions bind a thread and its children, so the launcher stays out of the program's reach.
    let starting = std::thread::Builder::new().spawn(move || {
        restrictions.map_or(Ok(()), Restrictions::bind_this_thread)?;
        io::Result::Ok(command.spawn().map(|child| Pid::from_child(&child)))
    })?;
    let first = starting.join().map_err(|_| io::Error::other("starting it panicked"))??;
    Ok(Started { first, _temporary: temporary.flatten() })
}

/// Only in a user namespace does the kernel count the program's processes apart from the user's others.
fn limit_processes(caps: Caps) -> io::Result<()> {
    let Some(backstop) = caps.process_backstop() else { return Ok(()) };
    let limit = Some(getrlimit(Resource::Nproc).current.map_or(backstop, |had| had.min(backstop)));
    Ok(setrlimit(Resource::Nproc, Rlimit { current: limit, maximum: limit })?)
}

/// Returns the temporary folder too, if one had to be made. Dropping it removes it.
fn confine(
    program: &mut Program,
    bounds: &Bounds,
    means: Means,
) -> io::Result<(Restrictions, Option<TempDir>)> {
    let wanted = Grants::of(bounds);
    let (mut grants, private) = (paths::open_grants(&wanted), wanted.private);
    let only_granted = matches!(bounds.reach, Reach::Granted { .. });
    let scratch: &[&str] = if only_granted && means.namespaces { &["/tmp", "/dev/shm"] } else { &[] };
    // Without mounts, no file can be made in a folder above a private one.
    let usual = program.environment.get(OsStr::new("TMPDIR")).map_or(Path::new("/tmp"), Path::new);
    let shared =
        bounds.shared_temporary.as_deref().map(|folder| Opened::at(folder, Access::Write)).transpose()?;
    let mut temporary = None;
    if shared.is_none()
        && !means.namespaces
        && (only_granted || private.iter().any(|folder| folder.starts_with(usual)))
    {
        let made = temporary.insert(new_temporary(bounds)?);
        grants.push(Opened::at(made.path(), Access::Write)?);
    }
    let unmounted = shared.as_ref().filter(|_| scratch.is_empty());
    let own = temporary.as_ref().map(TempDir::path).or(unmounted.map(|folder| folder.path.as_path()));
    if let Some(folder) = own.or(scratch.first().map(Path::new)) {
        point_at_temporary(program, bounds, folder);
    }
    let mut restrictions = Restrictions::new(&bounds.reach, means)?;
    // What a mount hides, Landlock need not leave out.
    let left_out = if means.namespaces { &[][..] } else { &private };
    restrictions.allow_reach(&bounds.reach, left_out)?;
    for grant in grants.iter().chain(unmounted) {
        restrictions.allow(grant, left_out)?;
    }
    if means.namespaces {
        for own in mounts::arrange(&private, &existing(scratch), &grants, shared.as_ref())? {
            let holds_read_grant =
                grants.iter().any(|grant| grant.access == Access::Read && grant.path.starts_with(&own));
            restrictions.allow_scratch(&own, holds_read_grant)?;
        }
        if !scratch.is_empty() && mounts::own_terminals().is_ok() {
            restrictions.allow_terminals()?;
        }
    }
    Ok((restrictions, temporary))
}
