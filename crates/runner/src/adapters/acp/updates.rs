//! From an ACP agent's updates to its run's transcript and cost.

use std::collections::HashMap;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    Content, ContentBlock, RequestPermissionRequest, SessionNotification, SessionUpdate, ToolCallContent,
    ToolCallStatus, ToolCallUpdate,
};
use paperclip_core::control::Entry;
use paperclip_core::control::agents::adapter::OWN_SERVER;
use serde::Deserialize;
use serde_json::Value;

use crate::adapters::session::{Session, Signal, from_dollars};

/// A longer message becomes several entries.
const MAX_TEXT_BYTES: usize = 12_000;

/// Of calls that have not ended.
const MAX_CALLS: usize = 1000;

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: String,
    method: Option<String>,
    #[serde(default)]
    params: Value,
}

struct Call {
    name: String,
    is_told: bool,
}

pub(super) struct Updates<'a> {
    pub(super) session: Session<'a>,
    /// Until it has been prompted, an agent only replays what is already in an earlier transcript.
    pub(super) is_prompted: bool,
    pub(super) has_told_cost: bool,
    pub(super) heard_at: Instant,
    text: String,
    calls: HashMap<String, Call>,
}

/// Each program marks our tools in its own way.
fn own_name(name: &str) -> &str {
    let marks = [format!("mcp__{OWN_SERVER}__"), format!("mcp_{OWN_SERVER}_"), format!("{OWN_SERVER}_")];
    let unmarked = marks.iter().find_map(|mark| name.strip_prefix(mark));
    unmarked.or_else(|| name.strip_suffix(&format!(" ({OWN_SERVER} MCP Server)"))).unwrap_or(name)
}

/// Gemini CLI puts a refusal inside a text of JSON.
fn unwrapped(answer: String) -> String {
    let quoted = answer
        .find("\"Refused (")
        .map(|at| String::deserialize(&mut serde_json::Deserializer::from_str(&answer[at..])));
    quoted.and_then(Result::ok).unwrap_or(answer)
}

impl<'a> Updates<'a> {
    pub(super) fn new(session: Session<'a>) -> Self {
        Self {
            session,
            is_prompted: false,
            has_told_cost: false,
            heard_at: Instant::now(),
            text: String::new(),
            calls: HashMap::new(),
        }
    }

    /// Returns whether the line is for the connection. Updates are read here, so that none comes after its turn's end.
    pub(super) fn hear(&mut self, line: Option<&str>) -> bool {
        self.heard_at = Instant::now();
        let Some(Ok(Message { method, params, .. })) = line.map(serde_json::from_str) else {
            self.session.hear(line, |_| None);
            return false;
        };
        match method.as_deref() {
            Some("session/update") => {
                let update = SessionNotification::deserialize(params).ok().filter(|_| self.is_prompted);
                if let Some(notification) = update {
                    self.apply(notification.update);
                }
                return false;
            }
            Some("session/request_permission") => {
                if let Ok(request) = RequestPermissionRequest::deserialize(params) {
                    self.follow(request.tool_call);
                }
            }
            _ => {}
        }
        true
    }

    pub(super) fn end_text(&mut self) {
        self.session.context.end_message();
        self.transcribe_text();
    }

    fn transcribe_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            self.session.apply(Signal::Said(Entry::Text { text }));
        }
    }

    fn apply(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(piece) = chunk.content {
                    self.text.push_str(&piece.text);
                    self.session.context.say(&piece.text);
                }
                if self.text.len() > MAX_TEXT_BYTES {
                    self.transcribe_text();
                }
            }
            SessionUpdate::ToolCall(call) => self.follow(call.into()),
            SessionUpdate::ToolCallUpdate(update) => self.follow(update),
            SessionUpdate::UsageUpdate(usage) => {
                // A program that has no price for its model says 0.
                let dollars = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
                if let Some(cents) = dollars.and_then(|cost| from_dollars(cost.amount)) {
                    self.has_told_cost = true;
                    self.session.cost_so_far(cents);
                }
            }
            _ => {}
        }
    }

    /// A call's name, input and answer may each come by themselves.
    fn follow(&mut self, ToolCallUpdate { tool_call_id, fields, .. }: ToolCallUpdate) {
        self.end_text();
        let id = tool_call_id.to_string();
        let name = fields.name.or(fields.title).unwrap_or_default();
        let mut call =
            self.calls.remove(&id).unwrap_or(Call { name: own_name(&name).to_owned(), is_told: false });
        let failed = fields.status == Some(ToolCallStatus::Failed);
        let has_ended = failed || fields.status == Some(ToolCallStatus::Completed);
        let input =
            fields.raw_input.filter(|input| input.as_object().is_none_or(|fields| !fields.is_empty()));
        if !call.is_told
            && (has_ended || input.is_some() || fields.status == Some(ToolCallStatus::InProgress))
        {
            call.is_told = true;
            let input = input.map_or("{}".to_owned(), |input| input.to_string());
            self.session.apply(Signal::Said(Entry::ToolCall {
                id: id.clone(),
                name: call.name.clone(),
                input,
            }));
        }
        if has_ended {
            let parts = fields.content.into_iter().flatten().filter_map(|part| match part {
                ToolCallContent::Content(Content { content: ContentBlock::Text(part), .. }) => {
                    Some(part.text)
                }
                ToolCallContent::Diff(diff) => Some(format!("Changed {}.", diff.path.display())),
                _ => None,
            });
            let answer = parts.collect::<Vec<_>>().join("\n");
            self.session.apply(Signal::Said(Entry::answer(
                id,
                if failed { unwrapped(answer) } else { answer },
                failed,
            )));
        } else if self.calls.len() < MAX_CALLS {
            self.calls.insert(id, call);
        }
    }
}
