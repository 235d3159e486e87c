//! From a company's records to a package's files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use paperclip_core::control::agents::url_key;
use paperclip_core::control::routines::Setup;
use paperclip_core::control::{
    Agent, AgentId, AgentStatus, Amount, Company, DEFAULT_POOL, Goal, GoalId, GoalStatus, Issue, IssueId,
    LibrarySkill, PauseReason, Permissions, Policy, Price, Project, ProjectId, RoutineStatus, RoutineTrigger,
    RuntimeConfig, SKILL_FILE, Secret, Skill, SkillId, goals, view,
};
use serde_json::{Value, json};

use crate::files::{COMPANY, EXTENSION};
use crate::format::{
    AgentDetails, Extension, GoalDetails, ProjectDetails, RoutineDetails, TaskDetails, WorkspaceDetails,
};
use crate::skill::packaged_text;
use crate::{Choices, Export, File, Files, Include, Package, Report, adapter, credentials, yaml};

/// Short enough for a folder's name in any script.
const MAX_SLUG_CHARS: usize = 50;

/// A path and its content.
type SkillFile = (String, Vec<u8>);

/// What is exported. Each list is oldest first, and empty if it was not asked for.
pub struct Records {
    pub company: Company,
    pub policies: Vec<Policy>,
    pub prices: Vec<Price>,
    pub goals: Vec<Goal>,
    pub agents: Vec<Agent>,
    /// Each skill, after its files.
    pub library: Vec<(Vec<SkillFile>, LibrarySkill)>,
    pub secrets: Vec<Secret>,
    pub projects: Vec<Project>,
    pub tasks: Vec<Issue>,
    /// Each `(blocked, blocker)`.
    pub blockers: Vec<(IssueId, IssueId)>,
    pub routines: Vec<Setup>,
}

/// A folder's name for each record, no two alike.
struct Slugs<Id> {
    slugs: HashMap<Id, String>,
    taken: HashSet<String>,
}

impl<Id: Eq + Hash + Clone> Slugs<Id> {
    fn new<'a>(named: impl IntoIterator<Item = (Id, &'a str)>) -> Self {
        Self::besides(HashSet::new(), named)
    }

    fn besides<'a>(taken: HashSet<String>, named: impl IntoIterator<Item = (Id, &'a str)>) -> Self {
        let mut all = Self { slugs: HashMap::new(), taken };
        for (id, name) in named {
            if !all.slugs.contains_key(&id) {
                let stem = url_key(&name.chars().take(MAX_SLUG_CHARS).collect::<String>());
                let mut choices =
                    [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
                all.slugs.insert(
                    id,
                    choices.find(|slug| slug != "none" && all.taken.insert(slug.clone())).unwrap_or_default(),
                );
            }
        }
        all
    }

    /// None for a record that is not exported.
    fn of(&self, id: impl Into<Option<Id>>) -> Option<String> {
        self.slugs.get(&id.into()?).cloned()
    }
}

struct Writing<'a> {
    records: &'a Records,
    agents: Slugs<AgentId>,
    goals: Slugs<GoalId>,
    projects: Slugs<ProjectId>,
    tasks: Slugs<IssueId>,
    files: Files,
    report: Report,
}

impl Records {
    /// What an export leaves out, or cannot judge.
    pub fn warnings(self) -> Vec<String> {
        self.export(Include::default()).warnings
    }

    /// Takes out what must not travel, and tells of what an import will not bring back.
    fn vet(&mut self) -> Report {
        let mut report = Report::default();
        for hire in self.agents.extract_if(.., |agent| agent.status == AgentStatus::PendingApproval) {
            report.warn("These hires have not been approved, and are left out", hire.name);
        }
        for agent in &mut self.agents {
            if agent.status == AgentStatus::Paused && agent.pause_reason != Some(PauseReason::Import) {
                report.warn(
                    "These are paused here, but resuming an import resumes them with the rest",
                    &agent.name,
                );
            }
            let mut metadata = json!(agent.metadata);
            if credentials::strip(&mut metadata) {
                agent.metadata = metadata.as_object().cloned();
                report.warn("A credential is left out of the metadata of these", &agent.name);
            }
        }
        for (_, skill) in &mut self.library {
            skill
                .source
                .iter_mut()
                .for_each(|source| source.url = credentials::without_credentials(&source.url));
        }
        for project in &mut self.projects {
            let Some(address) = project.workspace.as_mut().and_then(|workspace| workspace.repo_url.as_mut())
            else {
                continue;
            };
            let plain = credentials::without_credentials(address);
            if std::mem::replace(address, plain) != *address {
                report.warn("A credential is left out of the address of these", &project.name);
            }
        }
        self.routines.retain(|setup| setup.routine.status != RoutineStatus::Archived);
        for Setup { routine, .. } in &mut self.routines {
            for variable in &mut routine.variables {
                let name = &variable.name;
                let is_secret = |value: &mut Value| {
                    value.as_str().is_some_and(|text| credentials::looks_secret(name, text))
                };
                if variable.default_value.take_if(is_secret).is_some() {
                    report.warn(
                        format!(
                            "The default of `{name}` looks like a credential, so these go without it, paused"
                        ),
                        &routine.title,
                    );
                    // An active schedule is refused while a variable lacks its value.
                    routine.status = RoutineStatus::Paused;
                }
            }
        }
        let planned =
            |goal: &&Goal| goal.status == GoalStatus::Active && self.company.require_strategy_approval;
        for goal in self.goals.iter().filter(planned) {
            report.warn(
                "Strategies stay behind, so after an import these goals need one approved again",
                &goal.title,
            );
        }
        report
    }

