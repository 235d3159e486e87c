use diesel::expression::SqlLiteral;

use super::agents::REPORTS;
use super::goals::GOAL_PARENTS;
use super::prelude::*;

/// A request that held a task back is over once it is sent back.
fn undecided() -> SqlLiteral<Bool> {
    sql("approvals.status IN ('pending', 'revision_requested') \
         AND (approvals.status = 'pending' OR approvals.issue_id IS NULL)")
}

impl Db {
    pub(crate) fn latest_strategy(&mut self, goal: GoalId) -> Result<Option<Approval>> {
        let proposed =
            approvals::goal_id.eq(goal.raw()).and(approvals::kind.eq(ApprovalType::Strategy.raw()));
        self.first(approvals::table.filter(proposed).select(Approval::COLUMNS).order(approvals::id.desc()))
    }

    pub(crate) fn approval(&mut self, id: ApprovalId) -> Result<Option<Approval>> {
        self.first(approvals::table.find(id.raw()).select(Approval::COLUMNS))
    }

    /// Oldest first.
    pub(crate) fn approvals(
        &mut self,
        company: CompanyId,
        status: Option<ApprovalStatus>,
        page: Page,
    ) -> Result<Vec<Approval>> {
        let all = approvals::table.filter(approvals::company_id.eq(company.raw())).select(Approval::COLUMNS);
        let all = all.order(approvals::id).limit(page.limit).offset(page.offset);
        match status {
            Some(status) => self.all(all.filter(approvals::status.eq(status.raw()))),
            None => self.all(all),
        }
    }

    pub(crate) fn count_pending_approvals(&mut self, company: CompanyId) -> Result<u32> {
        let pending =
            approvals::company_id.eq(company.raw()).and(approvals::status.eq(ApprovalStatus::Pending.raw()));
        self.count(approvals::table.filter(pending).count())
    }

    pub(crate) fn undecided_approvals(
        &mut self,
        company: CompanyId,
        scope: ApprovalScope,
    ) -> Result<Vec<Approval>> {
        let open = approvals::table.filter(undecided()).select(Approval::COLUMNS);
        let mut found: Vec<Approval> = match scope {
            ApprovalScope::RequestedBy(agent) => {
                self.all(open.filter(approvals::requesting_agent_id.eq(agent.raw())))
            }
            ApprovalScope::RequestedInTeam(top) => {
                self.all(open.filter(reached("approvals.requesting_agent_id", top.raw(), REPORTS)))
            }
            ApprovalScope::ReviewedBy(agent) => {
                self.all(open.filter(approvals::reviewer_agent_id.eq(agent.raw())))
            }
            ApprovalScope::Hiring(agent) => self.all(open.filter(approvals::hired_agent_id.eq(agent.raw()))),
            ApprovalScope::Governing(issue) => self.all(open.filter(approvals::issue_id.eq(issue.raw()))),
            ApprovalScope::LinkedTo(issue) => {
                let linked = issue_approvals::table.filter(issue_approvals::issue_id.eq(issue.raw()));
                self.all(open.filter(approvals::id.eq_any(linked.select(issue_approvals::approval_id))))
            }
            ApprovalScope::StrategyOf(goal) => self.all(open.filter(
                approvals::goal_id.eq(goal.raw()).and(approvals::kind.eq(ApprovalType::Strategy.raw())),
            )),
            ApprovalScope::Serving(goal) => self.all(open.filter(approvals::goal_id.eq(goal.raw()))),
            ApprovalScope::QuestionsAbout(subject) => {
                self.all(open.filter(approvals::asked_about.eq(subject.raw())))
            }
            ApprovalScope::Only(id) => self.all(open.filter(approvals::id.eq(id.raw()))),
            ApprovalScope::All => self.all(open.filter(approvals::company_id.eq(company.raw()))),
            ApprovalScope::RunLimits => self.all(
                open.filter(approvals::company_id.eq(company.raw()).and(approvals::origin_id.is_not_null())),
            ),
        }?;
        found.sort_by_key(|approval| approval.id);
        Ok(found)
    }

