use paperclip_core::control::budgets::{BudgetPolicy, CostFacts, NewCost, NewPrice, Resolution, Served};
use paperclip_core::control::view::{BudgetView, PriceView};
use paperclip_core::control::{
    AgentId, CompanyId, CostEvent, GoalStatus, Incident, IncidentId, PriceId, Refusal, Run, Scope, ScopeType,
    WakeReason, budgets,
};

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn report_cost(&mut self, company: CompanyId, input: NewCost) -> Result<CostEvent> {
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let run = input
                .heartbeat_run_id
                .or(turn.actor.run_id())
                .map(|run| writer.db.run(run))
                .transpose()?
                .flatten();
            let issue = input.issue_id.or(run.as_ref().and_then(|run| run.subject.issue()));
            let facts = CostFacts {
                staff: writer.db.staff(company, [Some(input.agent_id)])?,
                issue: issue.map(|issue| writer.db.issue(issue)).transpose()?.flatten(),
                goal: input.goal_id.map(|goal| writer.db.goal(goal)).transpose()?.flatten(),
                project: input.project_id.map(|project| writer.db.project(project)).transpose()?.flatten(),
                served: Served::needed(run.as_ref()).load(|run| writer.served_by(run))?,
                prices: input.prices_needed().load(|()| writer.db.prices(company))?,
                spent: writer.db.spend(Scope(ScopeType::Company, company.0), turn.now.start_of_month())?,
                run,
            };
            Ok(budgets::record(turn, &facts, input)?)
        })?;
        Ok(self.db.cost_event(id)?.ok_or_else(|| Refusal::not_found("cost"))?)
    }

    fn served_by(&mut self, run: &Run) -> Result<Served> {
        let is_first = run.causes.iter().any(|cause| cause.reason == WakeReason::Hired);
        let request = match run.approval_id() {
            Some(request) => self.db.approval(request)?,
            None if is_first => self.db.hire_request(run.agent_id)?,
            None => None,
        };
        let issue = request.as_ref().and_then(|request| request.issue_id).map(|issue| self.db.issue(issue));
        let (issue, active_goals) =
            (issue.transpose()?.flatten(), self.db.goals_that_are(run.company_id, GoalStatus::Active)?);
        Ok(Served { request, issue, active_goals })
    }

    pub fn set_cap(&mut self, company: CompanyId, policy: BudgetPolicy) -> Result<BudgetView> {
        let mut turn = self.turn(company)?;
        budgets::set_cap(&mut turn, self.db.agent(AgentId(policy.scope_id))?.as_ref(), policy)?;
        self.db.apply(&mut turn)?;
        let budget = self.db.budget(&turn.company, Scope(policy.scope_type, policy.scope_id), turn.now)?;
        Ok(BudgetView::new(&budget, policy.metric.unwrap_or_default()))
    }

    pub fn set_price(&mut self, company: CompanyId, input: NewPrice) -> Result<PriceView> {
        let mut turn = self.turn(company)?;
        let price = budgets::set_price(&mut turn, &self.db.prices(company)?, input)?;
        self.db.apply(&mut turn)?;
        Ok(price)
    }

    pub fn delete_price(&mut self, id: PriceId) -> Result<()> {
        let (mut turn, price) = self.turn_on(|reader| reader.visible(|db| db.price(id)))?;
        budgets::delete_price(&mut turn, &price)?;
        self.db.apply(&mut turn)
    }

    pub fn resolve_incident(
        &mut self,
        company: CompanyId,
        id: IncidentId,
        resolution: Resolution,
    ) -> Result<Incident> {
        let incident = |writer: &mut Self| {
            writer.visible(|db| Ok(db.incident(id)?.filter(|incident| incident.company_id == company)))
        };
        let (approval, verdict, decision) = resolution.decision(&incident(self)?)?;
        self.decide(approval, verdict, decision)?;
        incident(self)
    }
}
