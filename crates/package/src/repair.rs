//! Reading what a package spells loosely, wherever it can mean only one thing.

use serde_json::Value;

use crate::Report;

/// Beneath these, the keys belong to whoever wrote them.
const FREE: &[&str] = &["config", "metadata"];
const WORDS: &[&str] = &["kind", "requirement", "status", "priority", "level", "trigger", "requiredApprover"];
const SWITCHES: &[&str] = &["enabled", "wakeOnDemand", "runWhenIdle", "isPrimary", "recurring"];
const NAMES: &[&str] = &["skills", "blockedBy"];

/// What a text was meant to be, under this key.
fn meant(key: &str, text: &str, is_input: bool) -> Option<Value> {
    let word = text.trim().to_lowercase().replace(['-', ' '], "_");
    let is_number =
        key.starts_with("max") || ["Cents", "Tokens", "Sec", "Ms"].iter().any(|unit| key.ends_with(unit));
    let is_switch = SWITCHES.contains(&key)
        || key.starts_with("can")
        || (key.starts_with("require") && key != "requirement");
    match key {
        "kind" if is_input => {
            let is_secret = ["secret", "token", "password", "key"].iter().any(|hint| word.contains(hint));
            Some(if is_secret { "secret" } else { "plain" }.into())
        }
        "kind" => None,
        "goals" => Some([text].into()),
        _ if WORDS.contains(&key) => Some(word.into()),
        _ if NAMES.contains(&key) => {
            Some(text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect())
        }
        _ if is_number => text.trim().parse().ok().map(Value::Number),
        _ if is_switch => match word.as_str() {
            "true" | "yes" => Some(true.into()),
            "false" | "no" => Some(false.into()),
            _ => None,
        },
        _ => None,
    }
}

/// Returns whether anything was changed. The parser has limited how deep it goes.
pub(crate) fn values(value: &mut Value, is_input: bool, file: &str, report: &mut Report) -> bool {
    let mut changed = false;
    if let Value::Array(items) = value {
        items.iter_mut().for_each(|item| changed |= values(item, is_input, file, report));
    }
    for (key, field) in
        value.as_object_mut().into_iter().flatten().filter(|(key, _)| !FREE.contains(&key.as_str()))
    {
        match field.as_str().and_then(|text| meant(key, text, is_input)).filter(|better| better != field) {
            Some(better) => {
                report.warn(format!("`{key}: {field}` is read as `{better}`"), file);
                (*field, changed) = (better, true);
            }
            None => changed |= values(field, is_input || key == "inputs", file, report),
        }
    }
    changed
}

/// Passing over `reports_to` would quietly make the agent a root.
pub(crate) fn keys(value: &mut Value, known: &[&str], file: &str, report: &mut Report) -> bool {
    let Some(fields) = value.as_object_mut() else { return false };
    let mut changed = false;
    for key in fields.keys().cloned().collect::<Vec<_>>() {
        let bare = key.replace(['_', '-', ' '], "");
        let Some(&proper) = known.iter().find(|known| known.eq_ignore_ascii_case(&bare) && **known != key)
        else {
            continue;
        };
        if fields.contains_key(proper) {
            report.problem(file, None, format_args!("This has both `{key}` and `{proper}`. Remove one."));
        } else if let Some(field) = fields.remove(&key) {
            report.warn(format!("`{key}` is read as `{proper}`"), file);
            fields.insert(proper.to_owned(), field);
            changed = true;
        }
    }
    changed
}

/// Quotes each outermost sentence that has a colon in it, as in `description: Use when: asked`.
pub(crate) fn sentences(yaml: &str) -> String {
    let quoted = |line: &str| {
        let (key, text) = line.split_once(": ")?;
        let is_bare = key.chars().all(char::is_alphanumeric) && text.starts_with(char::is_alphanumeric);
        (is_bare && text.contains(": ")).then(|| format!("{key}: {}", Value::from(text.trim())))
    };
    yaml.lines().map(|line| quoted(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}
