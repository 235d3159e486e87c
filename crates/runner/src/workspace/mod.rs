//! The folder that a run starts in, its task's or else its agent's own, and its bounds there.
//!
//! A task's folder is a clone that borrows its objects, so it can move no branch of the user's, and is made again when
//! in doubt. The truth is the commit that the server has recorded. Every step can be repeated after a crash.

mod attachments;
mod branch;
mod capture;
mod commands;
mod diff;
mod folder;
mod forge;
mod git;
mod landing;
mod merging;
mod packs;
mod reading;
mod repository;
mod screening;
mod site;
mod snapshot;
mod upstream;

use std::path::{Path, PathBuf};
use std::time::Duration;

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::{Files, Surroundings};
use paperclip_sandbox::Grant;
use tokio::time::{Instant, sleep};

use self::attachments::Attachments;
pub(crate) use self::branch::Branch;
pub(crate) use self::commands::check;
use self::folder::Folder;
pub(crate) use self::landing::{follow, land};
pub(crate) use self::reading::{ReadFile, Reading};
pub(crate) use self::site::{Site, read_some};
use crate::confinement::{Confinement, company_folder, make_folders};
use crate::context::Context;
use crate::duty::{Duty, Step};
use crate::environment::Environment;
use crate::shell::Shell;

/// How long to wait for a branch that this one builds on to be saved.
const PATIENCE: Duration = Duration::from_secs(120);
const LOOK_AGAIN: Duration = Duration::from_millis(50);

/// A program's environment is limited, and a conflict's paths are not.
const MAX_NAMED_CONFLICTS: usize = 200;

pub(crate) async fn files_of(context: &Context) -> Step<Option<Files>> {
    if !context.claim.may_have_checkout {
        return Ok(None);
    }
    let deadline = Instant::now() + PATIENCE;
    loop {
        match context.ask(|| context.link.files(context.run)).await? {
            Some(files) if files.checkout.early && Instant::now() < deadline => {
                context.stop.run_until_cancelled(sleep(LOOK_AGAIN)).await.ok_or(Ending::Interrupted)?;
            }
            files => return Ok(files),
        }
    }
}

pub(crate) struct Workspace<'a> {
    pub(crate) cwd: PathBuf,
    pub(crate) confinement: Confinement,
    task: Option<Box<TaskFiles<'a>>>,
    attachments: Option<Box<Attachments<'a>>>,
}

struct TaskFiles<'a> {
    branch: Branch<'a>,
    folder: Folder<'a>,
    setup_failure: Option<String>,
}

impl<'a> TaskFiles<'a> {
    async fn prepare(site: Site<'a>) -> Step<Self> {
        let for_review = site.checkout.for_review;
        let mut branch =
            if for_review { Branch::open(site).await? } else { Branch::up_to_date(site).await? };
        let folder = if for_review {
            branch.copy("review", &branch.state.head).await?
        } else {
            branch.check_out().await?
        };
        let setup_failure = commands::set_up(&branch, &folder).await?;
        if !for_review {
            branch.lend().await?;
        }
        Ok(Self { branch, folder, setup_failure })
    }
}

impl<'a> Workspace<'a> {
    /// Adds where it is to the `environment`. `program` is the file that the run starts.
    pub(crate) async fn open(
        context: &'a Context,
        config: &Program,
        program: &Path,
        environment: &mut Environment,
    ) -> Step<Self> {
        Self::with(files_of(context).await?, context, config, program, environment).await
    }

