use std::collections::BTreeMap;
use std::time::Duration;

use paperclip_core::control::view::{
    AgentCounts, CompanyStats, CompanyView, Dashboard, MonthCosts, RunDay, TaskCounts,
};
use paperclip_core::control::{
    Action, Activity, AgentStatus, Approval, Company, CompanyId, Goal, GoalId, GoalStatus, IssueStatus,
    Metric, RunStatus, Timestamp, authorize,
};

use crate::{ActivityFilter, Page, Reader, Result};

const DAY: Duration = Duration::from_secs(24 * 3600);
const DASHBOARD_DAYS: u32 = 14;

fn total<Status: Copy>(counts: &[(Status, u32)], wanted: impl Fn(Status) -> bool) -> u32 {
    counts.iter().filter(|&&(status, _)| wanted(status)).map(|&(_, count)| count).sum()
}

impl Reader<'_> {
    pub fn company(&mut self, id: CompanyId) -> Result<CompanyView> {
        let company = self.visible_company(id)?;
        self.company_view(company)
    }

    fn company_view(&mut self, company: Company) -> Result<CompanyView> {
        Ok(CompanyView { spent_monthly_cents: self.company_budget(&company)?.cents, company })
    }

    pub fn companies(&mut self, page: Page) -> Result<Vec<CompanyView>> {
        authorize(&self.actor, Action::ListCompanies)?;
        self.db.companies(page)?.into_iter().map(|company| self.company_view(company)).collect()
    }

    pub fn company_stats(&mut self, page: Page) -> Result<BTreeMap<CompanyId, CompanyStats>> {
        authorize(&self.actor, Action::ListCompanies)?;
        let mut stats = BTreeMap::new();
        for Company { id, .. } in self.db.companies(page)? {
            let (agents, issues) = (self.db.agent_counts(id)?, self.db.issue_counts(id)?);
            stats.insert(
                id,
                CompanyStats { agent_count: total(&agents, |_| true), issue_count: total(&issues, |_| true) },
            );
        }
        Ok(stats)
    }

    pub fn goal(&mut self, id: GoalId) -> Result<Goal> {
        self.visible(|db| db.goal(id))
    }

    pub fn goals(&mut self, company: CompanyId, page: Page) -> Result<Vec<Goal>> {
        self.visible_company(company)?;
        self.db.goals(company, page)
    }

    /// Oldest first.
    pub fn active_goals(&mut self, company: CompanyId) -> Result<Vec<Goal>> {
        self.visible_company(company)?;
        self.db.goals_that_are(company, GoalStatus::Active)
    }

    pub fn latest_strategy(&mut self, goal: GoalId) -> Result<Option<Approval>> {
        self.goal(goal)?;
        self.db.latest_strategy(goal)
    }

    pub fn activity(
        &mut self,
        company: CompanyId,
        filter: ActivityFilter,
        page: Page,
    ) -> Result<Vec<Activity>> {
        self.visible_company(company)?;
        self.db.activity(company, filter, page)
    }

    /// The position of a company's latest activity.
    pub fn activity_position(&mut self, company: CompanyId) -> Result<i64> {
        self.visible_company(company)?;
        Ok(self.db.last_activity_position(company)?.unwrap_or(0))
    }

    /// The next activity after a position, oldest first, each with its own.
    pub fn activity_after(&mut self, company: CompanyId, position: i64) -> Result<Vec<(i64, Activity)>> {
        self.visible_company(company)?;
        self.db.activity_after(company, position, Page::first(100))
    }

    pub fn issue_counts(&mut self, company: CompanyId) -> Result<Vec<(IssueStatus, u32)>> {
        self.visible_company(company)?;
        self.db.issue_counts(company)
    }

    pub fn dashboard(&mut self, id: CompanyId) -> Result<Dashboard> {
        let company = self.visible_company(id)?;
        let budget = self.company_budget(&company)?;
        let mut agents = AgentCounts::default();
        for (agent, _) in self.org_chart(id)? {
            match agent.status {
                AgentStatus::Idle | AgentStatus::Active => agents.active += 1,
                AgentStatus::Running => agents.running += 1,
                AgentStatus::Paused => agents.paused += 1,
                AgentStatus::Error => agents.error += 1,
                _ => {}
            }
        }
        let issues = self.db.issue_counts(id)?;
        let tasks = TaskCounts {
            open: total(&issues, IssueStatus::is_open),
            in_progress: total(&issues, |status| status == IssueStatus::InProgress),
            blocked: total(&issues, |status| status == IssueStatus::Blocked),
            done: total(&issues, IssueStatus::is_resolved),
        };
        let today = self.now().start_of_day();
        let run_activity = (0..DASHBOARD_DAYS)
            .rev()
            .map(|ago| self.run_day(id, today.minus(DAY * ago)))
            .collect::<Result<_>>()?;
        let costs = MonthCosts {
            month_spend_cents: budget.cents,
            month_budget_cents: company.budget_monthly_cents,
            month_utilization_percent: budget.percent_used(Metric::Cents),
        };
        Ok(Dashboard {
            budgets: self.budget_counts(id)?,
            agents,
            tasks,
            costs,
            pending_approvals: self.db.count_pending_approvals(id)?,
            run_activity,
        })
    }

    fn run_day(&mut self, company: CompanyId, start: Timestamp) -> Result<RunDay> {
        let runs = self.db.run_counts(company, start, start.plus(DAY))?;
        let succeeded = total(&runs, |status| status == RunStatus::Succeeded);
        let failed = total(&runs, |status| matches!(status, RunStatus::Failed | RunStatus::TimedOut));
        let total = total(&runs, |_| true);
        Ok(RunDay { date: start.date(), succeeded, failed, other: total - succeeded - failed, total })
    }
}
