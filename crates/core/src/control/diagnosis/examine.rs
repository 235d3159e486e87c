//! Works out each task's outlook, from what it waits for upwards, in time that grows with the snapshot.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::obstacle::Obstacle;
use super::{AgentState, IssueState, RunState, Snapshot, Unlanded, Wait, WakeupState, setup};
use crate::control::budgets::stop_over;
use crate::control::{
    AgentId, AgentStatus, Approval, ApprovalId, ApprovalStatus, CompanyStatus, Hold, IssueId, IssueStatus,
    Job, PauseReason, RunId, Subject, Threshold, Timestamp, companies, secrets,
};
use crate::org::{ChainFault, ChainSummary, Member, OrgGraph};

#[derive(Debug, Clone, Copy)]
pub(super) enum Outlook<'a> {
    Parked,
    Running(AgentId),
    WithAJob,
    /// With the human's decision that it comes down to, if any.
    Waiting(Option<Obstacle<'a>>),
    Stalled(Obstacle<'a>),
    Queued(&'a WakeupState),
}

/// What one task waits for. Tasks are given by their place in the snapshot.
#[derive(Default, Clone)]
struct Waits<'a> {
    issues: Vec<usize>,
    approvals: Vec<&'a Approval>,
}

pub(super) struct Examination<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) agents: HashMap<AgentId, &'a AgentState>,
    pub(super) approvals: HashMap<ApprovalId, &'a Approval>,
    pub(super) jobs: HashMap<IssueId, &'a Job>,
    pub(super) unlanded: HashMap<IssueId, &'a Unlanded>,
    /// With whether every worker that serves it has a sandbox.
    served_pools: HashMap<&'a str, bool>,
    org: OrgGraph<AgentId>,
    chains: HashMap<AgentId, ChainSummary<AgentId>>,
    places: HashMap<IssueId, usize>,
    waits: Vec<Waits<'a>>,
    wakeups: HashMap<(Subject, AgentId), &'a WakeupState>,
    runs: HashMap<Subject, &'a RunState>,
    run_holders: HashMap<RunId, AgentId>,
    /// For each task, with the task at which its obstacle lies.
    outlooks: Vec<Option<(Outlook<'a>, usize)>>,
}

impl<'a> Examination<'a> {
    pub(super) fn of(snapshot: &'a Snapshot) -> Self {
        let org: OrgGraph<_> = snapshot
            .agents
            .iter()
            .map(|agent| Member::new(agent.id, agent.reports_to).with_status(agent.status))
            .collect();
        let places: HashMap<_, _> =
            snapshot.issues.iter().enumerate().map(|(place, issue)| (issue.id, place)).collect();
        let approvals: HashMap<_, _> =
            snapshot.approvals.iter().map(|approval| (approval.id, approval)).collect();
        let mut waits = vec![Waits::default(); snapshot.issues.len()];
        let children = snapshot.issues.iter().filter_map(|child| Some((child.parent_id?, child.id)));
        for (waiter, awaited) in children.chain(snapshot.blockers.iter().copied()) {
            if let (Some(&waiter), Some(&awaited)) = (places.get(&waiter), places.get(&awaited)) {
                waits[waiter].issues.push(awaited);
            }
        }
        for (issue, approval) in &snapshot.links {
            if let (Some(&place), Some(approval)) =
                (places.get(issue), approvals.get(approval).filter(|approval| approval.is_awaited()))
            {
                waits[place].approvals.push(approval);
            }
        }
        let mut exam = Self {
            snapshot,
            agents: snapshot.agents.iter().map(|agent| (agent.id, agent)).collect(),
            approvals,
            jobs: snapshot.jobs.iter().map(|job| (job.issue_id, job)).collect(),
            unlanded: snapshot.unlanded.iter().map(|task| (task.id, task)).collect(),
            served_pools: snapshot.served_pools(),
            chains: org.chain_summaries(),
            org,
            places,
            waits,
            wakeups: snapshot
                .wakeups
                .iter()
                .map(|wakeup| ((wakeup.subject, wakeup.agent_id), wakeup))
                .collect(),
            runs: snapshot.live_runs.iter().map(|run| (run.subject, run)).collect(),
            run_holders: snapshot.live_runs.iter().map(|run| (run.id, run.agent_id)).collect(),
            outlooks: vec![None; snapshot.issues.len()],
        };
        exam.judge_all();
        exam
    }

