use paperclip_core::control::skills::{SkillName, SkillSync, SyncMode};
use paperclip_core::control::{LibrarySkill, Refusal, SKILL_FILE};

use super::prelude::*;
use super::reading::List;
use crate::shown::{Room, render};
use crate::text::{Few, lines_from};

const MAX_LISTED: usize = 200;

/// Read one of your skills before you do what it is for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadSkill {
    name: String,
    /// Another of its files.
    path: Option<String>,
    /// For the rest of a long file.
    from_line: Option<usize>,
}

pub(crate) fn load_skill(reader: &mut Reader, _: &NamedCompany, input: LoadSkill) -> Result<String> {
    let agent = reader.me()?.agent;
    let mut own = reader.library_skills_of(&agent)?;
    let names = own.iter().map(|skill| skill.slug.as_str()).collect::<Vec<_>>().join(", ");
    own.retain(|skill| skill.is_called(&input.name) || skill.name.eq_ignore_ascii_case(input.name.trim()));
    let skill = own.pop().ok_or_else(|| {
        let yours =
            if names.is_empty() { "You have none to load".to_owned() } else { format!("Yours are: {names}") };
        Refusal::invalid("unknown_skill", format_args!("You have no skill {}. {yours}.", input.name.quoted()))
    })?;
    let file = reader.skill_file(skill.id, input.path.as_deref().unwrap_or(SKILL_FILE))?;
    if !file.editable {
        return Ok("That file is not text.".to_owned());
    }
    let (mut text, rest) = lines_from(&file.content, input.from_line, Room::WHOLE.main);
    if !rest.is_empty() {
        return Ok(text + rest.trim_start());
    }
    let others =
        skill.file_inventory.iter().map(|entry| entry.path.as_str()).filter(|path| *path != SKILL_FILE);
    let others: Vec<_> = others.take(MAX_LISTED).collect();
    if input.path.is_none() && !others.is_empty() {
        let on_disk = if agent.has_files {
            format!(", or find in $PAPERCLIP_SKILLS_DIR/{}", skill.slug)
        } else {
            String::new()
        };
        text += &format!("\nIts other files, which you can load by `path`{on_disk}: {}", others.join(", "));
    }
    Ok(text)
}

/// The company's library of skills, or those that one agent has from it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListSkills {
    /// An agent's name.
    agent: Option<String>,
}

pub(crate) fn list_skills(reader: &mut Reader, company: &NamedCompany, input: ListSkills) -> Result<String> {
    let mut all = company.id(reader).and_then(|id| reader.skills(id, Page::ALL))?;
    if let Some(name) = input.agent {
        let held = company.agent(reader, &name).and_then(|id| reader.agent_skills(id))?.desired_skills;
        all.retain(|view| held.contains(&view.skill.key));
    }
    let lines = Few::of(all, MAX_LISTED).map(|view| {
        let LibrarySkill { slug, description, awaits_fetch, .. } = view.skill;
        let state = if awaits_fetch { " (not fetched)" } else { "" };
        format!("- {slug}{state}: {}", description.unwrap_or_default().quoted())
    });
    render(&List { lines, if_none: "There are no skills.", if_more: "Narrow it with `agent`." })
}

/// Give an agent skills from the library, or take them away.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetSkills {
    /// Its name.
    agent: String,
    #[schemars(with = "String", extend("enum" = ["add", "remove", "replace"]))]
    mode: SyncMode,
    /// Names from `list_skills`.
    skills: Vec<String>,
}

pub(crate) fn set_skills(writer: &mut Writer, company: &NamedCompany, input: SetSkills) -> Result<String> {
    let sync = SkillSync {
        mode: input.mode,
        desired_skills: input.skills.into_iter().map(SkillName::Plain).collect(),
    };
    let held =
        company.agent(writer, &input.agent).and_then(|id| writer.sync_skills(id, sync))?.desired_skills;
    Ok(format!(
        "{} now has these from the library: {}.",
        input.agent.quoted(),
        if held.is_empty() { "none".to_owned() } else { held.join(", ") }
    ))
}
