use paperclip_core::control::projects::{ProjectFacts, ProjectFields};
use paperclip_core::control::view::ProjectView;
use paperclip_core::control::{
    CompanyId, Goal, GoalId, Project, ProjectId, Reference, Refusal, projects, ripples,
};

use crate::{Page, Reader, Result, Writer};

impl Reader<'_> {
    /// A `urlKey` is looked up in `company`, or else in the calling agent's.
    pub fn project_id(
        &mut self,
        named: &Reference<ProjectId>,
        company: Option<CompanyId>,
    ) -> Result<ProjectId> {
        match named {
            Reference::Id(id) => Ok(*id),
            Reference::Name(name) => {
                let company = self.company_of_name(name, company)?;
                let found = projects::find(&self.db.projects(company)?, named).map(|project| project.id);
                Ok(found.ok_or_else(|| Refusal::not_found("project"))?)
            }
        }
    }

    pub fn project(&mut self, id: ProjectId) -> Result<ProjectView> {
        let project = self.project_record(id)?;
        self.project_view(project)
    }

    /// Oldest first.
    pub fn projects(&mut self, company: CompanyId, page: Page) -> Result<Vec<ProjectView>> {
        self.visible_company(company)?;
        page.of(self.db.projects(company)?).into_iter().map(|project| self.project_view(project)).collect()
    }

    fn project_record(&mut self, id: ProjectId) -> Result<Project> {
        self.visible(|db| db.project(id))
    }

    fn project_view(&mut self, project: Project) -> Result<ProjectView> {
        let goals = self.existing_goals(&project.goal_ids)?;
        Ok(ProjectView::new(&self.actor, project, goals))
    }

    fn existing_goals(&mut self, ids: &[GoalId]) -> Result<Vec<Goal>> {
        ids.iter().filter_map(|&id| self.db.goal(id).transpose()).collect()
    }
}

impl Writer<'_> {
    pub fn create_project(&mut self, company: CompanyId, fields: ProjectFields) -> Result<ProjectView> {
        let fields = self.concealed(fields)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            Ok(projects::create(turn, &writer.project_facts(company, &fields)?, fields)?)
        })?;
        self.project(id)
    }

    pub fn update_project(&mut self, id: ProjectId, fields: ProjectFields) -> Result<ProjectView> {
        let fields = self.concealed(fields)?;
        let (mut turn, project) = self.turn_on(|reader| reader.project_record(id))?;
        projects::update(&mut turn, &project, &self.project_facts(project.company_id, &fields)?, fields)?;
        self.db.apply(&mut turn)?;
        self.project(id)
    }

    /// The goal's new top-level tasks then join the project.
    pub fn serve_goal(&mut self, id: ProjectId, goal: GoalId) -> Result<ProjectView> {
        let (_, project) = self.turn_on(|reader| reader.project_record(id))?;
        self.update_project(id, ProjectFields::also_serving(&project, goal))
    }

    pub fn delete_project(&mut self, id: ProjectId) -> Result<ProjectView> {
        let (mut turn, project) = self.turn_on(|reader| reader.project_record(id))?;
        projects::delete(&mut turn, &project)?;
        ripples::check_none_needs(&self.db.remainders(project.company_id)?, id.0)?;
        self.db.apply(&mut turn)?;
        self.project_view(project)
    }

    fn project_facts(&mut self, company: CompanyId, fields: &ProjectFields) -> Result<ProjectFacts> {
        Ok(ProjectFacts {
            projects: self.db.projects(company)?,
            goals: self.existing_goals(&fields.goals()?.unwrap_or_default())?,
            staff: self.db.staff(company, [fields.lead_agent_id.flatten()])?,
        })
    }
}
