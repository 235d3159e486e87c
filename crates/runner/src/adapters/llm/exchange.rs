//! What is sent to a model and what comes back, whichever protocol carries it.

use paperclip_core::control::{Cents, Tokens};
use paperclip_protocol::ToolOffer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Turn {
    User(String),
    /// As its provider sent it, since that may want its reasoning or a signature back.
    Model(Value),
    Answers(Vec<Answer>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) id: String,
    pub(super) text: String,
    pub(super) failed: bool,
}

pub(super) type Listener<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) role: &'a str,
    pub(super) turns: Vec<&'a Turn>,
    pub(super) tools: Vec<&'a ToolOffer>,
    pub(super) must_call: bool,
    pub(super) max_output_tokens: Option<u32>,
    /// The same for requests that begin alike.
    pub(super) cache_key: &'a str,
    /// With one, the reply is streamed, and it is told the text so far.
    pub(super) listener: Option<Listener<'a>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    /// JSON, unless the model has made a mistake.
    pub(super) arguments: String,
}

impl Call {
    pub(super) fn new(id: String, name: String, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::String(text) if !text.trim().is_empty() => text.clone(),
            Value::String(_) | Value::Null => "{}".to_owned(),
            other => other.to_string(),
        };
        Self { id, name, arguments }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stop {
    Whole,
    /// At the limit of its output.
    CutShort,
    ContextFull,
    /// With its words, if it has any.
    Declined(String),
}

pub(super) struct Reply {
    /// None if it is empty, which no provider takes back.
    pub(super) turn: Option<Turn>,
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) stop: Stop,
}

/// What a call has used, under the names of any protocol. A reply that cannot be read is paid for too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Used {
    #[serde(alias = "prompt_tokens")]
    input_tokens: Option<u32>,
    #[serde(alias = "completion_tokens")]
    output_tokens: Option<u32>,
    total_tokens: Option<u32>,
    #[serde(alias = "prompt_tokens_details")]
    input_tokens_details: Option<Cache>,
    /// DeepSeek's.
    prompt_cache_hit_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    /// OpenRouter's, in dollars.
    cost: Value,
    is_byok: Option<bool>,
    cost_details: Value,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(default)]
struct Cache {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

impl Used {
    pub(super) fn of(body: &Value) -> Self {
        let mut usage = body["usage"].as_object().cloned().unwrap_or_default();
        // A gateway may give the names of two protocols.
        if usage.contains_key("prompt_tokens") {
            usage.retain(|name, _| {
                !["input_tokens", "output_tokens", "input_tokens_details"].contains(&name.as_str())
            });
        }
        Self::deserialize(Value::Object(usage)).unwrap_or_default()
    }

    /// Only Anthropic leaves the cache out of the input.
    pub(super) fn tokens(&self, is_anthropic: bool) -> Tokens {
        let (input, output, cache) = (
            self.input_tokens.unwrap_or(0),
            self.output_tokens.unwrap_or(0),
            self.input_tokens_details.unwrap_or_default(),
        );
        let read = cache
            .cached_tokens
            .or(self.prompt_cache_hit_tokens)
            .or(self.cache_read_input_tokens)
            .unwrap_or(0);
        let written = cache.cache_write_tokens.or(self.cache_creation_input_tokens).unwrap_or(0);
        if is_anthropic {
            return Tokens {
                input_tokens: input,
                cached_input_tokens: read,
                cache_write_tokens: written,
                output_tokens: output,
            };
        }
        // Google and xAI count reasoning only in the total.
        Tokens::of_prompt(
            input,
            read,
            written,
            output.max(self.total_tokens.unwrap_or(0).saturating_sub(input)),
        )
    }

    pub(super) fn cost(&self) -> Option<Cents> {
        let upstream =
            self.cost_details["upstream_inference_cost"].as_f64().filter(|_| self.is_byok == Some(true));
        crate::adapters::session::from_dollars(self.cost.as_f64()? + upstream.unwrap_or(0.0))
    }
}
