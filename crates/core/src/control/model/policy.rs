use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::condition::Values;
use crate::control::{CompanyId, PolicyId, RequiredApprover, Timestamp, Trigger};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub id: PolicyId,
    pub company_id: CompanyId,
    pub trigger: Trigger,
    pub condition: String,
    pub required_approver: RequiredApprover,
    /// The type of the requests that it opens, or for `action_requested` of those that it applies to.
    pub approval_type: String,
    pub approver_condition: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// What a policy demanded of one request. It is kept with the request, so that routing it again gives the
/// same answer after the policy has changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub required_approver: RequiredApprover,
    pub approver_condition: Option<String>,
    pub values: Values,
}
