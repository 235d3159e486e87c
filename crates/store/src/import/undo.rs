//! Undoing a large import that did not finish, a slice at a time and newest first.

use paperclip_core::control::agents::Succession;
use paperclip_core::control::imports::Made;
use paperclip_core::control::routines::RoutineFields;
use paperclip_core::control::{CompanyId, Reference, RoutineStatus, Uuid};

use crate::engine::{Fate, Lane};
use crate::{Caller, Error, IssueFilter, Page, Result, Store, Writer};

impl Store {
    /// False if nothing was left of it.
    pub(crate) async fn undo_part_of_import(&self, import: Uuid) -> Result<bool> {
        self.transact(Lane::Chores, Fate::Keep, Caller::BOARD, move |writer| {
            let Some(slice) = writer.db.latest_import_slice(import)? else { return Ok(false) };
            writer.lock(slice.company_id)?;
            let Some(slice) = writer.db.latest_import_slice(import)? else { return Ok(false) };
            writer.db.delete_import_slice(slice.id)?;
            // Its request must be free to try again.
            writer.db.forget_results_since(slice.company_id.into(), slice.created_at)?;
            for made in slice.made.into_iter().rev() {
                if writer.is_in_use(slice.company_id, made)? {
                    continue;
                }
                match writer.delete_imported(made) {
                    // It has been deleted meanwhile, or a task that stays lies beneath it.
                    Ok(()) | Err(Error::Refused(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(true)
        })
        .await
    }
}

impl Writer<'_> {
    /// Whether somebody has begun to use it. What lay within it has been deleted before it, unless that is in use too.
    fn is_in_use(&mut self, company: CompanyId, made: Made) -> Result<bool> {
        let (any, one) = (IssueFilter::default(), Page::first(1));
        let tasks = match made {
            Made::Task(id) => {
                return Ok(!self.db.runs_on(id, one)?.is_empty() || self.db.count_issue_comments(id)? > 0);
            }
            Made::Agent(id) if self.db.last_run_of(id)?.is_some() => return Ok(true),
            Made::Company(_)
                if !self.db.agents(company, one)?.is_empty() || !self.db.goals(company, one)?.is_empty() =>
            {
                return Ok(true);
            }
            Made::Skill(_) | Made::Routine(_) => return Ok(false),
            Made::Company(_) => any,
            Made::Agent(id) => IssueFilter { assignee: Some(Some(id)), ..any },
            Made::Goal(id) => IssueFilter { goal: Some(id), ..any },
            Made::Project(id) => IssueFilter { project: Some(id), ..any },
        };
        Ok(!self.db.issues(company, &tasks, one)?.is_empty())
    }

    fn delete_imported(&mut self, made: Made) -> Result<()> {
        match made {
            Made::Routine(id) => {
                let archived =
                    RoutineFields { status: Some(RoutineStatus::Archived), ..RoutineFields::default() };
                self.update_routine(id, archived).map(drop)
            }
            Made::Company(id) => self.delete_company(id),
            Made::Skill(id) => self.delete_skill(id).map(drop),
            Made::Agent(id) => self.delete_agent(id, &Succession { successor_id: None }),
            Made::Goal(id) => self.delete_goal(id).map(drop),
            Made::Project(id) => self.delete_project(id).map(drop),
            Made::Task(id) => self.delete_issue(&Reference::Id(id)).map(drop),
        }
    }
}
