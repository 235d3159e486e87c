//! What a caller may say about a task.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::control::input::nullable;
use crate::control::{
    AgentId, Amount, AttachmentId, Decided, GoalId, Issue, IssueId, IssueStatus, Priority, ProjectId,
    Reference, Refusal, Timestamp,
};

pub const MAX_BLOCKERS: usize = 1000;

/// `title` is required for a new task.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct IssueFields {
    pub title: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    /// Added to the description, as a list.
    pub acceptance_criteria: Option<Vec<String>>,
    /// A new task starts in `todo` if it is assigned, and in `backlog` if not.
    pub status: Option<IssueStatus>,
    pub priority: Option<Priority>,
    /// An id or a `urlKey`.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    pub assignee_agent_id: Option<Option<Reference<AgentId>>>,
    #[serde(default, deserialize_with = "nullable")]
    pub parent_id: Option<Option<IssueId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub goal_id: Option<Option<GoalId>>,
    /// An id or a `urlKey`. By default the parent's, else the one project that serves the task's goal.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<String>)]
    pub project_id: Option<Option<Reference<ProjectId>>>,
    /// Replaces the task's blockers.
    pub blocked_by_issue_ids: Option<Vec<IssueId>>,
    /// With `blocked`: who should act, and how.
    pub unblock_descriptor: Option<UnblockDescriptor>,
    #[serde(default, deserialize_with = "nullable")]
    pub result: Option<Option<String>>,
    /// Wakes the assignee then; at most a day ahead.
    #[serde(default, deserialize_with = "nullable")]
    pub wake_at: Option<Option<Timestamp>>,
    #[serde(default, deserialize_with = "nullable")]
    pub estimate_cents: Option<Option<Amount>>,
    #[serde(default, deserialize_with = "nullable")]
    pub billing_code: Option<Option<String>>,
    pub request_depth: Option<u32>,
    /// Posted with the change.
    pub comment: Option<String>,
    /// Brings a closed task back, to `todo` unless `status` says otherwise.
    pub reopen: Option<bool>,
    /// Always so: tasks are never merged by title.
    pub allow_duplicate: Option<bool>,
    /// Always so: a parent waits for its children.
    pub block_parent_until_done: Option<bool>,
    /// Attachments of the company's that the caller has uploaded, which move to this task.
    pub attachment_ids: Option<Vec<AttachmentId>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UnblockDescriptor {
    /// `"board"` or `{userId}` sends the escalation to the board; otherwise it climbs the org.
    pub owner: serde_json::Value,
    pub action: String,
}

impl UnblockDescriptor {
    pub(super) fn is_for_the_board(&self) -> bool {
        self.owner == "board" || self.owner.get("userId").is_some()
    }
}

impl IssueFields {
    /// Lets go of a task: back to `todo`, with no assignee.
    pub fn release() -> Self {
        Self { status: Some(IssueStatus::Todo), assignee_agent_id: Some(None), ..Self::default() }
    }

    pub fn under(self, parent: IssueId) -> Decided<Self> {
        if self.parent_id.flatten().is_some_and(|named| named != parent) {
            return Err(Refusal::field("parentId", "differs from the task in the path. Leave it out."));
        }
        Ok(Self { parent_id: Some(Some(parent)), ..self })
    }

    /// The task's parent after the edit. `before` is None for a new task.
    pub(super) fn parent(&self, before: Option<&Issue>) -> Option<IssueId> {
        self.parent_id.unwrap_or(before.and_then(|issue| issue.parent_id))
    }

    /// Whether the task gets a new place in the tree, as a new one does.
    pub(super) fn moves(&self, before: Option<&Issue>) -> bool {
        before.is_none_or(|issue| issue.parent_id != self.parent(before))
    }

    /// The blockers that it names, each once.
    pub fn blockers(&self) -> Decided<Option<Vec<IssueId>>> {
        let Some(mut named) = self.blocked_by_issue_ids.clone() else { return Ok(None) };
        if named.len() > MAX_BLOCKERS {
            let message = format!(
                "A task has at most {MAX_BLOCKERS} blockers. Group them under a parent, and wait for that."
            );
            return Err(Refusal::invalid("limit_exceeded", message));
        }
        named.sort();
        named.dedup();
        Ok(Some(named))
    }
}
