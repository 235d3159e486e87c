//! Making secrets. Of one that stands for a caller, only the hash is stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use paperclip_core::control::{Timestamp, Uuid};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub const TOKEN_PREFIX: &str = "pcp_";

/// Hexadecimal digits after the prefix.
pub const TOKEN_DIGITS: usize = 48;

pub fn new_token() -> Result<String> {
    Ok(format!("{TOKEN_PREFIX}{}", hex::encode(random::<{ TOKEN_DIGITS / 2 }>()?)))
}

/// In the form that Standard Webhooks gives a signing key.
pub(crate) fn new_webhook_secret() -> Result<String> {
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(random::<24>()?)))
}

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

pub(crate) fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Failed(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}

/// A token is too random to guess, so a fast hash is enough.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
