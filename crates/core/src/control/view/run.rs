use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::CostTotals;
use crate::control::wakeups::{InvocationSource, TriggerDetail};
use crate::control::{
    Action, Actor, AgentId, ApprovalId, Cause, CommentId, CompanyId, Decided, Entry, GoalId, Hold, IssueId,
    LogChunk, Refusal, Run, RunError, RunId, RunStatus, Stream, Timestamp, Uuid, WakeReason, Wakeup,
    WorkerId, is_retry, lead_cause,
};

/// A run, or a wake-up that has yet to become one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    pub id: RunId,
    /// The same as `id`.
    pub run_id: RunId,
    pub company_id: CompanyId,
    pub agent_id: AgentId,
    pub status: RunStatus,
    /// What a queued run is waiting for.
    pub hold: Option<Hold>,
    /// From 1.
    pub attempt: u32,
    /// Whether it uses its agent's `adapterConfig.fallback`.
    pub is_on_fallback: bool,
    pub invocation_source: InvocationSource,
    pub trigger_detail: TriggerDetail,
    pub context_snapshot: RunContext,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub error: Option<String>,
    pub error_code: Option<RunError>,
    /// Null if it has reported none.
    pub usage_json: Option<CostTotals>,
    /// The end of what it printed, or a model's last words.
    pub stdout_excerpt: Option<String>,
    pub stderr_excerpt: Option<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunContext {
    pub issue_id: Option<IssueId>,
    /// The same as `issueId`.
    pub task_id: Option<IssueId>,
    pub goal_id: Option<GoalId>,
    pub approval_id: Option<ApprovalId>,
    pub wake_reason: Option<WakeReason>,
    pub wake_comment_id: Option<CommentId>,
    pub causes: Vec<Cause>,
}

impl From<Run> for RunView {
    fn from(run: Run) -> Self {
        let lead = lead_cause(&run.causes);
        let wake_reason = lead.map(|cause| cause.reason);
        let (invocation_source, trigger_detail) = match wake_reason {
            Some(WakeReason::OnDemand) => (InvocationSource::OnDemand, TriggerDetail::Manual),
            Some(WakeReason::HeartbeatTimer) => (InvocationSource::Timer, TriggerDetail::System),
            Some(WakeReason::IssueAssigned) => (InvocationSource::Assignment, TriggerDetail::System),
            _ => (InvocationSource::Automation, TriggerDetail::System),
        };
        let context_snapshot = RunContext {
            issue_id: run.subject.issue(),
            task_id: run.subject.issue(),
            goal_id: run.goal_id,
            approval_id: lead.and_then(|cause| cause.approval_id),
            wake_reason,
            wake_comment_id: run.wake_comment(),
            causes: run.causes,
        };
        Self {
            id: run.id,
            run_id: run.id,
            company_id: run.company_id,
            agent_id: run.agent_id,
            status: run.status,
            hold: None,
            attempt: run.failures.saturating_add(1),
            is_on_fallback: run.is_on_fallback,
            invocation_source,
            trigger_detail,
            context_snapshot,
            exit_code: run.exit_code,
            signal: run.signal,
            error: run.error,
            error_code: run.error_code,
            usage_json: None,
            stdout_excerpt: run.stdout_excerpt,
            stderr_excerpt: run.stderr_excerpt,
            started_at: Some(run.started_at),
            finished_at: run.finished_at,
            created_at: run.created_at,
            updated_at: run.finished_at.unwrap_or(run.started_at),
        }
    }
}

impl RunView {
    /// A process may print its settings, so its output is for the board and the agent itself.
    pub fn shown_to(self, actor: &Actor) -> Self {
        if actor.may_or_is(Action::ReadRunOutput, Some(self.agent_id)) {
            self
        } else {
            Self { stdout_excerpt: None, stderr_excerpt: None, ..self }
        }
    }

    pub fn check_may_read_output(&self, actor: &Actor) -> Decided<()> {
        let refusal = || {
            Refusal::forbidden(
                "An agent reads only the output of its own runs. Ask the other agent in a comment.",
            )
        };
        actor.may_or_is(Action::ReadRunOutput, Some(self.agent_id)).then_some(()).ok_or_else(refusal)
    }
}

impl From<Wakeup> for RunView {
    fn from(wakeup: Wakeup) -> Self {
        let status = if is_retry(&wakeup.causes) { RunStatus::ScheduledRetry } else { RunStatus::Queued };
        let (hold, queued_at) = (wakeup.hold, wakeup.created_at);
        Self { status, hold, started_at: None, ..wakeup.into_run(WorkerId(Uuid::nil()), queued_at).into() }
    }
}

impl Run {
    /// The latest comment among its causes.
    pub fn wake_comment(&self) -> Option<CommentId> {
        self.causes.iter().filter_map(|cause| cause.comment_id).max()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunLog {
    pub run_id: RunId,
    /// Whole lines of JSON: `{ts, stream, chunk, seq}`.
    pub content: String,
    pub next_offset: u32,
}

/// One entry of a run's transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvent {
    /// The same as `seq`.
    pub id: u32,
    pub run_id: RunId,
    pub seq: u32,
    /// The `type` of its payload.
    pub event_type: String,
    pub stream: Stream,
    /// `warn` for a refusal or a failed tool call, else `info`.
    pub level: String,
    /// The payload as plain text.
    pub message: String,
    pub payload: Entry,
    pub created_at: Timestamp,
}

impl RunEvent {
    pub fn new(run_id: RunId, LogChunk { ts, stream, entry, seq }: LogChunk) -> Self {
        let troubled = matches!(entry, Entry::Refusal { .. } | Entry::ToolResult { failed: true, .. });
        let level = if troubled { "warn" } else { "info" }.to_owned();
        let (event_type, message) = (entry.kind().to_owned(), entry.to_string());
        Self { id: seq, run_id, seq, event_type, stream, level, message, payload: entry, created_at: ts }
    }
}
