//! Creating and changing a task. A new task is an edit of a blank one, so both pass the same checks.

use std::time::Duration;

use serde_json::json;

use super::consequences::{follow_change, follow_creation, follow_during_run};
use super::placement::check_assignee;
use super::transition::Transition;
use super::{EditFacts, IssueEvent, IssueFields, MAX_TASKS_PER_RUN, Standing, start_not_approved, ties};
use crate::control::input::{MAX_TITLE, changes, line, overwrite};
use crate::control::ripples::Ripple;
use crate::control::{
    Action, ApprovalScope, Comment, Decided, EarlierResult, Effect, Firing, FollowUp, Issue, IssueId,
    IssueStatus, Object, Priority, Refusal, Turn, authorize, comments,
};
use crate::issue::{ChangeRefusal, Ties, check_edit};

const MAX_WAKE_AHEAD: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Clone)]
pub struct Edited {
    pub changes: Object,
    pub comment: Option<Comment>,
}

/// A checked edit that has yet to take effect.
struct Draft {
    issue: Issue,
    blockers: Option<Vec<IssueId>>,
    comment: Option<String>,
    /// The request that the new status calls for.
    request: Option<FollowUp>,
}

pub fn create(turn: &mut Turn, facts: &EditFacts, fields: IssueFields) -> Decided<Issue> {
    create_by(turn, facts, fields, None)
}

pub(in crate::control) fn create_by(
    turn: &mut Turn,
    facts: &EditFacts,
    mut fields: IssueFields,
    firing: Option<&Firing>,
) -> Decided<Issue> {
    authorize(&turn.actor, if firing.is_some() { Action::FireRoutine } else { Action::CreateTask })?;
    if *facts.created_by_run.get()? >= MAX_TASKS_PER_RUN {
        let message = format!(
            "A run may create at most {MAX_TASKS_PER_RUN} tasks. Group the work, and let your reports split it further."
        );
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let number = turn.company.issue_counter.saturating_add(1);
    let blank = Issue {
        id: turn.new_id(),
        company_id: turn.company.id,
        identifier: format!("{}-{number}", turn.company.issue_prefix),
        issue_number: number,
        title: String::new(),
        description: None,
        status: if firing.is_some() { IssueStatus::Todo } else { IssueStatus::Backlog },
        priority: Priority::default(),
        assignee_agent_id: None,
        parent_id: None,
        goal_id: None,
        project_id: None,
        branch: None,
        stage: None,
        handed_in_by: None,
        result: None,
        estimate_cents: None,
        billing_code: None,
        request_depth: 0,
        wake_at: None,
        wake_set_at: None,
        checkout_run_id: None,
        created_by_agent_id: turn.actor.agent(),
        created_by_user_id: turn.actor.user(),
        created_by_run_id: turn.actor.run_id(),
        routine_id: firing.map(|firing| firing.routine_id),
        firing_id: firing.map(|firing| firing.id),
        idle_runs: 0,
        stall_reported: false,
        cleared_to_start: false,
        is_held: false,
        left_by: None,
        times_sent_back: 0,
        started_at: None,
        completed_at: None,
        cancelled_at: None,
        created_at: turn.now,
        updated_at: turn.now,
    };
    let assigned = matches!(fields.assignee_agent_id, Some(Some(_)));
    fields.status = fields.status.or(firing.is_none().then(|| IssueStatus::initial(assigned)));
    let draft = draft(turn, &Standing::of_new(blank), facts, fields, true)?;
    let issue = draft.issue.clone();

    turn.company.issue_counter = number;
    turn.insert(issue.clone());
    let details = json!({
        "identifier": issue.identifier,
        "title": issue.title,
        "status": issue.status,
        "assigneeAgentId": issue.assignee_agent_id,
        "parentId": issue.parent_id,
    });
    turn.log("issue.created", issue.id, details);
    follow_creation(turn, &issue, facts.placement.parent(&issue)?);
    conclude(turn, draft, facts)?;
    if issue.status.is_active() {
        turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Touched));
    }
    Ok(issue)
}

