use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use paperclip_core::control::routines::{self, Call, FiringFacts, Proof, RunRequest, WebhookCall};
use paperclip_core::control::{
    Actor, CompanyId, Firing, FiringSource, FiringStatus, Refusal, Routine, RoutineId, RoutineTrigger,
    TriggerCaller,
};
use sha2::Sha256;

use crate::{Caller, Reader, Result, Store, Writer, tokens};

/// Schedules that one transaction fires, so that a crowd of them delays no other write.
const MAX_FIRED: i64 = 50;

impl Store {
    /// The signature is checked in a read, so that a stranger's calls hold up no write.
    pub async fn fire_webhook(&self, public_id: String, call: WebhookCall) -> Result<Firing> {
        let (signed_for, call) =
            self.read(Caller::SYSTEM, move |reader| reader.verified(public_id, call)).await?;
        self.write(Caller::SYSTEM, move |writer| {
            let (mut turn, routine) =
                writer.turn_on(|reader| reader.reachable(|db| db.routine(signed_for.routine_id)))?;
            let unchanged = |trigger: &RoutineTrigger| {
                (trigger.secret_id, trigger.signing_mode) == (signed_for.secret_id, signed_for.signing_mode)
            };
            writer.db.trigger(signed_for.id)?.filter(unchanged).ok_or_else(routines::bad_signature)?;
            turn.actor = Actor::Trigger(TriggerCaller { company_id: routine.company_id });
            let id = routines::fire_by_call(&mut turn, writer.firing_facts(routine, &call)?, &call)?;
            writer.db.apply(&mut turn)?;
            // Its sender knows what it has sent, and an unsigned one must not read what another has.
            Ok(Firing { trigger_payload: None, ..writer.reachable(|db| db.firing(id))? })
        })
        .await
    }
}

impl Reader<'_> {
    fn verified(&mut self, public_id: String, call: WebhookCall) -> Result<(RoutineTrigger, Call)> {
        let trigger = self.db.trigger_at(public_id)?.ok_or_else(|| Refusal::not_found("trigger"))?;
        let proof = call.proof(&trigger, self.now())?;
        let secret = || self.vault.trigger_secret(trigger.secret_id, false);
        let holds = match &proof {
            Proof::Nothing => true,
            // Comparing hashes tells nothing of the secret by how long it takes.
            Proof::Secret(given) => tokens::hash(given) == tokens::hash(&secret()?),
            Proof::Mac { prefix, hex } => {
                Hmac::<Sha256>::new_from_slice(secret()?.as_bytes()).is_ok_and(|mac| {
                    mac.chain_update(prefix)
                        .chain_update(&call.body)
                        .verify_slice(&hex::decode(hex).unwrap_or_default())
                        .is_ok()
                })
            }
        };
        if !holds {
            return Err(routines::bad_signature().into());
        }
        let call = call.into_call(trigger.id, proof)?;
        Ok((trigger, call))
    }
}

impl Writer<'_> {
    pub fn run_routine(&mut self, id: RoutineId, request: RunRequest) -> Result<Firing> {
        let call = request.into_call()?;
        let (mut turn, routine) = self.turn_on(|reader| reader.visible(|db| db.routine(id)))?;
        let id = self.once(&mut turn, |writer, turn| {
            Ok(routines::fire_by_call(turn, writer.firing_facts(routine, &call)?, &call)?)
        })?;
        self.visible(|db| db.firing(id))
    }

    pub(crate) fn fire_due(&mut self, company: CompanyId) -> Result<()> {
        let mut turn = self.turn(company)?;
        for (trigger, routine) in self.db.due_triggers(company, turn.now, MAX_FIRED)? {
            // Each firing is an act of its own, with its own allowance of runs.
            turn = self.next_turn(turn.company);
            turn.actor = Actor::Trigger(TriggerCaller { company_id: company });
            let routine = self.reachable(|db| db.routine(routine))?;
            let facts =
                self.firing_facts(routine, &Call { source: FiringSource::Schedule, ..Call::manual() })?;
            routines::fire_when_due(&mut turn, facts, trigger)?;
            self.db.apply(&mut turn)?;
        }
        Ok(())
    }

    fn firing_facts(&mut self, routine: Routine, call: &Call) -> Result<FiringFacts> {
        let (id, company_id, now) = (routine.id, routine.company_id, self.now());
        let trigger = Actor::Trigger(TriggerCaller { company_id });
        let task = self.edit_facts_for(&trigger, company_id, None, &call.placement(&routine))?;
        let db = &mut *self.db;
        let mut open = Vec::new();
        for firing in db.open_tasks_of(id)?.into_iter().filter_map(|task| task.firing_id) {
            open.extend(db.firing(firing)?);
        }
        let mut calls_within = |span| match call.source {
            FiringSource::Schedule => Ok(Vec::new()),
            _ => db.calls_since(id, now.minus(span)),
        };
        let (minute, day) = (calls_within(Duration::from_mins(1))?, calls_within(Duration::from_hours(24))?);
        let keyed = call.key.as_deref().map(|key| db.firing_keyed(id, key)).transpose()?.flatten();
        let signed =
            call.signature.as_deref().map(|signature| db.firing_signed(id, signature)).transpose()?.flatten();
        Ok(FiringFacts {
            task,
            open,
            spent: db.spent_by_routine(id, now)?,
            earlier: keyed.or(signed),
            calls_last_minute: minute.iter().map(|&(_, count)| count).sum(),
            called_tasks_last_day: day
                .iter()
                .filter(|(status, _)| *status == FiringStatus::IssueCreated)
                .map(|&(_, count)| count)
                .sum(),
            setup: db.setup(routine)?,
        })
    }
}
