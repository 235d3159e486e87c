//! Bundles of facts that more than one decision needs.

use paperclip_core::control::approvals::{Case, Chain};
use paperclip_core::control::budgets::Budget;
use paperclip_core::control::goals::{GoalStanding, Strategy};
use paperclip_core::control::issues::{SettleFacts, Standing};
use paperclip_core::control::*;

use crate::Result;
use crate::engine::Db;

impl Db {
    /// The chains of these agents.
    pub(crate) fn staff<const N: usize>(
        &mut self,
        company: CompanyId,
        agents: [Option<AgentId>; N],
    ) -> Result<Staff> {
        let mut members: Vec<AgentBrief> = Vec::new();
        for agent in agents.into_iter().flatten() {
            if members.iter().all(|known| known.id != agent) {
                members.extend(self.chain_briefs(agent)?);
            }
        }
        Ok(Staff::new(company, members))
    }

    pub(crate) fn chain(&mut self, company: CompanyId, requester: Option<AgentId>) -> Result<Chain> {
        let agents = requester.map(|agent| self.chain_agents(agent)).transpose()?;
        Ok(Chain::new(company, &agents.unwrap_or_default()))
    }

    pub(crate) fn resolve_agent(
        &mut self,
        company: CompanyId,
        agent: &Reference<AgentId>,
    ) -> Result<Option<AgentId>> {
        Ok(match agent {
            Reference::Id(id) => Some(*id),
            Reference::Name(name) => {
                self.agents_keyed(company, &[agents::url_key(name)])?.pop().map(|(_, id)| id)
            }
        })
    }

    pub(crate) fn ceo(&mut self, company: CompanyId) -> Result<Option<AgentId>> {
        Ok(goals::ceo(&self.roots(company)?).map(|ceo| ceo.id))
    }

    /// The live run that is about a task, or has checked it out.
    pub(crate) fn lock_on(&mut self, issue: &Issue) -> Result<Option<Run>> {
        match (self.live_run_on(issue.id)?, issue.checkout_run_id) {
            (None, Some(holder)) => Ok(self.run(holder)?.filter(|run| run.finished_at.is_none())),
            (run, _) => Ok(run),
        }
    }

    pub(crate) fn standing(&mut self, issue: Issue) -> Result<Standing> {
        let mut open_blockers = self.blockers(issue.id)?;
        open_blockers.retain(|blocker| blocker.status.is_open());
        Ok(Standing {
            open_children: self.has_open_children(issue.id)?,
            open_blockers,
            approvals: self.undecided_approvals(issue.company_id, ApprovalScope::LinkedTo(issue.id))?,
            lock: self.lock_on(&issue)?,
            wakeups: self.wakeups_about(Subject::Issue(issue.id))?,
            issue,
        })
    }

    /// The company's policies, unless the task is past the point where they could keep it from starting.
    pub(crate) fn start_policies(&mut self, issue: &Issue) -> Result<Vec<Policy>> {
        if issue.cleared_to_start || !issue.status.is_open() {
            Ok(Vec::new())
        } else {
            self.policies(issue.company_id)
        }
    }

    pub(crate) fn settle_facts(&mut self, issue: &Issue) -> Result<SettleFacts> {
        let assignee = issue.assignee_agent_id.map(|agent| self.agent_brief(agent)).transpose()?.flatten();
        let troubled = assignee.as_ref().is_some_and(|agent| agent.status != AgentStatus::Idle);
        let parent =
            issue.parent_id.filter(|_| troubled).map(|parent| self.issue(parent)).transpose()?.flatten();
        Ok(SettleFacts {
            assignee,
            parent: parent.as_ref().map(Issue::brief),
            policies: self.start_policies(issue)?,
        })
    }

    pub(crate) fn budget(&mut self, company: &Company, scope: Scope, now: Timestamp) -> Result<Budget> {
        let agent = if scope.0 == ScopeType::Company { None } else { self.agent(AgentId(scope.1))? };
        Ok(Budget::new(scope, company, agent.as_ref(), self.spend(scope, now.start_of_month())?.as_ref()))
    }

    pub(crate) fn strategy(&mut self, goal: GoalId) -> Result<Strategy> {
        Ok(Strategy::of(&self.strategy_statuses(goal)?))
    }

    pub(crate) fn goal_standing(&mut self, goal: Goal) -> Result<GoalStanding> {
        let mut engaged = self.agents_woken_for(goal.id)?;
        engaged.extend(self.agents_running_for(&goal)?);
        Ok(GoalStanding {
            strategy: self.strategy(goal.id)?,
            ceo: self.ceo(goal.company_id)?,
            open_work: self.has_open_issues_under(goal.id)? || self.has_active_subgoal(goal.id)?,
            closed_work: self.has_resolved_issues_under(goal.id)?,
            open_request: self.has_open_request_under(goal.id)?,
            engaged,
            goal,
        })
    }

    pub(crate) fn case(&mut self, approval: Approval) -> Result<Case> {
        let mut issues = self.linked_issues(approval.id)?;
        issues.retain(|issue| issue.status.is_open());
        let climbs = approval.status.is_undecided() && !approval.board_only;
        let chain = self.chain(approval.company_id, approval.requesting_agent_id.filter(|_| climbs))?;
        let incident = approval.incident_id.map(|id| self.incident(id)).transpose()?.flatten();
        Ok(Case { approval, issues, chain, incident })
    }

    /// The undecided requests in a scope.
    pub(crate) fn cases(&mut self, company: CompanyId, scope: ApprovalScope) -> Result<Vec<Case>> {
        self.undecided_approvals(company, scope)?.into_iter().map(|approval| self.case(approval)).collect()
    }
}
