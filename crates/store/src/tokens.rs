//! Secrets that stand for a caller. Only their hashes are stored.

use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub const TOKEN_PREFIX: &str = "pcp_";

/// Hexadecimal digits after the prefix.
pub const TOKEN_DIGITS: usize = 48;

pub fn new_token() -> Result<String> {
    let mut bytes = [0; TOKEN_DIGITS / 2];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Failed(format!("the system gave no random bytes: {error}")))?;
    Ok(format!("{TOKEN_PREFIX}{}", hex::encode(bytes)))
}

/// A token is too random to guess, so a fast hash is enough.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
