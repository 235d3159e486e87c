use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{Approval, Timestamp};

words! {
    pub enum QuestionKind {
        Questions = "ask_user_questions",
        Confirmation = "request_confirmation",
    }
}

words! {
    /// Kept for the original's clients. Every answer wakes the agent that waits for it.
    pub enum ContinuationPolicy {
        None = "none",
        WakeAssignee = "wake_assignee",
        WakeAssigneeOnAccept = "wake_assignee_on_accept",
    }
}

words! {
    #[derive(Default)]
    pub enum ResolverPolicy {
        #[default]
        Anyone = "anyone",
        NotCreator = "not_creator",
        HumanOnly = "human_only",
        BoardOrAgents = "board_or_agents",
        BoardOnly = "board_only",
    }
}

words! {
    #[derive(Default)]
    pub enum SelectionMode {
        #[default]
        Single = "single",
        Multi = "multi",
    }
}

words! {
    /// How a question was closed.
    pub enum QuestionOutcome {
        Answered = "answered",
        Accepted = "accepted",
        Rejected = "rejected",
        /// Nobody answered in time.
        Defaulted = "defaulted",
        Superseded = "superseded_by_comment",
        StaleTarget = "stale_target",
        Cancelled = "cancelled",
    }
}

/// What a request of type `question` asks, and its answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub kind: QuestionKind,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub continuation_policy: ContinuationPolicy,
    pub resolver_policy: ResolverPolicy,
    pub payload: QuestionPayload,
    pub result: Option<QuestionResult>,
}

/// `ask_user_questions` has `questions`, and `request_confirmation` has `prompt`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct QuestionPayload {
    pub version: Option<u32>,
    pub title: Option<String>,
    pub submit_label: Option<String>,
    /// Whether a comment of the board's on the task closes it. By default, true.
    pub supersede_on_user_comment: Option<bool>,
    #[serde(default)]
    pub questions: Vec<QuestionPart>,
    /// An option's label, or free text. It applies once `defaultAfterSec` have passed with no answer.
    pub default_answer: Option<String>,
    pub default_after_sec: Option<u32>,
    pub prompt: Option<String>,
    pub details_markdown: Option<String>,
    pub accept_label: Option<String>,
    pub reject_label: Option<String>,
    pub reject_requires_reason: Option<bool>,
    pub reject_reason_label: Option<String>,
    pub allow_decline_reason: Option<bool>,
    pub decline_reason_placeholder: Option<String>,
    pub target: Option<ConfirmationTarget>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct QuestionPart {
    pub id: String,
    pub prompt: String,
    pub help_text: Option<String>,
    #[serde(default)]
    pub selection_mode: SelectionMode,
    pub required: Option<bool>,
    pub allow_other: Option<bool>,
    /// With none, the answer is free text.
    #[serde(default)]
    pub options: Vec<AnswerOption>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AnswerOption {
    pub id: String,
    pub label: String,
    pub description: Option<String>,
    pub free_text: Option<bool>,
}

/// What is confirmed. An `issue_document` that has a later revision can no longer be.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfirmationTarget {
    #[serde(rename = "type")]
    pub kind: String,
    pub key: String,
    pub revision_id: Option<String>,
    pub revision_number: Option<u32>,
    pub label: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PartAnswer {
    pub question_id: String,
    #[serde(default)]
    pub option_ids: Vec<String>,
    pub other_text: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuestionResult {
    pub version: u32,
    pub outcome: QuestionOutcome,
    pub answers: Vec<PartAnswer>,
    pub summary_markdown: Option<String>,
    pub reason: Option<String>,
}

impl Question {
    /// The `type` of its request.
    pub const TYPE: &str = "question";

    /// Every prompt, on one line.
    pub fn asks(&self) -> String {
        let parts = self.payload.questions.iter().map(|part| part.prompt.as_str());
        self.payload.prompt.as_deref().into_iter().chain(parts).collect::<Vec<_>>().join(" ")
    }

    /// The key of the task's document that it asks to have confirmed.
    pub fn document_key(&self) -> Option<&str> {
        let target = self.payload.target.as_ref()?;
        (target.kind == "issue_document").then_some(&target.key)
    }
}

impl Approval {
    /// When a pending question's default applies, and what it is.
    pub fn default_answer(&self) -> Option<(Timestamp, &str)> {
        self.default_at.zip(self.question.as_ref()?.payload.default_answer.as_deref())
    }
}
