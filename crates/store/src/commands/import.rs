//! Importing a package, through the commands that a person would give one by one.

use std::collections::HashMap;

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::imports::Arrival;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::routines::RoutineFields;
use paperclip_core::control::skills::Draft;
use paperclip_core::control::view::{AgentView, RoutineView};
use paperclip_core::control::*;
use paperclip_package::*;

use crate::{Error, Page, Result, Writer};

/// What became of each part of one kind, by slug.
#[derive(Default)]
struct Made {
    parts: Vec<ImportedPart>,
    ids: HashMap<String, Uuid>,
}

impl Made {
    fn add(&mut self, slug: &str, id: impl Into<Uuid>, name: String, action: Outcome) {
        let id = id.into();
        self.ids.insert(slug.to_owned(), id);
        self.parts.push(ImportedPart { slug: slug.to_owned(), id, action, name });
    }

    /// None for a part that was left out, or was refused.
    fn id<Id: From<Uuid>>(&self, slug: Option<&String>) -> Option<Id> {
        self.ids.get(slug?).copied().map(Id::from)
    }
}

/// A refusal becomes a problem of the file, so that the import can go on and find the others.
fn noting<T>(report: &mut Report, file: &str, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::Refused(refusal)) => {
            report.problem(file, None, refusal.message);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

struct Importing<'a, 'b> {
    writer: &'a mut Writer<'b>,
    company: CompanyId,
    collision: Collision,
    report: &'a mut Report,
    /// Their keys. The agents that name them are not reported too.
    refused_skills: Vec<String>,
    agents: Made,
    goals: Made,
    projects: Made,
    tasks: Made,
}

impl Writer<'_> {
    /// All or nothing. A repeated request names the same company, and none of its parts.
    pub fn import(&mut self, mut import: Import) -> Result<Imported> {
        authorize(&self.actor, Action::ImportPackage)?;
        match import.into {
            Some(company) => drop(self.turn(company)?),
            None => self.db.lock_company_list()?,
        }
        let mut first = None;
        let company: CompanyId = self.once_applied(|writer| {
            first = writer.make_parts(&mut import)?;
            import.package.report.check()?;
            Ok(first.as_ref().map(|imported| imported.company.id).unwrap_or_default().into())
        })?;
        match first {
            Some(imported) => Ok(imported),
            None => Ok(Imported::nothing(&self.visible_company(company)?, Outcome::Unchanged)),
        }
    }

    /// Imports for real, so that it finds every refusal that an import would meet. Call it in a rehearsal.
    pub fn preview_import(&mut self, mut import: Import) -> Result<ImportPreview> {
        authorize(&self.actor, Action::ImportPackage)?;
        let rehearsed = self.make_parts(&mut import)?;
        Ok(import.preview(rehearsed.as_ref()))
    }

    /// Those that the board has paused itself stay paused.
    pub fn resume_imported(&mut self, company: CompanyId) -> Result<Vec<AgentView>> {
        authorize(&self.turn(company)?.actor, Action::ResumeAgent)?;
        let all = self.db.agent_states(company)?.into_iter();
        all.filter(|agent| agent.awaits_resume()).map(|agent| self.resume_agent(agent.id)).collect()
    }

    /// None if the company itself is refused.
    fn make_parts(&mut self, import: &mut Import) -> Result<Option<Imported>> {
        let Package {
            company,
            policies,
            prices,
            library,
            agents,
            goals,
            projects,
            tasks,
            routines,
            report,
            ..
        } = &mut import.package;
        let (company, outcome) = match import.into {
            Some(id) => (self.turn(id)?.company, Outcome::Unchanged),
            None if report.has_problem_in(COMPANY) => return Ok(None),
            None => {
                let (name, description) = (company.name.clone(), company.description.clone());
                let named =
                    self.create_company(CompanyFields { name, description, ..CompanyFields::default() });
                let Some(made) = noting(report, COMPANY, named)? else { return Ok(None) };
                noting(report, EXTENSION, self.update_company(made.company.id, company.clone()))?;
                (self.visible_company(made.company.id)?, Outcome::Created)
            }
        };
        let mut importing = Importing {
            writer: self,
            company: company.id,
            collision: import.collision,
            report,
            refused_skills: Vec::new(),
            agents: Made::default(),
            goals: Made::default(),
            projects: Made::default(),
            tasks: Made::default(),
        };
        importing.skills(std::mem::take(library))?;
        // The agents are paused before there is anything to wake them.
        importing.agents(agents)?;
        importing.goals(goals)?;
        importing.projects(projects)?;
        importing.tasks(tasks)?;
        let routines = importing.routines(routines)?;
        let Importing { agents, goals, projects, tasks, .. } = importing;
        // A policy comes last, or it would ask for the review of a task that was done long ago.
        if imports::brings_policies_and_prices(import.into) {
            for policy in policies {
                noting(report, EXTENSION, self.create_policy(company.id, policy.clone()))?;
            }
            for price in prices {
                noting(report, EXTENSION, self.set_price(company.id, price.clone()))?;
            }
        } else if !policies.is_empty() || !prices.is_empty() {
            report.warn(
                "A company that exists keeps its own policies and prices, so those here are left out",
                EXTENSION,
            );
        }
        Ok(Some(Imported {
            agents: agents.parts,
            goals: goals.parts,
            projects: projects.parts,
            issues: tasks.parts,
            routines: routines.parts,
            warnings: report.warnings(),
            skills: import.package.skills.clone(),
            env_inputs: import.package.env_inputs.clone(),
            ..Imported::nothing(&company, outcome)
        }))
    }
}

