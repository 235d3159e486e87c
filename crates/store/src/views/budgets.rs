use std::cmp::Reverse;
use std::ops::Range;

use paperclip_core::control::budgets::Budget;
use paperclip_core::control::view::{
    AgentCosts, BudgetCounts, BudgetOverview, BudgetView, CostSummary, CostTotals, IssueCosts, ModelCosts,
    PriceView, ProjectCosts,
};
use paperclip_core::control::{
    Agent, Cents, Company, CompanyId, IncidentStatus, IssueId, Metric, Reference, Scope, ScopeType, Subject,
    Timestamp, budgets,
};

use crate::{Reader, Result};

type Bound = Option<Timestamp>;

impl Reader<'_> {
    pub(crate) fn company_budget(&mut self, company: &Company) -> Result<Budget> {
        let now = self.now();
        self.db.budget(company, Scope(ScopeType::Company, company.id.0), now)
    }

    pub(crate) fn cents_left(&mut self, agent: &Agent) -> Result<Option<Cents>> {
        let (company, now) = (self.visible_company(agent.company_id)?, self.now());
        let scopes =
            budgets::scopes_charged(company.id, &self.db.staff(company.id, [Some(agent.id)])?, agent.id);
        let budgets: Vec<_> =
            scopes.into_iter().map(|scope| self.db.budget(&company, scope, now)).collect::<Result<_>>()?;
        Ok(budgets.iter().filter_map(Budget::cents_left).min())
    }

    /// By default, this month.
    fn period(&mut self, company: CompanyId, from: Bound, to: Bound) -> Result<Range<Timestamp>> {
        self.visible_company(company)?;
        Ok(from.unwrap_or(self.now().start_of_month())..to.unwrap_or(self.now().start_of_next_month()))
    }

    pub fn cost_totals(&mut self, company: CompanyId, from: Bound, to: Bound) -> Result<CostTotals> {
        let period = self.period(company, from, to)?;
        self.db.cost_totals(company, &period)
    }

    pub fn cost_summary(&mut self, id: CompanyId, from: Bound, to: Bound) -> Result<CostSummary> {
        let company = self.visible_company(id)?;
        let mut budget = self.company_budget(&company)?;
        if from.or(to).is_some() {
            budget.cents = self.cost_totals(id, from, to)?.cost_cents.unwrap_or_default();
        }
        let period = self.period(id, from, to)?;
        let unpriced = self.db.unpriced_models(id, &period)?;
        let utilization_percent = budget.percent_used(Metric::Cents);
        Ok(CostSummary {
            company_id: id,
            spend_cents: budget.cents,
            unpriced_tokens: unpriced.iter().map(|(_, totals)| totals.unpriced_tokens).sum(),
            unmetered_runs: unpriced.iter().map(|(_, totals)| totals.unmetered_runs).sum(),
            budget_cents: budget.cap_cents,
            utilization_percent,
        })
    }

    pub fn costs_by_agent(&mut self, company: CompanyId, from: Bound, to: Bound) -> Result<Vec<AgentCosts>> {
        let period = self.period(company, from, to)?;
        let mut rows = self.db.costs_by_agent(company, &period)?;
        rows.sort_by_key(|(agent, totals)| (Reverse(totals.cost_cents), *agent));
        let named = |(agent_id, totals)| {
            Ok(AgentCosts {
                agent_id,
                agent_name: self.db.agent_brief(agent_id)?.map(|agent| agent.name),
                totals,
            })
        };
        rows.into_iter().map(named).collect()
    }

    pub fn costs_by_model(&mut self, company: CompanyId, from: Bound, to: Bound) -> Result<Vec<ModelCosts>> {
        let period = self.period(company, from, to)?;
        let mut rows = self.db.costs_by_model(company, &period)?;
        rows.sort_by_key(|(_, totals)| Reverse(totals.cost_cents));
        Ok(rows
            .into_iter()
            .map(|((provider, model), totals)| ModelCosts { provider, model, totals })
            .collect())
    }

    pub fn costs_by_project(
        &mut self,
        company: CompanyId,
        from: Bound,
        to: Bound,
    ) -> Result<Vec<ProjectCosts>> {
        let period = self.period(company, from, to)?;
        let (mut rows, projects) = (self.db.costs_by_project(company, &period)?, self.db.projects(company)?);
        rows.sort_by_key(|(project, totals)| (Reverse(totals.cost_cents), *project));
        let name =
            |id| projects.iter().find(|project| Some(project.id) == id).map(|project| project.name.clone());
        Ok(rows
            .into_iter()
            .map(|(project_id, totals)| ProjectCosts { project_id, project_name: name(project_id), totals })
            .collect())
    }

    /// The company's own prices and the built-in ones, by model.
    pub fn prices(&mut self, company: CompanyId) -> Result<Vec<PriceView>> {
        self.visible_company(company)?;
        Ok(self.db.prices(company)?.table())
    }

    pub fn issue_costs(&mut self, issue: &Reference<IssueId>) -> Result<IssueCosts> {
        let issue = self.issue_record(issue)?;
        let issue_id = issue.id;
        let tree: Vec<_> = self.db.tree(issue_id)?.into_iter().map(Subject::Issue).collect();
        let issue_count = tree.len().try_into().unwrap_or(u32::MAX);
        let CostTotals { unpriced_tokens, unmetered_runs, .. } = self.db.unpriced_of_tree(&issue)?;
        Ok(IssueCosts {
            issue_id,
            issue_count,
            run_count: self.db.count_runs_about(&tree)?,
            cost_cents: self.db.cost_of_tree(issue_id)?,
            unpriced_tokens,
            unmetered_runs,
        })
    }

    pub fn budget_overview(&mut self, id: CompanyId) -> Result<BudgetOverview> {
        let (company, now) = (self.visible_company(id)?, self.now());
        let of_agents = self
            .db
            .capped_agents(id)?
            .into_iter()
            .flat_map(|agent| [ScopeType::Agent, ScopeType::Team].map(|kind| Scope(kind, agent.0)));
        let mut policies = Vec::new();
        for scope in [Scope(ScopeType::Company, id.0)].into_iter().chain(of_agents) {
            let budget = self.db.budget(&company, scope, now)?;
            let capped =
                [Metric::Cents, Metric::Tokens].into_iter().filter(|&metric| budget.cap(metric).0 > 0);
            policies.extend(capped.map(|metric| BudgetView::new(&budget, metric)));
        }
        let counts = self.budget_counts(id)?;
        Ok(BudgetOverview {
            policies,
            active_incidents: self.db.incidents(id)?,
            paused_agent_count: counts.paused_agents,
            paused_project_count: 0,
            pending_approval_count: counts.pending_approvals,
        })
    }

    pub(crate) fn budget_counts(&mut self, company: CompanyId) -> Result<BudgetCounts> {
        let mut counts =
            BudgetCounts { paused_agents: self.db.count_budget_paused(company)?, ..BudgetCounts::default() };
        for incident in self.db.incidents(company)? {
            counts.active_incidents += 1;
            counts.pending_approvals +=
                u32::from(incident.approval_id.is_some() && incident.status == IncidentStatus::Open);
        }
        Ok(counts)
    }
}
