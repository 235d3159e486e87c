use paperclip_core::control::view::{AgentView, KeyView, Workload, shown_status};
use paperclip_core::control::{
    Action, Agent, AgentBrief, AgentId, CompanyId, Reference, Refusal, Scope, ScopeType, Staff, Timestamp,
    authorize,
};

use crate::engine::Db;
use crate::{Page, Reader, Result};

impl Db {
    fn workload(&mut self, agent: AgentId, month: Timestamp, has_live_run: bool) -> Result<Workload> {
        let last_run_at = self.last_run_of(agent)?.map(|(began, _)| began);
        let spend = self.spend(Scope(ScopeType::Agent, agent.0), month)?;
        Ok(Workload {
            has_live_run,
            last_run_at,
            spent_cents: spend.map(|spend| spend.microcents).unwrap_or_default(),
        })
    }
}

impl Reader<'_> {
    /// A `urlKey` is looked up in `company`, or else in the calling agent's.
    pub fn agent_id(&mut self, agent: &Reference<AgentId>, company: Option<CompanyId>) -> Result<AgentId> {
        match agent {
            Reference::Id(id) => Ok(*id),
            Reference::Name(name) => {
                let company = self.company_of_name(name, company)?;
                Ok(self.db.resolve_agent(company, agent)?.ok_or_else(|| Refusal::not_found("agent"))?)
            }
        }
    }

    pub(crate) fn agent_record(&mut self, id: AgentId) -> Result<Agent> {
        self.visible(|db| db.agent(id))
    }

    pub fn agent(&mut self, id: AgentId) -> Result<AgentView> {
        let agent = self.agent_record(id)?;
        let month = self.now().start_of_month();
        let (staff, workload) = self.db.at_once(|db| {
            let has_live_run = db.count_live_runs_of(id)? > 0;
            Ok((db.staff(agent.company_id, [Some(id)])?, db.workload(id, month, has_live_run)?))
        })?;
        Ok(AgentView::new(&self.actor, agent, &staff, workload))
    }

    /// None once the agent is deleted.
    pub fn agent_name(&mut self, id: AgentId) -> Result<Option<String>> {
        Ok(self.db.agent_brief(id)?.filter(|agent| self.actor.sees(agent.company_id)).map(|agent| agent.name))
    }

    pub fn me(&mut self) -> Result<AgentView> {
        self.agent(self.actor.require_agent()?.id)
    }

    /// Those that are not terminated, oldest first.
    pub fn agents(&mut self, company: CompanyId, page: Page) -> Result<Vec<AgentView>> {
        self.visible_company(company)?;
        let (agents, running) = (self.db.agents(company, page)?, self.db.running_agents(company)?);
        let mut staff = Staff::new(company, agents.iter().map(Agent::brief));
        for manager in agents.iter().filter_map(|agent| agent.reports_to) {
            if staff.get(manager).is_none() {
                for above in self.db.chain_briefs(manager)? {
                    staff.insert(above);
                }
            }
        }
        let month = self.now().start_of_month();
        let workloads: Vec<_> = self.db.at_once(|db| {
            agents.iter().map(|agent| db.workload(agent.id, month, running.contains(&agent.id))).collect()
        })?;
        Ok(agents
            .into_iter()
            .zip(workloads)
            .map(|(agent, load)| AgentView::new(&self.actor, agent, &staff, load))
            .collect())
    }

    /// Each agent with its depth, a manager before its reports.
    pub fn org_chart(&mut self, company: CompanyId) -> Result<Vec<(AgentBrief, usize)>> {
        self.visible_company(company)?;
        let (staff, running) = (Staff::new(company, self.db.org(company)?), self.db.running_agents(company)?);
        let shown = |agent: AgentBrief| AgentBrief {
            status: shown_status(agent.status, running.contains(&agent.id)),
            ..agent
        };
        Ok(staff.into_chart().map(|(agent, depth)| (shown(agent), depth)).collect())
    }

    pub fn keys(&mut self, id: AgentId, page: Page) -> Result<Vec<KeyView>> {
        self.agent_record(id)?;
        authorize(&self.actor, Action::ListKeys)?;
        Ok(self.db.keys(id, page)?.into_iter().map(|key| KeyView { key, token: None }).collect())
    }
}
