use diesel::sql_types::Text;

use super::prelude::*;

impl Db {
    pub(crate) fn skill(&mut self, id: SkillId) -> Result<Option<LibrarySkill>> {
        self.first(skills::table.find(id.raw()).select(LibrarySkill::COLUMNS))
    }

    pub(crate) fn skills(&mut self, company: CompanyId, page: Page) -> Result<Vec<LibrarySkill>> {
        let own = skills::table.filter(skills::company_id.eq(company.raw())).select(LibrarySkill::COLUMNS);
        self.all(own.order(skills::slug).limit(page.limit).offset(page.offset))
    }

    /// Those whose key, slug or id is among the names.
    pub(crate) fn skills_called(
        &mut self,
        company: CompanyId,
        names: &[String],
    ) -> Result<Vec<LibrarySkill>> {
        let names: Vec<_> = names.iter().map(|name| name.trim().to_lowercase()).collect();
        in_batches(&names, |names| {
            let ids: Vec<_> =
                names.iter().filter_map(|name| Some(name.parse::<SkillId>().ok()?.raw())).collect();
            let called =
                skills::key.eq_any(names.clone()).or(skills::slug.eq_any(names)).or(skills::id.eq_any(ids));
            let own = skills::table.filter(skills::company_id.eq(company.raw()));
            self.all_uncached(own.filter(called).select(LibrarySkill::COLUMNS))
        })
    }

    pub(crate) fn count_skills(&mut self, company: CompanyId) -> Result<u32> {
        self.count(skills::table.filter(skills::company_id.eq(company.raw())).count())
    }

    pub(crate) fn unfetched_skills(&mut self, company: CompanyId) -> Result<Vec<(String, Option<String>)>> {
        let links = skills::table.filter(skills::company_id.eq(company.raw()).and(skills::awaits_fetch));
        self.all(links.select((skills::slug, skills::fetch_error)).order(skills::slug))
    }

    pub(crate) fn holders_of(&mut self, skill: &LibrarySkill) -> Result<Vec<Agent>> {
        let mentions =
            sql::<Bool>("CAST(agents.skills AS TEXT) LIKE ").bind::<Text, _>(format!("%{}%", skill.id));
        let own = agents::table.filter(agents::company_id.eq(skill.company_id.raw()));
        let mut found: Vec<Agent> =
            self.all(own.filter(mentions).select(Agent::COLUMNS).order(agents::id))?;
        found.retain(|agent| agent.library_skills().any(|id| id == skill.id));
        Ok(found)
    }

    pub(crate) fn skill_file(&mut self, skill: SkillId, path: &str) -> Result<Option<Vec<u8>>> {
        self.first(skill_files::table.find((skill.raw(), path.to_owned())).select(skill_files::bytes))
    }

    pub(crate) fn skill_files(&mut self, skill: SkillId) -> Result<Vec<(String, Vec<u8>)>> {
        let own = skill_files::table.filter(skill_files::skill_id.eq(skill.raw()));
        self.all(own.select((skill_files::path, skill_files::bytes)))
    }

    pub(crate) fn delete_skill(&mut self, id: SkillId) -> Result<()> {
        self.execute(delete(skills::table.find(id.raw())))
    }

    pub(crate) fn delete_files_of_skill(&mut self, id: SkillId) -> Result<()> {
        self.execute(delete(skill_files::table.filter(skill_files::skill_id.eq(id.raw()))))
    }
}
