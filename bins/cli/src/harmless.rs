//! Keeps other people's text from driving the terminal. Every reply passes through here before a command
//! sees it, so that no command can forget to.

use serde_json::Value;

/// Control characters, and those that reorder the text around them.
fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes what is harmful as JSON's escapes, which leaves the meaning of JSON text as it was.
pub(crate) fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_harmful(c) { safe.push_str(&format!("\\u{:04x}", u32::from(c))) } else { safe.push(c) }
    }
    safe
}

/// For people to read: of the control characters, only line breaks are left.
pub(crate) fn text(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n").replace('\t', "    "))
}

/// The parser has bounded its depth.
pub(crate) fn value(json: &Value) -> Value {
    match json {
        Value::String(string) => text(string).into(),
        Value::Array(items) => items.iter().map(value).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (text(name), value(field))).collect(),
        plain => plain.clone(),
    }
}