impl Importing<'_, '_> {
    fn skills(&mut self, library: Vec<(String, Draft)>) -> Result<()> {
        for (file, draft) in library {
            if self.writer.twin_of(self.company, &draft)?.is_some() {
                self.report.warn("The company keeps its own skills of these names", draft.key());
            } else if noting(self.report, &file, self.writer.add_skill(self.company, draft.clone()))?
                .is_none()
            {
                self.refused_skills.push(draft.key());
            }
        }
        Ok(())
    }

    fn agents(&mut self, parts: &[Part<AgentPart>]) -> Result<()> {
        let present = self.writer.db.agents(self.company, Page::ALL)?;
        let has_ceo = self.writer.db.ceo(self.company)?.is_some();
        let incoming = parts.iter().map(|part| (part.name.as_str(), part.own.fields.role.as_deref()));
        let arrivals = imports::agents(self.collision, &present, has_ceo, incoming);
        for (Part { slug, file, above, own, .. }, arrival) in parts.iter().zip(arrivals) {
            let role = match arrival {
                Arrival::Create(role) => role.map(str::to_owned),
                Arrival::Skip { id, name } => {
                    self.agents.add(slug, id, name, Outcome::Skipped);
                    continue;
                }
            };
            if role.is_none() && own.fields.role.is_some() {
                self.report.warn("The company keeps its CEO, so these do not get that role", slug);
            }
            let mut fields =
                AgentFields { role, reports_to: Some(self.agents.id(above.as_ref())), ..own.fields.clone() };
            if let Some(desired) = &mut fields.desired_skills {
                desired.retain(|name| self.refused_skills.iter().all(|key| key != name.as_str()));
            }
            if let Some(made) = noting(self.report, file, self.writer.create_agent(self.company, fields))? {
                let (mut turn, agent) = self.writer.turn_on(|reader| reader.agent_record(made.agent.id))?;
                self.agents.add(slug, agent.id, agent.name.clone(), Outcome::Created);
                agents::hold_imported(&mut turn, agent);
                self.writer.db.apply(&mut turn)?;
            }
        }
        Ok(())
    }

    fn goals(&mut self, parts: &[Part<GoalPart>]) -> Result<()> {
        let present = self.writer.db.goals(self.company, Page::ALL)?;
        let arrivals = imports::goals(&present, parts.iter().map(|part| part.name.as_str()));
        for (Part { slug, file, above, own, .. }, arrival) in parts.iter().zip(arrivals) {
            if let Arrival::Skip { id, name } = arrival {
                self.goals.add(slug, id, name, Outcome::Skipped);
                continue;
            }
            let fields = GoalFields {
                parent_id: Some(self.goals.id(above.as_ref())),
                owner_agent_id: Some(self.agents.id(own.owner.as_ref())),
                ..own.fields.clone()
            };
            if let Some(goal) = noting(self.report, file, self.writer.create_goal(self.company, fields))? {
                self.goals.add(slug, goal.id, goal.title, Outcome::Created);
            }
        }
        Ok(())
    }

