//! A package's goals, projects and tasks.

use std::collections::HashMap;

use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::{GoalLevel, GoalStatus, IssueStatus, Workspace};

use super::agents::by_slug;
use super::documents::Documents;
use super::routines::{recurs, routine};
use crate::files::{COMPANY, EXTENSION};
use crate::format::{GoalDetails, ProjectDetails, WorkspaceDetails};
use crate::links::{Index, Mention, top_down};
use crate::{GoalPart, Package, Part, ProjectPart, Report, TaskPart};

pub(super) fn in_extension(named: Option<&String>) -> Option<Mention> {
    named.map(|named| Mention::within(EXTENSION, named))
}

fn workspace(slug: &str, details: &ProjectDetails, report: &mut Report) -> Option<Workspace> {
    if details.workspaces.len() > 1 {
        report.warn("A project has one workspace here, so these keep only their primary one", slug);
    }
    let kept = details.workspaces.values().min_by_key(|workspace| !workspace.is_primary)?.clone();
    let cwd = kept.cwd.filter(|_| kept.repo_url.is_none());
    if let Some(place) = cwd.as_ref().or(kept.repo_url.as_ref()) {
        report.warn(format!("Agents will be given the files of {place}"), slug);
    }
    for command in kept.setup_command.iter().chain(&kept.check_command) {
        report.warn(format!("Workers will run `{command}` on a project's files"), slug);
    }
    // A package chooses neither that work lands unasked, nor where a secret is sent.
    let WorkspaceDetails { repo_url, repo_ref, setup_command, check_command, check_timeout_sec, .. } = kept;
    Some(Workspace {
        cwd,
        repo_url,
        repo_ref,
        setup_command,
        check_command,
        check_timeout_sec,
        ..Workspace::default()
    })
}

/// So that `acm-2` comes before `acm-10`.
fn by_number(slug: &str) -> (String, Option<u64>) {
    let stem = slug.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.to_owned(), slug[stem.len()..].parse().ok())
}

impl Package {
    pub(super) fn read_work(&mut self, documents: &mut Documents, titles: Vec<String>, agents: &Index) {
        let goals = self.read_goals(documents.extension.goals.take().unwrap_or_default(), titles, agents);
        let projects = self.read_projects(documents, agents, &goals);
        self.read_tasks(documents, agents, &goals, &projects);
    }

    fn read_goals(&mut self, mut goals: Vec<GoalDetails>, titles: Vec<String>, agents: &Index) -> Index {
        let (report, file) = (&mut self.report, if goals.is_empty() { COMPANY } else { EXTENSION });
        for title in titles.into_iter().filter(|_| file == COMPANY).map(|title| title.trim().to_owned()) {
            // Each active goal has the CEO plan, hire and spend.
            let status = if goals.is_empty() { GoalStatus::Active } else { GoalStatus::Planned };
            if status == GoalStatus::Planned {
                report.warn(
                    "Only the first goal is active. These are planned, until you activate them",
                    format!("{title:?}"),
                );
            }
            goals.push(GoalDetails {
                title,
                level: Some(GoalLevel::Company),
                status: Some(status),
                ..GoalDetails::default()
            });
        }
        let mut index = Index::of("goal");
        let slugs: Vec<_> = goals
            .iter()
            .zip(1..)
            .map(|(goal, number)| goal.slug.clone().unwrap_or(format!("goal-{number}")))
            .collect();
        slugs.iter().for_each(|slug| index.add(slug, [], report));
        for (goal, slug) in goals.into_iter().zip(slugs) {
            let above = index.resolve(in_extension(goal.parent.as_ref()), report);
            let owner = agents.resolve(in_extension(goal.owner.as_ref()), report);
            let GoalDetails { title, description, level, status, .. } = goal;
            let fields = GoalFields {
                title: Some(title.clone()),
                description: Some(description),
                level,
                status,
                ..GoalFields::default()
            };
            self.goals.push(Part {
                slug,
                name: title,
                file: file.to_owned(),
                above,
                own: GoalPart { fields, owner },
            });
        }
        self.goals = top_down(std::mem::take(&mut self.goals), &HashMap::new(), report);
        index
    }

