use paperclip_core::control::view::{AgentSkills, SkillFileView, SkillView};
use paperclip_core::control::{
    Agent, AgentBrief, AgentId, AgentStatus, CompanyId, LibrarySkill, Refusal, SKILL_FILE, Skill, SkillId,
    agents, excerpt,
};
use paperclip_package::skill_text;
use paperclip_protocol::SkillFolder;

use crate::{Page, Reader, Result};

/// What the folder of one of an agent's own skills is called.
fn folder_of(skill: &Skill) -> String {
    agents::url_key(&excerpt(&skill.name, 64))
}

impl Reader<'_> {
    /// By slug.
    pub fn skills(&mut self, company: CompanyId, page: Page) -> Result<Vec<SkillView>> {
        self.visible_company(company)?;
        Ok(self.db.skills(company, page)?.into_iter().map(SkillView::from).collect())
    }

    /// By its key, its slug or its id.
    pub fn skill_id(&mut self, company: CompanyId, name: &str) -> Result<SkillId> {
        self.visible_company(company)?;
        let found = self.db.skills_called(company, &[name.to_owned()])?;
        Ok(found.first().ok_or_else(|| Refusal::not_found("skill"))?.id)
    }

    pub(crate) fn skill_record(&mut self, id: SkillId) -> Result<LibrarySkill> {
        self.visible(|db| db.skill(id))
    }

    pub fn skill(&mut self, id: SkillId) -> Result<SkillView> {
        let markdown = Some(self.skill_file(id, SKILL_FILE)?.content);
        Ok(SkillView { markdown, ..self.skill_record(id)?.into() })
    }

    pub fn skill_file(&mut self, id: SkillId, path: &str) -> Result<SkillFileView> {
        let skill = self.skill_record(id)?;
        let entry = skill.file_inventory.iter().find(|entry| entry.path == path);
        let entry = entry.ok_or_else(|| Refusal::not_found("file in this skill"))?;
        Ok(SkillFileView::new(id, entry, self.db.skill_file(id, path)?.unwrap_or_default()))
    }

    pub fn skill_holders(&mut self, id: SkillId) -> Result<Vec<AgentBrief>> {
        let skill = self.skill_record(id)?;
        let holders = self.db.holders_of(&skill)?;
        Ok(holders.iter().filter(|agent| agent.status != AgentStatus::Terminated).map(Agent::brief).collect())
    }

    /// Those that an agent has from the library, by slug.
    pub fn library_skills_of(&mut self, agent: &Agent) -> Result<Vec<LibrarySkill>> {
        self.actor.check_sees(agent.company_id)?;
        let ids: Vec<_> = agent.library_skills().map(|id| id.to_string()).collect();
        let mut found = self.db.skills_called(agent.company_id, &ids)?;
        found.sort_by(|a, b| a.slug.cmp(&b.slug));
        Ok(found)
    }

    pub fn agent_skills(&mut self, id: AgentId) -> Result<AgentSkills> {
        let agent = self.agent_record(id)?;
        Ok(AgentSkills::new(agent.adapter_type, &self.library_skills_of(&agent)?))
    }

    /// All of the calling agent's skills.
    pub fn skill_folders(&mut self) -> Result<Vec<SkillFolder>> {
        let agent = self.agent_record(self.actor.require_agent()?.id)?;
        let of_library = |skill: LibrarySkill| SkillFolder {
            name: skill.slug,
            changed_at: skill.updated_at,
            paths: skill.file_inventory.into_iter().map(|entry| entry.path).collect(),
        };
        let mut folders: Vec<_> = self.library_skills_of(&agent)?.into_iter().map(of_library).collect();
        for name in agent.skills.iter().filter(|skill| skill.library_id.is_none()).map(folder_of) {
            if folders.iter().all(|other| other.name != name) {
                folders.push(SkillFolder {
                    name,
                    changed_at: agent.updated_at,
                    paths: vec![SKILL_FILE.to_owned()],
                });
            }
        }
        Ok(folders)
    }

    /// A file of one of those. Programs pass over a `SKILL.md` that lacks a description, or is not named as its folder.
    pub fn own_skill_file(&mut self, folder: &str, path: &str) -> Result<Vec<u8>> {
        let agent = self.agent_record(self.actor.require_agent()?.id)?;
        let mut called = self.db.skills_called(agent.company_id, &[folder.to_owned()])?.into_iter();
        let (skill, bytes) = match called.find(|skill| agent.library_skills().any(|id| id == skill.id)) {
            Some(skill) => (Some(skill.entry()), self.db.skill_file(skill.id, path)?),
            None => {
                let own =
                    agent.skills.into_iter().find(|skill| folder_of(skill) == folder && path == SKILL_FILE);
                (own.clone(), own.map(|skill| skill.instructions.unwrap_or_default().into_bytes()))
            }
        };
        let (skill, bytes) = skill.zip(bytes).ok_or_else(|| Refusal::not_found("file in this skill"))?;
        let description = skill.description.unwrap_or(skill.name);
        Ok(if path == SKILL_FILE {
            skill_text(folder, Some(&description), &bytes).into_bytes()
        } else {
            bytes
        })
    }
}
