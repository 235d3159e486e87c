//! Values that agents are given and nobody reads back. The store encrypts them; only names are judged here.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{MAX_NAME, line, nullable, overwrite};
use super::{
    Action, Actor, Decided, Effect, FollowUp, Refusal, Release, Removal, RunError, Secret, SecretId,
    SecretRef, Turn, authorize,
};

const MAX_SECRETS: usize = 500;
const MAX_VALUE_BYTES: usize = 64 * 1024;

words! {
    #[derive(Default)]
    pub enum SecretProvider {
        #[default]
        LocalEncrypted = "local_encrypted",
    }
}

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewSecret {
    pub name: String,
    pub value: String,
    pub description: Option<String>,
    pub provider: Option<SecretProvider>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SecretFields {
    pub name: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    pub value: String,
}

/// The value as it is to be kept. A single line loses the line break that a file or a paste ends it with.
pub fn checked_value<'a>(actor: &Actor, value: &'a str) -> Decided<&'a str> {
    authorize(actor, Action::ManageSecrets)?;
    let value = value.trim_start_matches('\u{FEFF}');
    match value.trim() {
        "" => Err(Refusal::field("value", "is required. Give it some text.")),
        _ if value.len() > MAX_VALUE_BYTES => {
            Err(Refusal::field("value", "is larger than 64 KiB. Shorten it."))
        }
        single if !single.contains('\n') => Ok(value.trim_matches(['\r', '\n'])),
        _ => Ok(value),
    }
}

/// The first of these that the company does not have.
pub fn first_missing<'a>(required: &'a [SecretRef], secrets: &[Secret]) -> Option<&'a SecretRef> {
    required.iter().find(|wanted| wanted.find(secrets).is_none())
}

fn free_name(name: &str, own: SecretId, existing: &[Secret]) -> Decided<String> {
    let name = line("name", name, MAX_NAME)?;
    if existing.iter().any(|other| other.name == name && other.id != own) {
        let message = format!("A secret is already called {name}. Rotate that one, or choose another name.");
        return Err(Refusal::conflict("name_taken", message));
    }
    Ok(name)
}

/// Lets the agents that waited for a secret, or failed on one, try again.
fn announce(turn: &mut Turn, action: &str, secret: &Secret) {
    turn.log(action, secret.id, json!({"name": secret.name, "version": secret.latest_version}));
    turn.push(Effect::Release(Release::NextOfEveryAgent));
    turn.then(FollowUp::ReviveAll { code: RunError::MissingCredential, reason: None });
}

pub fn create(turn: &mut Turn, existing: &[Secret], input: NewSecret, sealed: String) -> Decided<SecretId> {
    authorize(&turn.actor, Action::ManageSecrets)?;
    if existing.len() >= MAX_SECRETS {
        let message = format!("A company has at most {MAX_SECRETS} secrets. Delete one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let id = turn.new_id();
    let secret = Secret {
        id,
        company_id: turn.company.id,
        name: free_name(&input.name, id, existing)?,
        description: input.description,
        latest_version: 1,
        sealed,
        created_at: turn.now,
        updated_at: turn.now,
    };
    announce(turn, "secret.created", &secret);
    turn.insert(secret);
    Ok(id)
}

pub fn update(turn: &mut Turn, mut secret: Secret, existing: &[Secret], fields: SecretFields) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSecrets)?;
    overwrite!(secret, fields, name, description);
    secret.name = free_name(&secret.name, secret.id, existing)?;
    announce(turn, "secret.updated", &secret);
    turn.update(Secret { updated_at: turn.now, ..secret });
    Ok(())
}

pub fn rotate(turn: &mut Turn, secret: Secret, sealed: String) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSecrets)?;
    let latest_version = secret.latest_version.saturating_add(1);
    let secret = Secret { sealed, latest_version, updated_at: turn.now, ..secret };
    announce(turn, "secret.rotated", &secret);
    turn.update(secret);
    Ok(())
}

pub fn delete(turn: &mut Turn, secret: &Secret) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSecrets)?;
    turn.log("secret.deleted", secret.id, json!({"name": secret.name}));
    turn.push(Effect::Remove(Removal::Secret(secret.id)));
    Ok(())
}
