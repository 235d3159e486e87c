use paperclip_core::control::view::{ChatBriefing, ChatState, ChatView, GoalProgress};
use paperclip_core::control::{
    Action, Agent, AgentId, Chat, ChatId, ChatMessage, Comment, Company, CompanyId, GoalStatus, IssueId,
    Reference, Refusal, Subject, chats, diagnosis,
};

use crate::{CommentFilter, Page, Reader, Result};

const REMEMBERED_MESSAGES: u32 = 40;
const BRIEFED_ITEMS: usize = 20;

impl Reader<'_> {
    pub(crate) fn chat_partner(&mut self, company: CompanyId, agent: &Reference<AgentId>) -> Result<Agent> {
        self.visible_company(company)?;
        let agent = self.agent_id(agent, Some(company)).and_then(|id| self.agent_record(id))?;
        // The board sees every company's agents, and an id may name any of them.
        if agent.company_id != company {
            return Err(Refusal::not_found("agent").into());
        }
        Ok(agent)
    }

    /// The caller's own chat with an agent, if it has begun.
    pub fn chat_with(&mut self, company: CompanyId, agent: &Reference<AgentId>) -> Result<Option<ChatView>> {
        let agent = self.chat_partner(company, agent)?;
        let chat = self.db.chat_between(agent.id, chats::person(&self.actor)?)?;
        chat.map(|chat| self.chat(chat.id)).transpose()
    }

    pub(crate) fn chat_record(&mut self, id: ChatId) -> Result<Chat> {
        Ok(self
            .db
            .chat(id)?
            .filter(|chat| chat.is_open_to(&self.actor))
            .ok_or_else(|| Refusal::not_found("chat"))?)
    }

    /// The caller's chat, if that is what a task's route names.
    pub(crate) fn chat_as_task(&mut self, named: &Reference<IssueId>) -> Result<Option<Chat>> {
        match named {
            Reference::Id(id) if self.actor.may(Action::Chat) => {
                Ok(self.db.chat(ChatId(id.0))?.filter(|chat| chat.is_open_to(&self.actor)))
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn chat_as_comments(
        &mut self,
        chat: &Chat,
        filter: CommentFilter,
        page: Page,
    ) -> Result<Vec<Comment>> {
        let messages = self.db.chat_messages(chat.id, filter, page)?;
        Ok(messages.into_iter().map(|message| message.into_comment(chat)).collect())
    }

    pub fn chat(&mut self, id: ChatId) -> Result<ChatView> {
        let chat = self.chat_record(id)?;
        let (live, draft) = self.db.replying_in(id)?.unzip();
        let run_id = live.or(self.db.wakeup_for(chat.agent_id, Subject::Chat(id))?.map(|wakeup| wakeup.id));
        Ok(ChatView {
            conversation_state: if run_id.is_some() { ChatState::Active } else { ChatState::Waiting },
            run_id,
            draft: draft.flatten(),
            latest_message_id: self.db.latest_chat_message(id)?,
            chat,
        })
    }

    /// Oldest first. The page counts back from the newest.
    pub fn chat_messages(&mut self, id: ChatId, page: Page) -> Result<Vec<ChatMessage>> {
        self.chat_record(id)?;
        Ok(self.db.chat_messages(id, CommentFilter::default(), page)?.into_iter().rev().collect())
    }

    pub(crate) fn chat_briefing(&mut self, company: &Company, id: ChatId) -> Result<ChatBriefing> {
        let (chat, now) = (self.chat_record(id)?, self.now());
        let mut messages = self.chat_messages(id, Page::first(REMEMBERED_MESSAGES))?;
        messages.retain(|message| Some(message.id) > chat.starts_after);
        let active = self.db.goals_that_are(company.id, GoalStatus::Active)?.into_iter().map(|goal| goal.id);
        let mut goals = Vec::new();
        for goal in active.take(BRIEFED_ITEMS).chain(self.db.achieved_goals(company.id, Page::first(3))?) {
            let report = self.goal_report(goal)?;
            let (goal, progress) = (report.goal, report.progress);
            goals.push(GoalProgress {
                goal,
                finished_tasks: progress.resolved,
                open_tasks: progress.open,
                blocked_tasks: progress.blocked,
                cost_cents: progress.cost.cents,
            });
        }
        let mut findings = diagnosis::diagnose(&self.db.company_snapshot(company.clone(), now)?);
        findings.truncate(BRIEFED_ITEMS);
        let budget = self.company_budget(company)?;
        Ok(ChatBriefing {
            user_id: chat.user_id,
            messages,
            goals,
            findings,
            month_spend_cents: budget.cents,
            month_budget_cents: budget.cap_cents,
            now,
        })
    }
}
