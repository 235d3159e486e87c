//! A package's skills, by every name that its agents know them by.

use std::collections::{BTreeMap, HashMap};

use paperclip_core::control::skills::{Draft, SkillName, check_sizes};
use paperclip_core::control::{SKILL_FILE, excerpt};

use super::documents::STRAY;
use crate::skill::{WILL_FETCH, by_skill, read_packaged};
use crate::{File, ManifestSkill, Report};

struct Entry {
    file: String,
    draft: Draft,
    /// The slugs of the agents that have it.
    holders: Vec<String>,
}

#[derive(Default)]
pub(super) struct Library {
    entries: Vec<Entry>,
    places: HashMap<String, usize>,
}

impl Library {
    pub(super) fn new(files: BTreeMap<String, File>, report: &mut Report) -> Self {
        let (mut library, (skills, others)) = (Self::default(), by_skill(files));
        others.iter().for_each(|path| report.warn(STRAY, format!("skills/{path}")));
        for (folders, files) in skills {
            let mut decoded = BTreeMap::new();
            for (path, file) in files {
                match file.bytes() {
                    Some(bytes) => drop(decoded.insert(path, bytes)),
                    None => report.problem(
                        &format!("skills/{folders}/{path}"),
                        None,
                        "This is not base64. Send it again.",
                    ),
                }
            }
            let (file, folders) = (format!("skills/{folders}/{SKILL_FILE}"), folders.to_lowercase());
            match read_packaged(&folders, decoded) {
                Ok(draft) => library.add(folders, Entry { file, draft, holders: Vec::new() }),
                Err(refusal) => report.problem(&file, None, refusal.message),
            }
        }
        library
    }

    fn add(&mut self, folders: String, entry: Entry) {
        let (place, draft) = (self.entries.len(), &entry.draft);
        self.places.extend([folders, draft.key()].map(|name| (name, place)));
        for loose in [&draft.slug, &draft.name] {
            self.places.entry(loose.to_lowercase()).or_insert(place);
        }
        self.entries.push(entry);
    }

    pub(super) fn lend(&mut self, named: &str, agent: &str, report: &mut Report) -> Option<SkillName> {
        let named = named.trim().to_lowercase();
        let Some(&place) = self.places.get(&named).or_else(|| self.places.get(named.rsplit('/').next()?))
        else {
            report.warn(format!("The skill `{named}` is not in the package, so these go without"), agent);
            return None;
        };
        self.entries[place].holders.push(agent.to_owned());
        Some(SkillName::Plain(self.entries[place].draft.key()))
    }

    /// Each skill as it is listed, and its file with what it holds.
    pub(super) fn close(self, report: &mut Report) -> Vec<(ManifestSkill, (String, Draft))> {
        let listed = |Entry { file, mut draft, holders }| {
            let sizes = draft.files.iter().map(|(path, bytes)| (path.as_str(), bytes.len()));
            if let Err(refusal) = check_sizes(&draft.slug, sizes) {
                let holders = if holders.is_empty() {
                    "no agent".to_owned()
                } else {
                    excerpt(&holders.join(", "), 200)
                };
                report.problem(&file, None, format_args!("{} It is for {holders}.", refusal.message));
                draft.files.clear();
            }
            let source = draft.source.clone().filter(|_| draft.awaits_fetch);
            if let Some(source) = &source {
                let commit = source.commit.as_deref().unwrap_or("its latest commit");
                report.warn(format!("{WILL_FETCH} {} at {commit}", source.url), &draft.slug);
            }
            let (key, slug, name) = (draft.key(), draft.slug.clone(), draft.name.clone());
            (ManifestSkill { key, slug, name, path: file.clone(), source }, (file, draft))
        };
        self.entries.into_iter().map(listed).collect()
    }
}
