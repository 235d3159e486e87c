//! Lends a coding agent its user's login, and nothing else of the folder that this is kept in.
//!
//! That folder holds settings which the user's next command would run, so a run gets a folder of its own with a copy
//! of the login. A login refreshes itself, which spends the old one, so whichever of the two files is newer replaces
//! the other. A link would not do: the sandbox's rule is about one file, which the user's own program may replace.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use paperclip_core::control::Object;
use rustix::fs::{Mode, OFlags};
use serde_json::Value;

const SYNC_EVERY: Duration = Duration::from_millis(500);
const MAX_BYTES: u64 = 1024 * 1024;

/// Where a program keeps its settings and its login.
pub(crate) struct Keeping {
    /// The variable that names the folder, if one does.
    pub(crate) variable: Option<&'static str>,
    /// The folder's usual name in the home.
    pub(crate) folder: &'static str,
    pub(crate) login_file: &'static str,
    /// The login's key in that file, if it holds others' too.
    pub(crate) login_key: Option<&'static str>,
    /// JSON pointers to what a refresh changes. Nothing else is ever copied back.
    pub(crate) refreshed: &'static [&'static str],
    /// To what tells one account's login from another's, if anything does.
    pub(crate) account: Option<&'static str>,
}

/// A folder of the user that agents run as. The worker may be root, and an agent may have left links and pipes there.
pub(crate) struct Folder {
    handle: File,
    /// Those of the user.
    ids: (u32, u32),
    may_follow_links: bool,
}

/// Where an open file lies, whatever links led to it.
#[cfg(not(target_os = "macos"))]
fn real_path(file: &File) -> io::Result<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)))
}

#[cfg(target_os = "macos")]
fn real_path(file: &File) -> io::Result<PathBuf> {
    Ok(rustix::fs::getpath(file)?.into_string().map_err(io::Error::other)?.into())
}

impl Folder {
    pub(crate) fn of_user(path: &Path, ids: (u32, u32)) -> io::Result<Self> {
        let handle = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into();
        Ok(Self { handle, ids, may_follow_links: true })
    }

    /// One that an agent can write to. `within` is a folder above it that no agent can replace.
    pub(crate) fn of_agent(path: &Path, within: &Path, ids: (u32, u32)) -> io::Result<Self> {
        let folder = Self { may_follow_links: false, ..Self::of_user(path, ids)? };
        let meant = within.canonicalize()?.join(path.strip_prefix(within).map_err(io::Error::other)?);
        if real_path(&folder.handle)? == meant { Ok(folder) } else { Err(io::Error::other("it is a link")) }
    }

    fn open(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let links = if self.may_follow_links { OFlags::empty() } else { OFlags::NOFOLLOW };
        let flags = flags | links | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(&self.handle, name, flags, Mode::RUSR | Mode::WUSR)?);
        if flags.contains(OFlags::EXCL) && file.metadata()?.uid() != self.ids.0 {
            std::os::unix::fs::fchown(&file, Some(self.ids.0), Some(self.ids.1))?;
        }
        let about = file.metadata()?;
        let is_theirs = about.uid() == self.ids.0
            || (flags.intersection(OFlags::ACCMODE) == OFlags::RDONLY && about.mode() & 0o004 != 0);
        if about.is_file() && is_theirs {
            Ok(file)
        } else {
            Err(io::Error::other("it is not a file of that user's"))
        }
    }

    /// With the time of its last change.
    pub(crate) fn read(&self, name: &str) -> io::Result<(String, SystemTime)> {
        let (file, mut text) = (self.open(name, OFlags::RDONLY)?, String::new());
        let changed = file.metadata()?.modified()?;
        file.take(MAX_BYTES).read_to_string(&mut text)?;
        Ok((text, changed))
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> io::Result<File> {
        let new = || self.open(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL);
        let file = self
            .open(name, OFlags::WRONLY)
            .or_else(|_| new())
            .or_else(|_| self.open(name, OFlags::WRONLY))?;
        // Never empty, which another run could take for a logout.
        file.write_all_at(text.as_bytes(), 0)?;
        file.set_len(text.len() as u64)?;
        Ok(file)
    }

    fn remove(&self, name: &str) {
        rustix::fs::unlinkat(&self.handle, name, rustix::fs::AtFlags::empty()).ok();
    }
}

pub(crate) struct Loan<'a> {
    pub(crate) keeping: &'a Keeping,
    pub(crate) users: Option<&'a Folder>,
    pub(crate) agents: &'a Folder,
}

impl Loan<'_> {
    /// None if it is half written.
    fn parse(text: &str) -> Option<Object> {
        serde_json::from_str(text).ok()
    }

    fn login_in(&self, file: &Object) -> Object {
        let mut login = file.clone();
        login.retain(|key, _| self.keeping.login_key.is_none_or(|wanted| wanted == key));
        login
    }

    /// The user's file with the copy's fresh tokens, if it has any for the same account.
    fn refreshed(&self, original: &Object, copy: &Object) -> Option<Value> {
        let (before, copy) = (Value::from(original.clone()), Value::from(copy.clone()));
        let mut after = before.clone();
        for pointer in self.keeping.refreshed {
            if let Some((old, new)) =
                after.pointer_mut(pointer).zip(copy.pointer(pointer).filter(|new| !new.is_null()))
            {
                *old = new.clone();
            }
        }
        let is_same_account =
            self.keeping.account.is_none_or(|account| before.pointer(account) == copy.pointer(account));
        (is_same_account && after != before).then_some(after)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        let name = self.keeping.login_file;
        let Some((users, (text, changed))) =
            self.users.and_then(|users| Some((users, users.read(name).ok()?)))
        else {
            // The user has logged out.
            self.agents.remove(name);
            return Ok(());
        };
        let Some(original) = Self::parse(&text) else { return Ok(()) };
        let (lent, copy) = (self.login_in(&original), self.agents.read(name).ok());
        let copy = copy.filter(|&(_, at)| at <= SystemTime::now());
        match copy.map(|(text, at)| (Self::parse(&text).map(|file| self.login_in(&file)), at)) {
            Some((Some(copy), _)) if copy == lent => Ok(()),
            Some((Some(copy), at))
                if at > changed
                    && let Some(refreshed) = self.refreshed(&original, &copy) =>
            {
                let file = users.write(name, &refreshed.to_string())?;
                file.set_modified(at).and_then(|()| file.sync_all())
            }
            Some((None, at)) if at.elapsed().is_ok_and(|age| age < SYNC_EVERY) => Ok(()),
            _ => self.agents.write(name, &serde_json::to_string(&lent)?)?.set_modified(changed),
        }
    }

    pub(crate) async fn keep_in_sync(&self) -> Infallible {
        loop {
            tokio::time::sleep(SYNC_EVERY).await;
            self.sync().ok();
        }
    }
}
