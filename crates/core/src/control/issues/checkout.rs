//! Taking a task.

use serde::Deserialize;
use utoipa::ToSchema;

use super::consequences::{follow_change, save};
use super::placement::check_assignee;
use super::{IssueEvent, Standing, start_policies_needed, start_ruling};
use crate::control::{
    Action, AgentId, Decided, Fact, FollowUp, Issue, IssueStatus, Need, Policy, Refusal, Staff, Turn,
    authorize_as,
};
use crate::issue::ChangeRefusal;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Checkout)]
pub struct CheckoutFields {
    pub agent_id: AgentId,
    /// The checkout is refused unless the task has one of these, or is in progress with this agent.
    pub expected_statuses: Vec<IssueStatus>,
}

impl CheckoutFields {
    pub fn policies_needed(&self, issue: &Issue) -> Need {
        // A task that another agent holds is refused before any policy is asked.
        start_policies_needed(issue, issue.assignee_agent_id.or(Some(self.agent_id)))
    }
}

/// `staff` holds the chain of the agent that the input names.
pub fn checkout(
    turn: &mut Turn,
    standing: &Standing,
    staff: &Staff,
    policies: &Fact<Vec<Policy>>,
    input: &CheckoutFields,
) -> Decided<()> {
    let (before, agent) = (&standing.issue, input.agent_id);
    authorize_as(&turn.actor, Action::CheckOutTask, Some(agent))?;
    // Taking a task delegates nothing, so the tasks above it do not matter.
    check_assignee(&turn.actor, before, agent, staff, &[])?;
    if before.status.is_open() {
        super::check_not_held(&turn.actor, before)?;
    }
    if standing.review_pending() {
        return Err(ChangeRefusal::ReviewPending.into());
    }

    let own = before.assignee_agent_id == Some(agent);
    let run = turn.actor.run_id();
    let problem = match &standing.lock {
        _ if !before.status.is_open() => Some("This task is closed. Reopen it first"),
        _ if !own && before.assignee_agent_id.is_some() => {
            Some("Another agent holds this task. Leave it, and pick another")
        }
        Some(lock) if run != Some(lock.id) && (run.is_some() || !own) => {
            Some("Another run is working on this task. Leave it to that run")
        }
        _ if own && before.status == IssueStatus::InProgress => None,
        _ if !input.expected_statuses.contains(&before.status) => {
            Some("This task's status is not one of `expectedStatuses`. Read it again")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(Refusal::conflict(
            "checkout_conflict",
            format_args!("{problem}. Its status is `{}`.", before.status),
        )
        .with("issueId", before.id)
        .with("status", before.status)
        .with("assigneeAgentId", before.assignee_agent_id)
        .with("checkoutRunId", before.checkout_run_id)
        .with("executionRunId", standing.lock.as_ref().map(|lock| lock.id)));
    }
    if !standing.open_blockers.is_empty() {
        let ids: Vec<_> = standing.open_blockers.iter().map(|blocker| blocker.id).collect();
        let refusal = Refusal::invalid(
            "open_blockers",
            "This task has open blockers. Its assignee is woken when they close.",
        );
        return Err(refusal
            .with("unresolvedBlockerIssueIds", ids)
            .with("unresolvedBlockers", &standing.open_blockers));
    }

    let taker = staff.get(agent).ok_or_else(|| Refusal::unknown("agentId", "agent"))?;
    let unapproved = standing.start_pending() || start_ruling(before, taker, policies)?.is_some();
    if unapproved && !turn.actor.may(Action::OverrideReview) {
        return Err(super::start_not_approved());
    }

    let mut issue = Issue {
        assignee_agent_id: Some(agent),
        checkout_run_id: run.or(before.checkout_run_id),
        is_held: false,
        ..before.clone()
    };
    issue.cleared_to_start = true;
    issue.set_status(IssueStatus::InProgress, turn.now);
    if turn.actor.may(Action::RenewAllowance) {
        issue.idle_runs = 0;
    }
    save(turn, before, &issue, "issue.checked_out");
    // A run that takes a task is already at work on it, and its end settles the task.
    if run.is_none() {
        follow_change(turn, before, &issue);
        turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
    }
    Ok(())
}
