//! What the pages read, and the API has no route for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use paperclip_core::control::budgets::Budget;
use paperclip_core::control::view::pages::{
    Cost, Desk, GoalReport, Headway, MAX_TREE, Seat, WorkTree, caps, seats,
};
use paperclip_core::control::view::{AgentView, BudgetView, CostTotals, shown_status};
use paperclip_core::control::{
    Agent, AgentBrief, AgentId, Approval, ApprovalId, ApprovalStatus, Comment, CompanyId, GoalId, Incident,
    IssueBrief, IssueId, Reference, RunId, Scope, ScopeType, Staff, budgets, diagnosis,
};

use crate::{Page, Reader, Result};

impl Reader<'_> {
    /// Every agent that the company has had and not deleted, oldest first.
    pub fn directory(&mut self, company: CompanyId) -> Result<Vec<AgentBrief>> {
        self.visible_company(company)?;
        let (mut agents, running) = (self.db.org(company)?, self.db.running_agents(company)?);
        agents
            .iter_mut()
            .for_each(|agent| agent.status = shown_status(agent.status, running.contains(&agent.id)));
        Ok(agents)
    }

    pub fn seats(&mut self, company: CompanyId) -> Result<Vec<Seat>> {
        let (staff, month) = (Staff::new(company, self.directory(company)?), self.now().start_of_month());
        let open = self.db.open_counts_by_assignee(company)?.into_iter();
        let open = open.filter_map(|(agent, count)| Some((agent?, count))).collect();
        let own = self
            .db
            .spend_of_agents(company, month)?
            .into_iter()
            .filter(|spend| spend.scope_type == ScopeType::Agent);
        let own = own.map(|spend| (AgentId(spend.scope_id), spend.microcents)).collect();
        let spent = Cost::of_each(own, self.db.unpriced_agents(company, month)?);
        Ok(seats(staff, &open, &spent))
    }

    /// The pools that no worker serves, each with its agents.
    pub fn unserved_pools(&mut self, company: CompanyId) -> Result<BTreeMap<String, Vec<AgentId>>> {
        self.visible_company(company)?;
        let now = self.now();
        Ok(diagnosis::unserved_pools(company, &self.db.agent_states(company)?, &self.db.live_workers(now)?))
    }

    /// The budget incidents in force.
    pub fn incidents_in_force(&mut self, company: CompanyId) -> Result<Vec<Incident>> {
        self.visible_company(company)?;
        self.db.incidents(company)
    }

    /// Each cap that an agent's spending counts against, but for the company's.
    pub fn caps_over(&mut self, agent: &Agent) -> Result<Vec<BudgetView>> {
        let (company, now) = (self.visible_company(agent.company_id)?, self.now());
        let staff = self.db.staff(company.id, [Some(agent.id)])?;
        let scopes = budgets::scopes_charged(company.id, &staff, agent.id).into_iter();
        let scopes = scopes.filter(|scope| scope.0 != ScopeType::Company);
        Ok(caps(&scopes.map(|scope| self.db.budget(&company, scope, now)).collect::<Result<Vec<_>>>()?))
    }

    /// This month's.
    pub fn agent_cost(&mut self, agent: &AgentView) -> Result<Cost> {
        let (company, month) = (agent.agent.company_id, self.now().start_of_month());
        self.actor.check_sees(company)?;
        let unpriced = self.db.unpriced_agents(company, month)?.contains(&agent.agent.id);
        Ok(Cost { cents: agent.spent_monthly_cents, unpriced })
    }

    /// Every cap, the nearest to being spent first. It costs the same few queries however many there are.
    pub fn caps(&mut self, id: CompanyId) -> Result<Vec<BudgetView>> {
        let (company, month) = (self.visible_company(id)?, self.now().start_of_month());
        let spends = self.db.spend_of_agents(id, month)?.into_iter();
        let spends: HashMap<_, _> = spends.map(|spend| ((spend.scope_type, spend.scope_id), spend)).collect();
        let mut budgets = vec![self.company_budget(&company)?];
        for agent in self.db.agents(id, Page::first(u32::MAX))? {
            let spend = |kind| spends.get(&(kind, agent.id.0));
            let budget = |kind| Budget::new(Scope(kind, agent.id.0), &company, Some(&agent), spend(kind));
            budgets.extend([ScopeType::Agent, ScopeType::Team].map(budget));
        }
        Ok(caps(&budgets))
    }

    /// This month's, the highest first.
    pub fn month_by_agent(&mut self, company: CompanyId) -> Result<Vec<(AgentId, CostTotals)>> {
        self.visible_company(company)?;
        let month = self.now().start_of_month()..self.now().start_of_next_month();
        let mut rows = self.db.costs_by_agent(company, &month)?;
        rows.sort_by_key(|(agent, totals)| (Reverse(totals.cost_cents), *agent));
        Ok(rows)
    }

    /// Newest first.
    pub fn approvals_on(&mut self, company: CompanyId, desk: Desk, page: Page) -> Result<Vec<Approval>> {
        self.visible_company(company)?;
        let approvals = self.db.approvals_on(company, desk, page)?;
        Ok(self.shown(approvals))
    }

    pub fn count_approvals_on(&mut self, company: CompanyId, desk: Desk) -> Result<u32> {
        self.visible_company(company)?;
        self.db.count_approvals_on(company, desk)
    }

    /// Oldest first.
    pub fn latest_approval_comments(&mut self, id: ApprovalId, limit: u32) -> Result<Vec<Comment>> {
        self.approval_record(id)?;
        Ok(self.db.newest_approval_comments(id, limit)?.into_iter().rev().collect())
    }

    pub fn request_to_hire(&mut self, agent: AgentId) -> Result<Option<ApprovalId>> {
        self.agent_record(agent)?;
        Ok(self.db.hire_request(agent)?.map(|request| request.id))
    }

    /// Those of these tasks that still exist, in no order.
    pub fn issue_briefs(&mut self, ids: &[IssueId]) -> Result<Vec<IssueBrief>> {
        let mut found = self.db.issue_briefs(ids)?;
        found.retain(|issue| self.actor.sees(issue.company_id));
        Ok(found)
    }

    /// The active goals, oldest first, and in the room that they leave the latest that were achieved.
    pub fn current_goals(&mut self, company: CompanyId, limit: usize) -> Result<Vec<GoalReport>> {
        let active = self.active_goals(company)?.into_iter().map(|goal| goal.id);
        let achieved = self.db.achieved_goals(company, Page::first(limit.try_into().unwrap_or(Page::MAX)))?;
        active.chain(achieved).take(limit).map(|goal| self.goal_report(goal)).collect()
    }

    pub fn goal_titles(&mut self, company: CompanyId) -> Result<HashMap<GoalId, String>> {
        self.visible_company(company)?;
        Ok(self.db.goal_titles(company)?.into_iter().collect())
    }

    pub fn goal_report(&mut self, id: GoalId) -> Result<GoalReport> {
        let goal = self.goal(id)?;
        let standing = |strategy: &Approval| (strategy.status == ApprovalStatus::Approved, strategy.id);
        Ok(GoalReport {
            strategy: self.db.strategies_over(id)?.into_iter().max_by_key(standing),
            progress: Headway::new(self.db.issue_counts_under(id)?, self.db.cost_of_goal(id)?),
            goal,
        })
    }

    /// All of a goal's tasks, or of a large goal the oldest open ones, which are the top of its tree.
    pub fn goal_tree(&mut self, GoalReport { goal, progress, .. }: &GoalReport) -> Result<WorkTree> {
        self.actor.check_sees(goal.company_id)?;
        let whole = progress.wanted() + progress.cancelled <= MAX_TREE;
        let issues = match whole {
            true => self.db.briefs_under(goal.id)?,
            false => self.db.oldest_open_under(goal.id, MAX_TREE)?,
        };
        self.work_tree(goal.company_id, issues, whole)
    }

    /// A task and what lies beneath it, a level at a time, until the tree is full.
    pub fn issue_tree(&mut self, id: IssueId) -> Result<WorkTree> {
        let top = self.issue_record(&Reference::Id(id))?;
        let (company, mut issues) = (top.company_id, vec![top.brief()]);
        let (mut seen, mut level) = (HashSet::from([id]), vec![id]);
        while !level.is_empty() && issues.len() <= MAX_TREE as usize {
            let mut children = self.db.some_children(&level, MAX_TREE)?;
            children.retain(|child| seen.insert(child.id));
            level = children.iter().map(|child| child.id).collect();
            issues.extend(children);
        }
        let whole = issues.len() <= MAX_TREE as usize;
        issues.truncate(MAX_TREE as usize);
        self.work_tree(company, issues, whole)
    }

    fn work_tree(&mut self, company: CompanyId, issues: Vec<IssueBrief>, whole: bool) -> Result<WorkTree> {
        let ids: Vec<_> = issues.iter().map(|issue| issue.id).collect();
        let spends = self.db.spend_on_issues(&ids)?;
        // Tokens count in a total with or without a price, so no other month has to be read.
        let months = || spends.iter().map(|spend| spend.month);
        let unpriced = match months().min().zip(months().max()) {
            Some((first, last)) => {
                self.db.unpriced_issues(company, &ids, &(first..last.start_of_next_month()))?
            }
            None => Vec::new(),
        };
        let parts = spends.iter().map(|spend| (IssueId(spend.scope_id), spend.microcents)).collect();
        Ok(WorkTree::new(issues, &Cost::of_each(parts, unpriced), whole))
    }

    /// How many entries a run's transcript has.
    pub fn transcript_length(&mut self, run: RunId) -> Result<u32> {
        self.run(run)?.check_may_read_output(&self.actor)?;
        Ok(self.db.log_end(run)?.map_or(0, |(last, _)| last))
    }
}