    /// Depth first, without recursion. On a loop made with SQL, the wait that closes it is passed over.
    fn judge_all(&mut self) {
        let mut entered = vec![false; self.outlooks.len()];
        let mut stack: Vec<_> = (0..self.outlooks.len()).map(|place| (place, false)).collect();
        while let Some((place, waits_judged)) = stack.pop() {
            if waits_judged {
                self.outlooks[place] = Some(self.judge(place));
            } else if !std::mem::replace(&mut entered[place], true) {
                stack.push((place, true));
                stack.extend(self.waits[place].issues.iter().map(|&awaited| (awaited, false)));
            }
        }
    }

    fn judge(&self, place: usize) -> (Outlook<'a>, usize) {
        let (issue, waits) = (&self.snapshot.issues[place], &self.waits[place]);
        let holder = self.runs.get(&Subject::Issue(issue.id)).map(|run| run.agent_id);
        if issue.status == IssueStatus::Backlog {
            return (Outlook::Parked, place);
        }
        if let Some(agent) = holder.or_else(|| self.run_holders.get(&issue.checkout_run_id?).copied()) {
            return (Outlook::Running(agent), place);
        }
        if issue.is_held {
            return (Outlook::Stalled(Obstacle::BlockedByBoard(issue.id)), place);
        }
        if issue.stage.is_some() && waits.approvals.is_empty() {
            let outlook = match self.before_files(issue.id) {
                Some(obstacle @ Obstacle::Unlanded(_)) => Outlook::Waiting(Some(obstacle)),
                obstacle => obstacle.map_or(Outlook::WithAJob, Outlook::Stalled),
            };
            return (outlook, place);
        }
        if waits.issues.is_empty() && waits.approvals.is_empty() && issue.wake_at <= Some(self.snapshot.now) {
            return (self.readiness(issue), place);
        }

        let of_issues = waits.issues.iter().filter_map(|&awaited| match self.outlooks[awaited]? {
            (Outlook::Parked, _) => {
                Some((Obstacle::WaitingOnParked(self.snapshot.issues[awaited].id), awaited))
            }
            (Outlook::Stalled(obstacle) | Outlook::Waiting(Some(obstacle)), source) => {
                Some((obstacle, source))
            }
            _ => None,
        });
        let of_approvals = waits
            .approvals
            .iter()
            .filter_map(|approval| Some((self.before_answer(approval, Some(issue))?, place)));
        match of_issues.chain(of_approvals).min() {
            Some((obstacle @ (Obstacle::Decision(_) | Obstacle::Unlanded(_)), source)) => {
                (Outlook::Waiting(Some(obstacle)), source)
            }
            Some((obstacle, source)) => (Outlook::Stalled(obstacle), source),
            None => (Outlook::Waiting(None), place),
        }
    }

