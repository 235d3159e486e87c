//! A change of status. What an agent asks for is not always what it gets: `blocked` may be an escalation,
//! and `done` may be a review.

use super::fields::UnblockDescriptor;
use super::{EditFacts, Standing, check_not_held, start_not_approved, start_ruling};
use crate::control::approvals::Escalation;
use crate::control::policies::Occasion;
use crate::control::view::Deliverables;
use crate::control::{
    Action, AgentBrief, Approval, Cents, Decided, Diff, FollowUp, Issue, IssueStatus, Policy, Refusal, Stage,
    Turn, authorize_or_tie, deliverables, prose, work,
};
use crate::issue::{Circumstances, Ties, check_status_change};

pub(super) struct Transition<'a> {
    pub(super) status: IssueStatus,
    pub(super) ties: Ties,
    pub(super) reopen: bool,
    /// Whether the same edit replaces the task's blockers.
    pub(super) names_blockers: bool,
    pub(super) names_result: bool,
    pub(super) is_new: bool,
    pub(super) comment: Option<&'a str>,
    pub(super) descriptor: Option<&'a UnblockDescriptor>,
}

impl Transition<'_> {
    /// Sets the status of `issue`, which has the rest of the edit. Returns the request that goes with it.
    pub(super) fn apply(
        &self,
        turn: &Turn,
        standing: &Standing,
        facts: &EditFacts,
        issue: &mut Issue,
    ) -> Decided<Option<FollowUp>> {
        let before = &standing.issue;
        let circumstances = Circumstances {
            reopen: self.reopen,
            open_children: standing.open_children,
            review_pending: standing.review_pending(),
        };
        check_status_change(before.status, self.status, self.ties, circumstances)?;
        check_not_held(&turn.actor, before)?;
        issue.is_held = false;
        if standing.start_pending()
            && !matches!(self.status, IssueStatus::Cancelled | IssueStatus::Backlog | IssueStatus::Blocked)
        {
            if !self.ties.board {
                return Err(start_not_approved());
            }
            issue.cleared_to_start = true;
        }
        let resolver = turn
            .actor
            .agent()
            .filter(|_| self.ties.assignee && self.status == IssueStatus::Done && before.status.is_open());
        if let Some(agent) = resolver.and_then(|agent| facts.staff.get(agent))
            && start_ruling(issue, agent, &facts.policies)?.is_some()
        {
            return Err(start_not_approved());
        }
        let (status, request) = match self.status {
            IssueStatus::Blocked if !self.ties.board => self.block(turn, standing, facts, issue)?,
            IssueStatus::Done if before.status != IssueStatus::Done => {
                self.resolve(turn, standing, facts, issue)?
            }
            status => (status, None),
        };
        issue.set_status(status, turn.now);
        issue.is_held = turn.actor.may(Action::HoldWork) && self.holds(before, facts, issue);
        Ok(request)
    }

    /// Whether the board means by it that the task is to stand still.
    fn holds(&self, before: &Issue, facts: &EditFacts, issue: &Issue) -> bool {
        let names_a_time = issue.wake_at.is_some() && issue.wake_at != before.wake_at;
        match issue.status {
            IssueStatus::Blocked => facts.placement.blockers.is_empty() && !names_a_time,
            // A task that has only ever been in the backlog is there for an agent to take.
            IssueStatus::Backlog => !self.is_new && (before.is_held || before.status != issue.status),
            status => status == IssueStatus::Cancelled,
        }
    }

    fn block(
        &self,
        turn: &Turn,
        standing: &Standing,
        facts: &EditFacts,
        issue: &Issue,
    ) -> Decided<(IssueStatus, Option<FollowUp>)> {
        let named = &facts.placement.blockers;
        let blockers = if self.names_blockers { named } else { &standing.open_blockers };
        let blocked = blockers.iter().any(|blocker| blocker.status.is_open());
        if blocked || standing.open_children || standing.awaits_approval() || issue.wake_at > Some(turn.now) {
            return Ok((IssueStatus::Blocked, None));
        }
        // What it meant to wait for may have finished while it was still running.
        let closed_at =
            named.iter().map(|blocker| blocker.updated_at).chain(*facts.child_closed_at.get()?).max();
        if turn.actor.run().is_some_and(|run| closed_at >= Some(run.started_at)) {
            return Ok((IssueStatus::Todo, None));
        }
        let reason = self
            .comment
            .or(self.descriptor.map(|descriptor| descriptor.action.as_str()))
            .or(facts.last_comment.get()?.as_deref());
        let escalation = Escalation::by_agent(
            reason.map(str::to_owned),
            self.descriptor.is_some_and(UnblockDescriptor::is_for_the_board),
        );
        Ok((IssueStatus::Blocked, Some(FollowUp::Escalate(issue.id, escalation))))
    }

    fn resolve(
        &self,
        turn: &Turn,
        standing: &Standing,
        facts: &EditFacts,
        issue: &mut Issue,
    ) -> Decided<(IssueStatus, Option<FollowUp>)> {
        let (before, words) = (&standing.issue, |text: &&str| prose::word_count(text));
        let given = issue.result.as_deref().filter(|result| self.names_result && words(result) > 0);
        let longer = [self.comment, given].into_iter().flatten().max_by_key(words);
        issue.result =
            longer.or(facts.last_comment.get()?.as_deref()).or(before.result.as_deref()).map(str::to_owned);

        let Some(agent) = authorize_or_tie(&turn.actor, Action::ChangeTask)? else {
            return Ok((IssueStatus::Done, None));
        };
        if turn.actor.run().is_some() && before.status.is_open() && standing.has_unheard_word() {
            return Ok((before.status, None));
        }
        let agent = facts.staff.get(agent).ok_or_else(|| Refusal::not_found("agent"))?;
        let (policies, last_review) = (facts.policies.get()?, facts.last_review.get()?.as_ref());
        let (cost, delivered) = (*facts.cost.get()?, facts.delivered.get()?);
        let hold = Resolution { agent, cost, delivered, diff: None, policies, last_review }.hold(issue);
        let is_reviewed = hold.is_some() || policies.iter().any(Policy::reads_changes);
        let work = facts.work.get()?.as_ref().filter(|_| issue.project_id == before.project_id);
        let is_collected =
            turn.actor.run().is_some_and(|run| deliverables::brings_files(run, issue, work.is_some()));
        if is_collected || work.is_some_and(|work| work::must_inspect(work, is_reviewed)) {
            issue.set_status(IssueStatus::InReview, turn.now);
            (issue.stage, issue.handed_in_by) = (Some(Stage::Checking), Some(agent.id));
            return Ok((IssueStatus::InReview, None));
        }
        Ok((if hold.is_some() { IssueStatus::InReview } else { IssueStatus::Done }, hold))
    }
}

/// An agent's word that a task is finished, as policies judge it.
#[derive(Debug, Clone, Copy)]
pub struct Resolution<'a> {
    pub agent: &'a AgentBrief,
    /// Of the task and everything beneath it.
    pub cost: Cents,
    pub delivered: &'a Deliverables,
    /// None if it has changed no file.
    pub diff: Option<&'a Diff>,
    pub policies: &'a [Policy],
    pub last_review: Option<&'a Approval>,
}

impl Resolution<'_> {
    /// The review that it needs, if any.
    pub(in crate::control) fn hold(&self, issue: &Issue) -> Option<FollowUp> {
        let (words, unchanged) = (self.delivered.agents_words(), Diff::default());
        let occasion =
            Occasion::resolution(self.agent, issue, self.cost, self.diff.unwrap_or(&unchanged), words);
        // A task that was held once is reviewed again, or a shorter result would get around the review.
        let again =
            |last: &Approval| occasion.under(last.kind.clone(), last.terms.clone().unwrap_or_default());
        let ruling = occasion.ruling(self.policies).or_else(|| self.last_review.map(again))?;
        Some(FollowUp::Hold { issue: issue.id, requester: self.agent.id, ruling })
    }
}
