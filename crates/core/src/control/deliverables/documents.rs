//! Writing a document. No revision is ever changed, and none is replaced unseen.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Destination;
use crate::control::input::{MAX_NAME, MAX_TITLE, line};
use crate::control::{
    Action, Decided, Document, DocumentFormat, DocumentId, DocumentRevision, Effect, Refusal, Removal,
    RevisionId, Turn, authorize, prose,
};

const MAX_KEY: usize = 64;
/// On one task, or in the company's memory.
const MAX_DOCUMENTS: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DocumentFields {
    pub format: Option<DocumentFormat>,
    /// At most 524,288 characters.
    pub body: String,
    /// By default it keeps its title.
    pub title: Option<String>,
    pub change_summary: Option<String>,
    /// The revision that this one follows. It is required unless the document is new.
    pub base_revision_id: Option<RevisionId>,
}

#[derive(Debug, Clone)]
pub struct DocumentFacts {
    pub destination: Destination,
    /// The documents that are there.
    pub siblings: Vec<Document>,
    pub stored_bytes: u64,
}

/// As it is kept, in lower case.
pub fn document_key(given: &str) -> Decided<String> {
    let key = given.trim().to_ascii_lowercase();
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && key.len() <= MAX_KEY && key.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Ok(key);
    }
    let problem = format!(
        "must be up to {MAX_KEY} letters, digits, - and _, and start with a letter or a digit, as `market-report` does."
    );
    Err(Refusal::field("key", problem))
}

fn check_base(key: &str, current: Option<&Document>, base: Option<RevisionId>) -> Decided<()> {
    let latest = current.map(|document| document.latest_revision_id);
    let message = match (current, base) {
        _ if latest == base => return Ok(()),
        (None, _) => format!("There is no document `{key}`. Name no revision, and it is created."),
        (Some(_), None) => {
            format!("The document `{key}` exists. Read it, and name its latest revision with your change.")
        }
        (Some(document), Some(_)) => format!(
            "Somebody has changed the document `{key}`, which is now at revision {}. Nothing was saved. Read it again, and make your change to that.",
            document.latest_revision_number
        ),
    };
    Err(Refusal::conflict("stale_revision", message).with("currentRevisionId", latest))
}

fn locked(key: &str) -> Refusal {
    Refusal::conflict(
        "document_locked",
        format_args!("The board has locked the document `{key}`. It has to unlock that first."),
    )
}

