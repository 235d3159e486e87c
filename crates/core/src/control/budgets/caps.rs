//! The ways in which the board sets a cap. Each is an edit of the company or of an agent.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::control::agents::{AgentFacts, AgentFields};
use crate::control::approvals::Decision;
use crate::control::companies::CompanyFields;
use crate::control::{
    Action, Agent, Amount, ApprovalId, Decided, Fact, Incident, Metric, Refusal, ScopeType, Turn, Uuid,
    Verdict, agents, authorize, companies,
};

/// 0 means no cap.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BudgetFields {
    pub budget_monthly_cents: Option<Amount>,
    pub budget_monthly_tokens: Option<Amount>,
    /// For an agent and everyone beneath it.
    pub team_budget_monthly_cents: Option<Amount>,
}

impl From<BudgetFields> for AgentFields {
    fn from(
        BudgetFields { budget_monthly_cents, budget_monthly_tokens, team_budget_monthly_cents }: BudgetFields,
    ) -> Self {
        Self { budget_monthly_cents, budget_monthly_tokens, team_budget_monthly_cents, ..Self::default() }
    }
}

impl TryFrom<BudgetFields> for CompanyFields {
    type Error = Refusal;

    fn try_from(fields: BudgetFields) -> Decided<Self> {
        let BudgetFields { budget_monthly_cents, budget_monthly_tokens, team_budget_monthly_cents: None } =
            fields
        else {
            return Err(Refusal::field(
                "teamBudgetMonthlyCents",
                "belongs to a manager. Set it on that agent.",
            ));
        };
        Ok(Self { budget_monthly_cents, budget_monthly_tokens, ..Self::default() })
    }
}

/// One cap of one scope.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BudgetPolicy {
    pub scope_type: ScopeType,
    pub scope_id: Uuid,
    pub metric: Option<Metric>,
    pub amount: Amount,
}

/// `agent` is the scope's, unless that is the company.
pub fn set_cap(turn: &mut Turn, agent: Option<&Agent>, policy: BudgetPolicy) -> Decided<()> {
    authorize(&turn.actor, Action::SetBudget)?;
    let mut fields = BudgetFields::default();
    *match (policy.scope_type, policy.metric.unwrap_or_default()) {
        (ScopeType::Company | ScopeType::Agent, Metric::Cents) => &mut fields.budget_monthly_cents,
        (ScopeType::Company | ScopeType::Agent, Metric::Tokens) => &mut fields.budget_monthly_tokens,
        (ScopeType::Team, Metric::Cents) => &mut fields.team_budget_monthly_cents,
        _ => {
            return Err(Refusal::field(
                "scopeType",
                "must be `company` or `agent`, or `team` for a cap in cents.",
            ));
        }
    } = Some(policy.amount);
    match agent.filter(|agent| agent.company_id == turn.company.id) {
        None if (policy.scope_type, policy.scope_id) == (ScopeType::Company, turn.company.id.0) => {
            companies::update(turn, fields.try_into()?, &Fact::default())
        }
        Some(agent) if policy.scope_type != ScopeType::Company => {
            agents::update(turn, agent, &AgentFacts::default(), fields.into())
        }
        _ => Err(Refusal::unknown("scopeId", policy.scope_type.as_str())),
    }
}

words! {
    pub enum IncidentAction {
        KeepPaused = "keep_paused",
        Raise = "raise_budget_and_resume",
    }
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Resolution {
    pub action: IncidentAction,
    pub amount: Option<Amount>,
    pub decision_note: Option<String>,
}

impl Resolution {
    /// Resolving an incident is deciding its request.
    pub fn decision(self, incident: &Incident) -> Decided<(ApprovalId, Verdict, Decision)> {
        let not_a_stop = || {
            Refusal::invalid(
                "approval_state",
                "This incident is only a warning. It ends when the cap is raised.",
            )
        };
        let verdict = if self.action == IncidentAction::Raise { Verdict::Approve } else { Verdict::Reject };
        let decision = Decision {
            answers: None,
            decision_note: self.decision_note,
            revision: None,
            expected_status: None,
            amount: self.amount.filter(|_| verdict == Verdict::Approve),
        };
        Ok((incident.approval_id.ok_or_else(not_a_stop)?, verdict, decision))
    }
}
