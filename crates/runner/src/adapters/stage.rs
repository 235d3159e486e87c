//! What a coding agent's program is given before it starts: its folder, its login, its skills and its MCP servers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use paperclip_core::control::RunError;
use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::{Prompt, Supplies, Surroundings};
use tokio_util::sync::CancellationToken;

use crate::confinement::make_folders;
use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment::{self, Environment};
use crate::login::{Folder, Keeping, Loan};
use crate::program::{self, Invocation};
use crate::workspace::Workspace;
use crate::{mcp, skills};

/// What there is to know of a program before it is spoken to.
#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub(super) name: &'static str,
    pub(super) command: &'static str,
    /// Completes "Install it".
    pub(super) install: &'static str,
    /// The worker's variables by which it finds its login.
    pub(super) variables: &'static [&'static str],
    pub(super) keeping: Option<&'static Keeping>,
    /// The folder in its home in which it looks for skills, if it tells its model all about them.
    pub(super) skills: Option<&'static str>,
}

pub(super) struct Stage<'a> {
    pub(super) context: &'a Context,
    pub(super) config: &'a Program,
    profile: Profile,
    file: PathBuf,
    pub(super) environment: Environment,
    pub(super) workspace: Workspace<'a>,
    /// Where the program keeps its settings outside the sandbox, and inside.
    pub(super) users: Option<Folder>,
    pub(super) agents: Option<Folder>,
    pub(super) servers: Vec<mcp::Server>,
}

fn ids(context: &Context) -> (u32, u32) {
    let own = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    context.machine.user.as_ref().map_or(own, |user| (user.uid.as_raw(), user.gid.as_raw()))
}

fn users_folder(context: &Context, keeping: &Keeping, environment: &Environment) -> Option<Folder> {
    let variable = |name| environment.get(OsStr::new(name)).map(PathBuf::from);
    let path =
        keeping.variable.and_then(variable).or_else(|| Some(variable("HOME")?.join(keeping.folder)))?;
    Folder::of_user(&path, ids(context)).ok()
}

impl<'a> Stage<'a> {
    /// Call [`Self::close`] afterwards.
    pub(super) async fn open(
        profile: Profile,
        config: &'a Program,
        context: &'a Context,
        supplies: &Supplies,
    ) -> Step<Self> {
        let mut environment = environment::of_run(context, config, Secrets::of(supplies), profile.variables)?;
        let command = config.command.as_deref().unwrap_or(profile.command);
        let file = program::find(command, config, &environment).ok_or_else(|| {
            let Profile { name, install, .. } = profile;
            let cause = format!("{name} (`{command}`) was not found on the worker. Install it {install}, or set `adapterConfig.command`.");
            Ending::Unusable(RunError::MissingProgram, cause)
        })?;
        let users = profile.keeping.and_then(|keeping| users_folder(context, keeping, &environment));
        let workspace = Workspace::open(context, config, &file, &mut environment).await?;
        let mut stage = Self {
            context,
            config,
            profile,
            file,
            environment,
            workspace,
            users,
            agents: None,
            servers: Vec::new(),
        };
        match stage.furnish(Secrets::of(supplies)).await {
            Ok(()) => Ok(stage),
            Err(ending) => Err(stage.close(Err(ending)).await?),
        }
    }

    async fn furnish(&mut self, secrets: Secrets<'_>) -> Step<()> {
        if let Some((keeping, home)) = self.profile.keeping.zip(self.workspace.confinement.home.clone()) {
            self.agents = Some(self.agents_folder(keeping, &home).await?);
        }
        let Self { context, config, environment, workspace, .. } = self;
        skills::lay_out(context, workspace, environment, self.profile.skills.unwrap_or(skills::USUAL_FOLDER))
            .await?;
        self.servers = mcp::granted(config, secrets, environment, workspace)?;
        // A program would go on without a server that is broken, or wait for it in silence.
        for server in &self.servers {
            server.connect(context, config, workspace, environment).await?;
        }
        Ok(())
    }

    async fn agents_folder(&mut self, keeping: &Keeping, home: &Path) -> Step<Folder> {
        let path = home.join(keeping.folder);
        make_folders(self.context, std::slice::from_ref(&path)).await?;
        self.environment.extend(keeping.variable.map(|name| (name.into(), path.clone().into())));
        Folder::of_agent(&path, &self.context.machine.workspaces, ids(self.context)).map_err(|error| {
            Ending::Failed(format!("{} cannot be used: {error}. Remove it.", path.display()))
        })
    }

    /// The user's login, as its program keeps it.
    pub(super) fn login(&self) -> Option<String> {
        Some(self.users.as_ref()?.read(self.profile.keeping?.login_file).ok()?.0)
    }

    pub(super) async fn prompt(&self) -> Step<Prompt> {
        let finds_own_skills = self.profile.skills.is_some() && self.workspace.confinement.home.is_some();
        self.context.prompt(Surroundings { finds_own_skills, ..self.workspace.surroundings() }, false).await
    }

    pub(super) fn invocation<'b>(&'b self, args: &'b [String], stop: CancellationToken) -> Invocation<'b> {
        let Self { config, file, workspace, environment, .. } = self;
        Invocation { config, file, args, workspace, environment, stop }
    }

    /// Lends the program its user's login for as long as the `conversation` lasts.
    pub(super) async fn with_login(&self, conversation: impl Future<Output = Step<Ending>>) -> Step<Ending> {
        let Some((keeping, agents)) = self.profile.keeping.zip(self.agents.as_ref()) else {
            return conversation.await;
        };
        let loan = Loan { keeping, users: self.users.as_ref(), agents };
        let sync = || {
            loan.sync().unwrap_or_else(|error| {
                self.context.remark(format_args!("The login could not be copied: {error}."))
            })
        };
        sync();
        let ending = tokio::select! {
            ending = conversation => ending,
            never = loan.keep_in_sync() => match never {},
        };
        sync();
        ending
    }

    pub(super) async fn close(self, ending: Step<Ending>) -> Step<Ending> {
        self.workspace.close(ending).await
    }
}
