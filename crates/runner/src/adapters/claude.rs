//! The `claude_local` adapter: Claude Code, headless.

use std::collections::BTreeMap;

use paperclip_core::control::agents::adapter::{ClaudeConfig, OWN_SERVER as SERVER, Program};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{BillingType, Cents, Entry, Object, RunError, Tally, Timestamp, Tokens, Uuid};
use serde::Deserialize;
use serde_json::{Value, json};

use super::accounts;
use super::denials::Refused;
use super::dialect::{Dialect, Start, TOKEN_VARIABLE};
use super::session::{Signal, from_dollars};
use super::stage::{Profile, Stage};
use crate::duty::Step;
use crate::login::Keeping;
use crate::mcp::{Server, Way};

const NO_LOGIN: &str = if cfg!(target_os = "macos") {
    "Claude Code has no login, or its key is refused. A Mac keeps the login in its keychain, which the sandbox `workspace` hides. Run `claude setup-token`, and start the worker with that token in CLAUDE_CODE_OAUTH_TOKEN, or correct its ANTHROPIC_API_KEY."
} else {
    "Claude Code has no login, or its key is refused. Run `claude` on the worker and log in, as the user that agents run as, or correct its ANTHROPIC_API_KEY."
};
const NO_CREDIT: &str = "Anthropic refuses Claude Code for want of credit. Add some to the account.";

const KEEPING: Keeping = Keeping {
    variable: Some("CLAUDE_CONFIG_DIR"),
    folder: ".claude",
    login_file: ".credentials.json",
    login_key: Some("claudeAiOauth"),
    refreshed: &[
        "/claudeAiOauth/accessToken",
        "/claudeAiOauth/refreshToken",
        "/claudeAiOauth/expiresAt",
        "/claudeAiOauth/refreshTokenExpiresAt",
    ],
    account: None,
};

/// Claude Code fills the variables in.
fn attached(server: &Server) -> Value {
    let values: Object =
        server.carried().map(|(variable, key, _)| (key.clone(), json!(format!("${{{variable}}}")))).collect();
    match &server.way {
        Way::Command(file, args) => json!({"type": "stdio", "command": file, "args": args, "env": values}),
        Way::Url(url) => json!({"type": "http", "url": url, "headers": values}),
    }
}

impl Dialect for ClaudeConfig {
    const PROFILE: Profile = Profile {
        name: "Claude Code",
        command: "claude",
        install: "with `npm install -g @anthropic-ai/claude-code`",
        variables: &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_BASE_URL",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CONFIG_DIR",
        ],
        keeping: Some(&KEEPING),
        skills: Some(".claude/skills"),
    };
    const PROVIDER: &str = "anthropic";

    fn adjust(stage: &mut Stage) {
        if stage.workspace.confinement.is_kept {
            // Without this it refuses to skip its permissions as root.
            stage.environment.insert("IS_SANDBOX".into(), "1".into());
        }
        accounts::prefer_subscription(stage);
        accounts::lend_cloud(stage);
    }

    fn program(&self) -> &Program {
        &self.program
    }

    fn model(&self) -> &str {
        self.model.as_deref().unwrap_or("claude-default")
    }

    fn arguments(&self, start: &Start) -> Step<Vec<String>> {
        // Claude Code fills the variable in. Without `alwaysLoad`, a model has to search for our tools first.
        let headers = json!({"Authorization": format!("Bearer ${{{TOKEN_VARIABLE}}}")});
        let url = start.stage.context.machine.mcp_url_for_a_model();
        let mut servers = Object::from_iter(
            start.stage.servers.iter().map(|server| (server.name.clone(), attached(server))),
        );
        servers.insert(
            SERVER.to_owned(),
            json!({"type": "http", "url": url, "headers": headers, "alwaysLoad": true}),
        );
        let permissions = if self.bypass_permissions || start.is_sandboxed() {
            "--dangerously-skip-permissions"
        } else {
            "--permission-mode=acceptEdits"
        };
        let fixed =
            ["--print", "--output-format=stream-json", "--verbose", "--strict-mcp-config", permissions];
        let options = [
            ("mcp-config", Some(json!({"mcpServers": servers}).to_string())),
            ("model", self.model.clone()),
            ("effort", self.effort.clone()),
            ("max-turns", self.max_turns.map(|turns| turns.to_string())),
            (
                "max-budget-usd",
                start.budget_left.map(|left| format!("{:.8}", left.max(Cents(1)).as_f64() / 100.0)),
            ),
            ("resume", start.resume.map(|id| id.to_string())),
        ];
        let allowed = servers.keys().map(|name| format!("mcp__{name}")).chain(self.allowed_tools.clone());
        let allowed = allowed.map(|tool| ("allowedTools", Some(tool)));
        let options = options
            .into_iter()
            .chain(allowed)
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let partial = start.stage.context.is_chat().then_some("--include-partial-messages");
        Ok(fixed
            .into_iter()
            .chain(partial)
            .map(str::to_owned)
            .chain(options)
            .chain(self.program.args.clone())
            .collect())
    }

    fn read(line: &str) -> Option<Vec<Signal>> {
        Some(match serde_json::from_str(line).ok()? {
            Event::System(system) => system.signals(),
            Event::Assistant { message, error, parent_tool_use_id } => {
                let mut signals = message.signals(error.as_deref());
                // Neither a subagent's words nor the program's own complaint are the agent's reply.
                if parent_tool_use_id.is_none() && error.is_none() {
                    let texts = signals.iter().filter_map(|signal| match signal {
                        Signal::Said(Entry::Text { text }) => Some(Signal::Message(text.clone())),
                        _ => None,
                    });
                    signals.extend(texts.collect::<Vec<_>>());
                }
                signals
            }
            Event::Partial { event, parent_tool_use_id: None } => match event["delta"]["text"].as_str() {
                Some(piece) => vec![Signal::Words(piece.to_owned())],
                // A call that is made again takes back the words of the one that broke off.
                None if event["type"] == "message_start" => vec![Signal::Message(String::new())],
                None => Vec::new(),
            },
            Event::User { message } => message.signals(None),
            Event::RateLimit { rate_limit_info: Limit { status, resets_at } } => {
                let reset = resets_at.filter(|_| status == "rejected");
                Vec::from_iter(
                    reset.map(|at| Signal::LimitedUntil(Timestamp::from_micros(i64::from(at) * 1_000_000))),
                )
            }
            Event::Result(closing) => closing.signals(),
            Event::Partial { .. } | Event::Other => Vec::new(),
        })
    }

    fn read_stderr(text: &str) -> Option<Signal> {
        let as_root = "Claude Code does not skip its permissions as root. Put the agent in the sandbox, or start Paperclip with --run-as.";
        if text.contains("cannot be used with root") {
            return Some(Signal::Closed(Ending::Unusable(RunError::MissingProgram, as_root.to_owned())));
        }
        is_gone(text).then_some(Signal::Gone)
    }
}

