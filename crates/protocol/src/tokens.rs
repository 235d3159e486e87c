//! The forms of Paperclip's tokens and signatures, which both sides need.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use paperclip_core::control::{Timestamp, Uuid};
use sha2::Sha256;

pub const TOKEN_PREFIX: &str = "pcp_";

/// Hexadecimal digits after the prefix.
pub const TOKEN_DIGITS: usize = 48;

/// The headers by which Standard Webhooks sign a request. None if the secret is not in their form.
pub fn signed_headers(
    secret: &str,
    id: Uuid,
    now: Timestamp,
    body: &str,
) -> Option<[(&'static str, String); 3]> {
    let key = BASE64_STANDARD.decode(secret.trim().strip_prefix("whsec_")?).ok()?;
    let seconds = now.micros() / 1_000_000;
    let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(format!("{id}.{seconds}.{body}"));
    let signature = format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
    Some([
        ("webhook-id", id.to_string()),
        ("webhook-timestamp", seconds.to_string()),
        ("webhook-signature", signature),
    ])
}
