//! The `codex_local` adapter: Codex, headless.

use std::ffi::OsStr;
use std::path::PathBuf;

use paperclip_core::control::agents::adapter::{CodexConfig, Program};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::{Dialect, SERVER, Start, TOKEN_VARIABLE};
use super::session::Signal;
use crate::duty::Step;
use crate::environment::Environment;
use crate::login::{Folder, Keeping};

const NO_LOGIN: &str = "Codex has no login, or its key is refused. Run `codex login` on the worker, as the user that agents run as, or correct its CODEX_API_KEY.";
const NO_CREDIT: &str = "OpenAI refuses Codex for want of credit. Add some to the account.";

const SETTINGS_FILE: &str = "config.toml";

/// Of the user's settings, besides those that start with `model`: how to reach the model, and what to tell OpenAI.
const KEPT_SETTINGS: &[&str] = &[
    "analytics",
    "chatgpt_base_url",
    "check_for_update_on_startup",
    "feedback",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "openai_base_url",
    "otel",
    "service_tier",
];

impl Dialect for CodexConfig {
    const NAME: &str = "Codex";
    const COMMAND: &str = "codex";
    const PACKAGE: &str = "@openai/codex";
    const PROVIDER: &str = "openai";
    const VARIABLES: &[&str] = &["CODEX_API_KEY", "CODEX_HOME"];
    const KEEPING: Keeping = Keeping {
        variable: "CODEX_HOME",
        folder: ".codex",
        login_file: "auth.json",
        login_key: None,
        refreshed: &["/tokens/id_token", "/tokens/access_token", "/tokens/refresh_token", "/last_refresh"],
        account: Some("/tokens/account_id"),
    };

    fn program(&self) -> &Program {
        &self.program
    }

    fn model(&self) -> &str {
        self.model.as_deref().unwrap_or("codex-default")
    }

