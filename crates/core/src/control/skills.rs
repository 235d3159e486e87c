//! A company's library of skills, and which agents have which.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::agents::url_key;
use super::input::{MAX_NAME, line, nullable};
use super::{
    Action, Agent, AgentStatus, Decided, Effect, Fact, LibrarySkill, Refusal, Removal, SKILL_FILE, Skill,
    SkillEntry, SkillFile, SkillFileKind, SkillId, SkillSource, Timestamp, Turn, authorize, authorize_or_tie,
    excerpt,
};

pub const MAX_FILES: usize = 1000;
pub const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;
pub const MAX_BYTES: usize = 16 * 1024 * 1024;
const MAX_SKILLS: u32 = 2000;

/// Each one's description is in every prompt.
const MAX_FOR_AN_AGENT: usize = 200;

/// These two are the Agent Skills format's.
const MAX_SLUG: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

const MAX_SHORT_TEXT: usize = 4000;
const MAX_PATH_BYTES: usize = 240;

/// `name` is required for a new skill, unless the front matter of `markdown` has one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SkillFields {
    pub name: Option<String>,
    /// Only for a new one. By default it is made from the name.
    pub slug: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    /// Its `SKILL.md`.
    pub markdown: Option<String>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillFileEdit {
    pub path: String,
    pub content: String,
}

/// A skill's key, slug or id.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a skill's key")]
pub enum SkillName {
    Plain(String),
    Keyed { key: String },
}

impl SkillName {
    pub fn as_str(&self) -> &str {
        let (Self::Plain(key) | Self::Keyed { key }) = self;
        key
    }
}

