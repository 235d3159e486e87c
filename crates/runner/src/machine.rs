//! What all of a worker's runs share: who they run as, their sandbox, where their files are, and the way out to the
//! network.

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use nix::unistd::{Uid, User};
use paperclip_core::control::Uuid;
use paperclip_protocol::RUN_QUERY;
use paperclip_sandbox::{Caps, Means, Sandbox};
use tokio::sync::OwnedMutexGuard;

use crate::duty::lock;
use crate::network;
use crate::options::WorkerOptions;

const NO_MEANS: &str = "This machine cannot keep agents in a sandbox, which needs";

const NO_CAPS: &str = "This machine does not let a worker follow a run's processes, so it cannot keep --max-run-memory or --max-run-processes. Use another machine, or leave them out.";

/// Why a worker cannot start. It names the cause and the way out.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub String);

/// No sandboxed run reads these.
pub struct DataFolders {
    /// The worker's. One that keeps its workspaces elsewhere can do without.
    pub own: Result<PathBuf, SetupError>,
    /// That of a server on this machine which was given none.
    pub default: Option<PathBuf>,
}

pub struct Machine {
    /// Where agents reach the server.
    pub(crate) api_url: String,
    pub(crate) options: WorkerOptions,
    /// From `--run-as`.
    pub(crate) user: Option<User>,
    pub(crate) sandbox: Sandbox,
    /// The folder that holds every agent's and every task's.
    pub(crate) workspaces: PathBuf,
    pub(crate) private: Vec<PathBuf>,
    turns: Mutex<HashMap<Uuid, Arc<tokio::sync::Mutex<()>>>>,
    /// For the internet, and for local addresses.
    http: [OnceLock<Result<reqwest::Client, String>>; 2],
}

/// Whether a shell that runs as `user` passes this test of a path.
fn passes(user: &User, test: &str, path: &Path) -> std::io::Result<bool> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &format!("test {test} \"$0\"")])
        .arg(path)
        .uid(user.uid.as_raw())
        .gid(user.gid.as_raw());
    Ok(shell.env_clear().stdin(Stdio::null()).status()?.success())
}

/// Refuses a user who could not be started, or from whom nothing would be kept.
fn other_user(name: &str, data: &Path) -> Result<User, SetupError> {
    let refuse = |problem: String| SetupError(format!("--run-as {name}: {problem}"));
    let user = User::from_name(name).ok().flatten();
    let user = user.ok_or_else(|| {
        let command =
            if cfg!(target_os = "macos") { "sysadminctl -addUser" } else { "useradd --create-home" };
        refuse(format!("there is no such user. Make one with `{command} {name}`."))
    })?;
    if user.uid.is_root() || user.uid == Uid::effective() {
        return Err(refuse(
            "that user can read the data folder. Choose one that only runs agents.".to_owned(),
        ));
    }
    match passes(&user, "-x", data) {
        Ok(false) => Ok(user),
        Ok(true) => {
            Err(refuse(format!("that user can enter the data folder. Run `chmod 700 {}`.", data.display())))
        }
        Err(error) => {
            Err(refuse(format!("no process can be started as that user: {error}. Start Paperclip as root.")))
        }
    }
}

/// Makes the folder for that user if it is missing, and checks that they can write in it.
fn provide(folder: &Path, user: &User) -> Result<(), SetupError> {
    if std::fs::create_dir(folder).is_ok() {
        std::os::unix::fs::lchown(folder, Some(user.uid.as_raw()), Some(user.gid.as_raw())).ok();
    }
    passes(user, "-w", folder).unwrap_or(false).then_some(()).ok_or_else(|| {
        let (name, folder) = (&user.name, folder.display());
        SetupError(format!(
            "--run-as {name}: that user cannot write in {folder}. Choose a new folder with --workspaces."
        ))
    })
}

