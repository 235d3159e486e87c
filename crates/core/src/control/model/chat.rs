use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    ActorType, AgentId, Amount, ChatId, CommentId, CompanyId, Object, RunId, Timestamp, Uuid,
};

/// One person's conversation with one agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    pub id: ChatId,
    pub company_id: CompanyId,
    #[serde(rename = "conversationAgentId")]
    pub agent_id: AgentId,
    #[serde(rename = "conversationUserId")]
    pub user_id: String,
    /// The last `/new`. The agent is told nothing from before it.
    #[serde(skip)]
    pub starts_after: Option<CommentId>,
    /// The person's latest message, until a run that has heard it ends.
    #[serde(skip)]
    pub unanswered: Option<CommentId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatMessage {
    pub id: CommentId,
    pub company_id: CompanyId,
    pub chat_id: ChatId,
    pub author_type: ActorType,
    pub body: String,
    pub card: Option<Card>,
    /// The goal, task, routine or agent that accepting its card has made.
    pub made_id: Option<Uuid>,
    pub created_by_run_id: Option<RunId>,
    pub created_at: Timestamp,
}

/// Something that an agent offers in a chat. It does nothing until the person accepts it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Card {
    Goal {
        title: String,
        description: Option<String>,
    },
    Task {
        title: String,
        description: Option<String>,
        #[serde(rename = "assigneeAgentId")]
        assignee_agent_id: AgentId,
    },
    Routine(RoutinePlan),
    /// With the fields of a request to hire.
    Hire {
        #[schema(value_type = Object)]
        agent: Object,
    },
}

/// A routine with one schedule, as an agent proposes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RoutinePlan {
    pub title: String,
    pub description: Option<String>,
    pub assignee_agent_id: AgentId,
    pub cron_expression: String,
    /// By default, UTC.
    pub timezone: Option<String>,
    pub budget_monthly_cents: Option<Amount>,
}

impl Card {
    /// `goal`, `task`, `routine` or `hire`.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Goal { .. } => "goal",
            Self::Task { .. } => "task",
            Self::Routine(_) => "routine",
            Self::Hire { .. } => "hire",
        }
    }

    pub fn title(&self) -> &str {
        match self {
            Self::Goal { title, .. }
            | Self::Task { title, .. }
            | Self::Routine(RoutinePlan { title, .. }) => title,
            Self::Hire { agent } => agent.get("name").and_then(|name| name.as_str()).unwrap_or_default(),
        }
    }
}
