//! Choosing a request's reviewer, and moving it up when that one does not answer.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::decision::{Case, Decision, check_reviewer};
use crate::control::policies::Occasion;
use crate::control::wakeups::WakeRequest;
use crate::control::{
    Action, Agent, AgentId, Approval, ApprovalStatus, ApprovalType, Cause, Cents, CompanyId, CompanyStatus,
    Decided, EventType, Policy, Priority, Refusal, ReviewerKind, RouteStep, Staff, Subject, Terms, Trigger,
    Turn, WakeReason, authorize, comments, seconds,
};
use crate::escalation::{Passed, Reviewer, Stance, route};

/// A requester and the agents above it.
#[derive(Debug, Clone, Default)]
pub struct Chain {
    pub staff: Staff,
    humans: HashSet<AgentId>,
}

impl Chain {
    pub fn new(company: CompanyId, agents: &[Agent]) -> Self {
        let humans = agents.iter().filter(|agent| agent.has_human_approver()).map(|agent| agent.id).collect();
        Self { staff: Staff::new(company, agents.iter().map(Agent::brief)), humans }
    }

    fn route(
        &self,
        requester: AgentId,
        terms: &Terms,
        trigger: Trigger,
        excused: &HashMap<AgentId, Passed>,
    ) -> EscalationPath {
        let mut under_policy = terms.stances(trigger);
        let way = route(&self.staff.graph, &requester, |&agent| {
            match (excused.get(&agent), self.staff.get(agent)) {
                _ if self.humans.contains(&agent) => Stance::HumanDecides,
                (Some(&reason), _) => Stance::Excused(reason),
                (None, agent) => agent.map_or(Stance::LacksAuthority, &mut under_policy),
            }
        });
        let (reviewer_kind, reviewer_agent_id) = match way.reviewer {
            Reviewer::Agent(agent) => (ReviewerKind::Agent, Some(agent)),
            Reviewer::Human(agent) => (ReviewerKind::Human, Some(agent)),
            Reviewer::Board => (ReviewerKind::Human, None),
        };
        let route = way.passed.into_iter().map(|(agent_id, reason)| RouteStep { agent_id, reason }).collect();
        EscalationPath { reviewer_kind, reviewer_agent_id, route }
    }