    pub(crate) fn approvals_linked_to(&mut self, issue: IssueId, page: Page) -> Result<Vec<Approval>> {
        let linked = issue_approvals::table
            .inner_join(approvals::table.on(approvals::id.eq(issue_approvals::approval_id)));
        let linked = linked.filter(issue_approvals::issue_id.eq(issue.raw())).select(Approval::COLUMNS);
        self.all(linked.order(issue_approvals::approval_id).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn hire_request(&mut self, agent: AgentId) -> Result<Option<Approval>> {
        self.first(
            approvals::table.filter(approvals::hired_agent_id.eq(agent.raw())).select(Approval::COLUMNS),
        )
    }

    pub(crate) fn last_escalation(&mut self, issue: IssueId) -> Result<Option<Approval>> {
        let escalations =
            approvals::issue_id.eq(issue.raw()).and(approvals::kind.eq(ApprovalType::Escalation.raw()));
        self.first(approvals::table.filter(escalations).select(Approval::COLUMNS).order(approvals::id.desc()))
    }

    pub(crate) fn last_review(&mut self, issue: IssueId) -> Result<Option<Approval>> {
        let reviews =
            approvals::issue_id.eq(issue.raw()).and(approvals::trigger.eq(Trigger::IssueResolved.raw()));
        self.first(approvals::table.filter(reviews).select(Approval::COLUMNS).order(approvals::id.desc()))
    }

    /// Each of these tasks with an undecided request that it is linked to.
    pub(crate) fn undecided_for(&mut self, issues: &[IssueId]) -> Result<Vec<(IssueId, Approval)>> {
        let linked = issue_approvals::table
            .inner_join(approvals::table.on(approvals::id.eq(issue_approvals::approval_id)));
        let linked = linked.select((issue_approvals::issue_id, Approval::COLUMNS));
        in_batches(issues, |ids| {
            self.all_uncached(linked.filter(issue_approvals::issue_id.eq_any(ids).and(undecided())))
        })
    }

    /// Each task with an undecided request that it is linked to.
    pub(crate) fn undecided_links(&mut self, company: CompanyId) -> Result<Vec<(IssueId, ApprovalId)>> {
        let linked = approvals::table
            .inner_join(issue_approvals::table.on(issue_approvals::approval_id.eq(approvals::id)));
        self.all(
            linked
                .filter(approvals::company_id.eq(company.raw()).and(undecided()))
                .select(issue_approvals::all_columns),
        )
    }

    /// Of the strategies for a goal and for the goals above it.
    pub(crate) fn strategy_statuses(&mut self, goal: GoalId) -> Result<Vec<ApprovalStatus>> {
        let strategies = reached("approvals.goal_id", goal.raw(), GOAL_PARENTS)
            .and(approvals::kind.eq(ApprovalType::Strategy.raw()));
        self.all(
            approvals::table
                .filter(strategies.and(approvals::goal_id.is_not_null()))
                .select(approvals::status),
        )
    }

    pub(crate) fn has_open_request_under(&mut self, goal: GoalId) -> Result<bool> {
        let open = approvals::table.filter(approvals::goal_id.eq(goal.raw()).and(undecided()));
        Ok(self.first::<ApprovalId, _>(open.select(approvals::id))?.is_some())
    }

    /// Oldest first.
    pub(crate) fn questions_about(&mut self, subject: Subject) -> Result<Vec<Approval>> {
        self.all(
            approvals::table
                .filter(approvals::asked_about.eq(subject.raw()))
                .select(Approval::COLUMNS)
                .order(approvals::id),
        )
    }

    pub(crate) fn questions_about_any(&mut self, subjects: &[Subject]) -> Result<Vec<Approval>> {
        in_batches(subjects, |subjects| {
            self.all_uncached(
                approvals::table.filter(approvals::asked_about.eq_any(subjects)).select(Approval::COLUMNS),
            )
        })
    }

    pub(crate) fn has_open_question(&mut self, subject: Subject) -> Result<bool> {
        let open = approvals::table.filter(approvals::asked_about.eq(subject.raw()).and(undecided()));
        Ok(self.first::<ApprovalId, _>(open.select(approvals::id))?.is_some())
    }

    /// The questions whose defaults apply first, with the time.
    pub(crate) fn next_defaults(&mut self) -> Result<Vec<(ApprovalId, Timestamp)>> {
        let timed = approvals::table.filter(approvals::default_at.is_not_null());
        self.all(
            timed
                .select((approvals::id, approvals::default_at.assume_not_null()))
                .order(approvals::default_at)
                .limit(100),
        )
    }

    /// The reviews whose time runs out first, with the time.
    pub(crate) fn next_review_deadlines(&mut self) -> Result<Vec<(ApprovalId, Timestamp)>> {
        let timed = approvals::table.filter(approvals::review_due_at.is_not_null());
        self.all(
            timed
                .select((approvals::id, approvals::review_due_at.assume_not_null()))
                .order(approvals::review_due_at)
                .limit(100),
        )
    }

    pub(crate) fn earlier_rounds(
        &mut self,
        approval: ApprovalId,
        page: Page,
    ) -> Result<Vec<ApprovalRevision>> {
        let rounds = approval_revisions::table.filter(approval_revisions::approval_id.eq(approval.raw()));
        self.all(
            rounds
                .select(ApprovalRevision::COLUMNS)
                .order(approval_revisions::revision)
                .limit(page.limit)
                .offset(page.offset),
        )
    }

    pub(crate) fn linked_issues(&mut self, approval: ApprovalId) -> Result<Vec<Issue>> {
        let linked =
            issue_approvals::table.inner_join(issues::table.on(issues::id.eq(issue_approvals::issue_id)));
        self.all(
            linked
                .filter(issue_approvals::approval_id.eq(approval.raw()))
                .select(Issue::COLUMNS)
                .order(issues::id),
        )
    }

    pub(crate) fn link_issues(&mut self, approval: ApprovalId, issues: &[IssueId]) -> Result<()> {
        issues.iter().try_for_each(|issue| {
            let row =
                (issue_approvals::issue_id.eq(issue.raw()), issue_approvals::approval_id.eq(approval.raw()));
            self.execute(insert_into(issue_approvals::table).values(row))
        })
    }
}