pub fn update(
    turn: &mut Turn,
    standing: &Standing,
    facts: &EditFacts,
    fields: IssueFields,
) -> Decided<Edited> {
    let before = &standing.issue;
    check_edit(ties(&turn.actor, before, &facts.staff))?;
    let own_lock = standing.lock.as_ref().filter(|lock| Some(lock.agent_id) == turn.actor.agent());
    if let Some(lock) = own_lock.filter(|lock| turn.actor.run_id().is_some_and(|run| run != lock.id)) {
        let message = "Another run of yours is working on this task. Leave it to that run.";
        let code = "issue_write_assignee_run_lock";
        return Err(Refusal::conflict(code, message).with("code", code).with("executionRunId", lock.id));
    }
    let status_given = fields.status.is_some();
    let mut draft = draft(turn, standing, facts, fields, false)?;
    let reassigned = draft.issue.assignee_agent_id.is_some_and(|to| Some(to) != before.assignee_agent_id);
    let says_go_on = !status_given && (reassigned || draft.comment.is_some());
    if says_go_on && before.status == IssueStatus::Blocked && turn.actor.may(Action::HoldWork) {
        draft.issue.let_go(turn.now);
    }
    let issue = draft.issue.clone();

    check_no_dodge(ties(&turn.actor, before, &facts.staff), standing, &issue)?;
    if standing.start_pending() && start_terms(&issue) != start_terms(before) {
        // The policies are asked again when the task is settled.
        turn.then(FollowUp::CancelApprovals(ApprovalScope::Governing(issue.id)));
    }

    let mut changes = changes(before, &issue);
    changes.extend(draft.blockers.as_ref().map(|to| ("blockedByIssueIds".to_owned(), json!({"to": to}))));
    turn.update(issue.clone());
    turn.log("issue.updated", issue.id, json!({"identifier": issue.identifier, "changes": changes}));
    if let Some(result) = before.result.clone().filter(|_| issue.result != before.result) {
        let earlier = EarlierResult { id: turn.new_id(), issue_id: issue.id, result, replaced_at: turn.now };
        turn.insert(earlier);
    }
    if (&issue.title, &issue.description, &issue.result)
        != (&before.title, &before.description, &before.result)
    {
        turn.push(Effect::Reindex(issue.id));
    }
    follow_change(turn, before, &issue);
    follow_during_run(turn, standing, &issue);
    if issue.project_id != before.project_id {
        turn.then(FollowUp::Spread(Ripple::Reproject { issue: issue.id, from: before.project_id }));
    }
    let wait_dropped =
        (draft.blockers.is_some() && !standing.open_blockers.is_empty()) || issue.wake_at < before.wake_at;
    let comment = conclude(turn, draft, facts)?;
    let event = if wait_dropped && !status_given { IssueEvent::WaitEnded } else { IssueEvent::Touched };
    turn.then(FollowUp::SettleIssue(issue.id, event));
    Ok(Edited { changes, comment })
}

/// What an approval to start is an approval of.
fn start_terms(issue: &Issue) -> impl PartialEq {
    (issue.assignee_agent_id, &issue.title, issue.priority, issue.estimate_cents)
}

/// Refuses an edit that is harmless in itself, and would get around another rule.
fn check_no_dodge(ties: Ties, standing: &Standing, after: &Issue) -> Decided<()> {
    let before = &standing.issue;
    let only_holds = !(ties.board || ties.creator || ties.above_assignee);
    let stays_closed = !before.status.is_open() && !after.status.is_open();
    let new_result = !ties.board && after.result != before.result;
    let kept = after.assignee_agent_id == before.assignee_agent_id;
    Err(match () {
        () if (new_result || (only_holds && !kept)) && standing.review_pending() => {
            ChangeRefusal::ReviewPending.into()
        }
        () if new_result && stays_closed => ChangeRefusal::Closed.into(),
        () if only_holds && kept && standing.start_pending() && start_terms(after) != start_terms(before) => {
            start_not_approved()
        }
        // It could put the task beneath one of its own, and cancel that.
        () if only_holds && after.parent_id != before.parent_id => Refusal::forbidden(
            "Only a task's creator, an agent above its assignee or the board may move it. Ask one of them.",
        ),
        () => return Ok(()),
    })
}

fn conclude(turn: &mut Turn, draft: Draft, facts: &EditFacts) -> Decided<Option<Comment>> {
    let Draft { issue, blockers, comment, request } = draft;
    if let Some(blockers) = blockers {
        turn.push(Effect::SetBlockers { issue: issue.id, blockers });
    }
    if let Some(request) = request {
        turn.then(request);
    }
    comment.map(|body| comments::with_edit(turn, &issue, &facts.mentionable, body.into())).transpose()
}

