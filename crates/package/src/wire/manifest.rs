use paperclip_core::control::{Amount, Object, SkillSource};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::files::COMPANY;
use crate::{Include, InputKind, Package, Requirement};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub schema_version: u32,
    pub includes: Include,
    pub company: ManifestCompany,
    pub goals: Vec<String>,
    pub agents: Vec<ManifestAgent>,
    pub skills: Vec<ManifestSkill>,
    pub projects: Vec<ManifestProject>,
    pub issues: Vec<ManifestTask>,
    #[serde(default)]
    pub routines: Vec<ManifestTask>,
    pub env_inputs: Vec<EnvInput>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestCompany {
    pub path: String,
    pub name: String,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestAgent {
    pub slug: String,
    pub name: String,
    pub path: String,
    pub role: Option<String>,
    pub title: Option<String>,
    pub reports_to_slug: Option<String>,
    pub skills: Vec<String>,
    pub adapter_type: String,
    #[schema(value_type = Object)]
    pub adapter_config: Object,
    pub budget_monthly_cents: Amount,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestSkill {
    pub key: String,
    pub slug: String,
    pub name: String,
    pub path: String,
    /// Where an import fetches it from, if the package has only a link.
    pub source: Option<SkillSource>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestProject {
    pub slug: String,
    pub name: String,
    pub path: String,
    pub owner_agent_slug: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestTask {
    pub slug: String,
    pub title: String,
    pub path: String,
    pub project_slug: Option<String>,
    pub assignee_agent_slug: Option<String>,
}

/// A variable that an agent wants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EnvInput {
    pub key: String,
    pub agent_slug: String,
    pub kind: InputKind,
    pub requirement: Requirement,
    pub description: Option<String>,
}

impl Package {
    pub fn manifest(&self, includes: Include) -> Manifest {
        let (name, description) =
            (self.company.name.clone().unwrap_or_default(), self.company.description.clone().flatten());
        let agents = self.agents.iter().map(|agent| ManifestAgent {
            slug: agent.slug.clone(),
            name: agent.name.clone(),
            path: agent.file.clone(),
            role: agent.own.fields.role.clone(),
            title: agent.own.fields.title.clone().flatten(),
            reports_to_slug: agent.above.clone(),
            skills: agent.own.skills.clone(),
            adapter_type: agent.own.fields.adapter_type.clone().unwrap_or_default(),
            adapter_config: agent.own.fields.adapter_config.clone().unwrap_or_default(),
            budget_monthly_cents: agent.own.fields.budget_monthly_cents.unwrap_or_default(),
        });
        let projects = self.projects.iter().cloned().map(|project| ManifestProject {
            slug: project.slug,
            name: project.name,
            path: project.file,
            owner_agent_slug: project.own.lead,
        });
        let issues = self.tasks.iter().cloned().map(|task| ManifestTask {
            slug: task.slug,
            title: task.name,
            path: task.file,
            project_slug: task.own.project,
            assignee_agent_slug: task.own.assignee,
        });
        let routines = self.routines.iter().cloned().map(|routine| ManifestTask {
            slug: routine.slug,
            title: routine.name,
            path: routine.file,
            project_slug: routine.own.project,
            assignee_agent_slug: routine.own.assignee,
        });
        Manifest {
            schema_version: 7,
            includes,
            company: ManifestCompany { path: COMPANY.to_owned(), name, description },
            goals: self.goals.iter().map(|goal| goal.name.clone()).collect(),
            agents: agents.collect(),
            skills: self.skills.clone(),
            projects: projects.collect(),
            issues: issues.collect(),
            routines: routines.collect(),
            env_inputs: self.env_inputs.clone(),
        }
    }
}
