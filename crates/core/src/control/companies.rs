//! Founding a company and changing its settings.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{MAX_NAME, changes, line, nullable, overwrite};
use super::{
    Action, Actor, Amount, ApprovalScope, Company, CompanyStatus, Decided, Effect, Fact, FollowUp, Incident,
    Need, PauseReason, Refusal, Release, Removal, RunScope, Scope, ScopeType, StopReason, Threshold,
    Timestamp, Turn, Uuid, authorize, budgets,
};
use crate::control::ripples::Ripple;

/// `name` is required for a new company.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CompanyFields {
    pub name: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub license: Option<Option<String>>,
    pub status: Option<CompanyStatus>,
    pub budget_monthly_cents: Option<Amount>,
    pub budget_monthly_tokens: Option<Amount>,
    pub require_board_approval_for_new_agents: Option<bool>,
    pub require_strategy_approval: Option<bool>,
    pub max_concurrent_runs: Option<u32>,
    pub max_runs_without_progress: Option<u32>,
    pub max_runs_unattended: Option<u32>,
    pub long_run_sec: Option<u32>,
    pub retry_backoff_ms: Option<u32>,
    pub approval_timeout_sec: Option<u32>,
    pub max_storage_mib: Option<u32>,
}

const RUNS_WITHOUT_PROGRESS: u32 = 3;
const RUNS_UNATTENDED: u32 = 250;
const LONG_RUN_SEC: u32 = 600;

impl CompanyFields {
    /// Each bound on loops that it sets wider than the default, with what follows from that.
    pub fn loosened_limits(&self) -> Vec<(&'static str, String)> {
        let unattended = match self.max_runs_unattended {
            Some(0) => Some("Runs follow one another for ever, without your being asked".to_owned()),
            runs => runs
                .filter(|&runs| runs > RUNS_UNATTENDED)
                .map(|runs| format!("You are asked only after {runs} runs")),
        };
        let idle = self.max_runs_without_progress.filter(|&runs| runs > RUNS_WITHOUT_PROGRESS);
        let long = self.long_run_sec.filter(|&seconds| seconds < LONG_RUN_SEC);
        let all = [
            ("maxRunsUnattended", unattended),
            (
                "maxRunsWithoutProgress",
                idle.map(|runs| format!("A task is escalated only after {runs} runs without progress")),
            ),
            (
                "longRunSec",
                long.map(|seconds| format!("No run of over {seconds} seconds counts as without progress")),
            ),
        ];
        all.into_iter().filter_map(|(setting, effect)| Some((setting, effect?))).collect()
    }

    /// A company is resumed only if its budget is not spent.
    pub fn incidents_needed(&self) -> Need {
        Need::when(self.status == Some(CompanyStatus::Active))
    }
}

/// The letters that a company's task identifiers start with, unless they are taken.
pub fn prefix_stem(name: &str) -> String {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).take(3).collect();
    if letters.is_empty() { "CMP".to_owned() } else { letters.to_ascii_uppercase() }
}

/// `taken` holds the prefixes in use that start with the name's [`prefix_stem`].
pub fn found(
    actor: Actor,
    now: Timestamp,
    seed: Uuid,
    taken: &[String],
    fields: CompanyFields,
) -> Decided<Turn> {
    authorize(&actor, Action::CreateCompany)?;
    let stem = prefix_stem(fields.name.as_deref().unwrap_or_default());
    let mut candidates = (0..=taken.len()).map(|clashes| format!("{stem}{}", letters(clashes)));
    let blank = Company {
        id: seed.into(),
        name: String::new(),
        description: None,
        license: None,
        status: CompanyStatus::Active,
        issue_prefix: candidates.find(|prefix| !taken.contains(prefix)).unwrap_or_default(),
        issue_counter: 0,
        pause_reason: None,
        budget_monthly_cents: Amount(0),
        budget_monthly_tokens: Amount(0),
        require_board_approval_for_new_agents: true,
        require_strategy_approval: true,
        max_concurrent_runs: 0,
        max_runs_without_progress: RUNS_WITHOUT_PROGRESS,
        max_runs_unattended: RUNS_UNATTENDED,
        long_run_sec: LONG_RUN_SEC,
        retry_backoff_ms: 2000,
        approval_timeout_sec: 3600,
        max_storage_mib: 10 * 1024,
        created_at: now,
        updated_at: now,
    };
    let company = filled(blank, fields)?;
    let mut turn = Turn::new(actor, company.clone(), now, seed);
    turn.insert(company.clone());
    turn.log("company.created", company.id, json!({"name": company.name}));
    Ok(turn)
}

