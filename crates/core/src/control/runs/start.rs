//! A wake-up at the gate.

use serde_json::{Value, json};

use crate::control::agents::adapter::fallback;
use crate::control::approvals::{self, Chain, Links, ReviewTurn};
use crate::control::goals::{GoalEvent, GoalStanding};
use crate::control::input::{excerpt, object};
use crate::control::issues::{self, IssueEvent, Standing};
use crate::control::{
    Action, AdapterType, Agent, AgentId, Approval, ApprovalStatus, ApprovalType, Cause, Company,
    CompanyStatus, Decided, Effect, Fact, FollowUp, GoalId, GoalStatus, Hold, Incident, Issue, IssueStatus,
    KeyId, Need, Object, Origin, Policy, Release, Removal, Run, RunStatus, Secret, Staff, Token, Trigger,
    Turn, Uuid, WakeReason, Wakeup, WorkerCaller, WorkerId, authorize, budgets, companies, lead_cause,
    secrets, work, workers,
};
use crate::wake::{Admission, Gate};

#[allow(clippy::large_enum_variant)]
#[derive(Debug, Clone)]
pub enum SubjectFacts {
    /// With the tasks that the wake-up reports as stalled.
    Issue(Standing, Vec<Issue>),
    Goal(GoalStanding),
    /// A request, a chat, or no subject at all.
    Other,
    /// The subject has been deleted.
    Gone,
}

#[derive(Debug, Clone)]
pub struct GateFacts {
    pub agent: Agent,
    /// The agent's chain.
    pub staff: Staff,
    pub agent_live_runs: u32,
    pub company_live_runs: Fact<u32>,
    pub subject: SubjectFacts,
    /// The requests that the wake-up's causes name.
    pub approvals: Vec<Approval>,
    /// None before the first run that descends from it.
    pub origin: Option<Origin>,
    /// The budget incidents in force.
    pub incidents: Vec<Incident>,
    pub policies: Fact<Vec<Policy>>,
    pub secrets: Fact<Vec<Secret>>,
}

impl GateFacts {
    pub fn company_live_runs_needed(company: &Company) -> Need {
        Need::when(company.max_concurrent_runs > 0)
    }

    pub fn policies_needed(subject: &SubjectFacts) -> Need {
        let SubjectFacts::Issue(standing, _) = subject else { return Need::Skip };
        issues::start_policies_needed(&standing.issue, standing.issue.assignee_agent_id)
    }

    pub fn secrets_needed(agent: &Agent) -> Need {
        Need::when(!agent.required_secrets.is_empty())
    }

    /// Whether the company has no slot left, once `starting` more runs have begun.
    fn company_is_full(&self, company: &Company, starting: u32) -> Decided<bool> {
        if Self::company_live_runs_needed(company).is_skipped() {
            return Ok(false);
        }
        Ok(self.company_live_runs.get()?.saturating_add(starting) >= company.max_concurrent_runs)
    }

    fn lacks_a_secret(&self) -> Decided<bool> {
        if Self::secrets_needed(&self.agent).is_skipped() {
            return Ok(false);
        }
        Ok(secrets::first_missing(&self.agent.required_secrets, self.secrets.get()?).is_some())
    }

    /// Whether the agent is about to work on a task of its own that it may not start yet.
    fn awaits_approval_to_start(&self) -> Decided<bool> {
        let SubjectFacts::Issue(standing, _) = &self.subject else { return Ok(false) };
        let issue = &standing.issue;
        if issue.assignee_agent_id != Some(self.agent.id) || !issue.status.is_active() {
            return Ok(false);
        }
        Ok(standing.start_pending()
            || issues::start_ruling(issue, &self.agent.brief(), &self.policies)?.is_some())
    }
}

/// What a worker needs to start a run.
#[derive(Debug, Clone)]
pub struct Launch {
    pub run: Run,
    pub agent: Agent,
    pub issue: Option<Issue>,
    /// The request that the run has to review, or whose decision it is told.
    pub approval: Option<Approval>,
}

impl Launch {
    /// The adapter that the run uses, and its settings.
    pub fn adapter(&self) -> Decided<(AdapterType, Object)> {
        let Agent { adapter_type, adapter_config, .. } = &self.agent;
        let second = if self.run.is_on_fallback { fallback(*adapter_type, adapter_config)? } else { None };
        Ok(second.unwrap_or_else(|| (*adapter_type, adapter_config.clone())))
    }

    pub fn goal_id(&self) -> Option<GoalId> {
        self.run.goal_id.or(self.issue.as_ref().and_then(|issue| issue.goal_id))
    }

    /// False if the run surely needs no checkout.
    pub fn may_have_checkout(&self) -> bool {
        self.issue.as_ref().is_none_or(|issue| issue.project_id.is_some())
            && work::task_to_check_out(&self.run, self.approval.as_ref()).is_some()
    }

