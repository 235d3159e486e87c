use paperclip_core::control::agents::{
    AgentFields, HireFacts, Leaving, NewKey, PermissionFields, Succession,
};
use paperclip_core::control::approvals::Decision;
use paperclip_core::control::view::{AgentView, Hire, KeyView};
use paperclip_core::control::{
    Action, Agent, AgentId, CompanyId, IssueId, KeyId, Refusal, Turn, Verdict, agents, authorize,
};

use crate::{Result, Writer, tokens};

impl Writer<'_> {
    pub fn create_agent(&mut self, company: CompanyId, fields: AgentFields) -> Result<AgentView> {
        let fields = self.concealed(fields)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = writer.hire_facts(company, turn.actor.agent(), &fields, Vec::new())?;
            Ok(agents::create(turn, &facts, fields)?.id)
        })?;
        self.agent(id)
    }

    pub fn hire_agent(&mut self, company: CompanyId, fields: AgentFields) -> Result<Hire> {
        let fields = self.concealed(fields)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = writer.hire_facts(company, turn.actor.agent(), &fields, fields.source_issues())?;
            Ok(agents::hire(turn, &facts, fields)?)
        })?;
        Ok(Hire { agent: self.agent(id)?, approval: self.db.hire_request(id)? })
    }

    pub fn update_agent(&mut self, id: AgentId, fields: AgentFields) -> Result<AgentView> {
        let fields = self.concealed(fields)?;
        self.change_agent(id, |writer, turn, agent| {
            let facts = writer.db.agent_facts(agent.company_id, Some(id), &fields)?;
            Ok(agents::update(turn, &agent, &facts, fields)?)
        })
    }

    pub fn set_permissions(&mut self, id: AgentId, fields: PermissionFields) -> Result<AgentView> {
        self.change_agent(id, |writer, turn, agent| {
            Ok(agents::set_permissions(turn, &agent, writer.db.ceo(agent.company_id)?, fields)?)
        })
    }

    pub fn sandbox_agent(&mut self, id: AgentId) -> Result<AgentView> {
        self.change_agent(id, |_, turn, agent| Ok(agents::move_into_sandbox(turn, &agent)?))
    }

    /// Returns those that were from before there was a sandbox.
    pub fn sandbox_agents(&mut self, company: CompanyId) -> Result<Vec<AgentView>> {
        authorize(&self.turn(company)?.actor, Action::MoveIntoSandbox)?;
        let all = self.db.agents(company, crate::Page::ALL)?.into_iter();
        all.filter(|agent| agent.sandbox.is_none()).map(|agent| self.sandbox_agent(agent.id)).collect()
    }

    pub fn pause_agent(&mut self, id: AgentId) -> Result<AgentView> {
        self.change_agent(id, |_, turn, agent| Ok(agents::pause(turn, agent)?))
    }

    pub fn resume_agent(&mut self, id: AgentId) -> Result<AgentView> {
        self.change_agent(id, |writer, turn, agent| {
            let staff = writer.db.staff(agent.company_id, [Some(id)])?;
            Ok(agents::resume(turn, agent, &staff, &writer.db.incidents(turn.company.id)?)?)
        })
    }

    /// Those that the board has paused itself stay paused.
    pub fn resume_imported(&mut self, company: CompanyId) -> Result<Vec<AgentView>> {
        authorize(&self.turn(company)?.actor, Action::ResumeAgent)?;
        let all = self.db.agent_states(company)?.into_iter();
        all.filter(|agent| agent.awaits_resume()).map(|agent| self.resume_agent(agent.id)).collect()
    }

    /// Approves the request that hires this agent.
    pub fn approve_agent(&mut self, id: AgentId) -> Result<AgentView> {
        self.agent_record(id)?;
        let request =
            self.db.hire_request(id)?.ok_or_else(|| Refusal::not_found("request to hire this agent"))?;
        self.decide(request.id, Verdict::Approve, Decision::default())?;
        self.agent(id)
    }

    pub fn terminate_agent(&mut self, id: AgentId, succession: &Succession) -> Result<AgentView> {
        self.change_agent(id, |writer, turn, agent| {
            writer.depart(turn, agent, Leaving::Terminate, succession)
        })
    }

    pub fn delete_agent(&mut self, id: AgentId, succession: &Succession) -> Result<()> {
        let (mut turn, agent) = self.turn_on(|reader| reader.agent_record(id))?;
        self.depart(&mut turn, agent, Leaving::Delete, succession)?;
        self.db.apply(&mut turn)
    }

    /// A repeated request gets the same key, without its secret.
    pub fn create_key(&mut self, id: AgentId, input: NewKey) -> Result<KeyView> {
        let (mut turn, agent) = self.turn_on(|reader| reader.agent_record(id))?;
        let secret = tokens::new_token()?;
        let hash = tokens::hash(&secret);
        let key = self.once(&mut turn, |_, turn| Ok(agents::add_key(turn, &agent, hash.clone(), input)?))?;
        let key = self.db.token(key)?.ok_or_else(|| Refusal::not_found("key"))?;
        Ok(KeyView { token: (key.hash == hash).then_some(secret), key })
    }

    pub fn revoke_key(&mut self, id: AgentId, key: KeyId) -> Result<()> {
        let (mut turn, _) = self.turn_on(|reader| reader.agent_record(id))?;
        agents::revoke_key(&mut turn, id, self.db.token(key)?)?;
        self.db.apply(&mut turn)
    }

    fn change_agent(
        &mut self,
        id: AgentId,
        decide: impl FnOnce(&mut Self, &mut Turn, Agent) -> Result<()>,
    ) -> Result<AgentView> {
        let (mut turn, agent) = self.turn_on(|reader| reader.agent_record(id))?;
        decide(self, &mut turn, agent)?;
        self.db.apply(&mut turn)?;
        self.agent(id)
    }

    fn depart(&mut self, turn: &mut Turn, agent: Agent, how: Leaving, succession: &Succession) -> Result<()> {
        let successor = succession.successor_id;
        let staff = self.db.staff(agent.company_id, [Some(agent.id), successor])?;
        let mut affected = self.db.reports(agent.id)?;
        if let Some(successor) =
            successor.filter(|&successor| affected.iter().all(|report| report.id != successor))
        {
            affected.extend(self.db.agent(successor)?);
        }
        Ok(agents::depart(turn, agent, how, successor, staff, affected)?)
    }

    pub(super) fn hire_facts(
        &mut self,
        company: CompanyId,
        requester: Option<AgentId>,
        fields: &AgentFields,
        issues: Vec<IssueId>,
    ) -> Result<HireFacts> {
        Ok(HireFacts {
            agent: self.db.agent_facts(company, requester, fields)?,
            requester: requester.map(|agent| self.db.agent(agent)).transpose()?.flatten(),
            links: self.links(issues)?,
        })
    }
}
