//! What all of a worker's runs share: who they run as, where their files are, and the way out to the network.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use nix::unistd::{Uid, User};
use paperclip_store::{Error, Location, Result, Store};
use tokio::process::Command;

use crate::WorkerOptions;
use crate::workspace::Turns;

pub(crate) struct Machine {
    pub(crate) store: Store,
    /// Where agents reach the server.
    pub(crate) api_url: String,
    /// From `--run-as`.
    pub(crate) user: Option<User>,
    pub(crate) repositories: Turns,
    workspaces: Option<PathBuf>,
    location: Location,
    http: OnceLock<Result<reqwest::Client, String>>,
}

/// Whether a shell that runs as `user` passes this test of a path.
fn passes(user: &User, test: &str, path: &Path) -> std::io::Result<bool> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &format!("test {test} \"$0\"")])
        .arg(path)
        .uid(user.uid.as_raw())
        .gid(user.gid.as_raw());
    Ok(shell.env_clear().stdin(Stdio::null()).as_std_mut().status()?.success())
}

/// Refuses a user who could not be started, or from whom nothing would be kept.
fn other_user(name: &str, location: &Location) -> Result<User> {
    let refuse = |problem: String| Error::Setup(format!("--run-as {name}: {problem}"));
    let user = User::from_name(name).ok().flatten();
    let user = user.ok_or_else(|| {
        refuse(format!("there is no such user. Make one with `useradd --create-home {name}`."))
    })?;
    if user.uid.is_root() || user.uid == Uid::effective() {
        return Err(refuse(
            "that user can read the data folder. Choose one that only runs agents.".to_owned(),
        ));
    }
    let data = location.data_dir()?;
    match passes(&user, "-x", &data) {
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
fn provide(folder: &Path, user: &User) -> Result<()> {
    if std::fs::create_dir(folder).is_ok() {
        std::os::unix::fs::lchown(folder, Some(user.uid.as_raw()), Some(user.gid.as_raw())).ok();
    }
    passes(user, "-w", folder).unwrap_or(false).then_some(()).ok_or_else(|| {
        let (name, folder) = (&user.name, folder.display());
        Error::Setup(format!(
            "--run-as {name}: that user cannot write in {folder}. Choose a new folder with --workspaces."
        ))
    })
}

impl Machine {
    pub(crate) fn new(
        store: Store,
        options: &WorkerOptions,
        api_url: &str,
        location: &Location,
    ) -> Result<Self> {
        let user = options.run_as.as_deref().map(|name| other_user(name, location)).transpose()?;
        let workspaces = options.workspaces.as_ref().map(std::path::absolute).transpose();
        let workspaces =
            workspaces.map_err(|error| Error::Setup(format!("--workspaces is not a path: {error}.")))?;
        let workspaces = workspaces.or(user.as_ref().map(|user| user.dir.join("paperclip-workspaces")));
        if let Some((user, folder)) = user.as_ref().zip(workspaces.as_ref()) {
            provide(folder, user)?;
        }
        Ok(Self {
            store,
            api_url: api_url.to_owned(),
            workspaces,
            user,
            repositories: Turns::default(),
            location: location.clone(),
            http: OnceLock::new(),
        })
    }

    pub(crate) fn mcp_url(&self) -> String {
        format!("{}/mcp", self.api_url)
    }

    /// The folder that holds every agent's and every task's.
    pub(crate) fn workspaces(&self) -> Result<PathBuf> {
        self.workspaces.clone().map_or_else(|| Ok(self.location.data_dir()?.join("workspaces")), Ok)
    }

    /// A command with the rights of an agent, and nothing of the worker's environment.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command.env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// It is made when first needed, since reading the system's certificates takes time and memory.
    pub(crate) fn http(&self) -> Result<reqwest::Client, String> {
        self.http
            .get_or_init(|| http_client().map_err(|error| format!("No HTTP client could be made: {error}.")))
            .clone()
    }
}

fn http_client() -> Result<reqwest::Client, Box<dyn std::error::Error>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // Its successor, aws-lc, is a far larger C build, and a fresh machine should need little.
    #[allow(deprecated)]
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let tls = tls.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
    // No redirect, so that a key goes only where it was meant to.
    Ok(reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .build()?)
}
