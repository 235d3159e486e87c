//! What a command knows besides its facts, and where it leaves its effects.

use serde_json::Value;
use uuid::Uuid;

use super::input::object;
use super::{Activity, Actor, Company, Effect, Entity, FollowUp, OriginId, Record, Timestamp};

/// One caller's command on one company, at one moment.
#[derive(Debug)]
pub struct Turn {
    pub actor: Actor,
    pub company: Company,
    pub now: Timestamp,
    /// The act that this turn's wake-ups descend from.
    pub origin: OriginId,
    last_id: Uuid,
    effects: Vec<Effect>,
}

impl Turn {
    /// `seed` must be a fresh id. The turn's new ids count up from it.
    pub fn new(actor: Actor, company: Company, now: Timestamp, seed: Uuid) -> Self {
        let origin = actor.run().map_or(OriginId(seed), |run| run.origin_id);
        Self { actor, company, now, origin, last_id: seed, effects: Vec::new() }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub(super) fn new_id<Id: From<Uuid>>(&mut self) -> Id {
        self.last_id = Uuid::from_u128(self.last_id.as_u128().wrapping_add(1));
        self.last_id.into()
    }

    pub(super) fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(super) fn insert(&mut self, record: impl Into<Record>) {
        self.push(Effect::Insert(record.into()));
    }

    pub(super) fn update(&mut self, record: impl Into<Record>) {
        self.push(Effect::Update(record.into()));
    }

    pub(super) fn then(&mut self, follow_up: FollowUp) {
        self.push(Effect::Then(follow_up));
    }

    pub(super) fn log(&mut self, action: &str, entity: impl Entity, details: Value) {
        let (actor_type, actor_id) = self.actor.signature();
        let activity = Activity {
            id: self.new_id(),
            company_id: self.company.id,
            actor_type,
            actor_id,
            action: action.to_owned(),
            entity_type: entity.entity_type(),
            entity_id: entity.into(),
            agent_id: self.actor.agent(),
            run_id: self.actor.run_id(),
            details: if let Value::Object(details) = details { details } else { object(&details) },
            created_at: self.now,
        };
        self.push(Effect::Log(activity));
    }
}
