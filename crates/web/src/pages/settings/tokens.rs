use paperclip_core::control::board::NewBoardToken;
use paperclip_core::control::view::BoardTokenView;
use paperclip_core::control::{CompanyId, CompanyStatus, KeyId, PauseReason};

use crate::pages::prelude::*;
use crate::sign_in_link;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/tokens", get(show))
        .route("/tokens", post(create))
        .route("/tokens/{token}/revoke", post(revoke))
}

#[derive(Template)]
#[template(path = "settings/tokens.html")]
struct People {
    ui: Ui,
    public_url: String,
    tokens: Vec<BoardTokenView>,
    pager: Pager,
}

impl People {
    fn link(&self, token: &str) -> String {
        sign_in_link(&self.public_url, token)
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Settings)?;
        let (tokens, pager) = Pager::load(&visit.query, |page| reader.board_tokens(page))?;
        Ok(People { ui, public_url: visit.app.public_url.clone(), tokens, pager })
    };
    visit.show(page).await
}

async fn create(post: Post) -> Response {
    post.act(|writer, form| {
        let made = writer.create_board_token(NewBoardToken { name: form.get("name").to_owned() })?;
        Ok(made.token.map_or(Then::Stay, Then::Reveal))
    })
    .await
}

async fn revoke(At(id): At<KeyId>, post: Post) -> Response {
    post.change(move |writer, _| writer.revoke_board_token(id)).await
}
