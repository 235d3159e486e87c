//! The words of a text, in the form in which they are compared. Both engines index only what this gives them, so they
//! find the same.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::control::prose::may_touch_a_name;

/// In characters. The rest of a word does not count.
const LONGEST: usize = 40;

/// The marks that people leave out when they type: accents, and the vowel points of Hebrew and Arabic.
fn is_accent(letter: char) -> bool {
    is_combining_mark(letter)
        && matches!(letter, '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5C7}' | '\u{64B}'..='\u{65F}')
}

fn folded(run: &str) -> String {
    if run.is_ascii() {
        return run.to_ascii_lowercase();
    }
    let mut plain = String::new();
    for letter in run.nfkd().flat_map(char::to_lowercase).filter(|&letter| !is_accent(letter)).nfc() {
        // Unicode does not take these apart.
        match letter {
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            _ if is_in_a_word(letter) => plain.push(letter),
            _ => {}
        }
    }
    plain
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter))
}

/// Only letters, digits and marks, so no engine can take it for syntax.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) text: String,
    /// Where it starts in its text, in bytes.
    pub(super) at: usize,
}

/// Whether a text is stored or looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Storing,
    Seeking,
}

/// A script without spaces gives each pair of neighbours as a word, so that any phrase is found by its pairs.
pub(super) fn words(text: &str, purpose: Purpose) -> impl Iterator<Item = Word> {
    let runs = text.split(|letter| !is_in_a_word(letter)).filter(|run| !run.is_empty());
    runs.flat_map(move |run| {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        let letters: Vec<_> = folded(run).chars().collect();
        let is_unspaced =
            |letter: &char| !letter.is_ascii() && (may_touch_a_name(*letter) || *letter == 'ー');
        let (mut found, mut places) = (Vec::new(), run.char_indices().map(|(at, _)| start + at));
        for piece in letters.chunk_by(|a, b| is_unspaced(a) == is_unspaced(b)) {
            for (index, letter) in piece.iter().enumerate() {
                let at = places.next().unwrap_or(start);
                let mut add =
                    |letters: &[char]| found.push(Word { text: letters.iter().take(LONGEST).collect(), at });
                if !is_unspaced(letter) {
                    if index == 0 {
                        add(piece);
                    }
                    continue;
                }
                if purpose == Purpose::Storing || piece.len() == 1 {
                    add(&[*letter]);
                }
                if let Some(pair) = piece.get(index..index + 2) {
                    add(pair);
                }
            }
        }
        found
    })
}
