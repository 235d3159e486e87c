use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{CompanyId, Skill, SkillId, Timestamp};

/// The file that says what a skill is for, and how to use it.
pub const SKILL_FILE: &str = "SKILL.md";

/// A folder of instructions, references and scripts in a company's library.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LibrarySkill {
    pub id: SkillId,
    pub company_id: CompanyId,
    /// What packages call it. It is the slug, unless that had folders above it.
    pub key: String,
    /// The name of its folder.
    pub slug: String,
    pub name: String,
    /// When to use it.
    pub description: Option<String>,
    /// Its instructions, if they are short enough to be shown with each agent that has it.
    #[serde(skip)]
    pub short_text: Option<String>,
    pub source: Option<SkillSource>,
    /// Whether it is still only a link to its source.
    pub awaits_fetch: bool,
    /// Why its source could not be fetched.
    pub fetch_error: Option<String>,
    pub file_inventory: Vec<SkillEntry>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl LibrarySkill {
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        self.key == name || self.slug == name || self.id.to_string() == name
    }

    /// As it stands among an agent's skills.
    pub fn entry(&self) -> Skill {
        Skill {
            name: self.name.clone(),
            description: self.description.clone(),
            instructions: self.short_text.clone(),
            library_id: Some(self.id),
        }
    }
}

/// Where a skill is published.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillSource {
    /// A git repository.
    pub url: String,
    /// Its folder there, or its one file.
    pub path: String,
    /// Null until it is fetched, if its package names none.
    pub commit: Option<String>,
    /// Its author and licence.
    pub credit: Option<String>,
}

words! {
    pub enum SkillFileKind {
        Skill = "skill",
        Markdown = "markdown",
        Reference = "reference",
        Script = "script",
        Asset = "asset",
        Other = "other",
    }
}

/// One file of a skill, without its content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillEntry {
    pub path: String,
    pub kind: SkillFileKind,
    pub byte_size: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SkillFile {
    pub skill_id: SkillId,
    pub path: String,
    pub bytes: Vec<u8>,
}