    fn read_projects(&mut self, documents: &mut Documents, agents: &Index, goals: &Index) -> Index {
        let (report, mut index) = (&mut self.report, Index::of("project"));
        documents.projects.iter().for_each(|(slug, document)| index.add(slug, document.name(), report));
        let mut details = by_slug(documents.extension.projects.take(), &index, report);
        for (slug, document) in &documents.projects {
            let (details, name) = (
                details.remove(slug).unwrap_or_default(),
                document.name().map_or(slug.clone(), |name| name.text),
            );
            let lead = Mention::at(&document.file, document.front.owner.as_ref())
                .or(in_extension(details.lead_agent_slug.as_ref()));
            let own = ProjectPart {
                lead: agents.resolve(lead, report),
                goals: details
                    .goals
                    .iter()
                    .filter_map(|goal| goals.resolve(in_extension(Some(goal)), report))
                    .collect(),
                fields: ProjectFields {
                    name: Some(name.clone()),
                    description: Some(document.description()),
                    workspace: Some(workspace(slug, &details, report)),
                    status: details.status,
                    target_date: Some(details.target_date),
                    color: Some(details.color),
                    archived_at: Some(details.archived_at),
                    ..ProjectFields::default()
                },
            };
            self.projects.push(Part {
                slug: slug.clone(),
                name,
                file: document.file.clone(),
                above: None,
                own,
            });
        }
        index
    }

    fn read_tasks(&mut self, documents: &mut Documents, agents: &Index, goals: &Index, projects: &Index) {
        let (report, mut index) = (&mut self.report, Index::of("task"));
        documents.tasks.sort_by_cached_key(|(slug, project, _)| (project.clone(), by_number(slug)));
        for (slug, project, _) in &mut documents.tasks {
            // Two projects may each have a task called `kickoff`.
            if let Some(project) = project.as_ref().filter(|_| index.find(slug).is_some()) {
                *slug = format!("{project}-{slug}");
            }
            index.add(slug, [], report);
        }
        let mut details = by_slug(documents.extension.tasks.take(), &index, report);
        let mut routines = by_slug(documents.extension.routines.take(), &index, report);
        for (slug, folder, document) in &documents.tasks {
            let (details, file) = (details.remove(slug).unwrap_or_default(), &document.file);
            let name = document
                .name()
                .map(|name| name.text)
                .or(document.front.title.clone())
                .unwrap_or(slug.clone());
            let project = Mention::at(file, document.front.project.as_ref())
                .or(folder.as_ref().map(|folder| Mention::within(file, folder)));
            // The run or the request that such a status stood for is not in the package.
            let underway = matches!(
                details.status,
                Some(IssueStatus::InProgress | IssueStatus::InReview | IssueStatus::Blocked)
            );
            if underway {
                report.warn("These tasks were under way, and start again from `todo`", slug);
            }
            let own = TaskPart {
                assignee: agents.resolve(Mention::at(file, document.front.assignee.as_ref()), report),
                project: projects.resolve(project, report),
                goal: details.goal.as_ref().map(|goal| {
                    goals.resolve(in_extension(Some(goal).filter(|goal| *goal != "none")), report)
                }),
                blockers: details
                    .blocked_by
                    .iter()
                    .filter_map(|task| index.resolve(in_extension(Some(task)), report))
                    .collect(),
                fields: IssueFields {
                    title: Some(name.clone()),
                    description: Some(document.description()),
                    status: if underway { Some(IssueStatus::Todo) } else { details.status },
                    priority: details.priority,
                    result: Some(details.result),
                    estimate_cents: Some(details.estimate_cents),
                    billing_code: Some(details.billing_code),
                    ..IssueFields::default()
                },
            };
            let above = index.resolve(in_extension(details.parent.as_ref()), report);
            let task = Part { slug: slug.clone(), name, file: file.clone(), above, own };
            match routines.remove(slug).or_else(|| recurs(&document.front).then(Default::default)) {
                Some(details) => {
                    self.routines.push(routine(task, &document.front, details, goals, &index, report))
                }
                None => {
                    if document.front.schedule.is_some() {
                        report.warn(
                            "A `schedule` with no `recurrence` is left out, so these start at once",
                            file,
                        );
                    }
                    self.tasks.push(task);
                }
            }
        }
        self.tasks = top_down(std::mem::take(&mut self.tasks), &HashMap::new(), report);
    }
}
