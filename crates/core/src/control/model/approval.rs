use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::input::excerpt;
use crate::control::{
    AgentId, ApprovalId, ApprovalStatus, CompanyId, GoalId, IncidentId, IssueId, Object, OriginId, Question,
    Subject, Terms, Timestamp,
};
use crate::escalation::Passed;

/// What is asked for. Any other name is a request of the company's own making.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ApprovalType {
    Strategy,
    Hire,
    BudgetOverride,
    RunLimit,
    BoardRequest,
    Escalation,
    Routine,
    Other(String),
}

impl ApprovalType {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Strategy => "approve_ceo_strategy",
            Self::Hire => "hire_agent",
            Self::BudgetOverride => "budget_override_required",
            Self::RunLimit => "run_limit",
            Self::BoardRequest => "request_board_approval",
            Self::Escalation => "escalation",
            Self::Routine => "create_routine",
            Self::Other(name) => name,
        }
    }

    pub fn goes_straight_to_the_board(&self) -> bool {
        !matches!(self, Self::Escalation | Self::Other(_))
    }
}

impl From<String> for ApprovalType {
    fn from(name: String) -> Self {
        if name == "strategy" {
            return Self::Strategy;
        }
        let known = [
            Self::Strategy,
            Self::Hire,
            Self::BudgetOverride,
            Self::RunLimit,
            Self::BoardRequest,
            Self::Escalation,
            Self::Routine,
        ];
        known.into_iter().find(|kind| kind.as_str() == name).unwrap_or(Self::Other(name))
    }
}

impl From<ApprovalType> for String {
    fn from(kind: ApprovalType) -> Self {
        kind.as_str().to_owned()
    }
}

words! {
    pub enum ReviewerKind {
        Agent = "agent",
        Human = "human",
    }
}

words! {
    /// What gave rise to a request.
    pub enum Trigger {
        Manual = "manual",
        System = "system",
        IssueStarted = "issue_started",
        IssueResolved = "issue_resolved",
        ActionRequested = "action_requested",
    }
}

/// Entries for an agent's `allowedTools`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub agent_id: AgentId,
    pub allowed_tools: Vec<String>,
}

/// An agent that a request passed on its way up.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteStep {
    pub agent_id: AgentId,
    pub reason: Passed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: ApprovalId,
    pub company_id: CompanyId,
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: ApprovalType,
    pub status: ApprovalStatus,
    pub trigger: Trigger,
    #[schema(value_type = Object)]
    pub payload: Object,
    pub revision: u32,
    #[serde(rename = "requestedByAgentId")]
    pub requesting_agent_id: Option<AgentId>,
    pub requested_by_user_id: Option<String>,
    pub reviewer_kind: ReviewerKind,
    pub reviewer_agent_id: Option<AgentId>,
    pub route: Vec<RouteStep>,
    pub decision_note: Option<String>,
    pub decided_by_user_id: Option<String>,
    pub decided_by_agent_id: Option<AgentId>,
    pub decided_at: Option<Timestamp>,
    /// The goal that the request serves.
    pub goal_id: Option<GoalId>,
    /// The task that the request holds back.
    pub issue_id: Option<IssueId>,
    /// What approving it allows an agent. Only Paperclip's own requests have this.
    pub grants: Option<Grant>,
    /// If it is a question. Its answer in words is the `decisionNote`.
    pub question: Option<Question>,
    /// When a pending question's default applies.
    pub default_at: Option<Timestamp>,
    /// A question's task or goal.
    #[serde(skip)]
    pub asked_about: Option<Subject>,
    #[serde(skip)]
    pub hired_agent_id: Option<AgentId>,
    /// The act whose allowance of runs it would renew.
    #[serde(skip)]
    pub origin_id: Option<OriginId>,
    /// The spent budget that it would raise.
    #[serde(skip)]
    pub incident_id: Option<IncidentId>,
    #[serde(skip)]
    pub terms: Option<Terms>,
    /// Whether no agent may review it.
    #[serde(skip)]
    pub board_only: bool,
    /// Agents that have had their turn, and are not asked again when it is routed afresh.
    #[serde(skip)]
    pub excused: Vec<RouteStep>,
    /// Runs in a row that left it unanswered.
    #[serde(skip)]
    pub idle_runs: u32,
    /// When the reviewing agent's time runs out.
    #[serde(skip)]
    pub review_due_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Approval {
    /// The agent that has to decide it now, unless a human does.
    pub fn awaited_agent(&self) -> Option<AgentId> {
        let with_agent = self.status == ApprovalStatus::Pending && self.reviewer_kind == ReviewerKind::Agent;
        self.reviewer_agent_id.filter(|_| with_agent)
    }

    /// The agent whose chain of command it goes up, if it may yet go to any agent.
    pub fn climbs_from(&self) -> Option<AgentId> {
        self.requesting_agent_id.filter(|_| self.status.is_undecided() && !self.board_only)
    }

    /// Whether its tasks wait for it. One that holds a task back lets go of it with any answer.
    pub fn is_awaited(&self) -> bool {
        self.status == ApprovalStatus::Pending || (self.status.is_undecided() && self.issue_id.is_none())
    }

    /// What it is about, in a line.
    pub fn headline(&self) -> String {
        let text = |field: &str| {
            self.payload.get(field).and_then(|text| text.as_str()).filter(|text| !text.is_empty())
        };
        let about = ["reason", "summary", "title", "name"]
            .into_iter()
            .find_map(text)
            .map(|text| format!(": {}", excerpt(text, 300)));
        let task = self.issue_id.and(text("identifier")).map(|identifier| format!(" on {identifier}"));
        format!("`{}`{}{}", self.kind.as_str(), task.unwrap_or_default(), about.unwrap_or_default())
    }

    pub fn current_round(&self) -> ApprovalRevision {
        ApprovalRevision {
            approval_id: self.id,
            revision: self.revision,
            payload: self.payload.clone(),
            status: self.status,
            decision_note: self.decision_note.clone(),
            decided_by_user_id: self.decided_by_user_id.clone(),
            decided_by_agent_id: self.decided_by_agent_id,
            decided_at: self.decided_at,
        }
    }
}

/// One round of a request: what was asked, and the answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRevision {
    pub approval_id: ApprovalId,
    pub revision: u32,
    #[schema(value_type = Object)]
    pub payload: Object,
    pub status: ApprovalStatus,
    pub decision_note: Option<String>,
    pub decided_by_user_id: Option<String>,
    pub decided_by_agent_id: Option<AgentId>,
    pub decided_at: Option<Timestamp>,
}
