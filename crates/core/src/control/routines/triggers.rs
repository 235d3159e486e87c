//! What sets a routine off.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{Setup, revise, template};
use crate::control::input::{MAX_NAME, line, overwrite};
use crate::control::schedule::Schedule;
use crate::control::{
    Action, Decided, Refusal, Routine, RoutineStatus, RoutineTrigger, SigningMode, Timestamp, TriggerId,
    TriggerKind, Turn, authorize,
};

const MAX_TRIGGERS: usize = 20;
pub(super) const REPLAY_WINDOW_SEC: u32 = 300;

/// `kind` is required for a new trigger, and never changes.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TriggerFields {
    pub kind: Option<TriggerKind>,
    pub label: Option<String>,
    pub enabled: Option<bool>,
    /// Five fields, as in `0 9 * * 1`.
    pub cron_expression: Option<String>,
    /// By default, UTC.
    pub timezone: Option<String>,
    pub signing_mode: Option<SigningMode>,
    /// How old an `hmac_sha256` call may be: 30 to 86400, and by default 300.
    pub replay_window_sec: Option<u32>,
}

/// When a new routine runs.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewSchedule {
    /// Five fields, as in `0 9 * * 1`.
    pub cron_expression: String,
    /// By default, UTC.
    pub timezone: Option<String>,
}

impl From<NewSchedule> for TriggerFields {
    fn from(NewSchedule { cron_expression, timezone }: NewSchedule) -> Self {
        Self {
            kind: Some(TriggerKind::Schedule),
            cron_expression: Some(cron_expression),
            timezone,
            ..Self::default()
        }
    }
}

impl RoutineTrigger {
    pub fn schedule(&self) -> Decided<Schedule> {
        Schedule::parse(
            self.cron_expression.as_deref().unwrap_or_default(),
            self.timezone.as_deref().unwrap_or("UTC"),
        )
    }

    /// What would make another trigger like it.
    pub fn fields(&self) -> TriggerFields {
        TriggerFields {
            kind: Some(self.kind),
            label: self.label.clone(),
            enabled: Some(self.enabled),
            cron_expression: self.cron_expression.clone(),
            timezone: self.timezone.clone(),
            signing_mode: self.signing_mode,
            replay_window_sec: self.replay_window_sec,
        }
    }
}

/// A time that is due stays due through an edit, unless the schedule itself changes. A pause leaves nothing to catch up.
pub(super) fn next_run(
    routine: &Routine,
    trigger: &RoutineTrigger,
    before: Option<&RoutineTrigger>,
    now: Timestamp,
) -> Decided<Option<Timestamp>> {
    if trigger.kind != TriggerKind::Schedule {
        return Ok(None);
    }
    let next = trigger.schedule()?.first_after(now)?;
    if !trigger.enabled || routine.status != RoutineStatus::Active {
        return Ok(None);
    }
    template::check_needs_no_values(routine)?;
    let is_same = |old: &&RoutineTrigger| {
        (&old.cron_expression, &old.timezone) == (&trigger.cron_expression, &trigger.timezone)
    };
    Ok(before.filter(is_same).and_then(|old| old.next_run_at).or(Some(next)))
}

fn filled(mut trigger: RoutineTrigger, fields: TriggerFields, now: Timestamp) -> Decided<RoutineTrigger> {
    if fields.kind.is_some_and(|kind| kind != trigger.kind) {
        return Err(Refusal::field("kind", "cannot change. Delete the trigger, and add another."));
    }
    let belongs_to = [
        ("cronExpression", fields.cron_expression.is_some(), TriggerKind::Schedule),
        ("timezone", fields.timezone.is_some(), TriggerKind::Schedule),
        ("signingMode", fields.signing_mode.is_some(), TriggerKind::Webhook),
        ("replayWindowSec", fields.replay_window_sec.is_some(), TriggerKind::Webhook),
    ];
    if let Some((field, _, kind)) =
        belongs_to.into_iter().find(|&(_, is_given, kind)| is_given && kind != trigger.kind)
    {
        return Err(Refusal::field(field, format_args!("applies only to a {kind}. Leave it out.")));
    }
    overwrite!(trigger, fields, enabled);
    if let Some(label) = fields.label {
        trigger.label = (!label.trim().is_empty()).then(|| line("label", &label, MAX_NAME)).transpose()?;
    }
    match trigger.kind {
        TriggerKind::Schedule => {
            let cron = fields.cron_expression.or(trigger.cron_expression).unwrap_or_default();
            trigger.cron_expression = Some(line("cronExpression", &cron, MAX_NAME)?);
            trigger.timezone = fields.timezone.or(trigger.timezone);
            trigger.timezone = Some(trigger.schedule()?.zone().to_owned());
        }
        TriggerKind::Webhook => {
            let window = fields.replay_window_sec.or(trigger.replay_window_sec).unwrap_or(REPLAY_WINDOW_SEC);
            if !(30..=86_400).contains(&window) {
                return Err(Refusal::field("replayWindowSec", "must be from 30 to 86400."));
            }
            trigger.replay_window_sec = Some(window);
            trigger.signing_mode = Some(fields.signing_mode.or(trigger.signing_mode).unwrap_or_default());
        }
        TriggerKind::Api => {}
    }
    Ok(RoutineTrigger { updated_at: now, ..trigger })
}

