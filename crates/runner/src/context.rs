//! What an adapter is given: its run's claim, its transcript, and its way to the server.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use paperclip_core::control::agents::adapter::Setting;
use paperclip_core::control::runs::{Denial, Ending, Outcome};
use paperclip_core::control::{Entry, RunError, SecretRef, Stream};
use paperclip_protocol::{
    Brief, Claim, End, Fault, FaultKind, Prompt, Receipt, Reminder, Report, Session, Supplies, Surroundings,
};
use tokio::sync::Notify;

use crate::draft::Draft;
use crate::duty::{Duty, Step, lock, persist};
use crate::outbox::Outbox;

const LEFT_OUT: &str =
    "Some output was refused on its way to the server, and is left out. The worker's log says why.\n";

/// The values of the secrets that an adapter names.
#[derive(Clone, Copy)]
pub(crate) struct Secrets<'a>(pub(crate) &'a [(SecretRef, String)]);

impl<'a> Secrets<'a> {
    pub(crate) fn of(supplies: &'a Supplies) -> Self {
        Self(&supplies.secrets)
    }

    fn find(self, wanted: &SecretRef) -> Option<String> {
        self.0.iter().find(|(secret, _)| secret == wanted).map(|(_, value)| value.clone())
    }

    pub(crate) fn named(self, name: &str) -> Option<String> {
        self.find(&SecretRef::Name(name.to_owned()))
    }

    pub(crate) fn value(self, setting: &Setting) -> Step<String> {
        match setting {
            Setting::Plain(text) => Ok(text.clone()),
            Setting::Secret(secret) => self.find(secret).ok_or_else(|| {
                Ending::Unusable(
                    RunError::MissingCredential,
                    format!("The company has no secret {secret}. Add it."),
                )
            }),
        }
    }
}

pub(crate) struct Context {
    pub(crate) claim: Claim,
    pub(crate) duty: Arc<Duty>,
    session: Mutex<Option<Session>>,
    denials: Mutex<Vec<Denial>>,
    draft: Mutex<Draft>,
    /// The draft has changed, and somebody is waiting to read it.
    pub(crate) spoke: Notify,
    /// It is locked while a report is under way, so that they arrive in order.
    outbox: tokio::sync::Mutex<Outbox>,
}

impl Deref for Context {
    type Target = Duty;

    fn deref(&self) -> &Duty {
        &self.duty
    }
}

impl Context {
    pub(crate) fn new(claim: Claim, duty: Arc<Duty>) -> Self {
        let (session, denials, draft, spoke, outbox) = Default::default();
        Self { claim, duty, session, denials, draft, spoke, outbox }
    }

    pub(crate) fn is_chat(&self) -> bool {
        self.claim.subject.chat().is_some()
    }

    /// Only a chat has a reply to change.
    fn redraft(&self, change: impl FnOnce(&mut Draft)) {
        if self.is_chat() {
            change(&mut lock(&self.draft));
            self.spoke.notify_one();
        }
    }

    /// The next words of a message.
    pub(crate) fn say(&self, piece: &str) {
        self.redraft(|draft| draft.push(piece));
    }

    /// A message as far as it has come, in the place of what has been said of it.
    pub(crate) fn saying(&self, so_far: &str) {
        self.redraft(|draft| draft.replace(so_far));
    }

    /// Further words begin another message.
    pub(crate) fn end_message(&self) {
        self.redraft(Draft::end_message);
    }

    pub(crate) fn said(&self, message: &str) {
        self.saying(message);
        self.end_message();
    }

    /// What a program prints that has no other way to speak.
    pub(crate) fn print(&self, bytes: &[u8]) {
        let text = lock(&self.output).push(Stream::Stdout, bytes, self.now());
        self.say(&text);
    }

    pub(crate) fn remember(&self, session: Session) {
        *lock(&self.session) = Some(session);
    }

    pub(crate) fn note_denials(&self, denials: Vec<Denial>) {
        *lock(&self.denials) = denials;
    }

    pub(crate) fn last_stderr(&self) -> String {
        lock(&self.output).excerpts().1.unwrap_or_default()
    }

    pub(crate) async fn prompt(&self, surroundings: Surroundings, with_tools: bool) -> Step<Prompt> {
        let brief = Brief { run: self.run, surroundings, with_tools };
        self.ask(|| self.link.brief(brief.clone())).await
    }

    /// None if the run has done what it was woken for.
    pub(crate) async fn reminder(&self) -> Step<Option<Reminder>> {
        if self.is_chat() {
            return Ok(None);
        }
        self.ask(|| self.link.remind(self.run)).await
    }

    /// Reports until at most `left` batches are.
    async fn send(&self, left: usize) -> Result<Option<Receipt>, Fault> {
        let (mut outbox, mut receipt) = (self.outbox.lock().await, None);
        let reply = lock(&self.draft).take_unsent(&lock(&self.output).redactor);
        outbox.add(lock(&self.output).take_unsent(), lock(&self.session).take(), reply);
        while outbox.batches() > left {
            match self.link.report(Report { run: self.run, progress: outbox.first() }).await {
                Err(fault) if fault.kind == FaultKind::Refused => {
                    tracing::warn!("Part of a transcript is left out. {fault}");
                    outbox.salvage_first(Entry::Log { text: LEFT_OUT.to_owned() });
                }
                reported => {
                    receipt = Some(reported?);
                    outbox.confirm_first();
                }
            }
        }
        Ok(receipt)
    }

    /// Has what has happened so far stored and charged, if anything has.
    pub(crate) async fn flush(&self) -> Result<(), Fault> {
        self.send(0).await.map(drop)
    }

    /// The same, and says how the run stands.
    pub(crate) async fn report(&self) -> Result<Receipt, Fault> {
        match self.send(0).await? {
            Some(receipt) => Ok(receipt),
            None => self.link.report(Report { run: self.run, progress: Default::default() }).await,
        }
    }

    /// Returns once the run's end is stored, however long that takes.
    pub(crate) async fn end(&self, ending: Ending) -> Result<(), Fault> {
        self.end_message();
        let outcome = self.outcome(ending);
        persist(|| self.send(1)).await?;
        let end = End { run: self.run, outcome: outcome.clone(), progress: self.outbox.lock().await.first() };
        match persist(|| self.link.end(end.clone())).await {
            // What it printed must not keep it from ending.
            Err(fault) if fault.kind == FaultKind::Refused => {
                persist(|| self.send(0)).await?;
                let bare =
                    End { run: self.run, outcome: outcome.ending.into(), progress: Default::default() };
                persist(|| self.link.end(bare.clone())).await
            }
            ended => ended,
        }
    }

    fn outcome(&self, mut ending: Ending) -> Outcome {
        let mut denials = lock(&self.denials).clone();
        let clean = |text: &mut String| *text = self.cause(text);
        match &mut ending {
            Ending::Interrupted if self.lost.is_cancelled() => ending = Ending::LeaseLapsed,
            Ending::Failed(cause)
            | Ending::Obstructed(cause)
            | Ending::OutOfCredit(cause)
            | Ending::Unusable(_, cause) => clean(cause),
            _ => {}
        }
        for denial in &mut denials {
            clean(&mut denial.attempt);
            denial.rules.iter_mut().for_each(clean);
        }
        let (stdout_excerpt, stderr_excerpt) = lock(&self.output).excerpts();
        Outcome { ending, stdout_excerpt, stderr_excerpt, denials }
    }
}
