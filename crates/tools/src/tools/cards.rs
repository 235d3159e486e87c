use paperclip_core::control::{Amount, Card, Refusal, RoutinePlan};
use serde_json::json;

use super::prelude::*;
use super::requests::payload;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Goal,
    Task,
    Routine,
    Hire,
}

/// Offer the person a card. Nothing is made unless they accept it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Offer {
    kind: Kind,
    /// For a hire, its name.
    title: String,
    /// For a hire, its standing instructions.
    description: Option<String>,
    /// Of a task or a routine: an agent's name. By default, you.
    assignee: Option<String>,
    /// A routine's schedule, such as `0 9 * * 1`.
    cron: Option<String>,
    /// Such as Europe/Paris. By default, UTC.
    timezone: Option<String>,
    /// A hire's, such as engineer.
    role: Option<String>,
    /// Of a routine or a hire.
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
}

pub(crate) fn offer(writer: &mut Writer, company: &NamedCompany, input: Offer) -> Result<String> {
    let Offer { kind, title, description, assignee, cron, timezone, role, budget_monthly_cents } = input;
    let mut assignee = || company.agent(writer, assignee.as_deref().unwrap_or("me"));
    let card = match kind {
        Kind::Goal => Card::Goal { title, description },
        Kind::Task => Card::Task { title, description, assignee_agent_id: assignee()? },
        Kind::Routine => Card::Routine(RoutinePlan {
            title,
            description,
            assignee_agent_id: assignee()?,
            cron_expression: cron
                .ok_or_else(|| Refusal::field("cron", "is required for a routine. Say when it runs."))?,
            timezone,
            budget_monthly_cents,
        }),
        Kind::Hire => Card::Hire {
            agent: payload(json!({
                "name": title,
                "role": role,
                "instructions": description,
                "budgetMonthlyCents": budget_monthly_cents,
            })),
        },
    };
    let noun = card.noun();
    let title = writer.offer(card)?.body.quoted();
    Ok(format!("The {noun} {title} is offered, and is not made until they accept it. Now write your reply."))
}