    /// Of a task that waits for nothing.
    fn readiness(&self, issue: &IssueState) -> Outlook<'a> {
        let subject = Subject::Issue(issue.id);
        let Some(assignee) = issue.assignee_agent_id else {
            return Outlook::Stalled(self.before_company().unwrap_or(Obstacle::Unassigned(issue.id)));
        };
        match (self.before_run(assignee, subject), self.wakeups.get(&(subject, assignee))) {
            (_, None) if issue.status == IssueStatus::Blocked => {
                Outlook::Stalled(Obstacle::BlockedByBoard(issue.id))
            }
            (Some(obstacle), _) => Outlook::Stalled(obstacle),
            (None, None) => Outlook::Stalled(Obstacle::NotQueued(issue.id)),
            (None, Some(wakeup)) if wakeup.due_at.is_none() && self.is_exhausted(issue) => {
                Outlook::Stalled(Obstacle::Unanswered(issue.id))
            }
            (None, Some(wakeup)) => Outlook::Queued(wakeup),
        }
    }

    fn is_exhausted(&self, issue: &IssueState) -> bool {
        self.snapshot.company.is_exhausted(issue.idle_runs)
    }

    /// What keeps a request from being decided or resubmitted. `issue` is a task that waits for it.
    fn before_answer(&self, approval: &Approval, issue: Option<&IssueState>) -> Option<Obstacle<'a>> {
        let subject = Subject::Approval(approval.id);
        match (approval.status, approval.awaited_agent(), approval.requesting_agent_id) {
            (_, Some(reviewer), _) => self.before_run(reviewer, subject),
            (ApprovalStatus::RevisionRequested, _, Some(requester)) => {
                match issue.filter(|issue| issue.assignee_agent_id == Some(requester)) {
                    Some(issue) if self.is_exhausted(issue) => Some(Obstacle::Unanswered(issue.id)),
                    own => self.before_run(requester, own.map_or(subject, |issue| Subject::Issue(issue.id))),
                }
            }
            _ => Some(match (approval.incident_id, approval.origin_id) {
                (Some(incident), _) => Obstacle::BudgetExhausted(incident),
                (_, Some(origin)) => Obstacle::RunLimit(origin),
                _ => Obstacle::Decision(approval.id),
            }),
        }
    }

    fn before_company(&self) -> Option<Obstacle<'a>> {
        let company = &self.snapshot.company;
        if company.status != CompanyStatus::Active && company.pause_reason != Some(PauseReason::Budget) {
            return Some(Obstacle::CompanyPaused);
        }
        companies::budget_stop(&self.snapshot.incidents).map(|stop| Obstacle::BudgetExhausted(stop.id))
    }

    /// What would keep this agent from a run, in the order in which causes rank.
    fn before_run(&self, id: AgentId, subject: Subject) -> Option<Obstacle<'a>> {
        let agent = *self.agents.get(&id)?;
        let heartbeat = agent.runtime_config.heartbeat;
        let held = || self.wakeups.get(&(subject, id)).filter(|wakeup| wakeup.hold == Some(Hold::RunLimit));
        self.before_company()
            .or_else(|| {
                stop_over(&self.snapshot.incidents, &self.org, id)
                    .map(|stop| Obstacle::BudgetExhausted(stop.id))
            })
            .or(agent.awaits_resume().then_some(Obstacle::ImportPaused))
            .or((!agent.status.is_invokable()).then_some(Obstacle::AssigneePaused(id)))
            .or_else(|| self.chain_fault(id))
            .or_else(|| self.own_fault(agent))
            .or((!heartbeat.wake_on_demand && !heartbeat.enabled).then_some(Obstacle::HeartbeatDisabled(id)))
            .or_else(|| (!self.is_served(&agent.pool)).then_some(Obstacle::NoWorker(&agent.pool)))
            .or_else(|| held().map(|wakeup| Obstacle::RunLimit(wakeup.origin_id)))
    }

    /// When the wait ends that an agent's provider has asked for.
    pub(super) fn rate_limit(&self, agent: AgentId) -> Option<Timestamp> {
        self.agents.get(&agent)?.rate_limited_until.filter(|&until| until > self.snapshot.now)
    }

    /// What would get a parked task going.
    pub(super) fn how_to_start(&self, id: IssueId) -> String {
        let issue = self.places.get(&id).map(|&place| &self.snapshot.issues[place]);
        match (self.issue_name(id), issue.and_then(|issue| issue.assignee_agent_id)) {
            (task, Some(_)) => format!("Set the status of {task} to `todo`."),
            (task, None) => format!("Give {task} an assignee, and set its status to `todo`."),
        }
    }

    pub(super) fn is_served(&self, pool: &str) -> bool {
        self.served_pools.contains_key(pool)
    }

    /// What is wrong with an agent itself.
    pub(super) fn own_fault(&self, agent: &'a AgentState) -> Option<Obstacle<'a>> {
        let missing = secrets::first_missing(&agent.required_secrets, &self.snapshot.secrets);
        let failed = match agent.error_code.filter(|code| code.is_setup()).zip(agent.error_reason.as_deref())
        {
            Some((code, reason)) => Obstacle::Setup(code, reason),
            None => Obstacle::AgentError(agent.id),
        };
        missing.map(Obstacle::MissingSecret).or((agent.status == AgentStatus::Error).then_some(failed))
    }

    fn chain_fault(&self, agent: AgentId) -> Option<Obstacle<'a>> {
        let (ChainFault::TerminatedAncestor(culprit)
        | ChainFault::MissingManager(culprit)
        | ChainFault::Cycle(culprit)) = self.chains.get(&agent)?.fault.clone()?;
        Some(Obstacle::InvalidChain(culprit))
    }

    /// Every root cause in the company, with the tasks that it holds up directly.
    pub(super) fn obstacles(&self) -> BTreeMap<Obstacle<'a>, Vec<IssueId>> {
        let snapshot = self.snapshot;
        let mut found: BTreeMap<_, Vec<_>> =
            self.standing_obstacles().map(|obstacle| (obstacle, Vec::new())).collect();
        for (place, issue) in snapshot.issues.iter().enumerate() {
            if let Some((Outlook::Stalled(obstacle), source)) = self.outlooks[place] {
                found.entry(obstacle).or_default().extend((source == place).then_some(issue.id));
            }
            // A task shows only its gravest obstacle, and each parked one needs its own fix.
            let awaited = self.waits[place].issues.iter().map(|&awaited| &snapshot.issues[awaited]);
            for parked in
                awaited.filter(|awaited| awaited.status == IssueStatus::Backlog && issue.status.is_active())
            {
                found.entry(Obstacle::WaitingOnParked(parked.id)).or_default();
            }
        }
        // A goal waits for its tasks as a parent does.
        let moving: HashSet<_> = snapshot
            .issues
            .iter()
            .filter(|issue| issue.status.is_active() && issue.routine_id.is_none())
            .map(|issue| issue.goal_id)
            .collect();
        let mut still: HashSet<_> = snapshot
            .active_goals
            .iter()
            .map(|standing| Some(standing.goal.id))
            .filter(|goal| !moving.contains(goal))
            .collect();
        for parked in
            snapshot.issues.iter().filter(|issue| issue.routine_id.is_none() && still.remove(&issue.goal_id))
        {
            found.entry(Obstacle::WaitingOnParked(parked.id)).or_default();
        }
        for wakeup in &snapshot.wakeups {
            let issue = wakeup
                .subject
                .issue()
                .and_then(|id| self.places.get(&id))
                .map(|&place| &snapshot.issues[place]);
            let obstacle = match (wakeup.subject, issue) {
                (Subject::Issue(_), Some(issue))
                    if wakeup.hold == Some(Hold::Issue) && self.is_exhausted(issue) && !issue.is_held =>
                {
                    let running = matches!(self.outlook(issue.id), Some(Outlook::Running(_)));
                    (!running).then_some(Obstacle::Unanswered(issue.id))
                }
                (Subject::Issue(_), _) => {
                    (wakeup.hold == Some(Hold::RunLimit)).then_some(Obstacle::RunLimit(wakeup.origin_id))
                }
                (subject, _) => self.before_run(wakeup.agent_id, subject).filter(|obstacle| {
                    subject.chat().is_none() || !matches!(obstacle, Obstacle::HeartbeatDisabled(_))
                }),
            };
            if let Some(obstacle) = obstacle {
                found.entry(obstacle).or_default();
            }
        }
        found
    }

    /// Those that are worth knowing of whether or not a task is held up.
    fn standing_obstacles(&self) -> impl Iterator<Item = Obstacle<'a>> {
        let Snapshot { company, agents, approvals, incidents, active_goals, ceo, .. } = self.snapshot;
        let of_agents = agents.iter().filter(|agent| agent.status.is_employed()).flat_map(|agent| {
            let fault = self.chain_fault(agent.id);
            let paused = self
                .chains
                .get(&agent.id)
                .and_then(|chain| chain.nearest_paused)
                .filter(|_| fault.is_none() && agent.status.is_invokable());
            let imported = agent.awaits_resume().then_some(Obstacle::ImportPaused);
            let limited = self.rate_limit(agent.id).map(|_| Obstacle::RateLimited(agent.id));
            let fallen =
                (agent.falls_back_until > Some(self.snapshot.now)).then_some(Obstacle::OnFallback(agent.id));
            [
                fault,
                paused.map(Obstacle::EscalationPathPaused),
                self.own_fault(agent),
                imported,
                limited.or(fallen),
            ]
        });
        let retries =
            self.snapshot.wakeups.iter().filter(|wakeup| wakeup.failures > 0 && wakeup.due_at.is_some());
        let of_humans =
            approvals.iter().filter(|approval| approval.is_awaited() && approval.awaited_agent().is_none());
        let of_humans = of_humans.filter(|approval| {
            approval.status == ApprovalStatus::Pending || approval.requesting_agent_id.is_none()
        });
        let is_stopped = |scope| {
            incidents.iter().any(|other| other.scope() == scope && other.threshold_type == Threshold::Hard)
        };
        let of_budgets = incidents.iter().map(move |incident| match incident.threshold_type {
            Threshold::Hard => Some(Obstacle::BudgetExhausted(incident.id)),
            Threshold::Soft => {
                (!is_stopped(incident.scope())).then_some(Obstacle::BudgetWarning(incident.id))
            }
        });
        let of_goals = active_goals.iter().map(move |standing| {
            let given_up = ceo.is_none_or(|ceo| {
                company.is_exhausted(standing.goal.idle_runs) && !standing.engaged.contains(&ceo)
            });
            let obstacle =
                if standing.lacks_strategy(company) { Obstacle::NoStrategy } else { Obstacle::GoalIdle };
            (standing.is_idle(company) && given_up).then(|| obstacle(standing.goal.id))
        });
        let has_help = |ceo| {
            agents.iter().any(|agent| {
                agent.reports_to == Some(ceo)
                    && (agent.status.is_invokable() || agent.awaits_resume())
                    && agent.status != AgentStatus::Error
            })
        };
        let of_company = [
            self.before_company(),
            active_goals.is_empty().then_some(Obstacle::NoGoal),
            company
                .storage_cap()
                .filter(|cap| self.snapshot.stored_bytes >= cap / 10 * 9)
                .map(|_| Obstacle::StorageFull),
            (!self.snapshot.unfetched_skills.is_empty()).then_some(Obstacle::SkillsNotFetched),
            ceo.filter(|&ceo| !has_help(ceo)).map(Obstacle::NoActiveReports),
        ];
        of_agents
            .chain(of_humans.map(|approval| self.before_answer(approval, None)))
            .chain(of_budgets)
            .chain(of_goals)
            .chain(of_company)
            .chain(self.jobs.keys().chain(self.unlanded.keys()).map(|&issue| self.before_files(issue)))
            .flatten()
            .chain(self.snapshot.troubled_routines.iter().map(|routine| Obstacle::Routine(routine.id)))
            .chain(retries.map(|wakeup| Obstacle::Retrying(wakeup.agent_id)))
            .chain(setup::sandbox_obstacles(self.snapshot, &self.served_pools))
            .chain(self.snapshot.unpriced_models.iter().map(|(model, totals)| match totals.unpriced_tokens {
                0 => Obstacle::UnknownSpend(model),
                _ => Obstacle::UnknownPrice(model),
            }))
    }

    /// None for a task that is not open.
    pub(super) fn outlook(&self, issue: IssueId) -> Option<Outlook<'a>> {
        Some(self.outlooks[*self.places.get(&issue)?]?.0)
    }

    /// The task at which this one's obstacle lies.
    pub(super) fn source(&self, issue: IssueId) -> Option<IssueId> {
        Some(self.snapshot.issues[self.outlooks[*self.places.get(&issue)?]?.1].id)
    }

    pub(super) fn waits_of(&self, id: IssueId) -> impl Iterator<Item = Wait> {
        let issues = &self.snapshot.issues;
        self.places.get(&id).into_iter().flat_map(move |&place| {
            let mut seen = HashSet::new();
            let tasks = self.waits[place].issues.iter().filter(move |&&awaited| seen.insert(awaited)).map(
                move |&awaited| {
                    let IssueState { id: other, identifier, parent_id, .. } = issues[awaited].clone();
                    if parent_id == Some(id) {
                        Wait::Child { id: other, identifier }
                    } else {
                        Wait::Blocker { id: other, identifier }
                    }
                },
            );
            let approvals =
                self.waits[place].approvals.iter().map(|approval| Wait::Approval { id: approval.id });
            approvals
                .chain(
                    issues[place]
                        .wake_at
                        .filter(|&until| until > self.snapshot.now)
                        .map(|until| Wait::Time { until }),
                )
                .chain(tasks)
        })
    }

    pub(super) fn describe_wait(&self, wait: &Wait) -> String {
        match wait {
            Wait::Child { identifier, .. } | Wait::Blocker { identifier, .. } => identifier.clone(),
            Wait::Time { until } => String::from(*until),
            Wait::Approval { id } => {
                match self.approvals.get(id).and_then(|approval| approval.awaited_agent()) {
                    Some(reviewer) => format!("a decision by {}", self.agent_name(reviewer)),
                    None => "a request to be resubmitted".to_owned(),
                }
            }
        }
    }

    pub(super) fn agent_name(&self, agent: AgentId) -> &'a str {
        self.agents.get(&agent).map_or("A deleted agent", |agent| &agent.name)
    }

    pub(super) fn issue_name(&self, issue: IssueId) -> &'a str {
        self.places.get(&issue).map_or("a closed task", |&place| &self.snapshot.issues[place].identifier)
    }
}
