use paperclip_core::control::ripples::Remainder;

use super::prelude::*;

impl Db {
    pub(crate) fn remainders(&mut self, company: CompanyId) -> Result<Vec<Remainder>> {
        self.all(
            remainders::table.filter(remainders::company_id.eq(company.raw())).select(Remainder::COLUMNS),
        )
    }

    pub(crate) fn companies_with_remainders(&mut self) -> Result<Vec<CompanyId>> {
        self.all(remainders::table.select(remainders::company_id).distinct())
    }

    pub(crate) fn delete_remainder(&mut self, id: Uuid) -> Result<()> {
        self.execute(delete(remainders::table.find(id.raw())))
    }
}
