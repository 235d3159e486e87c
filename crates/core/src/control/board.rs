//! The people of the board. Each has a token of their own, so that a decision says who made it.

use serde::Deserialize;
use utoipa::ToSchema;

use super::input::{MAX_NAME, line};
use super::{Action, Actor, BoardToken, Decided, KeyId, Refusal, Timestamp, authorize};

/// The name under which the server's own token acts.
pub const FIRST_USER: &str = "local-board";

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewBoardToken {
    /// The person's.
    pub name: String,
}

pub fn token(
    actor: &Actor,
    id: KeyId,
    hash: String,
    input: &NewBoardToken,
    now: Timestamp,
) -> Decided<BoardToken> {
    authorize(actor, Action::ManageBoardTokens)?;
    let name = line("name", &input.name, MAX_NAME)?;
    if name.eq_ignore_ascii_case(FIRST_USER) {
        let message = format!("The server's own token acts as `{FIRST_USER}`. Choose another name.");
        return Err(Refusal::conflict("name_taken", message));
    }
    Ok(BoardToken { id, name, hash, created_at: now, revoked_at: None })
}

pub fn revoked(actor: &Actor, token: Option<BoardToken>, now: Timestamp) -> Decided<BoardToken> {
    authorize(actor, Action::ManageBoardTokens)?;
    let token = token.ok_or_else(|| Refusal::not_found("token"))?;
    Ok(BoardToken { revoked_at: token.revoked_at.or(Some(now)), ..token })
}
