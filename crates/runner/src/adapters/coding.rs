//! What Claude Code and Codex share: a prompt on stdin, events on stdout, and a conversation to take up.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use paperclip_core::control::runs::Ending;
use paperclip_core::control::{RunError, Uuid};
use paperclip_protocol::Supplies;

use super::dialect::{Dialect, Start};
use super::lines::{Lines, Tail};
use super::session::Session;
use crate::confinement::make_folders;
use crate::context::{Context, Secrets};
use crate::duty::{Step, lock};
use crate::environment::{self, Environment};
use crate::login::{Folder, Keeping, Loan};
use crate::program::{self, Invocation};
use crate::workspace::Workspace;

/// Codex notes a call's cost after the events of that call, and may then print nothing for minutes.
const JOURNAL_PERIOD: Duration = Duration::from_millis(200);

/// Follows a program's journal. It is looked for and read before each event, and read in between.
struct Journal<'a> {
    environment: &'a Environment,
    tail: Option<Tail>,
    /// It may never appear, and looking for it reads folders.
    looks_left: u8,
}

impl<'a> Journal<'a> {
    fn new<D: Dialect>(environment: &'a Environment, resumed: Option<Uuid>) -> Self {
        let tail = resumed.and_then(|session| Tail::open(&D::journal(environment, session)?, true));
        Self { environment, tail, looks_left: 20 }
    }

    fn catch_up<D: Dialect>(&mut self, session: &mut Session) {
        if let Some(id) = session.id.filter(|_| self.tail.is_none() && self.looks_left > 0) {
            self.looks_left -= 1;
            self.tail = D::journal(self.environment, id).and_then(|path| Tail::open(&path, false));
        }
        self.read::<D>(session);
    }

    fn read<D: Dialect>(&mut self, session: &mut Session) {
        let each = |line: &str| D::read_journal(line).into_iter().for_each(|signal| session.apply(signal));
        if let Some(tail) = &mut self.tail {
            tail.read(each);
        }
    }
}

pub(super) async fn run<D: Dialect>(dialect: &D, context: &Context, supplies: &Supplies) -> Step<Ending> {
    let config = dialect.program();
    let mut environment = environment::of_run(context, config, Secrets::of(supplies), D::VARIABLES)?;
    let name = config.command.as_deref().unwrap_or(D::COMMAND);
    let file = program::find(name, config, &environment).ok_or_else(|| {
        let fix = format!("Install it with `npm install -g {}`, or set `adapterConfig.command`.", D::PACKAGE);
        Ending::Unusable(
            RunError::MissingProgram,
            format!("{} (`{name}`) was not found on the worker. {fix}", D::NAME),
        )
    })?;
    let users = users_folder(context, &D::KEEPING, &environment);
    let workspace = Workspace::open(context, config, &file, &mut environment).await?;
    if workspace.confinement.is_kept {
        environment.extend(D::SANDBOX_VARIABLES.iter().map(|&(name, value)| (name.into(), value.into())));
    }
    let ending = async {
        let agents = match &workspace.confinement.home {
            Some(home) => Some(agents_folder(context, &D::KEEPING, home, &mut environment).await?),
            None => None,
        };
        let settings = D::settle_in(users.as_ref(), agents.as_ref())?;
        let stage =
            Stage { file: &file, environment: &environment, workspace: &workspace, settings: &settings };
        let conversation = converse(dialect, context, supplies, &stage);
        let Some(agents) = &agents else { return conversation.await };

        let loan = Loan { keeping: &D::KEEPING, users: users.as_ref(), agents };
        let sync = || {
            loan.sync().unwrap_or_else(|error| {
                context.remark(format_args!("The login could not be copied: {error}."))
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
    .await;
    workspace.close(ending).await
}

fn ids(context: &Context) -> (u32, u32) {
    let own = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    context.machine.user.as_ref().map_or(own, |user| (user.uid.as_raw(), user.gid.as_raw()))
}

/// Where the program would keep its settings, outside the sandbox.
fn users_folder(context: &Context, keeping: &Keeping, environment: &Environment) -> Option<Folder> {
    let variable = |name| environment.get(OsStr::new(name)).map(PathBuf::from);
    let path = variable(keeping.variable).or_else(|| Some(variable("HOME")?.join(keeping.folder)))?;
    Folder::of_user(&path, ids(context)).ok()
}

/// Where it keeps them inside, which this tells it.
async fn agents_folder(
    context: &Context,
    keeping: &Keeping,
    home: &Path,
    environment: &mut Environment,
) -> Step<Folder> {
    let path = home.join(keeping.folder);
    make_folders(context, std::slice::from_ref(&path)).await?;
    let folder = Folder::of_agent(&path, &context.machine.workspaces, ids(context));
    let unusable = |error| Ending::Failed(format!("{} cannot be used: {error}. Remove it.", path.display()));
    environment.insert(keeping.variable.into(), path.clone().into());
    folder.map_err(unusable)
}

/// What each start of the program in one run has in common.
struct Stage<'a> {
    file: &'a Path,
    environment: &'a Environment,
    workspace: &'a Workspace<'a>,
    settings: &'a [String],
}

async fn converse<D: Dialect>(
    dialect: &D,
    context: &Context,
    supplies: &Supplies,
    stage: &Stage<'_>,
) -> Step<Ending> {
    let &Stage { file, environment, workspace, settings } = stage;
    let (prompt, mut earlier) = (context.prompt(workspace.surroundings(), false).await?, supplies.session);
    loop {
        let resume = earlier.map(|session| session.id);
        let start = Start {
            mcp_url: &context.machine.mcp_url(),
            resume,
            budget_left: prompt.budget_left,
            is_sandboxed: workspace.confinement.is_kept,
            settings,
        };
        let mut session =
            Session::new(context, D::PROVIDER, dialect.model(), &supplies.prices, earlier.take());
        let invocation = Invocation {
            config: dialect.program(),
            file,
            args: &dialect.arguments(&start),
            workspace,
            environment,
            stdin: Some(&prompt.whole()),
            stop: session.stop.clone(),
        };
        let (mut lines, mut journal) = (Lines::default(), Journal::new::<D>(environment, resume));
        let shared = Mutex::new((&mut journal, &mut session));
        let on_stdout = |bytes: &[u8]| {
            let (journal, session) = &mut *lock(&shared);
            lines.split(bytes, |line| {
                journal.catch_up::<D>(session);
                session.hear(line, D::read);
            });
        };
        let following = async {
            loop {
                tokio::time::sleep(JOURNAL_PERIOD).await;
                let (journal, session) = &mut *lock(&shared);
                journal.read::<D>(session);
            }
        };
        let exit = tokio::select! {
            exit = invocation.run(context, on_stdout) => exit,
            never = following => never,
        };
        journal.catch_up::<D>(&mut session);
        if matches!(exit, Ending::Exited(code) if code != 0)
            && !session.has_verdict()
            && let Some(signal) = D::read_stderr(&context.last_stderr())
        {
            session.apply(signal);
        }
        if !(session.is_gone && resume.is_some()) {
            return Ok(session.end(exit, D::NAME));
        }
        context.remark("Its earlier conversation is gone, so it starts afresh.");
    }
}
