//! A person talks to an agent. A chat is no task: nothing continues it, escalates it or counts it towards a goal.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::agents::{self, AgentFields, HireFacts};
use super::comments::NewComment;
use super::input::{MAX_TITLE, line};
use super::wakeups::{WakeRequest, check_can_wake};
use super::{
    Action, Actor, ActorType, Agent, Card, Cause, Chat, ChatId, ChatMessage, Comment, CommentId,
    CompanyStatus, Decided, FollowUp, Incident, IssueId, Priority, Refusal, RefusalKind, Run, RunStatus,
    Secret, Staff, Subject, Turn, Uuid, WakeReason, authorize, excerpt, routines, secrets,
};

/// In characters, of a message or a reply.
pub const MAX_MESSAGE: usize = 100_000;
/// The message that starts afresh.
pub const START_AFRESH: &str = "/new";
const MAX_CARDS_PER_RUN: u32 = 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewMessage {
    /// `/new` starts afresh: the agent is told nothing from before it.
    pub body: String,
    /// Makes it safe to send again.
    pub client_request_id: Option<Uuid>,
}

impl Chat {
    /// It is between one person and the runs that reply.
    pub fn is_open_to(&self, actor: &Actor) -> bool {
        actor.user().as_ref() == Some(&self.user_id)
            || actor.run().is_some_and(|run| run.subject == Subject::Chat(self.id))
    }
}

/// The name under which the caller's chats are kept.
pub fn person(actor: &Actor) -> Decided<String> {
    authorize(actor, Action::Chat)?;
    actor.user().ok_or_else(Refusal::unauthenticated)
}

pub fn open(turn: &mut Turn, agent: &Agent, existing: Option<Chat>) -> Decided<Chat> {
    let user_id = person(&turn.actor)?;
    Ok(existing.unwrap_or_else(|| {
        let chat = Chat {
            id: turn.new_id(),
            company_id: agent.company_id,
            agent_id: agent.id,
            user_id,
            starts_after: None,
            unanswered: None,
            created_at: turn.now,
            updated_at: turn.now,
        };
        turn.insert(chat.clone());
        chat
    }))
}

fn message(turn: &mut Turn, chat: ChatId, author_type: ActorType, body: String) -> ChatMessage {
    ChatMessage {
        id: turn.new_id(),
        company_id: turn.company.id,
        chat_id: chat,
        author_type,
        body,
        card: None,
        made_id: None,
        created_by_run_id: turn.actor.run_id(),
        created_at: turn.now,
    }
}

fn wake(turn: &mut Turn, chat: &Chat) {
    let cause = Cause { comment_id: chat.unanswered, ..WakeReason::ChatMessage.into() };
    turn.wake(WakeRequest {
        priority: Priority::Critical,
        ..WakeRequest::new(chat.agent_id, Subject::Chat(chat.id), cause)
    });
}

#[derive(Debug, Clone)]
pub struct ChatFacts {
    pub agent: Agent,
    /// The agent's chain.
    pub staff: Staff,
    pub incidents: Vec<Incident>,
    pub secrets: Vec<Secret>,
    /// Whether a run is replying now.
    pub is_replying: bool,
}

/// A message that nobody could answer is refused, so that the person does not wait in vain.
pub fn say(turn: &mut Turn, chat: Chat, facts: &ChatFacts, input: &NewMessage) -> Decided<CommentId> {
    person(&turn.actor)?;
    let said = message(turn, chat.id, ActorType::User, line("body", &input.body, MAX_MESSAGE)?);
    let (id, mut chat) = (said.id, Chat { updated_at: turn.now, ..chat });
    if said.body == START_AFRESH {
        chat.starts_after = Some(id);
    } else {
        check_can_wake(&facts.agent, &facts.staff, &facts.incidents)?;
        if turn.company.status != CompanyStatus::Active {
            let message = format!(
                "The company is {}, so no agent can answer. Make it active first.",
                turn.company.status
            );
            return Err(Refusal::conflict("company_paused", message));
        }
        if secrets::first_missing(&facts.agent.required_secrets, &facts.secrets).is_some() {
            let message =
                format!("{} lacks a secret, so it cannot answer. The diagnosis names it.", facts.agent.name);
            return Err(Refusal::conflict("missing_credential", message));
        }
        chat.unanswered = Some(id);
        turn.then(FollowUp::Revive(chat.agent_id));
        if !facts.is_replying {
            wake(turn, &chat);
        }
    }
    turn.insert(said);
    turn.update(chat);
    Ok(id)
}

