//! Telling the board's own systems what has happened.

mod message;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::input::{excerpt, object, web_address};
use super::schedule::Schedule;
use super::view::Digest;
use super::{
    Action, Decided, Delivery, DeliveryStatus, Effect, Event, EventType, FollowUp, Refusal, Removal,
    Timestamp, Turn, Webhook, WebhookFormat, WebhookId, authorize,
};

const MAX_WEBHOOKS: usize = 20;
const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);
const KEEP_TRYING: Duration = Duration::from_secs(24 * 3600);

/// How long a receiver has to answer.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

/// With room for the link, under Discord's 2,000.
const MAX_MESSAGE: usize = 600;

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewWebhook {
    pub url: String,
    /// By default, every type.
    pub events: Option<Vec<EventType>>,
    pub format: Option<WebhookFormat>,
    /// Such as `08:00`. It is then sent the company's digest each day, whatever its `events`.
    pub digest_at: Option<String>,
    /// Of `digestAt`. By default, UTC.
    pub timezone: Option<String>,
}

pub fn create(
    turn: &mut Turn,
    existing: &[Webhook],
    secret: String,
    input: NewWebhook,
) -> Decided<WebhookId> {
    authorize(&turn.actor, Action::ManageWebhooks)?;
    if existing.len() >= MAX_WEBHOOKS {
        return Err(Refusal::invalid(
            "limit_exceeded",
            format_args!("A company has at most {MAX_WEBHOOKS} webhooks. Delete one first."),
        ));
    }
    let (id, url) = (turn.new_id(), web_address("url", &input.url)?);
    let (events, format) = (input.events.unwrap_or_default(), input.format.unwrap_or_default());
    if events.contains(&EventType::Digest) && input.digest_at.is_none() {
        return Err(Refusal::field(
            "digestAt",
            "is required for the digest. Give a time of day, such as 08:00.",
        ));
    }
    let zone = input.timezone.as_deref().unwrap_or("UTC");
    let daily = input.digest_at.as_deref().map(|time| Schedule::daily("digestAt", time, zone)).transpose()?;
    // The address stays out of the log, which agents read: a chat's webhook address is its password.
    turn.log("webhook.created", id, json!({"events": events, "format": format}));
    turn.insert(Webhook {
        id,
        company_id: turn.company.id,
        url,
        events,
        format,
        secret,
        digest_at: input.digest_at.map(|time| time.trim().to_owned()),
        timezone: daily.as_ref().map(|daily| daily.zone().to_owned()),
        next_digest_at: daily.and_then(|daily| daily.next_after(turn.now)),
        digested_until: None,
        created_at: turn.now,
    });
    Ok(id)
}

pub fn delete(turn: &mut Turn, webhook: WebhookId) -> Decided<()> {
    authorize(&turn.actor, Action::ManageWebhooks)?;
    turn.log("webhook.deleted", webhook, json!({}));
    turn.push(Effect::Remove(Removal::Webhook(webhook)));
    Ok(())
}

impl Turn {
    pub(super) fn notify(
        &mut self,
        kind: EventType,
        record: &impl serde::Serialize,
        page: String,
        summary: &str,
    ) {
        let mut record = object(record);
        // An adapter's settings may hold credentials.
        record.remove("adapterConfig");
        record
            .get_mut("payload")
            .and_then(Value::as_object_mut)
            .map(|payload| payload.remove("adapterConfig"));
        let summary = excerpt(&format!("{}: {summary}", self.company.name), MAX_MESSAGE);
        self.then(FollowUp::Notify(Event { kind, summary, page, record }));
    }
}

/// Queues an event for each webhook that wants it.
pub fn fan_out(turn: &mut Turn, webhooks: &[Webhook], event: &Event) {
    let wants = |webhook: &&Webhook| webhook.events.is_empty() || webhook.events.contains(&event.kind);
    for webhook in webhooks.iter().filter(wants) {
        queue(turn, webhook.id, event.clone());
    }
}

impl Webhook {
    pub(super) fn digest_schedule(&self) -> Option<Schedule> {
        Schedule::daily("digestAt", self.digest_at.as_deref()?, self.timezone.as_deref().unwrap_or_default())
            .ok()
    }

    /// Where its next digest begins. None if that is not due.
    pub fn digest_since(&self, now: Timestamp) -> Option<Timestamp> {
        let due = self.next_digest_at.filter(|&due| due <= now)?;
        Some(self.digested_until.unwrap_or(due.minus(Duration::from_hours(24))))
    }
}

pub fn send_digest(turn: &mut Turn, webhook: Webhook, digest: &Digest) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    let goals = digest.achieved.iter().map(|goal| format!("\nAchieved: {}", goal.title));
    let waiting = digest.needs_you.iter().map(|finding| format!("\nNeeds you: {}", finding.message));
    let summary =
        format!("{}: {}{}", digest.company_name, digest.headline(), String::from_iter(goals.chain(waiting)));
    let (summary, page) = (excerpt(&summary, MAX_MESSAGE), format!("/companies/{}", digest.company_id));
    queue(turn, webhook.id, Event { kind: EventType::Digest, summary, page, record: object(digest) });
    let next_digest_at = webhook.digest_schedule().and_then(|daily| daily.next_after(turn.now));
    turn.update(Webhook { next_digest_at, digested_until: Some(digest.until), ..webhook });
    Ok(())
}

/// Queues an event that tells of nothing, to see whether it arrives.
pub fn test(turn: &mut Turn, webhook: WebhookId) -> Decided<Delivery> {
    authorize(&turn.actor, Action::ManageWebhooks)?;
    let event = Event {
        kind: EventType::Test,
        summary: format!("{}: This is a test of a webhook.", turn.company.name),
        page: format!("/companies/{}/settings/webhooks", turn.company.id),
        record: object(&json!({"webhookId": webhook})),
    };
    Ok(queue(turn, webhook, event))
}

fn queue(turn: &mut Turn, webhook_id: WebhookId, event: Event) -> Delivery {
    let delivery = Delivery {
        id: turn.new_id(),
        webhook_id,
        event,
        status: DeliveryStatus::Pending,
        attempts: 0,
        next_attempt_at: Some(turn.now),
        last_status_code: None,
        last_error: None,
        created_at: turn.now,
        updated_at: turn.now,
    };
    turn.insert(delivery.clone());
    delivery
}

impl Delivery {
    /// Puts it out of other servers' reach for as long as an attempt can take. If this one dies, it comes back.
    #[must_use]
    pub fn attempted(self, now: Timestamp) -> Self {
        Self {
            attempts: self.attempts.saturating_add(1),
            next_attempt_at: Some(now.plus(ATTEMPT_TIMEOUT * 3 / 2)),
            updated_at: now,
            ..self
        }
    }

    /// `answer` is the receiver's status, or why there was none.
    #[must_use]
    pub fn answered(self, answer: Result<u16, String>, now: Timestamp) -> Self {
        let backoff =
            Duration::from_secs(2_u64.saturating_pow(self.attempts.saturating_sub(1))).min(LONGEST_BACKOFF);
        let (status, next_attempt_at) = match answer {
            Ok(200..=299) => (DeliveryStatus::Delivered, None),
            Ok(410) => (DeliveryStatus::Failed, None),
            _ if now.since(self.created_at) >= KEEP_TRYING => (DeliveryStatus::Failed, None),
            _ => (DeliveryStatus::Pending, Some(now.plus(backoff))),
        };
        let last_status_code = answer.as_ref().ok().map(|&code| code.into());
        Self { status, next_attempt_at, last_status_code, last_error: answer.err(), updated_at: now, ..self }
    }
}
