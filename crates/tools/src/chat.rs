//! The briefing of a run that replies to a person.

use askama::Template;
use paperclip_core::control::diagnosis::Finding;
use paperclip_core::control::view::{Briefing, ChatBriefing, GoalProgress};
use paperclip_core::control::{ActorType, Amount, Card, Cents, ChatMessage};
use paperclip_store::{Reader, Result};

use crate::prompt::MAX_REPORTS;
use crate::shown::{Names, Room, colleague, render};
use crate::text::{Few, Shown};

/// How many of the latest messages have more room than the rest.
const RECENT: usize = 4;

#[derive(Template)]
#[template(path = "chat.md")]
struct Talk {
    now: String,
    manager: Option<String>,
    reports: Few<String>,
    goals: Vec<GoalProgress>,
    findings: Vec<Finding>,
    spent: Cents,
    cap: Amount,
    messages: Vec<String>,
}

fn card(names: &mut Names, card: &Card, is_accepted: bool) -> Result<String> {
    let terms = match card {
        Card::Task { assignee_agent_id, .. } => {
            format!(" for {}", names.of(Some(*assignee_agent_id), "nobody")?)
        }
        Card::Routine(plan) => {
            let when =
                plan.schedule().map(|schedule| format!(", {}", schedule.in_words())).unwrap_or_default();
            format!(" for {}{when}", names.of(Some(plan.assignee_agent_id), "nobody")?)
        }
        Card::Goal { .. } | Card::Hire { .. } => String::new(),
    };
    let fate = if is_accepted { "It was accepted." } else { "It has not been accepted." };
    Ok(format!("You offered the {} {}{terms}. {fate}", card.noun(), card.title().quoted()))
}

fn message(names: &mut Names, message: &ChatMessage, room: usize) -> Result<String> {
    if let Some(offered) = &message.card {
        return card(names, offered, message.made_id.is_some());
    }
    let from = match message.author_type {
        ActorType::User => "the board",
        ActorType::Agent => "you",
        _ => "the system",
    };
    Ok(message.body.data(from, room))
}

pub(crate) fn briefing(reader: &mut Reader, briefing: Briefing, chat: ChatBriefing) -> Result<String> {
    let (names, older) = (&mut Names::new(reader), chat.messages.len().saturating_sub(RECENT));
    let room = |place| if place < older { Room::WHOLE.each } else { Room::WHOLE.main };
    let messages = chat.messages.iter().enumerate().map(|(place, said)| message(names, said, room(place)));
    render(&Talk {
        now: chat.now.into(),
        manager: briefing.manager.map(colleague),
        reports: Few::of(briefing.reports, MAX_REPORTS).map(colleague),
        messages: messages.collect::<Result<_>>()?,
        goals: chat.goals,
        findings: chat.findings,
        spent: chat.month_spend_cents,
        cap: chat.month_budget_cents,
    })
}
