//! The folder that a run starts in, its task's worktree or else its agent's own, and its bounds there.

mod files;
mod git;
mod repository;
mod worktree;

use std::path::{Path, PathBuf};

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::Surroundings;
use paperclip_sandbox::Grant;

use self::git::{Git, sign_commits};
use self::worktree::Worktree;
use crate::confinement::{Confinement, company_folder, make_folders};
use crate::context::{Context, Step};
use crate::environment::Environment;

pub(crate) struct Workspace<'a> {
    pub(crate) cwd: PathBuf,
    pub(crate) confinement: Confinement,
    worktree: Option<Worktree<'a>>,
}

impl<'a> Workspace<'a> {
    /// Adds where it is to the `environment`. `program` is the file that the run starts.
    pub(crate) async fn open(
        context: &'a Context,
        config: &Program,
        program: &Path,
        environment: &mut Environment,
    ) -> Step<Self> {
        let (guarded, with_users_home) = (Confinement::guarded(context, config).await?, environment.clone());
        if let Some(cause) = guarded.why_hidden(program) {
            return Err(Ending::Failed(cause));
        }
        let mut confinement = guarded.narrowed(context, config, program, environment).await?;
        if confinement.home.is_some() {
            // Git's settings are in the user's home.
            sign_commits(context, environment);
        }
        let (cwd, worktree) = match (worktree::plan(context).await?, &config.cwd) {
            (Some(checkout), _) => {
                let home = company_folder(context).join("projects").join(checkout.project_id.to_string());
                make_folders(context, std::slice::from_ref(&home)).await?;
                let keeper = Git::new(context, with_users_home, guarded)?;
                if confinement.home.is_some() {
                    confinement.grant(keeper.lend_settings(environment).await);
                }
                let as_agent = Git::new(context, environment.clone(), confinement.clone())?;
                let worktree = Worktree::open(context, &keeper, as_agent, &home, checkout).await?;
                (worktree.cwd.clone(), Some(worktree))
            }
            (None, Some(cwd)) => {
                let found = std::path::absolute(cwd).ok().filter(|cwd| cwd.is_dir());
                let missing =
                    format!("The folder `{cwd}` does not exist on the worker. Correct `adapterConfig.cwd`.");
                let cwd = found.ok_or(Ending::Failed(missing))?;
                confinement.why_hidden(&cwd).map_or(Ok(()), |cause| Err(Ending::Failed(cause)))?;
                (cwd, None)
            }
            (None, None) => {
                let cwd = company_folder(context).join("agents").join(context.claim.run.agent_id.to_string());
                make_folders(context, std::slice::from_ref(&cwd)).await?;
                (cwd, None)
            }
        };
        confinement.grant(worktree.as_ref().map_or_else(|| vec![Grant::write(&cwd)], Worktree::grants));
        let workspace = Self { cwd, confinement, worktree };
        let branch = workspace.surroundings().branch;
        environment.insert("PAPERCLIP_WORKSPACE_CWD".into(), workspace.cwd.clone().into());
        environment.extend(branch.map(|branch| ("PAPERCLIP_WORKSPACE_BRANCH".into(), branch.into())));
        Ok(workspace)
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let of_worktree = self.worktree.as_ref().map(|worktree| worktree.surroundings.clone());
        Surroundings {
            has_files: true,
            is_confined: self.confinement.home.is_some(),
            ..of_worktree.unwrap_or_default()
        }
    }

    /// After the agent's processes have gone.
    pub(crate) async fn close(self) {
        if let Some(worktree) = self.worktree {
            worktree.close().await;
        }
    }
}
