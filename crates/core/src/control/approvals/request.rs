//! Making a request, and making it again.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::decision::Case;
use super::routing::{Chain, assign_reviewer};
use super::strategy;
use crate::control::agents::{self, AgentFields, HireFacts};
use crate::control::input::{MAX_NAME, line};
use crate::control::policies::Occasion;
use crate::control::{
    Action, Actor, Agent, AgentId, Approval, ApprovalId, ApprovalStatus, ApprovalType, Cents, Decided,
    Effect, Fact, Goal, GoalId, IssueBrief, IssueId, Need, Object, Policy, Refusal, ReviewerKind, Staff,
    Trigger, Turn, authorize_as, routines,
};

const MAX_LINKS: usize = 1000;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewApproval {
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: ApprovalType,
    #[schema(value_type = Object)]
    pub payload: Object,
    /// Only the board may name another agent.
    pub requested_by_agent_id: Option<AgentId>,
    /// The tasks that wait for it. By default, the calling run's task does.
    pub issue_ids: Option<Vec<IssueId>>,
}

impl NewApproval {
    /// Its type as it is kept. Spaces around a name do not make it another.
    pub fn checked_kind(&self) -> Decided<ApprovalType> {
        Ok(line("type", self.kind.as_str(), MAX_NAME)?.into())
    }

    pub fn requester(&self, actor: &Actor) -> Option<AgentId> {
        self.requested_by_agent_id.or(actor.agent())
    }

    /// For a strategy: the goal that it names, or else the oldest active one.
    pub fn goal_needed(&self) -> Decided<Need<Option<GoalId>>> {
        Ok(match self.checked_kind()? {
            ApprovalType::Strategy => Need::Load(strategy::goal_in(&self.payload)?),
            _ => Need::Skip,
        })
    }
}

/// The agent that a request describes. Only a hire describes any.
pub fn hire_in(kind: &ApprovalType, payload: &Object) -> Decided<AgentFields> {
    if *kind == ApprovalType::Hire { agents::hire_fields(payload) } else { Ok(AgentFields::default()) }
}

/// The tasks that a request is linked to.
#[derive(Debug, Clone, Default)]
pub struct Links {
    /// Each once.
    pub named: Vec<IssueId>,
    /// The calling run's task, which stands in if none is named.
    pub fallback: Option<IssueId>,
    pub found: Vec<IssueBrief>,
}

impl Links {
    /// The links before the store has looked for them.
    pub fn wanted(actor: &Actor, mut named: Vec<IssueId>) -> Decided<Self> {
        if named.len() > MAX_LINKS {
            let message =
                format!("A request is linked to at most {MAX_LINKS} tasks. Link their parent instead.");
            return Err(Refusal::invalid("limit_exceeded", message));
        }
        named.sort();
        named.dedup();
        let fallback = actor.run().and_then(|run| run.subject.issue()).filter(|_| named.is_empty());
        Ok(Self { named, fallback, found: Vec::new() })
    }

    pub fn ids(&self) -> Vec<IssueId> {
        self.named.iter().copied().chain(self.fallback).collect()
    }
}

#[derive(Debug, Clone)]
pub struct RequestFacts {
    /// The requester's.
    pub chain: Chain,
    pub goal: Fact<Option<Goal>>,
    pub hire: HireFacts,
    /// For each agent that a strategy names.
    pub strategy_hires: Vec<HireFacts>,
    pub policies: Vec<Policy>,
}

pub(in crate::control) fn blank(
    turn: &mut Turn,
    kind: ApprovalType,
    requester: Option<AgentId>,
    payload: Object,
) -> Approval {
    Approval {
        id: turn.new_id(),
        company_id: turn.company.id,
        board_only: kind.goes_straight_to_the_board(),
        kind,
        status: ApprovalStatus::Pending,
        trigger: Trigger::Manual,
        payload,
        revision: 1,
        requesting_agent_id: requester,
        requested_by_user_id: turn.actor.user(),
        reviewer_kind: ReviewerKind::Human,
        reviewer_agent_id: None,
        route: Vec::new(),
        decision_note: None,
        decided_by_user_id: None,
        decided_by_agent_id: None,
        decided_at: None,
        goal_id: None,
        issue_id: None,
        hired_agent_id: None,
        origin_id: None,
        incident_id: None,
        terms: None,
        grants: None,
        question: None,
        default_at: None,
        asked_about: None,
        excused: Vec::new(),
        idle_runs: 0,
        review_due_at: None,
        created_at: turn.now,
        updated_at: turn.now,
    }
}

/// Routes a new request and stores it.
pub(in crate::control) fn open(
    turn: &mut Turn,
    mut approval: Approval,
    links: &Links,
    chain: &Chain,
) -> Decided<ApprovalId> {
    let ours = links.found.iter().filter(|issue| issue.company_id == approval.company_id);
    let issues: Vec<_> = ours.map(|issue| issue.id).chain(approval.issue_id).collect();
    if issues.len() < links.named.len() {
        return Err(Refusal::unknown("issueIds", "task"));
    }
    if approval.issue_id.is_none()
        && approval.trigger != Trigger::System
        && approval.kind != ApprovalType::Strategy
    {
        let of_run = turn.actor.run().and_then(|run| run.goal_id);
        approval.goal_id =
            approval.goal_id.or(of_run).or(links.found.first().and_then(|issue| issue.goal_id));
    }
    assign_reviewer(turn, &mut approval, chain, &[], true);
    let id = approval.id;
    let details = json!({
        "type": approval.kind,
        "reviewerKind": approval.reviewer_kind,
        "reviewerAgentId": approval.reviewer_agent_id,
    });
    turn.log("approval.created", id, details);
    turn.insert(approval);
    turn.push(Effect::LinkIssues { approval: id, issues });
    Ok(id)
}

