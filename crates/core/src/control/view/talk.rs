use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::diagnosis::Finding;
use crate::control::{
    AgentId, Amount, Approval, ApprovalId, ApprovalStatus, Cents, Chat, ChatMessage, CommentId, CompanyId,
    Goal, GoalId, IssueId, Question, QuestionOutcome, RunId, Subject, Timestamp,
};

words! {
    pub enum QuestionStatus {
        Pending = "pending",
        Answered = "answered",
        Accepted = "accepted",
        Rejected = "rejected",
        Cancelled = "cancelled",
        Expired = "expired",
    }
}

/// A question, as the original's clients know it. Its id is that of its request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interaction {
    pub id: ApprovalId,
    pub company_id: CompanyId,
    pub issue_id: Option<IssueId>,
    pub goal_id: Option<GoalId>,
    pub status: QuestionStatus,
    #[serde(flatten)]
    pub question: Question,
    /// The answer in words.
    pub answer: Option<String>,
    /// The agent that is asked now. Null if the board is.
    pub reviewer_agent_id: Option<AgentId>,
    pub default_at: Option<Timestamp>,
    pub created_by_agent_id: Option<AgentId>,
    pub created_by_user_id: Option<String>,
    pub resolved_by_agent_id: Option<AgentId>,
    pub resolved_by_user_id: Option<String>,
    pub resolved_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Interaction {
    /// None if the request is no question.
    pub fn of(request: Approval) -> Option<Self> {
        let reviewer_agent_id = request.awaited_agent();
        let question = request.question?;
        let status = match question.result.as_ref().map(|result| result.outcome) {
            None if request.status == ApprovalStatus::Pending => QuestionStatus::Pending,
            None | Some(QuestionOutcome::Cancelled) => QuestionStatus::Cancelled,
            Some(QuestionOutcome::Answered | QuestionOutcome::Defaulted) => QuestionStatus::Answered,
            Some(QuestionOutcome::Accepted) => QuestionStatus::Accepted,
            Some(QuestionOutcome::Rejected) => QuestionStatus::Rejected,
            Some(QuestionOutcome::Superseded | QuestionOutcome::StaleTarget) => QuestionStatus::Expired,
        };
        Some(Self {
            id: request.id,
            company_id: request.company_id,
            issue_id: request.asked_about.and_then(Subject::issue),
            goal_id: request.goal_id,
            status,
            question,
            answer: request.decision_note,
            reviewer_agent_id,
            default_at: request.default_at,
            created_by_agent_id: request.requesting_agent_id,
            created_by_user_id: request.requested_by_user_id,
            resolved_by_agent_id: request.decided_by_agent_id,
            resolved_by_user_id: request.decided_by_user_id,
            resolved_at: request.decided_at,
            created_at: request.created_at,
            updated_at: request.updated_at,
        })
    }
}

words! {
    pub enum ChatState {
        /// A reply is on its way.
        Active = "active",
        Waiting = "waiting",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatView {
    #[serde(flatten)]
    pub chat: Chat,
    pub conversation_state: ChatState,
    /// The run that is replying, or is about to.
    pub run_id: Option<RunId>,
    /// The reply so far.
    pub draft: Option<String>,
    pub latest_message_id: Option<CommentId>,
}

/// What an agent is told when somebody talks to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatBriefing {
    pub user_id: String,
    /// Oldest first; the latest 40.
    pub messages: Vec<ChatMessage>,
    /// The active goals, and the latest that were achieved.
    pub goals: Vec<GoalProgress>,
    /// The gravest 20.
    pub findings: Vec<Finding>,
    pub month_spend_cents: Cents,
    /// 0 is no cap.
    pub month_budget_cents: Amount,
    pub now: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GoalProgress {
    pub goal: Goal,
    pub finished_tasks: u32,
    pub open_tasks: u32,
    pub blocked_tasks: u32,
    pub cost_cents: Cents,
}
