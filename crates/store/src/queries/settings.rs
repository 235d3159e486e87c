//! The short lists that the board keeps: secrets, prices, projects and its own tokens.

use paperclip_core::control::budgets::Prices;

use super::prelude::*;

impl Db {
    pub(crate) fn secret(&mut self, id: SecretId) -> Result<Option<Secret>> {
        self.first(secrets::table.find(id.raw()).select(Secret::COLUMNS))
    }

    pub(crate) fn secrets(&mut self, company: CompanyId) -> Result<Vec<Secret>> {
        let own = secrets::table.filter(secrets::company_id.eq(company.raw()));
        self.all(own.select(Secret::COLUMNS).order(secrets::name))
    }

    /// Of any company.
    pub(crate) fn oldest_secret(&mut self) -> Result<Option<Secret>> {
        self.first(secrets::table.select(Secret::COLUMNS).order(secrets::id))
    }

    pub(crate) fn delete_secret(&mut self, id: SecretId) -> Result<()> {
        self.execute(delete(secrets::table.find(id.raw())))
    }

    pub(crate) fn price(&mut self, id: PriceId) -> Result<Option<Price>> {
        self.first(prices::table.find(id.raw()).select(Price::COLUMNS))
    }

    pub(crate) fn prices(&mut self, company: CompanyId) -> Result<Prices> {
        self.all(prices::table.filter(prices::company_id.eq(company.raw())).select(Price::COLUMNS))
            .map(Prices)
    }

    pub(crate) fn delete_price(&mut self, id: PriceId) -> Result<()> {
        self.execute(delete(prices::table.find(id.raw())))
    }

    pub(crate) fn project(&mut self, id: ProjectId) -> Result<Option<Project>> {
        self.first(projects::table.find(id.raw()).select(Project::COLUMNS))
    }

    pub(crate) fn projects(&mut self, company: CompanyId) -> Result<Vec<Project>> {
        let own = projects::table.filter(projects::company_id.eq(company.raw()));
        self.all(own.select(Project::COLUMNS).order(projects::id))
    }

    pub(crate) fn delete_project(&mut self, id: ProjectId) -> Result<()> {
        self.execute(delete(projects::table.find(id.raw())))
    }

    pub(crate) fn board_token(&mut self, id: KeyId) -> Result<Option<BoardToken>> {
        self.first(board_tokens::table.find(id.raw()).select(BoardToken::COLUMNS))
    }

    pub(crate) fn board_tokens(&mut self, page: Page) -> Result<Vec<BoardToken>> {
        let all = board_tokens::table.select(BoardToken::COLUMNS).order(board_tokens::id);
        self.all(all.limit(page.limit).offset(page.offset))
    }

    /// Whose token this is, unless it is revoked.
    pub(crate) fn board_member(&mut self, hash: &str) -> Result<Option<String>> {
        let live = board_tokens::hash.eq(hash.to_owned()).and(board_tokens::revoked_at.is_null());
        self.first(board_tokens::table.filter(live).select(board_tokens::name))
    }
}
