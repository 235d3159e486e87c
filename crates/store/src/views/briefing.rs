use paperclip_core::control::runs::{Undone, UndoneFacts};
use paperclip_core::control::view::{Briefing, Colleague, Interaction, IssueView, shown_status};
use paperclip_core::control::{
    Agent, AgentBrief, AgentCaller, AgentId, AgentStatus, Approval, Cause, Comment, CompanyId, Goal,
    GoalStatus, Issue, IssueId, IssueStatus, Reference, Subject, lead_cause, runs,
};

use crate::{CommentFilter, IssueFilter, Page, Reader, Result};

const MAX_COMMENTS: u32 = 100;
const MAX_ANSWERS: usize = 20;

impl Reader<'_> {
    /// For the calling run. A caller with a key gets the parts that are about no wake-up.
    pub fn briefing(&mut self) -> Result<Briefing> {
        let AgentCaller { id, company_id, run, .. } = self.actor.require_agent()?.clone();
        let agent = self.agent_record(id)?;
        let causes = run.as_ref().map(|run| run.causes.clone()).unwrap_or_default();

        let subject = run.as_ref().and_then(|run| run.subject.issue());
        let subject = subject.map(|issue| self.db.issue(issue)).transpose()?.flatten().map(|issue| issue.id);
        let issue = subject.map(|issue| self.issue(&Reference::Id(issue))).transpose()?;
        let chat = run.as_ref().and_then(|run| run.subject.chat());
        let goal = match run.and_then(|run| run.goal_id) {
            Some(goal) => self.db.goal(goal)?,
            None => issue.as_ref().and_then(|issue| issue.goal.clone()),
        };
        let beneath = match (subject, &goal) {
            (Some(_), _) => Some(IssueFilter { parent: subject, ..IssueFilter::default() }),
            (None, Some(goal)) => {
                Some(IssueFilter { goal: Some(goal.id), top_level: true, ..IssueFilter::default() })
            }
            (None, None) => None,
        };
        let children =
            beneath.map(|filter| self.db.issues(company_id, &filter, Page::first(Page::MAX))).transpose()?;

        let approvals = self.requests_behind(&causes)?;
        let manager = agent.reports_to.map(|manager| self.db.agent(manager)).transpose()?.flatten();
        let reports =
            self.db.reports(id)?.into_iter().filter(|report| report.status != AgentStatus::Terminated);
        let company = self.visible_company(company_id)?;
        let standing = goal.clone().map(|goal| self.db.goal_standing(goal)).transpose()?;
        Ok(Briefing {
            answers: self.answers_over(issue.as_ref(), goal.as_ref())?,
            routine: issue
                .as_ref()
                .map(|view| self.db.routine_briefing(&view.row.issue))
                .transpose()?
                .flatten(),
            chat: chat.map(|chat| self.chat_briefing(&company, chat)).transpose()?,
            strategy: goal.as_ref().map(|goal| self.db.latest_strategy(goal.id)).transpose()?.flatten(),
            needs_strategy: standing.is_some_and(|standing| standing.lacks_strategy(&company)),
            reason: lead_cause(&causes).map(|cause| cause.reason),
            causes,
            issue,
            goal,
            new_comments: subject.map(|issue| self.new_comments(id, issue)).transpose()?.unwrap_or_default(),
            children: children.into_iter().flatten().rev().collect(),
            approvals: self.shown(approvals),
            manager: manager.map(|manager| self.colleague(manager)).transpose()?,
            reports: reports.map(|report| self.colleague(report)).collect::<Result<_>>()?,
            budget_left_cents: self.cents_left(&agent)?,
            deliverables: self.deliverables_at_hand()?,
            agent: agent.brief(),
        })
    }

    /// About a task, those above it, its goal and the goals above that.
    fn answers_over(&mut self, task: Option<&IssueView>, goal: Option<&Goal>) -> Result<Vec<Interaction>> {
        let tasks = task
            .into_iter()
            .flat_map(|task| task.ancestors.iter().map(|above| above.id).chain([task.row.issue.id]));
        let goals = goal.map(|goal| self.db.goal_line(goal.id)).transpose()?.unwrap_or_default();
        let subjects: Vec<_> =
            tasks.map(Subject::Issue).chain(goals.iter().map(|goal| Subject::Goal(goal.id))).collect();
        let mut answered = self.db.questions_about_any(&subjects)?;
        answered.retain(|question| question.decided_at.is_some());
        answered.sort_by_key(|question| question.decided_at);
        let earlier = answered.len().saturating_sub(MAX_ANSWERS);
        Ok(answered.into_iter().skip(earlier).filter_map(Interaction::of).collect())
    }

    fn requests_behind(&mut self, causes: &[Cause]) -> Result<Vec<Approval>> {
        let named: std::collections::BTreeSet<_> =
            causes.iter().filter_map(|cause| cause.approval_id).collect();
        named.into_iter().filter_map(|id| self.db.approval(id).transpose()).collect()
    }

    /// What the calling run has yet to do.
    pub fn undone(&mut self) -> Result<Option<Undone>> {
        let Some(run) = self.actor.run().cloned() else { return Ok(None) };
        let task = run.subject.issue().map(|id| self.db.issue(id)).transpose()?.flatten();
        let goal = run.goal_id.map(|id| self.db.goal(id)).transpose()?.flatten();
        let facts = UndoneFacts {
            task: task.map(|task| self.db.standing(task)).transpose()?,
            goal: goal.map(|goal| self.db.goal_standing(goal)).transpose()?,
            woken: run.goal_id.map(|id| self.db.agents_woken_for(id)).transpose()?.unwrap_or_default(),
            requests: self.requests_behind(&run.causes)?,
        };
        Ok(runs::undone(&self.visible_company(run.company_id)?, run.agent_id, &facts, self.now()))
    }

    /// The goals that were achieved last, each with the last of its top-level tasks that has a result.
    pub fn earlier_goals(&mut self, company: CompanyId, count: usize) -> Result<Vec<(Goal, Option<Issue>)>> {
        self.visible_company(company)?;
        let mut achieved = self.db.goals_that_are(company, GoalStatus::Achieved)?;
        achieved.sort_by_key(|goal| std::cmp::Reverse(goal.updated_at));
        let with_result = |goal: Goal| {
            let statuses = vec![IssueStatus::Done, IssueStatus::Verified];
            let filter =
                IssueFilter { goal: Some(goal.id), top_level: true, statuses, ..IssueFilter::default() };
            let finished = self.db.issues(company, &filter, Page::first(20))?.into_iter();
            Ok((goal, finished.filter(|task| task.result.is_some()).max_by_key(|task| task.completed_at)))
        };
        achieved.into_iter().take(count).map(with_result).collect()
    }

    fn new_comments(&mut self, agent: AgentId, issue: IssueId) -> Result<Vec<Comment>> {
        let since = self.db.last_visit(agent, issue)?;
        let latest = self.db.issue_comments(issue, CommentFilter::default(), Page::first(MAX_COMMENTS))?;
        Ok(latest.into_iter().rev().filter(|comment| Some(comment.created_at) >= since).collect())
    }

    fn colleague(&mut self, agent: Agent) -> Result<Colleague> {
        let status = shown_status(agent.status, self.db.count_live_runs_of(agent.id)? > 0);
        let open_issues = self.db.count_open_issues_of(agent.id)?;
        Ok(Colleague {
            agent: AgentBrief { status, ..agent.brief() },
            // A package says what an agent is for only by its title.
            capabilities: agent.capabilities.or(agent.title),
            adapter_type: agent.adapter_type,
            has_files: agent.has_files,
            open_issues,
        })
    }
}
