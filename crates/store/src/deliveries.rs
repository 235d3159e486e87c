//! What a deliverer of webhooks asks of the store. Any number of servers may deliver at once.

use paperclip_core::control::{Delivery, Timestamp, Uuid, Webhook, WebhookId};

use crate::engine::Saved;
use crate::{Caller, Result, Store};

impl Store {
    /// Each webhook that has something to deliver, with the time of its next attempt.
    pub async fn next_attempts(&self) -> Result<Vec<(WebhookId, Timestamp)>> {
        self.read(Caller::SYSTEM, |reader| reader.db.next_attempts()).await
    }

    /// Takes a webhook's next delivery, if one is due.
    pub async fn claim_delivery(&self, id: WebhookId) -> Result<Option<(Webhook, Delivery)>> {
        self.write(Caller::SYSTEM, move |writer| {
            let Some(webhook) = writer.db.webhook(id)? else { return Ok(None) };
            writer.db.lock_company(webhook.company_id)?;
            let now = writer.now();
            let Some(delivery) = writer.db.due_delivery(id, now)?.map(|due| due.attempted(now)) else {
                return Ok(None);
            };
            delivery.update(writer.db)?;
            Ok(Some((webhook, delivery)))
        })
        .await
    }

    /// Records the receiver's status, or why there was none, unless a later attempt has begun.
    pub async fn record_attempt(&self, id: Uuid, attempt: u32, answer: Result<u16, String>) -> Result<()> {
        self.write(Caller::SYSTEM, move |writer| {
            let now = writer.now();
            let delivery = writer.db.delivery(id)?.filter(|delivery| delivery.attempts == attempt);
            delivery.map_or(Ok(()), |delivery| delivery.answered(answer, now).update(writer.db))
        })
        .await
    }
}
