//! Programs that speak the Agent Client Protocol, and the presets for the known ones.

use super::program::Program;
use super::settings::{Settings, refuse};
use crate::control::{AdapterType, Decided};

/// How one program is started, and what it needs to sign in.
#[derive(Debug, PartialEq)]
pub struct Preset {
    pub adapter_type: AdapterType,
    pub name: &'static str,
    pub command: &'static str,
    pub args: &'static [&'static str],
    /// Completes "Install it".
    pub install: &'static str,
    /// Without one, a model is chosen through the protocol.
    pub model_flag: Option<&'static str>,
    /// The worker's variables that it inherits. A key that is given in a form goes into the first.
    pub variables: &'static [&'static str],
    /// Whether it is known to report all the tokens of a turn, with the cached ones among the input.
    pub counts_tokens: bool,
}

const ANY: Preset = Preset {
    adapter_type: AdapterType::Acp,
    name: "The ACP agent",
    command: "",
    args: &[],
    install: "there",
    model_flag: None,
    variables: &[],
    counts_tokens: false,
};

impl Preset {
    pub const ALL: &[Self] = &[
        Self {
            adapter_type: AdapterType::GeminiLocal,
            name: "Gemini CLI",
            command: "gemini",
            // It attaches no MCP server in a folder that it does not trust.
            args: &["--acp", "--skip-trust"],
            install: "with `npm install -g @google/gemini-cli`",
            model_flag: Some("--model"),
            variables: &["GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT"],
            counts_tokens: true,
        },
        Self {
            adapter_type: AdapterType::OpencodeLocal,
            name: "OpenCode",
            command: "opencode",
            args: &["acp"],
            install: "with `npm install -g opencode-ai`",
            variables: &["OPENCODE_API_KEY", "OPENCODE_CONFIG_CONTENT"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::CopilotLocal,
            name: "Copilot CLI",
            command: "copilot",
            args: &["--acp", "--stdio"],
            install: "with `npm install -g @github/copilot`",
            model_flag: Some("--model"),
            variables: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_API_KEY"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::Cursor,
            name: "Cursor",
            command: "cursor-agent",
            args: &["acp"],
            install: "with Cursor's installer",
            variables: &["CURSOR_API_KEY"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::QwenLocal,
            name: "Qwen Code",
            command: "qwen",
            args: &["--acp"],
            install: "with `npm install -g @qwen-code/qwen-code`",
            model_flag: Some("--model"),
            variables: &["OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::GooseLocal,
            name: "Goose",
            command: "goose",
            args: &["acp"],
            install: "with Goose's installer",
            variables: &["OPENAI_API_KEY", "GOOSE_PROVIDER", "GOOSE_MODEL"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::KimiLocal,
            name: "Kimi",
            command: "kimi",
            args: &["acp"],
            install: "with `npm install -g @moonshot-ai/kimi-code`",
            variables: &["KIMI_API_KEY", "KIMI_BASE_URL"],
            ..ANY
        },
        Self {
            adapter_type: AdapterType::HermesLocal,
            name: "Hermes",
            command: "hermes",
            args: &["acp"],
            install: "with `pipx install 'hermes-agent[acp]'`",
            variables: &["OPENROUTER_API_KEY"],
            ..ANY
        },
    ];

    pub fn of(adapter_type: AdapterType) -> Option<&'static Self> {
        Self::ALL.iter().find(|preset| preset.adapter_type == adapter_type)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct AcpConfig {
    pub preset: &'static Preset,
    pub model: Option<String>,
    /// The way to sign in that it is told, if it asks for one.
    pub auth_method: Option<String>,
    pub program: Program,
}

impl AcpConfig {
    pub(super) fn parse(adapter_type: AdapterType, settings: &mut Settings) -> Decided<Self> {
        let preset = Preset::of(adapter_type);
        let program =
            Program::parse_coding_agent(settings, if preset.is_some() { "extraArgs" } else { "args" })?;
        if preset.is_none() && program.command.is_none() {
            return Err(refuse(
                "command",
                "is required. Name a program that speaks the Agent Client Protocol.",
            ));
        }
        let (model, auth_method) = (settings.word("model")?, settings.word("authMethod")?);
        Ok(Self { preset: preset.unwrap_or(&ANY), model, auth_method, program })
    }
}
