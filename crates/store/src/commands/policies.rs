use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::{CompanyId, Policy, PolicyId, policies};

use crate::{Reader, Result, Writer};

impl Reader<'_> {
    /// Agents may read them, to know what will be reviewed.
    pub fn policies(&mut self, company: CompanyId) -> Result<Vec<Policy>> {
        self.visible_company(company)?;
        self.db.policies(company)
    }

    pub fn policy(&mut self, id: PolicyId) -> Result<Policy> {
        self.visible(|db| db.policy(id))
    }
}

impl Writer<'_> {
    pub fn create_policy(&mut self, company: CompanyId, fields: PolicyFields) -> Result<Policy> {
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            Ok(policies::create(turn, &writer.db.policies(company)?, fields)?)
        })?;
        self.policy(id)
    }

    pub fn update_policy(&mut self, id: PolicyId, fields: PolicyFields) -> Result<Policy> {
        let (mut turn, policy) = self.turn_on(|reader| reader.policy(id))?;
        policies::update(&mut turn, &policy, fields)?;
        self.db.apply(&mut turn)?;
        self.policy(id)
    }

    pub fn delete_policy(&mut self, id: PolicyId) -> Result<()> {
        let (mut turn, policy) = self.turn_on(|reader| reader.policy(id))?;
        policies::delete(&mut turn, &policy)?;
        self.db.apply(&mut turn)
    }
}
