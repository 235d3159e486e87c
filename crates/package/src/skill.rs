//! A skill's folder, in the Agent Skills format.

use std::collections::{BTreeMap, BTreeSet};

use paperclip_core::control::skills::Draft;
use paperclip_core::control::{
    Decided, LibrarySkill, Object, Refusal, SKILL_FILE, SkillSource, check_storable,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{File, yaml};

pub(crate) const WILL_FETCH: &str = "Importing fetches these skills from";
const GITHUB: &str = "https://github.com/";

/// One of the `metadata.sources` by which a package says where a skill is published.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Source {
    kind: Option<String>,
    /// `owner/name` on GitHub, or the address of any git repository.
    repo: Option<String>,
    path: Option<String>,
    commit: Option<String>,
    attribution: Option<String>,
    license: Option<String>,
    /// Unless it is `vendored` or `mirrored`, the package holds only a stub.
    usage: Option<String>,
}

fn is_skill_file(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

/// Gives each file to the nearest folder above it that has a `SKILL.md`, by its path from there. The paths of the
/// other files come second.
pub fn by_skill<T>(files: BTreeMap<String, T>) -> (BTreeMap<String, BTreeMap<String, T>>, Vec<String>) {
    let folder_of = |path: &String| path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    let folders: BTreeSet<_> = files.keys().filter(|path| is_skill_file(path)).map(folder_of).collect();
    let (mut skills, mut others) = (BTreeMap::<_, BTreeMap<_, _>>::new(), Vec::new());
    for (path, file) in files {
        let splits = path.rmatch_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
        let nearest = splits.chain([("", path.as_str())]).find(|(folder, _)| folders.contains(*folder));
        match nearest {
            Some((folder, rest)) => {
                drop(skills.entry(folder.to_owned()).or_default().insert(rest.to_owned(), file))
            }
            None => others.push(path),
        }
    }
    (skills, others)
}

fn front_and_body(text: &str) -> (Object, &str) {
    yaml::split(text).map_or((Object::new(), text.trim()), |(front, body)| (yaml::loosely(front), body))
}

fn word(front: &Object, key: &str) -> Option<String> {
    let (_, value) = front.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    (!value.is_null() && !text.is_empty()).then_some(text)
}

fn read(folder: &str, mut files: BTreeMap<String, Vec<u8>>) -> Decided<(Draft, Object)> {
    let refuse =
        |problem: &str| Refusal::invalid("invalid_skill", format_args!("The skill `{folder}` {problem}"));
    let main = files.keys().find(|path| path.eq_ignore_ascii_case(SKILL_FILE)).cloned();
    let bytes =
        main.and_then(|path| files.remove(&path)).ok_or_else(|| refuse("has no SKILL.md. Add one."))?;
    let whole = File::from(bytes)
        .text()
        .ok_or_else(|| refuse("has a SKILL.md that is not UTF-8. Save it as that."))?;
    let (front, body) = front_and_body(&whole);
    check_storable(&front)?;
    let (name, text) = (word(&front, "name").unwrap_or(folder.to_owned()), body.to_owned());
    files.insert(SKILL_FILE.to_owned(), whole.into_bytes());
    let slug = if folder.is_empty() { name.clone() } else { folder.to_owned() };
    Ok((
        Draft { slug, name, description: word(&front, "description"), text, files, ..Draft::default() },
        front,
    ))
}

/// It is named after its `folder`, unless its front matter names it.
pub fn read_skill(folder: &str, files: BTreeMap<String, Vec<u8>>) -> Decided<Draft> {
    Ok(read(folder, files)?.0)
}

/// The same for one in a package, which may be a link. `folders` are those beneath `skills`.
pub(crate) fn read_packaged(folders: &str, files: BTreeMap<String, Vec<u8>>) -> Decided<Draft> {
    let (mut draft, front) = read(folders.rsplit('/').next().unwrap_or(folders), files)?;
    draft.key = word(&front, "key").or(Some(folders.to_owned()));
    let sources = front.get("metadata").and_then(|metadata| metadata["sources"].as_array());
    let mut sources = sources.into_iter().flatten().filter_map(|source| Source::deserialize(source).ok());
    let mut notes = Vec::from_iter(word(&front, "license").map(|license| format!("License: {license}")));
    if let Some((source, is_stub)) = sources.find_map(Source::understood) {
        notes.splice(..0, is_stub.then(|| format!("Its full text is at {}.", link_to(&source))));
        (draft.source, draft.awaits_fetch) = (Some(source), is_stub);
    }
    for note in notes {
        if !draft.text.contains(&note) {
            draft.text = format!("{}\n\n{note}", draft.text).trim().to_owned();
            draft.files.entry(SKILL_FILE.to_owned()).or_default().extend(format!("\n{note}\n").bytes());
        }
    }
    Ok(draft)
}

impl Source {
    /// With whether it has yet to be fetched. None unless it is in a git repository.
    fn understood(self) -> Option<(SkillSource, bool)> {
        let repo = self.repo?;
        let credit: Vec<_> = [self.attribution, self.license].into_iter().flatten().collect();
        let source = SkillSource {
            url: if repo.contains(':') { repo } else { format!("{GITHUB}{repo}") },
            path: self.path.unwrap_or_default().trim_matches('/').to_owned(),
            commit: self.commit,
            credit: (!credit.is_empty()).then(|| credit.join(", ")),
        };
        Some((source, !matches!(self.usage.as_deref(), Some("vendored" | "mirrored"))))
    }
}

fn link_to(SkillSource { url, path, commit, credit }: &SkillSource) -> String {
    let commit = commit.as_deref().unwrap_or("HEAD");
    let credit = credit.as_ref().map(|credit| format!(" ({credit})")).unwrap_or_default();
    if url.starts_with(GITHUB) {
        format!("{url}/blob/{commit}/{path}{credit}")
    } else {
        format!("{url}#{commit}:{path}{credit}")
    }
}

fn rewritten(bytes: &[u8], fields: Value) -> String {
    let text = String::from_utf8_lossy(bytes);
    let (mut front, body) = front_and_body(&text);
    for (key, value) in fields.as_object().cloned().unwrap_or_default() {
        front.retain(|name, _| !name.eq_ignore_ascii_case(&key));
        front.insert(key, value);
    }
    yaml::markdown(&front, Some(body))
}

/// A `SKILL.md` with this name and description. Its other keys stay.
pub fn skill_text(name: &str, description: Option<&str>, bytes: &[u8]) -> String {
    rewritten(bytes, json!({"name": name, "description": description}))
}

/// A `SKILL.md` for a package, which says where it came from.
pub(crate) fn packaged_text(skill: &LibrarySkill, folder: &str, bytes: &[u8]) -> String {
    let key = (skill.key != folder).then_some(&skill.key);
    let mut fields = json!({"name": skill.name, "description": skill.description, "key": key});
    if let Some(SkillSource { url, path, commit, credit }) = skill.source.clone() {
        let source = Source {
            kind: Some(if path.ends_with(".md") { "github-file" } else { "github-dir" }.to_owned()),
            repo: Some(url.strip_prefix(GITHUB).unwrap_or(&url).to_owned()),
            path: Some(path),
            commit,
            attribution: credit,
            license: None,
            usage: Some(if skill.awaits_fetch { "referenced" } else { "vendored" }.to_owned()),
        };
        fields["metadata"] = json!({"sources": [source]});
    }
    rewritten(bytes, fields)
}