    pub fn export(mut self, include: Include) -> Export {
        let report = self.vet();
        let briefs: Vec<_> = self.agents.iter().map(Agent::brief).collect();
        let leader = goals::ceo(&briefs).filter(|ceo| !goals::is_ceo_role(&ceo.role)).map(|ceo| ceo.id);
        let mut writing = Writing {
            records: &self,
            agents: Slugs::new(self.agents.iter().map(|agent| (agent.id, agent.name.as_str()))),
            goals: Slugs::new(self.goals.iter().map(|goal| (goal.id, goal.title.as_str()))),
            projects: Slugs::new(self.projects.iter().map(|project| (project.id, project.name.as_str()))),
            tasks: Slugs::new(self.tasks.iter().map(|task| (task.id, task.identifier.as_str()))),
            files: Files::new(),
            report,
        };
        let extension = Extension {
            ceo: writing.agents.of(leader),
            agents: Some(writing.agents(include.skills)),
            projects: Some(writing.projects()),
            tasks: Some(writing.tasks(include.company)),
            routines: Some(writing.routines()),
            ..writing.company(include.company)
        };
        writing.files.insert(EXTENSION.to_owned(), File::Text(yaml::write(&extension)));
        let Writing { files, report, .. } = writing;
        Export {
            root_path: url_key(&self.company.name),
            manifest: Package::read(&files, &Choices::default()).manifest(include),
            files,
            warnings: report.warnings(),
            paperclip_extension_path: EXTENSION.to_owned(),
        }
    }
}

/// Those fields of a record that the format has a key of the same name for.
fn alike<T: serde::de::DeserializeOwned>(record: &impl serde::Serialize) -> Option<T> {
    serde_json::from_value(json!(record)).ok()
}

