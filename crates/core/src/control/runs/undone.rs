//! What a run has yet to do. If it ended now, its agent would only be woken for this again.

use crate::control::goals::GoalStanding;
use crate::control::issues::Standing;
use crate::control::{AgentId, Approval, ApprovalStatus, ApprovalType, Company, IssueStatus, Timestamp};

#[derive(Debug, Clone, PartialEq)]
pub enum Undone {
    /// A request waits for its decision.
    Review,
    /// A request of this type was sent back to it.
    Revision(ApprovalType),
    /// Its task is open, and waits for nothing.
    Task,
    Strategy,
    /// Nothing is going on under its goal. `has_results` if a task there is finished.
    Goal {
        has_results: bool,
    },
}

/// The run's task, its goal, and the requests that its causes name.
#[derive(Debug, Clone)]
pub struct UndoneFacts {
    pub task: Option<Standing>,
    pub goal: Option<GoalStanding>,
    /// The agents with a wake-up that serves the goal.
    pub woken: Vec<AgentId>,
    pub requests: Vec<Approval>,
}

pub fn undone(company: &Company, agent: AgentId, facts: &UndoneFacts, now: Timestamp) -> Option<Undone> {
    let of_request = |request: &Approval| {
        let is_sent_back = request.status == ApprovalStatus::RevisionRequested
            && request.issue_id.is_none()
            && request.requesting_agent_id == Some(agent);
        let review = (request.awaited_agent() == Some(agent)).then_some(Undone::Review);
        review.or_else(|| is_sent_back.then(|| Undone::Revision(request.kind.clone())))
    };
    let is_left = |task: &&Standing| {
        task.issue.assignee_agent_id == Some(agent)
            && matches!(task.issue.status, IssueStatus::Todo | IssueStatus::InProgress)
            && !task.is_waiting(now)
            // That one brings news, which this run has not heard.
            && task.wakeups.iter().all(|wakeup| wakeup.agent_id != agent)
    };
    let awaits_it = |goal: &&GoalStanding| {
        goal.ceo == Some(agent) && goal.is_idle(company) && !facts.woken.contains(&agent)
    };
    let idle_goal = facts.goal.as_ref().filter(awaits_it);
    let of_goal = idle_goal.map(|goal| match goal.lacks_strategy(company) {
        true => Undone::Strategy,
        false => Undone::Goal { has_results: goal.closed_work },
    });
    let of_task = facts.task.as_ref().filter(is_left).map(|_| Undone::Task);
    facts.requests.iter().find_map(of_request).or(of_task).or(of_goal)
}
