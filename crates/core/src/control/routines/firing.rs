//! Setting a routine off. The firing, its task and the trigger's next time are one transaction, so each time fires once.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Setup, template, watch};
use crate::control::input::{MAX_TITLE, line};
use crate::control::issues::{self, EditFacts, IssueFields};
use crate::control::{
    Action, Actor, AgentId, CatchUpPolicy, Cents, ConcurrencyPolicy, Decided, Firing, FiringId, FiringSource,
    FiringStatus, Object, ProjectId, Reference, Refusal, RefusalKind, Routine, RoutineStatus, SigningMode,
    Timestamp, TriggerCaller, TriggerId, Turn, authorize, check_storable,
};

pub const MAX_OPEN_TASKS: usize = 25;
const MAX_CAUGHT_UP: usize = 25;
const MAX_CALLS_A_MINUTE: u32 = 60;
const MAX_CALLED_TASKS_A_DAY: u32 = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RunRequest {
    /// `manual`, which is the default, or `api`.
    pub source: Option<FiringSource>,
    pub trigger_id: Option<TriggerId>,
    /// Reaches the agent as data from outside.
    #[schema(value_type = Option<Object>)]
    pub payload: Option<Object>,
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Object>,
    /// For this task only.
    pub assignee_agent_id: Option<AgentId>,
    /// For this task only.
    pub project_id: Option<ProjectId>,
}

/// What asks for a firing.
#[derive(Debug, Clone)]
pub struct Call {
    pub source: FiringSource,
    pub trigger_id: Option<TriggerId>,
    pub payload: Option<Object>,
    pub variables: Object,
    pub assignee_agent_id: Option<AgentId>,
    pub project_id: Option<ProjectId>,
    pub key: Option<String>,
    pub signature: Option<String>,
    /// GitHub's test of a new webhook.
    pub is_ping: bool,
}

impl RunRequest {
    pub fn into_call(self) -> Decided<Call> {
        let source = self.source.unwrap_or(FiringSource::Manual);
        if !matches!(source, FiringSource::Manual | FiringSource::Api) {
            return Err(Refusal::field("source", "must be `manual` or `api`."));
        }
        let Self { trigger_id, payload, assignee_agent_id, project_id, .. } = self;
        let variables = self.variables.unwrap_or_default();
        Ok(Call { source, trigger_id, payload, variables, assignee_agent_id, project_id, ..Call::manual() })
    }
}

impl Call {
    /// Run now, with nothing more said.
    pub fn manual() -> Self {
        Self {
            source: FiringSource::Manual,
            trigger_id: None,
            payload: None,
            variables: Object::new(),
            assignee_agent_id: None,
            project_id: None,
            key: None,
            signature: None,
            is_ping: false,
        }
    }

    /// Where its task goes. It has no title yet.
    pub fn placement(&self, routine: &Routine) -> IssueFields {
        IssueFields {
            assignee_agent_id: self
                .assignee_agent_id
                .or(routine.assignee_agent_id)
                .map(|id| Some(Reference::Id(id))),
            project_id: self.project_id.or(routine.project_id).map(|id| Some(Reference::Id(id))),
            goal_id: routine.goal_id.map(Some),
            parent_id: routine.parent_issue_id.map(Some),
            priority: Some(routine.priority),
            ..IssueFields::default()
        }
    }

