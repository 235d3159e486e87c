//! Queuing wake-ups: merged, on demand, and by timer.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::excerpt;
use super::issues::IssueEvent;
use super::{
    Action, Agent, AgentId, AgentStatus, Cause, CompanyStatus, Decided, Effect, FollowUp, GoalId, Hold,
    Incident, Issue, IssueId, Priority, Refusal, Release, Removal, Staff, Subject, Timestamp, Turn,
    WakeReason, Wakeup, authorize, authorize_as, budgets, companies, is_retry, seconds,
};

#[derive(Debug, Clone)]
pub struct WakeRequest {
    pub agent_id: AgentId,
    pub subject: Subject,
    pub goal_id: Option<GoalId>,
    pub causes: Vec<Cause>,
    pub priority: Priority,
    pub cut_short: bool,
    pub failures: u32,
    pub due_at: Option<Timestamp>,
}

impl WakeRequest {
    pub(super) fn new(agent_id: AgentId, subject: Subject, cause: impl Into<Cause>) -> Self {
        let (causes, priority) = (vec![cause.into()], Priority::default());
        Self {
            agent_id,
            subject,
            goal_id: None,
            causes,
            priority,
            cut_short: false,
            failures: 0,
            due_at: None,
        }
    }

    pub(super) fn retried_at(mut self, due_at: Timestamp) -> Self {
        self.causes.retain(|cause| cause.reason != WakeReason::RunRetry);
        self.causes.insert(0, WakeReason::RunRetry.into());
        Self { due_at: Some(due_at), ..self }
    }

    pub(super) fn about(issue: &Issue, agent: AgentId, cause: impl Into<Cause>) -> Self {
        Self { priority: issue.priority, ..Self::new(agent, Subject::Issue(issue.id), cause) }
    }
}

impl Turn {
    pub(super) fn wake(&mut self, request: WakeRequest) {
        self.then(FollowUp::Wake(request));
    }
}

/// Queues a wake-up, or merges it into the one that the agent has waiting for the same subject.
pub fn enqueue(turn: &mut Turn, agent: &Agent, waiting: Option<Wakeup>, request: WakeRequest) {
    if !agent.status.is_employed() {
        return;
    }
    let due_at = request.due_at.filter(|&due| due > turn.now);
    let Some(mut wakeup) = waiting else {
        let wakeup = Wakeup {
            id: turn.new_id(),
            company_id: agent.company_id,
            agent_id: agent.id,
            pool: agent.pool.clone(),
            subject: request.subject,
            goal_id: request.goal_id,
            causes: request.causes,
            priority: request.priority,
            cut_short: request.cut_short,
            origin_id: turn.origin,
            failures: request.failures,
            hold: due_at.map(|_| Hold::Time),
            due_at,
            created_at: turn.now,
        };
        return turn.insert(wakeup);
    };

    if wakeup.marks_wake_at() {
        // That time is marked again when this run ends.
        wakeup.causes.clear();
    }
    let backs_off = is_retry(&request.causes);
    for cause in request.causes {
        let key = |cause: &Cause| (cause.reason, cause.approval_id, cause.issue_id);
        match wakeup.causes.iter().position(|old| key(old) == key(&cause)) {
            Some(index) if !cause.reason.is_decision() => {
                let from_board = cause.from_board || wakeup.causes[index].from_board;
                wakeup.causes[index] = Cause { from_board, ..cause };
            }
            repeated => {
                repeated.map(|index| wakeup.causes.remove(index));
                wakeup.causes.push(cause);
            }
        }
    }
    // A retry keeps its back-off; anything else runs at the earlier time.
    wakeup.due_at = if backs_off { due_at } else { wakeup.due_at.min(due_at) };
    wakeup.hold = wakeup.due_at.map(|_| Hold::Time);
    wakeup.priority = request.priority;
    wakeup.cut_short |= request.cut_short;
    wakeup.failures = wakeup.failures.max(request.failures);
    // Ids grow with time, so a fresh act of the board frees a wake-up that an old origin's limit held.
    wakeup.origin_id = wakeup.origin_id.max(turn.origin);
    turn.update(wakeup);
}

/// After an agent's settings have changed, which may have fixed what its retries wait for.
pub fn retry_now(turn: &mut Turn, waiting: Vec<Wakeup>) {
    for wakeup in waiting.into_iter().filter(|wakeup| wakeup.due_at.is_some() && is_retry(&wakeup.causes)) {
        turn.update(Wakeup { hold: None, due_at: None, ..wakeup });
    }
}

/// Lets an agent run again, once the wait that its provider asked for is over.
pub fn end_rate_limit(turn: &mut Turn, agent: Agent) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    if agent.rate_limited_until.is_some_and(|until| until <= turn.now) {
        turn.push(Effect::Release(Release::NextOfAgent(agent.id)));
        turn.update(Agent { rate_limited_until: None, ..agent });
    }
    Ok(())
}

words! {
    pub enum InvocationSource {
        Timer = "timer",
        Assignment = "assignment",
        OnDemand = "on_demand",
        Automation = "automation",
    }
}

