//! `paperclip project`

use std::path::PathBuf;

use anyhow::Result;
use paperclip_core::control::*;
use serde_json::json;

use crate::input::{self, given};
use crate::session::Session;
use crate::terminal::table;
use crate::wording::*;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the projects
    #[command(visible_alias = "ls")]
    List,
    /// Create a project. With a folder or a repository, each of its tasks gets a worktree and a branch
    Create {
        name: String,
        /// More about it; - reads standard input
        #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
        description: Option<String>,
        /// A git repository's folder on the worker
        #[arg(long, value_name = "DIR", group = "files")]
        folder: Option<PathBuf>,
        /// A repository to clone
        #[arg(long, value_name = "URL", group = "files")]
        repo: Option<String>,
        /// What each task's branch starts from [default: HEAD]
        #[arg(long = "ref", value_name = "REF", requires = "files")]
        start: Option<String>,
        /// The goal that it serves
        #[arg(long)]
        goal: Option<String>,
    },
    /// Delete a project. Its tasks and their branches stay
    Delete {
        /// Its name or id
        project: String,
    },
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
            Self::Create { name, description, folder, repo, start, goal } => {
                // The worker has a working folder of its own.
                let cwd = folder
                    .map(std::path::absolute)
                    .transpose()?
                    .map(|folder| folder.to_string_lossy().into_owned());
                let workspace = Some(Workspace { cwd, repo_url: repo, repo_ref: start })
                    .filter(|files| *files != Workspace::default());
                let goal = session.goal_id(goal.as_deref())?;
                let fields =
                    json!({"name": name, "description": description, "workspace": workspace, "goalId": goal});
                let project = session.post::<Project>(&session.at("projects")?, given(fields))?;
                session.done(&project, |project| format!("Created the project {}.", project.name))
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
