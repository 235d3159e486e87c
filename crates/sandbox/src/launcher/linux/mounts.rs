//! Mounts of the program's own: an empty folder over each private one, with its grants put back inside.
//!
//! Landlock can only allow. To hide one folder it must allow that folder's siblings one by one, and then no new file
//! can be made beside them. A mount has no such cost, but Docker and some distributions refuse the namespace.

use std::ffi::CStr;
use std::io;
use std::path::{Path, PathBuf};

use nix::sched::{CloneFlags, unshare};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getegid, geteuid};

use super::paths::Opened;
use crate::bounds::Access;

#[derive(PartialEq)]
pub(super) enum Namespaces {
    Mounts,
    MountsAndUsers,
}

pub(super) fn enter_namespace() -> io::Result<Namespaces> {
    let mut entered = Namespaces::Mounts;
    // Root needs no user namespace, in which other users' files would be closed to it.
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        entered = Namespaces::MountsAndUsers;
    }
    // Or these mounts would appear outside too.
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    Ok(entered)
}

/// Ubuntu gives the namespace, and refuses the mount. This hides `/proc` from the launcher.
pub(super) fn are_possible() -> bool {
    enter_namespace().and_then(|_| cover(Path::new("/proc"), c"mode=555")).is_ok()
}

fn cover(folder: &Path, options: &CStr) -> io::Result<()> {
    Ok(mount("sandbox", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, options)?)
}

fn make_read_only(path: &Path) -> io::Result<()> {
    // A user namespace may not lift these, and `statvfs` gives them the bits that `mount` does.
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let had = MountFlags::from_bits_truncate(rustix::fs::statvfs(path)?.f_flag.bits() as u32);
    Ok(mount_remount(path, MountFlags::BIND | MountFlags::RDONLY | (had & locked), "")?)
}

fn put_back(grant: &Opened) -> io::Result<()> {
    let path = &grant.path;
    std::fs::create_dir_all(if grant.is_folder { path } else { path.parent().unwrap_or(path) })?;
    if !path.exists() {
        std::fs::File::create(path)?;
    }
    mount_bind_recursive(grant.lasting_name(), path)?;
    if grant.access == Access::Read { make_read_only(path) } else { Ok(()) }
}

#[derive(Clone, Copy)]
enum Layer<'a> {
    Private,
    Scratch,
    Grant(&'a Opened),
}

/// Returns the `scratch` folders that are now the program's own. `shared` becomes its `/tmp`.
pub(super) fn arrange(
    private: &[PathBuf],
    scratch: &[PathBuf],
    grants: &[Opened],
    shared: Option<&Opened>,
) -> io::Result<Vec<PathBuf>> {
    let covers = private.iter().map(|path| (path, Layer::Private));
    let covers = covers.chain(scratch.iter().map(|path| (path, Layer::Scratch)));
    let mut layers: Vec<_> =
        covers.filter(|(path, _)| grants.iter().all(|grant| grant.path != **path)).collect();
    layers.extend(grants.iter().map(|grant| (&grant.path, Layer::Grant(grant))));
    // A folder comes before what is in it.
    layers.sort_by_key(|&(path, _)| path);

    let mut mounted: Vec<(&PathBuf, Layer)> = Vec::new();
    for (path, layer) in layers {
        let around = mounted.iter().rev().find(|(outer, _)| path.starts_with(outer)).map(|&(_, outer)| outer);
        let made = match (layer, around) {
            (Layer::Private, Some(Layer::Private)) | (Layer::Grant(_), None) => continue,
            (Layer::Grant(grant), Some(Layer::Grant(outer))) if grant.access <= outer.access => continue,
            (Layer::Grant(grant), _) => put_back(grant),
            (Layer::Private, _) => std::fs::create_dir_all(path).and_then(|()| cover(path, c"mode=755")),
            (Layer::Scratch, _) if let Some(folder) = shared.filter(|_| path.ends_with("tmp")) => {
                mount_bind_recursive(folder.lasting_name(), path).map_err(Into::into)
            }
            (Layer::Scratch, _) => cover(path, c"mode=1777"),
        };
        made.map_err(|error| io::Error::other(format!("{} could not be mounted: {error}", path.display())))?;
        mounted.push((path, layer));
    }

    let mut own = Vec::new();
    for (path, layer) in mounted {
        match layer {
            // Or what is written there would vanish in silence.
            Layer::Private => make_read_only(path)?,
            Layer::Scratch => own.push(path.clone()),
            Layer::Grant(_) => {}
        }
    }
    Ok(own)
}

/// The program can then open terminals, and none of the user's.
pub(super) fn own_terminals() -> io::Result<()> {
    Ok(mount("sandbox", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666,mode=600")?)
}
