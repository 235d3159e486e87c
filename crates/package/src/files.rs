//! A package's files, and what each path stands for.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Of a whole package.
pub const MAX_BYTES: usize = 64 * 1024 * 1024;
pub(crate) const MAX_FILES: usize = 100_000;
pub(crate) const MAX_DEPTH: usize = 16;

pub const COMPANY: &str = "COMPANY.md";
pub const EXTENSION: &str = ".paperclip.yaml";

/// By path, from the package's top folder.
pub type Files = BTreeMap<String, File>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a text, or {\"encoding\": \"base64\", \"data\"}")]
pub enum File {
    Text(String),
    Bytes { encoding: String, data: String },
}

impl From<Vec<u8>> for File {
    fn from(bytes: Vec<u8>) -> Self {
        match std::str::from_utf8(&bytes) {
            Ok(text) if !text.contains('\0') => Self::Text(text.to_owned()),
            _ => Self::Bytes { encoding: "base64".to_owned(), data: BASE64_STANDARD.encode(bytes) },
        }
    }
}

impl File {
    /// None if it is not the base64 that it claims to be.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => Some(text.clone().into_bytes()),
            Self::Bytes { data, .. } => BASE64_STANDARD.decode(data).ok(),
        }
    }

    /// With `\n` for every line break. None if it is neither UTF-8 nor has a byte-order mark.
    pub(crate) fn text(&self) -> Option<String> {
        let bytes = self.bytes()?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        (!malformed && !text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
    }
}

/// The folders and the file that a path names. None if it could lead out of the package.
pub(crate) fn segments(path: &str) -> Option<Vec<&str>> {
    let rooted = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") || path.contains('\0');
    let segments: Vec<_> = path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | ".")).collect();
    (!rooted && !segments.is_empty() && !segments.contains(&"..")).then_some(segments)
}

/// Whether a file is in a folder such as `.git` or `node_modules`, which nobody means to hand over.
pub fn is_hidden(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| folder.starts_with('.') || folder == "node_modules")
}

/// Whether a package's file is worth reading.
pub fn is_part(path: &str) -> bool {
    segments(path).and_then(|segments| Kind::of(&segments)).is_some()
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Company,
    Extension,
    Agent(String),
    /// Further Markdown in an agent's folder, by the agent's slug and its own name.
    Beside(String, String),
    /// With the folders beneath `skills`, of which the last is its slug.
    Skill(String),
    /// Any other file that could be a skill's, by its path from `skills`.
    SkillFile(String),
    Project(String),
    /// With the project whose folder it is in.
    Task(String, Option<String>),
    Team(String),
}

impl Kind {
    /// Letter case does not matter. None for a file that is no part of the format.
    pub(crate) fn of(segments: &[&str]) -> Option<Self> {
        let lower: Vec<_> = segments.iter().map(|segment| segment.to_lowercase()).collect();
        Some(match lower.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["company.md"] => Self::Company,
            [".paperclip.yaml" | ".paperclip.yml"] => Self::Extension,
            ["agents", slug, "agents.md"] => Self::Agent(slug.to_owned()),
            ["agents", slug, name] if name.ends_with(".md") => Self::Beside(slug.to_owned(), name.to_owned()),
            ["skills", ref folders @ .., "skill.md"] if !folders.is_empty() => Self::Skill(folders.join("/")),
            ["skills", _, _, ..] if !is_hidden(&lower.join("/")) => Self::SkillFile(segments[1..].join("/")),
            ["projects", slug, "project.md"] => Self::Project(slug.to_owned()),
            ["projects", project, "tasks", slug, "task.md"] => {
                Self::Task(slug.to_owned(), Some(project.to_owned()))
            }
            ["tasks", slug, "task.md"] => Self::Task(slug.to_owned(), None),
            ["teams", slug, "team.md"] => Self::Team(slug.to_owned()),
            _ => return None,
        })
    }
}
