//! Queries that only the pages need.

use std::ops::Range;

use diesel::sql_types::{BigInt, Double};
use paperclip_core::control::view::pages::{Cost, Desk};

use super::budgets::reported;
use super::goals::{GOAL_PARENTS, SUBGOALS};
use super::prelude::*;
use crate::engine::Loaded;

diesel::allow_tables_to_appear_in_same_query!(agents, spend);

fn open_statuses() -> Vec<String> {
    IssueStatus::OPEN.iter().map(Column::raw).collect()
}

fn on(desk: Desk) -> &'static str {
    match desk {
        Desk::Board => "(status = 'pending' AND reviewer_kind = 'human')",
        Desk::Agents => {
            "status IN ('pending', 'revision_requested') AND CASE status \
             WHEN 'pending' THEN reviewer_kind = 'agent' ELSE issue_id IS NULL END"
        }
        // A request that held a task back is over once it is sent back.
        Desk::Closed => "(status <> 'pending' AND (status <> 'revision_requested' OR issue_id IS NOT NULL))",
    }
}

/// The sum of some costs, in floating point, which neither engine overflows, and how many have no price.
impl Loaded for Cost {
    type Raw = (f64, i64);

    fn from_raw((microcents, unpriced): Self::Raw) -> Result<Self> {
        Ok(Self { cents: Cents(microcents as u64), unpriced: unpriced > 0 })
    }
}

impl Db {
    /// Newest first.
    pub(crate) fn approvals_on(
        &mut self,
        company: CompanyId,
        desk: Desk,
        page: Page,
    ) -> Result<Vec<Approval>> {
        let found =
            approvals::table.filter(approvals::company_id.eq(company.raw()).and(sql::<Bool>(on(desk))));
        self.all_uncached(
            found.select(Approval::COLUMNS).order(approvals::id.desc()).limit(page.limit).offset(page.offset),
        )
    }

    pub(crate) fn count_approvals_on(&mut self, company: CompanyId, desk: Desk) -> Result<u32> {
        let found =
            approvals::table.filter(approvals::company_id.eq(company.raw()).and(sql::<Bool>(on(desk))));
        Ok(self.all_uncached(found.count())?.pop().unwrap_or(0))
    }

    pub(crate) fn newest_approval_comments(
        &mut self,
        approval: ApprovalId,
        limit: u32,
    ) -> Result<Vec<Comment>> {
        let thread = comments::table.filter(comments::approval_id.eq(approval.raw()));
        self.all(thread.select(Comment::COLUMNS).order(comments::id.desc()).limit(limit.into()))
    }

    /// Those of a goal and of the goals above it.
    pub(crate) fn strategies_over(&mut self, goal: GoalId) -> Result<Vec<Approval>> {
        let strategies = approvals::table.filter(approvals::kind.eq(ApprovalType::Strategy.raw()));
        self.all(
            strategies
                .filter(reached("approvals.goal_id", goal.raw(), GOAL_PARENTS))
                .select(Approval::COLUMNS),
        )
    }

    pub(crate) fn open_counts_by_assignee(
        &mut self,
        company: CompanyId,
    ) -> Result<Vec<(Option<AgentId>, u32)>> {
        let open = issues::company_id.eq(company.raw()).and(issues::status.eq_any(open_statuses()));
        let grouped = issues::table.filter(open).group_by(issues::assignee_agent_id);
        self.all_uncached(grouped.select((issues::assignee_agent_id, count_star())))
    }

    /// Each agent's own, and its team's.
    pub(crate) fn spend_of_agents(&mut self, company: CompanyId, month: Timestamp) -> Result<Vec<Spend>> {
        let staff = agents::table.filter(agents::company_id.eq(company.raw())).select(agents::id);
        self.all(
            spend::table
                .filter(spend::scope_id.eq_any(staff).and(spend::month.eq(month.raw())))
                .select(Spend::COLUMNS),
        )
    }