    /// A summary of the wake-up that is small enough for an environment variable.
    pub fn digest(&self) -> Value {
        let mut reasons: Vec<_> = self.run.causes.iter().map(|cause| cause.reason).collect();
        let mut seen = std::collections::HashSet::new();
        reasons.retain(|&reason| seen.insert(reason));
        let lead = lead_cause(&self.run.causes);
        json!({
            "reason": lead.map(|cause| cause.reason),
            "reasons": reasons,
            "cause": lead,
            "goalId": self.goal_id(),
            "issue": self.issue.as_ref().map(Issue::brief),
            "approval": self.approval.as_ref().map(|approval| json!({
                "id": approval.id,
                "type": approval.kind,
                "status": approval.status,
                "revision": approval.revision,
                "decisionNote": approval.decision_note.as_deref().map(|note| excerpt(note, 2000)),
            })),
        })
    }
}

/// Whether a cause has not been overtaken by events.
fn has_point(turn: &Turn, facts: &GateFacts, cause: &Cause) -> bool {
    use WakeReason::*;
    let agent = Some(facts.agent.id);
    let approval = facts.approvals.iter().find(|approval| Some(approval.id) == cause.approval_id);
    let current = match cause.reason {
        ApprovalRequested => approval.is_some_and(|approval| approval.awaited_agent() == agent),
        ApprovalRevisionRequested => {
            approval.is_some_and(|approval| approval.status == ApprovalStatus::RevisionRequested)
        }
        _ => true,
    };
    current
        && match &facts.subject {
            SubjectFacts::Gone => false,
            SubjectFacts::Other => true,
            SubjectFacts::Goal(goal) if goal.goal.status != GoalStatus::Active || goal.ceo != agent => false,
            SubjectFacts::Goal(goal) => match cause.reason {
                GoalTasksCompleted => !goal.open_work,
                GoalContinuation => goal.is_idle(&turn.company),
                _ => true,
            },
            SubjectFacts::Issue(standing, stalled) => {
                let issue = &standing.issue;
                let own = issue.assignee_agent_id == agent;
                match cause.reason {
                    _ if !issue.status.is_open() => false,
                    IssueCommentMentioned | OnDemand | RunRetry => true,
                    IssueStalled => stalled.iter().any(|task| {
                        Some(task.id) == cause.stalled_issue() && task.stall_reported && task.status.is_open()
                    }),
                    reason if reason.is_decision() => own,
                    _ if !own || !issue.status.is_active() => false,
                    IssueChildrenCompleted => !standing.open_children,
                    IssueBlockersResolved => standing.open_blockers.is_empty(),
                    IssueContinuation => {
                        issue.wake_at.is_some()
                            || !(standing.is_waiting(turn.now) || issue.status == IssueStatus::Blocked)
                    }
                    _ => true,
                }
            }
        }
}

/// Whether a cause only tells of something. A program may want to hear it, and a model would be paid to do nothing.
fn asks_nothing(facts: &GateFacts, cause: &Cause) -> bool {
    let is_accepted_result = |request: &Approval| {
        Some(request.id) == cause.approval_id && request.trigger == Trigger::IssueResolved
    };
    match cause.reason {
        WakeReason::Hired => true,
        WakeReason::ApprovalApproved => {
            matches!(facts.subject, SubjectFacts::Other) && facts.approvals.iter().any(is_accepted_result)
        }
        _ => false,
    }
}

/// Whether the wake-up can wait until its task is no longer blocked. Words that are meant for the agent cannot.
fn is_still_blocked(agent: &Agent, standing: &Standing, causes: &[Cause]) -> bool {
    use WakeReason::*;
    let has_blockers = !standing.open_blockers.is_empty();
    let (is_blocked, can_wait): (_, &[_]) = match agent.adapter_type.calls_a_model() {
        true => (
            has_blockers || standing.held_by().is_some(),
            &[IssueAssigned, RunRetry, IssueChildrenCompleted, IssueBlockersResolved, ApprovalApproved],
        ),
        false => (has_blockers, &[IssueAssigned, RunRetry]),
    };
    is_blocked && causes.iter().all(|cause| can_wait.contains(&cause.reason))
}

