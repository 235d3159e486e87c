//! A transaction on behalf of a caller. The only way to a command is through here, so none can forget
//! to check who is calling.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use paperclip_core::control::workers::RunRef;
use paperclip_core::control::{
    Action, Actor, Agent, AgentCaller, Approval, Attachment, ChatMessage, Comment, Company, CompanyId,
    Document, Firing, Goal, Incident, Issue, KeyId, LibrarySkill, Policy, Price, Project, Refusal, Routine,
    RoutineTrigger, Secret, Timestamp, Turn, Webhook, WorkProduct, WorkerCaller, authorize, board, view,
    workers,
};

use crate::engine::{Db, Fate, Lane, Untyped};
use crate::time::Time;
use crate::{Error, Idempotency, Result, Store, Vault, tokens};

/// A credential that has yet to be checked.
#[derive(Clone)]
pub struct Caller(Credential);

#[derive(Clone)]
enum Credential {
    Board,
    TokenHash(String),
    /// The hash of its token, unless it was given the database.
    Worker(Option<String>),
    /// A worker, in the name of a run that it holds.
    Run(Box<Caller>, RunRef),
    System,
}

impl Caller {
    pub(crate) const SYSTEM: Self = Self(Credential::System);
    /// For what the store does on its own, because the board asked for it earlier.
    pub(crate) const BOARD: Self = Self(Credential::Board);
    /// A worker that was given the database.
    pub const OWN_WORKER: Self = Self(Credential::Worker(None));

    /// A worker's token opens nothing else, and no other token opens this.
    pub fn worker(token: &str) -> Self {
        Self(Credential::Worker(Some(tokens::hash(token))))
    }

    pub fn is_own_worker(&self) -> bool {
        matches!(self.0, Credential::Worker(None))
    }

    /// It acts as the run's agent, for as long as the run's own token lives.
    #[must_use]
    pub fn as_run(&self, run: RunRef) -> Self {
        Self(Credential::Run(Box::new(self.clone()), run))
    }

    fn authenticate(&self, db: &mut Db) -> Result<Actor> {
        let hash = match &self.0 {
            Credential::Board => return Ok(Actor::Board(board::FIRST_USER.to_owned())),
            Credential::Worker(None) => return Ok(Actor::Worker(WorkerCaller { token: None })),
            Credential::Worker(Some(hash)) => {
                let token = db.worker_token_hashed(hash)?.ok_or_else(workers::unknown_token)?;
                return Ok(Actor::Worker(WorkerCaller { token: Some(token) }));
            }
            Credential::Run(worker, run) => {
                let worker = worker.authenticate(db)?;
                db.run_held_by(&worker, *run)?;
                &db.token(KeyId(run.id.0))?.ok_or_else(Refusal::unauthenticated)?.hash
            }
            Credential::System => return Ok(Actor::System),
            Credential::TokenHash(hash) => hash,
        };
        let Some((token, permissions)) = db.live_token(hash)? else {
            return Ok(Actor::Board(db.board_member(hash)?.ok_or_else(Refusal::unauthenticated)?));
        };
        if let Some(run) = token.run_id {
            tracing::Span::current().record("run", tracing::field::display(run));
        }
        let run = token.run_id.map(|run| db.run(run)).transpose()?.flatten();
        Ok(Actor::Agent(Box::new(AgentCaller {
            id: token.agent_id,
            company_id: token.company_id,
            permissions,
            run,
        })))
    }
}

/// A consistent look at what the caller may see.
pub struct Reader<'a> {
    pub(crate) db: &'a mut Db,
    pub(crate) actor: Actor,
    pub(crate) time: Arc<Time>,
    pub(crate) vault: Arc<Vault>,
}

