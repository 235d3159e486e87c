use paperclip_core::control::budgets::{BudgetPolicy, CostFacts, NewCost, Resolution};
use paperclip_core::control::view::BudgetView;
use paperclip_core::control::*;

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
                run,
            };
            Ok(budgets::record(turn, &facts, input)?)
        })?;
        Ok(self.db.cost_event(id)?.ok_or_else(|| Refusal::not_found("cost"))?)
    }

    pub fn set_cap(&mut self, company: CompanyId, policy: BudgetPolicy) -> Result<BudgetView> {
        let mut turn = self.turn(company)?;
        budgets::set_cap(&mut turn, self.db.agent(AgentId(policy.scope_id))?.as_ref(), policy)?;
        self.db.apply(&mut turn)?;
        let budget = self.db.budget(&turn.company, Scope(policy.scope_type, policy.scope_id), turn.now)?;
        Ok(BudgetView::new(&budget, policy.metric.unwrap_or_default()))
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