/// An agent's change to a locked document becomes a new one beside it, so that its work is kept.
pub fn write_document(
    turn: &mut Turn,
    facts: &DocumentFacts,
    key: &str,
    mut fields: DocumentFields,
) -> Decided<DocumentId> {
    facts.destination.check_may_change(&turn.actor)?;
    let find = |key: &str| facts.siblings.iter().find(|document| document.key == key);
    let mut key = document_key(key)?;
    if find(&key).is_some_and(|document| document.locked_at.is_some()) {
        if turn.actor.may(Action::GuardDocument) {
            return Err(locked(&key));
        }
        let stem = &key[..key.len().min(MAX_KEY - 5)];
        key = (2..)
            .map(|number| format!("{stem}-{number}"))
            .find(|key| find(key).is_none())
            .unwrap_or_default();
        fields.base_revision_id = None;
    }
    let current = find(&key);
    check_base(&key, current, fields.base_revision_id)?;
    if current.is_none() && facts.siblings.len() >= MAX_DOCUMENTS {
        let message =
            format!("There are {MAX_DOCUMENTS} documents here, which is the most. Add to one of them.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let body = fields.body.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
    if body.chars().nth(Document::MAX_CHARACTERS).is_some() {
        return Err(Refusal::field(
            "body",
            "is longer than 524,288 characters. Split it, or attach it as a file.",
        ));
    }
    turn.company.check_has_room(facts.stored_bytes, body.len() as u64)?;
    let short = |field, text: Option<String>, max| {
        text.filter(|text| !text.trim().is_empty()).map(|text| line(field, &text, max)).transpose()
    };
    let revision = DocumentRevision {
        id: turn.new_id(),
        company_id: turn.company.id,
        document_id: current.map_or_else(|| turn.new_id(), |document| document.id),
        issue_id: facts.destination.owner().issue(),
        key,
        revision_number: current.map_or(1, |document| document.latest_revision_number.saturating_add(1)),
        title: short(
            "title",
            fields.title.or(current.and_then(|document| document.title.clone())),
            MAX_NAME,
        )?,
        format: DocumentFormat::Markdown,
        byte_size: body.len().try_into().unwrap_or(u32::MAX),
        body,
        change_summary: short("changeSummary", fields.change_summary, MAX_TITLE)?,
        created_by_agent_id: turn.actor.agent(),
        created_by_user_id: turn.actor.user(),
        created_at: turn.now,
    };
    Ok(save(turn, current, revision))
}

fn save(turn: &mut Turn, before: Option<&Document>, revision: DocumentRevision) -> DocumentId {
    let (agent, user) = (turn.actor.agent(), turn.actor.user());
    let document = Document {
        id: revision.document_id,
        company_id: revision.company_id,
        issue_id: revision.issue_id,
        key: revision.key.clone(),
        title: revision.title.clone(),
        format: revision.format,
        latest_revision_id: revision.id,
        latest_revision_number: revision.revision_number,
        word_count: prose::word_count(&revision.body).try_into().unwrap_or(u32::MAX),
        locked_at: None,
        locked_by_user_id: None,
        created_by_agent_id: before.map_or(agent, |before| before.created_by_agent_id),
        created_by_user_id: before.map_or(user.clone(), |before| before.created_by_user_id.clone()),
        updated_by_agent_id: agent,
        updated_by_user_id: user,
        created_at: before.map_or(turn.now, |before| before.created_at),
        updated_at: turn.now,
    };
    let details = json!({
        "name": document.heading(),
        "issueId": document.issue_id,
        "revision": revision.revision_number,
        "changeSummary": revision.change_summary,
    });
    turn.log(if before.is_some() { "document.updated" } else { "document.created" }, document.id, details);
    let id = document.id;
    if before.is_some() {
        turn.update(document)
    } else {
        turn.insert(document)
    }
    turn.insert(revision);
    id
}

/// Makes an earlier revision's text the latest, as a new revision.
pub fn restore(
    turn: &mut Turn,
    facts: &DocumentFacts,
    document: &Document,
    earlier: Option<DocumentRevision>,
) -> Decided<()> {
    let earlier = earlier
        .filter(|revision| revision.document_id == document.id)
        .ok_or_else(|| Refusal::not_found("revision"))?;
    if document.locked_at.is_some() {
        return Err(locked(&document.key));
    }
    if earlier.id == document.latest_revision_id {
        return Err(Refusal::conflict(
            "already_latest",
            "That is the latest revision already. Choose an earlier one.",
        ));
    }
    let fields = DocumentFields {
        format: None,
        body: earlier.body,
        title: Some(earlier.title.unwrap_or_default()),
        change_summary: Some(format!("Restored revision {}", earlier.revision_number)),
        base_revision_id: Some(document.latest_revision_id),
    };
    write_document(turn, facts, &document.key, fields).map(drop)
}

pub fn lock(turn: &mut Turn, document: Document, is_locked: bool) -> Decided<()> {
    authorize(&turn.actor, Action::GuardDocument)?;
    if document.locked_at.is_some() != is_locked {
        let action = if is_locked { "document.locked" } else { "document.unlocked" };
        turn.log(action, document.id, json!({"name": document.heading()}));
        let locked_by_user_id = turn.actor.user().filter(|_| is_locked);
        turn.update(Document { locked_at: is_locked.then_some(turn.now), locked_by_user_id, ..document });
    }
    Ok(())
}

pub fn delete_document(turn: &mut Turn, document: &Document) -> Decided<()> {
    authorize(&turn.actor, Action::GuardDocument)?;
    if document.locked_at.is_some() {
        return Err(locked(&document.key));
    }
    turn.log("document.deleted", document.id, json!({"name": document.heading()}));
    turn.push(Effect::Remove(Removal::Document(document.id)));
    Ok(())
}