/// A transaction that commits if its work succeeds.
pub struct Writer<'a> {
    reader: Reader<'a>,
    caller: Caller,
    pub(crate) idempotency: Option<Idempotency>,
}

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl DerefMut for Writer<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl Store {
    pub fn caller(&self, token: &str) -> Caller {
        let hash = tokens::hash(token);
        Caller(if self.board_token_hash.as_deref() == Some(&hash) {
            Credential::Board
        } else {
            Credential::TokenHash(hash)
        })
    }

    pub fn read<T: Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnOnce(&mut Reader) -> Result<T> + Send + 'static,
    ) -> Pending<'_, T> {
        let mut work = Some(work);
        let once = move |writer: &mut Writer| {
            let work = work.take().ok_or_else(|| Error::Failed("a read ran twice".to_owned()))?;
            Ok(Box::new(work(writer)?) as Untyped)
        };
        Pending { untyped: self.submit(Lane::Reads, Fate::Keep, caller, Box::new(once)), result: PhantomData }
    }

    /// It is ready once the change is durable. Work that finds its company locked is undone, and a clone of it runs
    /// later, so it must change nothing outside the database before it has the lock.
    pub fn write<T: Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Pending<'_, T> {
        let outgrown = Arc::new(OnceLock::new());
        let noted = Arc::clone(&outgrown);
        let command = self.transact(Lane::Writes, Fate::Keep, caller, move |writer| {
            let result = work(writer)?;
            if let Some(company) = writer.db.room.outgrown_in {
                noted.get_or_init(|| company);
            }
            Ok(result)
        });
        Pending { untyped: self.then_finish_ripples(command.untyped, outgrown), result: PhantomData }
    }

    fn then_finish_ripples<'a>(
        &'a self,
        command: BoxFuture<'a, Result<Untyped>>,
        outgrown: Arc<OnceLock<CompanyId>>,
    ) -> BoxFuture<'a, Result<Untyped>> {
        Box::pin(async move {
            let result = command.await?;
            if let Some(&company) = outgrown.get() {
                self.finish_ripples(company).await;
            }
            Ok(result)
        })
    }

    /// Like [`Self::write`], but nothing is kept.
    pub async fn rehearse<T: Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let attempt = work.clone();
        let in_place = self.transact(Lane::Writes, Fate::Undo, caller.clone(), |writer| {
            let result = attempt(writer)?;
            Ok(writer.db.room.outgrown_in.is_none().then_some(result))
        });
        match in_place.await? {
            Some(result) => Ok(result),
            None => self.rehearse_in_copy(caller, work).await,
        }
    }

    pub(crate) fn transact<T: Send + 'static>(
        &self,
        lane: Lane,
        fate: Fate,
        caller: Caller,
        work: impl FnOnce(&mut Writer) -> Result<T> + Clone + Send + 'static,
    ) -> Pending<'_, T> {
        let untyped =
            self.submit(lane, fate, caller, Box::new(move |writer| Ok(Box::new(work.clone()(writer)?))));
        Pending { untyped, result: PhantomData }
    }

    fn submit(
        &self,
        lane: Lane,
        fate: Fate,
        caller: Caller,
        mut work: Command,
    ) -> BoxFuture<'_, Result<Untyped>> {
        let (time, vault, room) = (self.time.clone(), self.vault.clone(), self.room_for(fate));
        let transaction = move |db: &mut Db| {
            db.room = room;
            let reader =
                Reader { actor: caller.authenticate(db)?, db, time: time.clone(), vault: vault.clone() };
            work(&mut Writer { reader, caller: caller.clone(), idempotency: None })
        };
        Box::pin(self.engine.submit(lane, fate, Box::new(transaction)))
    }
}

type Command = Box<dyn FnMut(&mut Writer) -> Result<Untyped> + Send>;

/// A transaction's result. Unlike an `async fn`, it is compiled once for each type of result, not for each caller.
#[must_use]
pub struct Pending<'a, T> {
    untyped: BoxFuture<'a, Result<Untyped>>,
    result: PhantomData<fn() -> T>,
}

impl<T: 'static> Future for Pending<'_, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<T>> {
        let result = ready!(self.untyped.as_mut().poll(context))?.downcast();
        Poll::Ready(
            result.map(|typed| *typed).map_err(|_| Error::Failed("a result changed its type".to_owned())),
        )
    }
}

