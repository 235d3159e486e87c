//! The adapters that start a program on the worker.

use std::collections::BTreeMap;
use std::time::Duration;

use super::mcp::{self, McpServer};
use super::settings::{Setting, Settings, refuse};
use crate::control::{Decided, OPTIONAL_SECRETS, Sandbox, seconds};

const DEFAULT_GRACE_SEC: u32 = 15;
const DEFAULT_SILENCE_MS: u32 = 30 * 60 * 1000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Program {
    /// A `process` agent that only ever calls in with a key needs none.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub cwd: Option<String>,
    pub env: BTreeMap<String, Setting>,
    /// Each becomes a variable of its name, if the company has it.
    pub optional_secrets: Vec<String>,
    pub sandbox: Option<Sandbox>,
    /// These two widen the sandbox. Each is a full path, or starts with `~`.
    pub read_paths: Vec<String>,
    pub write_paths: Vec<String>,
    pub timeout: Duration,
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// How long it may print nothing.
    pub silence: Option<Duration>,
    /// By name.
    pub mcp_servers: BTreeMap<String, McpServer>,
}

impl Program {
    /// Where it runs, and with what. It is all that `llm` has, which starts the commands that its model names.
    pub(super) fn parse_surroundings(settings: &mut Settings) -> Decided<Self> {
        Ok(Self {
            cwd: settings.take("cwd")?,
            env: settings.environment()?,
            optional_secrets: settings.variables(OPTIONAL_SECRETS)?,
            sandbox: settings.take("sandbox")?,
            read_paths: settings.paths("readPaths")?,
            write_paths: settings.paths("writePaths")?,
            timeout: settings.timeout()?,
            ..Self::default()
        })
    }

    pub(super) fn parse(settings: &mut Settings, args: &'static str) -> Decided<Self> {
        Ok(Self {
            command: settings.take("command")?,
            args: settings.or_default(args)?,
            grace: seconds(settings.take("graceSec")?.unwrap_or(DEFAULT_GRACE_SEC)),
            ..Self::parse_surroundings(settings)?
        })
    }

    pub(super) fn parse_coding_agent(settings: &mut Settings, args: &'static str) -> Decided<Self> {
        if settings.take::<String>("engine")?.is_some_and(|engine| engine != "cli") {
            return Err(refuse("engine", "can only be \"cli\". Leave it out."));
        }
        let silence = settings.count("outputInactivityTimeoutMs")?.unwrap_or(DEFAULT_SILENCE_MS);
        let silence = Some(Duration::from_millis(silence.into()));
        Ok(Self { silence, mcp_servers: mcp::parse(settings)?, ..Self::parse(settings, args)? })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ClaudeConfig {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub max_turns: Option<u32>,
    /// What it may use besides editing its workspace, such as `Bash(cargo test:*)`.
    pub allowed_tools: Vec<String>,
    pub bypass_permissions: bool,
    pub program: Program,
}

impl ClaudeConfig {
    pub(super) fn parse(settings: &mut Settings) -> Decided<Self> {
        Ok(Self {
            model: settings.word("model")?,
            effort: settings.word("effort")?,
            max_turns: settings.count("maxTurnsPerRun")?,
            allowed_tools: settings.or_default("allowedTools")?,
            bypass_permissions: settings.or_default("dangerouslySkipPermissions")?,
            program: Program::parse_coding_agent(settings, "extraArgs")?,
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct CodexConfig {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Whether the commands in its own sandbox reach the network.
    pub network_access: Option<bool>,
    pub bypass_sandbox: bool,
    pub program: Program,
}

impl CodexConfig {
    pub(super) fn parse(settings: &mut Settings) -> Decided<Self> {
        let config = Self {
            model: settings.word("model")?,
            effort: settings.word("modelReasoningEffort")?,
            network_access: settings.take("networkAccess")?,
            bypass_sandbox: settings.or_default("dangerouslyBypassApprovalsAndSandbox")?,
            program: Program::parse_coding_agent(settings, "extraArgs")?,
        };
        if config.needs_its_own_sandbox() && config.program.sandbox.is_some_and(|ours| ours != Sandbox::Off) {
            let problem = "can be false only in Codex's own sandbox, which does not work inside ours. Leave it out, or set `sandbox` to `off`.";
            return Err(refuse("networkAccess", problem));
        }
        Ok(config)
    }

    /// Ours does not stop the network.
    pub(super) fn needs_its_own_sandbox(&self) -> bool {
        self.network_access == Some(false) && !self.bypass_sandbox
    }
}
