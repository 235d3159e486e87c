//! What an agent offers in a chat.

use anyhow::{Result, bail};
use paperclip_core::control::{Card, ChatMessage};

use super::Conversation;
use crate::commands::{approval, schedule};
use crate::failure::Failure;
use crate::lookup::{is_part_of, only};
use crate::terminal::{self, Sheet};
use crate::wording::{cap, line, short};

impl Conversation<'_> {
    /// All that it says is shown, since all of it is being accepted.
    pub(super) fn print_card(&self, message: &ChatMessage) -> Result<()> {
        let Some(card) = &message.card else { return Ok(()) };
        let (roster, id) = (self.session.roster(message.company_id)?, short(message.id));
        let mut sheet = Sheet::new(&format!("Offers a {}: {}", card.noun(), card.title()));
        match card {
            Card::Goal { description, .. } => sheet.passage("Description", description.as_ref()),
            Card::Task { description, assignee_agent_id, .. } => sheet
                .field("Assignee", roster.name(*assignee_agent_id))
                .passage("Description", description.as_ref()),
            Card::Routine(plan) => {
                schedule::add_plan(&mut sheet, plan);
                sheet
                    .field("Assignee", roster.name(plan.assignee_agent_id))
                    .field("Budget", cap(plan.budget_monthly_cents.unwrap_or_default()))
                    .passage("Description", plan.description.as_ref())
            }
            Card::Hire { agent } => sheet.passage("Agent", Some(approval::outline(agent, &roster))),
        };
        let agent = short(self.agent.id);
        sheet.hint(&format!(
            "Take it with `/accept {id}`, or `paperclip chat --agent {agent} --accept {id}`."
        ));
        terminal::print(&format!("\n{}", sheet.text()))
    }

    /// With no id, it is the one open card of the latest reply that had any.
    pub(super) fn accept(&self, wanted: Option<&str>) -> Result<()> {
        let mut cards = self.messages()?.record;
        cards.retain(|message| message.card.is_some());
        let latest = cards.last().and_then(|message| message.created_by_run_id);
        cards.retain(|message| match wanted {
            Some(wanted) => is_part_of(message.id.into(), wanted),
            None => message.created_by_run_id == latest && message.made_id.is_none(),
        });
        if cards.is_empty() {
            bail!(Failure::NotFound(format!("{} has offered no such card.", line(&self.agent.name))));
        }
        let id = only(cards, "There is more than one such card. Name one")?.id;
        let accepted = self.session.act::<ChatMessage>(&format!("/chat-messages/{id}/accept"))?;
        self.session.done(&accepted, |message| {
            let (noun, made) = (message.card.as_ref().map_or("card", Card::noun), message.made_id.map(short));
            format!("Accepted the {noun} {}: {}", made.unwrap_or_default(), line(&message.body))
        })
    }
}
