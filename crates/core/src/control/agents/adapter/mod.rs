//! The settings of each adapter, typed. They are stored as JSON, and checked when saved and when used.

mod program;
mod remote;
mod settings;
mod trial;

pub use self::program::{ClaudeConfig, CodexConfig, Program};
pub use self::remote::{Endpoint, HttpConfig, HttpMethod, LlmConfig, Provider};
pub use self::settings::Setting;
use self::settings::{Settings, refuse};
pub use self::trial::{Trial, TrialCheck, TrialFields, TrialLevel, TrialReport, TrialStatus};
use crate::control::{APPROVER_TYPE, AdapterType, Decided, Object, Sandbox, SecretRef};

#[derive(Debug, Clone, PartialEq)]
pub enum Adapter {
    Process(Program),
    Claude(ClaudeConfig),
    Codex(CodexConfig),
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
        };
        let approver = settings.take::<String>(APPROVER_TYPE)?;
        if approver.is_some_and(|approver| approver != "human" && approver != "agent") {
            return Err(refuse(APPROVER_TYPE, "must be \"human\" or \"agent\"."));
        }
        Ok(adapter)
    }

    /// None for an adapter that starts none.
    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Process(program)
            | Self::Claude(ClaudeConfig { program, .. })
            | Self::Codex(CodexConfig { program, .. }) => Some(program),
            Self::Llm(_) | Self::Http(_) => None,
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
            Self::Claude(_) | Self::Codex(_) | Self::Llm(_) => Sandbox::Workspace,
            Self::Process(_) | Self::Http(_) => Sandbox::Guarded,
        })
    }

    /// The secrets without which no run starts.
    pub fn required_secrets(&self) -> Vec<SecretRef> {
        let settings: Vec<_> = match self {
            Self::Llm(config) => config.api_key.iter().collect(),
            Self::Http(config) => config.headers.values().chain(&config.signing_secret).collect(),
            _ => self.program().into_iter().flat_map(|program| program.env.values()).collect(),
        };
        settings.into_iter().filter_map(Setting::secret).cloned().collect()
    }

    /// The secrets that it uses if the company has them.
    pub fn optional_secrets(&self) -> Vec<SecretRef> {
        let names = match self {
            Self::Process(program)
            | Self::Claude(ClaudeConfig { program, .. })
            | Self::Codex(CodexConfig { program, .. }) => program.optional_secrets.clone(),
            Self::Llm(config) => {
                let names = |provider: Provider| [provider.key_variable(), provider.address_variable()];
                config.candidates().flat_map(names).map(str::to_owned).collect()
            }
            Self::Http(_) => Vec::new(),
        };
        names.into_iter().map(SecretRef::Name).collect()
    }
}
