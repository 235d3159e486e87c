//! The keys of the files. Those of `.paperclip.yaml` are the original's where it has one.

use std::collections::BTreeMap;

use paperclip_core::control::routines::TriggerFields;
use paperclip_core::control::{
    Amount, CatchUpPolicy, Cents, ConcurrencyPolicy, GoalLevel, GoalStatus, IssueStatus, Object, Permissions,
    Priority, ProjectStatus, RequiredApprover, RoutineStatus, RuntimeConfig, Timestamp, Trigger, Variable,
};
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

/// The front matter of any Markdown file.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Front {
    pub(crate) schema: Option<Spanned<String>>,
    pub(crate) name: Option<Spanned<String>>,
    pub(crate) slug: Option<Spanned<String>>,
    pub(crate) description: Option<String>,
    pub(crate) license: Option<String>,
    pub(crate) goals: Option<Vec<String>>,
    pub(crate) title: Option<String>,
    pub(crate) reports_to: Option<Spanned<String>>,
    pub(crate) skills: Option<Vec<String>>,
    pub(crate) owner: Option<Spanned<String>>,
    pub(crate) assignee: Option<Spanned<String>>,
    pub(crate) project: Option<Spanned<String>>,
    pub(crate) recurring: Option<bool>,
    /// How a routine's times were given before there were triggers.
    pub(crate) schedule: Option<serde_json::Value>,
}

impl Front {
    pub(crate) const KEYS: [&str; 10] = [
        "license",
        "name",
        "description",
        "goals",
        "title",
        "reportsTo",
        "skills",
        "owner",
        "assignee",
        "project",
    ];
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Extension {
    pub(crate) schema: Option<String>,
    pub(crate) company: Option<CompanyDetails>,
    /// The slug of the root that leads, for when no role says so.
    pub(crate) ceo: Option<String>,
    /// If there are any, they stand in for the titles in `COMPANY.md`.
    pub(crate) goals: Option<Vec<GoalDetails>>,
    pub(crate) policies: Option<Vec<PolicyDetails>>,
    pub(crate) prices: Option<Vec<PriceDetails>>,
    pub(crate) agents: Option<BTreeMap<String, AgentDetails>>,
    pub(crate) projects: Option<BTreeMap<String, ProjectDetails>>,
    pub(crate) tasks: Option<BTreeMap<String, TaskDetails>>,
    pub(crate) routines: Option<BTreeMap<String, RoutineDetails>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct CompanyDetails {
    pub(crate) budget_monthly_cents: Option<Amount>,
    pub(crate) budget_monthly_tokens: Option<Amount>,
    pub(crate) require_board_approval_for_new_agents: Option<bool>,
    pub(crate) require_strategy_approval: Option<bool>,
    pub(crate) max_concurrent_runs: Option<u32>,
    pub(crate) max_runs_without_progress: Option<u32>,
    pub(crate) max_runs_unattended: Option<u32>,
    pub(crate) long_run_sec: Option<u32>,
    pub(crate) retry_backoff_ms: Option<u32>,
    pub(crate) approval_timeout_sec: Option<u32>,
    pub(crate) max_storage_mib: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct GoalDetails {
    pub(crate) slug: Option<String>,
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    pub(crate) level: Option<GoalLevel>,
    pub(crate) status: Option<GoalStatus>,
    pub(crate) parent: Option<String>,
    pub(crate) owner: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct PolicyDetails {
    pub(crate) trigger: Option<Trigger>,
    pub(crate) condition: Option<String>,
    #[serde(alias = "required_approver")]
    pub(crate) required_approver: Option<RequiredApprover>,
    #[serde(alias = "approval_type")]
    pub(crate) approval_type: Option<String>,
    #[serde(alias = "approver_condition")]
    pub(crate) approver_condition: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PriceDetails {
    pub(crate) model: String,
    pub(crate) input_cents: Cents,
    pub(crate) cached_input_cents: Option<Cents>,
    pub(crate) cache_write_cents: Option<Cents>,
    pub(crate) output_cents: Cents,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct AgentDetails {
    pub(crate) role: Option<String>,
    pub(crate) icon: Option<String>,
    pub(crate) capabilities: Option<String>,
    pub(crate) adapter: Option<AdapterDetails>,
    pub(crate) inputs: Option<Inputs>,
    pub(crate) runtime: Option<RuntimeConfig>,
    pub(crate) pool: Option<String>,
    pub(crate) permissions: Option<Permissions>,
    pub(crate) budget_monthly_cents: Option<Amount>,
    pub(crate) budget_monthly_tokens: Option<Amount>,
    pub(crate) team_budget_monthly_cents: Option<Amount>,
    pub(crate) metadata: Option<Object>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct AdapterDetails {
    #[serde(rename = "type")]
    pub(crate) kind: Option<String>,
    pub(crate) config: Object,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Inputs {
    pub(crate) env: BTreeMap<String, Input>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Input {
    pub(crate) kind: InputKind,
    pub(crate) requirement: Requirement,
    /// A plain one's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) default: Option<String>,
    #[serde(skip_serializing)]
    pub(crate) description: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    #[default]
    Secret,
    Plain,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Requirement {
    Required,
    #[default]
    Optional,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct ProjectDetails {
    pub(crate) status: Option<ProjectStatus>,
    pub(crate) lead_agent_slug: Option<String>,
    pub(crate) goals: Vec<String>,
    pub(crate) target_date: Option<String>,
    pub(crate) color: Option<String>,
    pub(crate) archived_at: Option<Timestamp>,
    pub(crate) workspaces: BTreeMap<String, WorkspaceDetails>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct WorkspaceDetails {
    pub(crate) is_primary: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repo_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repo_ref: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) setup_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) check_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) check_timeout_sec: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TaskDetails {
    pub(crate) status: Option<IssueStatus>,
    pub(crate) priority: Option<Priority>,
    pub(crate) parent: Option<String>,
    pub(crate) blocked_by: Vec<String>,
    /// A slug, or `none`. By default its parent's, or the first active one.
    pub(crate) goal: Option<String>,
    pub(crate) result: Option<String>,
    pub(crate) estimate_cents: Option<Amount>,
    pub(crate) billing_code: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct RoutineDetails {
    pub(crate) status: Option<RoutineStatus>,
    pub(crate) priority: Option<Priority>,
    pub(crate) concurrency_policy: Option<ConcurrencyPolicy>,
    pub(crate) catch_up_policy: Option<CatchUpPolicy>,
    pub(crate) budget_monthly_cents: Option<Amount>,
    pub(crate) goal: Option<String>,
    /// The task that its tasks are put beneath.
    pub(crate) parent: Option<String>,
    pub(crate) variables: Option<Vec<Variable>>,
    pub(crate) triggers: Option<Vec<TriggerFields>>,
}
