use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AdapterType, CompanyId, KeyId, Timestamp, WorkerId};

/// A process that runs agents, as it last described itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Worker {
    pub id: WorkerId,
    /// Empty if it only keeps time.
    pub pools: Vec<String>,
    /// Null if it was given the database.
    pub token_id: Option<KeyId>,
    /// Null if it serves every company.
    pub company_ids: Option<Vec<CompanyId>>,
    pub slots: u32,
    /// Those whose program it finds, or for `llm` whose key or address is in its environment.
    pub ready_adapters: Vec<AdapterType>,
    /// Whether its machine can keep agents in a sandbox.
    pub has_sandbox: bool,
    pub last_seen_at: Timestamp,
    pub lease_expires_at: Timestamp,
}

impl Worker {
    pub fn serves(&self, company: CompanyId) -> bool {
        self.company_ids.as_ref().is_none_or(|served| served.contains(&company))
    }
}

/// Lets a worker claim the runs of some pools, and nothing else.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerToken {
    pub id: KeyId,
    pub name: String,
    #[serde(skip)]
    pub hash: String,
    pub pools: Vec<String>,
    /// Null for every company.
    pub company_ids: Option<Vec<CompanyId>>,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}
