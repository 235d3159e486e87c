//! Comments, and whom they wake.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{excerpt, line};
use super::issues::{IssueEvent, IssueFields};
use super::prose::mentions;
use super::wakeups::WakeRequest;
use super::{
    Action, Actor, ActorType, AgentId, Approval, ApprovalId, AttachmentId, Cause, Comment, Decided, FollowUp,
    Issue, IssueStatus, Place, Refusal, Turn, Uuid, WakeReason, authorize,
};

const MAX_PATH: usize = 4096;
const MAX_QUOTED: usize = 500;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewComment {
    pub body: String,
    /// Brings a closed task back to `todo`.
    pub reopen: Option<bool>,
    /// The same as `reopen`.
    pub resume: Option<bool>,
    /// The line of the task's diff that it is about. From the board, this sends a finished task back to its assignee.
    pub place: Option<Place>,
    /// Attachments of the task's or the company's that the caller has uploaded, which move to this comment.
    pub attachment_ids: Option<Vec<AttachmentId>>,
    /// Makes it safe to send again.
    pub client_request_id: Option<Uuid>,
}

impl From<String> for NewComment {
    fn from(body: String) -> Self {
        Self { body, ..Self::default() }
    }
}

impl NewComment {
    fn reopens(&self) -> bool {
        self.reopen == Some(true) || self.resume == Some(true)
    }

    /// The edit that comes before this comment, if it reopens the task.
    pub fn reopening(&self, actor: &Actor, issue: &Issue) -> Option<IssueFields> {
        let is_finished = issue.status.is_resolved() || issue.status == IssueStatus::InReview;
        let sends_back = self.place.is_some() && is_finished && actor.may(Action::OverrideReview);
        (sends_back || (self.reopens() && !issue.status.is_open())).then(|| IssueFields {
            reopen: Some(true),
            status: Some(IssueStatus::Todo),
            ..IssueFields::default()
        })
    }
}

/// The agents that a text might mention, by `urlKey`.
pub type Mentionable = HashMap<String, AgentId>;

/// The `urlKey`s to look up for a text.
pub fn mention_candidates(body: &str) -> BTreeSet<String> {
    mentions(body).into_iter().flatten().collect()
}

fn write(turn: &mut Turn, body: String) -> Decided<Comment> {
    authorize(&turn.actor, Action::Comment)?;
    if body.trim().is_empty() {
        return Err(Refusal::field("body", "is required. Write the comment there."));
    }
    Ok(blank(turn, body))
}

fn blank(turn: &mut Turn, body: String) -> Comment {
    Comment {
        id: turn.new_id(),
        company_id: turn.company.id,
        issue_id: None,
        approval_id: None,
        body,
        place: None,
        author_type: turn.actor.signature().0,
        author_agent_id: turn.actor.agent(),
        author_user_id: turn.actor.user(),
        created_by_run_id: turn.actor.run_id(),
        created_at: turn.now,
        updated_at: turn.now,
    }
}

/// Paperclip's own word on a task, which wakes nobody.
pub(super) fn notice(turn: &mut Turn, issue: &Issue, body: String) {
    let comment = Comment { issue_id: Some(issue.id), ..blank(turn, body) };
    post(turn, issue, &comment);
}

/// Keeps the note with which a request was sent back, under its author's name, when another answer replaces it.
pub(super) fn keep_answer(turn: &mut Turn, approval: &Approval) {
    let body = format!("Revision requested.\n\n{}", approval.decision_note.as_deref().unwrap_or_default());
    let by_agent = approval.decided_by_agent_id.is_some();
    let comment = Comment {
        approval_id: Some(approval.id),
        author_type: if by_agent { ActorType::Agent } else { ActorType::User },
        author_agent_id: approval.decided_by_agent_id,
        author_user_id: approval.decided_by_user_id.clone(),
        created_by_run_id: None,
        created_at: approval.decided_at.unwrap_or(turn.now),
        ..blank(turn, body.trim_end().to_owned())
    };
    turn.insert(comment);
}

/// A block of Markdown that nothing in `text` can end.
pub(super) fn verbatim(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

fn checked_place(place: Place) -> Decided<Place> {
    let text = place.text.map(|text| excerpt(&text, MAX_QUOTED));
    line("place.path", &place.path, MAX_PATH).map(|_| Place { text, ..place })
}

fn post(turn: &mut Turn, issue: &Issue, comment: &Comment) {
    turn.insert(comment.clone());
    let details = json!({
        "identifier": issue.identifier,
        "commentId": comment.id,
        "excerpt": excerpt(&comment.body, 120),
    });
    turn.log("issue.comment_added", issue.id, details);
}

/// The agents that a text mentions, each by the longest name that fits.
fn mentioned(body: &str, agents: &Mentionable) -> BTreeSet<AgentId> {
    mentions(body).iter().filter_map(|keys| keys.iter().find_map(|key| agents.get(key).copied())).collect()
}

/// The board's comment starts again a task that it has blocked, and one that it has parked if it calls on somebody.
pub fn on_issue(turn: &mut Turn, issue: &Issue, agents: &Mentionable, input: NewComment) -> Decided<Comment> {
    let comment = with_edit(turn, issue, agents, input)?;
    let is_addressed = || issue.status.is_active() || !mentioned(&comment.body, agents).is_empty();
    if issue.is_held && issue.status.is_open() && turn.actor.may(Action::HoldWork) && is_addressed() {
        turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Resumed));
    }
    Ok(comment)
}

pub(super) fn with_edit(
    turn: &mut Turn,
    issue: &Issue,
    agents: &Mentionable,
    input: NewComment,
) -> Decided<Comment> {
    let place = input.place.map(checked_place).transpose()?;
    let comment = Comment { issue_id: Some(issue.id), place, ..write(turn, input.body)? };
    post(turn, issue, &comment);
    if !issue.status.is_open() {
        return Ok(comment);
    }

    let (mentioned, from_board) = (mentioned(&comment.body, agents), turn.actor.may(Action::HoldWork));
    let assignee = issue.assignee_agent_id.filter(|_| issue.status.is_active());
    let readers = assignee.map(|agent| (agent, WakeReason::IssueCommented)).into_iter();
    for (agent, reason) in
        readers.chain(mentioned.into_iter().map(|agent| (agent, WakeReason::IssueCommentMentioned)))
    {
        if turn.actor.may(Action::ResumeAgent) {
            turn.then(FollowUp::Revive(agent));
        }
        if turn.actor.agent() != Some(agent) {
            turn.wake(WakeRequest::about(
                issue,
                agent,
                Cause { comment_id: Some(comment.id), from_board, ..reason.into() },
            ));
        }
    }
    if turn.actor.may(Action::DecideRequest) {
        turn.then(FollowUp::Supersede(issue.id, comment.body.clone()));
    }
    if turn.actor.may(Action::RenewAllowance) {
        turn.then(FollowUp::SettleIssue(issue.id, IssueEvent::Progress));
    }
    Ok(comment)
}

pub fn on_approval(turn: &mut Turn, approval: ApprovalId, input: NewComment) -> Decided<Comment> {
    let has_files = input.attachment_ids.as_ref().is_some_and(|ids| !ids.is_empty());
    let for_tasks =
        [("reopen", input.reopens()), ("place", input.place.is_some()), ("attachmentIds", has_files)];
    if let Some((field, _)) = for_tasks.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Refusal::field(field, "applies only to tasks. Leave it out."));
    }
    let comment = Comment { approval_id: Some(approval), ..write(turn, input.body)? };
    turn.insert(comment.clone());
    turn.log("approval.comment_added", approval, json!({"commentId": comment.id}));
    Ok(comment)
}