pub fn create(turn: &mut Turn, facts: &RequestFacts, input: NewApproval) -> Decided<ApprovalId> {
    let (kind, requester) = (input.checked_kind()?, input.requester(&turn.actor));
    authorize_as(&turn.actor, Action::RequestApproval, requester)?;
    if let Some(requester) = requester {
        let known = facts.chain.staff.get(requester).filter(|agent| agent.status.is_employed());
        known.ok_or_else(|| Refusal::unknown("requestedByAgentId", "working agent"))?;
    }
    let mut approval = blank(turn, kind, requester, input.payload);
    match approval.kind {
        ApprovalType::Hire if approval.payload.get("agentId").is_some_and(|id| !id.is_null()) => {
            return Err(Refusal::field(
                "payload.agentId",
                "is set by the server. Leave it out of a new hire.",
            ));
        }
        ApprovalType::Hire => {
            let fields = agents::hire_fields(&approval.payload)?;
            return agents::request_hire(turn, &facts.hire, fields).map(|(_, approval)| approval);
        }
        ApprovalType::Strategy => {
            let goal = facts
                .goal
                .get()?
                .as_ref()
                .filter(|goal| goal.company_id == turn.company.id)
                .map(|goal| goal.id);
            if strategy::goal_in(&approval.payload)?.is_some() && goal.is_none() {
                return Err(Refusal::unknown("payload.goalId", "goal"));
            }
            approval.payload = strategy::checked(turn, approval.payload, goal, &facts.strategy_hires)?;
            approval.goal_id = goal;
        }
        _ => routines::check_proposal(turn, &approval)?,
    }
    apply_policies(&mut approval, &facts.chain.staff, &facts.policies)?;
    open(turn, approval, &facts.hire.links, &facts.chain)
}

/// Each revision is judged anew, or a small request could grow after it was routed.
fn apply_policies(approval: &mut Approval, staff: &Staff, policies: &[Policy]) -> Decided<()> {
    let amount = serde_json::from_value::<Option<Cents>>(
        approval.payload.get("amountCents").cloned().unwrap_or_default(),
    );
    let amount = amount
        .map_err(|error| Refusal::field("payload.amountCents", format_args!("is not valid: {error}.")))?;
    let requester = approval.requesting_agent_id.and_then(|requester| staff.get(requester));
    // A hire is the board's alone, whatever a policy says.
    let ruling = requester.filter(|_| approval.hired_agent_id.is_none()).and_then(|agent| {
        Occasion::action(agent, &approval.kind, amount.unwrap_or_default()).ruling(policies)
    });
    approval.trigger = ruling.as_ref().map_or(Trigger::Manual, |ruling| ruling.trigger);
    approval.terms = ruling.map(|ruling| ruling.terms);
    Ok(())
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Resubmission {
    /// Replaces the last one.
    #[schema(value_type = Option<Object>)]
    pub payload: Option<Object>,
}

/// `hire` is about the requester, whatever the request is for.
pub fn resubmit(
    turn: &mut Turn,
    case: Case,
    hire: &HireFacts,
    strategy_hires: &[HireFacts],
    policies: &[Policy],
    input: Resubmission,
) -> Decided<()> {
    let before = case.approval;
    if !turn.actor.may_or_is(Action::ResubmitRequest, before.requesting_agent_id) {
        return Err(Refusal::forbidden(
            "Only its requester or the board may resubmit a request. Make one of your own.",
        ));
    }
    let revision = crate::approval::resubmit(before.status, before.revision)?;
    if before.issue_id.is_some() {
        let message = "This request was answered, and its task is back with you. Resolve or escalate the task again instead.";
        return Err(Refusal::conflict("approval_answered", message));
    }
    let mut payload = input.payload.unwrap_or_else(|| before.payload.clone());
    for field in ["goalId", "agentId"] {
        let Some(fixed) = before.payload.get(field) else { continue };
        if payload
            .insert(field.to_owned(), fixed.clone())
            .is_some_and(|given| !given.is_null() && given != *fixed)
        {
            let message = format!(
                "`payload.{field}` was fixed at the first submission. Leave it as it is, or make a new request."
            );
            return Err(Refusal::invalid("payload_subject_fixed", message));
        }
    }
    if let Some(hired) = before.hired_agent_id {
        payload = agents::rewrite_hire(turn, hired, hire, &payload)?;
    } else if before.kind == ApprovalType::Strategy {
        payload = strategy::checked(turn, payload, before.goal_id, strategy_hires)?;
    }

    turn.insert(before.current_round());
    let mut approval = Approval {
        status: ApprovalStatus::Pending,
        payload,
        revision,
        decision_note: None,
        decided_by_user_id: None,
        decided_by_agent_id: None,
        decided_at: None,
        ..before
    };
    routines::check_proposal(turn, &approval)?;
    apply_policies(&mut approval, &hire.agent.staff, policies)?;
    assign_reviewer(turn, &mut approval, &case.chain, &[], true);
    turn.log("approval.resubmitted", approval.id, json!({"type": approval.kind, "revision": revision}));
    turn.update(approval);
    Ok(())
}

/// Shows a hire's new manager. If it is pending, that is a revision, which nobody has approved by having read the last.
pub fn restate_hire(turn: &mut Turn, before: Approval, agent: &Agent) {
    let mut approval = Approval { updated_at: turn.now, ..before.clone() };
    approval.payload.insert("reportsTo".to_owned(), json!(agent.reports_to));
    if before.status == ApprovalStatus::Pending {
        turn.insert(before.current_round());
        approval.revision = before.revision.saturating_add(1);
    }
    turn.update(approval);
}
