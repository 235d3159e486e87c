use paperclip_core::control::comments::{Mentionable, NewComment};
use paperclip_core::control::goals::Strategy;
use paperclip_core::control::issues::{
    CheckoutFields, EditFacts, EditNeeds, IssueFields, Placement, Waiters,
};
use paperclip_core::control::view::{EditedIssue, IssueRow, IssueView};
use paperclip_core::control::{
    Actor, Comment, CompanyId, Goal, GoalId, Issue, IssueId, Owner, Reference, Turn, comments, issues, work,
};
use serde_json::json;

use crate::engine::Db;
use crate::{Page, Result, Writer};

impl Writer<'_> {
    pub fn create_issue(&mut self, company: CompanyId, fields: IssueFields) -> Result<IssueRow> {
        let mut turn = self.turn(company)?;
        self.create_issue_in(&mut turn, fields)
    }

    pub fn create_child(&mut self, parent: &Reference<IssueId>, fields: IssueFields) -> Result<IssueRow> {
        let (mut turn, parent) = self.turn_on(|reader| reader.issue_record(parent))?;
        self.create_issue_in(&mut turn, fields.under(parent.id)?)
    }

    fn create_issue_in(&mut self, turn: &mut Turn, fields: IssueFields) -> Result<IssueRow> {
        let mut fields = self.concealed(fields)?;
        let files = fields.attachment_ids.take();
        let id = self.once(turn, |writer, turn| {
            let id = issues::create(turn, &writer.edit_facts(turn.company.id, None, &fields)?, fields)?.id;
            writer.move_attachments(turn, files, Owner::Issue(id), None).map(|()| id)
        })?;
        let issue = self.issue_record(&Reference::Id(id))?;
        Ok(IssueRow::new(issue, None))
    }

    pub fn update_issue(&mut self, issue: &Reference<IssueId>, fields: IssueFields) -> Result<EditedIssue> {
        let mut fields = self.concealed(fields)?;
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        // First, so that a review counts them.
        self.move_attachments(&mut turn, fields.attachment_ids.take(), Owner::Issue(issue.id), None)?;
        let (id, facts) = (issue.id, self.edit_facts(issue.company_id, Some(&issue), &fields)?);
        let edited = issues::update(&mut turn, &self.db.standing(issue)?, &facts, fields)?;
        self.db.apply(&mut turn)?;
        Ok(EditedIssue {
            view: self.issue(&Reference::Id(id))?,
            changes: edited.changes,
            comment: edited.comment,
        })
    }

    pub fn delete_issue(&mut self, issue: &Reference<IssueId>) -> Result<IssueRow> {
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        issues::delete(&mut turn, &issue, self.db.has_children(issue.id)?)?;
        self.db.apply(&mut turn)?;
        Ok(IssueRow::new(issue, None))
    }

    pub fn checkout(&mut self, issue: &Reference<IssueId>, input: &CheckoutFields) -> Result<IssueView> {
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        let (id, staff) = (issue.id, self.db.staff(issue.company_id, [Some(input.agent_id)])?);
        let policies = input.policies_needed(&issue).load(|()| self.db.policies(issue.company_id))?;
        issues::checkout(&mut turn, &self.db.standing(issue)?, &staff, &policies, input)?;
        self.db.apply(&mut turn)?;
        self.issue(&Reference::Id(id))
    }

    /// Back to `todo`, with no assignee.
    pub fn release(&mut self, issue: &Reference<IssueId>) -> Result<IssueView> {
        Ok(self.update_issue(issue, IssueFields::release())?.view)
    }

    pub fn land(&mut self, issue: &Reference<IssueId>) -> Result<IssueView> {
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        work::land(&mut turn, &issue, self.db.work_facts(&issue)?.as_ref())?;
        self.db.apply(&mut turn)?;
        self.issue(&Reference::Id(issue.id))
    }

    pub fn comment_on_issue(&mut self, issue: &Reference<IssueId>, input: NewComment) -> Result<Comment> {
        if let Some(chat) = self.chat_as_task(issue)? {
            return Ok(self
                .say(chat.company_id, &Reference::Id(chat.agent_id), input.try_into()?)?
                .into_comment(&chat));
        }
        let mut input = self.concealed(input)?;
        let (mut turn, mut issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        self.use_client_key(issue.id.0, input.client_request_id, || json!(input).to_string());
        let files = input.attachment_ids.take();
        let id = self.once(&mut turn, |writer, turn| {
            if let Some(reopen) = input.reopening(&turn.actor, &issue) {
                issue = writer.update_issue(&Reference::Id(issue.id), reopen)?.view.row.issue;
            }
            let mentionable = writer.mentionable(issue.company_id, &input.body)?;
            let id = comments::on_issue(turn, &issue, &mentionable, input)?.id;
            writer.move_attachments(turn, files, Owner::Issue(issue.id), Some(id)).map(|()| id)
        })?;
        self.comment(id)
    }

    fn mentionable(&mut self, company: CompanyId, text: &str) -> Result<Mentionable> {
        let keys: Vec<_> = comments::mention_candidates(text).into_iter().collect();
        Ok(self.db.agents_keyed(company, &keys)?.into_iter().collect())
    }

    /// `before` is None for a new task.
    fn edit_facts(
        &mut self,
        company: CompanyId,
        before: Option<&Issue>,
        fields: &IssueFields,
    ) -> Result<EditFacts> {
        self.edit_facts_for(&self.actor.clone(), company, before, fields)
    }

    pub(super) fn edit_facts_for(
        &mut self,
        actor: &Actor,
        company: CompanyId,
        before: Option<&Issue>,
        fields: &IssueFields,
    ) -> Result<EditFacts> {
        let needs = EditNeeds::of(actor, before, fields)?;
        let mentionable = self.mentionable(company, fields.comment.as_deref().unwrap_or_default())?;
        let db = &mut *self.db;
        let named_assignee = match fields.assignee_agent_id.as_ref().and_then(Option::as_ref) {
            Some(named) => db.resolve_agent(company, named)?,
            None => None,
        };
        Ok(EditFacts {
            staff: db.staff(company, [named_assignee, before.and_then(|issue| issue.assignee_agent_id)])?,
            named_assignee,
            placement: db.placement(company, &needs)?,
            mentionable,
            created_by_run: needs.created_by_run.load(|run| db.count_issues_created_by(run))?,
            child_closed_at: needs.child_closed_at.load(|issue| db.last_child_change(issue))?,
            last_comment: needs.last_comment.load(|(issue, agent)| db.last_comment_by(issue, agent))?,
            policies: needs.policies.load(|()| db.policies(company))?,
            cost: needs.cost.load(|issue| db.cost_of_tree(issue))?,
            delivered: needs
                .delivered
                .load(|issue| db.deliverables(company, &[Owner::Issue(issue).into()], Page::ALL))?,
            last_review: needs.last_review.load(|issue| db.last_review(issue))?,
            work: needs.work.load(|issue| db.work_facts_of(issue))?,
        })
    }
}