/// A record that belongs to a company.
pub(crate) trait Owned {
    /// What a refusal calls it.
    const NOUN: &str;
    fn owner(&self) -> CompanyId;
}

macro_rules! owned {
    ($($record:ty => $noun:literal),+) => {$(
        impl Owned for $record {
            const NOUN: &str = $noun;

            fn owner(&self) -> CompanyId {
                self.company_id
            }
        }
    )+};
}

owned!(
    Agent => "agent",
    Approval => "approval",
    Attachment => "attachment",
    Document => "document",
    WorkProduct => "work product",
    Comment => "comment",
    Routine => "routine",
    RoutineTrigger => "trigger",
    Firing => "run",
    ChatMessage => "message",
    Goal => "goal",
    Incident => "incident",
    LibrarySkill => "skill",
    Policy => "policy",
    Price => "price",
    Project => "project",
    Secret => "secret",
    Webhook => "webhook",
    Issue => "task",
    view::RunView => "run"
);

impl Reader<'_> {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn now(&self) -> Timestamp {
        self.time.now()
    }

    /// None if it would load more than so many bytes of large rows.
    pub fn within<T>(
        &mut self,
        bytes: usize,
        view: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db.allow(Some(bytes));
        let loaded = view(self);
        self.db.allow(None);
        if matches!(loaded, Err(Error::TooLarge)) { Ok(None) } else { loaded.map(Some) }
    }

    /// Another company's record is as good as missing.
    pub(crate) fn visible<T: Owned>(&mut self, load: impl FnOnce(&mut Db) -> Result<Option<T>>) -> Result<T> {
        authorize(&self.actor, Action::ReadCompany)?;
        self.reachable(load)
    }

    /// For a command to act on, by a caller that may not be shown it.
    pub(crate) fn reachable<T: Owned>(
        &mut self,
        load: impl FnOnce(&mut Db) -> Result<Option<T>>,
    ) -> Result<T> {
        let record = load(self.db)?.filter(|record| self.actor.reaches(record.owner()));
        Ok(record.ok_or_else(|| Refusal::not_found(T::NOUN))?)
    }

    /// Where a `urlKey` is looked up: in `given`, or else in the calling agent's company.
    pub(crate) fn company_of_name(&self, name: &str, given: Option<CompanyId>) -> Result<CompanyId> {
        let company = given.or(self.actor.company()).ok_or_else(|| {
            let message =
                format!("`{name}` is not an id. To name a record by its `urlKey`, add `?companyId=`.");
            Refusal::invalid("company_required", message)
        })?;
        self.actor.check_sees(company)?;
        Ok(company)
    }

    pub(crate) fn visible_company(&mut self, id: CompanyId) -> Result<Company> {
        self.actor.check_sees(id)?;
        Ok(self.db.company(id)?.ok_or_else(|| Refusal::not_found("company"))?)
    }
}

impl Writer<'_> {
    /// Locks a company. Whatever is read after this stays true until the commit.
    pub(crate) fn turn(&mut self, company: CompanyId) -> Result<Turn> {
        self.actor.check_reaches(company)?;
        let company = self.db.lock_company(company)?.ok_or_else(|| Refusal::not_found("company"))?;
        if self.db.may_have_changed(company.id) {
            // The token may have died while this transaction waited. That is what fences a stopped run.
            self.reader.actor = self.caller.authenticate(self.reader.db)?;
        }
        Ok(self.next_turn(company))
    }

    /// Another turn on a company that is already locked.
    pub(crate) fn next_turn(&self, company: Company) -> Turn {
        Turn::new(self.actor.clone(), company, self.now(), self.time.new_id())
    }

    /// Locks the company of a record, and returns the record as it is under the lock.
    pub(crate) fn turn_on<T: Owned>(&mut self, load: impl Fn(&mut Reader) -> Result<T>) -> Result<(Turn, T)> {
        let record = load(self)?;
        let turn = self.turn(record.owner())?;
        let record = if self.db.may_have_changed(record.owner()) { load(self)? } else { record };
        Ok((turn, record))
    }
}
