//! A request's payload, whose shape belongs to its author: as a document, and against its last revision.

use std::time::Duration;

use askama::Template;
use paperclip_core::control::{Cents, Object};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{Html, Money, Text};

/// The fields that a reader wants first, in that order.
const LEADING: &[&str] =
    &["title", "name", "summary", "description", "reason", "plan", "workstreams", "hires", "tasks"];

/// What heads an item of a list.
const HEADINGS: &[&str] = &["title", "name", "role"];

/// What follows that heading, and needs no label.
const TEXTS: &[&str] = &["description", "summary"];

/// Beyond this, a diff is still right, and only coarser.
const DIFF_TIME: Duration = Duration::from_millis(20);

/// One field of a payload.
pub(crate) struct Part {
    pub(crate) label: String,
    pub(crate) body: Html,
}

#[derive(Template)]
#[template(path = "ui/outline.html")]
enum Outline<'a> {
    #[template(block = "list")]
    List { items: Vec<Html> },
    #[template(block = "record")]
    Record { heading: Option<&'a str>, text: Option<Html>, parts: Vec<Part> },
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn in_order(fields: &Object) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = fields.iter().filter(|(_, value)| !is_blank(value)).collect();
    fields.sort_by_key(|(key, _)| LEADING.iter().position(|leading| leading == key).unwrap_or(LEADING.len()));
    fields
}

/// Every field that says something, but for those that the page shows in its own way.
pub(crate) fn parts(fields: &Object, except: &[&str]) -> Vec<Part> {
    let wanted = in_order(fields).into_iter().filter(|(key, _)| !except.contains(&key.as_str()));
    let part = |(key, value): (&String, &Value)| match key.strip_suffix("Cents").zip(money(value)) {
        Some((name, money)) => Part { label: name.words(), body: Html::text(&money) },
        None => Part { label: key.words(), body: document(value) },
    };
    wanted.map(part).collect()
}

/// A number of cents, in dollars.
pub(crate) fn money(cents: &Value) -> Option<String> {
    Some(Cents::try_from(cents.as_f64().filter(|&cents| cents > 0.0)?).ok()?.money())
}

/// The API lets a payload nest 64 levels, which bounds this recursion and the next.
fn document(value: &Value) -> Html {
    match value {
        Value::String(text) => text.markdown(),
        Value::Array(items) => Html::of(&Outline::List { items: items.iter().map(document).collect() }),
        Value::Object(fields) => {
            let first = |keys: &[&'static str]| {
                keys.iter().find_map(|&key| Some((key, fields.get(key)?.as_str()?))).unzip()
            };
            let ((heading_key, heading), (text_key, text)) = (first(HEADINGS), first(TEXTS));
            let shown: Vec<_> = heading_key.into_iter().chain(text_key).collect();
            Html::of(&Outline::Record {
                heading,
                text: text.map(Text::markdown),
                parts: parts(fields, &shown),
            })
        }
        plain => Html::text(&plain.to_string()),
    }
}

fn plain(value: &Value, separator: &str) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            items.iter().map(|item| plain(item, " · ")).collect::<Vec<_>>().join(separator)
        }
        Value::Object(fields) => {
            let line =
                |(key, value): (&String, &Value)| match [HEADINGS, TEXTS].concat().contains(&key.as_str()) {
                    true => plain(value, " · "),
                    false => format!("{}: {}", key.words(), plain(value, " · ")),
                };
            in_order(fields).into_iter().map(line).collect::<Vec<_>>().join(separator)
        }
        other => other.to_string(),
    }
}

/// A field that differs between two revisions, word by word.
#[derive(Template)]
#[template(path = "ui/change.html")]
pub(crate) struct Change {
    label: String,
    pieces: Vec<Piece>,
}

/// Words that stayed, and then what took the place of what.
#[derive(Default)]
struct Piece {
    kept: String,
    removed: String,
    added: String,
}

fn pieces(old: &str, new: &str) -> Vec<Piece> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_words(old, new);
    let (mut pieces, mut piece) = (Vec::new(), Piece::default());
    let mut words = diff.iter_all_changes().peekable();
    while let Some(word) = words.next() {
        let in_a_change = !(piece.removed.is_empty() && piece.added.is_empty());
        // A space that two changed words have in common would cut a phrase into confetti.
        let bridges = word.value() == " " && words.peek().is_some_and(|next| next.tag() != ChangeTag::Equal);
        match word.tag() {
            ChangeTag::Delete => piece.removed.push_str(word.value()),
            ChangeTag::Insert => piece.added.push_str(word.value()),
            ChangeTag::Equal if !in_a_change => piece.kept.push_str(word.value()),
            ChangeTag::Equal if bridges => {
                for side in [&mut piece.removed, &mut piece.added] {
                    side.push(' ');
                }
            }
            ChangeTag::Equal => pieces
                .push(std::mem::replace(&mut piece, Piece { kept: word.value().into(), ..Piece::default() })),
        }
    }
    pieces.push(piece);
    pieces
}

impl askama::filters::HtmlSafe for Change {}

pub(crate) fn changes(before: &Object, after: &Object) -> Vec<Change> {
    let dropped = in_order(before).into_iter().filter(|(key, _)| after.get(*key).is_none_or(is_blank));
    let keys = in_order(after).into_iter().chain(dropped).map(|(key, _)| key);
    let change = |key: &String| {
        let [old, new] =
            [before, after].map(|fields| fields.get(key).map(|value| plain(value, "\n")).unwrap_or_default());
        Change { label: key.words(), pieces: pieces(&old, &new) }
    };
    keys.filter(|key| before.get(*key) != after.get(*key)).map(change).collect()
}
