//! One id type per kind of record.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
pub use uuid::Uuid;

macro_rules! ids {
    ($($name:ident),+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }

        impl From<$name> for Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

ids!(
    AgentId,
    ApprovalId,
    AttachmentId,
    BlobId,
    ChatId,
    CommentId,
    FiringId,
    RoutineId,
    TriggerId,
    CompanyId,
    DocumentId,
    GoalId,
    IncidentId,
    IssueId,
    KeyId,
    OriginId,
    PolicyId,
    PriceId,
    ProductId,
    ProjectId,
    RevisionId,
    RunId,
    SecretId,
    SkillId,
    WebhookId,
    WorkerId
);

/// A record as a caller names it: by id, or by an agent's `urlKey` or a task's identifier.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, from = "String", bound(deserialize = "Id: FromStr"))]
pub enum Reference<Id> {
    Id(Id),
    Name(String),
}

impl<Id: FromStr> From<String> for Reference<Id> {
    fn from(text: String) -> Self {
        text.parse().map_or(Self::Name(text), Self::Id)
    }
}
