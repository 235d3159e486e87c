use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::StreamExt;
use paperclip_core::control::chats::NewMessage;
use paperclip_core::control::view::ChatView;
use paperclip_core::control::{AgentId, Card, ChatMessage, CommentId, CompanyId, Reference};
use paperclip_store::Notice;

use super::prelude::*;

type ChatAt = At<(CompanyId, Reference<AgentId>)>;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_chat, open_chat))
        .routes(routes!(list_messages, say))
        .routes(routes!(follow_chat))
        .routes(routes!(offer_card))
        .routes(routes!(accept_card))
}

/// Read the caller's chat with an agent. It is null before it has begun.
#[utoipa::path(get, path = "/api/companies/{company}/chats/{agent}",
    responses((status = 200, body = Option<ChatView>)))]
async fn get_chat(call: Call, At((company, agent)): ChatAt) -> Reply<Option<ChatView>> {
    call.read(move |reader| reader.chat_with(company, &agent)).await
}

/// Find the caller's chat with an agent, or begin it.
#[utoipa::path(post, path = "/api/companies/{company}/chats/{agent}",
    responses((status = 200, body = ChatView)))]
async fn open_chat(call: Call, At((company, agent)): ChatAt, _: Body<Nothing>) -> Reply<ChatView> {
    call.write(move |writer| writer.open_chat(company, &agent)).await
}

/// List a chat's messages, oldest first. `limit` and `offset` count back from the newest.
#[utoipa::path(get, path = "/api/companies/{company}/chats/{agent}/messages", params(Paging),
    responses((status = 200, body = Vec<ChatMessage>)))]
async fn list_messages(
    call: Call,
    At((company, agent)): ChatAt,
    PageOf(page): PageOf,
) -> Reply<Vec<ChatMessage>> {
    call.read(move |reader| {
        reader
            .chat_with(company, &agent)?
            .map_or(Ok(Vec::new()), |view| reader.chat_messages(view.chat.id, page))
    })
    .await
}

/// Send a message, which wakes the agent to reply.
#[utoipa::path(post, path = "/api/companies/{company}/chats/{agent}/messages", request_body = NewMessage,
    responses((status = 201, body = ChatMessage)))]
async fn say(call: Call, At((company, agent)): ChatAt, body: Body<NewMessage>) -> Created<ChatMessage> {
    call.create(body, move |writer, input| writer.say(company, &agent, input)).await
}

/// Offer a goal, a task, a routine or a hire, in the chat that the calling run is replying in.
#[utoipa::path(post, path = "/api/chat-cards", request_body = Card,
    responses((status = 201, body = ChatMessage)))]
async fn offer_card(call: Call, body: Body<Card>) -> Created<ChatMessage> {
    call.create(body, |writer, card| writer.offer(card)).await
}

/// Accept a message's card, which makes what it offers.
#[utoipa::path(post, path = "/api/chat-messages/{message}/accept",
    responses((status = 200, body = ChatMessage)))]
async fn accept_card(call: Call, At(message): At<CommentId>, _: Body<Nothing>) -> Reply<ChatMessage> {
    call.write(move |writer| writer.accept_card(message)).await
}

/// Follow a chat as server-sent events. Each event's data is the chat, with the reply so far: first as it is, then as it changes.
#[utoipa::path(get, path = "/api/companies/{company}/chats/{agent}/events",
    responses((status = 200, body = ChatView, content_type = "text/event-stream")))]
async fn follow_chat(
    call: Call,
    State(app): State<App>,
    At((company, agent)): ChatAt,
) -> Result<impl IntoResponse, Failure> {
    let chat = call.clone().write(move |writer| writer.open_chat(company, &agent)).await?.chat.id;
    let views = call.store.follow(call.caller, company, Notice::Chat, move |reader, last| {
        Ok(Some(reader.chat(chat)?).filter(|view| last.as_ref() != Some(view)))
    });
    let views = views.map(|view| Event::default().json_data(view));
    Ok(Sse::new(views.take_until(app.shutdown.cancelled_owned())).keep_alive(KeepAlive::default()))
}
