//! The library of skills, and each skill's own page.

use paperclip_core::control::skills::{SkillFields, SkillName, SkillSync, SyncMode};
use paperclip_core::control::view::{ImportedSkills, SkillFileView, SkillView, TrustLevel};
use paperclip_core::control::{
    AgentBrief, CompanyId, CompanyStatus, PauseReason, Refusal, SKILL_FILE, SkillId,
};
use paperclip_sources::{SkillImport, fetch_skills, import_skills};

use crate::failure::Failure;
use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/skills", get(list).post(create))
        .route("/companies/{company}/import-skills", post(import))
        .route("/companies/{company}/fetch-skills", post(fetch))
        .route("/skills/{skill}", get(show).post(save))
        .route("/skills/{skill}/holders", post(change_holders))
        .route("/skills/{skill}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/skills.html")]
struct Library {
    ui: Ui,
    skills: Vec<SkillView>,
    pager: Pager,
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (skills, pager) = Pager::load(&visit.query, |page| reader.skills(company, page))?;
        Ok(Library { ui: visit.ui(reader, company, Section::Settings)?, skills, pager })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "settings/skill.html")]
struct Show {
    ui: Ui,
    view: SkillView,
    file: SkillFileView,
    holders: Vec<AgentBrief>,
}

impl Show {
    fn others(&self) -> Vec<Choice> {
        self.ui
            .staff()
            .into_iter()
            .filter(|choice| self.holders.iter().all(|agent| !choice.is(agent.id)))
            .collect()
    }

    fn link_to(&self, path: &str) -> String {
        self.view.skill.id.at(&format!("?{}", Typed::default().encode_with("path", path)))
    }
}

fn stored(view: &SkillView) -> Typed {
    Typed::default().maybe("markdown", view.markdown.as_ref())
}

async fn show(visit: Visit, At(id): At<SkillId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.skill(id)?.skill.company_id;
        let file = reader.skill_file(id, &visit.query.filled("path").unwrap_or(SKILL_FILE.to_owned()))?;
        Ok(Show {
            ui: visit.ui(reader, company, Section::Settings)?,
            view: reader.skill(id)?,
            file,
            holders: reader.skill_holders(id)?,
        })
    };
    visit.show(page).await
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.act(move |writer, form| {
        let fields = SkillFields {
            name: form.filled("name"),
            description: form.clearable("description"),
            markdown: form.text("markdown"),
            slug: None,
        };
        Ok(Then::Open(writer.create_skill(company, fields)?.skill.id.href()))
    })
    .await
}

/// What did not arrive is said where a refusal would be.
fn unless_warned(outcome: Result<ImportedSkills>) -> Result<Then, Failure> {
    let ImportedSkills { imported, warnings } = outcome?;
    if warnings.is_empty() {
        return Ok(Then::Stay);
    }
    let arrived =
        if imported.is_empty() { String::new() } else { format!("{} arrived. ", imported.len().of("skill")) };
    Err(Refusal::invalid("fetch_failed", (arrived + &warnings.join(" ")).excerpt(1500)).into())
}

async fn import(At(company): At<CompanyId>, post: Post) -> Response {
    let input = SkillImport { source: post.typed.get("source").trim().to_owned(), files: None };
    let checked = async {
        post.visit.admit().await?;
        post.typed.check()?;
        unless_warned(import_skills(&post.visit.app.store, post.visit.caller.clone(), company, input).await)
    };
    post.answer(checked.await)
}

async fn fetch(At(company): At<CompanyId>, post: Post) -> Response {
    let checked = async {
        post.visit.admit().await?;
        unless_warned(fetch_skills(&post.visit.app.store, post.visit.caller.clone(), company, None).await)
    };
    post.answer(checked.await)
}

async fn save(At(id): At<SkillId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let company = writer.skill(id)?.skill.company_id;
        writer.lock(company)?;
        let markdown = form.over(&stored(&writer.skill(id)?))?.text("markdown");
        writer.update_skill(id, SkillFields { markdown, ..SkillFields::default() })
    })
    .await
}

async fn change_holders(At(id): At<SkillId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let agent =
            form.choice("agent")?.ok_or_else(|| Refusal::field("agent", "is required. Choose one."))?;
        let mode = form.choice("mode")?.unwrap_or(SyncMode::Add);
        writer.sync_skills(agent, SkillSync { mode, desired_skills: vec![SkillName::Plain(id.to_string())] })
    })
    .await
}

async fn delete(At(id): At<SkillId>, post: Post) -> Response {
    post.act(move |writer, _| {
        Ok(Then::Open(writer.delete_skill(id)?.skill.company_id.at("/settings/skills")))
    })
    .await
}