/// Posts what an ended run has said, and replies next to what it has not heard.
pub fn settle(turn: &mut Turn, mut chat: Chat, run: &Run, reply: Option<String>) {
    let has_succeeded = run.status == RunStatus::Succeeded;
    let is_repeated = run.status == RunStatus::Interrupted;
    let reply = reply.or(run.stdout_excerpt.clone().filter(|_| has_succeeded));
    let reply = reply
        .map(|reply| excerpt(reply.trim(), MAX_MESSAGE))
        .filter(|reply| !reply.is_empty() && !is_repeated);
    let trouble = match (&run.error, &reply) {
        (Some(error), _) if !has_succeeded || reply.is_none() => Some(error.clone()),
        (None, None) => Some("The run ended, and said nothing.".to_owned()),
        _ => None,
    };
    for (author, body) in [(ActorType::Agent, reply), (ActorType::System, trouble)] {
        if let Some(body) = body {
            let posted = message(turn, chat.id, author, body);
            turn.insert(ChatMessage { created_by_run_id: Some(run.id), ..posted });
        }
    }
    if is_repeated || chat.unanswered > run.wake_comment() {
        wake(turn, &chat);
    } else {
        chat.unanswered = None;
    }
    turn.update(Chat { updated_at: turn.now, ..chat });
}

/// The chat that the caller is replying in.
pub fn replied_to_by(actor: &Actor) -> Decided<ChatId> {
    authorize(actor, Action::OfferCard)?;
    actor.run().and_then(|run| run.subject.chat()).ok_or_else(|| {
        Refusal::new(
            RefusalKind::Forbidden,
            "not_in_a_chat",
            "A card is offered in reply to a person's message. Make a request instead.",
        )
    })
}

impl Card {
    /// The agent that it describes. Only a hire describes any.
    pub fn hire(&self) -> Decided<AgentFields> {
        if let Self::Hire { agent } = self { agents::hire_fields(agent) } else { Ok(AgentFields::default()) }
    }
}

/// `offered` counts the calling run's cards so far.
pub fn offer(turn: &mut Turn, card: Card, hire: &HireFacts, offered: u32) -> Decided<CommentId> {
    let chat = replied_to_by(&turn.actor)?;
    if offered >= MAX_CARDS_PER_RUN {
        return Err(Refusal::invalid(
            "limit_exceeded",
            format_args!("One reply offers at most {MAX_CARDS_PER_RUN} cards. Finish it."),
        ));
    }
    let card = match card {
        Card::Hire { .. } => Card::Hire { agent: agents::describe_hire(turn, hire, card.hire()?)? },
        other => other,
    };
    let title = line("title", card.title(), MAX_TITLE)?;
    match &card {
        Card::Task { assignee_agent_id, .. } => turn.then(FollowUp::CheckAssignee(*assignee_agent_id)),
        Card::Routine(plan) => routines::check_plan(turn, plan)?,
        Card::Goal { .. } | Card::Hire { .. } => {}
    }
    let posted = message(turn, chat, ActorType::Agent, title);
    let id = posted.id;
    turn.insert(ChatMessage { card: Some(card), ..posted });
    Ok(id)
}

/// The card to carry out, in the person's own name. None if that has been done.
pub fn card_to_accept(actor: &Actor, message: &ChatMessage) -> Decided<Option<Card>> {
    person(actor)?;
    let card = message.card.clone().ok_or_else(|| {
        Refusal::invalid("no_card", "This message offers nothing. Accept one that has a card.")
    })?;
    Ok(message.made_id.is_none().then_some(card))
}

pub fn mark_accepted(turn: &mut Turn, message: ChatMessage, made: Uuid) {
    turn.update(ChatMessage { made_id: Some(made), ..message });
}

/// The original's clients take a chat for a task, and its messages for comments.
impl ChatMessage {
    pub fn into_comment(self, chat: &Chat) -> Comment {
        Comment {
            id: self.id,
            company_id: self.company_id,
            issue_id: Some(IssueId(chat.id.0)),
            approval_id: None,
            body: self.body,
            place: None,
            author_type: self.author_type,
            author_agent_id: (self.author_type == ActorType::Agent).then_some(chat.agent_id),
            author_user_id: (self.author_type == ActorType::User).then(|| chat.user_id.clone()),
            created_by_run_id: self.created_by_run_id,
            created_at: self.created_at,
            updated_at: self.created_at,
        }
    }
}

impl TryFrom<NewComment> for NewMessage {
    type Error = Refusal;

    fn try_from(comment: NewComment) -> Decided<Self> {
        if comment.place.is_some() || comment.attachment_ids.is_some_and(|ids| !ids.is_empty()) {
            return Err(Refusal::invalid(
                "not_a_task",
                "A message to a chat is only text. Leave out `place` and `attachmentIds`.",
            ));
        }
        Ok(Self { body: comment.body, client_request_id: comment.client_request_id })
    }
}
