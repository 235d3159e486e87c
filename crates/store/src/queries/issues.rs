use diesel::expression::SqlLiteral;

use super::prelude::*;

const PARENTS: &str = "SELECT i.parent_id FROM walk JOIN issues i ON i.id = walk.id";
pub(super) const CHILDREN: &str = "SELECT i.id FROM walk LEFT JOIN issues i ON i.parent_id = walk.id";

/// A task's parent and the tasks that it blocks. PostgreSQL allows one mention of `walk`, so each task is
/// taken twice, once for each kind.
const WAITERS: &str = "SELECT CASE kind.n WHEN 0 THEN i.parent_id ELSE b.issue_id END \
    FROM walk CROSS JOIN (SELECT 0 AS n UNION ALL SELECT 1) kind \
    LEFT JOIN issues i ON kind.n = 0 AND i.id = walk.id \
    LEFT JOIN issue_blockers b ON kind.n = 1 AND b.blocker_id = walk.id";

pub(super) fn status_in(statuses: impl IntoIterator<Item = IssueStatus>) -> SqlLiteral<Bool> {
    let words: Vec<_> = statuses.into_iter().map(IssueStatus::as_str).collect();
    sql(&format!("issues.status IN ('{}')", words.join("', '")))
}

pub(super) fn open() -> SqlLiteral<Bool> {
    status_in(IssueStatus::OPEN.iter().copied())
}

fn active() -> SqlLiteral<Bool> {
    status_in(IssueStatus::OPEN.iter().copied().filter(|status| status.is_active()))
}

impl Db {
    pub(crate) fn issue(&mut self, id: IssueId) -> Result<Option<Issue>> {
        self.first(issues::table.find(id.raw()).select(Issue::COLUMNS))
    }

    pub(crate) fn issue_identified(&mut self, identifier: &str) -> Result<Option<Issue>> {
        self.first(
            issues::table
                .filter(issues::identifier.eq(identifier.to_ascii_uppercase()))
                .select(Issue::COLUMNS),
        )
    }

    pub(crate) fn issues_by_id(&mut self, ids: &[IssueId]) -> Result<Vec<Issue>> {
        in_batches(ids, |ids| {
            self.all_uncached(
                issues::table.filter(issues::id.eq_any(ids)).select(Issue::COLUMNS).order(issues::id),
            )
        })
    }

    pub(crate) fn issue_briefs(&mut self, ids: &[IssueId]) -> Result<Vec<IssueBrief>> {
        in_batches(ids, |ids| {
            self.all_uncached(issues::table.filter(issues::id.eq_any(ids)).select(IssueBrief::COLUMNS))
        })
    }

    pub(crate) fn open_issue_states(&mut self, company: CompanyId) -> Result<Vec<IssueState>> {
        self.all(
            issues::table
                .filter(issues::company_id.eq(company.raw()).and(open()))
                .select(IssueState::COLUMNS),
        )
    }

    pub(crate) fn issue_states_of(&mut self, ids: &[IssueId]) -> Result<Vec<IssueState>> {
        in_batches(ids, |ids| {
            self.all_uncached(
                issues::table.filter(issues::id.eq_any(ids).and(open())).select(IssueState::COLUMNS),
            )
        })
    }

    pub(crate) fn open_child_states(&mut self, parents: &[IssueId]) -> Result<Vec<IssueState>> {
        in_batches(parents, |ids| {
            self.all_uncached(
                issues::table.filter(issues::parent_id.eq_any(ids).and(open())).select(IssueState::COLUMNS),
            )
        })
    }

    /// Each `(blocked, blocker)` of these tasks.
    pub(crate) fn blocks_on(&mut self, ids: &[IssueId]) -> Result<Vec<(IssueId, IssueId)>> {
        in_batches(ids, |ids| {
            self.all_uncached(issue_blockers::table.filter(issue_blockers::issue_id.eq_any(ids)))
        })
    }