    fn arguments(&self, start: &Start) -> Vec<String> {
        let server = |key| format!("mcp_servers.{SERVER}.{key}");
        // These values are written the same in JSON and in TOML.
        let mut settings = vec![
            (server("url"), json!(start.mcp_url)),
            (server("bearer_token_env_var"), json!(TOKEN_VARIABLE)),
            (server("required"), json!(true)),
            (server("default_tools_approval_mode"), json!("approve")),
            // Or a model has to search for our tools first.
            (server("omit_tools_from"), json!(["deferred"])),
            // A snapshot would leave the environment, with its secrets, in a file.
            ("features.shell_snapshot".to_owned(), json!(false)),
            // These come with the user's account, and would act as the user in their mail or their repositories.
            ("features.apps".to_owned(), json!(false)),
            ("features.plugins".to_owned(), json!(false)),
        ];
        settings
            .extend(self.effort.as_ref().map(|effort| ("model_reasoning_effort".to_owned(), json!(effort))));
        settings.extend(start.is_sandboxed.then(|| ("web_search".to_owned(), json!("live"))));
        let mut arguments = ["exec", "--json", "--skip-git-repo-check"].map(str::to_owned).to_vec();
        arguments.extend_from_slice(start.settings);
        if self.bypass_sandbox || start.is_sandboxed {
            arguments.push("--dangerously-bypass-approvals-and-sandbox".to_owned());
        } else {
            settings.extend([
                ("sandbox_mode".to_owned(), json!("workspace-write")),
                (
                    "sandbox_workspace_write.network_access".to_owned(),
                    json!(self.network_access == Some(true)),
                ),
                ("approval_policy".to_owned(), json!("never")),
            ]);
        }
        arguments.extend(
            settings.into_iter().flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]),
        );
        arguments.extend(self.model.as_ref().map(|model| format!("--model={model}")));
        arguments.extend(self.program.args.clone());
        arguments.extend(start.resume.into_iter().flat_map(|id| ["resume".to_owned(), id.to_string()]));
        arguments.push("-".to_owned());
        arguments
    }

    fn settle_in(users: Option<&Folder>, agents: Option<&Folder>) -> Step<Vec<String>> {
        let (text, _) = users.and_then(|users| users.read(SETTINGS_FILE).ok()).unzip();
        let mut settings: toml::Table =
            text.unwrap_or_default().parse().map_err(|error: toml::de::Error| {
                let cause = format!(
                    "Codex's {SETTINGS_FILE} on the worker is not valid: {}. Correct it.",
                    error.message()
                );
                Ending::Unusable(RunError::MissingProgram, cause)
            })?;
        if let Some(agents) = agents {
            // The instructions' file is one that it could not read.
            let is_kept = |key: &str| {
                (key.starts_with("model") && !key.ends_with("_file")) || KEPT_SETTINGS.contains(&key)
            };
            settings.retain(|key, _| is_kept(key));
            let failed =
                |error| Ending::Failed(format!("Codex's {SETTINGS_FILE} could not be written: {error}."));
            return agents.write(SETTINGS_FILE, &settings.to_string()).map(|_| Vec::new()).map_err(failed);
        }
        let servers = settings
            .get("mcp_servers")
            .and_then(toml::Value::as_table)
            .into_iter()
            .flat_map(toml::Table::keys);
        let off: Vec<_> = servers
            .filter(|name| *name != SERVER)
            .map(|name| format!("{}={{enabled=false}}", json!(name)))
            .collect();
        Ok(if off.is_empty() {
            Vec::new()
        } else {
            vec!["-c".to_owned(), format!("mcp_servers={{{}}}", off.join(","))]
        })
    }

    fn read(line: &str) -> Option<Vec<Signal>> {
        Some(match serde_json::from_str(line).ok()? {
            Event::Started { thread_id } => vec![Signal::Started(thread_id)],
            Event::ItemStarted { item } => Vec::from_iter(item.call().map(Signal::Said)),
            Event::ItemCompleted { item } => Vec::from_iter(item.outcome().map(Signal::Said)),
            Event::Completed { usage } => {
                let tally = Tally { tokens: usage.tokens(), cents: Cents(0) };
                vec![
                    Signal::Totals { tally, own: Tally::default(), priced: false },
                    Signal::Closed(Ending::Finished),
                ]
            }
            Event::Failed { error: Complaint { message } } => {
                let known = known_failure(&message);
                vec![Signal::Closed(
                    known.unwrap_or_else(|| Ending::Failed(format!("Codex failed: {message}"))),
                )]
            }
            Event::Error(Complaint { message }) => vec![Signal::Said(Entry::Log { text: message + "\n" })],
            Event::Other => Vec::new(),
        })
    }

    fn read_stderr(text: &str) -> Option<Signal> {
        let last = text.lines().rfind(|line| !line.trim().is_empty())?;
        if last.contains("no rollout found") {
            return Some(Signal::Gone);
        }
        let cause = "Codex could not reach Paperclip's MCP server. Check the worker's --api-url.";
        let cut_off = text.contains("MCP server").then(|| Ending::Failed(cause.to_owned()));
        cut_off.or_else(|| known_failure(last)).map(Signal::Closed)
    }

    /// Its events name no model, and give usage only if the turn ends well. The file is
    /// `sessions/YEAR/MONTH/DAY/rollout-TIME-SESSION.jsonl`, and is not documented: without it, usage comes late.
    fn journal(environment: &Environment, session: Uuid) -> Option<PathBuf> {
        let variable = |name| environment.get(OsStr::new(name)).map(PathBuf::from);
        let home = variable("CODEX_HOME").or_else(|| Some(variable("HOME")?.join(".codex")))?;
        let newest_first = |folder: PathBuf| {
            let mut paths: Vec<_> =
                folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            paths.sort();
            paths.into_iter().rev()
        };
        let mut files = newest_first(home.join("sessions"))
            .flat_map(newest_first)
            .flat_map(newest_first)
            .flat_map(newest_first);
        let ending = format!("-{session}.jsonl");
        files.find(|path| path.to_string_lossy().ends_with(&ending))
    }

    fn read_journal(line: &str) -> Option<Signal> {
        Some(match serde_json::from_str(line).ok()? {
            Noted::TurnContext { model } => Signal::Model(model, BillingType::Unknown),
            Noted::EventMsg { info } => Signal::SoFar(info.total_token_usage.tokens()),
        })
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
enum Noted {
    TurnContext { model: String },
    EventMsg { info: Count },
}

#[derive(Deserialize)]
struct Count {
    total_token_usage: Totals,
}

/// Codex tells these apart only in words.
fn known_failure(message: &str) -> Option<Ending> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.to_lowercase().contains(phrase));
    let unusable = |cause: &str| Some(Ending::Unusable(RunError::MissingCredential, cause.to_owned()));
    match () {
        () if says(&["not logged in", "status 401", "missing environment variable", "sign in again"]) => {
            unusable(NO_LOGIN)
        }
        () if says(&["quota exceeded"]) => unusable(NO_CREDIT),
        () if says(&["usage limit"]) => Some(Ending::rate_limited(Some(std::time::Duration::from_mins(15)))),
        () => says(&["429 too many", "rate limit"]).then(|| Ending::rate_limited(None)),
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "thread.started")]
    Started { thread_id: Uuid },
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "turn.completed")]
    Completed { usage: Totals },
    #[serde(rename = "turn.failed")]
    Failed { error: Complaint },
    /// The turn may go on.
    #[serde(rename = "error")]
    Error(Complaint),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Complaint {
    message: String,
}

