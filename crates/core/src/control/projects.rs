//! Projects: a group of tasks, and the files that they work on.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::agents::url_key;
use super::input::{MAX_NAME, changes, line, nullable, overwrite, web_address};
use super::{
    Action, AgentId, Decided, FollowUp, Goal, GoalId, Landing, Project, ProjectId, ProjectStatus, Reference,
    Refusal, Removal, Secret, Staff, Timestamp, Turn, Workspace, authorize,
};

const MAX_PROJECTS: usize = 1000;
const MAX_GOALS: usize = 100;
const MAX_COMMAND: usize = 10_000;
const LONGEST_CHECK_SEC: u32 = 24 * 3600;

/// `name` is required for a new project.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProjectFields {
    pub name: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    pub status: Option<ProjectStatus>,
    /// Top-level tasks under these goals join the project, unless they name another.
    pub goal_ids: Option<Vec<GoalId>>,
    /// The same as `goalIds` with one goal.
    #[serde(default, deserialize_with = "nullable")]
    pub goal_id: Option<Option<GoalId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub lead_agent_id: Option<Option<AgentId>>,
    /// Such as 2030-01-31.
    #[serde(default, deserialize_with = "nullable")]
    pub target_date: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub color: Option<Option<String>>,
    /// Only the board sets it.
    #[serde(default, deserialize_with = "nullable")]
    pub workspace: Option<Option<Workspace>>,
    #[serde(default, deserialize_with = "nullable")]
    pub archived_at: Option<Option<Timestamp>>,
}

impl ProjectFields {
    /// The edit by which a goal's tasks join a project. At the limit, its oldest goal makes room.
    pub fn also_serving(project: &Project, goal: GoalId) -> Self {
        let mut goals = project.goal_ids.clone();
        goals.sort();
        goals.drain(..(goals.len() + 1).saturating_sub(MAX_GOALS));
        goals.push(goal);
        Self { goal_ids: Some(goals), ..Self::default() }
    }

    /// The goals that it names, each once.
    pub fn goals(&self) -> Decided<Option<Vec<GoalId>>> {
        if self.goal_ids.is_none() && self.goal_id.is_none() {
            return Ok(None);
        }
        let mut goals: Vec<_> =
            self.goal_ids.iter().flatten().copied().chain(self.goal_id.flatten()).collect();
        goals.sort();
        goals.dedup();
        if goals.len() > MAX_GOALS {
            let message = format!("A project serves at most {MAX_GOALS} goals. Split it.");
            return Err(Refusal::invalid("limit_exceeded", message));
        }
        Ok(Some(goals))
    }
}

/// Some of a workspace's settings, for a caller that changes only those. The inner None removes one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorkspaceEdit {
    pub cwd: Option<Option<String>>,
    pub repo_url: Option<Option<String>>,
    pub repo_ref: Option<Option<String>>,
    pub setup_command: Option<Option<String>>,
    pub check_command: Option<Option<String>>,
    pub check_timeout_sec: Option<Option<u32>>,
    pub landing: Option<Option<Landing>>,
    pub push_secret: Option<Option<String>>,
    pub forge_url: Option<Option<String>>,
}

impl WorkspaceEdit {
    /// A folder takes the place of a repository, and a repository that of a folder.
    pub fn applied_to(self, before: Option<Workspace>) -> Workspace {
        let mut workspace = before.unwrap_or_default();
        if matches!(self.cwd, Some(Some(_))) || matches!(self.repo_url, Some(Some(_))) {
            (workspace.cwd, workspace.repo_url) = (None, None);
        }
        let edit = self;
        overwrite!(
            workspace,
            edit,
            cwd,
            repo_url,
            repo_ref,
            setup_command,
            check_command,
            check_timeout_sec,
            landing,
            push_secret,
            forge_url
        );
        workspace
    }
}

#[derive(Debug, Clone)]
pub struct ProjectFacts {
    /// All of the company's.
    pub projects: Vec<Project>,
    /// The goals and the lead that the input names.
    pub goals: Vec<Goal>,
    pub staff: Staff,
}