words! {
    pub enum SyncMode {
        Add = "add",
        Remove = "remove",
        Replace = "replace",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SkillSync {
    pub mode: SyncMode,
    pub desired_skills: Vec<SkillName>,
}

impl SkillSync {
    /// All that an agent has afterwards, if it `had` these.
    pub fn applied_to(self, had: &[LibrarySkill]) -> Decided<Vec<SkillName>> {
        let is_named =
            |skill: &&LibrarySkill| self.desired_skills.iter().any(|name| skill.is_called(name.as_str()));
        let kept = had.iter().filter(|skill| self.mode != SyncMode::Replace && !is_named(skill));
        let kept: Vec<_> = kept.map(|skill| SkillName::Plain(skill.id.to_string())).collect();
        if self.mode != SyncMode::Remove {
            return Ok([kept, self.desired_skills].concat());
        }
        match self.desired_skills.iter().find(|name| had.iter().all(|skill| !skill.is_called(name.as_str())))
        {
            Some(name) => Err(Refusal::invalid(
                "unknown_skill",
                format_args!(
                    "This agent has no skill {:?}. Name one that it has.",
                    excerpt(name.as_str(), MAX_NAME)
                ),
            )),
            None => Ok(kept),
        }
    }
}

/// A skill's folder, and what its `SKILL.md` says.
#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// By default, its slug.
    pub key: Option<String>,
    pub slug: String,
    pub name: String,
    pub description: Option<String>,
    /// Its `SKILL.md` without the front matter.
    pub text: String,
    pub files: BTreeMap<String, Vec<u8>>,
    pub source: Option<SkillSource>,
    pub awaits_fetch: bool,
}

/// Refuses a folder by its listing, so that one which is too large need not be read.
pub fn check_sizes<'a>(skill: &str, files: impl Iterator<Item = (&'a str, usize)>) -> Decided<()> {
    let mut total = 0;
    for (count, (path, bytes)) in files.enumerate() {
        total += bytes;
        let excess = match () {
            () if bytes > MAX_FILE_BYTES => format!("{} has more than 4 MiB", excerpt(path, MAX_NAME)),
            () if total > MAX_BYTES => "its files have more than 16 MiB".to_owned(),
            () if count >= MAX_FILES => format!("it has more than {MAX_FILES} files"),
            () => continue,
        };
        let message = format!("The skill `{skill}` is too large: {excess}. Leave out what it does not need.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    Ok(())
}

fn kind_of(path: &str, bytes: &[u8]) -> SkillFileKind {
    let is_code = [".py", ".sh", ".js", ".mjs", ".ts"].iter().any(|ending| path.ends_with(ending));
    match path.split_once('/').map(|(folder, _)| folder) {
        _ if path == SKILL_FILE => SkillFileKind::Skill,
        _ if is_code || bytes.starts_with(b"#!") => SkillFileKind::Script,
        Some("scripts") => SkillFileKind::Script,
        Some("references") => SkillFileKind::Reference,
        Some("assets") => SkillFileKind::Asset,
        _ if path.ends_with(".md") => SkillFileKind::Markdown,
        _ => SkillFileKind::Other,
    }
}

impl Draft {
    fn slug(&self) -> String {
        url_key(&self.slug.chars().take(MAX_SLUG).collect::<String>())
    }

    pub fn key(&self) -> String {
        self.key.as_ref().map_or_else(|| self.slug(), |key| key.trim().to_lowercase())
    }

    /// Every name that it could clash by.
    pub fn names(&self) -> Vec<String> {
        vec![self.key(), self.slug(), url_key(&self.key())]
    }

    fn inventory(&self) -> Decided<Vec<SkillEntry>> {
        let slug = self.slug();
        check_sizes(&slug, self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.len())))?;
        let is_inside = |path: &str| {
            let is_plain = |part: &str| !["", ".", "..", ".git"].contains(&part.to_lowercase().as_str());
            let is_under_a_file =
                path.match_indices('/').any(|(end, _)| self.files.contains_key(&path[..end]));
            path.split('/').all(is_plain)
                && !path.contains(|c: char| c.is_control() || c == '\\')
                && path.len() <= MAX_PATH_BYTES
                && !is_under_a_file
        };
        if let Some(path) = self.files.keys().find(|path| !is_inside(path)) {
            let message = format!(
                "{:?} is no path within the folder of the skill `{slug}`. Name a file there, in at most {MAX_PATH_BYTES} bytes.",
                excerpt(path, MAX_NAME)
            );
            return Err(Refusal::invalid("invalid_skill", message));
        }
        let entry = |(path, bytes): (&String, &Vec<u8>)| SkillEntry {
            path: path.clone(),
            kind: kind_of(path, bytes),
            byte_size: bytes.len(),
        };
        Ok(self.files.iter().map(entry).collect())
    }

    /// The skill with this content, and its files.
    fn fill(self, skill: LibrarySkill, now: Timestamp) -> Decided<(LibrarySkill, Vec<SkillFile>)> {
        let description = self.description.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let skill = LibrarySkill {
            name: line("name", &self.name, MAX_NAME)?,
            description: description.map(|text| excerpt(text, MAX_DESCRIPTION - 1)),
            file_inventory: self.inventory()?,
            short_text: Some(self.text).filter(|text| (1..=MAX_SHORT_TEXT).contains(&text.len())),
            source: self.source,
            awaits_fetch: self.awaits_fetch,
            fetch_error: None,
            updated_at: now,
            ..skill
        };
        let files = self.files.into_iter().map(|(path, bytes)| SkillFile { skill_id: skill.id, path, bytes });
        let files = files.collect();
        Ok((skill, files))
    }
}

#[derive(Debug, Clone)]
pub struct LibraryFacts {
    pub count: u32,
    /// Those that have one of the draft's [names](Draft::names).
    pub namesakes: Vec<LibrarySkill>,
    /// The calling agent.
    pub author: Option<Agent>,
}

