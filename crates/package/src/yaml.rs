//! YAML, alone or as the front matter of Markdown.

use paperclip_core::control::{Object, check_storable};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::Value;

use crate::{Report, repair};

/// Far more than front matter has.
const MAX_ENTRIES: usize = 100;

/// The keys on the way to a value.
fn keys(path: &Path) -> Vec<String> {
    match path {
        Path::Root => Vec::new(),
        Path::Map { parent, key } => [keys(parent), vec![key.clone()]].concat(),
        Path::Seq { parent, .. }
        | Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => keys(parent),
    }
}

/// With the keys that `T` has no place for. None if it is broken, which is reported. `known` are outermost keys that may
/// be spelled in another way.
pub(crate) fn parse<T: DeserializeOwned + Default>(
    file: &str,
    text: &str,
    known: &[&str],
    report: &mut Report,
) -> Option<(T, Vec<Vec<String>>)> {
    let options = || {
        serde_saphyr::options! {
            with_snippet: false,
            strict_booleans: true,
            // Room for the tasks of a large company. Nesting and aliases keep their tight limits.
            budget: serde_saphyr::budget! { max_nodes: 4_000_000, max_events: 8_000_000 },
        }
    };
    let read = |text: &str| serde_saphyr::from_str_with_options::<Value>(text, options()).ok();
    let (mut plain, mut is_repaired) = (read(text), false);
    if plain.is_none() && !known.is_empty() {
        plain = read(&repair::sentences(text))
            .inspect(|_| report.warn("A text with a colon in it lacks its quotes", file));
        is_repaired = plain.is_some();
    }
    let mut plain = plain.unwrap_or_default();
    is_repaired |=
        repair::keys(&mut plain, known, file, report) | repair::values(&mut plain, false, file, report);
    // Only a text that needed it loses the numbers of its lines.
    let rewritten = is_repaired.then(|| serde_saphyr::to_string(&plain).unwrap_or_default());
    let text = rewritten.as_deref().unwrap_or(text);

    let mut unknown = Vec::new();
    let parsed = serde_saphyr::with_deserializer_from_str_with_options(text, options(), |yaml| {
        serde_ignored::deserialize::<_, _, Option<T>>(yaml, |path| unknown.push(keys(&path)))
    });
    let broken = |error: &serde_saphyr::Error| {
        report.problem(
            file,
            error.location().filter(|_| !is_repaired).map(|at| at.line()),
            format_args!("This YAML cannot be read: {error}."),
        );
    };
    let parsed = parsed.inspect_err(broken).ok()?.unwrap_or_default();
    // An escape can spell what the text itself may not hold.
    check_storable(plain.as_object().unwrap_or(&Object::new()))
        .inspect_err(|refusal| report.problem(file, None, &refusal.message))
        .ok()?;
    Some((parsed, unknown))
}

/// Each outermost entry that can be read. Other programs take a skill whose YAML is broken in places.
pub(crate) fn loosely(text: &str) -> Object {
    let read = |text: &str| {
        serde_saphyr::from_str::<Object>(text).or_else(|_| serde_saphyr::from_str(&repair::sentences(text)))
    };
    read(text).unwrap_or_else(|_| {
        let lines: Vec<_> = text.lines().collect();
        let entries = lines.chunk_by(|_, next| !next.starts_with(char::is_alphabetic)).take(MAX_ENTRIES);
        entries.flat_map(|entry| read(&entry.join("\n"))).flatten().collect()
    })
}

/// The front matter, on the lines that it has in the file, and the body. None if there is none.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let mut lines =
        text.split_inclusive('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    lines.find(|(_, line)| !line.trim().is_empty()).filter(|(_, line)| line.trim_end() == "---")?;
    let (at, fence) = lines.find(|(_, line)| line.trim_end() == "---")?;
    Some((&text[..at], text[at + fence.len()..].trim_start_matches('\n').trim_end()))
}

pub(crate) fn write(value: &impl Serialize) -> String {
    let mut value = serde_json::json!(value);
    // What is not set is left out. What a person wrote as data, two levels further down, is not touched.
    prune(&mut value, 3);
    // Plain JSON values are all that it is given, and it can write any of those.
    serde_saphyr::to_string(&value).unwrap_or_default()
}

fn prune(value: &mut serde_json::Value, levels: u8) {
    use serde_json::Value::{Array, Null, Object};
    match value {
        _ if levels == 0 => {}
        Array(items) => items.iter_mut().for_each(|item| prune(item, levels - 1)),
        Object(fields) => {
            fields.values_mut().for_each(|field| prune(field, levels - 1));
            fields.retain(|_, field| {
                !matches!(field, Null) && field.as_array().is_none_or(|items| !items.is_empty())
            });
            fields.retain(|_, field| field.as_object().is_none_or(|inner| !inner.is_empty()));
        }
        _ => {}
    }
}

pub(crate) fn markdown(front: &impl Serialize, body: Option<&str>) -> String {
    let body = body.map(|body| format!("\n{body}\n")).unwrap_or_default();
    format!("---\n{}---\n{body}", write(front))
}
