//! How the parts of a package name each other.

use std::collections::{BTreeSet, HashMap};

use paperclip_core::control::agents::url_key;
use paperclip_core::org::{ChainFault, Member, OrgGraph};
use serde_saphyr::Spanned;

use crate::{EXTENSION, Part, Report};

/// Of agents, goals or tasks. Adding a part costs as much as the line above it is long.
const MAX_LEVELS: usize = 100;

/// A name as it stands in a file.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    pub(crate) text: String,
    pub(crate) file: String,
    pub(crate) line: Option<u64>,
}

impl Mention {
    /// None if it is blank.
    pub(crate) fn at(file: &str, text: Option<&Spanned<String>>) -> Option<Self> {
        let text = text.filter(|text| !text.value.trim().is_empty())?;
        Some(Self {
            text: text.value.trim().to_owned(),
            file: file.to_owned(),
            line: Some(text.referenced.line()),
        })
    }

    pub(crate) fn within(file: &str, text: &str) -> Self {
        Self { text: text.to_owned(), file: file.to_owned(), line: None }
    }
}

/// The parts of one kind, by slug and by name, in any letter case.
pub(crate) struct Index {
    noun: &'static str,
    slugs: HashMap<String, String>,
    names: HashMap<String, (String, String)>,
}

impl Index {
    pub(crate) fn of(noun: &'static str) -> Self {
        Self { noun, slugs: HashMap::new(), names: HashMap::new() }
    }

    /// `others` are further names for it, which no other part may have.
    pub(crate) fn add(&mut self, slug: &str, others: impl IntoIterator<Item = Mention>, report: &mut Report) {
        if self
            .slugs
            .insert(slug.to_lowercase(), slug.to_owned())
            .is_some_and(|twin| twin.eq_ignore_ascii_case(slug))
        {
            let message = format!("More than one {} has the slug {slug:?}. Rename one.", self.noun);
            report.problem(EXTENSION, report.line_in_extension(slug), message);
        }
        self.slugs.entry(url_key(slug)).or_insert_with(|| slug.to_owned());
        for Mention { text, file, line } in others {
            let (holder, first) =
                self.names.entry(url_key(&text)).or_insert_with(|| (slug.to_owned(), file.clone()));
            if holder != slug {
                report.problem(
                    &file,
                    line,
                    format_args!("The {} of {first} is called {text:?} too. Rename one.", self.noun),
                );
            }
        }
    }

    pub(crate) fn find(&self, text: &str) -> Option<&String> {
        let by_slug = |text: &str| {
            // Every name without a word has the same key.
            let by_key = || self.slugs.get(&url_key(text)).filter(|_| text.contains(char::is_alphanumeric));
            self.slugs.get(&text.to_lowercase()).or_else(by_key)
        };
        // Teams name agents by a path such as `../ceo/AGENTS.md`, and so do some agents.
        let by_path =
            || text.rsplit('/').nth(1).filter(|_| text.to_lowercase().ends_with(".md")).and_then(by_slug);
        by_slug(text).or_else(|| self.names.get(&url_key(text)).map(|(slug, _)| slug)).or_else(by_path)
    }

    pub(crate) fn resolve(&self, mention: Option<Mention>, report: &mut Report) -> Option<String> {
        let Mention { text, file, line } = mention?;
        let found = self.find(&text).cloned();
        if found.is_none() {
            let line = line.or_else(|| report.line_in_extension(&text).filter(|_| file == EXTENSION));
            report.problem(
                &file,
                line,
                format_args!("The package has no {} {text:?}. Use the name of its folder.", self.noun),
            );
        }
        found
    }
}

/// Puts each part after the one above it, and reports each loop once. `lines` has where each names that one.
pub(crate) fn top_down<T>(
    parts: Vec<Part<T>>,
    lines: &HashMap<String, Mention>,
    report: &mut Report,
) -> Vec<Part<T>> {
    let places: HashMap<_, _> =
        parts.iter().enumerate().map(|(place, part)| (part.slug.as_str(), place)).collect();
    let above: Vec<_> = parts.iter().map(|part| places.get(part.above.as_deref()?).copied()).collect();
    let graph: OrgGraph<usize> =
        above.iter().enumerate().map(|(place, &above)| Member::new(place, above)).collect();
    let in_loop = |fault| if let Some(ChainFault::Cycle(member)) = fault { Some(member) } else { None };
    let loops: BTreeSet<_> =
        graph.chain_summaries().into_values().filter_map(|summary| in_loop(summary.fault)).collect();
    let mut reported = std::collections::HashSet::new();
    for member in loops {
        if reported.insert(member) {
            let rest = std::iter::successors(above[member], |&next| above[next].filter(|_| next != member));
            let path: Vec<_> = [member].into_iter().chain(rest).collect();
            reported.extend(path.iter().copied());
            let names: Vec<_> = path.iter().take(30).map(|&place| parts[place].slug.as_str()).collect();
            let at = lines
                .get(&parts[member].slug)
                .cloned()
                .unwrap_or_else(|| Mention::within(&parts[member].file, ""));
            report.problem(
                &at.file,
                at.line,
                format_args!("Circular hierarchy detected: {}. Break the loop.", names.join(" → ")),
            );
        }
    }

    // Otherwise they keep their order, which for tasks is that of their numbers.
    let mut waiting: Vec<_> = parts.into_iter().map(Some).collect();
    let mut ordered = Vec::new();
    for place in 0..waiting.len() {
        let mut line: Vec<_> =
            std::iter::successors(Some(place), |&at| above[at]).map_while(|at| waiting[at].take()).collect();
        line.reverse();
        ordered.extend(line);
    }
    let mut levels = HashMap::new();
    ordered.retain(|part: &Part<T>| {
        let level = part.above.as_ref().and_then(|above| levels.get(above)).map_or(1, |above| above + 1);
        levels.insert(part.slug.clone(), level);
        if level == MAX_LEVELS + 1 {
            report.problem(
                &part.file,
                None,
                format_args!("This is more than {MAX_LEVELS} levels down. Move it up."),
            );
        }
        level <= MAX_LEVELS
    });
    ordered
}
