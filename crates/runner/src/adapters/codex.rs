//! The `codex_local` adapter: Codex, headless.

use std::ffi::OsStr;
use std::path::PathBuf;

use paperclip_core::control::agents::adapter::{CodexConfig, OWN_SERVER as SERVER, Program};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{BillingType, Cents, Entry, RunError, Tally, Tokens, Uuid};
use serde::Deserialize;
use serde_json::{Value, json};

use super::codex_settings;
use super::complaint::Complaint;
use super::dialect::{Dialect, Start};
use super::session::Signal;
use super::stage::Profile;
use crate::duty::Step;
use crate::environment::Environment;
use crate::login::Keeping;

const NO_LOGIN: &str = "Codex has no login, or its key is refused. Run `codex login` on the worker, as the user that agents run as, or correct its CODEX_API_KEY.";
const NO_CREDIT: &str =
    "OpenAI refuses Codex for want of credit. Add some to the account, or raise its spend cap.";

const KEEPING: Keeping = Keeping {
    variable: Some("CODEX_HOME"),
    folder: ".codex",
    login_file: "auth.json",
    login_key: None,
    refreshed: &["/tokens/id_token", "/tokens/access_token", "/tokens/refresh_token", "/last_refresh"],
    account: Some("/tokens/account_id"),
};

impl Dialect for CodexConfig {
    const PROFILE: Profile = Profile {
        name: "Codex",
        command: "codex",
        install: "with `npm install -g @openai/codex`",
        variables: &["CODEX_API_KEY", "CODEX_HOME"],
        keeping: Some(&KEEPING),
        // It finds them in the usual folder, and lists them without their descriptions.
        skills: None,
    };
    const PROVIDER: &str = "openai";

    fn program(&self) -> &Program {
        &self.program
    }

    fn model(&self) -> &str {
        self.model.as_deref().unwrap_or("codex-default")
    }

    fn arguments(&self, start: &Start) -> Step<Vec<String>> {
        let is_free = self.bypass_sandbox || start.is_sandboxed();
        let sandbox =
            if is_free { "--dangerously-bypass-approvals-and-sandbox" } else { "--sandbox=workspace-write" };
        let mut arguments = ["exec", "--json", "--skip-git-repo-check", sandbox].map(str::to_owned).to_vec();
        arguments.extend(codex_settings::hand_over(self, start, is_free)?);
        arguments.extend(self.model.as_ref().map(|model| format!("--model={model}")));
        arguments.extend(self.program.args.clone());
        arguments.extend(start.resume.into_iter().flat_map(|id| ["resume".to_owned(), id.to_string()]));
        arguments.push("-".to_owned());
        Ok(arguments)
    }

    fn read(line: &str) -> Option<Vec<Signal>> {
        Some(match serde_json::from_str(line).ok()? {
            Event::Started { thread_id } => vec![Signal::Started(thread_id)],
            Event::ItemStarted { item } => Vec::from_iter(item.call().map(Signal::Said)),
            Event::ItemCompleted { item: Item::AgentMessage { text } } => {
                vec![Signal::Message(text.clone()), Signal::Said(Entry::Text { text })]
            }
            Event::ItemCompleted { item } => Vec::from_iter(item.outcome().map(Signal::Said)),
            Event::Completed { usage } => {
                let tally = Tally { tokens: usage.tokens(), cents: Cents(0) };
                vec![
                    Signal::Totals { tally, own: Tally::default(), priced: false },
                    Signal::Closed(Ending::Finished),
                ]
            }
            Event::Failed { error: Words { message } } => {
                let ending = known_failure(&message)
                    .unwrap_or_else(|| Ending::Failed(format!("Codex failed: {message}")));
                let gone = (ending == Ending::ContextFull).then_some(Signal::Gone);
                [Signal::Closed(ending)].into_iter().chain(gone).collect()
            }
            Event::Error(Words { message }) => vec![Signal::Said(Entry::Log { text: message + "\n" })],
            Event::Other => Vec::new(),
        })
    }

    fn read_stderr(text: &str) -> Option<Signal> {
        let last = text.lines().rfind(|line| !line.trim().is_empty())?;
        if last.contains("no rollout found") {
            return Some(Signal::Gone);
        }
        let cause = "Codex could not reach an MCP server. Check the worker's --api-url, and `adapterConfig.mcpServers`.";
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

fn known_failure(message: &str) -> Option<Ending> {
    Some(match Complaint::of(message)? {
        Complaint::NoLogin => Ending::Unusable(RunError::MissingCredential, NO_LOGIN.to_owned()),
        Complaint::NoCredit => Ending::OutOfCredit(NO_CREDIT.to_owned()),
        Complaint::Limited(wait) => Ending::rate_limited(wait),
        Complaint::ContextFull => Ending::ContextFull,
    })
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
    Failed { error: Words },
    /// The turn may go on.
    #[serde(rename = "error")]
    Error(Words),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Words {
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
        error: Option<Words>,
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
    Error(Words),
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
            Self::Error(Words { message }) => return Some(Entry::Log { text: message + "\n" }),
            Self::McpToolCall { id, result, error, status, .. } => {
                let parts = result.into_iter().flat_map(|answer| answer.content).filter_map(|part| part.text);
                (id, parts.chain(error.map(|error| error.message)).collect::<Vec<_>>().join("\n"), status)
            }
            Self::CommandExecution { id, aggregated_output, status, .. } => (id, aggregated_output, status),
            Self::FileChange { id, status, .. } => (id, status.clone(), status),
            Self::AgentMessage { .. } | Self::Other => return None,
        };
        Some(Entry::answer(id, text, status != "completed"))
    }
}
