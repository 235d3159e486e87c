//! Who is calling, and which companies they can reach. What they may do there is in `rights`.

use super::{
    Action, ActorType, AgentId, CompanyId, Decided, KeyId, Permissions, Refusal, Role, Run, RunId,
    WorkerToken, authorize,
};

#[derive(Debug, Clone)]
pub enum Actor {
    /// A person, by name.
    Board(String),
    Agent(Box<AgentCaller>),
    Worker(WorkerCaller),
    Trigger(TriggerCaller),
    /// Paperclip's own housekeeping.
    System,
}

#[derive(Debug, Clone)]
pub struct AgentCaller {
    pub id: AgentId,
    pub company_id: CompanyId,
    pub permissions: Permissions,
    /// None when it calls with a key.
    pub run: Option<Run>,
}

/// A process that runs agents.
#[derive(Debug, Clone)]
pub struct WorkerCaller {
    /// None if it was given the database, and so may serve anything.
    pub token: Option<WorkerToken>,
}

impl WorkerCaller {
    pub fn token_id(&self) -> Option<KeyId> {
        self.token.as_ref().map(|token| token.id)
    }

    /// None if it serves every company.
    pub fn companies(&self) -> Option<&[CompanyId]> {
        self.token.as_ref()?.company_ids.as_deref()
    }
}

/// Something that starts work with nobody asking, such as an agent's timer.
#[derive(Debug, Clone, Copy)]
pub struct TriggerCaller {
    pub company_id: CompanyId,
}

impl Actor {
    pub fn role(&self) -> Role {
        match self {
            Self::Board(_) => Role::Board,
            Self::Agent(_) => Role::Agent,
            Self::Worker(_) => Role::Worker,
            Self::Trigger(_) => Role::Trigger,
            Self::System => Role::System,
        }
    }

    /// Its type and its id, as the activity log has them.
    pub(super) fn signature(&self) -> (ActorType, String) {
        match self {
            Self::Board(name) => (ActorType::User, name.clone()),
            Self::Agent(caller) => (ActorType::Agent, caller.id.to_string()),
            Self::Worker(_) | Self::Trigger(_) | Self::System => (ActorType::System, "system".to_owned()),
        }
    }

    pub fn user(&self) -> Option<String> {
        if let Self::Board(name) = self { Some(name.clone()) } else { None }
    }

    pub fn agent(&self) -> Option<AgentId> {
        if let Self::Agent(caller) = self { Some(caller.id) } else { None }
    }

    /// Whether it is this agent. Nobody is an agent that is not there.
    pub(super) fn is(&self, agent: Option<AgentId>) -> bool {
        agent.is_some() && self.agent() == agent
    }

    /// The one company that it is bound to.
    pub fn company(&self) -> Option<CompanyId> {
        match self {
            Self::Agent(caller) => Some(caller.company_id),
            Self::Trigger(trigger) => Some(trigger.company_id),
            Self::Board(_) | Self::Worker(_) | Self::System => None,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Self::Agent(caller) = self { caller.run.as_ref() } else { None }
    }

    pub fn run_id(&self) -> Option<RunId> {
        self.run().map(|run| run.id)
    }

    /// Whether its rights apply in a company.
    pub fn reaches(&self, company: CompanyId) -> bool {
        match self {
            Self::Board(_) | Self::System => true,
            Self::Agent(_) | Self::Trigger(_) => self.company() == Some(company),
            Self::Worker(worker) => worker.companies().is_none_or(|served| served.contains(&company)),
        }
    }

    pub fn check_reaches(&self, company: CompanyId) -> Decided<()> {
        if self.reaches(company) {
            return Ok(());
        }
        Err(Refusal::forbidden(match self {
            Self::Agent(_) => "An agent sees only its own company. Use your own company's id.",
            _ => "This token does not serve that company. Send one that does.",
        }))
    }

    /// Whether it may read a company's records.
    pub fn sees(&self, company: CompanyId) -> bool {
        self.may(Action::ReadCompany) && self.reaches(company)
    }

    pub fn check_sees(&self, company: CompanyId) -> Decided<()> {
        authorize(self, Action::ReadCompany)?;
        self.check_reaches(company)
    }

    /// The agent that assigns a task. The board has chosen a routine's assignee.
    pub(super) fn assigner(&self) -> Decided<Option<AgentId>> {
        if self.may(Action::FireRoutine) {
            Ok(None)
        } else {
            super::authorize_or_tie(self, Action::AssignTask)
        }
    }

    pub(super) fn check_may_assign_to(&self, assignee: AgentId) -> Decided<()> {
        let Self::Agent(caller) = self else { return self.assigner().map(drop) };
        if caller.id != assignee && !caller.permissions.can_assign_tasks {
            return Err(Refusal::forbidden(
                "This agent lacks the permission `canAssignTasks`. Leave the task unassigned, or keep it.",
            ));
        }
        Ok(())
    }

    pub fn require_agent(&self) -> Decided<&AgentCaller> {
        match self {
            Self::Agent(caller) => Ok(caller),
            _ => Err(Refusal {
                message: "This route describes the calling agent. Send an agent's key or a run's token."
                    .into(),
                ..Refusal::unauthenticated()
            }),
        }
    }
}