/// A conversation is as good as gone once it has outgrown the model's window, or the account that began it is another.
fn is_gone(complaint: &str) -> bool {
    ["No conversation found", "Prompt is too long", "Nothing was sent: this session", "Invalid `signature`"]
        .iter()
        .any(|words| complaint.contains(words))
}

fn unusable(cause: &str) -> Ending {
    Ending::Unusable(RunError::MissingCredential, cause.to_owned())
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    System(System),
    Assistant {
        message: Message,
        error: Option<String>,
        parent_tool_use_id: Option<String>,
    },
    /// An event of Anthropic's own stream.
    #[serde(rename = "stream_event")]
    Partial {
        event: Value,
        parent_tool_use_id: Option<String>,
    },
    User {
        message: Message,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: Limit,
    },
    Result(Closing),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Limit {
    status: String,
    resets_at: Option<u32>,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
enum System {
    Init {
        session_id: Uuid,
        model: String,
        #[serde(rename = "apiKeySource")]
        key_source: Option<String>,
        #[serde(default)]
        mcp_servers: Vec<ServerState>,
    },
    ApiRetry {
        attempt: u32,
        error_status: Option<u16>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct ServerState {
    name: String,
    status: String,
}

impl System {
    fn signals(self) -> Vec<Signal> {
        match self {
            Self::Init { session_id, model, key_source, mcp_servers } => {
                let has_key = key_source.is_some_and(|source| source != "none");
                let billing = if has_key { BillingType::MeteredApi } else { BillingType::Unknown };
                // It would go on without our tools, spend money, and call that a success.
                let cut_off =
                    mcp_servers.iter().any(|server| server.name == SERVER && server.status == "failed");
                let cause =
                    "Claude Code could not reach Paperclip's MCP server. Check the worker's --api-url.";
                let give_up = cut_off.then(|| Signal::Hopeless(Ending::Failed(cause.to_owned())));
                [Signal::Started(session_id), Signal::Model(model, billing)]
                    .into_iter()
                    .chain(give_up)
                    .collect()
            }
            // It would try for three minutes. The first retry may be all that a lapsed login needs.
            Self::ApiRetry { attempt: 2.., error_status: Some(401) } => {
                vec![Signal::Hopeless(unusable(NO_LOGIN))]
            }
            Self::ApiRetry { attempt, error_status } => {
                let answer =
                    error_status.map_or("did not answer".to_owned(), |status| format!("answered {status}"));
                vec![Signal::Said(Entry::Log {
                    text: format!("The provider {answer}. This is retry {attempt}.\n"),
                })]
            }
            Self::Other => Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
    model: Option<String>,
    content: Content,
    usage: Option<CallUsage>,
}

#[derive(Deserialize)]
struct CallUsage {
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    /// Only what the call had when it began. The rest comes with the closing event.
    output_tokens: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

impl Content {
    fn blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
        }
    }

    fn text(self) -> String {
        let texts = self
            .blocks()
            .into_iter()
            .filter_map(|block| if let Block::Text { text } = block { Some(text) } else { None });
        texts.collect::<Vec<_>>().join("\n")
    }
}

impl Message {
    fn signals(self, error: Option<&str>) -> Vec<Signal> {
        let by_model = self.model.is_some();
        let entries = self.content.blocks().into_iter().filter_map(|block| match block {
            Block::Text { text } if by_model => Some(Entry::Text { text }),
            Block::ToolUse { id, name, input } => {
                let name = name.strip_prefix(&format!("mcp__{SERVER}__")).unwrap_or(&name).to_owned();
                Some(Entry::ToolCall { id, name, input: input.to_string() })
            }
            Block::ToolResult { tool_use_id, content, is_error } => Some(Entry::answer(
                tool_use_id,
                content.map(Content::text).unwrap_or_default(),
                is_error == Some(true),
            )),
            _ => None,
        });
        let call = self.id.zip(self.model).zip(self.usage).map(|((id, model), usage)| {
            let tokens = Tokens {
                input_tokens: usage.input_tokens.unwrap_or(0),
                cached_input_tokens: usage.cache_read_input_tokens.unwrap_or(0),
                cache_write_tokens: usage.cache_creation_input_tokens.unwrap_or(0),
                output_tokens: usage.output_tokens.unwrap_or(0),
            };
            Signal::Call { id, model, tokens }
        });
        let verdict = match error {
            Some("authentication_failed") => Some(unusable(NO_LOGIN)),
            Some("billing_error") => Some(Ending::OutOfCredit(NO_CREDIT.to_owned())),
            _ => None,
        };
        call.into_iter().chain(entries.map(Signal::Said)).chain(verdict.map(Signal::Hopeless)).collect()
    }
}

#[derive(Deserialize)]
struct Closing {
    subtype: String,
    #[serde(default)]
    is_error: bool,
    result: Option<String>,
    #[serde(default)]
    errors: Vec<String>,
    api_error_status: Option<u16>,
    stop_reason: Option<String>,
    /// Over the whole conversation, subagents included.
    #[serde(default, rename = "modelUsage")]
    models: BTreeMap<String, ModelUsage>,
    #[serde(default)]
    model_usage_since_last_result: BTreeMap<String, ModelUsage>,
    /// Each is read by itself, since a model chose what is in it.
    #[serde(default)]
    permission_denials: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ModelUsage {
    input_tokens: u32,
    cache_read_input_tokens: u32,
    cache_creation_input_tokens: u32,
    output_tokens: u32,
    #[serde(rename = "costUSD")]
    cost_usd: f64,
    /// `unknown` if it has guessed the price.
    cost_basis: Option<String>,
}

impl ModelUsage {
    fn cents(&self) -> Option<Cents> {
        from_dollars(self.cost_usd)
    }

    fn tally(&self) -> Tally {
        let tokens = Tokens {
            input_tokens: self.input_tokens,
            cached_input_tokens: self.cache_read_input_tokens,
            cache_write_tokens: self.cache_creation_input_tokens,
            output_tokens: self.output_tokens,
        };
        Tally { tokens, cents: self.cents().unwrap_or_default() }
    }
}

impl Closing {
    fn signals(self) -> Vec<Signal> {
        let [tally, own] = [&self.models, &self.model_usage_since_last_result]
            .map(|models| models.values().map(ModelUsage::tally).fold(Tally::default(), Tally::plus));
        let priced = self
            .models
            .values()
            .all(|model| model.cents().is_some() && model.cost_basis.as_deref() != Some("unknown"));
        let complaint = self.result.into_iter().chain(self.errors).collect::<Vec<_>>().join(" ");
        let ending = match (self.subtype.as_str(), self.api_error_status) {
            ("error_max_turns", _) => Ending::TurnLimit,
            ("error_max_budget_usd", _) => Ending::OutOfBudget,
            _ if self.stop_reason.as_deref() == Some("refusal") => {
                Ending::Failed("The model declined the task.".to_owned())
            }
            _ if !self.is_error => Ending::Finished,
            (_, Some(401 | 403)) => unusable(NO_LOGIN),
            (_, Some(429 | 529)) => Ending::rate_limited(None),
            _ => Ending::Failed(format!("Claude Code failed: {complaint}")),
        };
        let gone = self.is_error && is_gone(&complaint);
        let refused =
            self.permission_denials.into_iter().filter_map(|denial| Refused::deserialize(denial).ok());
        [
            Signal::Totals { tally, own, priced },
            Signal::Denied(refused.map(Into::into).collect()),
            Signal::Closed(ending),
        ]
        .into_iter()
        .chain(gone.then_some(Signal::Gone))
        .collect()
    }
}
