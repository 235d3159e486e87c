//! The core's messages, which speak the API's language, in that of the pages.

use askama::Template;
use paperclip_core::control::{AdapterType, IssueStatus, Timestamp};

use super::{Html, Looks};

/// What the forms call the API's fields.
const LABELS: &[(&str, &str)] = &[
    ("adapterConfig", "its settings"),
    ("apiKey", "the Key"),
    ("baseUrl", "the Server"),
    ("command", "the Command"),
    ("at", "The time"),
    ("cronExpression", "The cron line"),
    ("timezone", "The zone"),
    ("defaultValue", "default"),
    ("variables", "Variables"),
    ("model", "the Model"),
    ("provider", "the Provider"),
    ("sandbox", "Sandbox"),
    ("url", "the Address"),
    ("active", "Active"),
    ("maxRunsUnattended", "\u{201C}Runs before the board is asked\u{201D}"),
    ("maxStorageMib", "the storage in Settings"),
    ("reportsTo", "Reports to"),
    ("revision", "revision"),
    ("run_limit", "run limit"),
    ("runtimeConfig.heartbeat.wakeOnDemand", "Wake on demand"),
    ("successorId", "successor"),
];

/// As the API writes a time.
const TIME_LENGTH: usize = "2030-01-31T12:00:00.000Z".len();

enum Piece {
    Words(String),
    Code(String),
    Time(Timestamp),
}

#[derive(Template)]
#[template(
    source = r#"{% for piece in pieces %}{% match piece %}{% when Piece::Words(words) %}{{ words }}
        {%- when Piece::Code(code) %}<code>{{ code }}</code>
        {%- when Piece::Time(time) %}<time datetime="{{ String::from(time.clone()) }}" data-local>{{ self::in_utc(time) }}</time>
        {%- endmatch %}{% endfor %}"#,
    ext = "html"
)]
struct Sentence {
    pieces: Vec<Piece>,
}

/// For a reader whose script has not put it into local time.
pub(super) fn in_utc(time: &Timestamp) -> String {
    format!(
        "{}, {} UTC",
        time.date().format("%-d %B %Y"),
        String::from(*time).get(11..19).unwrap_or_default()
    )
}

/// Without a terminal's colours.
pub(super) fn uncoloured(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

fn without_error_numbers(text: &str) -> String {
    let mut parts = text.split(" (os error ");
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest))).collect()
}

fn label(code: &str) -> Option<String> {
    let name = code.strip_prefix("adapterConfig.").unwrap_or(code);
    let of_field = LABELS.iter().find(|(known, _)| *known == name).map(|(_, label)| (*label).to_owned());
    let of_status = || code.parse::<IssueStatus>().ok().map(|status| status.label());
    of_field.or_else(of_status).or_else(|| code.parse::<AdapterType>().ok().map(|adapter| adapter.label()))
}

fn words_and_times(text: &str) -> impl Iterator<Item = Piece> {
    text.split_inclusive(' ').flat_map(|word| {
        let time = word.get(..TIME_LENGTH).and_then(|start| Timestamp::try_from(start.to_owned()).ok());
        let rest = Piece::Words(word[time.map_or(0, |_| TIME_LENGTH)..].to_owned());
        time.map(Piece::Time).into_iter().chain([rest])
    })
}

/// Backticks mark code, and nothing else is markup. `translated` says whether the API's names become labels.
pub(super) fn render(text: &str, translated: bool) -> Html {
    let text = without_error_numbers(&uncoloured(text));
    let (mut parts, mut pieces) = (text.split('`').enumerate().peekable(), Vec::new());
    while let Some((place, part)) = parts.next() {
        match (place % 2, parts.peek()) {
            (0, _) => pieces.extend(words_and_times(part)),
            (_, None) => pieces.push(Piece::Words(format!("`{part}"))),
            _ => pieces
                .push(label(part).filter(|_| translated).map_or(Piece::Code(part.to_owned()), Piece::Words)),
        }
    }
    Html::of(&Sentence { pieces })
}
