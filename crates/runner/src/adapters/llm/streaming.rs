//! A streamed answer, put together into the body that its provider would have sent whole.

use paperclip_core::control::Object;
use paperclip_core::control::agents::adapter::Provider;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::exchange::Listener;
use super::model::MAX_REPLY_BYTES;
use crate::adapters::lines::Lines;

/// Each word comes in an envelope many times its size.
const MAX_STREAM_BYTES: usize = 4 * MAX_REPLY_BYTES;
/// The fields that come in pieces. Any other is replaced by its latest value.
const GROWING: [&str; 9] = [
    "arguments",
    "content",
    "partial_json",
    "reasoning",
    "reasoning_content",
    "refusal",
    "summary",
    "text",
    "thinking",
];

/// A server may answer with plain JSON, whatever it was asked for.
pub(super) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    response.status().is_success()
        && kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// A stream that breaks off gives a body with an error, and with the usage that it has told of.
pub(super) async fn gather(mut response: Response, provider: Provider, listener: Listener<'_>) -> Value {
    let (mut answer, mut bytes) = (Gathering::new(provider), 0);
    // What an earlier attempt has said is taken back.
    listener("");
    while !answer.is_over && bytes <= MAX_STREAM_BYTES {
        let Ok(Some(piece)) = response.chunk().await else { break };
        let before = answer.text.len();
        bytes += piece.len();
        answer.read(&piece);
        if answer.text.len() > before {
            listener(&answer.text);
        }
    }
    answer.body()
}

struct Gathering {
    provider: Provider,
    lines: Lines,
    /// Of the event that has not ended yet.
    data: String,
    body: Object,
    /// Anthropic's blocks, or the choices of a chat completion.
    parts: Vec<Object>,
    text: String,
    /// The model has stopped. Its usage may still follow.
    is_whole: bool,
    is_over: bool,
}

fn fields(value: Option<Value>) -> Object {
    if let Some(Value::Object(fields)) = value { fields } else { Object::new() }
}

fn merge(whole: &mut Object, delta: Object) {
    for (name, more) in delta {
        match (whole.get_mut(&name), more) {
            (Some(_), Value::Null) => {}
            (Some(Value::String(text)), Value::String(more))
                if more.is_empty() || GROWING.contains(&name.as_str()) =>
            {
                text.push_str(&more)
            }
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            (Some(Value::Array(items)), Value::Array(more)) => {
                for item in more {
                    merge_item(items, item);
                }
            }
            (_, Value::Array(more)) => {
                let mut items = Vec::new();
                for item in more {
                    merge_item(&mut items, item);
                }
                whole.insert(name, Value::Array(items));
            }
            (_, more) => drop(whole.insert(name, more)),
        }
    }
}

/// A call is known by its index. Some servers give none, or the same to all, and then a new id begins a new one.
fn merge_item(items: &mut Vec<Value>, item: Value) {
    let continues = |earlier: &&mut Value| {
        let agrees = |name| {
            item[name]
                .as_str()
                .is_none_or(|own| own.is_empty() || earlier[name].as_str().is_none_or(|known| known == own))
        };
        earlier["index"] == item["index"] && agrees("id") && agrees("type")
    };
    match (items.iter_mut().rfind(continues), item) {
        (Some(Value::Object(earlier)), Value::Object(more)) => merge(earlier, more),
        (_, item) => items.push(item),
    }
}

impl Gathering {
    fn new(provider: Provider) -> Self {
        let (lines, data, body, parts, text) = Default::default();
        Self { provider, lines, data, body, parts, text, is_whole: false, is_over: false }
    }

    fn read(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let mut lines = std::mem::take(&mut self.lines);
        lines.split(bytes, |line| match line.map(str::trim_end) {
            Some("") => self.end_event(),
            Some(line) => self.data.extend(line.strip_prefix("data:")),
            None => (self.is_whole, self.is_over) = (false, true),
        });
        self.lines = lines;
    }

    fn end_event(&mut self) {
        let data = std::mem::take(&mut self.data);
        if self.is_over {
            return;
        }
        if data.trim() == "[DONE]" {
            (self.is_whole, self.is_over) = (self.is_whole || self.provider == Provider::OpenAi, true);
        }
        let Ok(mut event) = serde_json::from_str::<Object>(&data) else { return };
        if let Some(error) = event.remove("error").filter(|error| !error.is_null()) {
            self.body.insert("error".to_owned(), error);
            self.is_over = true;
        }
        let kind = event.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
        match self.provider {
            Provider::Anthropic => self.of_messages(&kind, event),
            Provider::OpenAi => self.of_chat(event),
            Provider::OpenAiResponses => self.of_responses(&kind, event),
        }
    }

