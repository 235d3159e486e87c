use super::prelude::*;
use crate::{CommentFilter, Notice};

impl Db {
    pub(crate) fn chat(&mut self, id: ChatId) -> Result<Option<Chat>> {
        self.first(chats::table.find(id.raw()).select(Chat::COLUMNS))
    }

    pub(crate) fn chat_between(&mut self, agent: AgentId, user: String) -> Result<Option<Chat>> {
        self.first(
            chats::table
                .filter(chats::agent_id.eq(agent.raw()).and(chats::user_id.eq(user)))
                .select(Chat::COLUMNS),
        )
    }

    pub(crate) fn chat_message(&mut self, id: CommentId) -> Result<Option<ChatMessage>> {
        self.first(chat_messages::table.find(id.raw()).select(ChatMessage::COLUMNS))
    }

    pub(crate) fn chat_messages(
        &mut self,
        chat: ChatId,
        filter: CommentFilter,
        page: Page,
    ) -> Result<Vec<ChatMessage>> {
        let own =
            chat_messages::table.filter(chat_messages::chat_id.eq(chat.raw())).select(ChatMessage::COLUMNS);
        let (own, start) = (own.limit(page.limit).offset(page.offset), filter.start().raw());
        if filter.oldest_first {
            self.all(own.filter(chat_messages::id.gt(start)).order(chat_messages::id))
        } else {
            self.all(own.filter(chat_messages::id.lt(start)).order(chat_messages::id.desc()))
        }
    }

    pub(crate) fn latest_chat_message(&mut self, chat: ChatId) -> Result<Option<CommentId>> {
        let own = chat_messages::table.filter(chat_messages::chat_id.eq(chat.raw()));
        self.first(own.select(chat_messages::id).order(chat_messages::id.desc()))
    }

    pub(crate) fn count_messages_by(&mut self, chat: ChatId, run: Option<RunId>) -> Result<u32> {
        let own = chat_messages::chat_id.eq(chat.raw()).and(chat_messages::created_by_run_id.eq(run.raw()));
        self.count(chat_messages::table.filter(own).count())
    }

    /// The live run, with its reply so far.
    pub(crate) fn replying_in(&mut self, chat: ChatId) -> Result<Option<(RunId, Option<String>)>> {
        let live = runs::subject.eq(Subject::Chat(chat).raw()).and(runs::finished_at.is_null());
        self.first(runs::table.filter(live).select((runs::id, runs::reply)))
    }

    pub(crate) fn reply(&mut self, run: RunId) -> Result<Option<String>> {
        Ok(self.first::<Option<String>, _>(runs::table.find(run.raw()).select(runs::reply))?.flatten())
    }

    pub(crate) fn set_reply(&mut self, run: &Run, reply: Option<String>) -> Result<()> {
        self.notices.add_for(run.company_id, Notice::Chat);
        self.execute(update(runs::table.find(run.id.raw())).set(runs::reply.eq(reply)))
    }
}
