use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AgentId, ApprovalId, CompanyId, DocumentId, GoalId, IssueId, Object, PolicyId, ProjectId, RoutineId,
    RunId, SecretId, SkillId, Timestamp, Uuid, WebhookId,
};

words! {
    pub enum ActorType {
        User = "user",
        Agent = "agent",
        System = "system",
    }
}

words! {
    pub enum EntityType {
        Company = "company",
        Goal = "goal",
        Agent = "agent",
        Issue = "issue",
        Approval = "approval",
        Run = "heartbeat_run",
        Policy = "approval_policy",
        Webhook = "webhook",
        Project = "project",
        Secret = "secret",
        Skill = "skill",
        Document = "document",
        Routine = "routine",
    }
}

/// The id of something that activity can be about.
pub trait Entity: Into<Uuid> {
    fn entity_type(&self) -> EntityType;
}

macro_rules! entities {
    ($($id:ident => $entity:ident),+) => {$(
        impl Entity for $id {
            fn entity_type(&self) -> EntityType {
                EntityType::$entity
            }
        }
    )+};
}

entities!(
    CompanyId => Company,
    GoalId => Goal,
    AgentId => Agent,
    IssueId => Issue,
    ApprovalId => Approval,
    RunId => Run,
    PolicyId => Policy,
    WebhookId => Webhook,
    ProjectId => Project,
    SecretId => Secret,
    SkillId => Skill,
    DocumentId => Document,
    RoutineId => Routine
);

/// Who changed what.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub id: Uuid,
    pub company_id: CompanyId,
    pub actor_type: ActorType,
    pub actor_id: String,
    pub action: String,
    pub entity_type: EntityType,
    pub entity_id: Uuid,
    pub agent_id: Option<AgentId>,
    pub run_id: Option<RunId>,
    #[schema(value_type = Object)]
    pub details: Object,
    pub created_at: Timestamp,
}
