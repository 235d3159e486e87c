//! What a program may reach, and what the kernel offers to hold it to that.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bounds {
    pub reach: Reach,
    /// Out of reach, even inside a folder that is granted.
    pub private: Vec<PathBuf>,
    /// The part of a private folder in which grants hold.
    pub own: PathBuf,
    /// One that does not exist is passed over.
    pub grants: Vec<Grant>,
    /// Where its temporary folder is made, if it has no `/tmp` to use.
    pub temporary_folders: PathBuf,
    /// A temporary folder that it shares with other programs, in the place of a new one.
    pub shared_temporary: Option<PathBuf>,
    /// The variables that are set to that folder.
    pub temporary_variables: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reach {
    /// It reads the system's files and its grants, and writes to its grants and a temporary folder.
    Granted {
        /// It is not one of the system's folders, wherever it lies.
        home: Option<PathBuf>,
    },
    /// All that its user can, except what is private.
    AllButPrivate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
}

/// A file, or a folder with all that is in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Grant {
    pub path: PathBuf,
    pub access: Access,
    /// It holds inside a private folder, if its path says so without a link.
    pub is_deliberate: bool,
}

impl Grant {
    pub fn read(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), access: Access::Read, is_deliberate: false }
    }

    pub fn write(path: impl Into<PathBuf>) -> Self {
        Self { access: Access::Write, ..Self::read(path) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Means {
    /// The version of Landlock's interface, or 0.
    pub landlock: u8,
    /// Whether a program can have mounts of its own.
    pub namespaces: bool,
    /// Whether macOS holds a program to a profile.
    pub seatbelt: bool,
}

impl Means {
    /// What a machine of this kind needs in order to confine a program.
    pub const NEEDED: &str = if cfg!(target_os = "macos") {
        "a working /usr/bin/sandbox-exec, which does not start inside another sandbox"
    } else {
        "Linux 6.2 or later with Landlock switched on"
    };

    /// Before version 3, of Linux 6.2, Landlock lets a program empty any file of its user's.
    pub fn can_confine(self) -> bool {
        self.landlock >= 3 || self.seatbelt
    }

    /// Whether the kernel tells one Unix socket from another. If not, a program is refused them all.
    pub fn tells_sockets_apart(self) -> bool {
        self.landlock >= 9 || self.seatbelt
    }
}
