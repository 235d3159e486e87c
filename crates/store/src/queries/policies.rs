use super::prelude::*;

impl Db {
    pub(crate) fn policy(&mut self, id: PolicyId) -> Result<Option<Policy>> {
        self.first(approval_policies::table.find(id.raw()).select(Policy::COLUMNS))
    }

    pub(crate) fn policies(&mut self, company: CompanyId) -> Result<Vec<Policy>> {
        let own = approval_policies::table.filter(approval_policies::company_id.eq(company.raw()));
        self.all(own.select(Policy::COLUMNS).order(approval_policies::id))
    }

    pub(crate) fn delete_policy(&mut self, id: PolicyId) -> Result<()> {
        self.execute(delete(approval_policies::table.find(id.raw())))
    }
}
