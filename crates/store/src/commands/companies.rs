use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::view::CompanyView;
use paperclip_core::control::{CompanyId, companies};

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn create_company(&mut self, fields: CompanyFields) -> Result<CompanyView> {
        self.db.lock_company_list()?;
        let id = self.once_applied(|writer| {
            let taken = writer
                .db
                .prefixes_starting(&companies::prefix_stem(fields.name.as_deref().unwrap_or_default()))?;
            let mut turn =
                companies::found(writer.actor.clone(), writer.now(), writer.time.new_id(), &taken, fields)?;
            writer.db.apply(&mut turn)?;
            Ok(turn.company.id)
        })?;
        self.company(id)
    }

    pub fn update_company(&mut self, id: CompanyId, fields: CompanyFields) -> Result<CompanyView> {
        let mut turn = self.turn(id)?;
        let incidents = fields.incidents_needed().load(|()| self.db.incidents(id))?;
        companies::update(&mut turn, fields, &incidents)?;
        self.db.apply(&mut turn)?;
        self.company(id)
    }

    pub(crate) fn delete_company(&mut self, id: CompanyId) -> Result<()> {
        let mut turn = self.turn(id)?;
        companies::delete(&mut turn)?;
        self.db.apply(&mut turn)
    }
}
