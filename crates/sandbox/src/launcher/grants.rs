//! Which of a program's grants hold. The rules are the same on every system.

use std::path::{Path, PathBuf};

use crate::bounds::{Access, Bounds, Grant};

/// With no link in them. What the user cannot reach is left out too.
pub(super) fn existing(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

pub(super) struct Grants<'a> {
    bounds: &'a Bounds,
    /// These two have no link in them.
    pub(super) private: Vec<PathBuf>,
    own: Option<PathBuf>,
}

impl<'a> Grants<'a> {
    pub(super) fn of(bounds: &'a Bounds) -> Self {
        Self { bounds, private: existing(&bounds.private), own: bounds.own.canonicalize().ok() }
    }

    fn is_named_private(&self, grant: &Grant) -> bool {
        self.private.iter().chain(&self.bounds.private).any(|folder| grant.path.starts_with(folder))
    }

    /// A grant inside a writable one is left out. The outer one covers it, and lets the program put a link in its place.
    pub(super) fn outermost(&self) -> impl Iterator<Item = &'a Grant> {
        let covers = |outer: &Grant, inner: &Grant| {
            outer.access == Access::Write
                && inner.path.starts_with(&outer.path)
                && inner.path != outer.path
                && self.is_named_private(outer) == self.is_named_private(inner)
        };
        let all = &self.bounds.grants;
        all.iter().filter(move |inner| !all.iter().any(|outer| covers(outer, inner)))
    }

    /// Whether a grant holds, now that it is known to lead to `real`. It may not lead to somebody else's files.
    pub(super) fn holds(&self, grant: &Grant, real: &Path) -> bool {
        let is_others = self.private.iter().any(|folder| real.starts_with(folder))
            && !self.own.as_ref().is_some_and(|own| real.starts_with(own));
        !is_others || (grant.is_deliberate && self.is_named_private(grant))
    }
}
