//! What Claude Code and Codex share: a prompt on stdin, events on stdout, and a conversation to take up.

use std::sync::Mutex;
use std::time::Duration;

use paperclip_core::control::Uuid;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::Supplies;

use super::dialect::{Dialect, Start};
use super::lines::{Lines, Tail};
use super::session::Session;
use super::stage::Stage;
use crate::context::Context;
use crate::duty::{Step, lock};
use crate::environment::Environment;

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
    let mut stage = Stage::open(D::PROFILE, dialect.program(), context, supplies).await?;
    let carried = stage.servers.iter().flat_map(|server| server.carried());
    stage.environment.extend(carried.map(|(variable, _, value)| (variable.into(), value.into())));
    D::adjust(&mut stage);
    let ending = stage.with_login(converse(dialect, supplies, &stage)).await;
    stage.close(ending).await
}

async fn converse<D: Dialect>(dialect: &D, supplies: &Supplies, stage: &Stage<'_>) -> Step<Ending> {
    let Stage { context, environment, .. } = stage;
    let (prompt, mut earlier) = (stage.prompt().await?, supplies.session.clone());
    loop {
        let resume = earlier.as_ref().map(|session| session.id);
        let args = dialect.arguments(&Start { stage, resume, budget_left: prompt.budget_left })?;
        let mut session =
            Session::new(context, D::PROVIDER, dialect.model(), &supplies.prices, earlier.take());
        let invocation = stage.invocation(&args, session.stop.clone());
        let (stdin, input) = tokio::sync::mpsc::unbounded_channel();
        stdin.send(prompt.whole()).ok();
        drop(stdin);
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
            exit = invocation.run(context, Some(input), on_stdout) => exit,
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
            return Ok(session.end(exit, D::PROFILE.name));
        }
        context.remark("Its earlier conversation is gone, so it starts afresh.");
    }
}
