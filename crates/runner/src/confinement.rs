//! The bounds of one run, from its agent's `sandbox`, `readPaths` and `writePaths`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{RunError, Sandbox};
use paperclip_sandbox::{Access, Bounds, Grant, Reach};

use crate::duty::{Duty, Step};
use crate::environment::Environment;
use crate::toolchains::{CACHES, CERTIFICATES, Toolchains, installation_of};

const TEMPORARY_VARIABLES: [&str; 4] = ["TMPDIR", "TMP", "TEMP", "CLAUDE_CODE_TMPDIR"];

#[derive(Clone)]
pub(crate) struct Confinement {
    /// None if the agent's sandbox is `off`.
    pub(crate) bounds: Option<Bounds>,
    /// Whether the kernel holds the run to them.
    pub(crate) is_kept: bool,
    /// The agent's own, if it is kept out of the user's.
    pub(crate) home: Option<PathBuf>,
}

/// The folder of the run's company among the workspaces.
pub(crate) fn company_folder(duty: &Duty) -> PathBuf {
    duty.machine.workspaces.join(duty.owner.company.to_string())
}

/// A shared home would let one agent leave settings that another's program runs.
pub(crate) fn agents_home(duty: &Duty) -> PathBuf {
    company_folder(duty).join("homes").join(duty.owner.agent.to_string())
}

pub(crate) async fn make_folders(duty: &Duty, folders: &[PathBuf]) -> Step<()> {
    duty.machine.make_folders(folders).await.map_err(|cause| {
        let root = duty.machine.workspaces.display();
        let message =
            format!("No folder can be made in {root}: {cause}. Choose another place with --workspaces.");
        Ending::Unusable(RunError::WorkspaceFailed, message)
    })
}

pub(crate) fn users_home(duty: &Duty) -> Option<PathBuf> {
    duty.machine.user.as_ref().map(|user| user.dir.clone()).or_else(std::env::home_dir)
}

/// `readPaths` and `writePaths`.
fn named_grants(duty: &Duty, config: &Program) -> Step<Vec<Grant>> {
    let settings =
        [("readPaths", &config.read_paths, Access::Read), ("writePaths", &config.write_paths, Access::Write)];
    let mut grants = Vec::new();
    for (setting, paths, access) in settings {
        for named in paths {
            let in_home = Path::new(named).strip_prefix("~").ok().zip(users_home(duty));
            let path = in_home.map_or_else(|| named.into(), |(rest, home)| home.join(rest));
            if !path.exists() {
                let cause = format!(
                    "`{named}` does not exist on the worker. Make it, or correct `adapterConfig.{setting}`."
                );
                return Err(Ending::Unusable(RunError::WorkspaceFailed, cause));
            }
            grants.push(Grant { path, access, is_deliberate: true });
        }
    }
    Ok(grants)
}

impl Confinement {
    /// The run may write wherever its user can, and nothing private is within its reach.
    pub(crate) async fn guarded(duty: &Duty, config: &Program) -> Step<Self> {
        let machine = &duty.machine;
        if duty.owner.sandbox == Sandbox::Off {
            let cause = "An agent's sandbox is off, and its worker was started with --require-sandbox. Set its `adapterConfig.sandbox`, or give it another pool.";
            return match machine.options.require_sandbox {
                true => Err(Ending::Unusable(RunError::WorkspaceFailed, cause.to_owned())),
                false => Ok(Self { bounds: None, is_kept: false, home: None }),
            };
        }
        let (own, mut grants) = (company_folder(duty), named_grants(duty, config)?);
        make_folders(duty, std::slice::from_ref(&own)).await?;
        grants.push(Grant::write(&own));
        let bounds = Bounds {
            reach: Reach::AllButPrivate,
            private: machine.private.clone(),
            own,
            grants,
            temporary_folders: machine.workspaces.join("tmp"),
            shared_temporary: None,
            temporary_variables: TEMPORARY_VARIABLES.map(str::to_owned).into(),
        };
        Ok(Self { bounds: Some(bounds), is_kept: machine.sandbox.can_confine(), home: None })
    }

    /// Under `workspace`, this takes away all but toolchains, caches and a home of the agent's own, and points the
    /// `environment` at those. Otherwise it changes nothing.
    pub(crate) async fn narrowed(
        &self,
        duty: &Duty,
        config: &Program,
        program: &Path,
        environment: &mut Environment,
    ) -> Step<Self> {
        let wanted = self.is_kept && duty.owner.sandbox == Sandbox::Workspace;
        let Some(mut bounds) = self.bounds.clone().filter(|_| wanted) else { return Ok(self.clone()) };
        let (home, caches) = (agents_home(duty), bounds.own.join("caches"));
        make_folders(duty, &[home.clone(), caches.clone()]).await?;

        let users_home = users_home(duty);
        let Toolchains { readable, mut variables } = Toolchains::find(users_home.as_deref());
        bounds.grants.retain(|grant| grant.is_deliberate);
        bounds.grants.extend(readable.into_iter().chain([installation_of(program)]).map(Grant::read));
        bounds.grants.extend([&home, &caches].map(Grant::write));
        bounds.reach = Reach::Granted { home: users_home };

        variables.push(("HOME", home.clone().into()));
        variables.extend(CACHES.iter().map(|&(variable, folder)| (variable, caches.join(folder).into())));
        variables.extend(
            CERTIFICATES.iter().filter_map(|&variable| Some((variable, std::env::var_os(variable)?))),
        );
        variables.retain(|(variable, _)| !config.env.contains_key(*variable));
        environment
            .extend(variables.into_iter().map(|(variable, value)| (OsStr::new(variable).to_owned(), value)));
        Ok(Self { bounds: Some(bounds), is_kept: true, home: Some(home) })
    }

    /// Lets the run's commands find what the last one left in `/tmp`. Returns the folder, which is to be removed.
    pub(crate) async fn share_temporary(&mut self, duty: &Duty) -> Step<Option<PathBuf>> {
        let Some(bounds) = self.bounds.as_mut().filter(|_| self.home.is_some()) else { return Ok(None) };
        let folder = bounds.temporary_folders.join(uuid::Uuid::now_v7().to_string());
        make_folders(duty, std::slice::from_ref(&folder)).await?;
        Ok(Some(bounds.shared_temporary.insert(folder).clone()))
    }

    pub(crate) fn grant(&mut self, grants: impl IntoIterator<Item = Grant>) {
        if let Some(bounds) = &mut self.bounds {
            bounds.grants.extend(grants);
        }
    }

    /// Says why the run cannot use a path, if that lies in a private folder.
    pub(crate) fn why_hidden(&self, path: &Path) -> Option<String> {
        let (bounds, path) = (self.bounds.as_ref().filter(|_| self.is_kept)?, path.canonicalize().ok()?);
        let holds_it = |folder: &PathBuf| folder.canonicalize().is_ok_and(|folder| path.starts_with(folder));
        let named = bounds.grants.iter().filter(|grant| grant.is_deliberate).map(|grant| &grant.path);
        let private = bounds.private.iter().find(|folder| holds_it(folder))?;
        let opens_it = |folder: &PathBuf| holds_it(folder) && folder.starts_with(private);
        (!holds_it(&bounds.own) && !named.into_iter().any(opens_it)).then(|| {
            format!(
                "{} is inside {}, which the sandbox hides from agents. Move it, or name it in `adapterConfig.writePaths`.",
                path.display(),
                private.display()
            )
        })
    }
}
