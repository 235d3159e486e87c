//! One file's part of a patch, as numbered lines in their language's colours.

use askama::Template;
use paperclip_core::control::{Place, Side};
use synoptic::TokOpt;

use super::Html;

/// The highlighter's time grows with the square of a line's length.
const MAX_COLOURED_BYTES: usize = 400;

pub(crate) struct Hunk<'a> {
    pub(crate) heading: &'a str,
    pub(crate) lines: Vec<Line<'a>>,
}

pub(crate) struct Line<'a> {
    pub(crate) old: Option<u32>,
    pub(crate) new: Option<u32>,
    pub(crate) text: &'a str,
    /// Whether the file ends with it, and with no line break.
    pub(crate) is_unended: bool,
}

impl Line<'_> {
    /// How a comment names it.
    pub(crate) fn at(&self) -> (Side, u32) {
        self.new.map_or((Side::Old, self.old.unwrap_or(0)), |number| (Side::New, number))
    }
}

pub(crate) fn hunks(patch: &str) -> Vec<Hunk<'_>> {
    let (mut hunks, mut is_inside, mut old, mut new) = (Vec::<Hunk>::new(), false, 0.., 0..);
    for line in patch.lines() {
        let (sign, text) = line.split_at_checked(1).unwrap_or_default();
        let lines = hunks.last_mut().map(|hunk| &mut hunk.lines).filter(|_| is_inside);
        match (sign, lines) {
            ("@", _) => {
                // As in `@@ -12,7 +12,8 @@ fn main() {`.
                let start = |sign| {
                    line.split_once(sign).and_then(|(_, rest)| rest.split([',', ' ']).next()?.parse().ok())
                };
                (is_inside, old, new) = (true, start('-').unwrap_or(0u32).., start('+').unwrap_or(0u32)..);
                hunks.push(Hunk { heading: line, lines: Vec::new() });
            }
            ("\\", Some(lines)) => {
                if let Some(line) = lines.last_mut() {
                    line.is_unended = true;
                }
            }
            (" " | "+" | "-", Some(lines)) => {
                let (old, new) = (
                    (sign != "+").then(|| old.next()).flatten(),
                    (sign != "-").then(|| new.next()).flatten(),
                );
                lines.push(Line { old, new, text, is_unended: false });
            }
            _ => is_inside = false,
        }
    }
    hunks
}

/// The line that a comment is about. If the file has changed since, it is the nearest that says the same.
pub(crate) fn find(hunks: &[Hunk], place: &Place) -> Option<(Side, u32)> {
    let lines = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.at().0 == place.side);
    let fitting =
        lines.filter(|line| place.text.as_ref().map_or(line.at().1 == place.line, |text| line.text == text));
    fitting.map(Line::at).min_by_key(|(_, number)| number.abs_diff(place.line))
}

#[derive(Template)]
#[template(
    source = r#"{% for token in tokens %}{% match token %}{% when TokOpt::Some(text, kind) %}<span class="t-{{ kind }}">{{ text }}</span>{% when TokOpt::None(text) %}{{ text }}{% endmatch %}{% endfor %}"#,
    ext = "html"
)]
struct Tokens {
    tokens: Vec<TokOpt>,
}

/// Colours a file's lines, hunk by hunk, since a comment or a string may have begun between two.
pub(crate) struct Painter(Option<synoptic::Highlighter>);

impl Painter {
    /// With no `path`, it only escapes.
    pub(crate) fn new(path: Option<&str>) -> Self {
        let language = path.and_then(|path| path.rsplit_once('.')).map(|(_, ending)| match ending {
            "jsx" | "mjs" | "cjs" => "js",
            other => other,
        });
        Self(language.and_then(|language| synoptic::from_extension(language, 4)))
    }

    pub(crate) fn paint(&mut self, hunk: &Hunk) -> Vec<Html> {
        // These would reorder the code around them unseen.
        let is_hidden = |c: char| {
            (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let shown = |line: &Line| line.text.replace('\t', "    ").replace(is_hidden, "\u{fffd}");
        let texts: Vec<_> = hunk.lines.iter().map(shown).collect();
        let Some(colours) =
            self.0.as_mut().filter(|_| texts.iter().all(|text| text.len() <= MAX_COLOURED_BYTES))
        else {
            return texts.iter().map(|text| Html::text(text)).collect();
        };
        colours.run(&texts);
        texts
            .iter()
            .enumerate()
            .map(|(row, text)| Html::of(&Tokens { tokens: colours.line(row, text) }))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_on_both_sides_and_found_again() {
        let patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,3 @@ a - b + c\n same\n--- gone\n+++ new\n+end\n\\ No newline at end of file\n";
        let hunks = hunks(patch);
        let lines: Vec<_> =
            hunks[0].lines.iter().map(|line| (line.old, line.new, line.text, line.is_unended)).collect();
        let expected = [
            (Some(7), Some(9), "same", false),
            (Some(8), None, "-- gone", false),
            (None, Some(10), "++ new", false),
            (None, Some(11), "end", true),
        ];
        assert_eq!(lines, expected);
        let place =
            |text: &str| Place { path: "a".into(), line: 2, side: Side::New, text: Some(text.into()) };
        assert_eq!(
            (find(&hunks, &place("end")), find(&hunks, &place("other"))),
            (Some((Side::New, 11)), None)
        );
    }
}