/// `public_id` is random, and is used if it is a webhook.
pub fn add_trigger(
    turn: &mut Turn,
    setup: Setup,
    fields: TriggerFields,
    public_id: Option<String>,
) -> Decided<TriggerId> {
    let id = turn.new_id();
    change(turn, setup, "Added a trigger", |turn, routine, triggers| {
        if triggers.len() >= MAX_TRIGGERS {
            return Err(Refusal::invalid(
                "limit_exceeded",
                format_args!("A routine has at most {MAX_TRIGGERS} triggers. Delete one first."),
            ));
        }
        let kind = fields
            .kind
            .ok_or_else(|| Refusal::field("kind", "is required. Give `schedule`, `webhook` or `api`."))?;
        let blank = RoutineTrigger {
            id,
            company_id: routine.company_id,
            routine_id: routine.id,
            kind,
            label: None,
            enabled: true,
            cron_expression: None,
            timezone: None,
            next_run_at: None,
            public_id: public_id.filter(|_| kind == TriggerKind::Webhook),
            signing_mode: None,
            replay_window_sec: None,
            secret_id: turn.new_id(),
            last_fired_at: None,
            last_result: None,
            created_at: turn.now,
            updated_at: turn.now,
        };
        triggers.push(filled(blank, fields, turn.now)?);
        Ok(())
    })
    .map(|()| id)
}

fn find(triggers: &mut [RoutineTrigger], id: TriggerId) -> Decided<&mut RoutineTrigger> {
    triggers.iter_mut().find(|trigger| trigger.id == id).ok_or_else(|| Refusal::not_found("trigger"))
}

pub fn update_trigger(turn: &mut Turn, setup: Setup, id: TriggerId, fields: TriggerFields) -> Decided<()> {
    change(turn, setup, "Changed a trigger", |turn, _, triggers| {
        let trigger = find(triggers, id)?;
        *trigger = filled(trigger.clone(), fields, turn.now)?;
        Ok(())
    })
}

pub fn rotate_secret(turn: &mut Turn, setup: Setup, id: TriggerId) -> Decided<()> {
    change(turn, setup, "Gave a webhook a new secret", |turn, _, triggers| {
        let trigger = find(triggers, id)?;
        if trigger.kind != TriggerKind::Webhook {
            return Err(Refusal::invalid("not_a_webhook", "Only a webhook has a secret. Name one."));
        }
        (trigger.secret_id, trigger.updated_at) = (turn.new_id(), turn.now);
        Ok(())
    })
}

pub fn delete_trigger(turn: &mut Turn, setup: Setup, id: TriggerId) -> Decided<()> {
    change(turn, setup, "Deleted a trigger", |_, _, triggers| {
        triggers.retain(|trigger| trigger.id != id);
        Ok(())
    })
}

fn change(
    turn: &mut Turn,
    mut setup: Setup,
    summary: &str,
    edit: impl FnOnce(&mut Turn, &Routine, &mut Vec<RoutineTrigger>) -> Decided<()>,
) -> Decided<()> {
    authorize(&turn.actor, Action::ManageRoutines)?;
    let before = setup.triggers.clone();
    edit(turn, &setup.routine, &mut setup.triggers)?;
    (setup.routine.problem, setup.routine.updated_at) = (None, turn.now);
    turn.log("routine.updated", setup.routine.id, json!({"title": setup.routine.title, "summary": summary}));
    revise(turn, &before, setup, summary).map(drop)
}
