use paperclip_core::control::approvals::EscalationPath;
use paperclip_core::control::diagnosis::{Finding, Why};
use paperclip_core::control::{AgentId, ApprovalType, Cents, CompanyId, IssueId, Reference, diagnosis};

use crate::{Page, Reader, Result};

impl Reader<'_> {
    pub fn why(&mut self, issue: &Reference<IssueId>) -> Result<Why> {
        let (issue, now) = (self.issue_record(issue)?, self.now());
        let company = self.visible_company(issue.company_id)?;
        Ok(diagnosis::why(&self.db.issue_snapshot(company, issue.id, now)?, &issue))
    }

    pub fn diagnosis(&mut self, company: CompanyId, page: Page) -> Result<Vec<Finding>> {
        let (company, now) = (self.visible_company(company)?, self.now());
        Ok(page.of(diagnosis::diagnose(&self.db.company_snapshot(company, now)?)))
    }

    pub fn stalled_issues(&mut self, company: CompanyId) -> Result<Vec<IssueId>> {
        let (company, now) = (self.visible_company(company)?, self.now());
        Ok(diagnosis::stalled_issues(&self.db.company_snapshot(company, now)?))
    }

    pub fn escalation_path(
        &mut self,
        agent: AgentId,
        kind: &ApprovalType,
        amount: Cents,
    ) -> Result<EscalationPath> {
        let company = self.agent_record(agent)?.company_id;
        Ok(self.db.chain(company, Some(agent))?.path(agent, kind, amount, &self.db.policies(company)?))
    }
}
