//! An import as a list of steps, each of which is a command that a person could give.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use paperclip_core::control::agents::{self, AgentFields};
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::imports::{self, Arrival, Made};
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::routines::RoutineFields;
use paperclip_core::control::skills::Draft;
use paperclip_core::control::view::RoutineView;
use paperclip_core::control::{AgentId, Company, IssueStatus, Reference, Uuid};
use paperclip_package::{
    AgentPart, COMPANY, EXTENSION, GoalPart, Import, ImportAction, Imported, ImportedPart, Part, ProjectPart,
    Report, RoutinePart, TaskPart,
};

use crate::{Error, Page, Result, Writer};

/// What became of each part of one kind, by slug.
#[derive(Default)]
struct Arrived {
    parts: Vec<ImportedPart>,
    ids: HashMap<String, Uuid>,
}

impl Arrived {
    fn add(&mut self, slug: &str, id: impl Into<Uuid>, name: String, action: ImportAction) {
        let id = id.into();
        self.ids.insert(slug.to_owned(), id);
        self.parts.push(ImportedPart { slug: slug.to_owned(), id, action, name });
    }

    fn in_order_of<T>(&mut self, package: &[Part<T>]) -> Vec<ImportedPart> {
        let mut by_slug: HashMap<_, _> = self.parts.drain(..).map(|part| (part.slug.clone(), part)).collect();
        package.iter().filter_map(|part| by_slug.remove(&part.slug)).collect()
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

/// The status of a task that the package has closed.
fn closing(task: &TaskPart) -> Option<IssueStatus> {
    task.fields.status.filter(|status| !status.is_open())
}

/// Each number is a place in the package's list of that kind.
enum Step {
    Skill(usize),
    /// With the role that it gets.
    Agent(usize, Option<String>),
    Goal(usize),
    /// With the name that it gets.
    Project(usize, String),
    Task(usize),
    Block(usize),
    /// Nothing can be added to a closed task, so each is open until all are linked.
    Close(usize),
    /// Cancelling a task has cancelled those beneath it, which the package may have reopened.
    Reopen(usize),
    Routine(usize),
}

pub(super) struct Importing {
    import: Arc<Import>,
    pub(super) company: Company,
    pub(super) report: Report,
    steps: VecDeque<Step>,
    /// What the steps have made since this was last taken.
    pub(super) made: Vec<Made>,
    /// Their keys. The agents that name them are not reported too.
    refused_skills: HashSet<String>,
    /// Those that the company had already. Unlike the new ones, they are not paused.
    working_agents: HashSet<AgentId>,
    agents: Arrived,
    goals: Arrived,
    projects: Arrived,
    tasks: Arrived,
    routines: Arrived,
}

impl Importing {
    /// Founds or locks the company. If it is refused, the report says why.
    pub(super) fn begin(writer: &mut Writer, import: Arc<Import>) -> Result<Result<Self, Report>> {
        let (fields, mut report, mut made) =
            (&import.package.company, import.package.report.clone(), Vec::new());
        let company = match import.into {
            Some(id) => writer.turn(id)?.company,
            None if report.has_problem_in(COMPANY) => return Ok(Err(report)),
            None => {
                let (name, description) = (fields.name.clone(), fields.description.clone());
                let named =
                    writer.create_company(CompanyFields { name, description, ..CompanyFields::default() });
                let Some(founded) = noting(&mut report, COMPANY, named)? else { return Ok(Err(report)) };
                let id = founded.company.id;
                noting(&mut report, EXTENSION, writer.update_company(id, fields.clone()))?;
                made.push(Made::Company(id));
                writer.visible_company(id)?
            }
        };
        let (steps, refused_skills, working_agents, agents, goals, projects, tasks, routines) =
            Default::default();
        let mut importing = Self {
            import,
            company,
            report,
            steps,
            made,
            refused_skills,
            working_agents,
            agents,
            goals,
            projects,
            tasks,
            routines,
        };
        importing.plan(writer)?;
        Ok(Ok(importing))
    }

    /// The agents come early, so that they are paused before there is anything to wake them.
    fn plan(&mut self, writer: &mut Writer) -> Result<()> {
        let (Import { package, collision, .. }, company) = (&*self.import, self.company.id);
        self.steps.extend((0..package.library.len()).map(Step::Skill));

        let (present, has_ceo) = (writer.db.agents(company, Page::ALL)?, writer.db.ceo(company)?.is_some());
        let incoming =
            package.agents.iter().map(|part| (part.name.as_str(), part.own.fields.role.as_deref()));
        let arrivals = imports::agents(*collision, &present, has_ceo, incoming);
        for (place, (part, arrival)) in package.agents.iter().zip(arrivals).enumerate() {
            match arrival {
                Arrival::Create(role) => self.steps.push_back(Step::Agent(place, role.map(str::to_owned))),
                Arrival::Skip { id, name } => self.agents.add(&part.slug, id, name, ImportAction::Skipped),
            }
        }
        self.working_agents = present.iter().map(|agent| agent.id).collect();

        let present = writer.db.goals(company, Page::ALL)?;
        let arrivals = imports::goals(&present, package.goals.iter().map(|part| part.name.as_str()));
        for (place, (part, arrival)) in package.goals.iter().zip(arrivals).enumerate() {
            match arrival {
                Arrival::Create(()) => self.steps.push_back(Step::Goal(place)),
                Arrival::Skip { id, name } => self.goals.add(&part.slug, id, name, ImportAction::Skipped),
            }
        }

        let present = writer.db.projects(company)?;
        let arrivals =
            imports::projects(*collision, &present, package.projects.iter().map(|part| part.name.as_str()));
        for (place, (part, arrival)) in package.projects.iter().zip(arrivals).enumerate() {
            match arrival {
                Arrival::Create(name) => self.steps.push_back(Step::Project(place, name)),
                Arrival::Skip { id, name } => self.projects.add(&part.slug, id, name, ImportAction::Skipped),
            }
        }

        let those = |is_meant: fn(&Part<TaskPart>) -> bool| {
            package.tasks.iter().enumerate().filter(move |(_, task)| is_meant(task)).map(|(place, _)| place)
        };
        self.steps.extend(those(|_| true).map(Step::Task));
        self.steps.extend(those(|task| !task.own.blockers.is_empty()).map(Step::Block));
        self.steps.extend(those(|task| closing(&task.own).is_some()).rev().map(Step::Close));
        self.steps
            .extend(those(|task| task.above.is_some() && closing(&task.own).is_none()).map(Step::Reopen));

        let present = writer.db.routine_titles(company)?;
        let arrivals = imports::routines(&present, package.routines.iter().map(|part| part.name.as_str()));
        for (place, (part, arrival)) in package.routines.iter().zip(arrivals).enumerate() {
            match arrival {
                Arrival::Create(()) => self.steps.push_back(Step::Routine(place)),
                Arrival::Skip { id, name } => self.routines.add(&part.slug, id, name, ImportAction::Skipped),
            }
        }
        Ok(())
    }

    pub(super) fn has_steps_left(&self) -> bool {
        !self.steps.is_empty()
    }

    /// False if no step was left.
    pub(super) fn step(&mut self, writer: &mut Writer) -> Result<bool> {
        let Some(step) = self.steps.pop_front() else { return Ok(false) };
        let import = Arc::clone(&self.import);
        let package = &import.package;
        match step {
            Step::Skill(place) => self.add_skill(writer, &package.library[place]),
            Step::Agent(place, role) => self.add_agent(writer, &package.agents[place], role),
            Step::Goal(place) => self.add_goal(writer, &package.goals[place]),
            Step::Project(place, name) => self.add_project(writer, &package.projects[place], name),
            Step::Task(place) => self.add_task(writer, &package.tasks[place]),
            Step::Block(place) => self.block(writer, &package.tasks[place]),
            Step::Close(place) => {
                let task = &package.tasks[place];
                self.edit(writer, task, IssueFields { status: closing(&task.own), ..IssueFields::default() })
            }
            Step::Reopen(place) => self.reopen(writer, &package.tasks[place]),
            Step::Routine(place) => self.add_routine(writer, &package.routines[place]),
        }?;
        Ok(true)
    }

    /// Adds what comes after the steps. A policy comes last, or it would ask for the review of a task that was done
    /// long ago.
    pub(super) fn finish(&mut self, writer: &mut Writer) -> Result<Imported> {
        let (import, company) = (Arc::clone(&self.import), self.company.id);
        let package = &import.package;

        if imports::brings_policies_and_prices(import.into) {
            for policy in &package.policies {
                noting(&mut self.report, EXTENSION, writer.create_policy(company, policy.clone()))?;
            }
            for price in &package.prices {
                noting(&mut self.report, EXTENSION, writer.set_price(company, price.clone()))?;
            }
        } else if !package.policies.is_empty() || !package.prices.is_empty() {
            let remark =
                "A company that exists keeps its own policies and prices, so those here are left out";
            self.report.warn(remark, EXTENSION);
        }
        let action = if import.into.is_some() { ImportAction::Unchanged } else { ImportAction::Created };
        Ok(Imported {
            agents: self.agents.in_order_of(&package.agents),
            goals: self.goals.in_order_of(&package.goals),
            projects: self.projects.in_order_of(&package.projects),
            issues: std::mem::take(&mut self.tasks.parts),
            routines: self.routines.in_order_of(&package.routines),
            warnings: self.report.warnings(),
            skills: package.skills.clone(),
            env_inputs: package.env_inputs.clone(),
            ..Imported::nothing(&self.company, action)
        })
    }

    fn add_skill(&mut self, writer: &mut Writer, (file, draft): &(String, Draft)) -> Result<()> {
        if writer.twin_of(self.company.id, draft)?.is_some() {
            self.report.warn("The company keeps its own skills of these names", draft.key());
        } else if noting(&mut self.report, file, writer.add_skill(self.company.id, draft.clone()))?.is_some()
        {
            self.made.extend(writer.twin_of(self.company.id, draft)?.map(Made::Skill));
        } else {
            self.refused_skills.insert(draft.key());
        }
        Ok(())
    }

    fn add_agent(&mut self, writer: &mut Writer, part: &Part<AgentPart>, role: Option<String>) -> Result<()> {
        let Part { slug, file, above, own, .. } = part;
        if role.is_none() && own.fields.role.is_some() {
            self.report.warn("The company keeps its CEO, so these do not get that role", slug);
        }
        let mut fields =
            AgentFields { role, reports_to: Some(self.agents.id(above.as_ref())), ..own.fields.clone() };
        if let Some(desired) = &mut fields.desired_skills {
            desired.retain(|name| !self.refused_skills.contains(name.as_str()));
        }
        if let Some(made) = noting(&mut self.report, file, writer.create_agent(self.company.id, fields))? {
            let (mut turn, agent) = writer.turn_on(|reader| reader.agent_record(made.agent.id))?;
            self.made.push(Made::Agent(agent.id));
            self.agents.add(slug, agent.id, agent.name.clone(), ImportAction::Created);
            agents::hold_imported(&mut turn, agent);
            writer.db.apply(&mut turn)?;
        }
        Ok(())
    }

    fn add_goal(
        &mut self,
        writer: &mut Writer,
        Part { slug, file, above, own, .. }: &Part<GoalPart>,
    ) -> Result<()> {
        let fields = GoalFields {
            parent_id: Some(self.goals.id(above.as_ref())),
            owner_agent_id: Some(self.agents.id(own.owner.as_ref())),
            ..own.fields.clone()
        };
        if let Some(goal) = noting(&mut self.report, file, writer.create_goal(self.company.id, fields))? {
            self.made.push(Made::Goal(goal.id));
            self.goals.add(slug, goal.id, goal.title, ImportAction::Created);
        }
        Ok(())
    }

    fn add_project(&mut self, writer: &mut Writer, part: &Part<ProjectPart>, name: String) -> Result<()> {
        let Part { slug, file, own, .. } = part;
        let fields = ProjectFields {
            name: Some(name),
            lead_agent_id: Some(self.agents.id(own.lead.as_ref())),
            goal_ids: Some(own.goals.iter().filter_map(|goal| self.goals.id(Some(goal))).collect()),
            ..own.fields.clone()
        };
        if let Some(made) = noting(&mut self.report, file, writer.create_project(self.company.id, fields))? {
            self.made.push(Made::Project(made.project.id));
            self.projects.add(slug, made.project.id, made.project.name, ImportAction::Created);
        }
        Ok(())
    }

    fn could_start_early(&self, task: &TaskPart) -> bool {
        let assignee = self.agents.id(task.assignee.as_ref());
        let is_at_work = assignee.is_some_and(|assignee| self.working_agents.contains(&assignee));
        imports::could_start_early(task.fields.status, !task.blockers.is_empty(), is_at_work)
    }

    fn add_task(
        &mut self,
        writer: &mut Writer,
        Part { slug, file, above, own, .. }: &Part<TaskPart>,
    ) -> Result<()> {
        let is_parked = closing(own).is_some() || self.could_start_early(own);
        let fields = IssueFields {
            status: if is_parked { Some(IssueStatus::Backlog) } else { own.fields.status },
            parent_id: Some(self.tasks.id(above.as_ref())),
            assignee_agent_id: Some(self.agents.id(own.assignee.as_ref()).map(Reference::Id)),
            project_id: Some(self.projects.id(own.project.as_ref()).map(Reference::Id)),
            goal_id: own.goal.as_ref().map(|goal| self.goals.id(goal.as_ref())),
            allow_duplicate: Some(true),
            ..own.fields.clone()
        };
        if let Some(made) = noting(&mut self.report, file, writer.create_issue(self.company.id, fields))? {
            self.made.push(Made::Task(made.issue.id));
            self.tasks.add(slug, made.issue.id, made.issue.title, ImportAction::Created);
        }
        Ok(())
    }

    fn block(&mut self, writer: &mut Writer, task: &Part<TaskPart>) -> Result<()> {
        let blockers = task.own.blockers.iter().filter_map(|blocker| self.tasks.id(Some(blocker))).collect();
        let status = self.could_start_early(&task.own).then_some(IssueStatus::Todo);
        self.edit(
            writer,
            task,
            IssueFields { blocked_by_issue_ids: Some(blockers), status, ..IssueFields::default() },
        )
    }

    fn reopen(&mut self, writer: &mut Writer, task: &Part<TaskPart>) -> Result<()> {
        let stored = self.tasks.id(Some(&task.slug)).map(|id| writer.db.issue(id)).transpose()?.flatten();
        if stored.is_some_and(|stored| !stored.status.is_open()) {
            let status = task.own.fields.status;
            self.edit(writer, task, IssueFields { reopen: Some(true), status, ..IssueFields::default() })?;
        }
        Ok(())
    }

    fn edit(&mut self, writer: &mut Writer, task: &Part<TaskPart>, fields: IssueFields) -> Result<()> {
        if let Some(id) = self.tasks.id(Some(&task.slug)) {
            noting(&mut self.report, &task.file, writer.update_issue(&Reference::Id(id), fields))?;
        }
        Ok(())
    }

    fn add_routine(&mut self, writer: &mut Writer, part: &Part<RoutinePart>) -> Result<()> {
        let Part { slug, file, above, own, .. } = part;
        let fields = RoutineFields {
            assignee_agent_id: Some(self.agents.id(own.assignee.as_ref())),
            project_id: Some(self.projects.id(own.project.as_ref())),
            goal_id: Some(self.goals.id(own.goal.as_ref())),
            parent_issue_id: Some(self.tasks.id(above.as_ref())),
            ..own.fields.clone()
        };
        let made = noting(&mut self.report, file, writer.create_routine(self.company.id, fields))?;
        let Some(RoutineView { routine, .. }) = made else { return Ok(()) };
        if routine.assignee_agent_id.is_none() {
            self.report.warn("These routines have no assignee, and do not run until they get one", slug);
        }
        for trigger in &own.triggers {
            noting(&mut self.report, file, writer.add_trigger(routine.id, trigger.clone()))?;
        }
        self.made.push(Made::Routine(routine.id));
        self.routines.add(slug, routine.id, routine.title, ImportAction::Created);
        Ok(())
    }
}