fn gate(turn: &Turn, wakeup: &Wakeup, facts: &GateFacts, causes: &[Cause]) -> Decided<Gate> {
    let (company, agent) = (&turn.company, &facts.agent);
    let standing = if let SubjectFacts::Issue(standing, _) = &facts.subject { Some(standing) } else { None };
    let is_idle = |cause: &Cause| {
        cause.reason == WakeReason::RunRetry
            || (agent.adapter_type.calls_a_model() && asks_nothing(facts, cause))
    };
    // A person is waiting, so a chat takes no slot and waits for no timer.
    let is_work = wakeup.subject.chat().is_none();
    let capped = |count: u32, cap: u32| cap > 0 && count >= cap;
    Ok(Gate {
        pointless: causes.iter().all(is_idle) || !agent.status.is_employed(),
        not_due: wakeup.due_at > Some(turn.now),
        company_stopped: company.status != CompanyStatus::Active
            || companies::budget_stop(&facts.incidents).is_some(),
        company_full: is_work && facts.company_is_full(company, 0)?,
        agent_stopped: !facts.staff.can_run(agent.id)
            || agent.rate_limited_until > Some(turn.now)
            || facts.lacks_a_secret()?
            || budgets::stop_over(&facts.incidents, &facts.staff.graph, agent.id).is_some(),
        agent_full: is_work && !agent.has_free_slot(facts.agent_live_runs),
        awaits_timer: is_work
            && !agent.runtime_config.heartbeat.wake_on_demand
            && agent.ticked_at < Some(wakeup.created_at),
        issue_locked: standing.is_some_and(|standing| standing.lock.is_some() || standing.is_with_a_job()),
        issue_blocked: standing.is_some_and(|standing| is_still_blocked(agent, standing, causes)),
        issue_held: standing.is_some_and(|standing| standing.issue.is_held),
        issue_unapproved: facts.awaits_approval_to_start()?,
        issue_exhausted: standing.is_some_and(|standing| company.is_exhausted(standing.issue.idle_runs)),
        origin_exhausted: facts
            .origin
            .as_ref()
            .is_some_and(|origin| capped(origin.runs, company.max_runs_unattended)),
    })
}

/// Starts, holds or drops a wake-up. `token_hash` is that of the token which the run would get.
pub fn admit(
    turn: &mut Turn,
    wakeup: Wakeup,
    facts: GateFacts,
    worker: WorkerId,
    token_hash: String,
) -> Decided<Option<Launch>> {
    authorize(&turn.actor, Action::ServeRuns)?;
    turn.actor.check_reaches(wakeup.company_id)?;
    turn.origin = wakeup.origin_id;
    if wakeup.pool != facts.agent.pool {
        turn.push(Effect::Repool { agent: facts.agent.id, pool: facts.agent.pool });
        return Ok(None);
    }
    let causes: Vec<_> =
        wakeup.causes.iter().filter(|cause| has_point(turn, &facts, cause)).cloned().collect();
    let gate = gate(turn, &wakeup, &facts, &causes)?;
    let admission = gate.admit();

    // Whatever leaves a line passes its place on, unless the way is shut behind it.
    let started = u32::from(admission == Admission::Start && wakeup.subject.chat().is_none());
    if !gate.agent_stopped
        && facts.agent.has_free_slot(facts.agent_live_runs + started)
        && admission != Admission::Hold(Hold::Company)
    {
        turn.push(Effect::Release(Release::NextOfAgent(wakeup.agent_id)));
    }
    if !gate.company_stopped && !facts.company_is_full(&turn.company, started)? {
        turn.push(Effect::Release(Release::NextOfCompany));
    }
    match admission {
        Admission::Start => {
            return Ok(Some(start(turn, Wakeup { causes, ..wakeup }, facts, worker, token_hash)));
        }
        Admission::Drop => {
            forget(turn, &wakeup);
            if facts.agent.status.is_employed() && causes.iter().any(|cause| asks_nothing(&facts, cause)) {
                record_skipped(turn, Wakeup { causes, ..wakeup });
            }
        }
        Admission::Hold(hold) => {
            // Settling asks whoever can free the task. It must not be done twice, since it also frees wake-ups.
            let unasked = gate.issue_unapproved
                && matches!(&facts.subject, SubjectFacts::Issue(standing, _) if standing.can_ask_to_start());
            let needs_help = !gate.issue_held && (gate.issue_exhausted || unasked);
            if let Some(issue) = wakeup.subject.issue().filter(|_| hold == Hold::Issue && needs_help) {
                turn.then(FollowUp::SettleIssue(issue, IssueEvent::Touched));
            }
            if let Some(origin) = facts.origin.filter(|_| hold == Hold::RunLimit) {
                ask_to_renew(turn, origin)?;
            }
            let due_at = wakeup.due_at.filter(|_| hold == Hold::Time);
            turn.update(Wakeup { hold: Some(hold), due_at, ..wakeup });
        }
    }
    Ok(None)
}

fn record_skipped(turn: &mut Turn, wakeup: Wakeup) {
    let run = wakeup.into_run(WorkerId(Uuid::nil()), turn.now);
    let reason = lead_cause(&run.causes).map(|cause| cause.reason);
    turn.log("run.skipped", run.id, json!({"agentId": run.agent_id, "reason": reason}));
    turn.insert(Run { status: RunStatus::Skipped, finished_at: Some(turn.now), ..run });
}

