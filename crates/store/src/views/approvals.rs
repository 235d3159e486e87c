use paperclip_core::control::view::{IssueRow, censor};
use paperclip_core::control::{Approval, ApprovalId, ApprovalRevision, ApprovalStatus, Comment, CompanyId};

use crate::{Page, Reader, Result};

impl Reader<'_> {
    pub(crate) fn approval_record(&mut self, id: ApprovalId) -> Result<Approval> {
        self.visible(|db| db.approval(id))
    }

    pub(crate) fn shown(&self, approvals: Vec<Approval>) -> Vec<Approval> {
        approvals.into_iter().map(|approval| approval.shown_to(&self.actor)).collect()
    }

    pub fn approval(&mut self, id: ApprovalId) -> Result<Approval> {
        Ok(self.approval_record(id)?.shown_to(&self.actor))
    }

    pub fn approvals(
        &mut self,
        company: CompanyId,
        status: Option<ApprovalStatus>,
        page: Page,
    ) -> Result<Vec<Approval>> {
        self.visible_company(company)?;
        let approvals = self.db.approvals(company, status, page)?;
        Ok(self.shown(approvals))
    }

    /// Every round, oldest first; the last is the current one.
    pub fn approval_revisions(&mut self, id: ApprovalId, page: Page) -> Result<Vec<ApprovalRevision>> {
        let approval = self.approval_record(id)?;
        let mut rounds = self.db.earlier_rounds(id, page)?;
        if (page.offset + 1..=page.offset + page.limit).contains(&approval.revision.into()) {
            rounds.push(approval.current_round());
        }
        rounds.iter_mut().for_each(|round| censor(&self.actor, &approval, &mut round.payload));
        Ok(rounds)
    }

    pub fn approval_comments(&mut self, id: ApprovalId, page: Page) -> Result<Vec<Comment>> {
        self.approval_record(id)?;
        self.db.approval_comments(id, page)
    }

    pub fn approval_issues(&mut self, id: ApprovalId) -> Result<Vec<IssueRow>> {
        self.approval_record(id)?;
        self.db.linked_issues(id)?.into_iter().map(|issue| self.issue_row(issue)).collect()
    }
}
