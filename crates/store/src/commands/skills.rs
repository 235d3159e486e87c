use std::collections::BTreeMap;

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::skills::{Draft, LibraryFacts, SkillFields, SkillFileEdit, SkillSync};
use paperclip_core::control::view::{AgentSkills, SkillFileView, SkillView};
use paperclip_core::control::{
    Action, AgentId, CompanyId, Decided, LibrarySkill, Refusal, SKILL_FILE, SkillId, authorize, skills,
};
use paperclip_package::read_skill;

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn create_skill(&mut self, company: CompanyId, fields: SkillFields) -> Result<SkillView> {
        let SkillFields { name, slug, description, markdown } = self.concealed(fields)?;
        let files = BTreeMap::from([(SKILL_FILE.to_owned(), markdown.unwrap_or_default().into_bytes())]);
        let read = read_skill("", files)?;
        let name = name.unwrap_or(read.name.clone());
        let slug = slug.unwrap_or(name.clone());
        self.add_skill(
            company,
            Draft { name, slug, description: description.flatten().or(read.description.clone()), ..read },
        )
    }

    pub(crate) fn add_skill(&mut self, company: CompanyId, draft: Draft) -> Result<SkillView> {
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = LibraryFacts {
                count: writer.db.count_skills(company)?,
                namesakes: writer.db.skills_called(company, &draft.names())?,
                author: turn.actor.agent().map(|agent| writer.db.agent(agent)).transpose()?.flatten(),
            };
            Ok(skills::create(turn, &facts, draft)?)
        })?;
        self.skill(id)
    }

    /// The library's skill with this one's key, if it has one.
    pub(crate) fn twin_of(&mut self, company: CompanyId, draft: &Draft) -> Result<Option<SkillId>> {
        Ok(self.db.skills_called(company, &[draft.key()])?.first().map(|skill| skill.id))
    }

    /// Adds a skill, or gives new content to the one with its key.
    pub fn import_skill(&mut self, company: CompanyId, draft: Draft) -> Result<SkillView> {
        authorize(&self.turn(company)?.actor, Action::ManageSkills)?;
        match self.twin_of(company, &draft)? {
            Some(id) => self.change_skill(id, |_, _| Ok(draft)),
            None => self.add_skill(company, draft),
        }
    }

    /// `fetched` is what its source holds, or why that could not be had.
    pub fn settle_fetch(&mut self, id: SkillId, fetched: Decided<Draft>) -> Result<SkillView> {
        let refusal = match fetched {
            Ok(draft) => match self.change_skill(id, |_, skill| Ok(named_as(skill, draft))) {
                Err(crate::Error::Refused(refusal)) => refusal,
                changed => return changed,
            },
            Err(refusal) => refusal,
        };
        let (mut turn, skill) = self.turn_on(|reader| reader.skill_record(id))?;
        skills::note_fetch_error(&mut turn, skill, &refusal.message)?;
        self.db.apply(&mut turn)?;
        self.skill(id)
    }

    pub fn update_skill(&mut self, id: SkillId, fields: SkillFields) -> Result<SkillView> {
        if fields.slug.is_some() {
            return Err(Refusal::field("slug", "cannot be changed. Add a new skill instead.").into());
        }
        let edit = fields.markdown.map(|content| SkillFileEdit { path: SKILL_FILE.to_owned(), content });
        self.change_skill(id, |writer, skill| {
            let draft = writer.edited(skill, edit)?;
            let description = fields.description.unwrap_or(draft.description.clone());
            Ok(Draft { name: fields.name.unwrap_or(draft.name.clone()), description, ..draft })
        })
    }

    pub fn write_skill_file(&mut self, id: SkillId, edit: SkillFileEdit) -> Result<SkillFileView> {
        let path = edit.path.clone();
        self.change_skill(id, |writer, skill| writer.edited(skill, Some(edit)))?;
        self.skill_file(id, &path)
    }

    /// The skill as it is, but for one file. A new `SKILL.md` may name and describe it anew.
    fn edited(&mut self, skill: &LibrarySkill, edit: Option<SkillFileEdit>) -> Result<Draft> {
        let mut files = BTreeMap::from_iter(self.db.skill_files(skill.id)?);
        let is_reworded = edit.as_ref().is_some_and(|edit| edit.path == SKILL_FILE);
        files.extend(edit.map(|edit| (edit.path, edit.content.into_bytes())));
        let read = read_skill(&skill.name, files)?;
        let (name, description) = match is_reworded {
            true => (read.name.clone(), read.description.clone().or(skill.description.clone())),
            false => (skill.name.clone(), skill.description.clone()),
        };
        let (source, awaits_fetch) = (skill.source.clone(), skill.awaits_fetch && !is_reworded);
        Ok(Draft { slug: skill.slug.clone(), name, description, source, awaits_fetch, ..read })
    }

    fn change_skill(
        &mut self,
        id: SkillId,
        content: impl FnOnce(&mut Self, &LibrarySkill) -> Result<Draft>,
    ) -> Result<SkillView> {
        let (mut turn, skill) = self.turn_on(|reader| reader.skill_record(id))?;
        let (draft, holders) = (content(self, &skill)?, self.db.holders_of(&skill)?);
        skills::replace(&mut turn, skill, holders, draft)?;
        self.db.apply(&mut turn)?;
        self.skill(id)
    }

    pub fn delete_skill(&mut self, id: SkillId) -> Result<SkillView> {
        let (mut turn, skill) = self.turn_on(|reader| reader.skill_record(id))?;
        skills::delete(&mut turn, &skill, &self.db.holders_of(&skill)?)?;
        self.db.apply(&mut turn).map(|()| skill.into())
    }

    pub fn sync_skills(&mut self, id: AgentId, sync: SkillSync) -> Result<AgentSkills> {
        let (_, agent) = self.turn_on(|reader| reader.agent_record(id))?;
        let desired_skills = Some(sync.applied_to(&self.library_skills_of(&agent)?)?);
        self.update_agent(id, AgentFields { desired_skills, ..AgentFields::default() })?;
        self.agent_skills(id)
    }
}

/// Instructions name a skill as its package did, whatever its source calls it.
fn named_as(skill: &LibrarySkill, draft: Draft) -> Draft {
    let description = draft.description.clone().or(skill.description.clone());
    Draft { slug: skill.slug.clone(), name: skill.name.clone(), description, ..draft }
}
