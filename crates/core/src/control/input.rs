//! Checks that every kind of input shares.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Decided, Refusal};

/// JSON whose shape belongs to its author: a payload, metadata, an adapter's settings.
pub type Object = serde_json::Map<String, Value>;

pub(super) const MAX_NAME: usize = 200;
pub(super) const MAX_TITLE: usize = 500;
const MAX_ADDRESS: usize = 2000;

/// Well under the depth at which stored JSON could not be read back inside a larger document.
const MAX_DEPTH: usize = 64;

/// Cents or tokens. The ceiling keeps sums far from overflow, and exact in JavaScript.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "u64")]
pub struct Amount(pub u64);

impl Amount {
    pub const MAX: u64 = 1_000_000_000_000;
}

impl TryFrom<u64> for Amount {
    type Error = &'static str;

    fn try_from(amount: u64) -> Result<Self, Self::Error> {
        if amount <= Self::MAX { Ok(Self(amount)) } else { Err("expected at most 1000000000000") }
    }
}

/// Tells a field that is absent (`None`) from one that is null (`Some(None)`). An input that a client
/// sends also needs `skip_serializing_none`, or it would clear each such field that it leaves out.
pub(super) fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// Overwrites each named field of a record with the input's, where the input has one.
macro_rules! overwrite {
    ($record:expr, $input:expr, $($field:ident),+) => {$(
        if let Some(value) = $input.$field {
            $record.$field = value;
        }
    )+};
}
pub(super) use overwrite;

/// A name or title: trimmed, not blank, and short.
pub(super) fn line(field: &str, text: &str, max: usize) -> Decided<String> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Refusal::field(field, "is required. Give it some text."));
    }
    if text.chars().nth(max).is_some() {
        return Err(Refusal::field(field, format_args!("is longer than {max} characters. Shorten it.")));
    }
    Ok(text.to_owned())
}

/// The start of a text, for a message or a digest.
pub fn excerpt(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A record as a JSON object.
pub(super) fn object(record: &impl Serialize) -> Object {
    match serde_json::json!(record) {
        Value::Object(object) => object,
        _ => Object::new(),
    }
}

/// Each public field that differs, as `{field: {from, to}}`.
pub(super) fn changes<T: Serialize>(before: &T, after: &T) -> Object {
    let before = object(before);
    let changed =
        object(after).into_iter().filter(|(field, to)| field != "updatedAt" && before.get(field) != Some(to));
    changed
        .map(|(field, to)| (field.clone(), serde_json::json!({"from": before.get(&field), "to": to})))
        .collect()
}

/// Refuses what PostgreSQL could not store, or we could not read back.
pub fn check_storable(fields: &Object) -> Decided<()> {
    let flawed = fields.iter().find_map(|(field, value)| Some(Refusal::field(field, flaw(value, 1)?)));
    flawed.map_or(Ok(()), Err)
}

fn flaw(value: &Value, depth: usize) -> Option<&'static str> {
    const NUL: &str = "holds a NUL character. Remove it.";
    match value {
        _ if depth > MAX_DEPTH => Some("nests more than 64 levels deep. Flatten it."),
        Value::String(text) => text.contains('\0').then_some(NUL),
        Value::Array(items) => items.iter().find_map(|item| flaw(item, depth + 1)),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, value)| key.contains('\0').then_some(NUL).or_else(|| flaw(value, depth + 1))),
        _ => None,
    }
}

/// An `http` or `https` address, in the form in which it is sent.
pub(super) fn web_address(field: &str, text: &str) -> Decided<String> {
    let text = line(field, text, MAX_ADDRESS)?;
    let plain = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https")
            && text.contains("://")
            && !text.contains(char::is_whitespace)
    };
    let url = url::Url::parse(&text).ok().filter(plain);
    let url =
        url.ok_or_else(|| Refusal::field(field, "must be an address such as https://example.com/path."))?;
    Ok(if text.is_ascii() { text } else { url.into() })
}
