//! Bundles of facts that more than one decision needs.

use paperclip_core::control::agents::{AgentFacts, AgentFields};
use paperclip_core::control::approvals::{Case, Chain};
use paperclip_core::control::budgets::Budget;
use paperclip_core::control::goals::{GoalStanding, Strategy};
use paperclip_core::control::issues::{SettleFacts, Standing};
use paperclip_core::control::{
    AgentBrief, AgentId, Approval, ApprovalScope, Company, CompanyId, Goal, GoalId, Issue, IssueBrief,
    IssueId, Owner, Question, Reference, Run, Scope, ScopeType, Staff, Subject, Timestamp, Wakeup, agents,
    goals,
};

use crate::Result;
use crate::engine::Db;

/// What of a task's standing can be read knowing only its id, and so together with the task.
pub(crate) struct Relations {
    open_children: bool,
    blockers: Vec<IssueBrief>,
    approvals: Vec<Approval>,
    live_run: Option<Run>,
    wakeups: Vec<Wakeup>,
}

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
                let keys = agents::name_keys(name);
                let found = self.agents_keyed(company, &keys)?;
                keys.iter().find_map(|key| found.iter().find(|(own, _)| own == key)).map(|&(_, id)| id)
            }
        })
    }

    pub(crate) fn agent_facts(
        &mut self,
        company: CompanyId,
        about: Option<AgentId>,
        fields: &AgentFields,
    ) -> Result<AgentFacts> {
        Ok(AgentFacts {
            staff: self.staff(company, [fields.reports_to.flatten(), about])?,
            namesakes: AgentFacts::namesakes_needed(fields).load(|key| self.namesakes(company, key))?,
            incidents: AgentFacts::incidents_needed(fields).load(|()| self.incidents(company))?,
            library: AgentFacts::library_needed(fields).load(|names| self.skills_called(company, &names))?,
        })
    }

    pub(crate) fn ceo(&mut self, company: CompanyId) -> Result<Option<AgentId>> {
        Ok(goals::ceo(&self.roots(company)?).map(|ceo| ceo.id))
    }

    /// The live run that is about a task, or has checked it out.
    pub(crate) fn lock_on(&mut self, issue: &Issue) -> Result<Option<Run>> {
        let about = self.live_run_on(issue.id)?;
        self.or_holder(about, issue)
    }

    pub(crate) fn or_holder(&mut self, about: Option<Run>, issue: &Issue) -> Result<Option<Run>> {
        match (about, issue.checkout_run_id) {
            (None, Some(holder)) => Ok(self.run(holder)?.filter(|run| run.finished_at.is_none())),
            (run, _) => Ok(run),
        }
    }

    pub(crate) fn relations(&mut self, company: CompanyId, issue: IssueId) -> Result<Relations> {
        self.at_once(|db| {
            Ok(Relations {
                open_children: db.has_open_children(issue)?,
                blockers: db.blockers(issue)?,
                approvals: db.undecided_approvals(company, ApprovalScope::LinkedTo(issue))?,
                live_run: db.live_run_on(issue)?,
                wakeups: db.wakeups_about(Subject::Issue(issue))?,
            })
        })
    }

    pub(crate) fn standing(&mut self, issue: Issue) -> Result<Standing> {
        let relations = self.relations(issue.company_id, issue.id)?;
        self.standing_with(issue, relations)
    }

    pub(crate) fn standing_with(&mut self, issue: Issue, relations: Relations) -> Result<Standing> {
        let Relations { open_children, blockers: mut open_blockers, approvals, live_run, wakeups } =
            relations;
        open_blockers.retain(|blocker| blocker.status.is_open());
        Ok(Standing {
            open_children,
            open_blockers,
            approvals,
            lock: self.or_holder(live_run, &issue)?,
            wakeups,
            issue,
        })
    }

    pub(crate) fn settle_facts(&mut self, issue: &Issue) -> Result<SettleFacts> {
        let (assignee, policies) = self.at_once(|db| {
            let assignee = issue.assignee_agent_id.map(|agent| db.agent_brief(agent)).transpose()?.flatten();
            Ok((assignee, SettleFacts::policies_needed(issue).load(|()| db.policies(issue.company_id))?))
        })?;
        let parent = SettleFacts::parent_needed(issue, assignee.as_ref())
            .load(|parent| self.issue(parent).map(|found| found.as_ref().map(Issue::brief)))?;
        Ok(SettleFacts { assignee, parent, policies })
    }

    pub(crate) fn budget(&mut self, company: &Company, scope: Scope, now: Timestamp) -> Result<Budget> {
        let agent = if scope.0 == ScopeType::Company { None } else { self.agent(AgentId(scope.1))? };
        Ok(Budget::new(scope, company, agent.as_ref(), self.spend(scope, now.start_of_month())?.as_ref()))
    }

    pub(crate) fn strategy(&mut self, goal: GoalId) -> Result<Strategy> {
        Ok(Strategy::of(&self.strategy_statuses(goal)?))
    }

    pub(crate) fn goal_standing(&mut self, goal: Goal) -> Result<GoalStanding> {
        self.at_once(|db| {
            Ok(GoalStanding {
                strategy: db.strategy(goal.id)?,
                ceo: db.ceo(goal.company_id)?,
                // Not `||`, which would make the second read depend on the first.
                open_work: db.has_open_issues_under(goal.id)? | db.has_active_subgoal(goal.id)?,
                closed_work: db.has_resolved_issues_under(goal.id)?,
                open_request: db.has_open_request_under(goal.id)?,
                awaits_answer: db.has_open_question(Subject::Goal(goal.id))?,
                engaged: [db.agents_woken_for(goal.id)?, db.agents_running_for(&goal)?].concat(),
                goal: goal.clone(),
            })
        })
    }

    pub(crate) fn case(&mut self, approval: Approval) -> Result<Case> {
        let mut issues = self.linked_issues(approval.id)?;
        issues.retain(|issue| issue.status.is_open());
        let chain = self.chain(approval.company_id, approval.climbs_from())?;
        let incident = approval.incident_id.map(|id| self.incident(id)).transpose()?.flatten();
        let wakeups = approval
            .issue_id
            .map(|id| self.wakeups_about(Subject::Issue(id)))
            .transpose()?
            .unwrap_or_default();
        let key = approval.question.as_ref().and_then(Question::document_key);
        let target = key
            .zip(approval.asked_about.and_then(Subject::issue))
            .map(|(key, issue)| self.document_keyed(approval.company_id, Owner::Issue(issue), key));
        let target_revision = target.transpose()?.flatten().map(|document| document.latest_revision_id);
        Ok(Case { approval, issues, wakeups, chain, incident, target_revision })
    }

    /// The undecided requests in a scope.
    pub(crate) fn cases(&mut self, company: CompanyId, scope: ApprovalScope) -> Result<Vec<Case>> {
        self.undecided_approvals(company, scope)?.into_iter().map(|approval| self.case(approval)).collect()
    }
}