pub fn create(turn: &mut Turn, facts: &LibraryFacts, draft: Draft) -> Decided<SkillId> {
    let may_create = facts.author.as_ref().is_some_and(|agent| agent.permissions.can_create_skills);
    if authorize_or_tie(&turn.actor, Action::CreateSkill)?.is_some() && !may_create {
        return Err(Refusal::forbidden("This agent lacks the permission `canCreateSkills`. Ask the board."));
    }
    if facts.count >= MAX_SKILLS {
        let message = format!("A company has at most {MAX_SKILLS} skills. Delete one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let key = line("key", &draft.key(), MAX_NAME)?;
    let is_free = |name: &String| facts.namesakes.iter().all(|other| !other.is_called(name));
    let slug = [draft.slug(), url_key(&key)].into_iter().find(is_free).filter(|_| is_free(&key));
    let slug = slug.ok_or_else(|| {
        Refusal::conflict(
            "name_taken",
            format_args!("The library has a skill `{key}`. Change that one, or choose another name."),
        )
    })?;
    let blank = LibrarySkill {
        id: turn.new_id(),
        company_id: turn.company.id,
        key,
        slug,
        name: String::new(),
        description: None,
        short_text: None,
        source: None,
        awaits_fetch: false,
        fetch_error: None,
        file_inventory: Vec::new(),
        created_at: turn.now,
        updated_at: turn.now,
    };
    let (skill, files) = draft.fill(blank, turn.now)?;
    let id = skill.id;
    turn.log("skill.created", id, json!({"name": skill.name}));
    turn.insert(skill);
    for file in files {
        turn.insert(file);
    }
    Ok(id)
}

/// Gives a skill new content. `holders` are the agents that have it.
pub fn replace(turn: &mut Turn, before: LibrarySkill, holders: Vec<Agent>, draft: Draft) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSkills)?;
    let (skill, files) = draft.fill(before, turn.now)?;
    for mut agent in holders {
        for entry in agent.skills.iter_mut().filter(|entry| entry.library_id == Some(skill.id)) {
            *entry = skill.entry();
        }
        turn.update(agent);
    }
    let commit = skill.source.as_ref().and_then(|source| source.commit.as_ref());
    turn.log("skill.updated", skill.id, json!({"name": skill.name, "commit": commit}));
    turn.push(Effect::Remove(Removal::FilesOfSkill(skill.id)));
    turn.update(skill);
    for file in files {
        turn.insert(file);
    }
    Ok(())
}

/// It keeps what it had.
pub fn note_fetch_error(turn: &mut Turn, skill: LibrarySkill, cause: &str) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSkills)?;
    turn.update(LibrarySkill { fetch_error: Some(excerpt(cause, 1000)), ..skill });
    Ok(())
}

pub fn delete(turn: &mut Turn, skill: &LibrarySkill, holders: &[Agent]) -> Decided<()> {
    authorize(&turn.actor, Action::ManageSkills)?;
    if let Some(holder) = holders.iter().find(|agent| agent.status != AgentStatus::Terminated) {
        let message = format!("{} still has this skill. Take it from every agent first.", holder.name);
        return Err(Refusal::invalid("skill_in_use", message).with("agentId", holder.id));
    }
    turn.log("skill.deleted", skill.id, json!({"name": skill.name}));
    turn.push(Effect::Remove(Removal::Skill(skill.id)));
    Ok(())
}

/// An agent's skills after an edit: those `listed` in the place of what it `had`, and then the `desired` ones in the
/// place of all from the library.
pub(super) fn resolved(
    had: &[Skill],
    listed: Option<Vec<Skill>>,
    desired: Option<Vec<SkillName>>,
    library: &Fact<Vec<LibrarySkill>>,
) -> Decided<Vec<Skill>> {
    let (named, mut all): (Vec<_>, Vec<_>) =
        listed.unwrap_or_else(|| had.to_vec()).into_iter().partition(|skill| skill.library_id.is_some());
    let names: Vec<_> = match desired {
        Some(desired) => desired.iter().map(|name| name.as_str().to_owned()).collect(),
        None => named.iter().filter_map(|skill| Some(skill.library_id?.to_string())).collect(),
    };
    if names.len() > MAX_FOR_AN_AGENT {
        let problem = format!("has more than {MAX_FOR_AN_AGENT} skills. Share them among more agents.");
        return Err(Refusal::field("desiredSkills", problem));
    }
    for name in names {
        let skill = library.get()?.iter().find(|skill| skill.is_called(&name)).ok_or_else(|| {
            let name = excerpt(&name, MAX_NAME);
            Refusal::invalid(
                "unknown_skill",
                format_args!("The library has no skill {name:?}. Add it, or name another."),
            )
        })?;
        if all.iter().all(|other| other.library_id != Some(skill.id)) {
            all.push(skill.entry());
        }
    }
    Ok(all)
}
