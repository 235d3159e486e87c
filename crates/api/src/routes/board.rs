//! What belongs to the whole instance, and only the board sees.

use paperclip_core::control::board::NewBoardToken;
use paperclip_core::control::view::BoardTokenView;
use paperclip_core::control::{CompanyId, KeyId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_board_tokens, create_board_token))
        .routes(routes!(revoke_board_token))
        .routes(routes!(who_am_i))
}

/// List the board's named tokens.
#[utoipa::path(get, path = "/api/board-tokens", params(Paging), responses((status = 200, body = Vec<BoardTokenView>)))]
async fn list_board_tokens(call: Call, PageOf(page): PageOf) -> Reply<Vec<BoardTokenView>> {
    call.read(move |reader| reader.board_tokens(page)).await
}

/// Make a board token for a person, whose name then stands on their decisions. It is shown once.
#[utoipa::path(
    post, path = "/api/board-tokens", request_body = NewBoardToken,
    responses((status = 201, body = BoardTokenView))
)]
async fn create_board_token(call: Call, body: Body<NewBoardToken>) -> Created<BoardTokenView> {
    call.create(body, move |writer, input| writer.create_board_token(input)).await
}

/// Revoke a named board token.
#[utoipa::path(delete, path = "/api/board-tokens/{token}", responses((status = 200, body = Done)))]
async fn revoke_board_token(call: Call, At(token): At<KeyId>) -> Reply<Done> {
    call.write(move |writer| writer.revoke_board_token(token).map(Done::from)).await
}

#[derive(Serialize, ToSchema)]
struct BoardUser {
    id: String,
    name: String,
    /// Always null.
    email: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BoardIdentity {
    user: BoardUser,
    user_id: String,
    /// Always so: every board token may do everything.
    is_instance_admin: bool,
    company_ids: Vec<CompanyId>,
    source: &'static str,
}

/// See whom a board token stands for.
#[utoipa::path(get, path = "/api/cli-auth/me", responses((status = 200, body = BoardIdentity)))]
async fn who_am_i(call: Call) -> Reply<BoardIdentity> {
    let axum::Json((name, company_ids)) = call.read(|reader| reader.board_identity()).await?;
    let user = BoardUser { id: name.clone(), name: name.clone(), email: None };
    Ok(BoardIdentity { user, user_id: name, is_instance_admin: true, company_ids, source: "board_key" }
        .into())
}
