//! What a webhook's call has to prove. The store does the cryptography.

use std::time::Duration;

use serde_json::Value;

use super::firing::Call;
use super::triggers::REPLAY_WINDOW_SEC;
use crate::control::{
    Decided, FiringSource, Object, Refusal, RefusalKind, RoutineTrigger, SigningMode, Timestamp, TriggerId,
    seconds,
};

pub const MAX_PAYLOAD_BYTES: usize = 1024 * 1024;

/// A call's headers and body, as they came.
#[derive(Debug, Clone, Default)]
pub struct WebhookCall {
    pub bearer: Option<String>,
    pub timestamp: Option<String>,
    pub signature: Option<String>,
    pub github_signature: Option<String>,
    pub github_event: Option<String>,
    pub idempotency_key: Option<String>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub enum Proof {
    Nothing,
    /// This must be the secret.
    Secret(String),
    /// `hex` must be the HMAC-SHA256, under the secret, of `prefix` and then the body.
    Mac {
        prefix: String,
        hex: String,
    },
}

fn unauthenticated(message: &str) -> Refusal {
    Refusal::new(RefusalKind::Unauthenticated, "bad_signature", message)
}

pub fn bad_signature() -> Refusal {
    unauthenticated(
        "The call's signature or secret is missing or wrong. Sign it with this trigger's current secret.",
    )
}

impl WebhookCall {
    pub fn proof(&self, trigger: &RoutineTrigger, now: Timestamp) -> Decided<Proof> {
        let hex = |header: &Option<String>| {
            let header = header.as_deref().ok_or_else(bad_signature)?.trim().to_ascii_lowercase();
            Decided::Ok(header.trim_start_matches("sha256=").to_owned())
        };
        Ok(match trigger.signing_mode.unwrap_or_default() {
            SigningMode::None => Proof::Nothing,
            SigningMode::Bearer => Proof::Secret(self.bearer.clone().ok_or_else(bad_signature)?),
            SigningMode::Github => Proof::Mac { prefix: String::new(), hex: hex(&self.github_signature)? },
            SigningMode::Hmac => {
                let stamp = self.timestamp.as_deref().unwrap_or_default();
                let window = seconds(trigger.replay_window_sec.unwrap_or(REPLAY_WINDOW_SEC));
                if stamp.parse().ok().is_none_or(|stamp| distance(stamp, now) > window) {
                    return Err(unauthenticated(
                        "`X-Paperclip-Timestamp` is missing or stale. Send the time of the call, in seconds since 1970.",
                    ));
                }
                Proof::Mac { prefix: format!("{stamp}."), hex: hex(&self.signature)? }
            }
        })
    }

    /// Once the `proof` has been found good.
    pub fn into_call(self, trigger: TriggerId, proof: Proof) -> Decided<Call> {
        // GitHub's default is a form, whose one field holds the JSON.
        let form = self
            .body
            .starts_with(b"payload=")
            .then(|| url::form_urlencoded::parse(&self.body).next())
            .flatten();
        let json = form.as_ref().map_or(&self.body[..], |(_, json)| json.as_bytes());
        let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json).trim_ascii();
        let payload = match serde_json::from_slice(if json.is_empty() { b"null" } else { json }) {
            Ok(Value::Null) => None,
            Ok(Value::Object(payload)) => Some(payload),
            Ok(other) => Some(Object::from_iter([("value".to_owned(), other)])),
            Err(error) => {
                return Err(Refusal::new(
                    RefusalKind::Malformed,
                    "malformed_body",
                    format_args!("The body is not JSON: {error}."),
                ));
            }
        };
        Ok(Call {
            source: FiringSource::Webhook,
            trigger_id: Some(trigger),
            payload,
            key: self.idempotency_key,
            signature: if let Proof::Mac { hex, .. } = proof { Some(hex) } else { None },
            is_ping: self.github_event.as_deref() == Some("ping"),
            ..Call::manual()
        })
    }
}

/// Senders give seconds or milliseconds.
fn distance(stamp: u64, now: Timestamp) -> Duration {
    let sent =
        if stamp > 100_000_000_000 { Duration::from_millis(stamp) } else { Duration::from_secs(stamp) };
    sent.abs_diff(now.since(Timestamp::from_micros(0)))
}
