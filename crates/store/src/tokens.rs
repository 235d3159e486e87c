//! Making secrets. Of one that stands for a caller, only the hash is stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use paperclip_protocol::{TOKEN_DIGITS, TOKEN_PREFIX};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub fn new_token() -> Result<String> {
    Ok(format!("{TOKEN_PREFIX}{}", hex::encode(random::<{ TOKEN_DIGITS / 2 }>()?)))
}

/// In the form that Standard Webhooks gives a signing key.
pub(crate) fn new_webhook_secret() -> Result<String> {
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(random::<24>()?)))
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