    /// Each `(blocked, blocker)` of a company's open tasks.
    pub(crate) fn blocks_on_open_issues(&mut self, company: CompanyId) -> Result<Vec<(IssueId, IssueId)>> {
        let blocked =
            issues::table.inner_join(issue_blockers::table.on(issue_blockers::issue_id.eq(issues::id)));
        self.all(
            blocked
                .filter(issues::company_id.eq(company.raw()).and(open()))
                .select(issue_blockers::all_columns),
        )
    }

    /// A task and everything beneath it.
    pub(crate) fn tree(&mut self, id: IssueId) -> Result<Vec<IssueId>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), CHILDREN)).select(issues::id))
    }

    pub(crate) fn issue_counts(&mut self, company: CompanyId) -> Result<Vec<(IssueStatus, u32)>> {
        let issues = issues::table.filter(issues::company_id.eq(company.raw()));
        self.all(issues.group_by(issues::status).select((issues::status, count_star())))
    }

    /// A task and those above it, in no order.
    pub(crate) fn issue_line(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), PARENTS)).select(IssueBrief::COLUMNS))
    }

    pub(crate) fn descendants(&mut self, id: IssueId) -> Result<Vec<Issue>> {
        let beneath = reached("issues.id", id.raw(), CHILDREN).and(issues::id.ne(id.raw()));
        self.all(issues::table.filter(beneath).select(Issue::COLUMNS).order(issues::id))
    }

    pub(crate) fn descendant_ids(&mut self, id: IssueId) -> Result<Vec<IssueId>> {
        let beneath = reached("issues.id", id.raw(), CHILDREN).and(issues::id.ne(id.raw()));
        self.all(issues::table.filter(beneath).select(issues::id))
    }

    pub(crate) fn open_descendant_ids(&mut self, id: IssueId) -> Result<Vec<IssueId>> {
        let beneath = reached("issues.id", id.raw(), CHILDREN).and(issues::id.ne(id.raw()));
        self.all(issues::table.filter(beneath.and(open())).select(issues::id))
    }

    /// A task and everything that waits for it, however indirectly.
    pub(crate) fn waiters(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        self.all(issues::table.filter(reached("issues.id", id.raw(), WAITERS)).select(IssueBrief::COLUMNS))
    }

    /// Each `(blocked, blocker)` among a task's [`Self::waiters`].
    pub(crate) fn blocks_among_waiters(&mut self, id: IssueId) -> Result<Vec<(IssueId, IssueId)>> {
        self.all(issue_blockers::table.filter(reached("issue_blockers.blocker_id", id.raw(), WAITERS)))
    }

    pub(crate) fn blockers(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        let blockers =
            issue_blockers::table.inner_join(issues::table.on(issues::id.eq(issue_blockers::blocker_id)));
        self.all(
            blockers
                .filter(issue_blockers::issue_id.eq(id.raw()))
                .select(IssueBrief::COLUMNS)
                .order(issue_blockers::blocker_id),
        )
    }

    pub(crate) fn dependents(&mut self, id: IssueId) -> Result<Vec<IssueBrief>> {
        let blocked =
            issue_blockers::table.inner_join(issues::table.on(issues::id.eq(issue_blockers::issue_id)));
        self.all(blocked.filter(issue_blockers::blocker_id.eq(id.raw())).select(IssueBrief::COLUMNS))
    }

    pub(crate) fn set_blockers(&mut self, id: IssueId, blockers: &[IssueId]) -> Result<()> {
        self.execute(delete(issue_blockers::table.filter(issue_blockers::issue_id.eq(id.raw()))))?;
        blockers.iter().try_for_each(|blocker| {
            let row = (issue_blockers::issue_id.eq(id.raw()), issue_blockers::blocker_id.eq(blocker.raw()));
            self.execute(insert_into(issue_blockers::table).values(row))
        })
    }

    pub(crate) fn has_children(&mut self, id: IssueId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(issues::table.filter(issues::parent_id.eq(id.raw())).select(issues::id))?
            .is_some())
    }

    pub(crate) fn has_open_children(&mut self, id: IssueId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(
                issues::table.filter(issues::parent_id.eq(id.raw()).and(open())).select(issues::id),
            )?
            .is_some())
    }

    pub(crate) fn has_open_issues_under(&mut self, goal: GoalId) -> Result<bool> {
        Ok(self
            .first::<IssueId, _>(
                issues::table
                    .filter(
                        issues::goal_id
                            .eq(goal.raw())
                            .and(open())
                            .and(sql::<Bool>("issues.routine_id IS NULL")),
                    )
                    .select(issues::id),
            )?
            .is_some())
    }

    pub(crate) fn has_resolved_issues_under(&mut self, goal: GoalId) -> Result<bool> {
        let resolved = issues::goal_id.eq(goal.raw()).and(status_in(IssueStatus::RESOLVED.iter().copied()));
        Ok(self.first::<IssueId, _>(issues::table.filter(resolved).select(issues::id))?.is_some())
    }

    pub(crate) fn last_child_change(&mut self, id: IssueId) -> Result<Option<Timestamp>> {
        self.first(
            issues::table
                .filter(issues::parent_id.eq(id.raw()))
                .select(issues::updated_at)
                .order(issues::updated_at.desc()),
        )
    }

    pub(crate) fn open_issue_ids_of(&mut self, agent: AgentId) -> Result<Vec<IssueId>> {
        self.all(
            issues::table.filter(issues::assignee_agent_id.eq(agent.raw()).and(open())).select(issues::id),
        )
    }

    /// The open ones that nobody has taken since.
    pub(crate) fn issue_ids_left_by(&mut self, agent: AgentId) -> Result<Vec<IssueId>> {
        let left = issues::left_by.eq(agent.raw()).and(issues::assignee_agent_id.is_null());
        self.all(issues::table.filter(left.and(open())).select(issues::id))
    }

    pub(crate) fn open_issue_ids_under(&mut self, goal: GoalId) -> Result<Vec<IssueId>> {
        self.all(issues::table.filter(issues::goal_id.eq(goal.raw()).and(open())).select(issues::id))
    }

    /// Newest first.
    pub(crate) fn earlier_results(&mut self, issue: IssueId, page: Page) -> Result<Vec<EarlierResult>> {
        let own = earlier_results::table.filter(earlier_results::issue_id.eq(issue.raw()));
        let own = own.select(EarlierResult::COLUMNS).order(earlier_results::id.desc());
        self.all(own.limit(page.limit).offset(page.offset))
    }

    pub(crate) fn count_open_issues_of(&mut self, agent: AgentId) -> Result<u32> {
        self.count(issues::table.filter(issues::assignee_agent_id.eq(agent.raw()).and(open())).count())
    }

    pub(crate) fn active_issue_ids_of(&mut self, agent: AgentId) -> Result<Vec<IssueId>> {
        self.all(
            issues::table
                .filter(issues::assignee_agent_id.eq(agent.raw()).and(active()))
                .select(issues::id)
                .order(issues::id),
        )
    }

    pub(crate) fn active_issue_ids(&mut self, company: CompanyId) -> Result<Vec<IssueId>> {
        self.all(
            issues::table
                .filter(issues::company_id.eq(company.raw()).and(active()))
                .select(issues::id)
                .order(issues::id),
        )
    }

    pub(crate) fn last_change_to_issues_of(&mut self, agent: AgentId) -> Result<Option<Timestamp>> {
        let held = issues::table.filter(issues::assignee_agent_id.eq(agent.raw()).and(active()));
        self.first(held.select(issues::updated_at).order(issues::updated_at.desc()))
    }

    pub(crate) fn count_issues_created_by(&mut self, run: RunId) -> Result<u32> {
        self.count(issues::table.filter(issues::created_by_run_id.eq(run.raw())).count())
    }

    pub(crate) fn issues_checked_out_by(&mut self, run: RunId) -> Result<Vec<Issue>> {
        self.all(issues::table.filter(issues::checkout_run_id.eq(run.raw())).select(Issue::COLUMNS))
    }

    pub(crate) fn delete_issue(&mut self, id: IssueId) -> Result<()> {
        self.execute(delete(issues::table.find(id.raw())))
    }
}
