//! Goals, each with its strategy and the tree of work beneath it.

use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::view::pages::{GoalReport, MAX_TREE, WorkTree};
use paperclip_core::control::view::{FinishedTask, Interaction, QuestionStatus};
use paperclip_core::control::{
    CompanyId, CompanyStatus, Decided, Goal, GoalId, GoalLevel, GoalStatus, Owner, PauseReason, Project,
    ProjectId, QuestionKind, excerpt,
};

use super::attachments::attach_all;
use super::issues::project_choices;
use super::prelude::*;

/// Of each kind of thing in an outcome. Its archive has all.
const LATEST: u32 = 50;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/goals", get(list))
        .route("/companies/{company}/goals/new", get(new).post(create))
        .route("/goals/{goal}", get(show))
        .route("/goals/{goal}/edit", post(edit))
        .route("/goals/{goal}/archive", get(archive))
}

#[derive(Template)]
#[template(path = "goals/list.html")]
struct List {
    ui: Ui,
    goals: Vec<GoalReport>,
    pager: Pager,
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Goals)?;
        let (goals, pager) = Pager::load(&visit.query, |page| reader.goals(company, page))?;
        let goals = goals.into_iter().map(|goal| reader.goal_report(goal.id)).collect::<Result<_>>()?;
        Ok(List { ui, goals, pager })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "goals/new.html")]
struct New {
    ui: Ui,
    projects: Vec<Choice>,
    project: Option<ProjectId>,
}

async fn new(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, projects) =
            (visit.ui(reader, company, Section::Goals)?, project_choices(reader, company, Project::is_open)?);
        Ok(New { ui, projects, project: reader.only_project(company)? })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "goals/show.html")]
struct Show {
    ui: Ui,
    report: GoalReport,
    parent: Option<Goal>,
    tree: WorkTree,
    finished: Vec<FinishedTask>,
    questions: Vec<Interaction>,
    made: Shelf,
    /// What the board has attached.
    given: Shelf,
}

impl Show {
    fn statuses(&self) -> Vec<Choice> {
        choices([GoalStatus::Planned, GoalStatus::Active, GoalStatus::Achieved, GoalStatus::Cancelled])
    }
}

async fn show(visit: Visit, At(id): At<GoalId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.goal(id)?.company_id;
        let (ui, report) = (visit.ui(reader, company, Section::Goals)?, reader.goal_report(id)?);
        let parent = report.goal.parent_id.map(|parent| reader.goal(parent)).transpose()?;
        let (outcome, mut given) =
            (reader.outcome(id, Page::first(LATEST))?, reader.deliverables(Owner::Goal(id))?);
        given.attachments.retain(|file| file.created_by_agent_id.is_none());
        let (made, given) =
            (Shelf::with_previews(reader, outcome.made)?, Shelf::with_previews(reader, given)?);
        Ok(Show {
            ui,
            parent,
            finished: outcome.tasks,
            questions: reader.interactions(Owner::Goal(id), Page::first(Page::MAX))?,
            made,
            given,
            tree: reader.goal_tree(&report)?,
            report,
        })
    };
    visit.show(page).await
}

async fn archive(visit: Visit, At(id): At<GoalId>) -> Response {
    let packing = async {
        visit.admit().await?;
        Ok(paperclip_files::outcome_archive(visit.app.store.clone(), visit.caller.clone(), id).await?)
    };
    visit.answer(packing.await)
}

fn fields(form: &Typed) -> Decided<GoalFields> {
    Ok(GoalFields {
        title: form.text("title"),
        description: form.clearable("description"),
        status: form.choice("status")?,
        summary: form.clearable("summary"),
        ..GoalFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: FilePost) -> Response {
    let command = move |writer: &mut Writer, form: &Typed, files| {
        let goal = writer.as_one(Some(company), |writer| {
            let goal = writer
                .create_goal(company, GoalFields { level: Some(GoalLevel::Company), ..fields(form)? })?
                .id;
            form.choice("projectId")?.map(|project| writer.serve_goal(project, goal)).transpose()?;
            attach_all(writer, Owner::Goal(goal), files).map(|_| goal)
        });
        Ok(Then::Open(goal?.href()))
    };
    post.act(move |_| Ok(Owner::Company(company)), command).await
}

fn stored(goal: &Goal) -> Typed {
    Typed::default()
        .with("title", &goal.title)
        .maybe("description", goal.description.as_ref())
        .with("status", goal.status)
        .maybe("summary", goal.summary.as_ref())
}

async fn edit(At(id): At<GoalId>, post: Post) -> Response {
    post.act(move |writer, form| {
        writer.goal(id).and_then(|goal| writer.lock(goal.company_id))?;
        let goal = writer.goal(id)?;
        let mut fields = fields(&form.over(&stored(&goal))?)?;
        fields.status.take_if(|status| *status == goal.status);
        // That is done on the next page, which says what it stops.
        let cancelling = fields.status.take_if(|status| *status == GoalStatus::Cancelled);
        writer.update_goal(id, fields)?;
        Ok(cancelling.map_or(Then::Stay, |_| Then::Open(id.at("/cancel"))))
    })
    .await
}
