use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, AgentStatus, Amount, CompanyId, KeyId, Object, RunError, RunId, SecretRef, SkillId, Timestamp,
};

pub const DEFAULT_POOL: &str = "default";

words! {
    pub enum AdapterType {
        Process = "process",
        ClaudeLocal = "claude_local",
        CodexLocal = "codex_local",
        Llm = "llm",
        Http = "http",
        /// Any program that speaks the Agent Client Protocol. Those below are presets of it.
        Acp = "acp",
        GeminiLocal = "gemini_local",
        OpencodeLocal = "opencode_local",
        CopilotLocal = "copilot_local",
        Cursor = "cursor",
        QwenLocal = "qwen_local",
        GooseLocal = "goose_local",
        KimiLocal = "kimi_local",
        HermesLocal = "hermes_local",
    }
}

impl AdapterType {
    pub fn starts_a_program(self) -> bool {
        !matches!(self, Self::Llm | Self::Http)
    }

    /// Whether each of its runs surely costs tokens.
    pub fn calls_a_model(self) -> bool {
        !matches!(self, Self::Process | Self::Http)
    }
}

words! {
    /// What a run's processes can reach, from the least to the most.
    #[derive(PartialOrd, Ord)]
    pub enum Sandbox {
        /// Its workspace, the system and the user's toolchains.
        Workspace = "workspace",
        /// All that its user can, but for Paperclip's data and other companies' files.
        Guarded = "guarded",
        Off = "off",
    }
}

words! {
    pub enum PauseReason {
        Manual = "manual",
        Budget = "budget",
        System = "system",
        Import = "import",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: AgentId,
    pub company_id: CompanyId,
    pub name: String,
    pub url_key: String,
    pub role: String,
    pub title: Option<String>,
    pub icon: Option<String>,
    pub capabilities: Option<String>,
    /// They open every prompt of a model that runs as this agent, followed by its skills.
    pub instructions: Option<String>,
    pub skills: Vec<Skill>,
    pub status: AgentStatus,
    pub reports_to: Option<AgentId>,
    pub adapter_type: AdapterType,
    /// Empty for any caller but the board and the agent itself.
    #[schema(value_type = Object)]
    pub adapter_config: Object,
    /// Those that `adapter_config` names, kept apart so that a diagnosis need not read every agent's.
    #[serde(skip)]
    pub required_secrets: Vec<SecretRef>,
    /// Whether its runs get a folder and a shell.
    pub has_files: bool,
    /// As `adapterConfig` has it, or by default. Null for an agent from before there was one, which runs as it did.
    pub sandbox: Option<Sandbox>,
    pub runtime_config: RuntimeConfig,
    pub pool: String,
    pub budget_monthly_cents: Amount,
    pub budget_monthly_tokens: Amount,
    /// For this agent and everyone beneath it.
    pub team_budget_monthly_cents: Amount,
    pub permissions: Permissions,
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Object>,
    /// Its provider has asked it to wait until then, and none of its runs starts.
    pub rate_limited_until: Option<Timestamp>,
    /// Its provider is out of quota until then, and its runs use `adapterConfig.fallback`.
    pub falls_back_until: Option<Timestamp>,
    pub pause_reason: Option<PauseReason>,
    pub paused_at: Option<Timestamp>,
    pub error_reason: Option<String>,
    pub error_code: Option<RunError>,
    #[serde(skip)]
    pub ticked_at: Option<Timestamp>,
    #[serde(skip)]
    pub next_tick_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// Something that an agent knows how to do.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Skill {
    pub name: String,
    /// When to use it.
    pub description: Option<String>,
    /// Of one from the library, a copy of its text if that is short.
    pub instructions: Option<String>,
    /// Set for one from the company's library, which the agent loads when it needs it. Any other is in every prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library_id: Option<SkillId>,
}

/// The key in `adapterConfig` that hands an agent's reviews to a human.
pub const APPROVER_TYPE: &str = "approver_type";
/// The setting that names the secrets which a program gets if the company has them.
pub const OPTIONAL_SECRETS: &str = "optionalSecrets";
/// The setting that names what takes over while an agent's provider is out of quota.
pub const FALLBACK: &str = "fallback";
pub const MCP_SERVERS: &str = "mcpServers";

impl Agent {
    pub fn library_skills(&self) -> impl Iterator<Item = SkillId> {
        self.skills.iter().filter_map(|skill| skill.library_id)
    }

    pub fn has_human_approver(&self) -> bool {
        self.adapter_config.get(APPROVER_TYPE).is_some_and(|approver| approver == "human")
    }

    /// The settings that its hires start from.
    pub(in crate::control) fn inheritable_config(&self) -> Object {
        let mut config = self.adapter_config.clone();
        config.remove(APPROVER_TYPE);
        // Two coding agents must not share a checkout. A process may need its folder to find its script.
        if self.adapter_type != AdapterType::Process {
            config.remove("cwd");
        }
        config
    }

    pub fn has_free_slot(&self, live_runs: u32) -> bool {
        live_runs < self.runtime_config.heartbeat.max_concurrent_runs
    }

    pub fn brief(&self) -> AgentBrief {
        AgentBrief {
            id: self.id,
            company_id: self.company_id,
            name: self.name.clone(),
            role: self.role.clone(),
            title: self.title.clone(),
            status: self.status,
            reports_to: self.reports_to,
        }
    }
}

/// As much of an agent as a walk over the org needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentBrief {
    pub id: AgentId,
    pub company_id: CompanyId,
    pub name: String,
    pub role: String,
    pub title: Option<String>,
    pub status: AgentStatus,
    pub reports_to: Option<AgentId>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RuntimeConfig {
    pub heartbeat: Heartbeat,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Heartbeat {
    /// Whether the timer runs.
    pub enabled: bool,
    pub interval_sec: u32,
    /// If false, wake-ups wait for the timer.
    pub wake_on_demand: bool,
    /// Whether a tick starts a run even when nothing is new.
    pub run_when_idle: bool,
    pub max_concurrent_runs: u32,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self {
            enabled: false,
            interval_sec: 0,
            wake_on_demand: true,
            run_when_idle: false,
            max_concurrent_runs: 1,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Permissions {
    pub can_create_agents: bool,
    pub can_create_skills: bool,
    pub can_assign_tasks: bool,
}

impl Default for Permissions {
    fn default() -> Self {
        Self { can_create_agents: true, can_create_skills: true, can_assign_tasks: true }
    }
}

/// An agent's key, or a run's token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: KeyId,
    pub company_id: CompanyId,
    pub agent_id: AgentId,
    #[serde(skip)]
    pub run_id: Option<RunId>,
    pub name: String,
    #[serde(skip)]
    pub hash: String,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}
