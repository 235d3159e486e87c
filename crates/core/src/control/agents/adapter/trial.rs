//! Trying an adapter's settings before any run depends on them.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Adapter;
use crate::control::{AdapterType, DEFAULT_POOL, Object, SecretRef, Worker};

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TrialFields {
    #[serde(default)]
    #[schema(value_type = Object)]
    pub adapter_config: Object,
    /// By default, `default`.
    pub pool: Option<String>,
}

/// What is to be tried. It has no `Debug`, since it holds secrets.
#[derive(Clone)]
pub struct Trial {
    pub adapter_type: AdapterType,
    pub adapter: Adapter,
    pub secrets: Vec<(SecretRef, String)>,
    /// What the records already say.
    pub checks: Vec<TrialCheck>,
    /// Whether its pool has workers, and all are on other machines, so that the server's own says nothing of theirs.
    pub runs_elsewhere: bool,
}

impl Trial {
    /// `workers` are the live ones that serve its company.
    pub fn new(
        adapter_type: AdapterType,
        adapter: Adapter,
        pool: Option<&str>,
        secrets: Vec<(SecretRef, String)>,
        workers: &[Worker],
    ) -> Self {
        let pool = pool.unwrap_or(DEFAULT_POOL);
        let serving: Vec<_> =
            workers.iter().filter(|worker| worker.pools.iter().any(|own| own == pool)).collect();
        let runs_elsewhere = !serving.is_empty() && serving.iter().all(|worker| worker.token_id.is_some());
        let is_installed = serving.iter().any(|worker| worker.ready_adapters.contains(&adapter_type));
        let is_usual = adapter_type.starts_a_program()
            && adapter.program().is_some_and(|program| program.command.is_none());

        let lacks = |wanted: &SecretRef| secrets.iter().all(|(had, _)| had != wanted);
        let missing = adapter.required_secrets().into_iter().filter(lacks);
        let mut checks: Vec<_> = missing
            .map(|secret| TrialCheck::error(format!("The company has no secret {secret}. Add it.")))
            .collect();
        checks.extend(match () {
            () if serving.is_empty() => {
                Some(TrialCheck::warn(format!("No worker serves the pool `{pool}` now.")))
            }
            () if !runs_elsewhere => None,
            () if is_usual && !is_installed => {
                Some(TrialCheck::error("No worker of its pool has this program. Install it there."))
            }
            () => Some(TrialCheck::warn(
                "Its workers are on other machines, whose programs, logins and network only a run can try.",
            )),
        });
        Self { adapter_type, adapter, secrets, checks, runs_elsewhere }
    }
}

words! {
    #[derive(PartialOrd, Ord)]
    pub enum TrialLevel {
        Info = "info",
        Warn = "warn",
        Error = "error",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrialCheck {
    pub level: TrialLevel,
    pub message: String,
}

impl TrialCheck {
    pub fn info(message: impl Into<String>) -> Self {
        Self { level: TrialLevel::Info, message: message.into() }
    }

    pub fn warn(message: impl Into<String>) -> Self {
        Self { level: TrialLevel::Warn, message: message.into() }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self { level: TrialLevel::Error, message: message.into() }
    }
}

words! {
    pub enum TrialStatus {
        Pass = "pass",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrialReport {
    pub adapter_type: AdapterType,
    pub status: TrialStatus,
    pub checks: Vec<TrialCheck>,
}

impl TrialReport {
    pub fn new(adapter_type: AdapterType, checks: Vec<TrialCheck>) -> Self {
        let status = match checks.iter().map(|check| check.level).max() {
            Some(TrialLevel::Error) => TrialStatus::Fail,
            Some(TrialLevel::Warn) => TrialStatus::Warn,
            _ => TrialStatus::Pass,
        };
        Self { adapter_type, status, checks }
    }
}
