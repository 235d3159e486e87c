//! What people hand to agents, and what agents hand back: attachments, documents and work products.

mod attachments;
mod documents;
mod names;
mod products;

pub use attachments::{
    Collected, MAX_COLLECTED, Upload, attach, attach_later, brings_files, check_size, check_upload, collect,
    delete_attachment, move_attachments,
};
use bytesize::ByteSize;
pub use documents::{
    DocumentFacts, DocumentFields, delete_document, document_key, lock, restore, write_document,
};
pub use names::{Paths, content_type, file_name};
pub use products::{ProductFields, create_product, delete_product, update_product};
use serde_json::Value;

use super::issues::{self, Standing};
use super::{
    Action, Actor, AgentId, Company, CompanyId, Decided, Goal, Owner, Refusal, Staff, Subject, Turn,
    authorize_or_tie,
};
use crate::issue::{ChangeRefusal, check_edit};

/// An [`Owner`], with what says who may add to it.
#[allow(clippy::large_enum_variant)]
#[derive(Debug, Clone)]
pub enum Destination {
    Company(CompanyId),
    Goal {
        goal: Goal,
        ceo: Option<AgentId>,
    },
    /// With its assignee's chain.
    Task(Standing, Staff),
}

impl Destination {
    pub fn owner(&self) -> Owner {
        match self {
            Self::Company(company) => Owner::Company(*company),
            Self::Goal { goal, .. } => Owner::Goal(goal.id),
            Self::Task(standing, _) => Owner::Issue(standing.issue.id),
        }
    }

    /// An agent adds nothing to a task that it has handed in, or a review would miss it.
    pub(super) fn check_may_change(&self, actor: &Actor) -> Decided<()> {
        let Some(agent) = authorize_or_tie(actor, Action::AddDeliverable)? else { return Ok(()) };
        match self {
            Self::Company(_) => Ok(()),
            Self::Goal { goal, ceo } if [*ceo, goal.owner_agent_id].contains(&Some(agent)) => Ok(()),
            Self::Goal { .. } => Err(Refusal::forbidden(
                "Only the CEO, the goal's owner or the board may add to a goal. Add it to your task.",
            )),
            Self::Task(standing, staff) => {
                let issue = &standing.issue;
                if actor.run().is_none_or(|run| run.subject != Subject::Issue(issue.id)) {
                    check_edit(issues::ties(actor, issue, staff))?;
                }
                if !issue.status.is_open() {
                    return Err(ChangeRefusal::Closed.into());
                }
                if standing.review_pending() { Err(ChangeRefusal::ReviewPending.into()) } else { Ok(()) }
            }
        }
    }
}

impl Turn {
    fn log_on(&mut self, owner: Owner, event: &str, details: Value) {
        match owner {
            Owner::Company(id) => self.log(&format!("company.{event}"), id, details),
            Owner::Goal(id) => self.log(&format!("goal.{event}"), id, details),
            Owner::Issue(id) => self.log(&format!("issue.{event}"), id, details),
        }
    }
}

/// Such as `1.5 MiB`.
pub fn size_in_words(bytes: impl Into<u64>) -> String {
    ByteSize(bytes.into()).to_string()
}

impl Company {
    /// In bytes.
    pub fn storage_cap(&self) -> Option<u64> {
        (self.max_storage_mib > 0).then(|| ByteSize::mib(self.max_storage_mib.into()).0)
    }

    /// `stored` is the size of its attachments and of its documents' revisions.
    fn check_has_room(&self, stored: u64, more: u64) -> Decided<()> {
        let Some(cap) = self.storage_cap().filter(|&cap| stored.saturating_add(more) > cap) else {
            return Ok(());
        };
        let [stored, more, cap] = [stored, more, cap].map(size_in_words);
        let message = format!(
            "The company has used {stored} of its {cap} of storage, and has no room for {more} more. Delete attachments or documents, or raise `maxStorageMib`."
        );
        Err(Refusal::invalid("storage_full", message))
    }
}