    fn of_messages(&mut self, kind: &str, mut event: Object) {
        let mut delta = fields(event.remove("delta"));
        match kind {
            "message_start" => self.body = fields(event.remove("message")),
            "content_block_start" => self.parts.push(fields(event.remove("content_block"))),
            "content_block_delta" => {
                self.text.extend(delta.get("text").and_then(Value::as_str));
                delta.remove("type");
                let index =
                    event.get("index").and_then(Value::as_u64).and_then(|index| usize::try_from(index).ok());
                if let Some(block) = index.and_then(|index| self.parts.get_mut(index)) {
                    merge(block, delta);
                }
            }
            "message_delta" => {
                delta.extend(event.remove_entry("usage"));
                merge(&mut self.body, delta);
                self.is_whole = true;
            }
            "message_stop" => self.is_over = true,
            _ => {}
        }
    }

    fn of_chat(&mut self, mut event: Object) {
        let mut choice =
            fields(event.remove("choices").and_then(|mut choices| Some(choices.get_mut(0)?.take())));
        self.is_whole |=
            choice.get("finish_reason").and_then(Value::as_str).is_some_and(|reason| !reason.is_empty());
        if let Some(delta) = choice.remove("delta") {
            self.text.extend(delta["content"].as_str());
            choice.insert("message".to_owned(), delta);
        }
        self.parts.resize_with(1, Object::new);
        merge(&mut self.parts[0], choice);
        merge(&mut self.body, event);
    }

    /// The closing event has the whole response.
    fn of_responses(&mut self, kind: &str, mut event: Object) {
        match kind {
            "response.output_text.delta" => self.text.extend(event.get("delta").and_then(Value::as_str)),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.body = fields(event.remove("response"));
                (self.is_whole, self.is_over) = (true, true);
            }
            "error" => {
                self.body.entry("error").or_insert(Value::Object(event));
                self.is_over = true;
            }
            _ => {}
        }
    }

    fn body(mut self) -> Value {
        // The last event may lack its empty line.
        self.read(b"\n\n");
        let (mut body, mut parts) = (Value::Object(self.body), self.parts);
        match self.provider {
            Provider::Anthropic => {
                for block in &mut parts {
                    if let Some(Value::String(input)) =
                        block.remove("partial_json").filter(|input| input != "")
                    {
                        // What is not JSON is refused by the tool, for the lack of its arguments.
                        block.insert(
                            "input".to_owned(),
                            serde_json::from_str(&input).unwrap_or_else(|_| json!({})),
                        );
                    }
                }
                body["content"] = json!(parts);
            }
            Provider::OpenAi => {
                body["choices"] = json!(parts);
                // A server may not take back what belongs only to a stream.
                let calls = body.pointer_mut("/choices/0/message/tool_calls").and_then(Value::as_array_mut);
                for call in calls.into_iter().flatten().filter_map(Value::as_object_mut) {
                    call.remove("index");
                }
            }
            Provider::OpenAiResponses => {}
        }
        if !self.is_whole && body["error"].is_null() {
            body["error"] = json!({"type": "server_error", "message": "The reply broke off."});
        }
        body
    }
}

#[cfg(test)]
mod tests {
    use super::super::trouble::Trouble;
    use super::*;

    fn gathered(provider: Provider, events: &[Value]) -> Value {
        let stream: String =
            events.iter().map(|event| format!(": ping\r\n\r\ndata: {event}\r\n\r\n")).collect();
        let mut answer = Gathering::new(provider);
        stream.as_bytes().chunks(3).for_each(|piece| answer.read(piece));
        answer.body()
    }

    #[test]
    fn calls_are_told_apart_by_their_index_or_their_id() {
        let piece = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
        let opening =
            |index, id| piece(json!({"index": index, "id": id, "function": {"name": id, "arguments": "{"}}));
        let closing = |index| piece(json!({"index": index, "id": "", "function": {"arguments": "}"}}));
        let stop = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]});
        let body = gathered(
            Provider::OpenAi,
            &[opening(0, "a"), opening(1, "é"), closing(0), closing(1), opening(0, "c"), closing(0), stop],
        );
        let calls = ["a", "é", "c"].map(|id| json!({"id": id, "function": {"name": id, "arguments": "{}"}}));
        assert_eq!(
            (&body["choices"][0]["message"]["tool_calls"], &body["error"]),
            (&json!(calls), &Value::Null)
        );
    }

    #[test]
    fn a_stream_that_breaks_off_keeps_its_usage_and_is_worth_another_try() {
        let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 7}}});
        let body = gathered(Provider::Anthropic, std::slice::from_ref(&start));
        assert_eq!(body["usage"]["input_tokens"], 7);
        assert!(matches!(Trouble::within(&body), Some(Trouble::Passing(_))));
        let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
        assert!(matches!(
            Trouble::within(&gathered(Provider::Anthropic, &[start, overloaded])),
            Some(Trouble::Limited(_))
        ));
    }
}
