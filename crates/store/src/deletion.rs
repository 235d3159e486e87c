//! Deleting a company. A large one goes in short transactions, so that other writes pass between them.

use std::time::{Duration, Instant};

use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::{Action, CompanyId, CompanyStatus, authorize};

use crate::{Caller, Result, Store, Writer};

const SLICE: Duration = Duration::from_millis(100);

impl Store {
    /// If it is cut short, the company is left archived, and deleting it again finishes the work.
    pub async fn delete_company(&self, caller: Caller, id: CompanyId) -> Result<()> {
        while !self.write(caller.clone(), move |writer| writer.delete_slice_of_company(id)).await? {}
        Ok(())
    }
}

impl Writer<'_> {
    /// Returns whether the company is gone.
    fn delete_slice_of_company(&mut self, id: CompanyId) -> Result<bool> {
        let (turn, started) = (self.turn(id)?, Instant::now());
        authorize(&turn.actor, Action::DeleteCompany)?;
        while self.db.delete_some_rows_of(id)? {
            if started.elapsed() > SLICE {
                if turn.company.status != CompanyStatus::Archived {
                    let archived =
                        CompanyFields { status: Some(CompanyStatus::Archived), ..CompanyFields::default() };
                    self.update_company(id, archived)?;
                }
                return Ok(false);
            }
        }
        self.delete_company(id).map(|()| true)
    }
}
