//! Each file of a package, parsed by itself.

use std::collections::BTreeMap;

use crate::files::{COMPANY, EXTENSION, Kind, MAX_DEPTH, MAX_FILES, segments};
use crate::format::{Extension, Front};
use crate::links::Mention;
use crate::{File, Files, Report, yaml};

/// Keys that say how or when a package was made. Nobody would miss them.
const BOOKKEEPING: &[&str] = &[
    "metadata",
    "key",
    "kind",
    "schemaVersion",
    "sidebar",
    "identifier",
    "createdAt",
    "updatedAt",
    "startedAt",
    "completedAt",
    "cancelledAt",
    "projectWorkspaceKey",
];

#[derive(Default)]
pub(super) struct Document {
    pub(super) file: String,
    pub(super) front: Front,
    pub(super) body: String,
}

impl Document {
    pub(super) fn name(&self) -> Option<Mention> {
        Mention::at(&self.file, self.front.name.as_ref())
    }

    /// As a line that goes with its text.
    pub(super) fn license(&self) -> Option<String> {
        self.front.license.as_ref().map(|license| format!("License: {license}"))
    }

    /// Its `description`, then its body unless that says the same.
    pub(super) fn description(&self) -> Option<String> {
        let short =
            self.front.description.as_deref().map(str::trim).filter(|short| !self.body.starts_with(short));
        let parts: Vec<_> =
            short.into_iter().chain([self.body.as_str()]).filter(|part| !part.is_empty()).collect();
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }
}

#[derive(Default)]
pub(super) struct Documents {
    pub(super) company: Option<Document>,
    pub(super) extension: Extension,
    pub(super) agents: BTreeMap<String, Document>,
    /// For each agent, the other Markdown in its folder: a path, a name and the file.
    pub(super) beside: BTreeMap<String, Vec<(String, String, File)>>,
    /// By their paths from `skills`.
    pub(super) skills: BTreeMap<String, File>,
    pub(super) projects: BTreeMap<String, Document>,
    /// Each with its slug, and the project whose folder it is in.
    pub(super) tasks: Vec<(String, Option<String>, Document)>,
}

pub(super) const STRAY: &str = "These files are no part of a company, and are left out";

/// What each file is, by its path. Two that are the same thing are a problem.
fn sort<'a>(files: &'a Files, report: &mut Report) -> BTreeMap<Kind, (&'a str, &'a File)> {
    let mut sorted = BTreeMap::new();
    if files.len() > MAX_FILES {
        report.problem(
            COMPANY,
            None,
            format_args!("A package has at most {MAX_FILES} files. Split the company."),
        );
        return sorted;
    }
    for (path, file) in files {
        let Some(segments) = segments(path).filter(|segments| segments.len() <= MAX_DEPTH) else {
            let message =
                format!("This path leaves the package, or is more than {MAX_DEPTH} folders deep. Remove it.");
            report.problem(path, None, message);
            continue;
        };
        match Kind::of(&segments).map(|kind| sorted.insert(kind, (path.as_str(), file))) {
            None => report.warn(STRAY, path),
            Some(Some((twin, _))) => {
                report.problem(path, None, format_args!("This is a duplicate of {twin}. Remove one."))
            }
            Some(None) => {}
        }
    }
    sorted
}

pub(super) fn text(path: &str, file: &File, report: &mut Report) -> Option<String> {
    let text = file.text();
    if text.is_none() {
        report.problem(path, None, "This is not text in UTF-8. Save it as that.");
    }
    text
}

/// A document that is broken is still there, so that those which name it are not reported too.
fn markdown(path: &str, file: &File, report: &mut Report) -> Document {
    let mut document = Document { file: path.to_owned(), ..Document::default() };
    let Some(text) = text(path, file, report) else { return document };
    let Some((front, body)) = yaml::split(&text) else {
        if text.trim_start().starts_with("---") {
            report.problem(path, Some(1), "This front matter has no end. Close it with a line of `---`.");
        } else {
            report.warn(
                "These have no front matter, so they are named after their folder or their heading",
                path,
            );
            text.trim().clone_into(&mut document.body);
        }
        return document;
    };
    let Some((parsed, unknown)) = yaml::parse::<Front>(path, front, &Front::KEYS, report) else {
        return document;
    };
    let outermost = unknown.iter().filter(|keys| keys.len() == 1).flatten();
    for key in outermost.filter(|key| !BOOKKEEPING.contains(&key.as_str())) {
        report.warn(format!("`{key}` has no place here, and is left out"), path);
    }
    (document.front, document.body) = (parsed, body.to_owned());
    document
}

fn extension(path: &str, file: &File, report: &mut Report) -> Option<Extension> {
    let text = text(path, file, report)?;
    let (extension, unknown) = yaml::parse(path, &text, &[], report)?;
    report.extension = text;
    for keys in unknown.iter().filter(|keys| !keys.iter().any(|key| BOOKKEEPING.contains(&key.as_str()))) {
        let (owner, setting) = keys.split_at(if keys.len() > 2 { 2 } else { 0 });
        let subject = if owner.is_empty() { EXTENSION.to_owned() } else { owner.join(".") };
        if setting.first().is_none_or(|first| first != "workspaces") {
            report.warn(format!("`{}` has no place here, and is left out", setting.join(".")), subject);
        }
    }
    Some(extension)
}

impl Documents {
    pub(super) fn read(files: &Files, report: &mut Report) -> Self {
        let mut all = Self::default();
        for (kind, (path, file)) in sort(files, report) {
            match kind {
                Kind::Company => all.company = Some(markdown(path, file, report)),
                Kind::Extension => all.extension = extension(path, file, report).unwrap_or_default(),
                Kind::Agent(slug) => drop(all.agents.insert(slug, markdown(path, file, report))),
                Kind::Beside(slug, name) => {
                    all.beside.entry(slug).or_default().push((path.to_owned(), name, file.clone()))
                }
                Kind::Skill(_) | Kind::SkillFile(_) => {
                    all.skills.extend(segments(path).map(|segments| (segments[1..].join("/"), file.clone())))
                }
                Kind::Project(slug) => drop(all.projects.insert(slug, markdown(path, file, report))),
                Kind::Task(slug, project) => all.tasks.push((slug, project, markdown(path, file, report))),
                Kind::Team(slug) => {
                    report.warn("Teams are left out, since `reportsTo` already says who works together", slug)
                }
            }
        }
        if all.company.is_none() {
            report.problem(
                COMPANY,
                None,
                "The package has no such file at its top. Name the folder of one company.",
            );
        }
        all
    }
}