    /// The payload's own fields, then its `variables`, then the call's. A later one wins.
    fn values(&self) -> Object {
        let payload = self.payload.iter().flatten();
        let nested = self.payload.as_ref().and_then(|payload| payload.get("variables")?.as_object());
        let all = payload.chain(nested.into_iter().flatten()).chain(&self.variables);
        all.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    fn inputs(&self) -> String {
        let mut hasher = DefaultHasher::new();
        json!([self.payload, self.variables, self.assignee_agent_id, self.project_id])
            .to_string()
            .hash(&mut hasher);
        format!("{:x}", hasher.finish())
    }
}

#[derive(Debug, Clone)]
pub struct FiringFacts {
    pub setup: Setup,
    /// For the call's [placement](Call::placement).
    pub task: EditFacts,
    /// The firings whose tasks are open, oldest first.
    pub open: Vec<Firing>,
    /// This month.
    pub spent: Cents,
    /// The firing with the call's key, or else with its signature.
    pub earlier: Option<Firing>,
    /// Of firings that no schedule set off.
    pub calls_last_minute: u32,
    pub called_tasks_last_day: u32,
}

fn blank(turn: &mut Turn, routine: &Routine, call: &Call, at: Timestamp) -> Firing {
    Firing {
        id: turn.new_id(),
        company_id: routine.company_id,
        routine_id: routine.id,
        trigger_id: call.trigger_id,
        source: call.source,
        status: FiringStatus::Skipped,
        triggered_at: at,
        trigger_payload: None,
        linked_issue_id: None,
        coalesced_into_run_id: None,
        failure_reason: None,
        completed_at: Some(turn.now),
        once_key: call.key.clone(),
        signature: call.signature.clone(),
        inputs: call.inputs(),
        created_at: turn.now,
    }
}

/// Makes the task, or joins an open one. A refusal leaves no effect behind.
fn attempt(turn: &mut Turn, facts: &FiringFacts, call: &Call, firing: Firing, date: &str) -> Decided<Firing> {
    let routine = &facts.setup.routine;
    let (title, description) =
        template::render(routine, &call.values(), call.payload.is_some(), firing.triggered_at, date)?;
    let twin = facts.open.iter().rfind(|open| open.inputs == firing.inputs);
    let (status, joined) = match routine.concurrency_policy {
        ConcurrencyPolicy::Coalesce => (FiringStatus::Coalesced, twin),
        ConcurrencyPolicy::Skip => (FiringStatus::Skipped, twin),
        ConcurrencyPolicy::AlwaysEnqueue => (FiringStatus::Skipped, None),
    };
    if let Some(open) = joined {
        return Ok(Firing {
            status,
            linked_issue_id: open.linked_issue_id,
            coalesced_into_run_id: Some(open.id),
            ..firing
        });
    }
    if facts.open.len() >= MAX_OPEN_TASKS {
        let message =
            format!("It has {MAX_OPEN_TASKS} open tasks, which is the most. Finish or cancel some.");
        return Err(Refusal::new(RefusalKind::TooOften, "too_many_open_tasks", message));
    }
    if let Some(spent) = watch::overspent(routine, facts.spent) {
        return Err(Refusal::conflict("budget_exhausted", spent));
    }
    let fields =
        IssueFields { title: Some(title), description: Some(description), ..call.placement(routine) };
    if fields.assignee_agent_id.is_none() {
        return Err(Refusal::invalid("no_assignee", watch::NO_ASSIGNEE));
    }
    // The task is the routine's doing, whoever has set it off.
    let trigger = Actor::Trigger(TriggerCaller { company_id: routine.company_id });
    let caller = std::mem::replace(&mut turn.actor, trigger);
    let task = issues::create_by(turn, &facts.task, fields, Some(&firing));
    turn.actor = caller;
    Ok(Firing {
        status: FiringStatus::IssueCreated,
        linked_issue_id: Some(task?.id),
        trigger_payload: call.payload.clone(),
        completed_at: None,
        ..firing
    })
}

fn failed(firing: Firing, refusal: &Refusal) -> Firing {
    Firing { status: FiringStatus::Failed, failure_reason: Some(refusal.message.clone()), ..firing }
}

fn keep(turn: &mut Turn, facts: &mut FiringFacts, firing: Firing) {
    let Setup { routine, triggers } = &mut facts.setup;
    routine.last_triggered_at = Some(turn.now);
    match firing.status {
        FiringStatus::IssueCreated => {
            (routine.problem, routine.missed, routine.last_enqueued_at) = (None, 0, Some(turn.now));
            facts.open.push(firing.clone());
        }
        FiringStatus::Failed => routine.problem.clone_from(&firing.failure_reason),
        // Times that are caught up together count as one.
        _ if firing.source == FiringSource::Schedule && routine.last_enqueued_at != Some(turn.now) => {
            routine.missed = routine.missed.saturating_add(1);
        }
        _ => {}
    }
    if let Some(trigger) = triggers.iter_mut().find(|trigger| Some(trigger.id) == firing.trigger_id) {
        (trigger.last_fired_at, trigger.last_result) = (Some(turn.now), Some(firing.status));
        turn.update(trigger.clone());
    }
    turn.update(routine.clone());
    if matches!(firing.status, FiringStatus::IssueCreated | FiringStatus::Failed) {
        let details = json!({"title": routine.title, "source": firing.source, "status": firing.status, "issueId": firing.linked_issue_id});
        turn.log("routine.fired", routine.id, details);
    }
    turn.insert(firing);
}

fn check_is_listening(Setup { routine, triggers }: &Setup, call: &Call) -> Decided<()> {
    let trigger = call.trigger_id.map(|id| {
        triggers
            .iter()
            .find(|trigger| trigger.id == id)
            .ok_or_else(|| Refusal::unknown("triggerId", "trigger"))
    });
    if trigger.transpose()?.is_some_and(|trigger| !trigger.enabled) {
        return Err(Refusal::conflict("trigger_disabled", "This trigger is turned off. Enable it first."));
    }
    match routine.status {
        RoutineStatus::Active => Ok(()),
        RoutineStatus::Paused if call.source == FiringSource::Manual => Ok(()),
        status => Err(Refusal::conflict(
            "routine_inactive",
            format_args!("This routine is {status}. Make it active first."),
        )),
    }
}

fn check_rate(facts: &FiringFacts) -> Decided<()> {
    let limit = match () {
        () if facts.calls_last_minute >= MAX_CALLS_A_MINUTE => {
            format!("takes at most {MAX_CALLS_A_MINUTE} calls a minute")
        }
        () if facts.called_tasks_last_day >= MAX_CALLED_TASKS_A_DAY => {
            format!("makes at most {MAX_CALLED_TASKS_A_DAY} tasks a day by calls")
        }
        () => return Ok(()),
    };
    Err(Refusal::new(
        RefusalKind::TooOften,
        "rate_limited",
        format_args!("A routine {limit}. Call again later."),
    ))
}

/// A person who presses Run now is told why it cannot fire. A webhook's sender is not the one to fix that, so its
/// failure is kept, and becomes a finding.
pub fn fire_by_call(turn: &mut Turn, mut facts: FiringFacts, call: &Call) -> Decided<FiringId> {
    let is_webhook = call.source == FiringSource::Webhook;
    authorize(&turn.actor, if is_webhook { Action::FireRoutine } else { Action::ManageRoutines })?;
    call.key.as_deref().map(|key| line("Idempotency-Key", key, MAX_TITLE)).transpose()?;
    call.payload.as_ref().map(check_storable).transpose()?;
    if let Some(earlier) = &facts.earlier {
        let mode = facts
            .setup
            .triggers
            .iter()
            .find(|trigger| Some(trigger.id) == call.trigger_id)
            .and_then(|trigger| trigger.signing_mode);
        let is_retry = call.key.is_some() && earlier.once_key == call.key;
        return match mode {
            Some(SigningMode::Hmac) if !is_retry => Err(Refusal::conflict(
                "replayed",
                "This signed call has been received before. Sign each call anew.",
            )),
            _ => Ok(earlier.id),
        };
    }
    check_is_listening(&facts.setup, call)?;
    check_rate(&facts)?;
    let blank = blank(turn, &facts.setup.routine, call, turn.now);
    let (id, date) = (blank.id, turn.now.date().to_string());
    let firing = match call.is_ping {
        true => Firing { failure_reason: Some("GitHub has tested the webhook.".to_owned()), ..blank },
        false => match attempt(turn, &facts, call, blank.clone(), &date) {
            Err(refusal)
                if is_webhook
                    && refusal.code != "invalid_variable"
                    && refusal.kind != RefusalKind::TooOften =>
            {
                failed(blank, &refusal)
            }
            outcome => outcome?,
        },
    };
    keep(turn, &mut facts, firing);
    Ok(id)
}

/// Fires a schedule whose time has come, and sets its next one.
pub fn fire_when_due(turn: &mut Turn, mut facts: FiringFacts, id: TriggerId) -> Decided<()> {
    authorize(&turn.actor, Action::FireRoutine)?;
    let (now, policy) = (turn.now, facts.setup.routine.catch_up_policy);
    let Some(trigger) = facts.setup.triggers.iter_mut().find(|trigger| trigger.id == id) else {
        return Ok(());
    };
    let Some(due) = trigger.next_run_at.filter(|&due| due <= now) else { return Ok(()) };
    let schedule = trigger.schedule();
    trigger.next_run_at = schedule.as_ref().ok().and_then(|schedule| schedule.next_after(now));
    let later =
        schedule.iter().flat_map(|schedule| schedule.times_after(due)).take_while(|&time| time <= now);
    let most = if policy == CatchUpPolicy::EnqueueMissed { MAX_CAUGHT_UP } else { 1 };
    let call = Call { source: FiringSource::Schedule, trigger_id: Some(id), ..Call::manual() };
    for time in std::iter::once(due).chain(later).take(most) {
        let blank = blank(turn, &facts.setup.routine, &call, time);
        // A single firing that stands for all the missed ones is about today.
        let day = if most == 1 { now } else { time };
        let made = schedule.clone().and_then(|schedule| {
            attempt(turn, &facts, &call, blank.clone(), &schedule.date(day).to_string())
        });
        keep(turn, &mut facts, made.unwrap_or_else(|refusal| failed(blank, &refusal)));
    }
    Ok(())
}
