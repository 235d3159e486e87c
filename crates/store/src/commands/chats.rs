use paperclip_core::control::chats::{self, ChatFacts, NewMessage};
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::view::ChatView;
use paperclip_core::control::{
    AgentId, Card, ChatMessage, CommentId, CompanyId, Reference, Refusal, Turn, Uuid, routines,
};

use crate::{Result, Writer};

impl Writer<'_> {
    /// Finds the caller's chat with an agent, or begins it.
    pub fn open_chat(&mut self, company: CompanyId, agent: &Reference<AgentId>) -> Result<ChatView> {
        let (mut turn, agent) = self.turn_on(|reader| reader.chat_partner(company, agent))?;
        let existing = self.db.chat_between(agent.id, chats::person(&turn.actor)?)?;
        let chat = chats::open(&mut turn, &agent, existing)?;
        self.db.apply(&mut turn)?;
        self.chat(chat.id)
    }

    pub fn say(
        &mut self,
        company: CompanyId,
        agent: &Reference<AgentId>,
        input: NewMessage,
    ) -> Result<ChatMessage> {
        let chat = self.open_chat(company, agent)?.chat;
        self.use_client_key(chat.id.0, input.client_request_id, || input.body.clone());
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = ChatFacts {
                agent: writer.agent_record(chat.agent_id)?,
                staff: writer.db.staff(company, [Some(chat.agent_id)])?,
                incidents: writer.db.incidents(company)?,
                secrets: writer.db.secrets(company)?,
                is_replying: writer.db.replying_in(chat.id)?.is_some(),
            };
            Ok(chats::say(turn, chat, &facts, &input)?)
        })?;
        self.visible(|db| db.chat_message(id))
    }

    /// In the chat that the calling run is replying in.
    pub fn offer(&mut self, card: Card) -> Result<ChatMessage> {
        let card = self.concealed(card)?;
        let chat = chats::replied_to_by(&self.actor)?;
        let chat = self.chat_record(chat)?;
        let mut turn = self.turn(chat.company_id)?;
        let id = self.once(&mut turn, |writer, turn| {
            let hire = writer.hire_facts(chat.company_id, Some(chat.agent_id), &card.hire()?, Vec::new())?;
            let offered = writer.db.count_messages_by(chat.id, turn.actor.run_id())?;
            Ok(chats::offer(turn, card, &hire, offered)?)
        })?;
        self.visible(|db| db.chat_message(id))
    }

    /// A second click makes nothing more.
    pub fn accept_card(&mut self, id: CommentId) -> Result<ChatMessage> {
        let (mut turn, message) = self.turn_on(|reader| reader.visible(|db| db.chat_message(id)))?;
        self.chat_record(message.chat_id).map_err(|_| Refusal::not_found("message"))?;
        if let Some(card) = chats::card_to_accept(&turn.actor, &message)? {
            let made = self.carry_out(&mut turn, card)?;
            chats::mark_accepted(&mut turn, message, made);
            self.db.apply(&mut turn)?;
        }
        self.visible(|db| db.chat_message(id))
    }

    fn carry_out(&mut self, turn: &mut Turn, card: Card) -> Result<Uuid> {
        let company = turn.company.id;
        Ok(match card {
            Card::Goal { title, description } => {
                let fields = GoalFields {
                    title: Some(title),
                    description: Some(description),
                    ..GoalFields::default()
                };
                self.create_goal(company, fields)?.id.0
            }
            Card::Task { title, description, assignee_agent_id } => {
                let assignee_agent_id = Some(Some(Reference::Id(assignee_agent_id)));
                let fields = IssueFields {
                    title: Some(title),
                    description: Some(description),
                    assignee_agent_id,
                    ..IssueFields::default()
                };
                self.create_issue(company, fields)?.issue.id.0
            }
            Card::Routine(plan) => {
                let fields = plan.fields();
                routines::create(turn, &self.db.routine_facts(company, &fields)?, fields)?.0
            }
            Card::Hire { .. } => self.create_agent(company, card.hire()?)?.agent.id.0,
        })
    }
}
