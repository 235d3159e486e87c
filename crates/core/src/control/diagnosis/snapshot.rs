//! What an examination looks at: only the few columns that it needs, of only what is open.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::control::goals::GoalStanding;
use crate::control::{
    AdapterType, AgentId, AgentStatus, Amount, Approval, ApprovalId, Company, CompanyId, Goal, GoalId, Hold,
    Incident, Issue, IssueId, IssueStatus, Job, OriginId, PauseReason, PullRequest, Routine, RoutineId,
    RunError, RunId, RuntimeConfig, Sandbox, Secret, SecretRef, Stage, StopReason, Subject, Timestamp, Work,
    Worker, view,
};

/// A company, or the part of it that one task waits for.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub now: Timestamp,
    pub company: Company,
    /// Each with its whole chain.
    pub agents: Vec<AgentState>,
    /// Open tasks, oldest first.
    pub issues: Vec<IssueState>,
    /// Each `(blocked, blocker)`. Those with a closed end are ignored.
    pub blockers: Vec<(IssueId, IssueId)>,
    /// Undecided requests, and the tasks that they are linked to.
    pub approvals: Vec<Approval>,
    pub links: Vec<(IssueId, ApprovalId)>,
    pub wakeups: Vec<WakeupState>,
    pub live_runs: Vec<RunState>,
    pub jobs: Vec<Job>,
    pub unlanded: Vec<Unlanded>,
    /// Those of any company whose leases hold.
    pub workers: Vec<Worker>,
    /// Budget incidents in force.
    pub incidents: Vec<Incident>,
    pub secrets: Vec<Secret>,
    /// The models that were used this month, and have no price.
    pub unpriced_models: Vec<(String, view::CostTotals)>,
    /// The slugs of the skills that are still only links, each with why.
    pub unfetched_skills: Vec<(String, Option<String>)>,
    /// The size of its attachments and documents.
    pub stored_bytes: u64,
    pub ceo: Option<AgentId>,
    pub active_goals: Vec<GoalStanding>,
    pub planned_goals: Vec<Goal>,
    /// The active ones that cannot fire, or whose tasks keep failing, oldest first.
    pub troubled_routines: Vec<Routine>,
}

#[derive(Debug, Clone)]
pub struct AgentState {
    pub id: AgentId,
    pub name: String,
    pub status: AgentStatus,
    pub reports_to: Option<AgentId>,
    pub pool: String,
    pub adapter_type: AdapterType,
    pub sandbox: Option<Sandbox>,
    pub runtime_config: RuntimeConfig,
    pub required_secrets: Vec<SecretRef>,
    pub error_reason: Option<String>,
    pub error_code: Option<RunError>,
    pub pause_reason: Option<PauseReason>,
    pub rate_limited_until: Option<Timestamp>,
    pub falls_back_until: Option<Timestamp>,
    pub team_budget_monthly_cents: Amount,
}

impl Snapshot {
    /// The pools in which the company's runs start, each with whether all its workers have a sandbox.
    pub(super) fn served_pools(&self) -> HashMap<&str, bool> {
        let mut pools = HashMap::new();
        for worker in self.workers.iter().filter(|worker| worker.serves(self.company.id)) {
            for pool in &worker.pools {
                *pools.entry(pool.as_str()).or_insert(true) &= worker.has_sandbox;
            }
        }
        pools
    }
}

/// The pools that none of these live `workers` serves for the company, each with the agents that work in it.
pub fn unserved_pools(
    company: CompanyId,
    agents: &[AgentState],
    workers: &[Worker],
) -> BTreeMap<String, Vec<AgentId>> {
    let serving = workers.iter().filter(|worker| worker.serves(company));
    let served: HashSet<_> = serving.flat_map(|worker| &worker.pools).collect();
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for agent in agents.iter().filter(|agent| agent.status.is_employed() && !served.contains(&agent.pool)) {
        pools.entry(agent.pool.clone()).or_default().push(agent.id);
    }
    pools
}

impl AgentState {
    /// Whether it starts programs as it did before there was a sandbox.
    pub fn predates_sandbox(&self) -> bool {
        self.sandbox.is_none()
            && self.adapter_type.starts_a_program()
            && self.status != AgentStatus::Terminated
    }

    /// Whether it has been paused since it was imported.
    pub fn awaits_resume(&self) -> bool {
        self.status == AgentStatus::Paused && self.pause_reason == Some(PauseReason::Import)
    }
}

#[derive(Debug, Clone)]
pub struct IssueState {
    pub id: IssueId,
    pub identifier: String,
    pub status: IssueStatus,
    pub assignee_agent_id: Option<AgentId>,
    pub parent_id: Option<IssueId>,
    pub goal_id: Option<GoalId>,
    pub wake_at: Option<Timestamp>,
    pub checkout_run_id: Option<RunId>,
    pub idle_runs: u32,
    pub stage: Option<Stage>,
    pub is_held: bool,
    pub routine_id: Option<RoutineId>,
}

/// A task, open or closed, whose finished files wait for a person.
#[derive(Debug, Clone)]
pub struct Unlanded {
    pub id: IssueId,
    pub identifier: String,
    pub title: String,
    pub stage: Stage,
    pub obstacle: Option<String>,
    pub pull_request: Option<PullRequest>,
}

impl Unlanded {
    pub const STAGES: [Stage; 2] = [Stage::Ready, Stage::PullRequest];

    pub fn new(issue: Issue, work: Work) -> Option<Self> {
        let (Issue { id, identifier, title, stage, .. }, Work { obstacle, pull_request, .. }) = (issue, work);
        Some(Self { id, identifier, title, stage: stage?, obstacle, pull_request })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct WakeupState {
    pub subject: Subject,
    pub agent_id: AgentId,
    pub origin_id: OriginId,
    pub hold: Option<Hold>,
    pub due_at: Option<Timestamp>,
    pub failures: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct RunState {
    pub id: RunId,
    pub agent_id: AgentId,
    pub subject: Subject,
    pub stop_reason: Option<StopReason>,
}
