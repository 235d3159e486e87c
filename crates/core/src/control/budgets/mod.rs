//! Budgets: counting what is spent, and stopping the scope that has spent its cap.

mod caps;
mod costs;
mod incidents;
mod prices;

pub use caps::{BudgetFields, BudgetPolicy, IncidentAction, Resolution, set_cap};
pub use costs::{CostFacts, NewCost, Served, price_unpriced, record, scopes_charged};
pub(super) use incidents::{check_not_stopped, decide_override};
pub use incidents::{expire, settle, stop_over};
pub use prices::{NewPrice, Prices, delete_price, published_prices, set_price};

use super::{Agent, Amount, Cents, Company, Metric, Scope, ScopeType, Spend};
use crate::budget::{BudgetLevel, level};

/// A scope's caps, and what it has spent this month.
#[derive(Debug, Clone)]
pub struct Budget {
    pub scope: Scope,
    pub name: String,
    pub cap_cents: Amount,
    pub cap_tokens: Amount,
    pub cents: Cents,
    pub tokens: Amount,
}

impl Budget {
    /// `agent` is the scope's, unless that is the company. One that has left has no cap.
    pub fn new(scope: Scope, company: &Company, agent: Option<&Agent>, spend: Option<&Spend>) -> Self {
        let none = Amount(0);
        let (cap_cents, cap_tokens) = match (scope.0, agent.filter(|agent| agent.status.is_employed())) {
            (ScopeType::Company, _) => (company.budget_monthly_cents, company.budget_monthly_tokens),
            (ScopeType::Agent, Some(agent)) => (agent.budget_monthly_cents, agent.budget_monthly_tokens),
            (ScopeType::Team, Some(agent)) => (agent.team_budget_monthly_cents, none),
            _ => (none, none),
        };
        let (cents, tokens) = spend.map(|spend| (spend.microcents, spend.tokens)).unwrap_or_default();
        Self {
            scope,
            name: agent.map_or(&company.name, |agent| &agent.name).clone(),
            cap_cents,
            cap_tokens,
            cents,
            tokens,
        }
    }

    pub fn cap(&self, metric: Metric) -> Amount {
        if metric == Metric::Cents { self.cap_cents } else { self.cap_tokens }
    }

    pub fn spent(&self, metric: Metric) -> f64 {
        if metric == Metric::Cents { self.cents.as_f64() } else { self.tokens.0 as f64 }
    }

    pub fn level(&self, metric: Metric) -> BudgetLevel {
        match metric {
            Metric::Cents => level(self.cents.0, Cents::whole(self.cap_cents).0),
            Metric::Tokens => level(self.tokens.0, self.cap_tokens.0),
        }
    }

    /// To two decimals; 0 with no cap.
    pub fn percent_used(&self, metric: Metric) -> f64 {
        let cap = self.cap(metric).0;
        if cap == 0 { 0.0 } else { (self.spent(metric) / cap as f64 * 10_000.0).round() / 100.0 }
    }

    /// None with no cap.
    pub fn cents_left(&self) -> Option<Cents> {
        (self.cap_cents.0 > 0).then(|| Cents(Cents::whole(self.cap_cents).0.saturating_sub(self.cents.0)))
    }
}
