//! What Claude Code and Codex share: a prompt on stdin, events on stdout, and a conversation to take up.

use std::path::PathBuf;

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Cents, RunError, Uuid};

use super::Driver;
use super::lines::{Lines, Tail};
use super::session::{Session, Signal};
use crate::environment::{self, Environment};
use crate::program::{self, Invocation};
use crate::run::{Context, Secrets, Step, ending_of};
use crate::workspace::Workspace;

/// The name under which our MCP server is attached.
pub(super) const SERVER: &str = "paperclip";

/// The variable that holds the run's token, which is never put into an argument or a file.
pub(super) const TOKEN_VARIABLE: &str = "PAPERCLIP_API_KEY";

pub(super) struct Start<'a> {
    pub(super) mcp_url: &'a str,
    pub(super) resume: Option<Uuid>,
    pub(super) budget_left: Option<Cents>,
}

/// How one program is spoken to and understood.
pub(super) trait Dialect {
    const NAME: &str;
    const COMMAND: &str;
    const PACKAGE: &str;
    const PROVIDER: &str;
    /// The worker's variables by which it finds its login.
    const VARIABLES: &[&str];

    fn program(&self) -> &Program;
    /// What its usage is charged under, until it names its model.
    fn model(&self) -> &str;
    fn arguments(&self, start: &Start) -> Vec<String>;
    /// None if the line is not an event.
    fn read(line: &str) -> Option<Vec<Signal>>;
    /// What its last words on stderr mean, if it ended without a closing event.
    fn read_stderr(text: &str) -> Option<Signal>;

    /// The file in which it writes down what its events leave out.
    fn journal(_: &Environment, _session: Uuid) -> Option<PathBuf> {
        None
    }

    fn read_journal(_line: &str) -> Option<Signal> {
        None
    }
}

/// Follows a program's journal. It is looked at before each event, which is when it has grown.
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
        let each = |line: &str| D::read_journal(line).into_iter().for_each(|signal| session.apply(signal));
        if let Some(tail) = &mut self.tail {
            tail.read(each);
        }
    }
}

impl<D: Dialect> Driver for D {
    async fn run(&self, context: &Context, secrets: &Secrets) -> Step<Ending> {
        let (config, store) = (self.program(), &context.machine.store);
        let mut environment = environment::of_run(context, config, secrets, D::VARIABLES)?;
        let name = config.command.as_deref().unwrap_or(D::COMMAND);
        let file = program::find(name, config, &environment).ok_or_else(|| {
            let fix =
                format!("Install it with `npm install -g {}`, or set `adapterConfig.command`.", D::PACKAGE);
            Ending::Unusable(
                RunError::MissingProgram,
                format!("{} (`{name}`) was not found on the worker. {fix}", D::NAME),
            )
        })?;
        let workspace = Workspace::open(context, config, &mut environment).await?;
        let ending = async {
            let (prompt, recalled) =
                tokio::join!(context.prompt(workspace.surroundings()), store.recall(&context.claim.launch));
            let (prompt, (mut conversation, prices)) = (prompt?, recalled.map_err(ending_of)?);
            loop {
                let resume = conversation.as_ref().map(|conversation| conversation.session_id);
                let start =
                    Start { mcp_url: &context.machine.mcp_url(), resume, budget_left: prompt.budget_left };
                let mut session =
                    Session::new(context, D::PROVIDER, self.model(), &prices, conversation.take());
                let invocation = Invocation {
                    config,
                    file: &file,
                    args: &self.arguments(&start),
                    cwd: &workspace.cwd,
                    environment: &environment,
                    stdin: Some(&prompt.whole()),
                    stop: session.stop.clone(),
                };
                let (mut lines, mut journal) = (Lines::default(), Journal::new::<D>(&environment, resume));
                let on_stdout = |bytes: &[u8]| {
                    lines.split(bytes, |line| {
                        journal.catch_up::<D>(&mut session);
                        session.hear(line, D::read);
                    });
                };
                let exit = invocation.run(context, on_stdout).await;
                journal.catch_up::<D>(&mut session);
                if matches!(exit, Ending::Exited(code) if code != 0) && !session.has_verdict() {
                    D::read_stderr(&context.last_stderr())
                        .into_iter()
                        .for_each(|signal| session.apply(signal));
                }
                if !(session.is_gone && resume.is_some()) {
                    return Ok(session.end(exit, D::NAME));
                }
                context.remark("Its earlier conversation is gone, so it starts afresh.");
            }
        }
        .await;
        workspace.close().await;
        ending
    }
}
