use std::collections::HashSet;

use paperclip_core::control::{Company, CompanyId, GoalStatus, Uuid, agents};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::skill::WILL_FETCH;
use crate::{Collision, EnvInput, Files, Import, Include, Manifest, ManifestSkill, Report};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Outcome)]
pub enum ImportAction {
    Created,
    /// The company had one of that name.
    Skipped,
    /// Of a company that was imported into, or by an earlier request with the same key.
    Unchanged,
}

/// What became of one part.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportedPart {
    pub slug: String,
    pub id: Uuid,
    pub action: ImportAction,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub company: ImportedPart,
    pub agents: Vec<ImportedPart>,
    pub goals: Vec<ImportedPart>,
    pub projects: Vec<ImportedPart>,
    pub issues: Vec<ImportedPart>,
    /// They are in the company's library.
    pub skills: Vec<ManifestSkill>,
    pub routines: Vec<ImportedPart>,
    pub env_inputs: Vec<EnvInput>,
    /// Whatever could not be carried over, or should be looked at.
    pub warnings: Vec<String>,
}

impl Imported {
    /// What fetching has had to say takes the place of the notice that it would.
    pub fn note_fetch(&mut self, warnings: Vec<String>) {
        self.warnings.retain(|warning| !warning.starts_with(WILL_FETCH));
        self.warnings.extend(warnings);
    }

    /// The company, and none of its parts.
    pub fn nothing(company: &Company, action: ImportAction) -> Self {
        let (slug, name) = (agents::url_key(&company.name), company.name.clone());
        Self {
            company: ImportedPart { slug, id: company.id.into(), action, name },
            agents: Vec::new(),
            goals: Vec::new(),
            projects: Vec::new(),
            issues: Vec::new(),
            skills: Vec::new(),
            routines: Vec::new(),
            env_inputs: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlannedAction {
    Create,
    Skip,
    None,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PartPlan {
    pub slug: String,
    pub action: PlannedAction,
    pub planned_name: String,
    /// The same.
    pub planned_title: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub company_action: PlannedAction,
    pub agent_plans: Vec<PartPlan>,
    pub project_plans: Vec<PartPlan>,
    pub issue_plans: Vec<PartPlan>,
    #[serde(default)]
    pub routine_plans: Vec<PartPlan>,
    /// The titles of the goals that the CEO takes up once it is resumed.
    #[serde(default)]
    pub starting_goals: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImportPreview {
    pub include: Include,
    pub target_company_id: Option<CompanyId>,
    pub target_company_name: Option<String>,
    pub collision_strategy: Collision,
    pub selected_agent_slugs: Vec<String>,
    /// For a package in a repository, its address at the commit that was read. Import that to get what was shown.
    pub pinned_url: Option<String>,
    pub plan: Plan,
    pub manifest: Manifest,
    /// Always empty: the caller has them.
    #[schema(value_type = Object)]
    pub files: Files,
    pub env_inputs: Vec<EnvInput>,
    pub warnings: Vec<String>,
    /// Each with its file and line. With any, an import is refused.
    pub errors: Vec<String>,
}

impl Import {
    /// `rehearsed` is what an import that was not kept came to, if it got as far as a company.
    pub fn preview(&self, rehearsed: Option<&Imported>, report: &Report) -> ImportPreview {
        let plans = |parts: fn(&Imported) -> &Vec<ImportedPart>| {
            let plan = |part: &ImportedPart| PartPlan {
                slug: part.slug.clone(),
                action: if part.action == ImportAction::Created {
                    PlannedAction::Create
                } else {
                    PlannedAction::Skip
                },
                planned_name: part.name.clone(),
                planned_title: part.name.clone(),
            };
            rehearsed.into_iter().flat_map(parts).map(plan).collect()
        };
        let made = rehearsed
            .into_iter()
            .flat_map(|imported| &imported.goals)
            .filter(|goal| goal.action == ImportAction::Created);
        let made: HashSet<_> = made.map(|goal| &goal.slug).collect();
        let starting = self.package.goals.iter().filter(|goal| {
            made.contains(&goal.slug)
                && goal.own.fields.status.is_none_or(|status| status == GoalStatus::Active)
        });
        ImportPreview {
            include: self.include,
            target_company_id: self.into,
            target_company_name: rehearsed.map(|imported| imported.company.name.clone()),
            collision_strategy: self.collision,
            selected_agent_slugs: self.package.agents.iter().map(|agent| agent.slug.clone()).collect(),
            pinned_url: self.pinned_url.clone(),
            plan: Plan {
                company_action: if self.into.is_some() { PlannedAction::None } else { PlannedAction::Create },
                agent_plans: plans(|imported| &imported.agents),
                project_plans: plans(|imported| &imported.projects),
                issue_plans: plans(|imported| &imported.issues),
                routine_plans: plans(|imported| &imported.routines),
                starting_goals: starting.map(|goal| goal.name.clone()).collect(),
            },
            manifest: self.package.manifest(self.include),
            files: Files::new(),
            env_inputs: self.package.env_inputs.clone(),
            warnings: report.warnings(),
            errors: report.errors(),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportRequest {
    pub include: Option<Include>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub root_path: String,
    pub manifest: Manifest,
    #[schema(value_type = Object)]
    pub files: Files,
    pub warnings: Vec<String>,
    pub paperclip_extension_path: String,
}
