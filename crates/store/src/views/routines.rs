use std::collections::HashMap;

use paperclip_core::control::view::{RoutineBriefing, RoutineView, TriggerView};
use paperclip_core::control::{
    Action, Cents, CompanyId, Firing, Issue, ProjectId, Refusal, Routine, RoutineId, RoutineRevision, Scope,
    ScopeType, Timestamp, TriggerId, authorize,
};

use crate::engine::Db;
use crate::{Page, Reader, Result};

const RECENT_RUNS: u32 = 20;

impl Db {
    pub(crate) fn spent_by_routine(&mut self, id: RoutineId, now: Timestamp) -> Result<Cents> {
        Ok(self
            .spend(Scope(ScopeType::Routine, id.0), now.start_of_month())?
            .map(|spend| spend.microcents)
            .unwrap_or_default())
    }

    fn firings_with_outcomes(&mut self, routine: RoutineId, page: Page) -> Result<Vec<Firing>> {
        let firings = self.firings(routine, page)?;
        let tasks =
            self.issue_briefs(&Vec::from_iter(firings.iter().filter_map(|firing| firing.linked_issue_id)))?;
        let tasks: HashMap<_, _> = tasks.iter().map(|task| (task.id, task)).collect();
        let judged = |firing: Firing| {
            let task = firing.linked_issue_id.and_then(|id| tasks.get(&id).copied());
            firing.with_outcome(task)
        };
        Ok(firings.into_iter().map(judged).collect())
    }

    pub(crate) fn routine_briefing(&mut self, task: &Issue) -> Result<Option<RoutineBriefing>> {
        let Some(firing) = task.firing_id.map(|id| self.firing(id)).transpose()?.flatten() else {
            return Ok(None);
        };
        let last_task = self.last_finished_task_of(firing.routine_id)?;
        let Firing { routine_id, source, trigger_payload: payload, .. } = firing;
        Ok(self.routine(routine_id)?.map(|routine| RoutineBriefing {
            title: routine.title,
            source,
            payload,
            last_task,
        }))
    }
}

impl Reader<'_> {
    pub fn routine(&mut self, id: RoutineId) -> Result<RoutineView> {
        let routine = self.visible(|db| db.routine(id))?;
        self.routine_view(routine, RECENT_RUNS)
    }

    /// Oldest first, the archived ones included.
    pub fn routines(
        &mut self,
        company: CompanyId,
        project: Option<ProjectId>,
        page: Page,
    ) -> Result<Vec<RoutineView>> {
        self.visible_company(company)?;
        self.db
            .routines(company, project, page)?
            .into_iter()
            .map(|routine| self.routine_view(routine, 1))
            .collect()
    }

    /// Of all that are not archived, oldest first.
    pub fn routine_titles(&mut self, company: CompanyId) -> Result<Vec<(RoutineId, String)>> {
        self.visible_company(company)?;
        self.db.routine_titles(company)
    }

    /// Newest first.
    pub fn firings(&mut self, routine: RoutineId, page: Page) -> Result<Vec<Firing>> {
        self.visible(|db| db.routine(routine))?;
        self.db.firings_with_outcomes(routine, page)
    }

    /// Newest first.
    pub fn routine_revisions(&mut self, routine: RoutineId, page: Page) -> Result<Vec<RoutineRevision>> {
        self.visible(|db| db.routine(routine))?;
        authorize(&self.actor, Action::ManageRoutines)?;
        self.db.routine_revisions(routine, page)
    }

    pub fn trigger(&mut self, id: TriggerId) -> Result<TriggerView> {
        let trigger = self.visible(|db| db.trigger(id))?;
        let latest = self.routine_revisions(trigger.routine_id, Page::first(1))?.pop();
        Ok(TriggerView {
            trigger,
            secret_material: None,
            revision: latest.ok_or_else(|| Refusal::not_found("revision"))?,
        })
    }

    fn routine_view(&mut self, routine: Routine, runs: u32) -> Result<RoutineView> {
        let (id, now) = (routine.id, self.now());
        let mut recent_runs = self.db.firings_with_outcomes(id, Page::first(runs))?;
        // A payload may be large, and the list of runs has it.
        recent_runs.iter_mut().for_each(|firing| firing.trigger_payload = None);
        Ok(RoutineView {
            triggers: self
                .db
                .triggers(id)?
                .into_iter()
                .map(|trigger| trigger.shown_to(&self.actor))
                .collect(),
            last_run: recent_runs.first().cloned(),
            recent_runs,
            active_issue: self.db.open_tasks_of(id)?.last().map(Issue::brief),
            assignee: routine
                .assignee_agent_id
                .map(|agent| self.db.agent_brief(agent))
                .transpose()?
                .flatten(),
            spent_monthly_cents: self.db.spent_by_routine(id, now)?,
            routine,
        })
    }
}
