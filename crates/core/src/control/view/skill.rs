use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{AdapterType, LibrarySkill, SkillEntry, SkillFileKind, SkillId};

words! {
    pub enum SkillSourceType {
        LocalPath = "local_path",
        Github = "github",
        Url = "url",
    }
}

words! {
    #[derive(PartialOrd, Ord)]
    pub enum TrustLevel {
        MarkdownOnly = "markdown_only",
        Assets = "assets",
        Scripts = "scripts_executables",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillView {
    #[serde(flatten)]
    pub skill: LibrarySkill,
    /// Its `SKILL.md`. A list leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    pub source_type: SkillSourceType,
    pub source_locator: Option<String>,
    pub source_ref: Option<String>,
    pub trust_level: TrustLevel,
    /// Always `compatible`.
    pub compatibility: String,
}

impl From<LibrarySkill> for SkillView {
    fn from(skill: LibrarySkill) -> Self {
        let trust = |entry: &SkillEntry| match entry.kind {
            SkillFileKind::Script => TrustLevel::Scripts,
            _ if entry.path.ends_with(".md") => TrustLevel::MarkdownOnly,
            _ => TrustLevel::Assets,
        };
        Self {
            markdown: None,
            source_type: match &skill.source {
                Some(source) if source.url.starts_with("https://github.com/") => SkillSourceType::Github,
                Some(_) => SkillSourceType::Url,
                None => SkillSourceType::LocalPath,
            },
            source_locator: skill.source.as_ref().map(|source| source.url.clone()),
            source_ref: skill.source.as_ref().and_then(|source| source.commit.clone()),
            trust_level: skill.file_inventory.iter().map(trust).max().unwrap_or(TrustLevel::MarkdownOnly),
            compatibility: "compatible".to_owned(),
            skill,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillFileView {
    pub skill_id: SkillId,
    pub path: String,
    pub kind: SkillFileKind,
    /// Empty if it is not text.
    pub content: String,
    pub markdown: bool,
    /// Whether it is text.
    pub editable: bool,
}

impl SkillFileView {
    pub fn new(skill_id: SkillId, entry: &SkillEntry, bytes: Vec<u8>) -> Self {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        Self {
            skill_id,
            path: entry.path.clone(),
            kind: entry.kind,
            markdown: entry.path.ends_with(".md"),
            editable: text.is_some(),
            content: text.unwrap_or_default(),
        }
    }
}

/// What an agent has from the library.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSkills {
    pub adapter_type: AdapterType,
    /// Always true.
    pub supported: bool,
    /// Always `ephemeral`: each run is given them.
    pub mode: String,
    /// Their keys.
    pub desired_skills: Vec<String>,
    pub entries: Vec<AgentSkill>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSkill {
    pub key: String,
    /// Its slug.
    pub runtime_name: String,
    /// Always true.
    pub desired: bool,
    /// `configured`, or `missing` until it is fetched.
    pub state: String,
}

impl AgentSkills {
    pub fn new(adapter_type: AdapterType, skills: &[LibrarySkill]) -> Self {
        let entry = |skill: &LibrarySkill| AgentSkill {
            key: skill.key.clone(),
            runtime_name: skill.slug.clone(),
            desired: true,
            state: if skill.awaits_fetch { "missing" } else { "configured" }.to_owned(),
        };
        let unfetched = skills.iter().filter(|skill| skill.awaits_fetch);
        Self {
            adapter_type,
            supported: true,
            mode: "ephemeral".to_owned(),
            desired_skills: skills.iter().map(|skill| skill.key.clone()).collect(),
            entries: skills.iter().map(entry).collect(),
            warnings: unfetched.map(|skill| format!("`{}` has not been fetched.", skill.key)).collect(),
        }
    }
}

/// What an import or a fetch has brought.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportedSkills {
    pub imported: Vec<SkillView>,
    pub warnings: Vec<String>,
}
