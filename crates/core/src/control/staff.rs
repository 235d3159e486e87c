//! The part of the org that a command has loaded.

use std::collections::HashMap;

use super::{AgentBrief, AgentId, AgentStatus, CompanyId, Decided, Refusal};
use crate::org::{Member, OrgGraph, ReportingCycle};

/// Some agents of one company, each with its whole chain of command.
#[derive(Debug, Clone, Default)]
pub struct Staff {
    pub graph: OrgGraph<AgentId>,
    agents: HashMap<AgentId, AgentBrief>,
}

impl Staff {
    /// Agents of other companies are left out, so that they count as unknown everywhere.
    pub fn new(company: CompanyId, agents: impl IntoIterator<Item = AgentBrief>) -> Self {
        let mut staff = Self::default();
        agents.into_iter().filter(|agent| agent.company_id == company).for_each(|agent| staff.insert(agent));
        staff
    }

    pub fn insert(&mut self, agent: AgentBrief) {
        self.graph.insert(Member::new(agent.id, agent.reports_to).with_status(agent.status));
        self.agents.insert(agent.id, agent);
    }

    pub fn get(&self, agent: AgentId) -> Option<&AgentBrief> {
        self.agents.get(&agent)
    }

    pub fn name(&self, agent: AgentId) -> String {
        self.get(agent).map_or_else(|| agent.to_string(), |agent| agent.name.clone())
    }

    /// Whether the org lets this agent start a run.
    pub fn can_run(&self, agent: AgentId) -> bool {
        self.graph.is_invokable(&agent) && self.graph.status(&agent) != Some(AgentStatus::Error)
    }

    pub fn is_self_or_above(&self, manager: AgentId, agent: AgentId) -> bool {
        manager == agent || self.graph.is_above(&manager, &agent)
    }

    pub fn into_chart(mut self) -> impl Iterator<Item = (AgentBrief, usize)> {
        self.graph.chart().into_iter().filter_map(move |(id, depth)| Some((self.agents.remove(&id)?, depth)))
    }

    pub(super) fn check_manager(&self, agent: AgentId, manager: AgentId) -> Decided<()> {
        let known = self.get(manager).ok_or_else(|| Refusal::unknown("reportsTo", "agent"))?;
        if let Err(cycle) = self.graph.check_move(&agent, &manager) {
            let names = ReportingCycle { path: cycle.path.iter().map(|&agent| self.name(agent)).collect() };
            return Err(Refusal::invalid("reports_to_cycle", names).with("path", cycle.path));
        }
        if !known.status.is_employed() {
            let message = format!(
                "{} is {}, and cannot have reports. Choose another manager.",
                known.name,
                super::agents::in_words(known.status)
            );
            return Err(Refusal::invalid("invalid_manager", message));
        }
        Ok(())
    }
}
