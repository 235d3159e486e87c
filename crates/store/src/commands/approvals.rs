use paperclip_core::control::agents::{AgentFields, HireFacts};
use paperclip_core::control::approvals::{
    Case, Decision, EscalationInput, Links, NewApproval, RequestFacts, Resubmission, hire_in, hires_in,
};
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::{
    AgentId, Approval, ApprovalId, Comment, CompanyId, IssueId, Reference, Turn, Verdict, approvals, comments,
};
use serde_json::json;

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn create_approval(&mut self, company: CompanyId, input: NewApproval) -> Result<Approval> {
        let input = self.concealed(input)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let requester = input.requester(&turn.actor);
            let goal = input.goal_needed()?.load(|named| writer.db.goal_or_default(company, named))?;
            let issues = input.issue_ids.clone().unwrap_or_default();
            let hire = writer.hire_facts(
                company,
                requester,
                &hire_in(&input.checked_kind()?, &input.payload)?,
                issues,
            )?;
            let strategy_hires = writer.facts_of_each(
                company,
                requester,
                &hires_in(&input.checked_kind()?, &input.payload)?,
            )?;
            Ok(approvals::create(
                turn,
                &RequestFacts {
                    chain: writer.db.chain(company, requester)?,
                    goal,
                    hire,
                    strategy_hires,
                    policies: writer.db.policies(company)?,
                },
                input,
            )?)
        })?;
        self.approval(id)
    }

    pub fn decide(&mut self, id: ApprovalId, verdict: Verdict, decision: Decision) -> Result<Approval> {
        let decision = self.concealed(decision)?;
        self.change_approval(id, |_, turn, case| Ok(approvals::decide(turn, case, verdict, decision)?))
    }

    pub fn pass_up(&mut self, id: ApprovalId, note: Decision) -> Result<Approval> {
        let note = self.concealed(note)?;
        self.change_approval(id, |_, turn, case| Ok(approvals::pass_up(turn, case, note)?))
    }

    pub fn resubmit(&mut self, id: ApprovalId, input: Resubmission) -> Result<Approval> {
        let input = self.concealed(input)?;
        self.change_approval(id, |writer, turn, case| {
            let approval = &case.approval;
            let (company, requester) = (approval.company_id, approval.requesting_agent_id);
            let payload = input.payload.as_ref().unwrap_or(&approval.payload);
            let hire =
                writer.hire_facts(company, requester, &hire_in(&approval.kind, payload)?, Vec::new())?;
            let strategy_hires =
                writer.facts_of_each(company, requester, &hires_in(&approval.kind, payload)?)?;
            Ok(approvals::resubmit(turn, case, &hire, &strategy_hires, &writer.db.policies(company)?, input)?)
        })
    }

    pub fn comment_on_approval(&mut self, id: ApprovalId, input: NewComment) -> Result<Comment> {
        let input = self.concealed(input)?;
        let (mut turn, _) = self.turn_on(|reader| reader.approval_record(id))?;
        self.use_client_key(id.0, input.client_request_id, || json!(input).to_string());
        let comment = self.once(&mut turn, |_, turn| Ok(comments::on_approval(turn, id, input)?.id))?;
        self.comment(comment)
    }

    pub fn escalate_issue(&mut self, issue: &Reference<IssueId>, input: EscalationInput) -> Result<Approval> {
        let input = self.concealed(input)?;
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        let id = self.once(&mut turn, |writer, turn| {
            let (chain, last) = (
                writer.db.chain(issue.company_id, issue.assignee_agent_id)?,
                writer.db.last_escalation(issue.id)?,
            );
            Ok(approvals::escalate_on_request(
                turn,
                &writer.db.standing(issue)?,
                &chain,
                last.as_ref(),
                input,
            )?)
        })?;
        self.approval(id)
    }

    fn facts_of_each(
        &mut self,
        company: CompanyId,
        requester: Option<AgentId>,
        hires: &[AgentFields],
    ) -> Result<Vec<HireFacts>> {
        hires.iter().map(|fields| self.hire_facts(company, requester, fields, Vec::new())).collect()
    }

    pub(super) fn change_approval(
        &mut self,
        id: ApprovalId,
        decide: impl FnOnce(&mut Self, &mut Turn, Case) -> Result<()>,
    ) -> Result<Approval> {
        let (mut turn, approval) = self.turn_on(|reader| reader.approval_record(id))?;
        let case = self.db.case(approval)?;
        decide(self, &mut turn, case)?;
        self.db.apply(&mut turn)?;
        self.approval(id)
    }

    pub(super) fn links(&mut self, named: Vec<IssueId>) -> Result<Links> {
        let wanted = Links::wanted(&self.actor, named)?;
        Ok(Links { found: self.db.issue_briefs(&wanted.ids())?, ..wanted })
    }
}
