//! The settings of each adapter, typed. They are stored as JSON, and checked when saved and when used.

mod acp;
mod fallback;
mod mcp;
mod program;
mod remote;
mod settings;
mod trial;

pub use self::acp::{AcpConfig, Preset};
pub use self::fallback::fallback;
pub use self::mcp::{McpServer, OWN_SERVER};
pub use self::program::{ClaudeConfig, CodexConfig, Program};
pub use self::remote::{Endpoint, HttpConfig, HttpMethod, LlmConfig, Provider};
pub use self::settings::Setting;
use self::settings::{Settings, refuse};
pub use self::trial::{Trial, TrialCheck, TrialFields, TrialLevel, TrialReport, TrialStatus};
use crate::control::{APPROVER_TYPE, AdapterType, Decided, FALLBACK, Object, Sandbox, SecretRef};

#[derive(Debug, Clone, PartialEq)]
pub enum Adapter {
    Process(Program),
    Claude(ClaudeConfig),
    Codex(CodexConfig),
    Acp(AcpConfig),
    Llm(LlmConfig),
    Http(HttpConfig),
}

impl Adapter {
    pub fn parse(adapter_type: AdapterType, config: &Object) -> Decided<Self> {
        let mut settings = Settings::new(config);
        let adapter = Self::take(adapter_type, &mut settings)?;
        settings.check_none_left()?;
        Ok(adapter)
    }

    /// The keys that this adapter does not have. None are known while another setting is at fault.
    pub fn foreign_settings(adapter_type: AdapterType, config: &Object) -> Vec<String> {
        let mut settings = Settings::new(config);
        Self::take(adapter_type, &mut settings).map(|_| settings.keys_left()).unwrap_or_default()
    }

    fn take(adapter_type: AdapterType, settings: &mut Settings) -> Decided<Self> {
        let adapter = match adapter_type {
            AdapterType::Process => Self::Process(Program::parse(settings, "args")?),
            AdapterType::ClaudeLocal => Self::Claude(ClaudeConfig::parse(settings)?),
            AdapterType::CodexLocal => Self::Codex(CodexConfig::parse(settings)?),
            AdapterType::Llm => Self::Llm(LlmConfig::parse(settings)?),
            AdapterType::Http => Self::Http(HttpConfig::parse(settings)?),
            acp => Self::Acp(AcpConfig::parse(acp, settings)?),
        };
        settings.take::<Object>(FALLBACK)?;
        let approver = settings.take::<String>(APPROVER_TYPE)?;
        if approver.is_some_and(|approver| approver != "human" && approver != "agent") {
            return Err(refuse(APPROVER_TYPE, "must be \"human\" or \"agent\"."));
        }
        Ok(adapter)
    }

    /// How its program, or the commands of `llm`, are started.
    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Process(program)
            | Self::Claude(ClaudeConfig { program, .. })
            | Self::Codex(CodexConfig { program, .. })
            | Self::Acp(AcpConfig { program, .. })
            | Self::Llm(LlmConfig { program, .. }) => Some(program),
            Self::Http(_) => None,
        }
    }

    /// The one that its settings name.
    pub fn chosen_sandbox(&self) -> Option<Sandbox> {
        self.program()?.sandbox
    }

    /// The chosen one, or else its default. An adapter that starts no program has one only as a bound on its hires.
    pub fn sandbox(&self) -> Sandbox {
        self.chosen_sandbox().unwrap_or(match self {
            Self::Codex(config) if config.needs_its_own_sandbox() => Sandbox::Off,
            Self::Claude(_) | Self::Codex(_) | Self::Acp(_) | Self::Llm(_) => Sandbox::Workspace,
            Self::Process(_) | Self::Http(_) => Sandbox::Guarded,
        })
    }

    /// The secrets without which no run starts.
    pub fn required_secrets(&self) -> Vec<SecretRef> {
        let mut settings: Vec<_> = match self {
            Self::Llm(config) => config.api_key.iter().collect(),
            Self::Http(config) => config.headers.values().chain(&config.signing_secret).collect(),
            _ => Vec::new(),
        };
        if let Some(program) = self.program() {
            settings.extend(
                program.env.values().chain(program.mcp_servers.values().flat_map(McpServer::settings)),
            );
        }
        settings.into_iter().filter_map(Setting::secret).cloned().collect()
    }

    /// The secrets that it uses if the company has them.
    pub fn optional_secrets(&self) -> Vec<SecretRef> {
        let mut names = self.program().map(|program| program.optional_secrets.clone()).unwrap_or_default();
        if let Self::Llm(config) = self {
            let variables = |provider: Provider| [provider.key_variable(), provider.address_variable()];
            names.extend(config.candidates().flat_map(variables).map(str::to_owned));
        }
        names.into_iter().map(SecretRef::Name).collect()
    }
}