    /// With no `files`, it is the agent's own folder.
    pub(crate) async fn with(
        files: Option<Files>,
        context: &'a Context,
        config: &Program,
        program: &Path,
        environment: &mut Environment,
    ) -> Step<Self> {
        let guarded = Confinement::guarded(context, config).await?;
        if let Some(cause) = guarded.why_hidden(program) {
            return Err(Ending::Failed(cause));
        }
        let with_users_home = environment.clone();
        let mut confinement = guarded.narrowed(context, config, program, environment).await?;
        if confinement.home.is_some() {
            // Git's settings are in the user's home.
            git::sign_commits(context, environment);
        }
        let Some(files) = files else {
            let cwd = own_folder(context, config, &confinement).await?;
            confinement.grant([Grant::write(&cwd)]);
            environment.insert("PAPERCLIP_WORKSPACE_CWD".into(), cwd.clone().into());
            let attachments =
                Box::pin(Attachments::open(context, &cwd, false, &mut confinement, environment)).await?;
            return Ok(Self { cwd, confinement, task: None, attachments: attachments.map(Box::new) });
        };

        let preparing = async {
            let site = Site::new(context, files, (with_users_home, guarded), (environment, &mut confinement))
                .await?;
            TaskFiles::prepare(site).await
        };
        // Boxed, so that a run with no project does not carry all this.
        let task = Box::new(context.within(Duration::MAX, Box::pin(preparing)).await?);
        let (TaskFiles { branch, folder, .. }, cwd) = (&*task, task.folder.cwd());
        context.remark(format_args!("Working in {}, on the branch {}.", folder.path.display(), branch.name));
        confinement.grant(folder.grants.clone());
        environment.insert("PAPERCLIP_WORKSPACE_CWD".into(), cwd.clone().into());
        environment.insert("PAPERCLIP_WORKSPACE_BRANCH".into(), branch.name.clone().into());
        if let Some(conflict) = &branch.state.conflict {
            let named = &conflict.paths[..conflict.paths.len().min(MAX_NAMED_CONFLICTS)];
            environment.insert("PAPERCLIP_WORKSPACE_CONFLICTS".into(), named.join("\n").into());
        }
        let opened = Box::pin(Attachments::open(context, &cwd, true, &mut confinement, environment)).await;
        let mut workspace = Self { cwd, confinement, task: Some(task), attachments: None };
        match opened {
            Ok(attachments) => workspace.attachments = attachments.map(Box::new),
            Err(ending) => return Err(workspace.close(Err(ending)).await?),
        }
        Ok(workspace)
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let task = self.task.as_ref();
        Surroundings {
            has_files: true,
            is_confined: self.confinement.home.is_some(),
            branch: task.map(|task| task.branch.name.clone()),
            for_review: task.is_some_and(|task| task.branch.checkout().for_review),
            setup_failure: task.and_then(|task| task.setup_failure.clone()),
            finds_own_skills: false,
            attachments: self.attachments.as_ref().and_then(|attachments| attachments.folder()),
        }
    }

    pub(crate) fn shell<'b>(&'b self, duty: &'b Duty, environment: &'b Environment) -> Shell<'b> {
        Shell { duty, cwd: &self.cwd, environment, bounds: &self.confinement.bounds }
    }

    /// Saves what the agent has left, once its processes have gone. A failure to do so outweighs how they ended.
    pub(crate) async fn close(self, mut ending: Step<Ending>) -> Step<Ending> {
        if let Some(attachments) = self.attachments
            && let Err(Ending::Obstructed(cause) | Ending::Failed(cause)) =
                Box::pin(attachments.close(&self.cwd, &self.confinement)).await
        {
            ending = Err(Ending::Obstructed(format!(
                "The run's files are not attached, and are still in {}. {cause}",
                self.cwd.display()
            )));
        }
        let Some(task) = self.task else { return ending };
        let TaskFiles { mut branch, folder, .. } = *task;
        let (duty, for_review) = (branch.repository.site.duty, branch.checkout().for_review);
        let closing = async { if for_review { folder.remove().await } else { branch.take_back().await } };
        // Without its lease, another run may be in the folder by now. That one, or a job, saves it.
        match duty.lost.run_until_cancelled(Box::pin(closing)).await {
            Some(Err(Ending::Obstructed(cause) | Ending::Failed(cause))) if !for_review => {
                let place = folder.path.display();
                Err(Ending::Obstructed(format!(
                    "The run's files are not saved, and are still in {place}. {cause}"
                )))
            }
            _ => ending,
        }
    }
}

async fn own_folder(context: &Context, config: &Program, confinement: &Confinement) -> Step<PathBuf> {
    let Some(named) = &config.cwd else {
        let own = company_folder(context).join("agents").join(context.owner.agent.to_string());
        return make_folders(context, std::slice::from_ref(&own)).await.map(|()| own);
    };
    let missing = format!("The folder `{named}` does not exist on the worker. Correct `adapterConfig.cwd`.");
    let cwd = std::path::absolute(named).ok().filter(|cwd| cwd.is_dir()).ok_or(Ending::Failed(missing))?;
    confinement.why_hidden(&cwd).map_or(Ok(cwd), |cause| Err(Ending::Failed(cause)))
}
