//! Carrying a change to very many tasks through, a slice in each transaction.

use paperclip_core::control::ripples::{self, Remainder, Ripple};
use paperclip_core::control::{CompanyId, IssueId, Removal, Turn, goals, issues, routines};

use crate::engine::{Db, Fate, Lane, Saved};
use crate::{Caller, Error, Result, Store, Writer};

/// How far ripples may still spread in one command.
#[derive(Clone, Copy, Default)]
pub(crate) struct Room {
    issues: usize,
    /// The company in which one has left a remainder.
    pub(crate) outgrown_in: Option<CompanyId>,
}

impl Db {
    /// Changes the next of the ripple's tasks after `last`, as many as there is room for.
    pub(crate) fn spread(&mut self, turn: &mut Turn, ripple: Ripple, last: Option<IssueId>) -> Result<()> {
        let company = turn.company.id;
        let (ids, mut has_more) = ripples::slice(self.reach(company, ripple)?, last, self.room.issues);
        let last = ids.last().copied().or(last);
        self.room.issues -= ids.len();
        match ripple {
            Ripple::CancelBeneath { issue } => {
                if let Some(top) = self.issue(issue)? {
                    issues::cancel_beneath(turn, &top, self.issues_by_id(&ids)?);
                }
            }
            Ripple::CancelUnder { goal } => {
                if let Some(goal) = self.goal(goal)? {
                    goals::cancel_work(turn, &goal, self.issues_by_id(&ids)?, self.subgoals(goal.id)?);
                }
            }
            Ripple::Regoal { issue, from } => {
                if let Some(top) = self.issue(issue)? {
                    issues::regoal(turn, &top, self.issues_by_id(&ids)?, from);
                }
            }
            Ripple::Reproject { issue, from } => {
                if let Some(top) = self.issue(issue)? {
                    issues::reproject(turn, &top, self.issues_by_id(&ids)?, from);
                }
            }
            Ripple::HandOver { from, to } => {
                let to = ripples::heir(to.map(|heir| self.agent_brief(heir)).transpose()?.flatten());
                routines::hand_over(turn, self.routines_of(from)?, to);
                issues::hand_over(turn, self.issues_by_id(&ids)?, from, to);
            }
            Ripple::Erase { agent } => {
                has_more = self.remainders(company)?.iter().any(|other| other.hands_over_for(agent));
                if !has_more {
                    self.remove(company, Removal::Agent(agent))?;
                }
            }
            Ripple::SettleOf { .. } | Ripple::SettleAll => ripples::settle_each(turn, ids),
        }
        if has_more {
            self.room.outgrown_in = Some(company);
            Remainder::new(turn, ripple, last).insert(self)?;
        }
        Ok(())
    }

    fn reach(&mut self, company: CompanyId, ripple: Ripple) -> Result<Vec<IssueId>> {
        match ripple {
            Ripple::CancelBeneath { issue } => self.open_descendant_ids(issue),
            Ripple::CancelUnder { goal } => self.open_issue_ids_under(goal),
            Ripple::Regoal { issue, .. } | Ripple::Reproject { issue, .. } => self.descendant_ids(issue),
            Ripple::HandOver { from, .. } => {
                Ok([self.open_issue_ids_of(from)?, self.issue_ids_left_by(from)?].concat())
            }
            Ripple::Erase { .. } => Ok(Vec::new()),
            Ripple::SettleOf { agent } => self.active_issue_ids_of(agent),
            Ripple::SettleAll => self.active_issue_ids(company),
        }
    }
}

impl Writer<'_> {
    /// Does a slice of the company's next remainder. Returns whether there was one.
    pub(crate) fn carry_on(&mut self, company: CompanyId) -> Result<bool> {
        let mut turn = self.turn(company)?;
        let Some(remainder) = ripples::next(self.db.remainders(company)?) else { return Ok(false) };
        self.db.delete_remainder(remainder.id)?;
        remainder.take_over(&mut turn);
        self.db.room.issues = ripples::LATER_SLICE;
        self.db.spread(&mut turn, remainder.ripple, remainder.last_issue_id)?;
        self.db.apply(&mut turn).map(|()| true)
    }
}

impl Store {
    /// A rehearsal cannot go on in another transaction, so it needs room for everything, where that holds up no other company.
    pub(crate) fn room_for(&self, fate: Fate) -> Room {
        let is_harmless = self.is_scratch || (fate == Fate::Undo && self.file.is_none());
        Room { issues: if is_harmless { usize::MAX } else { ripples::FIRST_SLICE }, outgrown_in: None }
    }

    /// If this is cut short, the sweep does the rest.
    pub(crate) async fn finish_ripples(&self, company: CompanyId) {
        let slice = || {
            self.transact(Lane::Writes, Fate::Keep, Caller::SYSTEM, move |writer| writer.carry_on(company))
        };
        let failed =
            |error: &Error| tracing::warn!("The rest of a large change is left to the sweep. {error}");
        while let Ok(true) = slice().await.inspect_err(failed) {}
    }
}