words! {
    pub enum TriggerDetail {
        Manual = "manual",
        Ping = "ping",
        Callback = "callback",
        System = "system",
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Demand {
    /// Kept in the activity log, as is `triggerDetail`.
    pub source: Option<InvocationSource>,
    pub trigger_detail: Option<TriggerDetail>,
    /// Passed to the agent.
    pub reason: Option<String>,
    pub payload: Option<DemandPayload>,
    /// Makes a coding agent forget its conversations, and start each afresh.
    pub force_fresh_session: Option<bool>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DemandPayload {
    /// The task that the run is about.
    pub issue_id: Option<IssueId>,
}

pub(super) fn check_can_wake(agent: &Agent, staff: &Staff, incidents: &[Incident]) -> Decided<()> {
    budgets::check_not_stopped(
        budgets::stop_over(incidents, &staff.graph, agent.id).or(companies::budget_stop(incidents)),
    )?;
    if !staff.graph.is_invokable(&agent.id) {
        let (state, fix) = match agent.status {
            AgentStatus::Paused => ("is paused", "Resume it first"),
            AgentStatus::PendingApproval => ("is pending approval", "Approve the hire first"),
            AgentStatus::Terminated => ("is terminated", "Wake another agent"),
            _ => ("is on an invalid org chain", "Give it a working manager first"),
        };
        let refusal =
            Refusal::conflict("agent_not_invokable", format_args!("{} {state}. {fix}.", agent.name));
        return Err(refusal.with("agentId", agent.id).with("agentStatus", agent.status));
    }
    Ok(())
}

/// Run Heartbeat. Returns the wake-up's subject, or nothing if the agent runs only on its timer.
pub fn on_demand(
    turn: &mut Turn,
    agent: &Agent,
    staff: &Staff,
    incidents: &[Incident],
    issue: Option<&Issue>,
    demand: Demand,
) -> Decided<Option<Subject>> {
    authorize_as(&turn.actor, Action::WakeAgent, Some(agent.id))?;
    check_can_wake(agent, staff, incidents)?;
    let cause = Cause {
        note: demand.reason.as_deref().map(|note| excerpt(note, 2000)),
        ..WakeReason::OnDemand.into()
    };
    let request = match (demand.payload.and_then(|payload| payload.issue_id), issue) {
        (None, _) => WakeRequest::new(agent.id, Subject::Agent, cause),
        (Some(_), Some(issue)) if issue.company_id == agent.company_id && issue.status.is_open() => {
            WakeRequest::about(issue, agent.id, cause)
        }
        (Some(_), _) => return Err(Refusal::unknown("payload.issueId", "open task")),
    };
    let subject = request.subject;
    let details =
        json!({"source": demand.source, "triggerDetail": demand.trigger_detail, "reason": demand.reason});
    turn.log("heartbeat.invoked", agent.id, details);
    if demand.force_fresh_session == Some(true) {
        turn.push(Effect::Remove(Removal::ConversationsOf(agent.id)));
    }
    if turn.actor.may(Action::ResumeAgent) {
        turn.then(FollowUp::Revive(agent.id));
    }
    if !agent.runtime_config.heartbeat.wake_on_demand {
        return Ok(None);
    }
    turn.wake(request);
    if turn.actor.may(Action::RenewAllowance) {
        turn.then(subject.issue().map_or(FollowUp::RefreshGoalsOf(agent.id), |issue| {
            FollowUp::SettleIssue(issue, IssueEvent::Resumed)
        }));
    }
    Ok(Some(subject))
}

/// When an agent's timer ticks next, if it has one.
pub(super) fn next_tick(agent: &Agent, now: Timestamp) -> Option<Timestamp> {
    let heartbeat = agent.runtime_config.heartbeat;
    let ticking = heartbeat.enabled && heartbeat.interval_sec > 0 && agent.status != AgentStatus::Terminated;
    ticking.then(|| now.plus(seconds(heartbeat.interval_sec)))
}

/// What a timer knows about its agent.
#[derive(Debug, Clone, Copy)]
pub struct News {
    /// One of its open tasks has changed since its last run ended.
    pub changed_issue: bool,
    /// It has a wake-up or a live run, which will bring it up to date anyway.
    pub engaged: bool,
}

pub fn tick(turn: &mut Turn, agent: &Agent, staff: &Staff, news: News) -> Decided<()> {
    authorize(&turn.actor, Action::TickTimer)?;
    if agent.next_tick_at.is_none_or(|due| due > turn.now) {
        return Ok(());
    }
    turn.push(Effect::SetTimer {
        agent: agent.id,
        ticked_at: Some(turn.now),
        next_tick_at: next_tick(agent, turn.now),
    });
    turn.push(Effect::Release(Release::AwaitingTimer(agent.id)));
    let worthwhile = agent.runtime_config.heartbeat.run_when_idle || (news.changed_issue && !news.engaged);
    if worthwhile && staff.can_run(agent.id) && turn.company.status == CompanyStatus::Active {
        turn.wake(WakeRequest::new(agent.id, Subject::Agent, WakeReason::HeartbeatTimer));
    }
    Ok(())
}