/// Over the whole conversation. The input includes what was read from the cache and written to it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Totals {
    input_tokens: u32,
    cached_input_tokens: u32,
    cache_write_input_tokens: u32,
    output_tokens: u32,
}

impl Totals {
    fn tokens(&self) -> Tokens {
        Tokens::of_prompt(
            self.input_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
            self.output_tokens,
        )
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    McpToolCall {
        id: String,
        server: String,
        tool: String,
        arguments: Value,
        result: Option<Answer>,
        error: Option<Complaint>,
        status: String,
    },
    CommandExecution {
        id: String,
        command: String,
        aggregated_output: String,
        status: String,
    },
    FileChange {
        id: String,
        changes: Value,
        status: String,
    },
    /// A warning.
    Error(Complaint),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Answer {
    content: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

impl Item {
    fn call(self) -> Option<Entry> {
        let (id, name, input) = match self {
            Self::McpToolCall { id, server, tool, arguments, .. } => {
                (id, if server == SERVER { tool } else { format!("{server}.{tool}") }, arguments)
            }
            Self::CommandExecution { id, command, .. } => {
                (id, "shell".to_owned(), json!({"command": command}))
            }
            Self::FileChange { id, changes, .. } => {
                (id, "apply_patch".to_owned(), json!({"changes": changes}))
            }
            _ => return None,
        };
        Some(Entry::ToolCall { id, name, input: input.to_string() })
    }

    fn outcome(self) -> Option<Entry> {
        let (id, text, status) = match self {
            Self::AgentMessage { text } => return Some(Entry::Text { text }),
            Self::Error(Complaint { message }) => return Some(Entry::Log { text: message + "\n" }),
            Self::McpToolCall { id, result, error, status, .. } => {
                let parts = result.into_iter().flat_map(|answer| answer.content).filter_map(|part| part.text);
                (id, parts.chain(error.map(|error| error.message)).collect::<Vec<_>>().join("\n"), status)
            }
            Self::CommandExecution { id, aggregated_output, status, .. } => (id, aggregated_output, status),
            Self::FileChange { id, status, .. } => (id, status.clone(), status),
            Self::Other => return None,
        };
        Some(Entry::answer(id, text, status != "completed"))
    }
}
