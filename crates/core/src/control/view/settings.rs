use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::secrets::SecretProvider;
use crate::control::{
    Action, Actor, BoardToken, Goal, GoalId, Price, PriceId, Project, Rates, Secret, Worker, WorkerToken,
};

/// A secret, without its value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretView {
    #[serde(flatten)]
    pub secret: Secret,
    pub provider: SecretProvider,
}

impl From<Secret> for SecretView {
    fn from(secret: Secret) -> Self {
        Self { secret, provider: SecretProvider::LocalEncrypted }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BoardTokenView {
    #[serde(flatten)]
    pub record: BoardToken,
    /// Shown once, when the token is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceView {
    /// Null for a built-in price.
    pub id: Option<PriceId>,
    pub model: String,
    #[serde(flatten)]
    pub rates: Rates,
}

impl From<&Price> for PriceView {
    fn from(price: &Price) -> Self {
        Self { id: Some(price.id), model: price.model.clone(), rates: price.rates }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectView {
    #[serde(flatten)]
    pub project: Project,
    /// The first of `goalIds`.
    pub goal_id: Option<GoalId>,
    pub goals: Vec<Goal>,
}

impl ProjectView {
    /// `goals` are those of its own that still exist.
    pub fn new(actor: &Actor, project: Project, goals: Vec<Goal>) -> Self {
        let goal_ids: Vec<_> = goals.iter().map(|goal| goal.id).collect();
        Self {
            goal_id: goal_ids.first().copied(),
            project: Project { goal_ids, ..project.shown_to(actor) },
            goals,
        }
    }
}

impl Project {
    pub fn shown_to(self, actor: &Actor) -> Self {
        Self { workspace: self.workspace.filter(|_| actor.may(Action::ReadWorkspace)), ..self }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerView {
    #[serde(flatten)]
    pub worker: Worker,
    /// Whether its lease is in force.
    pub alive: bool,
    pub live_runs: u32,
    /// The name of its token.
    pub name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerTokenView {
    #[serde(flatten)]
    pub record: WorkerToken,
    /// Shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}
