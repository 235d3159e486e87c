//! Keeps tokens and a run's secrets out of what is stored.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use paperclip_core::control::concealment::{MARK, SHORTEST as SHORTEST_IN_A_FILE};
use paperclip_protocol::{TOKEN_DIGITS, TOKEN_PREFIX};
use regex::Regex;

/// Hiding a shorter value would spoil the log, and show what it was.
const SHORTEST: usize = 4;

/// Shorter lines of a secret, such as the braces of a JSON key file, say nothing by themselves.
const TELLING_LINE: usize = 16;

#[allow(clippy::expect_used, reason = "the pattern is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("{TOKEN_PREFIX}[0-9a-f]{{{TOKEN_DIGITS}}}")).expect("a valid pattern")
});

#[derive(Default)]
pub(crate) struct Redactor {
    /// Each secret as it may be printed: whole, inside JSON, or a line at a time.
    forms: Vec<String>,
    matcher: Option<AhoCorasick>,
    /// The same, but for its lines, which a file may share with it by chance.
    wholes: Vec<String>,
}

impl Redactor {
    pub(crate) fn conceal<'a>(&mut self, secrets: impl IntoIterator<Item = &'a str>) {
        for secret in secrets.into_iter().map(str::trim).filter(|secret| secret.len() >= SHORTEST) {
            let json = serde_json::Value::from(secret).to_string();
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= TELLING_LINE);
            let wholes = [secret, &json[1..json.len() - 1]];
            self.forms.extend(wholes.into_iter().chain(lines).map(str::to_owned));
            self.wholes.extend(
                wholes.into_iter().filter(|form| form.len() >= SHORTEST_IN_A_FILE).map(str::to_owned),
            );
        }
        self.forms.sort();
        self.forms.dedup();
        // Building fails only at billions of states, and secrets are limited to far fewer.
        let built = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.forms).ok();
        self.matcher = (!self.forms.is_empty()).then(built).flatten();
    }

    pub(crate) fn clean(&self, text: &str) -> String {
        let (mut cleaned, mut from) = (String::with_capacity(text.len()), 0);
        for found in self.matcher.iter().flat_map(|matcher| matcher.find_iter(text)) {
            cleaned.extend([&text[from..found.start()], MARK]);
            from = found.end();
        }
        cleaned.push_str(&text[from..]);
        // PostgreSQL cannot store NUL.
        TOKEN.replace_all(&cleaned, MARK).replace('\0', "\u{FFFD}")
    }

    pub(crate) fn found_in(&self, file: &str) -> Vec<String> {
        let secrets = self.wholes.iter().map(String::as_str).filter(|secret| file.contains(secret));
        secrets.chain(TOKEN.find_iter(file).map(|token| token.as_str())).map(str::to_owned).collect()
    }

    /// How much of a stream's text can be cleaned now. The rest could be the start of a token or a secret.
    pub(crate) fn settled(&self, text: &str) -> usize {
        let first_start = |reach: usize, starts: &dyn Fn(&str) -> bool| {
            let window = text.floor_char_boundary(text.len().saturating_sub(reach));
            text[window..].char_indices().map(|(at, _)| window + at).find(|&at| starts(&text[at..]))
        };
        let of_secrets =
            self.forms.iter().filter_map(|form| first_start(form.len(), &|rest| form.starts_with(rest)));
        let cut = of_secrets.chain(first_start(TOKEN_PREFIX.len() + TOKEN_DIGITS, &starts_a_token)).min();
        let Some(cut) = cut else { return text.len() };
        // Whatever is whole must not be cut in two.
        let secrets =
            self.matcher.iter().flat_map(|matcher| matcher.find_iter(text)).map(|found| found.range());
        let whole = secrets.chain(TOKEN.find_iter(text).map(|found| found.range()));
        whole.filter(|found| found.contains(&cut)).map(|found| found.start).min().unwrap_or(cut)
    }
}

fn starts_a_token(text: &str) -> bool {
    let digits = text.strip_prefix(TOKEN_PREFIX);
    TOKEN_PREFIX.starts_with(text)
        || digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
