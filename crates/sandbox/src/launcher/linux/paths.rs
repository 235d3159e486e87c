//! Paths, opened once and then judged by where they really lead, so that no link can be swapped in between.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, fstat};

use crate::bounds::Access;
use crate::launcher::grants::Grants;

pub(super) struct Opened {
    pub(super) file: OwnedFd,
    /// With no link in it.
    pub(super) path: PathBuf,
    pub(super) is_folder: bool,
    pub(super) access: Access,
}

fn name_of(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

impl Opened {
    pub(super) fn at(path: &Path, access: Access) -> io::Result<Self> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let is_folder = FileType::from_raw_mode(fstat(&file)?.st_mode).is_dir();
        Ok(Self { path: std::fs::read_link(name_of(&file))?, file, is_folder, access })
    }

    /// A path that leads to it even after a mount has hidden its own.
    pub(super) fn lasting_name(&self) -> String {
        name_of(&self.file)
    }

    /// What is in this folder. A link is left out, since what it leads to is judged where that lies.
    pub(super) fn entries(&self) -> impl Iterator<Item = Self> {
        let paths = std::fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter_map(|path| Self::at(&path, self.access).ok().filter(|entry| entry.path == path))
    }
}

/// Those that exist, and hold.
pub(super) fn open_grants(grants: &Grants) -> Vec<Opened> {
    let opened = grants.outermost().filter_map(|grant| {
        Opened::at(&grant.path, grant.access).ok().filter(|opened| grants.holds(grant, &opened.path))
    });
    opened.collect()
}