/// Counts as spreadsheet columns do: nothing, A, B … Z, AA.
fn letters(mut number: usize) -> String {
    let mut letters = String::new();
    while let Some(index) = number.checked_sub(1) {
        letters.insert(0, char::from(b'A' + (index % 26) as u8));
        number = index / 26;
    }
    letters
}

fn filled(mut company: Company, fields: CompanyFields) -> Decided<Company> {
    if let Some(status) = fields.status {
        company.pause_reason = (status == CompanyStatus::Paused).then_some(PauseReason::Manual);
    }
    overwrite!(
        company,
        fields,
        name,
        description,
        license,
        status,
        budget_monthly_cents,
        budget_monthly_tokens
    );
    overwrite!(company, fields, require_board_approval_for_new_agents, require_strategy_approval);
    overwrite!(company, fields, max_concurrent_runs, max_runs_without_progress, max_runs_unattended);
    overwrite!(company, fields, long_run_sec, retry_backoff_ms, approval_timeout_sec, max_storage_mib);
    company.name = line("name", &company.name, MAX_NAME)?;
    let positive = [
        ("maxRunsWithoutProgress", company.max_runs_without_progress),
        ("longRunSec", company.long_run_sec),
        ("approvalTimeoutSec", company.approval_timeout_sec),
    ];
    match positive.into_iter().find(|&(_, value)| value == 0) {
        Some((field, _)) => Err(Refusal::field(field, "must be at least 1.")),
        None => Ok(company),
    }
}

/// Of a company's incidents in force, the stop on its own budget.
pub fn budget_stop(incidents: &[Incident]) -> Option<&Incident> {
    incidents.iter().find(|incident| {
        incident.scope_type == ScopeType::Company && incident.threshold_type == Threshold::Hard
    })
}

/// A budget pauses only an active company, and lifts only its own pause.
pub(super) fn settle_budget_pause(turn: &mut Turn, spent: bool) {
    let company = &mut turn.company;
    (company.status, company.pause_reason) = match (spent, company.status, company.pause_reason) {
        (true, CompanyStatus::Active, _) => (CompanyStatus::Paused, Some(PauseReason::Budget)),
        (false, _, Some(PauseReason::Budget)) => (CompanyStatus::Active, None),
        _ => return,
    };
    company.updated_at = turn.now;
    let company = company.clone();
    turn.log(
        if spent { "company.paused" } else { "company.resumed" },
        company.id,
        json!({"pauseReason": PauseReason::Budget}),
    );
    turn.update(company);
    if spent {
        turn.then(FollowUp::StopRuns(RunScope::Company, StopReason::OutOfBudget));
    } else {
        turn.push(Effect::Release(Release::NextOfCompany));
    }
}

/// `incidents` are those in force.
pub fn update(turn: &mut Turn, fields: CompanyFields, incidents: &Fact<Vec<Incident>>) -> Decided<()> {
    authorize(&turn.actor, Action::ChangeCompany)?;
    if !fields.incidents_needed().is_skipped() {
        budgets::check_not_stopped(budget_stop(incidents.get()?))?;
    }
    let before = turn.company.clone();
    let company = Company { updated_at: turn.now, ..filled(before.clone(), fields)? };
    turn.company = company.clone();
    turn.update(company.clone());
    turn.log("company.updated", company.id, json!({"changes": changes(&before, &company)}));

    if company.status != CompanyStatus::Active {
        turn.then(FollowUp::StopRuns(RunScope::Company, StopReason::Paused));
    }
    if company.max_runs_unattended != before.max_runs_unattended {
        // The gate asks again for any origin that the new cap still stops.
        turn.then(FollowUp::CancelApprovals(ApprovalScope::RunLimits));
        turn.push(Effect::Release(Release::RunLimit(None)));
    }
    if company.max_runs_without_progress != before.max_runs_without_progress {
        turn.then(FollowUp::Spread(Ripple::SettleAll));
    }
    turn.push(Effect::Release(Release::NextOfCompany));
    turn.then(FollowUp::SettleBudget(Scope(ScopeType::Company, company.id.0)));
    turn.then(FollowUp::SettleActiveGoals);
    Ok(())
}

pub fn delete(turn: &mut Turn) -> Decided<()> {
    authorize(&turn.actor, Action::DeleteCompany)?;
    turn.push(Effect::Remove(Removal::Company(turn.company.id)));
    Ok(())
}
