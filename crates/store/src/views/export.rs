use paperclip_core::control::{Action, CompanyId, authorize};
use paperclip_package::{Include, Records};

use crate::{IssueFilter, Page, Reader, Result};

impl Reader<'_> {
    /// What [`Records::export`] makes a package of.
    pub fn records(&mut self, id: CompanyId, include: Include) -> Result<Records> {
        authorize(&self.actor, Action::ExportCompany)?;
        let (company, db) = (self.visible_company(id)?, &mut *self.db);
        let mut tasks = load(include.issues, || db.issues(id, &IssueFilter::default(), Page::ALL))?;
        tasks.sort_by_key(|task| task.issue_number);
        let mut library = Vec::new();
        for skill in load(include.skills, || db.skills(id, Page::ALL))? {
            library.push((db.skill_files(skill.id)?, skill));
        }
        let routines = load(include.routines(), || db.routines(id, None, Page::ALL))?;
        Ok(Records {
            routines: routines.into_iter().map(|routine| db.setup(routine)).collect::<Result<_>>()?,
            library,
            company,
            policies: load(include.company, || db.policies(id))?,
            prices: load(include.company, || Ok(db.prices(id)?.0))?,
            goals: load(include.company, || db.goals(id, Page::ALL))?,
            agents: load(include.agents, || db.agents(id, Page::ALL))?,
            secrets: db.secrets(id)?,
            projects: load(include.projects, || db.projects(id))?,
            blockers: db.blocks_on(&tasks.iter().map(|task| task.id).collect::<Vec<_>>())?,
            tasks,
        })
    }
}

fn load<T>(wanted: bool, query: impl FnOnce() -> Result<Vec<T>>) -> Result<Vec<T>> {
    if wanted { query() } else { Ok(Vec::new()) }
}
