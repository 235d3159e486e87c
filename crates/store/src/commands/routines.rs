use paperclip_core::control::routines::{self, RoutineFacts, RoutineFields, Setup, TriggerFields};
use paperclip_core::control::view::{RoutineView, SecretMaterial, TriggerView};
use paperclip_core::control::{CompanyId, Decided, Refusal, RevisionId, Routine, RoutineId, TriggerId, Turn};

use crate::engine::Db;
use crate::{Result, Writer, tokens};

impl Db {
    pub(crate) fn routine_facts(
        &mut self,
        company: CompanyId,
        fields: &RoutineFields,
    ) -> Result<RoutineFacts> {
        Ok(RoutineFacts {
            staff: self.staff(company, [fields.assignee_agent_id.flatten()])?,
            project: fields.project_id.flatten().map(|id| self.project(id)).transpose()?.flatten(),
            goal: fields.goal_id.flatten().map(|id| self.goal(id)).transpose()?.flatten(),
            parent: fields.parent_issue_id.flatten().map(|id| self.issue(id)).transpose()?.flatten(),
            count: self.count_routines(company)?,
        })
    }

    pub(crate) fn setup(&mut self, routine: Routine) -> Result<Setup> {
        Ok(Setup { triggers: self.triggers(routine.id)?, routine })
    }
}

impl Writer<'_> {
    pub fn create_routine(&mut self, company: CompanyId, fields: RoutineFields) -> Result<RoutineView> {
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            Ok(routines::create(turn, &writer.db.routine_facts(company, &fields)?, fields)?)
        })?;
        self.routine(id)
    }

    pub fn update_routine(&mut self, id: RoutineId, fields: RoutineFields) -> Result<RoutineView> {
        let (mut turn, setup) = self.turn_on_routine(id)?;
        let facts = self.db.routine_facts(turn.company.id, &fields)?;
        routines::update(&mut turn, setup, &facts, fields)?;
        self.db.apply(&mut turn)?;
        self.routine(id)
    }

    pub fn restore_routine(&mut self, id: RoutineId, revision: RevisionId) -> Result<RoutineView> {
        let (mut turn, setup) = self.turn_on_routine(id)?;
        let revision =
            self.db.routine_revision(id, revision)?.ok_or_else(|| Refusal::not_found("revision"))?;
        let facts = self.db.routine_facts(turn.company.id, &revision.snapshot.routine.fields())?;
        routines::restore(&mut turn, setup, &facts, revision)?;
        self.db.apply(&mut turn)?;
        self.routine(id)
    }

    pub fn add_trigger(&mut self, routine: RoutineId, fields: TriggerFields) -> Result<TriggerView> {
        let (mut turn, setup) = self.turn_on_routine(routine)?;
        let public_id = hex::encode(tokens::random::<16>()?);
        let id =
            self.once(&mut turn, |_, turn| Ok(routines::add_trigger(turn, setup, fields, Some(public_id))?))?;
        self.with_secret(id)
    }

    pub fn update_trigger(&mut self, id: TriggerId, fields: TriggerFields) -> Result<TriggerView> {
        self.change_trigger(id, |turn, setup| routines::update_trigger(turn, setup, id, fields))?;
        self.trigger(id)
    }

    pub fn rotate_trigger_secret(&mut self, id: TriggerId) -> Result<TriggerView> {
        self.change_trigger(id, |turn, setup| routines::rotate_secret(turn, setup, id))?;
        self.with_secret(id)
    }

    pub fn delete_trigger(&mut self, id: TriggerId) -> Result<()> {
        self.change_trigger(id, |turn, setup| routines::delete_trigger(turn, setup, id))
    }

    fn with_secret(&mut self, id: TriggerId) -> Result<TriggerView> {
        let mut view = self.trigger(id)?;
        if let Some(webhook_url) = view.trigger.webhook_path() {
            let webhook_secret = self.vault.trigger_secret(view.trigger.secret_id, true)?;
            view.secret_material = Some(SecretMaterial { webhook_url, webhook_secret });
        }
        Ok(view)
    }

    fn change_trigger(
        &mut self,
        id: TriggerId,
        decide: impl FnOnce(&mut Turn, Setup) -> Decided<()>,
    ) -> Result<()> {
        let routine = self.visible(|db| db.trigger(id))?.routine_id;
        let (mut turn, setup) = self.turn_on_routine(routine)?;
        decide(&mut turn, setup)?;
        self.db.apply(&mut turn)
    }

    fn turn_on_routine(&mut self, id: RoutineId) -> Result<(Turn, Setup)> {
        let (turn, routine) = self.turn_on(|reader| reader.visible(|db| db.routine(id)))?;
        Ok((turn, self.db.setup(routine)?))
    }
}
