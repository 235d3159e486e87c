//! Undoing a large import that did not finish, a slice at a time and newest first.

use paperclip_core::control::agents::Succession;
use paperclip_core::control::imports::Made;
use paperclip_core::control::{Reference, Uuid};

use crate::{Caller, Error, Result, Store, Writer};

impl Store {
    /// False if nothing was left of it.
    pub(crate) async fn undo_part_of_import(&self, import: Uuid) -> Result<bool> {
        self.write(Caller::BOARD, move |writer| {
            let Some(slice) = writer.db.latest_import_slice(import)? else { return Ok(false) };
            writer.lock(slice.company_id)?;
            let Some(slice) = writer.db.latest_import_slice(import)? else { return Ok(false) };
            writer.db.delete_import_slice(slice.id)?;
            // Its request must be free to try again.
            writer.db.forget_results_since(slice.company_id.into(), slice.created_at)?;
            for made in slice.made.into_iter().rev() {
                match writer.delete_imported(made) {
                    // What somebody has deleted meanwhile, or has begun to use, is left as it is.
                    Ok(()) | Err(Error::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(true)
        })
        .await
    }
}

impl Writer<'_> {
    fn delete_imported(&mut self, made: Made) -> Result<()> {
        match made {
            Made::Company(id) => self.delete_company(id),
            Made::Skill(id) => self.delete_skill(id).map(drop),
            Made::Agent(id) => self.delete_agent(id, &Succession { successor_id: None }),
            Made::Goal(id) => self.delete_goal(id).map(drop),
            Made::Project(id) => self.delete_project(id).map(drop),
            Made::Task(id) => self.delete_issue(&Reference::Id(id)).map(drop),
        }
    }
}
