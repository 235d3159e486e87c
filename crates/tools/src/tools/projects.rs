//! The board's tools for projects, and for landing their work.

use paperclip_core::control::projects::{ProjectFields, WorkspaceEdit};
use paperclip_core::control::{Issue, Landing, Reference, Refusal, Stage, Workspace};

use super::prelude::*;

/// Create a project. With a folder or a repository, each of its tasks gets its files, on a branch of its own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateProject {
    name: String,
    description: Option<String>,
    /// The full path of a folder on the worker.
    folder: Option<String>,
    /// A git repository to clone instead.
    repo_url: Option<String>,
    /// A shell command that finished work must pass.
    check_command: Option<String>,
    /// The title of a goal whose tasks join the project.
    goal: Option<String>,
}

pub(crate) fn create_project(
    writer: &mut Writer,
    company: &NamedCompany,
    input: CreateProject,
) -> Result<String> {
    let CreateProject { name, description, folder, repo_url, check_command, goal } = input;
    let fields = ProjectFields {
        name: Some(name),
        description: Some(description),
        workspace: Some(Some(Workspace { cwd: folder, repo_url, check_command, ..Workspace::default() })),
        goal_id: Some(goal.map(|goal| company.goal(writer, Some(&goal))).transpose()?),
        ..ProjectFields::default()
    };
    let project = company.id(writer).and_then(|id| writer.create_project(id, fields))?.project;
    Ok(format!("Created the project {}.", project.name.quoted()))
}

/// Change a project. What you leave out stays as it is, and `none` removes a setting.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UpdateProject {
    /// Its name. By default the company's only one.
    project: Option<String>,
    name: Option<String>,
    description: Option<String>,
    /// The full path of a folder on the worker.
    folder: Option<String>,
    /// A git repository to clone instead.
    repo_url: Option<String>,
    /// The branch that work starts from, and lands on.
    repo_ref: Option<String>,
    /// A shell command that installs dependencies.
    setup_command: Option<String>,
    /// A shell command that finished work must pass.
    check_command: Option<String>,
    /// With `ask`, finished work waits for `land_task`.
    #[schemars(with = "Option<String>", extend("enum" = ["ask", "auto", "pull_request"]))]
    landing: Option<Landing>,
    /// The name of the company's secret that signs in to the repository.
    push_secret: Option<String>,
    /// The title of a further goal whose tasks join the project.
    goal: Option<String>,
}

pub(crate) fn update_project(
    writer: &mut Writer,
    company: &NamedCompany,
    input: UpdateProject,
) -> Result<String> {
    let id = company.project(writer, input.project.as_deref())?;
    let id = id
        .ok_or_else(|| Refusal::field("project", "is required, unless the company has just one. Name it."))?;
    let changed = |given: Option<String>| given.map(|text| Some(text).filter(|text| !lookup::is_none(text)));
    let edit = WorkspaceEdit {
        cwd: changed(input.folder),
        repo_url: changed(input.repo_url),
        repo_ref: changed(input.repo_ref),
        setup_command: changed(input.setup_command),
        check_command: changed(input.check_command),
        push_secret: changed(input.push_secret),
        landing: input.landing.map(Some),
        ..WorkspaceEdit::default()
    };
    let fields = ProjectFields {
        name: input.name,
        description: changed(input.description),
        workspace: Some(Some(edit.applied_to(writer.project(id)?.project.workspace))),
        ..ProjectFields::default()
    };
    if let Some(goal) = input.goal.map(|goal| company.goal(writer, Some(&goal))).transpose()? {
        writer.serve_goal(id, goal)?;
    }
    let project = writer.update_project(id, fields)?.project;
    Ok(format!("Updated {}", crate::work::project(writer, project)?))
}

/// Put a finished top-level task's work on the project's main branch, as one checked commit. Read `get_changes` first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LandTask {
    /// An identifier such as ACM-3.
    task: String,
}

pub(crate) fn land_task(writer: &mut Writer, _: &NamedCompany, input: LandTask) -> Result<String> {
    let task = Reference::Id(lookup::task_id(writer, Some(&input.task))?);
    let Issue { identifier, stage, .. } = writer.land(&task)?.row.issue;
    Ok(match stage {
        Some(Stage::Landed) => format!("{identifier} has landed."),
        Some(Stage::PullRequest) => format!("{identifier} lands when its pull request is merged."),
        _ => format!("{identifier} is in the queue to land. `get_task` says how far it has come."),
    })
}
