//! What to do when the clock goes back. Whatever was timed while it was ahead would otherwise wait until it had caught
//! up, which may take months.

use std::time::Duration;

use super::schedule::Schedule;
use super::wakeups::next_tick;
use super::{
    Action, Agent, Approval, Decided, Delivery, Effect, FollowUp, Job, Release, RoutineTrigger, Scope,
    ScopeType, Timestamp, Turn, Wakeup, Webhook, Worker, authorize, is_retry, seconds,
};

/// A smaller step only makes things that much late.
const NOTICED: Duration = Duration::from_secs(5);
/// After a smaller step a schedule waits, rather than fire twice for one time.
const REPEATS_A_SCHEDULE: Duration = Duration::from_hours(3);

/// `latest` is a time that has been told before `now` was.
pub fn has_gone_back(latest: Timestamp, now: Timestamp) -> bool {
    latest.since(now) > NOTICED
}

/// A lease that was renewed in what is now the future counts as renewed now.
pub fn rewind_lease(worker: Worker, now: Timestamp) -> Option<Worker> {
    let lease_expires_at = now.plus(worker.lease_expires_at.since(worker.last_seen_at));
    (worker.last_seen_at > now).then_some(Worker { last_seen_at: now, lease_expires_at, ..worker })
}

/// A company's records that wait for a time.
pub struct Timers {
    pub agents: Vec<Agent>,
    pub requests: Vec<Approval>,
    pub wakeups: Vec<Wakeup>,
    pub jobs: Vec<Job>,
    pub triggers: Vec<RoutineTrigger>,
    pub webhooks: Vec<Webhook>,
    pub deliveries: Vec<Delivery>,
}

/// Nothing waits longer than it would if it had been set now, and what waits to try again tries at once. A time that
/// somebody chose, such as a task's `wakeAt`, stays. It is safe to repeat.
pub fn rewind(turn: &mut Turn, timers: Timers) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    let now = turn.now;
    for agent in timers.agents {
        rewind_agent(turn, agent);
    }
    turn.then(FollowUp::SettleBudget(Scope(ScopeType::Company, turn.company.id.0)));
    for request in timers.requests {
        let latest_review = now.plus(seconds(turn.company.approval_timeout_sec));
        let review_due_at = request.review_due_at.map(|due| due.min(latest_review));
        let wait = request.question.as_ref().and_then(|question| question.payload.default_after_sec);
        let default_at = request.default_at.zip(wait).map(|(due, wait)| due.min(now.plus(seconds(wait))));
        turn.update(Approval { review_due_at, default_at, ..request });
    }
    for retry in timers.wakeups.into_iter().filter(|wakeup| is_retry(&wakeup.causes)) {
        turn.update(Wakeup { hold: None, due_at: None, ..retry });
    }
    for job in timers.jobs.into_iter().filter(|job| job.due_at > now) {
        turn.update(Job { due_at: now, ..job });
    }
    for delivery in timers.deliveries.into_iter().filter(|delivery| delivery.updated_at > now) {
        turn.update(Delivery { next_attempt_at: Some(now), updated_at: now, ..delivery });
    }
    for trigger in timers.triggers {
        if let Some(next) = sooner(trigger.schedule().ok(), trigger.next_run_at, now) {
            turn.update(RoutineTrigger { next_run_at: Some(next), ..trigger });
        }
    }
    for webhook in timers.webhooks {
        if let Some(next) = sooner(webhook.digest_schedule(), webhook.next_digest_at, now) {
            turn.update(Webhook { next_digest_at: Some(next), digested_until: None, ..webhook });
        }
    }
    Ok(())
}

/// The schedule's next time, if `set` lies well beyond it.
fn sooner(schedule: Option<Schedule>, set: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
    let schedule = schedule?;
    schedule.next_after(now).filter(|_| set > schedule.next_after(now.plus(REPEATS_A_SCHEDULE)))
}

/// The month may be another one too, so its budgets are settled again.
fn rewind_agent(turn: &mut Turn, agent: Agent) {
    let id = agent.id;
    let rewound = Agent {
        next_tick_at: agent.next_tick_at.min(next_tick(&agent, turn.now)),
        ticked_at: agent.ticked_at.min(Some(turn.now)),
        rate_limited_until: None,
        falls_back_until: None,
        ..agent.clone()
    };
    if rewound != agent {
        turn.update(rewound);
        turn.push(Effect::Release(Release::NextOfAgent(id)));
    }
    for scope in [ScopeType::Agent, ScopeType::Team] {
        turn.then(FollowUp::SettleBudget(Scope(scope, id.0)));
    }
}