    fn projects(&mut self, parts: &[Part<ProjectPart>]) -> Result<()> {
        let present = self.writer.db.projects(self.company)?;
        let arrivals =
            imports::projects(self.collision, &present, parts.iter().map(|part| part.name.as_str()));
        for (Part { slug, file, own, .. }, arrival) in parts.iter().zip(arrivals) {
            let name = match arrival {
                Arrival::Create(name) => name,
                Arrival::Skip { id, name } => {
                    self.projects.add(slug, id, name, Outcome::Skipped);
                    continue;
                }
            };
            let fields = ProjectFields {
                name: Some(name),
                lead_agent_id: Some(self.agents.id(own.lead.as_ref())),
                goal_ids: Some(own.goals.iter().filter_map(|goal| self.goals.id(Some(goal))).collect()),
                ..own.fields.clone()
            };
            if let Some(made) = noting(self.report, file, self.writer.create_project(self.company, fields))? {
                self.projects.add(slug, made.project.id, made.project.name, Outcome::Created);
            }
        }
        Ok(())
    }

    fn tasks(&mut self, parts: &[Part<TaskPart>]) -> Result<()> {
        // Nothing can be added to a closed task, so each is open until all are linked.
        let closing = |own: &TaskPart| own.fields.status.filter(|status| !status.is_open());
        for Part { slug, file, above, own, .. } in parts {
            let fields = IssueFields {
                status: closing(own).map(|_| IssueStatus::Backlog).or(own.fields.status),
                parent_id: Some(self.tasks.id(above.as_ref())),
                assignee_agent_id: Some(self.agents.id(own.assignee.as_ref()).map(Reference::Id)),
                project_id: Some(self.projects.id(own.project.as_ref()).map(Reference::Id)),
                goal_id: own.goal.as_ref().map(|goal| self.goals.id(goal.as_ref())),
                allow_duplicate: Some(true),
                ..own.fields.clone()
            };
            if let Some(made) = noting(self.report, file, self.writer.create_issue(self.company, fields))? {
                self.tasks.add(slug, made.issue.id, made.issue.title, Outcome::Created);
            }
        }
        for part in parts.iter().filter(|part| !part.own.blockers.is_empty()) {
            let blockers = part.own.blockers.iter().filter_map(|task| self.tasks.id(Some(task))).collect();
            self.edit(part, IssueFields { blocked_by_issue_ids: Some(blockers), ..IssueFields::default() })?;
        }
        for (part, status) in parts.iter().rev().filter_map(|part| Some((part, closing(&part.own)?))) {
            self.edit(part, IssueFields { status: Some(status), ..IssueFields::default() })?;
        }
        // Cancelling a task has cancelled those beneath it, which the package may have reopened.
        for part in parts.iter().filter(|part| part.above.is_some() && closing(&part.own).is_none()) {
            let task =
                self.tasks.id(Some(&part.slug)).map(|id| self.writer.db.issue(id)).transpose()?.flatten();
            if task.is_some_and(|task| !task.status.is_open()) {
                let status = part.own.fields.status;
                self.edit(part, IssueFields { reopen: Some(true), status, ..IssueFields::default() })?;
            }
        }
        Ok(())
    }

    fn routines(&mut self, parts: &[Part<RoutinePart>]) -> Result<Made> {
        let mut all = Made::default();
        for Part { slug, file, above, own, .. } in parts {
            let fields = RoutineFields {
                assignee_agent_id: Some(self.agents.id(own.assignee.as_ref())),
                project_id: Some(self.projects.id(own.project.as_ref())),
                goal_id: Some(self.goals.id(own.goal.as_ref())),
                parent_issue_id: Some(self.tasks.id(above.as_ref())),
                ..own.fields.clone()
            };
            let made = noting(self.report, file, self.writer.create_routine(self.company, fields))?;
            let Some(RoutineView { routine, .. }) = made else { continue };
            if routine.assignee_agent_id.is_none() {
                self.report.warn("These routines have no assignee, and do not run until they get one", slug);
            }
            for trigger in &own.triggers {
                noting(self.report, file, self.writer.add_trigger(routine.id, trigger.clone()))?;
            }
            all.add(slug, routine.id, routine.title, Outcome::Created);
        }
        Ok(all)
    }

    fn edit(&mut self, task: &Part<TaskPart>, fields: IssueFields) -> Result<()> {
        if let Some(id) = self.tasks.id(Some(&task.slug)) {
            noting(self.report, &task.file, self.writer.update_issue(&Reference::Id(id), fields))?;
        }
        Ok(())
    }
}
