//! Where this month's money went, and how near each cap it is.

use paperclip_core::budget::BudgetLevel;
use paperclip_core::control::view::{BudgetView, CostTotals, ModelCosts};
use paperclip_core::control::{AgentId, Cents, CompanyId, CompanyStatus, Metric, PauseReason, ScopeType};

use super::prelude::*;

/// Of each table: the largest.
const ROWS: usize = 50;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/costs", get(show))
}

#[derive(Template)]
#[template(path = "costs.html")]
struct Costs {
    ui: Ui,
    chart: SpendChart,
    budgets: Vec<BudgetView>,
    agents: Vec<(AgentId, CostTotals)>,
    models: Vec<ModelCosts>,
}

/// Such as "$8.00 of $10.00".
pub(super) fn usage(budget: &BudgetView) -> String {
    let (spent, cap) = (budget.observed_amount, budget.amount);
    match budget.metric {
        Metric::Cents => format!("{} of {}", Cents::try_from(spent).unwrap_or_default().money(), cap.money()),
        Metric::Tokens => format!("{} of {}", (spent as u64).grouped(), cap.0.of("token")),
    }
}

impl Costs {
    fn settings(&self, budget: &BudgetView) -> String {
        match budget.scope_type {
            ScopeType::Company => self.ui.at("/settings#budget"),
            _ => AgentId(budget.scope_id).at("/settings#budget"),
        }
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Costs)?;
        Ok(Costs {
            chart: SpendChart::load(reader, &ui)?,
            agents: reader.month_by_agent(company)?,
            models: reader.costs_by_model(company, None, None)?,
            budgets: reader.caps(company)?,
            ui,
        })
    };
    visit.show(page).await
}