impl Db {
    fn placement(&mut self, company: CompanyId, needs: &EditNeeds) -> Result<Placement> {
        let goal = needs.goal.load(|named| self.goal_with_strategy(company, named))?;
        Ok(Placement {
            ancestors: needs.ancestors.load(|parent| self.issue_line(parent))?,
            height: needs.height.load(|issue| self.height(issue))?,
            projects: needs.projects(&goal)?.load(|()| self.projects(company))?,
            goal,
            blockers: self.issue_briefs(&needs.blockers)?,
            waiters: needs.waiters.load(|awaited| self.waiters_for(awaited))?,
        })
    }

    fn goal_with_strategy(
        &mut self,
        company: CompanyId,
        named: Option<GoalId>,
    ) -> Result<Option<(Goal, Strategy)>> {
        let Some(goal) = self.goal_or_default(company, named)? else { return Ok(None) };
        let strategy = self.strategy(goal.id)?;
        Ok(Some((goal, strategy)))
    }

    fn height(&mut self, issue: IssueId) -> Result<usize> {
        let descendants: Vec<_> = self.descendants(issue)?.iter().map(Issue::brief).collect();
        Ok(issues::height(&descendants))
    }

    fn waiters_for(&mut self, awaited: [Option<IssueId>; 2]) -> Result<Waiters> {
        let mut waiters = Waiters::default();
        for id in awaited.into_iter().flatten() {
            waiters.tasks.extend(self.waiters(id)?);
            waiters.blocked_by.extend(self.blocks_among_waiters(id)?);
        }
        Ok(waiters)
    }
}
