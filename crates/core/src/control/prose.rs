//! Reading what people and agents write: how many words it has, and whom it mentions.

use icu_properties::CodePointMapData;
use icu_properties::props::Script;
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use unicode_segmentation::UnicodeSegmentation;

use super::agents::name_keys;
use super::input::MAX_NAME;

/// A name of more words than this, or of more characters of an unspaced script, cannot be mentioned.
const MAX_MENTION_WORDS: usize = 16;

fn script(letter: char) -> Script {
    CodePointMapData::<Script>::new().get(letter)
}

fn is_unspaced(letter: char) -> bool {
    use Script as S;
    !letter.is_ascii()
        && [S::Han, S::Hiragana, S::Katakana, S::Thai, S::Lao, S::Khmer, S::Myanmar].contains(&script(letter))
}

/// Whether a name may touch it. Korean has spaces, and still attaches its particles to a name.
pub(super) fn may_touch_a_name(letter: char) -> bool {
    is_unspaced(letter) || script(letter) == Script::Hangul
}

/// What stands between spaces is one word, unless its script has none. Then Unicode's boundaries count.
pub(super) fn word_count(text: &str) -> usize {
    let words = |run: &str| if run.contains(is_unspaced) { run.unicode_words().count().max(1) } else { 1 };
    text.split_whitespace().map(words).sum()
}

/// The runs of Markdown that are not code.
fn passages(markdown: &str) -> impl Iterator<Item = String> {
    let mut in_code = false;
    TextMergeStream::new(Parser::new(markdown)).filter_map(move |event| {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) | Event::Html(text) if !in_code => return Some(text.into_string()),
            _ => {}
        }
        None
    })
}

/// Whether an `@` between these is no part of a mail address, a web address or a package's name.
fn starts_a_mention(before: &str, after: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() && !may_touch_a_name(letter);
    let lead: Vec<_> = before.bytes().rev().take_while(u8::is_ascii_graphic).take(MAX_NAME).collect();
    let rest =
        after.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    let is_a_path = rest.strip_prefix('/').is_some_and(|rest| rest.starts_with(is_word));
    let is_an_address = before.ends_with(is_word) || lead.windows(3).any(|bytes| bytes == b"//:");
    after.starts_with(char::is_alphanumeric) && !is_an_address && !is_a_path
}

/// Each start of a key at which a name could end.
fn starts_of(key: &str) -> impl Iterator<Item = String> {
    let pairs = key.chars().zip(key.char_indices().skip(1));
    let ends = pairs.filter(|&(last, (_, next))| {
        last != '-' && (next == '-' || may_touch_a_name(last) || may_touch_a_name(next))
    });
    ends.map(|(_, (end, _))| end).chain([key.len()]).take(MAX_MENTION_WORDS).map(|end| key[..end].to_owned())
}

/// For each mention, the keys that the words after its `@` could spell, longest first.
pub(super) fn mentions(markdown: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    for passage in passages(if markdown.contains('@') { markdown } else { "" }) {
        for (at, _) in passage.match_indices('@') {
            let after = passage[at + 1..].chars().take_while(|&letter| letter != '@' && letter != '\n');
            let phrase: String = after.take(MAX_NAME).collect();
            if starts_a_mention(&passage[..at], &phrase) {
                let mut keys: Vec<_> = name_keys(&phrase).iter().flat_map(|key| starts_of(key)).collect();
                keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
                found.push(keys);
            }
        }
    }
    found
}