    /// A row for each month in which a task cost something.
    pub(crate) fn spend_on_issues(&mut self, ids: &[IssueId]) -> Result<Vec<Spend>> {
        in_batches(ids, |ids| {
            self.all_uncached(spend::table.filter(spend::scope_id.eq_any(ids)).select(Spend::COLUMNS))
        })
    }

    pub(crate) fn issue_counts_under(&mut self, goal: GoalId) -> Result<Vec<(IssueStatus, u32)>> {
        let under = issues::table.filter(issues::goal_id.eq(goal.raw()));
        self.all(under.group_by(issues::status).select((issues::status, count_star())))
    }

    /// With the goals beneath it.
    pub(crate) fn cost_of_goal(&mut self, goal: GoalId) -> Result<Cost> {
        let sum = sql::<Double>("COALESCE(SUM(CAST(microcents AS DOUBLE PRECISION)), 0.0)");
        let cost = (sum, sql::<BigInt>("COUNT(*) - COUNT(microcents)"));
        Ok(self
            .first(
                cost_events::table.filter(reached("cost_events.goal_id", goal.raw(), SUBGOALS)).select(cost),
            )?
            .unwrap_or_default())
    }

    pub(crate) fn unpriced_agents(&mut self, company: CompanyId, since: Timestamp) -> Result<Vec<AgentId>> {
        let unpriced = cost_events::company_id.eq(company.raw()).and(cost_events::microcents.is_null());
        let recent = cost_events::table.filter(unpriced.and(cost_events::created_at.ge(since.raw())));
        self.all(recent.select(cost_events::agent_id).distinct())
    }

    /// Those of these tasks that used tokens with no price in a period.
    pub(crate) fn unpriced_issues(
        &mut self,
        company: CompanyId,
        ids: &[IssueId],
        period: &Range<Timestamp>,
    ) -> Result<Vec<IssueId>> {
        in_batches(ids, |ids| {
            let unpriced = reported!(company, period).filter(cost_events::microcents.is_null());
            let own = unpriced.filter(cost_events::issue_id.eq_any(ids));
            self.all_uncached(own.select(cost_events::issue_id.assume_not_null()).distinct())
        })
    }

    /// The latest to change first.
    pub(crate) fn achieved_goals(&mut self, company: CompanyId, page: Page) -> Result<Vec<GoalId>> {
        let achieved = goals::company_id.eq(company.raw()).and(goals::status.eq(GoalStatus::Achieved.raw()));
        let latest = goals::table.filter(achieved).order((goals::updated_at.desc(), goals::id));
        self.all(latest.select(goals::id).limit(page.limit).offset(page.offset))
    }

    pub(crate) fn goal_titles(&mut self, company: CompanyId) -> Result<Vec<(GoalId, String)>> {
        self.all(goals::table.filter(goals::company_id.eq(company.raw())).select((goals::id, goals::title)))
    }

    pub(crate) fn briefs_under(&mut self, goal: GoalId) -> Result<Vec<IssueBrief>> {
        self.all(issues::table.filter(issues::goal_id.eq(goal.raw())).select(IssueBrief::COLUMNS))
    }

    pub(crate) fn oldest_open_under(&mut self, goal: GoalId, limit: u32) -> Result<Vec<IssueBrief>> {
        let open = issues::goal_id.eq(goal.raw()).and(issues::status.eq_any(open_statuses()));
        let oldest = issues::table.filter(open).order(issues::issue_number).limit(limit.into());
        self.all_uncached(oldest.select(IssueBrief::COLUMNS))
    }

    /// In no order, so that a parent of thousands costs no more than `limit` rows.
    pub(crate) fn some_children(&mut self, parents: &[IssueId], limit: u32) -> Result<Vec<IssueBrief>> {
        in_batches(parents, |ids| {
            let children = issues::table.filter(issues::parent_id.eq_any(ids));
            self.all_uncached(children.select(IssueBrief::COLUMNS).limit(limit.into()))
        })
    }
}
