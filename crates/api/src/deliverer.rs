//! Sends webhooks, signed as Standard Webhooks. Each webhook has slots of its own, so a receiver that is
//! slow or dead delays only itself.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use paperclip_core::control::webhooks::ATTEMPT_TIMEOUT;
use paperclip_core::control::{Delivery, Timestamp, Webhook, WebhookId};
use paperclip_protocol::signed_headers;
use paperclip_store::{Notice, Result, Store};
use tokio::task::JoinSet;

const SLOTS_PER_WEBHOOK: usize = 4;

/// The backstop for a lost notice, and the pause after a failure.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

struct Deliverer {
    store: Store,
    http: ureq::Agent,
    public_url: Arc<str>,
    attempts: JoinSet<()>,
    in_flight: HashMap<tokio::task::Id, WebhookId>,
}

pub(crate) async fn deliver_forever(store: Store, public_url: String) -> Infallible {
    let mut queued = store.listen(Notice::Delivery);
    let http = paperclip_client::http_agent(ATTEMPT_TIMEOUT);
    let mut deliverer = Deliverer {
        store,
        http,
        public_url: public_url.into(),
        attempts: JoinSet::new(),
        in_flight: HashMap::new(),
    };
    loop {
        queued.mark_unchanged();
        let wait =
            deliverer.start_due().await.inspect_err(|error| tracing::warn!("{error}")).unwrap_or(LOOK_AGAIN);
        tokio::select! {
            _ = queued.changed() => {}
            () = tokio::time::sleep(wait) => {}
            Some(ended) = deliverer.attempts.join_next_with_id() => {
                deliverer.in_flight.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
        }
    }
}

impl Deliverer {
    /// Returns how long there is nothing more to start.
    async fn start_due(&mut self) -> Result<Duration> {
        let mut wait = LOOK_AGAIN;
        for (webhook, due) in self.store.next_attempts().await? {
            if self.in_flight.values().filter(|&&busy| busy == webhook).count() >= SLOTS_PER_WEBHOOK {
                continue;
            }
            wait = wait.min(due.since(self.store.now()));
            if due <= self.store.now()
                && let Some((receiver, delivery)) = self.store.claim_delivery(webhook).await?
            {
                let attempt = attempt(
                    self.store.clone(),
                    self.http.clone(),
                    Arc::clone(&self.public_url),
                    receiver,
                    delivery,
                );
                self.in_flight.insert(self.attempts.spawn(attempt).id(), webhook);
            }
        }
        Ok(wait)
    }
}

async fn attempt(
    store: Store,
    http: ureq::Agent,
    public_url: Arc<str>,
    webhook: Webhook,
    delivery: Delivery,
) {
    let (id, number, now) = (delivery.id, delivery.attempts, store.now());
    let (answered, answer) = tokio::sync::oneshot::channel();
    // Not tokio's blocking pool, which a shutdown would wait for.
    let thread = std::thread::Builder::new()
        .spawn(move || answered.send(send(&http, &webhook, &delivery, &public_url, now)).is_ok());
    let answer = match thread {
        Ok(_) => answer.await.map_err(|error| error.to_string()).flatten(),
        Err(error) => Err(error.to_string()),
    };
    // If this fails, the delivery falls due again by itself.
    store.record_attempt(id, number, answer).await.inspect_err(|error| tracing::warn!("{error}")).ok();
}

fn send(
    http: &ureq::Agent,
    webhook: &Webhook,
    delivery: &Delivery,
    public_url: &str,
    now: Timestamp,
) -> Result<u16, String> {
    let body = delivery.body(webhook.format, public_url).to_string();
    let headers = signed_headers(&webhook.secret, delivery.id, now, &body).ok_or("its secret is spoiled")?;
    let request = http.post(&webhook.url).content_type("application/json");
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    request.send(body).map(|response| response.status().as_u16()).map_err(|error| error.to_string())
}
