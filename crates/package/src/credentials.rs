//! Credentials that were stored as plain values. Nothing but their names and shapes can tell.

use serde_json::Value;

const NAME_ENDINGS: &[&str] =
    &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "COOKIE"];
const NAME_WORDS: &[&str] =
    &["PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "SESSION", "SIG", "SIGNATURE", "WEBHOOK", "DSN"];
const BEGINNINGS: &[&str] =
    &["sk-", "ghp_", "github_pat_", "glpat-", "xox", "pcp_", "whsec_", "Bearer ", "Basic ", "-----BEGIN"];

/// By whole words, so that `MAX_TOKENS` is not one.
fn names_a_secret(name: &str) -> bool {
    name.to_uppercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| NAME_WORDS.contains(&word) || NAME_ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

pub(crate) fn looks_secret(name: &str, value: &str) -> bool {
    names_a_secret(name)
        || BEGINNINGS.iter().any(|beginning| value.starts_with(beginning))
        || value.to_lowercase().contains("password=")
        || without_credentials(value) != value
}

pub(crate) fn without_credentials(address: &str) -> String {
    let Ok(given) = url::Url::parse(address) else { return address.to_owned() };
    let mut url = given.clone();
    if url.password().is_some() || url.scheme().starts_with("http") {
        // Neither fails on an address that has a host.
        url.set_password(None).and(url.set_username("")).ok();
    }
    let (secret, kept): (Vec<_>, Vec<_>) = given.query_pairs().partition(|(name, _)| names_a_secret(name));
    if !secret.is_empty() {
        url.set_query(None);
        if !kept.is_empty() {
            url.query_pairs_mut().extend_pairs(kept);
        }
    }
    if url == given { address.to_owned() } else { url.into() }
}

/// Removes them from free-form data, and says whether there were any.
pub(crate) fn strip(data: &mut Value) -> bool {
    match data {
        Value::Array(items) => items.iter_mut().map(strip).filter(|&found| found).count() > 0,
        Value::Object(fields) => {
            let before = fields.len();
            fields.retain(|name, value| !value.as_str().is_some_and(|text| looks_secret(name, text)));
            fields.values_mut().map(strip).filter(|&found| found).count() > 0 || fields.len() < before
        }
        _ => false,
    }
}
