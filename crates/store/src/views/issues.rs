use std::collections::HashMap;

use paperclip_core::control::view::{
    CommentCursor, HeartbeatContext, InboxItem, IssueRow, IssueView, RunView,
};
use paperclip_core::control::{
    Activity, Approval, Comment, CommentId, CompanyId, EarlierResult, Issue, IssueId, Reference, Run,
    Subject, issues,
};

use crate::{ActivityFilter, CommentFilter, IssueFilter, Page, Reader, Result};

impl Reader<'_> {
    pub(crate) fn issue_record(&mut self, issue: &Reference<IssueId>) -> Result<Issue> {
        self.visible(|db| match issue {
            Reference::Id(id) => db.issue(*id),
            Reference::Name(identifier) => db.issue_identified(identifier),
        })
    }

    pub(crate) fn issue_row(&mut self, issue: Issue) -> Result<IssueRow> {
        let lock = self.db.lock_on(&issue)?;
        Ok(IssueRow::new(issue, lock))
    }

    pub fn issue(&mut self, issue: &Reference<IssueId>) -> Result<IssueView> {
        let issue = self.issue_record(issue)?;
        let (above, goal, project, blocked_by, blocks, live_run) = self.db.at_once(|db| {
            Ok((
                issue.parent_id.map(|parent| db.issue_line(parent)).transpose()?.unwrap_or_default(),
                issue.goal_id.map(|goal| db.goal(goal)).transpose()?.flatten(),
                issue.project_id.map(|project| db.project(project)).transpose()?.flatten(),
                db.blockers(issue.id)?,
                db.dependents(issue.id)?,
                db.live_run_on(issue.id)?,
            ))
        })?;
        let lock = self.db.or_holder(live_run, &issue)?;
        Ok(IssueView {
            ancestors: issues::lineage(issue.parent_id, &above).into_iter().cloned().collect(),
            goal,
            project: project.map(|project| project.shown_to(&self.actor)),
            blocked_by,
            blocks,
            row: IssueRow::new(issue, lock),
        })
    }

    pub fn issues(&mut self, company: CompanyId, filter: &IssueFilter, page: Page) -> Result<Vec<IssueRow>> {
        self.visible_company(company)?;
        let issues = match filter.stalled {
            true => self
                .stalled_issues(company)
                .and_then(|ids| self.db.filtered(company, filter, Some(&ids), page))?,
            false => self.db.issues(company, filter, page)?,
        };
        let subjects: Vec<_> = issues.iter().map(|issue| Subject::Issue(issue.id)).collect();
        let mut live: HashMap<_, _> =
            self.db.live_runs_about(&subjects)?.into_iter().map(|run| (run.subject, run)).collect();
        let row = |issue: Issue| {
            let lock = self.db.or_holder(live.remove(&Subject::Issue(issue.id)), &issue)?;
            Ok(IssueRow::new(issue, lock))
        };
        issues.into_iter().map(row).collect()
    }

    /// The calling agent's tasks that are neither parked, under review nor closed; the most urgent first.
    pub fn inbox(&mut self, page: Page) -> Result<Vec<InboxItem>> {
        let caller = self.actor.require_agent()?;
        let statuses = InboxItem::STATUSES.to_vec();
        let filter = IssueFilter {
            statuses,
            assignee: Some(Some(caller.id)),
            urgent_first: true,
            ..IssueFilter::default()
        };
        let mut inbox = Vec::new();
        for row in self.issues(caller.company_id, &filter, page)? {
            let open = self.db.blockers(row.issue.id)?.into_iter().filter(|blocker| blocker.status.is_open());
            let ids: Vec<_> = open.map(|blocker| blocker.id).collect();
            inbox.push(InboxItem {
                issue: row.issue.brief(),
                active_run: row.active_run,
                dependency_ready: ids.is_empty(),
                unresolved_blocker_count: ids.len(),
                unresolved_blocker_issue_ids: ids,
            });
        }
        Ok(inbox)
    }

    pub fn heartbeat_context(&mut self, issue: &Reference<IssueId>) -> Result<HeartbeatContext> {
        let issue = self.issue(issue)?;
        let id = issue.row.issue.id;
        let latest = self.db.issue_comments(id, CommentFilter::default(), Page::first(1))?.pop();
        let comment_cursor = CommentCursor {
            total_comments: self.db.count_issue_comments(id)?,
            latest_comment_id: latest.as_ref().map(|comment| comment.id),
            latest_comment_at: latest.map(|comment| comment.created_at),
        };
        let waking = self
            .actor
            .run()
            .and_then(Run::wake_comment)
            .map(|comment| self.db.comment(comment))
            .transpose()?;
        let wake_comment = waking.flatten().filter(|comment| comment.issue_id == Some(id));
        Ok(HeartbeatContext {
            ancestors: issue.ancestors.clone(),
            goal: issue.goal.clone(),
            project: issue.project.clone(),
            issue,
            comment_cursor,
            wake_comment,
        })
    }

    pub(crate) fn comment(&mut self, id: CommentId) -> Result<Comment> {
        self.visible(|db| db.comment(id))
    }

    pub fn issue_comments(
        &mut self,
        issue: &Reference<IssueId>,
        filter: CommentFilter,
        page: Page,
    ) -> Result<Vec<Comment>> {
        if let Some(chat) = self.chat_as_task(issue)? {
            return self.chat_as_comments(&chat, filter, page);
        }
        let id = self.issue_record(issue)?.id;
        self.db.issue_comments(id, filter, page)
    }

    /// Newest first.
    pub fn earlier_results(&mut self, issue: &Reference<IssueId>, page: Page) -> Result<Vec<EarlierResult>> {
        let id = self.issue_record(issue)?.id;
        self.db.earlier_results(id, page)
    }

    pub fn issue_approvals(&mut self, issue: &Reference<IssueId>, page: Page) -> Result<Vec<Approval>> {
        let id = self.issue_record(issue)?.id;
        let approvals = self.db.approvals_linked_to(id, page)?;
        Ok(self.shown(approvals))
    }

    pub fn issue_activity(&mut self, issue: &Reference<IssueId>, page: Page) -> Result<Vec<Activity>> {
        let issue = self.issue_record(issue)?;
        self.db.activity(
            issue.company_id,
            ActivityFilter { entity: Some(issue.id.0), ..ActivityFilter::default() },
            page,
        )
    }

    pub fn issue_runs(&mut self, issue: &Reference<IssueId>, page: Page) -> Result<Vec<RunView>> {
        let id = self.issue_record(issue)?.id;
        let runs = self.db.runs_on(id, page)?;
        self.shown_runs(runs.into_iter().map(RunView::from).collect())
    }
}
