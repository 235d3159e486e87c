//! The folder that a run starts in: its task's worktree, or else its agent's own.

mod files;
mod git;
mod repository;
mod worktree;

use std::path::{Path, PathBuf};

use paperclip_core::control::RunError;
use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_tools::Surroundings;

pub(crate) use self::worktree::Turns;
use self::worktree::Worktree;
use crate::environment::Environment;
use crate::run::{Context, Step, ending_of};

pub(crate) struct Workspace<'a> {
    pub(crate) cwd: PathBuf,
    worktree: Option<Worktree<'a>>,
}

impl<'a> Workspace<'a> {
    /// Adds where it is to the `environment`.
    pub(crate) async fn open(
        context: &'a Context,
        config: &Program,
        environment: &mut Environment,
    ) -> Step<Self> {
        let agent = &context.claim.launch.agent;
        let company =
            || Ok(context.machine.workspaces().map_err(ending_of)?.join(agent.company_id.to_string()));
        let workspace = match (worktree::plan(context).await?, &config.cwd) {
            (Some(checkout), _) => {
                let home = company()?.join("projects").join(checkout.project_id.to_string());
                make_folder(context, &home).await?;
                let worktree = Worktree::open(context, environment.clone(), &home, checkout).await?;
                Self { cwd: worktree.cwd.clone(), worktree: Some(worktree) }
            }
            (None, Some(cwd)) => {
                let found = std::path::absolute(cwd).ok().filter(|cwd| cwd.is_dir());
                let missing =
                    format!("The folder `{cwd}` does not exist on the worker. Correct `adapterConfig.cwd`.");
                Self { cwd: found.ok_or(Ending::Failed(missing))?, worktree: None }
            }
            (None, None) => {
                let cwd = company()?.join("agents").join(agent.id.to_string());
                make_folder(context, &cwd).await?;
                Self { cwd, worktree: None }
            }
        };
        let branch = workspace.surroundings().branch;
        environment.insert("PAPERCLIP_WORKSPACE_CWD".into(), workspace.cwd.clone().into());
        environment.extend(branch.map(|branch| ("PAPERCLIP_WORKSPACE_BRANCH".into(), branch.into())));
        Ok(workspace)
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let own_folder = || Surroundings { has_files: true, ..Surroundings::default() };
        self.worktree.as_ref().map_or_else(own_folder, |worktree| worktree.surroundings.clone())
    }

    /// After the agent's processes have gone.
    pub(crate) async fn close(self) {
        if let Some(worktree) = self.worktree {
            worktree.close().await;
        }
    }
}

async fn make_folder(context: &Context, folder: &Path) -> Step<()> {
    let made = match context.machine.user {
        _ if folder.is_dir() => Ok(()),
        None => std::fs::create_dir_all(folder).map_err(|error| error.to_string()),
        // With the agent's rights, so that no link which it has left can lead the worker astray.
        Some(_) => git::output(context.machine.command("/bin/mkdir").arg("-p").arg(folder)).await.map(drop),
    };
    made.map_err(|cause| {
        let root = context.machine.workspaces().unwrap_or_default();
        let cause = cause.rsplit(": ").next().unwrap_or_default();
        let message = format!(
            "No folder can be made in {}: {cause}. Choose another place with --workspaces.",
            root.display()
        );
        Ending::Unusable(RunError::WorkspaceFailed, message)
    })
}
