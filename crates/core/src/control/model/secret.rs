use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{CompanyId, KeyId, SecretId, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Secret {
    pub id: SecretId,
    pub company_id: CompanyId,
    pub name: String,
    pub description: Option<String>,
    /// From 1. Only the latest is kept.
    pub latest_version: u32,
    /// The value, encrypted.
    #[serde(skip)]
    pub sealed: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// A secret as an adapter's settings name it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SecretRef {
    Id(SecretId),
    Name(String),
}

impl SecretRef {
    pub fn find<'a>(&self, secrets: &'a [Secret]) -> Option<&'a Secret> {
        secrets.iter().find(|secret| match self {
            Self::Id(id) => secret.id == *id,
            Self::Name(name) => secret.name == *name,
        })
    }
}

impl std::fmt::Display for SecretRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => write!(f, "with the id {id}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// Lets a person act as the board, under their own name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BoardToken {
    pub id: KeyId,
    pub name: String,
    #[serde(skip)]
    pub hash: String,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}
