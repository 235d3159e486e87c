use std::ops::Range;

use diesel::expression::SqlLiteral;
use diesel::sql_types::Double;
use paperclip_core::control::view::CostTotals;

use super::issues::CHILDREN;
use super::prelude::*;
use crate::engine::Loaded;

type Sum = SqlLiteral<Double>;

/// In floating point, which both engines add up alike and neither overflows.
fn totals() -> (Sum, Sum, Sum, Sum) {
    let sum = |column| sql(&format!("COALESCE(SUM(CAST({column} AS DOUBLE PRECISION)), 0.0)"));
    ["microcents", "input_tokens", "cached_input_tokens", "output_tokens"].map(sum).into()
}

impl Loaded for CostTotals {
    type Raw = (f64, f64, f64, f64);

    fn from_raw((microcents, input, cached, output): Self::Raw) -> Result<Self> {
        Ok(Self {
            cost_cents: Cents(microcents as u64),
            input_tokens: input as u64,
            cached_input_tokens: cached as u64,
            output_tokens: output as u64,
        })
    }
}

/// The costs of a company that were reported in a period.
macro_rules! reported {
    ($company:expr, $period:expr) => {
        cost_events::table.filter(cost_events::company_id.eq($company.raw())).filter(
            cost_events::created_at
                .ge($period.start.raw())
                .and(cost_events::created_at.lt($period.end.raw())),
        )
    };
}

impl Db {
    pub(crate) fn cost_event(&mut self, id: Uuid) -> Result<Option<CostEvent>> {
        self.first(cost_events::table.find(id.raw()).select(CostEvent::COLUMNS))
    }

    pub(crate) fn cost_totals(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<CostTotals> {
        Ok(self.first(reported!(company, period).select(totals()))?.unwrap_or_default())
    }

    pub(crate) fn costs_by_agent(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<Vec<(AgentId, CostTotals)>> {
        self.all(
            reported!(company, period)
                .group_by(cost_events::agent_id)
                .select((cost_events::agent_id, totals())),
        )
    }

    pub(crate) fn costs_by_model(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<Vec<((String, String), CostTotals)>> {
        let model = (cost_events::provider, cost_events::model);
        self.all(reported!(company, period).group_by(model).select((model, totals())))
    }

    pub(crate) fn spend(&mut self, Scope(scope_type, id): Scope, month: Timestamp) -> Result<Option<Spend>> {
        self.first(spend::table.find((id.raw(), scope_type.raw(), month.raw())).select(Spend::COLUMNS))
    }

    /// Of a task and everything beneath it, in every month.
    pub(crate) fn cost_of_tree(&mut self, issue: IssueId) -> Result<Cents> {
        let parts: Vec<Cents> = self.all(
            spend::table.filter(reached("spend.scope_id", issue.raw(), CHILDREN)).select(spend::microcents),
        )?;
        Ok(Cents(parts.into_iter().fold(0, |sum, part| sum.saturating_add(part.0))))
    }

    pub(crate) fn incident(&mut self, id: IncidentId) -> Result<Option<Incident>> {
        self.first(budget_incidents::table.find(id.raw()).select(Incident::COLUMNS))
    }

    /// Those in force, oldest first.
    pub(crate) fn incidents(&mut self, company: CompanyId) -> Result<Vec<Incident>> {
        let in_force =
            budget_incidents::company_id.eq(company.raw()).and(budget_incidents::expires_at.is_not_null());
        let mut found: Vec<Incident> =
            self.all(budget_incidents::table.filter(in_force).select(Incident::COLUMNS))?;
        found.sort_by_key(|incident| incident.id);
        Ok(found)
    }

    pub(crate) fn next_incident_expiries(&mut self) -> Result<Vec<(CompanyId, Timestamp)>> {
        let in_force = budget_incidents::table.filter(budget_incidents::expires_at.is_not_null());
        let columns = (budget_incidents::company_id, budget_incidents::expires_at.assume_not_null());
        self.all(in_force.select(columns).order(budget_incidents::expires_at).limit(100))
    }
}
