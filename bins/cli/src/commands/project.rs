//! `paperclip project`

use std::path::PathBuf;

use anyhow::{Result, bail};
use paperclip_core::control::projects::{ProjectFields, WorkspaceEdit};
use paperclip_core::control::{GoalId, Landing, Project, ProjectStatus};

use crate::failure::Failure;
use crate::input;
use crate::session::{Reply, Session};
use crate::terminal::{Sheet, table};
use crate::wording::{line, state};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the projects
    #[command(visible_alias = "ls")]
    List,
    /// Show a project, with how its work is checked and landed
    #[command(alias = "view")]
    Show(Which),
    /// Create a project. With a folder or a repository, each of its tasks gets its files, on a branch of its own
    Create {
        name: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a project. An empty value removes a setting
    Edit {
        #[command(flatten)]
        which: Which,
        /// A new name
        #[arg(long)]
        name: Option<String>,
        /// backlog, planned, in_progress, completed or cancelled
        #[arg(short, long)]
        status: Option<ProjectStatus>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Delete a project. Its tasks and their branches stay
    Delete {
        /// Its name or id
        project: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// Its name or id [default: the only one]
    project: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Fields {
    /// More about it; - reads standard input
    #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
    description: Option<String>,
    /// A goal whose tasks join it
    #[arg(long)]
    goal: Option<String>,
    #[command(flatten)]
    files: Files,
    /// The branch that work starts from, and lands on [default: HEAD]
    #[arg(long = "ref", value_name = "REF")]
    start: Option<String>,
    /// For the setup and the check [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    check_timeout: Option<u32>,
    /// ask, auto or pull_request [default: ask]
    #[arg(long)]
    landing: Option<Landing>,
    /// The company's secret that signs in to the repository
    #[arg(long, value_name = "SECRET")]
    push_secret: Option<String>,
    /// The API for pull requests, if it is not at GitHub or beside a Gitea's repository
    #[arg(long, value_name = "URL")]
    forge_url: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Files {
    /// A folder on the worker, under git or not
    #[arg(long, value_name = "DIR", conflicts_with = "repo")]
    folder: Option<PathBuf>,
    /// A repository to clone
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A shell command that installs dependencies
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A shell command that finished work must pass
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
}

impl Files {
    pub(super) fn edit(self) -> Result<WorkspaceEdit> {
        // The worker has a working folder of its own, and may be on another machine.
        let folder = self
            .folder
            .map(|folder| folder.canonicalize().or_else(|_| std::path::absolute(folder)))
            .transpose()?;
        Ok(WorkspaceEdit {
            cwd: folder.map(|folder| Some(folder.to_string_lossy().into_owned())),
            repo_url: self.repo.map(Some),
            setup_command: self.setup.map(Some),
            check_command: self.check.map(Some),
            ..WorkspaceEdit::default()
        })
    }
}

impl Fields {
    /// `before` is the project as it came, since what is printed has been made harmless.
    fn body(self, session: &Session, before: Option<Project>) -> Result<ProjectFields> {
        let edit = WorkspaceEdit {
            repo_ref: self.start.map(Some),
            check_timeout_sec: self.check_timeout.map(Some),
            landing: self.landing.map(Some),
            push_secret: self.push_secret.map(Some),
            forge_url: self.forge_url.map(Some),
            ..self.files.edit()?
        };
        let goal_ids = session.goal_id(self.goal.as_deref())?.and_then(|goal| match &before {
            Some(project) => ProjectFields::also_serving(project, goal).goal_ids,
            None => Some(vec![goal]),
        });
        let workspace = (edit != WorkspaceEdit::default())
            .then(|| Some(edit.applied_to(before.and_then(|project| project.workspace))));
        Ok(ProjectFields {
            description: self.description.map(Some),
            goal_ids,
            workspace,
            ..ProjectFields::default()
        })
    }
}

impl Which {
    fn find(&self, session: &Session) -> Result<Reply<Project>> {
        let Some(project) = session.project_or_only(self.project.as_deref())? else {
            bail!(Failure::Usage("Name a project. See `paperclip project list`.".into()));
        };
        session.get(&format!("/projects/{}", project.id))
    }
}

pub(super) fn serve(session: &Session, project: &Project, goal: GoalId) -> Result<()> {
    let edit = ProjectFields::also_serving(project, goal);
    session.patch::<Project>(&format!("/projects/{}", project.id), &edit).map(drop)
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List => session.show(&session.all::<Project>(&session.at("projects")?)?, |projects| {
                let rows = projects.iter().map(|project| {
                    let files = project
                        .workspace
                        .as_ref()
                        .and_then(|files| files.cwd.as_deref().or(files.repo_url.as_deref()));
                    [line(&project.name), state(project.status), line(files.unwrap_or_default())]
                });
                let none = "There is no project. Create one with `paperclip project create NAME`.";
                Ok(table(["NAME", "STATUS", "FILES"], rows, none))
            }),
            Self::Show(which) => session.show(&which.find(session)?, |project| Ok(sheet(project))),
            Self::Create { name, fields } => {
                let body = ProjectFields { name: Some(name), ..fields.body(session, None)? };
                let project = session.post::<Project>(&session.at("projects")?, &body)?;
                session.done(&project, |project| format!("Created the project {}.", project.name))
            }
            Self::Edit { which, name, status, fields } => {
                let before: Project = serde_json::from_value(which.find(session)?.json)?;
                let path = format!("/projects/{}", before.id);
                let body = ProjectFields { name, status, ..fields.body(session, Some(before))? };
                session.show(&session.patch(&path, &body)?, |project| Ok(sheet(project)))
            }
            Self::Delete { project } => {
                let project = session.find::<Project>("projects", &project)?;
                let name = line(&project.name);
                session.confirm(&format!("Delete the project {name}?"))?;
                session.done(&session.delete(&format!("/projects/{}", project.id))?, |_| {
                    format!("Deleted {name}.")
                })
            }
        }
    }
}

fn sheet(project: &Project) -> String {
    let mut sheet = Sheet::new(&project.name);
    sheet.field("Status", state(project.status));
    if let Some(workspace) = &project.workspace {
        sheet
            .optional("Folder", workspace.cwd.as_ref())
            .optional("Repository", workspace.repo_url.as_ref())
            .optional("Branch", workspace.repo_ref.as_ref())
            .optional("Setup", workspace.setup_command.as_ref())
            .optional("Check", workspace.check_command.as_ref())
            .field("Landing", workspace.landing())
            .optional("Push secret", workspace.push_secret.as_ref())
            .optional("Forge", workspace.forge_url.as_ref());
    }
    sheet.passage("Description", project.description.as_ref()).text()
}
