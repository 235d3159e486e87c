//! What people type and save, as the API takes it.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, ensure};
use paperclip_core::control::{Amount, Cents, Place, Side};
use serde_json::Value;

/// No route takes more.
const MAX_BYTES: u64 = 64 << 20;

/// The same text, however an editor saved it.
fn read(source: std::io::Result<impl Read>, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    let length = read.map_err(|cause| anyhow!("{name} cannot be read: {cause}."))?;
    ensure!(length as u64 <= MAX_BYTES, "{name} is longer than 64 MiB. Shorten it.");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{name} is not text. Save it as UTF-8.");
    Ok(text.replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}

pub(crate) fn file(path: &Path) -> Result<String> {
    read(std::fs::File::open(path), &path.to_string_lossy())
}

pub(crate) fn stdin() -> Result<String> {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    ensure!(!TAKEN.swap(true, Ordering::Relaxed), "Standard input is read only once. Use - for one value.");
    read(Ok(std::io::stdin()), "Standard input")
}

/// The argument itself, or standard input for `-`.
pub(crate) fn text(argument: &str) -> Result<String> {
    if argument == "-" { stdin() } else { Ok(argument.to_owned()) }
}

/// Dollars, which may hold a fraction of a cent.
pub(crate) fn rate(dollars: &str) -> Result<Cents> {
    // Moving the point in the text is exact, where multiplying by 100 is not.
    let cents = format!("{}e2", dollars.trim_start_matches('$')).parse::<f64>().ok();
    let cents = cents.and_then(|cents| Cents::try_from(cents).ok());
    cents.ok_or_else(|| anyhow!("Give an amount of dollars, such as 20 or 0.50, up to ten billion."))
}

/// Dollars, as whole cents.
pub(crate) fn dollars(dollars: &str) -> Result<Amount> {
    let cents = rate(dollars)?;
    let whole = Amount(cents.as_f64() as u64);
    ensure!(Cents::whole(whole) == cents, "Give whole cents, such as 20 or 0.50.");
    Ok(whole)
}

/// `KEY=VALUE`, where a value that is not JSON is a string.
pub(crate) fn setting(pair: &str) -> Result<(String, Value)> {
    let (key, value) =
        pair.split_once('=').ok_or_else(|| anyhow!("Write KEY=VALUE, such as timeoutSec=60."))?;
    Ok((key.to_owned(), value.parse().unwrap_or_else(|_| value.into())))
}

/// `NAME=VALUE`. The value stays text, so that `1.10` keeps its zero.
pub(crate) fn variable(pair: &str) -> Result<(String, Value)> {
    let (name, value) =
        pair.split_once('=').ok_or_else(|| anyhow!("Write NAME=VALUE, such as region=EU."))?;
    Ok((name.to_owned(), value.into()))
}

/// `PATH:LINE`.
pub(crate) fn place(argument: &str) -> Result<Place> {
    let parts =
        argument.rsplit_once(':').and_then(|(path, line)| Some((path.to_owned(), line.parse().ok()?)));
    let (path, line) = parts.ok_or_else(|| anyhow!("Write PATH:LINE, such as src/main.rs:12."))?;
    Ok(Place { path, line, side: Side::New, text: None })
}

/// For a path or a query.
pub(crate) fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
