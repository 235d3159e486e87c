use paperclip_core::control::board::NewBoardToken;
use paperclip_core::control::view::BoardTokenView;
use paperclip_core::control::{Action, CompanyId, KeyId, Refusal, authorize, board};

use crate::engine::Saved;
use crate::{Page, Reader, Result, Writer, tokens};

impl Reader<'_> {
    /// The name of the board's member who is calling, and every company.
    pub fn board_identity(&mut self) -> Result<(String, Vec<CompanyId>)> {
        authorize(&self.actor, Action::ReadBoardIdentity)?;
        let companies = self.db.companies(Page::ALL)?.into_iter().map(|company| company.id).collect();
        Ok((self.actor.user().unwrap_or_default(), companies))
    }

    /// Oldest first.
    pub fn board_tokens(&mut self, page: Page) -> Result<Vec<BoardTokenView>> {
        authorize(&self.actor, Action::ManageBoardTokens)?;
        Ok(self
            .db
            .board_tokens(page)?
            .into_iter()
            .map(|record| BoardTokenView { record, token: None })
            .collect())
    }
}

impl Writer<'_> {
    /// A repeated request gets the same token, without its secret.
    pub fn create_board_token(&mut self, input: NewBoardToken) -> Result<BoardTokenView> {
        self.db.lock_company_list()?;
        let secret = tokens::new_token()?;
        let hash = tokens::hash(&secret);
        let id = self.once_applied(|writer| {
            let token =
                board::token(&writer.actor, KeyId(writer.time.new_id()), hash.clone(), &input, writer.now())?;
            token.insert(writer.db).map(|()| token.id)
        })?;
        let record = self.db.board_token(id)?.ok_or_else(|| Refusal::not_found("token"))?;
        Ok(BoardTokenView { token: (record.hash == hash).then_some(secret), record })
    }

    pub fn revoke_board_token(&mut self, id: KeyId) -> Result<()> {
        let token = self.db.board_token(id)?;
        board::revoked(&self.actor, token, self.now())?.update(self.db)
    }
}
