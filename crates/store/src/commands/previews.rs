//! Each makes its change for real, so that the answer is exactly what that would do. Call it in a rehearsal.

use paperclip_core::control::agents::{AgentFields, Succession};
use paperclip_core::control::diagnosis::{Operation, OrgChange, OrgChanges, Preview};
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::{
    Action, CompanyId, GoalId, GoalStatus, IssueId, IssueStatus, Reference, Refusal, authorize, diagnosis,
};

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn preview(&mut self, company: CompanyId, input: &OrgChanges) -> Result<Preview> {
        self.actor.check_reaches(company)?;
        input.check(&self.actor)?;
        self.compare(company, |writer| {
            input.changes.iter().try_for_each(|change| writer.change_org(company, change))
        })
    }

    pub fn preview_cancelling_goal(&mut self, id: GoalId) -> Result<Preview> {
        let (company, status) = (self.goal(id)?.company_id, Some(GoalStatus::Cancelled));
        self.compare(company, |writer| {
            writer.update_goal(id, GoalFields { status, ..GoalFields::default() }).map(drop)
        })
    }

    pub fn preview_cancelling_issue(&mut self, issue: &Reference<IssueId>) -> Result<Preview> {
        let (company, status) = (self.issue_record(issue)?.company_id, Some(IssueStatus::Cancelled));
        self.compare(company, |writer| {
            writer.update_issue(issue, IssueFields { status, ..IssueFields::default() }).map(drop)
        })
    }

    fn compare(
        &mut self,
        company: CompanyId,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Preview> {
        let turn = self.turn(company)?;
        authorize(&turn.actor, Action::PreviewOrgChange)?;
        let before = self.db.company_snapshot(turn.company, turn.now)?;
        change(self)?;
        let turn = self.turn(company)?;
        Ok(diagnosis::preview(before, self.db.company_snapshot(turn.company, turn.now)?))
    }

    fn change_org(&mut self, company: CompanyId, change: &OrgChange) -> Result<()> {
        let id = change.agent_id;
        self.db
            .agent_brief(id)?
            .filter(|agent| agent.company_id == company)
            .ok_or_else(|| Refusal::unknown("agentId", "agent"))?;
        match change.op {
            Operation::Move => self.update_agent(
                id,
                AgentFields { reports_to: Some(change.reports_to), ..AgentFields::default() },
            ),
            Operation::Pause => self.pause_agent(id),
            Operation::Terminate => {
                self.terminate_agent(id, &Succession { successor_id: change.successor_id })
            }
        }
        .map(drop)
    }
}
