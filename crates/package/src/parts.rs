//! A package that has been read: the inputs of the ordinary commands, with slugs where ids will be.

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::budgets::NewPrice;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::routines::{RoutineFields, TriggerFields};
use paperclip_core::control::skills::Draft;

use crate::{EnvInput, ManifestSkill, Report};

/// In each list, a part comes after the one that it is beneath.
#[derive(Debug, Default)]
pub struct Package {
    pub company: CompanyFields,
    pub policies: Vec<PolicyFields>,
    pub prices: Vec<NewPrice>,
    pub agents: Vec<Part<AgentPart>>,
    pub goals: Vec<Part<GoalPart>>,
    pub projects: Vec<Part<ProjectPart>>,
    pub tasks: Vec<Part<TaskPart>>,
    /// Here `above` is the task that a routine's tasks are put beneath.
    pub routines: Vec<Part<RoutinePart>>,
    pub skills: Vec<ManifestSkill>,
    /// The same skills, each with its file.
    pub library: Vec<(String, Draft)>,
    pub env_inputs: Vec<EnvInput>,
    pub report: Report,
}

#[derive(Debug, Clone)]
pub struct Part<T> {
    pub slug: String,
    pub name: String,
    pub file: String,
    /// The slug of its manager or its parent.
    pub above: Option<String>,
    pub own: T,
}

#[derive(Debug, Clone)]
pub struct AgentPart {
    pub fields: AgentFields,
    /// As the package names them.
    pub skills: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct GoalPart {
    pub fields: GoalFields,
    pub owner: Option<String>,
}

#[derive(Debug, Clone)]
pub struct ProjectPart {
    pub fields: ProjectFields,
    pub lead: Option<String>,
    pub goals: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct TaskPart {
    pub fields: IssueFields,
    pub assignee: Option<String>,
    pub project: Option<String>,
    /// `Some(None)` if it is under no goal.
    pub goal: Option<Option<String>>,
    pub blockers: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct RoutinePart {
    pub fields: RoutineFields,
    pub triggers: Vec<TriggerFields>,
    pub assignee: Option<String>,
    pub project: Option<String>,
    pub goal: Option<String>,
}
