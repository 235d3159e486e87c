use std::ops::Range;

use diesel::expression::SqlLiteral;
use diesel::sql_types::{Double, Nullable};
use paperclip_core::control::view::CostTotals;

use super::issues::CHILDREN;
use super::prelude::*;
use crate::engine::Loaded;

type Sum = SqlLiteral<Nullable<Double>>;

const UNPRICED_TOKENS: &str =
    "CASE WHEN microcents IS NULL THEN input_tokens + cached_input_tokens + output_tokens END";

const UNMETERED: &str =
    "CASE WHEN microcents IS NULL AND input_tokens + cached_input_tokens + output_tokens = 0 THEN 1 END";

/// In floating point, which both engines add up alike and neither overflows.
fn totals() -> (Sum, Sum, Sum, Sum, Sum, Sum) {
    let sum = |column| sql(&format!("SUM(CAST({column} AS DOUBLE PRECISION))"));
    ["microcents", UNPRICED_TOKENS, UNMETERED, "input_tokens", "cached_input_tokens", "output_tokens"]
        .map(sum)
        .into()
}

impl Loaded for CostTotals {
    type Raw = (Option<f64>, Option<f64>, Option<f64>, Option<f64>, Option<f64>, Option<f64>);

    fn from_raw((microcents, unpriced, unmetered, input, cached, output): Self::Raw) -> Result<Self> {
        let count = |sum: Option<f64>| sum.unwrap_or_default() as u64;
        Ok(Self {
            cost_cents: (microcents.is_some() || unpriced.is_none()).then_some(Cents(count(microcents))),
            unpriced_tokens: count(unpriced),
            unmetered_runs: count(unmetered),
            input_tokens: count(input),
            cached_input_tokens: count(cached),
            output_tokens: count(output),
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
pub(super) use reported;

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

    pub(crate) fn costs_by_project(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<Vec<(Option<ProjectId>, CostTotals)>> {
        let project = cost_events::project_id;
        self.all(reported!(company, period).group_by(project).select((project, totals())))
    }

    pub(crate) fn costs_by_run(&mut self, ids: &[RunId]) -> Result<Vec<(Option<RunId>, CostTotals)>> {
        let run = cost_events::heartbeat_run_id;
        in_batches(ids, |ids| {
            self.all_uncached(
                cost_events::table.filter(run.eq_any(ids)).group_by(run).select((run, totals())),
            )
        })
    }

    pub(crate) fn unpriced_costs(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<Vec<CostEvent>> {
        self.all(
            reported!(company, period).filter(cost_events::microcents.is_null()).select(CostEvent::COLUMNS),
        )
    }

    /// Each model that was used with no price, and its tokens.
    pub(crate) fn unpriced_models(
        &mut self,
        company: CompanyId,
        period: &Range<Timestamp>,
    ) -> Result<Vec<(String, CostTotals)>> {
        let unpriced = reported!(company, period).filter(cost_events::microcents.is_null());
        self.all(unpriced.group_by(cost_events::model).select((cost_events::model, totals())))
    }

    pub(crate) fn unpriced_of_tree(&mut self, issue: &Issue) -> Result<CostTotals> {
        let unpriced =
            cost_events::company_id.eq(issue.company_id.raw()).and(cost_events::microcents.is_null());
        let beneath = reached("cost_events.issue_id", issue.id.raw(), CHILDREN);
        let totals: Option<CostTotals> =
            self.first(cost_events::table.filter(unpriced.and(beneath)).select(totals()))?;
        Ok(totals.unwrap_or_default())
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