fn draft(
    turn: &Turn,
    standing: &Standing,
    facts: &EditFacts,
    fields: IssueFields,
    is_new: bool,
) -> Decided<Draft> {
    let before = &standing.issue;
    let (blockers, names_result) = (fields.blockers()?, fields.result.is_some());
    let moved = fields.moves((!is_new).then_some(before));
    let mut issue = Issue { updated_at: turn.now, ..before.clone() };
    overwrite!(
        issue,
        fields,
        title,
        description,
        priority,
        parent_id,
        result,
        wake_at,
        estimate_cents,
        billing_code
    );
    issue.title = line("title", &issue.title, MAX_TITLE)?;
    if let Some(criteria) = fields.acceptance_criteria.filter(|criteria| !criteria.is_empty()) {
        let list = format!("## Acceptance Criteria\n\n- {}", criteria.join("\n- "));
        issue.description =
            Some(issue.description.map_or_else(|| list.clone(), |text| format!("{text}\n\n{list}")));
    }
    if issue.wake_at != before.wake_at && issue.wake_at > Some(turn.now.plus(MAX_WAKE_AHEAD)) {
        return Err(Refusal::invalid(
            "limit_exceeded",
            "`wakeAt` may be at most a day ahead. Set it again when you are woken.",
        )
        .with("field", "wakeAt"));
    }

    if fields.wake_at.is_some() {
        issue.wake_set_at = Some(turn.now);
    }

    let placement = &facts.placement;
    if moved || blockers.is_some() {
        placement.check_waits(&issue, blockers.as_deref())?;
    }
    if moved {
        placement.check_parent(&turn.actor, &issue)?;
        issue.request_depth =
            placement.parent(&issue)?.map_or(0, |parent| parent.request_depth.saturating_add(1));
    }
    if is_new && issue.routine_id.is_none() {
        issue.routine_id = placement.parent(&issue)?.and_then(|parent| parent.routine_id);
    }
    issue.request_depth = fields.request_depth.filter(|&depth| depth > 0).unwrap_or(issue.request_depth);

    let reopen = fields.reopen == Some(true) && !before.status.is_open();
    if let Some(named) = &fields.assignee_agent_id {
        let known = || facts.named_assignee.ok_or_else(|| Refusal::unknown("assigneeAgentId", "agent"));
        issue.assignee_agent_id = named.as_ref().map(|_| known()).transpose()?;
    }
    let reassigned = issue.assignee_agent_id != before.assignee_agent_id;
    let delegated_anew = moved && turn.actor.is(issue.created_by_agent_id);
    if let Some(assignee) = issue.assignee_agent_id.filter(|_| reassigned || reopen || delegated_anew) {
        if reassigned {
            turn.actor.check_may_assign_to(assignee)?;
        }
        check_assignee(&turn.actor, &issue, assignee, &facts.staff, placement.ancestors.get()?)?;
    }
    if reassigned {
        issue.change_hands(issue.assignee_agent_id, turn.now);
        issue.wake_at = fields.wake_at.flatten();
    }

    match fields.goal_id {
        Some(None) if !is_new && turn.actor.may(Action::ChangeTask) => issue.goal_id = None,
        named if moved || named.is_some_and(|named| named != before.goal_id) => {
            issue.goal_id = placement.goal_for(turn, &issue, named.flatten())?;
        }
        _ => {}
    }

    // The original's clients send null for a new task, and mean the default.
    let named_project = fields.project_id.filter(|named| named.is_some() || !is_new);
    if is_new || named_project.is_some() {
        issue.project_id = placement.project_for(&issue, named_project)?;
    }
    if issue.project_id != before.project_id {
        if standing.issue.awaits_its_files() {
            return Err(ChangeRefusal::ReviewPending.into());
        }
        // Its work stays with the old project, and is taken up again if it moves back.
        (issue.branch, issue.stage) = (None, None);
    }

    let comment = fields.comment.filter(|comment| !comment.trim().is_empty());
    let mut request = None;
    if let Some(status) = fields.status.or(reopen.then_some(IssueStatus::Todo)) {
        let ties = ties(&turn.actor, if is_new { &issue } else { before }, &facts.staff);
        let (comment, descriptor) = (comment.as_deref(), fields.unblock_descriptor.as_ref());
        let transition = Transition {
            status,
            ties,
            reopen,
            names_blockers: blockers.is_some(),
            names_result,
            is_new,
            comment,
            descriptor,
        };
        request = transition.apply(turn, standing, facts, &mut issue)?;
    }
    if turn.actor.may(Action::RenewAllowance) || !issue.status.is_open() {
        issue.idle_runs = 0;
    }
    Ok(Draft { issue, blockers, comment, request })
}
