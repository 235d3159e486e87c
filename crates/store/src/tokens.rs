//! Making secrets. Of one that stands for a caller, only the hash is stored.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub const TOKEN_PREFIX: &str = "pcp_";

/// Hexadecimal digits after the prefix.
pub const TOKEN_DIGITS: usize = 48;

pub fn new_token() -> Result<String> {
    Ok(format!("{TOKEN_PREFIX}{}", hex::encode(random()?)))
}

/// In the form that Standard Webhooks gives a signing key.
pub(crate) fn new_webhook_secret() -> Result<String> {
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(random()?)))
}

fn random() -> Result<[u8; TOKEN_DIGITS / 2]> {
    let mut bytes = [0; TOKEN_DIGITS / 2];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Failed(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}

/// A token is too random to guess, so a fast hash is enough.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