    /// Where an agent's request of this type and amount would go now.
    pub fn path(
        &self,
        requester: AgentId,
        kind: &ApprovalType,
        amount: Cents,
        policies: &[Policy],
    ) -> EscalationPath {
        if kind.goes_straight_to_the_board() {
            return EscalationPath::BOARD;
        }
        let ruling = self
            .staff
            .get(requester)
            .and_then(|agent| Occasion::action(agent, kind, amount).ruling(policies));
        self.route(
            requester,
            &ruling.map(|ruling| ruling.terms).unwrap_or_default(),
            Trigger::ActionRequested,
            &HashMap::new(),
        )
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EscalationPath {
    pub reviewer_kind: ReviewerKind,
    pub reviewer_agent_id: Option<AgentId>,
    /// Each agent passed over, and why.
    pub route: Vec<RouteStep>,
}

impl EscalationPath {
    const BOARD: Self =
        Self { reviewer_kind: ReviewerKind::Human, reviewer_agent_id: None, route: Vec::new() };
}

pub(super) fn ask(turn: &mut Turn, approval: &Approval, reviewer: AgentId) {
    let cause = Cause {
        approval_id: Some(approval.id),
        revision: Some(approval.revision),
        ..WakeReason::ApprovalRequested.into()
    };
    // Somebody else's work is waiting for the answer.
    turn.wake(WakeRequest {
        priority: Priority::High,
        ..WakeRequest::new(reviewer, Subject::Approval(approval.id), cause)
    });
}

/// Routes a pending request past the agents `behind` it. Returns whether its reviewer has to be told.
pub(super) fn assign_reviewer(
    turn: &mut Turn,
    approval: &mut Approval,
    chain: &Chain,
    behind: &[RouteStep],
    is_new: bool,
) -> bool {
    let before = (approval.reviewer_kind, approval.reviewer_agent_id);
    let path = approval.climbs_from().map_or(EscalationPath::BOARD, |requester| {
        let excused =
            behind.iter().chain(&approval.excused).map(|step| (step.agent_id, step.reason)).collect();
        chain.route(requester, &approval.terms.clone().unwrap_or_default(), approval.trigger, &excused)
    });
    (approval.reviewer_kind, approval.reviewer_agent_id, approval.route) =
        (path.reviewer_kind, path.reviewer_agent_id, path.route);
    if !is_new && before == (approval.reviewer_kind, approval.reviewer_agent_id) {
        return false;
    }
    let agent = approval.awaited_agent();
    approval.idle_runs = 0;
    approval.updated_at = turn.now;
    approval.review_due_at = agent.map(|_| turn.now.plus(seconds(turn.company.approval_timeout_sec)));
    match agent {
        Some(agent) => ask(turn, approval, agent),
        None if is_new || before.0 == ReviewerKind::Agent => {
            let needed = if approval.question.is_some() { "An answer" } else { "A decision" };
            let summary = format!("{needed} is needed. {}", approval.headline());
            turn.notify(
                EventType::ApprovalPending,
                approval,
                format!("/approvals/{}", approval.id),
                &summary,
            );
        }
        None => {}
    }
    true
}

fn move_on(turn: &mut Turn, Case { approval: before, chain, .. }: Case, behind: &[RouteStep]) {
    let mut approval = before.clone();
    if approval.status == ApprovalStatus::Pending
        && assign_reviewer(turn, &mut approval, &chain, behind, false)
    {
        let details = json!({
            "reviewerKind": approval.reviewer_kind,
            "reviewerAgentId": approval.reviewer_agent_id,
            "route": approval.route,
        });
        turn.log("approval.rerouted", approval.id, details);
    }
    if approval != before {
        turn.update(approval);
    }
}

/// After the requester's chain has changed.
pub fn reroute(turn: &mut Turn, case: Case) {
    move_on(turn, case, &[]);
}

/// After its reviewer has become unable to run. The request never moves back down.
pub fn bypass(turn: &mut Turn, case: Case) {
    let behind = case.approval.route.clone();
    move_on(turn, case, &behind);
}

pub(super) fn move_up(turn: &mut Turn, mut case: Case, reason: Passed) {
    case.approval
        .excused
        .extend(case.approval.awaited_agent().map(|agent_id| RouteStep { agent_id, reason }));
    bypass(turn, case);
}

/// The note becomes a comment, for the next reviewer to read.
pub fn pass_up(turn: &mut Turn, case: Case, input: Decision) -> Decided<()> {
    check_reviewer(&turn.actor, &case.approval)?;
    crate::approval::check_revision(case.approval.revision, input.seen(&turn.actor, case.approval.id))?;
    if case.approval.awaited_agent().is_none() {
        return Err(Refusal::conflict(
            "nobody_above",
            "Only a request that an agent is reviewing can be passed up. Decide it instead.",
        ));
    }
    if let Some(body) = input.decision_note.filter(|note| !note.trim().is_empty()) {
        comments::on_approval(turn, case.approval.id, body.into())?;
    }
    move_up(turn, case, Passed::PassedUp);
    Ok(())
}

/// A reviewer that has no free slot gets more time: it is working, not ignoring the request.
pub fn time_out(turn: &mut Turn, mut case: Case, reviewer_is_free: bool) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    if case.approval.review_due_at.is_none_or(|due| due > turn.now) {
        return Ok(());
    }
    if reviewer_is_free && turn.company.status == CompanyStatus::Active {
        move_up(turn, case, Passed::TimedOut);
    } else {
        case.approval.review_due_at = Some(turn.now.plus(seconds(turn.company.approval_timeout_sec)));
        turn.update(case.approval);
    }
    Ok(())
}