pub fn create(turn: &mut Turn, facts: &ProjectFacts, fields: ProjectFields) -> Decided<ProjectId> {
    authorize(&turn.actor, Action::CreateProject)?;
    if facts.projects.len() >= MAX_PROJECTS {
        let message = format!("A company has at most {MAX_PROJECTS} projects. Delete one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let blank = Project {
        id: turn.new_id(),
        company_id: turn.company.id,
        name: String::new(),
        url_key: String::new(),
        description: None,
        status: ProjectStatus::default(),
        goal_ids: Vec::new(),
        lead_agent_id: None,
        target_date: None,
        color: None,
        workspace: None,
        archived_at: None,
        created_at: turn.now,
        updated_at: turn.now,
    };
    let project = edited(turn, &blank, facts, fields)?;
    turn.log("project.created", project.id, json!({"name": project.name}));
    turn.insert(project);
    Ok(blank.id)
}

pub fn update(turn: &mut Turn, before: &Project, facts: &ProjectFacts, fields: ProjectFields) -> Decided<()> {
    if !turn.actor.may_or_is(Action::ChangeProject, before.lead_agent_id) {
        return Err(Refusal::forbidden("Only its lead or the board may change a project. Ask one of them."));
    }
    let project = edited(turn, before, facts, fields)?;
    let mut changes = changes(before, &project);
    if let Some(workspace) = changes.get_mut("workspace") {
        *workspace = json!({});
    }
    turn.log("project.updated", project.id, json!({"name": project.name, "changes": changes}));
    if project.workspace != before.workspace {
        turn.then(FollowUp::SettleWorkIn(project.id));
    }
    turn.update(project);
    Ok(())
}

/// Its tasks stay, and so do their branches.
pub fn delete(turn: &mut Turn, project: &Project) -> Decided<()> {
    authorize(&turn.actor, Action::DeleteProject)?;
    turn.log("project.deleted", project.id, json!({"name": project.name}));
    // Without its workspace, no task goes on waiting for a check or a landing.
    turn.update(Project { workspace: None, ..project.clone() });
    turn.then(FollowUp::SettleWorkIn(project.id));
    turn.then(FollowUp::Erase(Removal::Project(project.id)));
    Ok(())
}

fn edited(turn: &Turn, before: &Project, facts: &ProjectFacts, fields: ProjectFields) -> Decided<Project> {
    let mut project = Project { updated_at: turn.now, ..before.clone() };
    if let Some(goals) = fields.goals()? {
        if facts.goals.iter().filter(|goal| goal.company_id == project.company_id).count() < goals.len() {
            return Err(Refusal::unknown("goalIds", "goal"));
        }
        project.goal_ids = goals;
    }
    if fields.lead_agent_id.flatten().is_some_and(|lead| facts.staff.get(lead).is_none()) {
        return Err(Refusal::unknown("leadAgentId", "agent"));
    }
    if let Some(workspace) = fields.workspace {
        authorize(&turn.actor, Action::SetWorkspace)?;
        project.workspace = workspace.map(checked_workspace).transpose()?.flatten();
    }
    overwrite!(project, fields, name, description, status, lead_agent_id, target_date, color, archived_at);
    if project.target_date.as_ref().is_some_and(|date| date.parse::<chrono::NaiveDate>().is_err()) {
        return Err(Refusal::field("targetDate", "must be a date such as 2030-01-31."));
    }
    project.color = project.color.map(|color| line("color", &color, MAX_NAME)).transpose()?;
    project.name = line("name", &project.name, MAX_NAME)?;
    project.url_key = url_key(&project.name);
    if facts.projects.iter().any(|other| other.url_key == project.url_key && other.id != project.id) {
        let message = format!("A project is already called {}. Choose another name.", project.name);
        return Err(Refusal::conflict("name_taken", message));
    }
    Ok(project)
}

/// None if it names nothing.
fn checked_workspace(given: Workspace) -> Decided<Option<Workspace>> {
    let trimmed =
        |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    // A shell takes the CR of a form's line break for part of the command.
    let command =
        |field, text| trimmed(text).map(|text| line(field, &text.replace("\r\n", "\n"), MAX_COMMAND));
    let workspace = Workspace {
        cwd: trimmed(given.cwd),
        repo_url: trimmed(given.repo_url),
        repo_ref: trimmed(given.repo_ref),
        setup_command: command("workspace.setupCommand", given.setup_command).transpose()?,
        check_command: command("workspace.checkCommand", given.check_command).transpose()?,
        push_secret: trimmed(given.push_secret),
        forge_url: trimmed(given.forge_url).map(|url| web_address("workspace.forgeUrl", &url)).transpose()?,
        landing: given.landing.filter(|&landing| landing != Landing::default()),
        check_timeout_sec: given.check_timeout_sec,
    };
    let like_a_flag = |text: &Option<String>| text.as_ref().is_some_and(|text| text.starts_with('-'));
    let by_pull_request = workspace.landing() == Landing::PullRequest;
    let (field, problem) = match (&workspace.cwd, &workspace.repo_url) {
        _ if workspace == Workspace::default() => return Ok(None),
        (None, None) | (Some(_), Some(_)) => ("workspace", "needs either a `cwd` or a `repoUrl`. Give one."),
        (Some(_), _) if by_pull_request => (
            "workspace.landing",
            "can be `pull_request` only with a `repoUrl`. Give that in the place of `cwd`.",
        ),
        _ if by_pull_request && workspace.push_secret.is_none() => {
            ("workspace.pushSecret", "is required for pull requests. Name the secret that holds a token.")
        }
        _ if workspace.check_timeout_sec.is_some_and(|limit| !(1..=LONGEST_CHECK_SEC).contains(&limit)) => {
            ("workspace.checkTimeoutSec", "must be from 1 to 86400.")
        }
        (Some(cwd), _) if !cwd.starts_with('/') => {
            ("workspace.cwd", "must be the full path of a folder on the worker, starting with `/`.")
        }
        _ if like_a_flag(&workspace.repo_url) => ("workspace.repoUrl", "must not start with `-`."),
        _ if like_a_flag(&workspace.repo_ref) => ("workspace.repoRef", "must not start with `-`."),
        _ => return Ok(Some(workspace)),
    };
    Err(Refusal::field(field, problem))
}

pub fn find<'a>(projects: &'a [Project], named: &Reference<ProjectId>) -> Option<&'a Project> {
    projects.iter().find(|project| match named {
        Reference::Id(id) => project.id == *id,
        Reference::Name(name) => project.url_key == url_key(name),
    })
}

/// The project that a goal's top-level tasks join: the only open one that serves it.
pub(super) fn of_goal(projects: &[Project], goal: GoalId) -> Option<ProjectId> {
    let mut serving = projects.iter().filter(|project| project.is_open() && project.goal_ids.contains(&goal));
    serving.next().filter(|_| serving.next().is_none()).map(|project| project.id)
}

/// The project that new work joins on the pages, in the CLI and by the tools, unless it names one.
pub fn only<'a>(projects: impl IntoIterator<Item = &'a Project>) -> Option<&'a Project> {
    let mut open = projects.into_iter().filter(|project| project.is_open());
    open.next().filter(|_| open.next().is_none())
}

/// With a secret that signs in to a project's repository, an agent could push past every check and review.
pub fn check_is_no_push_secret(projects: &[Project], secret: &Secret) -> Decided<()> {
    let mut named = projects.iter().filter_map(|project| project.workspace.as_ref()?.push_secret.as_ref());
    if named.any(|name| *name == secret.name) {
        return Err(Refusal::forbidden(format_args!(
            "The secret `{}` is a project's `pushSecret`, which no agent gets. Give the agent another.",
            secret.name
        )));
    }
    Ok(())
}