impl Machine {
    /// `api_url` is where its agents reach the server.
    pub async fn prepare(
        options: &WorkerOptions,
        api_url: &str,
        data: DataFolders,
    ) -> Result<Self, SetupError> {
        let user = options.run_as.as_deref().map(|name| other_user(name, &data.own.clone()?)).transpose()?;
        let workspaces = match (&options.workspaces, &user) {
            (Some(folder), _) => std::path::absolute(folder)
                .map_err(|error| SetupError(format!("--workspaces is not a path: {error}.")))?,
            (None, Some(user)) => user.dir.join("paperclip-workspaces"),
            (None, None) => data.own.clone()?.join("workspaces"),
        };
        if let Some(user) = &user {
            provide(&workspaces, user)?;
        }
        let ids = user
            .as_ref()
            .map(|user| paperclip_sandbox::User { uid: user.uid.as_raw(), gid: user.gid.as_raw() });
        let sandbox = Sandbox::probe(&Sandbox::own_binary(), ids).await;
        if options.require_sandbox && !sandbox.can_confine() {
            return Err(SetupError(format!(
                "{NO_MEANS} {}. Use another machine, or leave out --require-sandbox.",
                Means::NEEDED
            )));
        }
        let caps = Caps { memory: options.max_run_memory, processes: options.max_run_processes };
        let sandbox = sandbox.capped(caps).ok_or_else(|| SetupError(NO_CAPS.to_owned()))?;
        Ok(Self {
            api_url: api_url.to_owned(),
            options: options.clone(),
            private: data.own.into_iter().chain(data.default).chain([workspaces.clone()]).collect(),
            user,
            sandbox,
            workspaces,
            turns: Mutex::default(),
            http: Default::default(),
        })
    }

    /// Says what the sandbox lacks here, if anything.
    pub(crate) fn warn_of_its_sandbox(&self) {
        match self.sandbox.means.filter(|means| means.can_confine()) {
            None => tracing::warn!(
                "{NO_MEANS} {}. Agents can read the data folder, and Claude Code and Codex keep their own, narrower permissions. With --require-sandbox it would refuse to run.",
                Means::NEEDED
            ),
            Some(means) if !means.namespaces && !means.seatbelt => tracing::info!(
                "This machine gives the sandbox no namespaces. A `guarded` agent cannot make a new file directly in a folder above the data folder, and a `workspace` agent has $TMPDIR but no /tmp."
            ),
            Some(_) => {}
        }
        let WorkerOptions { max_run_memory, max_run_processes, .. } = self.options;
        if max_run_memory.or(max_run_processes).is_some() && !self.sandbox.has_cgroups() {
            tracing::info!(
                "This worker has no cgroup of its own, so it keeps its caps by counting what each run uses. A run can pass a cap briefly before it is killed. Under systemd, Delegate=yes lets the kernel keep them."
            );
        }
    }

    pub(crate) fn mcp_url(&self) -> String {
        format!("{}/mcp", self.api_url)
    }

    /// The same, listing only the tools that suit the run.
    pub(crate) fn mcp_url_for_a_model(&self) -> String {
        format!("{}?{RUN_QUERY}", self.mcp_url())
    }

    /// Keeps a run out of a task's or an agent's folder until another has left it.
    pub(crate) async fn take_turn(&self, owner: impl Into<Uuid>) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = lock(&self.turns);
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            Arc::clone(turns.entry(owner.into()).or_default())
        };
        turn.lock_owned().await
    }

    pub(crate) async fn make_folders(&self, folders: &[PathBuf]) -> Result<(), String> {
        let missing: Vec<_> = folders.iter().filter(|folder| !folder.is_dir()).collect();
        let Some(user) = self.user.as_ref().filter(|_| !missing.is_empty()) else {
            return missing.iter().try_for_each(std::fs::create_dir_all).map_err(|error| error.to_string());
        };
        // With the agent's rights, so that no link which it has left can lead the worker astray.
        let mut mkdir = tokio::process::Command::new("/bin/mkdir");
        mkdir.arg("-p").args(missing).uid(user.uid.as_raw()).gid(user.gid.as_raw()).env_clear();
        let done = mkdir.stdin(Stdio::null()).output().await.map_err(|error| error.to_string())?;
        let complaint = String::from_utf8_lossy(&done.stderr);
        let cause = || complaint.trim().rsplit(": ").next().unwrap_or_default().to_owned();
        done.status.success().then_some(()).ok_or_else(cause)
    }

    /// It is made when first needed, since reading the system's certificates takes time and memory.
    pub(crate) fn http(&self, url: &str) -> Result<reqwest::Client, String> {
        self.http[usize::from(network::local_host(url).is_some())]
            .get_or_init(|| network::client_for(url))
            .clone()
    }
}
