//! A task that cannot go on becomes a request, and each one goes higher than the last.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::request::{Links, blank, open};
use super::routing::{Chain, assign_reviewer};
use crate::control::input::object;
use crate::control::issues::{self, Standing};
use crate::control::{
    Approval, ApprovalId, ApprovalStatus, ApprovalType, Decided, Grant, IssueStatus, Refusal, RouteStep,
    Trigger, Turn,
};
use crate::escalation::Passed;
use crate::issue::{ChangeRefusal, check_edit};

#[derive(Debug, Clone)]
pub struct Escalation {
    reason: String,
    to_board: bool,
    trigger: Trigger,
    grants: Option<Grant>,
}

impl Escalation {
    pub(in crate::control) fn by_agent(reason: Option<String>, to_board: bool) -> Self {
        let reason =
            reason.unwrap_or_else(|| "The task was marked blocked, with no reason given.".to_owned());
        Self { reason, to_board, trigger: Trigger::Manual, grants: None }
    }

    pub(in crate::control) fn for_no_progress(runs: u32) -> Self {
        let reason = format!(
            "{runs} runs in a row made no progress on this task. Say how it should go on, reassign it, or cancel it."
        );
        Self { reason, to_board: false, trigger: Trigger::System, grants: None }
    }

    pub(in crate::control) fn for_its_workspace(cause: &str) -> Self {
        Self {
            reason: format!("{cause} Then approve this, and the task runs."),
            to_board: true,
            trigger: Trigger::System,
            grants: None,
        }
    }

    /// `fault` completes "This task …".
    pub(in crate::control) fn for_its_files(times: u32, fault: &str) -> Self {
        let reason = format!(
            "This task has been finished {times} times in a row, and still {fault}. Its last comment has the details. Say how it should go on, reassign it, or cancel it."
        );
        Self { reason, to_board: false, trigger: Trigger::System, grants: None }
    }

    pub(in crate::control) fn for_its_pull_request(url: &str) -> Self {
        let reason = format!(
            "Its pull request was closed without being merged: {url}. Say what should change, or cancel the task."
        );
        Self { reason, to_board: true, trigger: Trigger::System, grants: None }
    }

    pub(in crate::control) fn for_its_routine(cause: &str) -> Self {
        let reason = format!("{cause} Then approve this, and the task goes on.");
        Self { reason, to_board: true, trigger: Trigger::System, grants: None }
    }

    pub(super) fn for_denials(reason: String, grants: Option<Grant>) -> Self {
        Self { reason, to_board: true, trigger: Trigger::System, grants }
    }

    pub(super) fn for_no_revision(sent_back: &Approval) -> Self {
        let kind = sent_back.kind.as_str();
        let reason = format!(
            "The assignee's `{kind}` request was sent back and never resubmitted. Say how the task should go on."
        );
        Self { reason, to_board: false, trigger: Trigger::System, grants: None }
    }
}

words! {
    pub enum EscalateTo {
        Manager = "manager",
        Board = "board",
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EscalationInput {
    pub reason: String,
    /// By default, `manager`.
    pub to: Option<EscalateTo>,
}

pub fn escalate_on_request(
    turn: &mut Turn,
    standing: &Standing,
    chain: &Chain,
    last: Option<&Approval>,
    input: EscalationInput,
) -> Decided<ApprovalId> {
    check_edit(issues::ties(&turn.actor, &standing.issue, &chain.staff))?;
    if input.reason.trim().is_empty() {
        return Err(Refusal::field("reason", "is required. Say what the task needs."));
    }
    if !standing.issue.status.is_open() {
        return Err(ChangeRefusal::Closed.into());
    }
    issues::check_not_held(&turn.actor, &standing.issue)?;
    if standing.review_pending() || standing.start_pending() {
        return Err(ChangeRefusal::ReviewPending.into());
    }
    escalate(
        turn,
        standing,
        chain,
        last,
        Escalation::by_agent(Some(input.reason), input.to == Some(EscalateTo::Board)),
    )
}

/// Blocks an open task and asks about it. `chain` is its assignee's, and `last` its latest escalation.
pub fn escalate(
    turn: &mut Turn,
    standing: &Standing,
    chain: &Chain,
    last: Option<&Approval>,
    escalation: Escalation,
) -> Decided<ApprovalId> {
    let before = &standing.issue;
    if before.status != IssueStatus::Blocked && !before.is_held {
        let mut issue = before.clone();
        issue.set_status(IssueStatus::Blocked, turn.now);
        issues::save(turn, before, &issue, "issue.updated");
    }
    let payload = object(
        &json!({"issueId": before.id, "identifier": before.identifier, "title": before.title, "reason": escalation.reason}),
    );

    // One open question at a time: asking again rewords it.
    if let Some(pending) = last.filter(|last| last.status == ApprovalStatus::Pending) {
        let mut approval = Approval {
            board_only: pending.board_only || escalation.to_board,
            grants: escalation.grants,
            ..pending.clone()
        };
        if payload != pending.payload || approval.board_only != pending.board_only {
            turn.insert(pending.current_round());
            (approval.payload, approval.revision) = (payload, pending.revision.saturating_add(1));
            assign_reviewer(turn, &mut approval, chain, &pending.route, true);
            turn.log(
                "approval.resubmitted",
                approval.id,
                json!({"type": approval.kind, "revision": approval.revision}),
            );
            turn.update(approval);
        }
        return Ok(pending.id);
    }
    super::review::supersede(turn, standing);

    let asked = last.into_iter().flat_map(|last| {
        let passed = last.route.iter().chain(&last.excused).filter(|step| step.reason != Passed::Requester);
        passed.map(|step| step.agent_id).chain(last.reviewer_agent_id)
    });
    let asked: std::collections::BTreeSet<_> = asked.collect();
    let approval = Approval {
        trigger: escalation.trigger,
        grants: escalation.grants,
        issue_id: Some(before.id),
        board_only: escalation.to_board || last.is_some_and(|last| last.board_only),
        excused: asked
            .into_iter()
            .map(|agent_id| RouteStep { agent_id, reason: Passed::AskedBefore })
            .collect(),
        ..blank(turn, ApprovalType::Escalation, before.assignee_agent_id, payload)
    };
    open(turn, approval, &Links::default(), chain)
}
