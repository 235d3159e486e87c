//! The commands that callers can give. Each loads, lets the core decide, and applies.

mod agents;
mod approvals;
mod board;
mod budgets;
mod chats;
mod companies;
mod deliverables;
mod firings;
mod goals;

mod issues;
mod policies;
mod previews;
mod projects;
mod questions;
mod routines;
mod runs;
mod secrets;
mod skills;
mod webhooks;
mod workers;

use paperclip_core::control::{CompanyId, Refusal, Turn, Uuid};

use crate::{Result, Writer, tokens};

/// Makes a create safe to repeat.
#[derive(Debug, Clone)]
pub struct Idempotency {
    /// The caller's key, with the route that it was sent to.
    pub key: String,
    /// The request, in a form that is the same whenever its meaning is.
    pub request: String,
}

impl Writer<'_> {
    /// The key is spent by the next create in this transaction.
    pub fn with_idempotency(&mut self, idempotency: Option<Idempotency>) -> &mut Self {
        self.idempotency = idempotency;
        self
    }

    /// A `clientRequestId` is the key of a message or a comment, within its chat, task or request.
    fn use_client_key(&mut self, thread: Uuid, key: Option<Uuid>, request: impl FnOnce() -> String) {
        if let Some(key) = key {
            self.idempotency = Some(Idempotency { key: format!("{thread} {key}"), request: request() });
        }
    }

    /// Keeps others from changing a company until the commit, so that what is read now stays true.
    pub fn lock(&mut self, company: CompanyId) -> Result<()> {
        self.turn(company).map(drop)
    }

    /// Gives several commands under one key: in a company, or else to found one.
    pub fn as_one<Id: Copy + From<Uuid> + Into<Uuid>>(
        &mut self,
        company: Option<CompanyId>,
        commands: impl FnOnce(&mut Self) -> Result<Id>,
    ) -> Result<Id> {
        match company {
            Some(company) => self.lock(company)?,
            None => self.db.lock_company_list()?,
        }
        self.once_applied(commands)
    }

    /// Runs and applies `create`, unless this request has made a record before.
    fn once<Id: Copy + From<Uuid> + Into<Uuid>>(
        &mut self,
        turn: &mut Turn,
        create: impl FnOnce(&mut Self, &mut Turn) -> Result<Id>,
    ) -> Result<Id> {
        self.once_applied(|writer| {
            let id = create(writer, turn)?;
            writer.db.apply(turn)?;
            Ok(id)
        })
    }

    /// The caller holds a lock that keeps a twin of this request out.
    pub(crate) fn once_applied<Id: Copy + From<Uuid> + Into<Uuid>>(
        &mut self,
        create: impl FnOnce(&mut Self) -> Result<Id>,
    ) -> Result<Id> {
        let Some(Idempotency { key, request }) = self.idempotency.take() else { return create(self) };
        let caller = match self.actor.agent() {
            Some(agent) => agent.to_string(),
            // Hashed, so that no name can run on into the key.
            None => tokens::hash(&self.actor.user().unwrap_or_default()),
        };
        // The key salts the request, which may hold a secret.
        let (key, request) =
            (tokens::hash(&format!("{caller} {key}")), tokens::hash(&format!("{key} {request}")));
        match self.db.idempotent_result(&key)? {
            Some((first, record)) if first == request => Ok(record.into()),
            Some(_) => {
                let message =
                    "This `Idempotency-Key` was used with another body. Use a new key for a new request.";
                Err(Refusal::conflict("idempotency_conflict", message).into())
            }
            None => {
                let (id, now) = (create(self)?, self.now());
                self.db.remember_result(&key, &request, id.into(), now)?;
                Ok(id)
            }
        }
    }
}
