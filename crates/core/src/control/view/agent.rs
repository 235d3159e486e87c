use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    Action, Actor, Agent, AgentBrief, AgentId, AgentStatus, Approval, ApprovalType, Cents, Object, Staff,
    Timestamp, Token, approvals,
};
use crate::org::ChainFault;

/// A reply lists at most this many of an agent's managers. Its health is judged on all of them.
pub const MAX_CHAIN_SHOWN: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    #[serde(flatten)]
    pub agent: Agent,
    pub spent_monthly_cents: Cents,
    pub last_heartbeat_at: Option<Timestamp>,
    /// Nearest first.
    pub chain_of_command: Vec<AgentBrief>,
    pub org_chain_health: OrgChainHealth,
    pub access: Access,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub can_assign_tasks: bool,
}

/// `running` is never stored: it is an idle agent with a live run.
pub fn shown_status(stored: AgentStatus, has_live_run: bool) -> AgentStatus {
    match stored {
        AgentStatus::Idle | AgentStatus::Active if has_live_run => AgentStatus::Running,
        stored => stored,
    }
}

/// What an agent is doing, and has done.
#[derive(Debug, Clone, Copy)]
pub struct Workload {
    pub has_live_run: bool,
    pub last_run_at: Option<Timestamp>,
    pub spent_cents: Cents,
}

impl AgentView {
    /// `staff` holds the agent's chain.
    pub fn new(actor: &Actor, mut agent: Agent, staff: &Staff, workload: Workload) -> Self {
        if !actor.may_or_is(Action::ReadAdapterConfig, Some(agent.id)) {
            agent.adapter_config.clear();
        }
        let above = staff.graph.chain_of_command(&agent.id).into_iter().take(MAX_CHAIN_SHOWN);
        let chain_of_command: Vec<_> = above.filter_map(|manager| staff.get(manager).cloned()).collect();
        let org_chain_health = OrgChainHealth::new(agent.brief(), &chain_of_command, staff);
        agent.status = shown_status(agent.status, workload.has_live_run);
        let access = Access { can_assign_tasks: agent.permissions.can_assign_tasks };
        let (spent_monthly_cents, last_heartbeat_at) = (workload.spent_cents, workload.last_run_at);
        Self { agent, spent_monthly_cents, last_heartbeat_at, chain_of_command, org_chain_health, access }
    }
}

words! {
    pub enum ChainStatus {
        Healthy = "healthy",
        Invalid = "invalid_org_chain",
    }
}

words! {
    pub enum ChainReason {
        Healthy = "healthy",
        TerminatedAncestor = "terminated_ancestor",
        MissingManager = "missing_manager",
        Cycle = "cycle",
    }
}

words! {
    pub enum Relation {
        Itself = "self",
        Ancestor = "ancestor",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChainLink {
    #[serde(flatten)]
    pub agent: AgentBrief,
    pub depth: usize,
    pub relation: Relation,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OrgChainHealth {
    pub status: ChainStatus,
    pub reason: ChainReason,
    pub full_chain: Vec<ChainLink>,
    pub first_invalid_ancestor: Option<AgentBrief>,
    pub invalid_ancestors: Vec<AgentBrief>,
    pub paused_ancestors: Vec<AgentBrief>,
    pub repair_guidance: Option<String>,
    /// Set when the agent can work, and has a paused manager somewhere above it.
    pub escalation_warning: Option<String>,
}

impl OrgChainHealth {
    fn new(agent: AgentBrief, above: &[AgentBrief], staff: &Staff) -> Self {
        let health = staff.graph.chain_health(&agent.id);
        let (reason, culprit) = match health.fault {
            None => (ChainReason::Healthy, None),
            Some(ChainFault::TerminatedAncestor(id)) => (ChainReason::TerminatedAncestor, staff.get(id)),
            Some(ChainFault::MissingManager(_)) => (ChainReason::MissingManager, None),
            Some(ChainFault::Cycle(id)) => (ChainReason::Cycle, staff.get(id)),
        };
        let paused =
            health.paused_ancestors.iter().take(MAX_CHAIN_SHOWN).filter_map(|&id| staff.get(id).cloned());
        let paused_ancestors: Vec<_> = paused.collect();
        let can_work = health.fault.is_none() && agent.status.is_invokable();
        let escalation_warning = paused_ancestors.first().filter(|_| can_work).map(|manager| {
            let (name, manager) = (&agent.name, &manager.name);
            format!("Escalation path is paused: {name} reports up to {manager}, who is paused. Unpause {manager}, or change who {name} reports to.")
        });
        let repair_guidance = health.fault.as_ref().map(|fault| {
            format!(
                "{} cannot run: {}. Give it, or a manager above it, a working manager.",
                agent.name,
                describe_fault(fault, staff)
            )
        });
        let chain = [agent].into_iter().chain(above.iter().cloned()).enumerate();
        let relation = |depth| if depth == 0 { Relation::Itself } else { Relation::Ancestor };
        Self {
            status: if health.fault.is_some() { ChainStatus::Invalid } else { ChainStatus::Healthy },
            reason,
            full_chain: chain
                .map(|(depth, agent)| ChainLink { agent, depth, relation: relation(depth) })
                .collect(),
            first_invalid_ancestor: culprit.cloned(),
            invalid_ancestors: above
                .iter()
                .filter(|manager| manager.status == AgentStatus::Terminated)
                .cloned()
                .collect(),
            paused_ancestors,
            repair_guidance,
            escalation_warning,
        }
    }
}

fn describe_fault(fault: &ChainFault<AgentId>, staff: &Staff) -> String {
    match *fault {
        ChainFault::TerminatedAncestor(id) => {
            format!("its chain of command meets {}, who is terminated", staff.name(id))
        }
        ChainFault::MissingManager(id) => format!("its chain of command names {id}, who does not exist"),
        ChainFault::Cycle(id) => format!("its chain of command loops back to {}", staff.name(id)),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hire {
    pub agent: AgentView,
    /// Null if the hire needed none.
    pub approval: Option<Approval>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyView {
    #[serde(flatten)]
    pub key: Token,
    /// Shown once, when the key is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Hides from an agent the adapter settings in a hire that somebody else asked for.
pub fn censor(actor: &Actor, approval: &Approval, payload: &mut Object) {
    if actor.may_or_is(Action::ReadAdapterConfig, approval.requesting_agent_id) {
        return;
    }
    let configs: Vec<_> = match approval.kind {
        ApprovalType::Hire => payload.get_mut("adapterConfig").into_iter().collect(),
        ApprovalType::Strategy => {
            let hires = payload.get_mut(approvals::NEW_AGENTS).and_then(|hires| hires.as_array_mut());
            hires.into_iter().flatten().filter_map(|hire| hire.get_mut("adapterConfig")).collect()
        }
        _ => Vec::new(),
    };
    for config in configs {
        *config = Object::new().into();
    }
}

impl Approval {
    pub fn shown_to(mut self, actor: &Actor) -> Self {
        let mut payload = std::mem::take(&mut self.payload);
        censor(actor, &self, &mut payload);
        Self { payload, ..self }
    }
}
