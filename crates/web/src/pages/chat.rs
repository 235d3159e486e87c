//! A conversation with an agent, and the stream that brings its reply as it is written.

use std::collections::HashMap;

use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use paperclip_core::control::chats::{NewMessage, START_AFRESH};
use paperclip_core::control::view::{ChatView, QuestionStatus};
use paperclip_core::control::{
    ActorType, AdapterType, AgentId, Card, ChatMessage, CommentId, CompanyId, CompanyStatus, GoalId, Hold,
    IssueId, PauseReason, Reference, RoutineId, RunId, Sandbox,
};
use paperclip_store::Notice;
use serde::Serialize;

use super::approvals::Candidate;
use super::prelude::*;
use crate::failure::Failure;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/chat", get(show))
        .route("/companies/{company}/chat/{agent}", post(say))
        .route("/companies/{company}/chat/{agent}/events", get(follow))
        .route("/chat-messages/{message}/accept", post(accept))
}

/// What an open page is told of its chat.
#[derive(Clone, PartialEq, Serialize)]
struct ReplySoFar {
    /// Changes when the page has to be loaded again.
    mark: String,
    run: Option<RunId>,
    /// The reply so far, as sanitised markup.
    draft: String,
}

impl ReplySoFar {
    fn of(view: Option<&ChatView>) -> Self {
        let run = view.and_then(|view| view.run_id);
        let ids = [view.and_then(|view| view.latest_message_id).map(|id| id.0), run.map(|id| id.0)];
        let draft = view.and_then(|view| view.draft.as_deref()).unwrap_or_default();
        let mark = ids.map(|id| id.unwrap_or_default().to_string()).join(" ");
        Self { mark, run, draft: draft.markdown().to_string() }
    }
}

#[derive(Template)]
#[template(path = "chat.html")]
struct Show {
    ui: Ui,
    /// None in a company that has nobody yet.
    agent: Option<AgentId>,
    view: Option<ChatView>,
    mark: String,
    /// What keeps the reply from starting.
    hold: Option<Hold>,
    messages: Vec<ChatMessage>,
    /// The cards of the reply that is being written, which stand beneath it.
    offers: Vec<ChatMessage>,
    pager: Pager,
    is_latest: bool,
}

impl Show {
    fn candidate(&self, card: &Card) -> Option<Candidate> {
        let Card::Hire { agent } = card else { return None };
        Candidate::new(card.hire().ok()?, agent)
    }

    fn made(&self, message: &ChatMessage) -> Option<String> {
        let id = message.made_id?;
        Some(match message.card.as_ref()? {
            Card::Goal { .. } => GoalId(id).href(),
            Card::Task { .. } => IssueId(id).href(),
            Card::Routine(_) => RoutineId(id).href(),
            Card::Hire { .. } => AgentId(id).href(),
        })
    }

    fn consequence(&self, card: &Card) -> &'static str {
        match card {
            Card::Goal { .. } => "Accepting sets this goal, and wakes the CEO.",
            Card::Task { .. } => "Accepting creates this task, and wakes its assignee.",
            Card::Routine(_) => "Accepting starts this routine. Each of its tasks spends.",
            Card::Hire { .. } => "Accepting creates this agent, exactly as shown, and starts spending.",
        }
    }
}

/// A run offers its cards as it goes, but the reply that introduces them is posted only at its end.
fn put_cards_after_replies(messages: &mut [ChatMessage]) {
    let replies: HashMap<RunId, CommentId> = messages
        .iter()
        .filter(|message| message.author_type == ActorType::Agent && message.card.is_none())
        .filter_map(|reply| Some((reply.created_by_run_id?, reply.id)))
        .collect();
    messages.sort_by_key(|message| match offered_by(message).and_then(|run| replies.get(&run)) {
        Some(&reply) => (reply, Some(message.id)),
        None => (message.id, None),
    });
}

/// None unless it is a card.
fn offered_by(message: &ChatMessage) -> Option<RunId> {
    message.card.as_ref().and(message.created_by_run_id)
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Chat)?;
        let agent = visit.query.choice("agent")?.or_else(|| ui.ceo());
        let view = agent.map(|agent| reader.chat_with(company, &Reference::Id(agent))).transpose()?.flatten();
        let (mut messages, pager) = Pager::load(&visit.query, |page| {
            let Some(view) = &view else { return Ok(Vec::new()) };
            Ok(reader.chat_messages(view.chat.id, page)?.into_iter().rev().collect())
        })?;
        put_cards_after_replies(&mut messages);
        let run = view.as_ref().and_then(|view| view.run_id);
        let (offers, messages) =
            messages.into_iter().partition(|message| run.is_some() && offered_by(message) == run);
        Ok(Show {
            hold: run.and_then(|run| reader.run(run).ok()?.hold),
            mark: ReplySoFar::of(view.as_ref()).mark,
            is_latest: visit.query.count("offset")?.unwrap_or(0) == 0,
            pager: pager.by_age(),
            ui,
            agent,
            view,
            messages,
            offers,
        })
    };
    visit.show(page).await
}

async fn say(At((company, agent)): At<(CompanyId, AgentId)>, post: Post) -> Response {
    post.act(move |writer, form| {
        let message = NewMessage { body: form.get("body").to_owned(), ..NewMessage::default() };
        writer.say(company, &Reference::Id(agent), message)?;
        Ok(Then::Open(company.at(&format!("/chat?agent={agent}#say"))))
    })
    .await
}

async fn accept(At(message): At<CommentId>, post: Post) -> Response {
    post.change(move |writer, _| writer.accept_card(message)).await
}

async fn follow(
    visit: Visit,
    At((company, agent)): At<(CompanyId, AgentId)>,
) -> Result<impl IntoResponse, Failure> {
    let look = move |reader: &mut Reader| {
        Ok(ReplySoFar::of(reader.chat_with(company, &Reference::Id(agent))?.as_ref()))
    };
    visit.read(look).await?;
    let news = visit.app.store.follow(visit.caller.clone(), company, Notice::Chat, move |reader, told| {
        Ok(Some(look(reader)?).filter(|progress| told.as_ref() != Some(progress)))
    });
    let (events, shutdown) =
        (news.map(|progress| Event::default().json_data(progress)), visit.app.shutdown.clone());
    Ok(Sse::new(events.take_until(shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
