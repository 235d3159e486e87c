//! `paperclip skill`

use std::path::Path;

use anyhow::{Result, bail};
use paperclip_core::control::skills::{SkillName, SkillSync, SyncMode};
use paperclip_core::control::view::{AgentSkills, ImportedSkills, SkillFileView, SkillView};
use paperclip_package::{Files, read_skills_folder};
use serde::Serialize;

use crate::input::encoded;
use crate::session::{Reply, Session};
use crate::terminal::{self, Sheet, table};
use crate::wording::{count, line, success, warning};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the library
    #[command(visible_alias = "ls")]
    List,
    /// Show a skill, or one of its files
    Show { skill: String, file: Option<String> },
    /// Add or replace every skill in a folder or a git repository
    Add {
        /// A folder, or an address such as https://github.com/owner/name or URL#main:folder
        source: String,
    },
    /// Fetch the skills that are still only links
    Fetch,
    /// Give skills to an agent
    Give {
        agent: String,
        #[arg(required = true)]
        skills: Vec<String>,
    },
    /// Take skills from an agent
    Take {
        agent: String,
        #[arg(required = true)]
        skills: Vec<String>,
    },
    /// Delete a skill that no agent has
    Delete { skill: String },
}

/// The server's own type is in a crate that needs the database.
#[derive(Serialize)]
struct SkillImport {
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Files>,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let library = session.at("skills")?;
        let import = format!("{library}/import");
        let path = |skill: &str| format!("{library}/{}", encoded(skill));
        match self {
            Self::List => session.show(&session.all::<SkillView>(&library)?, |skills| {
                let rows = skills.iter().map(|SkillView { skill, .. }| {
                    let files = if skill.awaits_fetch {
                        "not fetched".to_owned()
                    } else {
                        skill.file_inventory.len().to_string()
                    };
                    [line(&skill.slug), files, line(skill.description.as_deref().unwrap_or_default())]
                });
                Ok(table(
                    ["SKILL", "FILES", "WHEN TO USE IT"],
                    rows,
                    "There is no skill. Add some with `paperclip skill add FOLDER`.",
                ))
            }),
            Self::Show { skill, file: None } => {
                session.show(&session.get(&path(&skill))?, |view| Ok(sheet(view)))
            }
            Self::Show { skill, file: Some(file) } => {
                let file = session.get::<SkillFileView>(&format!(
                    "{}/files?path={}",
                    path(&skill),
                    encoded(&file)
                ))?;
                session.show(&file, |file| {
                    Ok(if file.editable { file.content.clone() } else { "It is not text.".to_owned() })
                })
            }
            Self::Add { source } if source.contains(':') && !Path::new(&source).exists() => {
                bring(session, || session.post(&import, &SkillImport { source, files: None }))
            }
            Self::Add { source } => {
                let files = read_skills_folder(source.as_ref())?;
                let name = Path::new(&source)
                    .canonicalize()?
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned();
                bring(session, || session.post(&import, &SkillImport { source: name, files: Some(files) }))
            }
            Self::Fetch => bring(session, || session.act(&format!("{library}/fetch"))),
            Self::Give { agent, skills } => sync(session, &agent, SyncMode::Add, skills),
            Self::Take { agent, skills } => sync(session, &agent, SyncMode::Remove, skills),
            Self::Delete { skill } => {
                let name = line(&session.get::<SkillView>(&path(&skill))?.skill.slug);
                session.confirm(&format!("Delete the skill {name} and its files?"))?;
                session.done(&session.delete(&path(&skill))?, |_| format!("Deleted {name}."))
            }
        }
    }
}

fn sheet(SkillView { skill, markdown, .. }: &SkillView) -> String {
    let source = skill.source.as_ref().map(|source| {
        format!("{}#{}:{}", source.url, source.commit.as_deref().unwrap_or_default(), source.path)
    });
    Sheet::new(&skill.name)
        .field("Key", &skill.key)
        .optional("When to use it", skill.description.as_deref().map(line))
        .optional("Source", source)
        .optional("Not fetched", skill.fetch_error.as_ref())
        .field(
            "Files",
            skill.file_inventory.iter().map(|entry| entry.path.as_str()).collect::<Vec<_>>().join(", "),
        )
        .passage("SKILL.md", markdown.as_ref())
        .text()
}

fn bring(session: &Session, send: impl FnOnce() -> Result<Reply<ImportedSkills>>) -> Result<()> {
    let spinner = terminal::spinner("Fetching");
    let reply = send()?;
    drop(spinner);
    if reply.imported.is_empty() && !reply.warnings.is_empty() {
        bail!("{}", reply.warnings.join("\n"));
    }
    session.show(&reply, |ImportedSkills { imported, warnings }| {
        let names: Vec<_> = imported.iter().map(|view| view.skill.slug.as_str()).collect();
        let done = match names.len() {
            0 => "Every skill has been fetched.".to_owned(),
            number => format!("The library has {}: {}.", count(number, "new skill"), line(&names.join(", "))),
        };
        Ok(warnings.iter().map(|sentence| warning(sentence) + "\n").collect::<String>() + &success(&done))
    })
}

fn sync(session: &Session, agent: &str, mode: SyncMode, skills: Vec<String>) -> Result<()> {
    let agent = session.agent(agent)?;
    let change = SkillSync { mode, desired_skills: skills.into_iter().map(SkillName::Plain).collect() };
    let reply = session.post(&format!("/agents/{}/skills/sync", agent.id), &change)?;
    session.done(&reply, |AgentSkills { desired_skills, .. }| match desired_skills.len() {
        0 => format!("{} has no skill from the library.", agent.name),
        _ => format!("{} has {}.", agent.name, desired_skills.join(", ")),
    })
}
