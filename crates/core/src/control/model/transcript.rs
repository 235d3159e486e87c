use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::control::{Refusal, Timestamp, Tokens, Usage};

words! {
    pub enum Stream {
        Stdout = "stdout",
        Stderr = "stderr",
        System = "system",
    }
}

/// One step of a run, in the same form for every adapter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// A piece of what a program printed, or a remark of the worker's.
    Log {
        text: String,
    },
    /// What the model said.
    Text {
        text: String,
    },
    /// `input` is JSON, unless it was too long and is cut short.
    ToolCall {
        id: String,
        name: String,
        input: String,
    },
    ToolResult {
        id: String,
        text: String,
        failed: bool,
    },
    /// The rules said no to a tool call.
    Refusal {
        id: String,
        code: String,
        text: String,
    },
    /// Storing it is what charges it.
    Usage(Usage),
}

const REFUSED: &str = "Refused (";

impl Refusal {
    /// As a model reads it.
    pub fn for_a_model(&self) -> String {
        format!("{REFUSED}{}): {}", self.code, self.message)
    }
}

impl Entry {
    /// A tool's answer, in which a refusal is known again after its way through another program.
    pub fn answer(id: String, text: String, failed: bool) -> Self {
        let refusal = text.strip_prefix(REFUSED).and_then(|rest| rest.split_once("): ")).filter(|_| failed);
        match refusal {
            Some((code, text)) => Self::Refusal { id, code: code.to_owned(), text: text.to_owned() },
            None => Self::ToolResult { id, text, failed },
        }
    }

    /// The word in its `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Log { .. } => "log",
            Self::Text { .. } => "text",
            Self::ToolCall { .. } => "tool_call",
            Self::ToolResult { .. } => "tool_result",
            Self::Refusal { .. } => "refusal",
            Self::Usage(_) => "usage",
        }
    }

    /// Every text in it that came from outside.
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Log { text } | Self::Text { text } => vec![text],
            Self::ToolCall { id, name, input } => vec![id, name, input],
            Self::ToolResult { id, text, .. } => vec![id, text],
            Self::Refusal { id, code, text } => vec![id, code, text],
            Self::Usage(usage) => vec![&mut usage.model],
        }
    }
}

/// As plain text, which reads well when the entries of a run are put end to end.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log { text } => f.write_str(text),
            Self::Text { text } => writeln!(f, "{text}"),
            Self::ToolCall { name, input, .. } => writeln!(f, "> {name} {input}"),
            Self::ToolResult { text, failed, .. } => {
                writeln!(f, "< {}{text}", if *failed { "failed: " } else { "" })
            }
            Self::Refusal { code, text, .. } => writeln!(f, "!! REFUSED {code}: {text}"),
            Self::Usage(Usage { model, tokens, cost_cents: None, .. }) if *tokens == Tokens::default() => {
                writeln!(f, "$ {model}: tokens and cost unknown")
            }
            Self::Usage(Usage { model, tokens, cost_cents, .. }) => {
                let input = [tokens.input_tokens, tokens.cached_input_tokens, tokens.cache_write_tokens];
                let input: u64 = input.into_iter().map(u64::from).sum();
                let cost =
                    cost_cents.map_or("price unknown".to_owned(), |cost| format!("{} cents", cost.as_f64()));
                writeln!(f, "$ {model}: {input} tokens in, {} out, {cost}", tokens.output_tokens)
            }
        }
    }
}

/// An entry, with its place in the run's transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogChunk {
    pub ts: Timestamp,
    pub stream: Stream,
    pub entry: Entry,
    /// From 1.
    pub seq: u32,
}

impl LogChunk {
    /// The chunk as a line of the run's log.
    pub fn line(&self) -> String {
        let Self { ts, stream, entry, seq } = self;
        format!("{}\n", json!({"ts": ts, "stream": stream, "chunk": entry.to_string(), "seq": seq}))
    }
}
