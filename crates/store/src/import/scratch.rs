//! Rehearsing a large import in a database of its own, where it holds nobody up.

use std::sync::Arc;

use diesel::sql_query;
use paperclip_core::control::{
    Action, Agent, Company, CompanyId, Goal, LibrarySkill, Policy, Project, Routine, Secret, authorize,
};
use paperclip_package::{Import, Imported, Report};

use crate::engine::{Db, Saved};
use crate::{Caller, Page, Reader, Result, Store};

/// What an import reads of the company that it goes into.
struct Surroundings {
    company: Company,
    agents: Vec<Agent>,
    goals: Vec<Goal>,
    projects: Vec<Project>,
    policies: Vec<Policy>,
    secrets: Vec<Secret>,
    skills: Vec<LibrarySkill>,
    routines: Vec<Routine>,
}

fn insert_all(db: &mut Db, rows: &[impl Saved]) -> Result<()> {
    rows.iter().try_for_each(|row| row.insert(db))
}

impl Surroundings {
    fn load(reader: &mut Reader, id: CompanyId) -> Result<Self> {
        Ok(Self {
            company: reader.visible_company(id)?,
            agents: reader.db.agents(id, Page::ALL)?,
            goals: reader.db.goals(id, Page::ALL)?,
            projects: reader.db.projects(id)?,
            policies: reader.db.policies(id)?,
            secrets: reader.db.secrets(id)?,
            skills: reader.db.skills(id, Page::ALL)?,
            routines: reader.db.routines(id, None, Page::ALL)?,
        })
    }

    fn copy_into(&self, db: &mut Db) -> Result<()> {
        // They refer to rows that are not copied. A rehearsal is undone before that is checked.
        db.execute(sql_query("PRAGMA defer_foreign_keys = ON"))?;
        self.company.insert(db)?;
        insert_all(db, &self.agents)?;
        insert_all(db, &self.goals)?;
        insert_all(db, &self.projects)?;
        insert_all(db, &self.policies)?;
        insert_all(db, &self.secrets)?;
        insert_all(db, &self.skills)?;
        insert_all(db, &self.routines)
    }
}

impl Store {
    pub(super) async fn rehearse_in_scratch(
        &self,
        caller: Caller,
        import: Arc<Import>,
    ) -> Result<(Option<Imported>, Report)> {
        let into = import.into;
        let loading = self.read(caller, move |reader| {
            authorize(&reader.actor, Action::ImportPackage)?;
            into.map(|company| Surroundings::load(reader, company)).transpose()
        });
        let surroundings = loading.await?.map(Arc::new);
        let rehearsal = self.rehearse_in_empty(|writer| {
            if let Some(surroundings) = surroundings {
                surroundings.copy_into(writer.db)?;
            }
            super::rehearse(writer, import)
        });
        rehearsal.await
    }
}
