//! Where a project's files are on this worker, and the two ways in which git runs there.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::work::Checkout;
use paperclip_protocol::Files;
use rustix::fs::{Mode, OFlags};

use super::git::{Git, obstructed};
use crate::confinement::{Confinement, company_folder, make_folders};
use crate::duty::{Duty, Step};
use crate::environment::Environment;

const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// What git needs to reach a remote as the worker's user does.
const FOR_REMOTES: [&str; 9] = [
    "SSH_AUTH_SOCK",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CAINFO",
    "XDG_CONFIG_HOME",
    "HTTPS_PROXY",
    "https_proxy",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
];

pub(crate) struct Site<'a> {
    pub(super) duty: &'a Duty,
    pub(super) checkout: Checkout,
    pub(super) push_secret: Option<String>,
    /// The project's own folder among the workspaces.
    pub(super) home: PathBuf,
    /// It has the user's logins, to fetch with. So it never works in a folder that an agent has had.
    pub(super) keeper: Git<'a>,
    /// It has the agent's bounds.
    pub(super) as_agent: Git<'a>,
    /// The agent's, without what git is told.
    pub(super) environment: Environment,
}

impl<'a> Site<'a> {
    /// It lends the `agents` side what it needs of the user's settings for git.
    pub(super) async fn new(
        duty: &'a Duty,
        Files { checkout, push_secret }: Files,
        (mut users, guarded): (Environment, Confinement),
        (environment, confinement): (&mut Environment, &mut Confinement),
    ) -> Step<Self> {
        let push_secret = push_secret.map_err(obstructed)?;
        duty.conceal(push_secret.as_deref());
        let home = company_folder(duty).join("projects").join(checkout.project_id.to_string());
        make_folders(duty, std::slice::from_ref(&home)).await?;
        for name in FOR_REMOTES.into_iter().filter(|_| duty.machine.user.is_none()) {
            if let Some(value) = std::env::var_os(name) {
                users.entry(name.into()).or_insert(value);
            }
        }
        let keeper = Git::new(duty, users, guarded)?;
        if confinement.home.is_some() {
            confinement.grant(keeper.lend_settings(environment).await);
        }
        let as_agent = Git::new(duty, environment.clone(), confinement.clone())?;
        Ok(Self { duty, checkout, push_secret, home, keeper, as_agent, environment: environment.clone() })
    }

    /// For what starts no agent's program.
    pub(crate) async fn for_job(
        duty: &'a Duty,
        config: &Program,
        mut environment: Environment,
        files: Files,
    ) -> Step<Self> {
        let (guarded, users) = (Confinement::guarded(duty, config).await?, environment.clone());
        let mut confinement = guarded.narrowed(duty, config, "/bin/sh".as_ref(), &mut environment).await?;
        Self::new(duty, files, (users, guarded), (&mut environment, &mut confinement)).await
    }

    /// Keeps every other run and worker from what the project's tasks share, until the file is dropped.
    pub(super) async fn lock(&self) -> Step<File> {
        let failed = |error: &dyn std::error::Error| {
            obstructed(format!("{} cannot be locked: {error}.", self.home.display()))
        };
        let home = rustix::fs::open(&self.home, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        let home = File::from(home.map_err(|error| failed(&error))?);
        loop {
            match home.try_lock() {
                Ok(()) => return Ok(home),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOOK_AGAIN).await,
                Err(TryLockError::Error(error)) => return Err(failed(&error)),
            }
        }
    }
}

/// The start of a file. An agent could have put a pipe there.
pub(crate) fn read_some(file: &Path, limit: u64) -> Option<Vec<u8>> {
    let file = rustix::fs::open(
        file,
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    );
    let mut bytes = Vec::new();
    File::from(file.ok()?).take(limit).read_to_end(&mut bytes).ok().map(|_| bytes)
}
