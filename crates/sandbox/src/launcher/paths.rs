//! Paths, opened once and then judged by where they really lead, so that no link can be swapped in between.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, fstat};

use crate::bounds::{Access, Bounds, Grant};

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

/// With no link in them. What the user cannot reach is left out too.
pub(super) fn existing(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// Those that exist, and do not lead to somebody else's files.
pub(super) fn open_grants(bounds: &Bounds, private: &[PathBuf]) -> Vec<Opened> {
    let own = bounds.own.canonicalize().ok();
    let is_others = |path: &Path| {
        private.iter().any(|folder| path.starts_with(folder))
            && !own.as_ref().is_some_and(|own| path.starts_with(own))
    };
    let is_named_private =
        |grant: &Grant| private.iter().chain(&bounds.private).any(|folder| grant.path.starts_with(folder));
    // The outer one covers it, and lets the program put a link in its place.
    let is_inside_another = |inner: &Grant| {
        let holds_it = |outer: &Grant| inner.path.starts_with(&outer.path) && inner.path != outer.path;
        let is_as_private = |outer: &Grant| is_named_private(outer) == is_named_private(inner);
        bounds
            .grants
            .iter()
            .any(|outer| outer.access == Access::Write && holds_it(outer) && is_as_private(outer))
    };
    let opened = bounds.grants.iter().filter(|grant| !is_inside_another(grant)).filter_map(|grant| {
        let opened = Opened::at(&grant.path, grant.access).ok()?;
        (!is_others(&opened.path) || (grant.is_deliberate && is_named_private(grant))).then_some(opened)
    });
    opened.collect()
}