fn forget(turn: &mut Turn, wakeup: &Wakeup) {
    turn.push(Effect::Remove(Removal::Wakeup(wakeup.id)));
    if let Some(issue) = wakeup.subject.issue() {
        // A decision outlives the task that it was to be delivered with.
        for cause in wakeup.causes.iter().filter(|cause| cause.reason.is_decision()) {
            let review = ReviewTurn { agent: wakeup.agent_id, cause: cause.clone(), toll: None };
            if let Some(id) = cause.approval_id {
                turn.then(FollowUp::SettleApproval(id, review.clone()));
            }
        }
        turn.then(FollowUp::SettleIssue(issue, IssueEvent::Touched));
    }
    if let Some(goal) = wakeup.goal_id {
        turn.then(FollowUp::SettleGoal(goal, GoalEvent::Touched));
    }
}

fn start(turn: &mut Turn, wakeup: Wakeup, facts: GateFacts, worker_id: WorkerId, hash: String) -> Launch {
    let worker_token_id = workers::caller(&turn.actor).ok().and_then(WorkerCaller::token_id);
    let is_on_fallback = facts.agent.falls_back_until > Some(turn.now);
    let has_folder = facts.agent.has_files && facts.agent.adapter_type.calls_a_model();
    let attach_paths = wakeup.subject.issue().filter(|_| has_folder).map(|_| Vec::new());
    let run = Run { worker_token_id, is_on_fallback, attach_paths, ..wakeup.into_run(worker_id, turn.now) };
    let Run { id, company_id, agent_id, subject, origin_id, .. } = run;
    turn.push(Effect::Remove(Removal::Wakeup(id)));
    turn.insert(run.clone());
    let name = "run".to_owned();
    turn.insert(Token {
        id: KeyId(id.0),
        company_id,
        agent_id,
        run_id: Some(id),
        name,
        hash,
        created_at: turn.now,
        revoked_at: None,
    });
    match facts.origin {
        Some(origin) => turn.update(Origin { runs: origin.runs.saturating_add(1), ..origin }),
        None => turn.insert(Origin { id: origin_id, company_id, runs: 1, asked_at_cap: 0 }),
    }
    let lead = lead_cause(&run.causes);
    turn.log(
        "run.started",
        id,
        json!({"agentId": agent_id, "issueId": subject.issue(), "reason": lead.map(|cause| cause.reason)}),
    );

    let approval = facts.approvals.into_iter().find(|approval| Some(approval.id) == run.approval_id());
    let issue = if let SubjectFacts::Issue(standing, _) = facts.subject {
        Some(charge(turn, &standing, agent_id))
    } else {
        None
    };
    Launch { run, agent: facts.agent, issue, approval }
}

/// Counts the run against its task at once. Progress clears the count, and a run that should not count
/// is refunded when it ends.
fn charge(turn: &mut Turn, standing: &Standing, agent: AgentId) -> Issue {
    let before = &standing.issue;
    let mut issue = Issue { idle_runs: before.idle_runs.saturating_add(1), ..before.clone() };
    issue.cleared_to_start |= issue.assignee_agent_id == Some(agent) && issue.status.is_active();
    if issue.stage.is_some() {
        // Its job makes way for the run.
        turn.then(FollowUp::SettleWork(issue.id));
    }
    if issue.assignee_agent_id == Some(agent) {
        issue.wake_at.take_if(|at| *at <= turn.now);
        if matches!(issue.status, IssueStatus::Todo | IssueStatus::Blocked) {
            issue.set_status(IssueStatus::InProgress, turn.now);
        }
    }
    turn.update(issue.clone());
    issue
}

fn ask_to_renew(turn: &mut Turn, origin: Origin) -> Decided<()> {
    let cap = turn.company.max_runs_unattended;
    if origin.asked_at_cap == cap {
        return Ok(());
    }
    let summary = format!(
        "{} runs in a chain, each set off by the one before, have happened with no word from the board. Approve to allow {cap} more.",
        origin.runs
    );
    let payload =
        object(&json!({"title": "Allow more unattended runs", "summary": summary, "runs": origin.runs}));
    let request = approvals::blank(turn, ApprovalType::RunLimit, None, payload);
    let request = Approval { trigger: Trigger::System, origin_id: Some(origin.id), ..request };
    turn.update(Origin { asked_at_cap: cap, ..origin });
    approvals::open(turn, request, &Links::default(), &Chain::default()).map(drop)
}

pub fn settle_origin(turn: &mut Turn, origin: Origin, renew: bool) {
    turn.push(Effect::Release(Release::RunLimit(Some(origin.id))));
    turn.update(Origin { runs: if renew { 0 } else { origin.runs }, asked_at_cap: 0, ..origin });
}