impl Writing<'_> {
    fn add(&mut self, path: String, front: Value, body: Option<&str>) {
        self.files.insert(path, File::Text(yaml::markdown(&front, body)));
    }

    fn company(&mut self, with_settings: bool) -> Extension {
        let Records { company, goals, policies, prices, .. } = self.records;
        let (titles, description) =
            (goals.iter().map(|goal| &goal.title).collect::<Vec<_>>(), company.description.as_deref());
        let summary = description.and_then(|text| text.split("\n\n").next());
        let front = json!({
            "schema": "agentcompanies/v1",
            "name": company.name,
            "slug": url_key(&company.name),
            "description": summary,
            "license": company.license,
            "goals": titles,
        });
        self.add(COMPANY.to_owned(), front, description);
        let goal = |goal: &Goal| GoalDetails {
            slug: self.goals.of(goal.id),
            title: goal.title.clone(),
            description: goal.description.clone(),
            level: Some(goal.level),
            status: Some(goal.status),
            parent: self.goals.of(goal.parent_id),
            owner: self.agents.of(goal.owner_agent_id),
        };
        Extension {
            schema: Some("paperclip/v1".to_owned()),
            company: alike(company).filter(|_| with_settings),
            goals: Some(goals.iter().map(goal).collect()),
            policies: alike(policies),
            prices: alike(&prices.iter().map(view::PriceView::from).collect::<Vec<_>>()),
            ..Extension::default()
        }
    }

    fn library(&mut self) -> Slugs<SkillId> {
        let folders =
            Slugs::new(self.records.library.iter().map(|(_, skill)| (skill.id, skill.slug.as_str())));
        for (files, skill) in &self.records.library {
            let folder = folders.of(skill.id).unwrap_or_default();
            for (path, bytes) in files {
                let text = (path == SKILL_FILE).then(|| File::Text(packaged_text(skill, &folder, bytes)));
                self.files
                    .insert(format!("skills/{folder}/{path}"), text.unwrap_or_else(|| bytes.clone().into()));
            }
        }
        folders
    }

    fn agents(&mut self, with_skills: bool) -> BTreeMap<String, AgentDetails> {
        let Records { agents, secrets, .. } = self.records;
        let library = self.library();
        let inline = agents
            .iter()
            .flat_map(|agent| &agent.skills)
            .filter(|skill| with_skills && skill.library_id.is_none());
        let inline = Slugs::besides(library.taken.clone(), inline.map(|skill| (skill, skill.name.as_str())));
        for (Skill { name, description, instructions, .. }, folder) in &inline.slugs {
            let front = json!({"name": name, "description": description});
            self.add(format!("skills/{folder}/{SKILL_FILE}"), front, instructions.as_deref());
        }
        let mut all = BTreeMap::new();
        for agent in agents {
            let slug = self.agents.of(agent.id).unwrap_or_default();
            let own: Vec<_> = agent
                .skills
                .iter()
                .filter_map(|skill| library.of(skill.library_id).or(inline.of(skill)))
                .collect();
            let front = json!({"name": agent.name, "title": agent.title, "reportsTo": self.agents.of(agent.reports_to), "skills": own});
            self.add(format!("agents/{slug}/AGENTS.md"), front, agent.instructions.as_deref());

            let (adapter, inputs) = adapter::export(agent, secrets, &mut self.report);
            let cap = |cap: Amount| Some(cap).filter(|cap| cap.0 > 0);
            let details = AgentDetails {
                role: Some(agent.role.clone()),
                icon: agent.icon.clone(),
                capabilities: agent.capabilities.clone(),
                adapter: Some(adapter),
                inputs: Some(inputs).filter(|inputs| !inputs.env.is_empty()),
                runtime: Some(agent.runtime_config).filter(|runtime| *runtime != RuntimeConfig::default()),
                pool: Some(agent.pool.clone()).filter(|pool| pool != DEFAULT_POOL),
                permissions: Some(agent.permissions)
                    .filter(|permissions| *permissions != Permissions::default()),
                budget_monthly_cents: cap(agent.budget_monthly_cents),
                budget_monthly_tokens: cap(agent.budget_monthly_tokens),
                team_budget_monthly_cents: cap(agent.team_budget_monthly_cents),
                metadata: agent.metadata.clone(),
            };
            all.insert(slug, details);
        }
        all
    }

    fn projects(&mut self) -> BTreeMap<String, ProjectDetails> {
        let mut all = BTreeMap::new();
        for project in &self.records.projects {
            let slug = self.projects.of(project.id).unwrap_or_default();
            let front = json!({"name": project.name, "owner": self.agents.of(project.lead_agent_id)});
            self.add(format!("projects/{slug}/PROJECT.md"), front, project.description.as_deref());
            let workspace = project.workspace.clone().map(|workspace| {
                (slug.clone(), WorkspaceDetails { is_primary: true, ..alike(&workspace).unwrap_or_default() })
            });
            let goals = project.goal_ids.iter().filter_map(|&goal| self.goals.of(goal)).collect();
            all.insert(
                slug,
                ProjectDetails {
                    goals,
                    workspaces: workspace.into_iter().collect(),
                    ..alike(project).unwrap_or_default()
                },
            );
        }
        all
    }

    fn tasks(&mut self, with_goals: bool) -> BTreeMap<String, TaskDetails> {
        let Records { tasks, blockers, .. } = self.records;

        let mut blocked_by: HashMap<_, Vec<_>> = HashMap::new();
        blockers.iter().for_each(|&(blocked, blocker)| {
            blocked_by.entry(blocked).or_default().extend(self.tasks.of(blocker))
        });
        let mut all = BTreeMap::new();
        for task in tasks {
            let slug = self.tasks.of(task.id).unwrap_or_default();
            let (assignee, project) =
                (self.agents.of(task.assignee_agent_id), self.projects.of(task.project_id));
            let front = json!({"name": task.title, "assignee": assignee, "project": project});
            self.add(format!("tasks/{slug}/TASK.md"), front, task.description.as_deref());
            let details = TaskDetails {
                parent: self.tasks.of(task.parent_id),
                blocked_by: blocked_by.remove(&task.id).unwrap_or_default(),
                goal: with_goals.then(|| self.goals.of(task.goal_id).unwrap_or("none".to_owned())),
                ..alike(task).unwrap_or_default()
            };
            all.insert(slug, details);
        }
        all
    }

    fn routines(&mut self) -> BTreeMap<String, RoutineDetails> {
        let routines = &self.records.routines;
        // They share the folder `tasks`.
        let titles = routines.iter().map(|Setup { routine, .. }| (routine.id, routine.title.as_str()));
        let slugs = Slugs::besides(self.tasks.taken.clone(), titles);
        let mut all = BTreeMap::new();
        for Setup { routine, triggers } in routines {
            let slug = slugs.of(routine.id).unwrap_or_default();
            let (assignee, project) =
                (self.agents.of(routine.assignee_agent_id), self.projects.of(routine.project_id));
            let front =
                json!({"name": routine.title, "assignee": assignee, "project": project, "recurring": true});
            self.add(format!("tasks/{slug}/TASK.md"), front, routine.description.as_deref());
            let details = RoutineDetails {
                budget_monthly_cents: Some(routine.budget_monthly_cents).filter(|cap| cap.0 > 0),
                goal: self.goals.of(routine.goal_id),
                parent: self.tasks.of(routine.parent_issue_id),
                triggers: Some(triggers.iter().map(RoutineTrigger::fields).collect()),
                ..alike(routine).unwrap_or_default()
            };
            all.insert(slug, details);
        }
        all
    }
}
