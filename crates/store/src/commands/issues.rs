use paperclip_core::control::comments::{Mentionable, NewComment};
use paperclip_core::control::issues::{Checkout, EditFacts, IssueFields, Placement};
use paperclip_core::control::view::{EditedIssue, IssueRow, IssueView};
use paperclip_core::control::*;

use crate::{Result, Writer};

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
        let id = self.once(turn, |writer, turn| {
            Ok(issues::create(turn, &writer.edit_facts(turn.company.id, None, &fields)?, fields)?.id)
        })?;
        let issue = self.issue_record(&Reference::Id(id))?;
        Ok(IssueRow::new(issue, None))
    }

    pub fn update_issue(&mut self, issue: &Reference<IssueId>, fields: IssueFields) -> Result<EditedIssue> {
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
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

    pub fn checkout(&mut self, issue: &Reference<IssueId>, input: &Checkout) -> Result<IssueView> {
        let (mut turn, issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        let (id, staff) = (issue.id, self.db.staff(issue.company_id, [Some(input.agent_id)])?);
        let policies = self.db.start_policies(&issue)?;
        issues::checkout(&mut turn, &self.db.standing(issue)?, &staff, &policies, input)?;
        self.db.apply(&mut turn)?;
        self.issue(&Reference::Id(id))
    }

    /// Back to `todo`, with no assignee.
    pub fn release(&mut self, issue: &Reference<IssueId>) -> Result<IssueView> {
        Ok(self.update_issue(issue, IssueFields::release())?.view)
    }

    pub fn comment_on_issue(&mut self, issue: &Reference<IssueId>, input: NewComment) -> Result<Comment> {
        let (mut turn, mut issue) = self.turn_on(|reader| reader.issue_record(issue))?;
        let id = self.once(&mut turn, |writer, turn| {
            if let Some(reopen) = input.reopening(&issue) {
                issue = writer.update_issue(&Reference::Id(issue.id), reopen)?.view.row.issue;
            }
            let mentionable = writer.mentionable(issue.company_id, &input.body)?;
            Ok(comments::on_issue(turn, &issue, &mentionable, input.body)?.id)
        })?;
        self.comment(id)
    }

    fn mentionable(&mut self, company: CompanyId, text: &str) -> Result<Mentionable> {
        let keys: Vec<_> = comments::mention_candidates(text).into_iter().collect();
        Ok(self.db.agents_keyed(company, &keys)?.into_iter().collect())
    }

    /// Loads only what these fields can make the core ask about. `before` is None for a new task.
    fn edit_facts(
        &mut self,
        company: CompanyId,
        before: Option<&Issue>,
        fields: &IssueFields,
    ) -> Result<EditFacts> {
        let (agent, run) = (self.actor.agent(), self.actor.run_id());
        let named_assignee = match fields.assignee_agent_id.as_ref().and_then(Option::as_ref) {
            Some(named) => self.db.resolve_agent(company, named)?,
            None => None,
        };
        let mut facts = EditFacts {
            staff: self
                .db
                .staff(company, [named_assignee, before.and_then(|issue| issue.assignee_agent_id)])?,
            named_assignee,
            placement: self.placement(company, before, fields)?,
            mentionable: self.mentionable(company, fields.comment.as_deref().unwrap_or_default())?,
            ..EditFacts::default()
        };
        if agent.is_some() && fields.status == Some(IssueStatus::Done) {
            facts.policies = self.db.policies(company)?;
            if let Some(issue) = before {
                facts.last_review = self.db.last_review(issue.id)?;
                facts.cost = self.db.cost_of_tree(issue.id)?;
            }
        }
        match (before, agent) {
            (None, _) => {
                facts.created_by_run =
                    run.map(|run| self.db.count_issues_created_by(run)).transpose()?.unwrap_or(0)
            }
            (Some(issue), Some(agent)) => {
                if fields.comment.is_none()
                    && matches!(fields.status, Some(IssueStatus::Done | IssueStatus::Blocked))
                {
                    facts.last_comment = self.db.last_comment_by(issue.id, agent)?;
                }
                if fields.status == Some(IssueStatus::Blocked) {
                    facts.child_closed_at = self.db.last_child_change(issue.id)?;
                }
            }
            (Some(_), None) => {}
        }
        Ok(facts)
    }

    fn placement(
        &mut self,
        company: CompanyId,
        before: Option<&Issue>,
        fields: &IssueFields,
    ) -> Result<Placement> {
        let mut placement = Placement::default();
        let parent = fields.parent_id.unwrap_or(before.and_then(|issue| issue.parent_id));
        let moved = before.filter(|issue| issue.parent_id != parent);
        let placed = before.is_none() || moved.is_some() || fields.goal_id.is_some();
        if let Some(parent) =
            parent.filter(|_| placed || fields.assignee_agent_id.is_some() || fields.reopen.is_some())
        {
            placement.ancestors = self.db.issue_line(parent)?;
        }
        let named_goal = fields.goal_id.flatten();
        if placed
            && (named_goal.is_some() || parent.is_none())
            && let Some(goal) = self.db.goal_or_default(company, named_goal)?
        {
            let strategy = self.db.strategy(goal.id)?;
            placement.goal = Some((goal, strategy));
        }
        if fields.project_id.is_some() || (before.is_none() && placement.goal.is_some()) {
            placement.projects = self.db.projects(company)?;
        }
        if let Some(issue) = moved {
            placement.height =
                issues::height(&self.db.descendants(issue.id)?.iter().map(Issue::brief).collect::<Vec<_>>());
        }
        let blockers = fields.blockers()?.unwrap_or_default();
        placement.blockers = self.db.issue_briefs(&blockers)?;
        if moved.is_some() || !blockers.is_empty() {
            for id in [before.map(|issue| issue.id), parent].into_iter().flatten() {
                placement.waiters.extend(self.db.waiters(id)?);
                placement.blocked_by.extend(self.db.blocks_among_waiters(id)?);
            }
        }
        Ok(placement)
    }
}
