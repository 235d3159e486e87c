//! Who is calling, and the rights that follow from that alone.

use super::{AgentId, CompanyId, Decided, Permissions, Refusal, Run, RunId};

#[derive(Debug, Clone)]
pub enum Actor {
    /// A person, by name.
    Board(String),
    Agent(Box<AgentCaller>),
    /// A worker or a timer.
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

impl Actor {
    pub fn is_board(&self) -> bool {
        matches!(self, Self::Board(_))
    }

    pub fn user(&self) -> Option<String> {
        if let Self::Board(name) = self { Some(name.clone()) } else { None }
    }

    pub fn agent(&self) -> Option<AgentId> {
        if let Self::Agent(caller) = self { Some(caller.id) } else { None }
    }

    /// An agent's own.
    pub fn company(&self) -> Option<CompanyId> {
        if let Self::Agent(caller) = self { Some(caller.company_id) } else { None }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Self::Agent(caller) = self { caller.run.as_ref() } else { None }
    }

    pub fn run_id(&self) -> Option<RunId> {
        self.run().map(|run| run.id)
    }

    pub fn sees(&self, company: CompanyId) -> bool {
        !matches!(self, Self::Agent(caller) if caller.company_id != company)
    }

    pub fn check_sees(&self, company: CompanyId) -> Decided<()> {
        let refusal = || Refusal::forbidden("An agent sees only its own company. Use your own company's id.");
        self.sees(company).then_some(()).ok_or_else(refusal)
    }

    /// `act` completes "Only the board may …".
    pub fn check_board(&self, act: &str) -> Decided<()> {
        let refusal = || Refusal::forbidden(format_args!("Only the board may {act}. Ask a board operator."));
        self.agent().is_none().then_some(()).ok_or_else(refusal)
    }

    /// Refuses an agent that acts in the name of another.
    pub fn check_speaks_for(&self, agent: AgentId) -> Decided<()> {
        let refusal = || Refusal::forbidden("An agent acts only in its own name. Use your own agent id.");
        self.speaks_for(agent).then_some(()).ok_or_else(refusal)
    }

    pub fn speaks_for(&self, agent: AgentId) -> bool {
        self.agent().is_none_or(|caller| caller == agent)
    }

    pub(super) fn check_may_assign_to(&self, assignee: AgentId) -> Decided<()> {
        match self {
            Self::Agent(caller) if caller.id != assignee && !caller.permissions.can_assign_tasks => {
                Err(Refusal::forbidden(
                    "This agent lacks the permission `canAssignTasks`. Leave the task unassigned, or keep it.",
                ))
            }
            _ => Ok(()),
        }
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
