//! Goals, each with its strategy and the tree of work beneath it.

use paperclip_core::control::goals::GoalFields;

use super::issues::project_choices;
use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/goals", get(list))
        .route("/companies/{company}/goals/new", get(new).post(create))
        .route("/goals/{goal}", get(show))
        .route("/goals/{goal}/edit", post(edit))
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
        Ok(Show { ui, parent, tree: reader.goal_tree(&report)?, report })
    };
    visit.show(page).await
}

fn fields(form: &Typed) -> Decided<GoalFields> {
    Ok(GoalFields {
        title: form.text("title"),
        description: form.clearable("description"),
        status: form.choice("status")?,
        ..GoalFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.act(move |writer, form| {
        let fields = GoalFields { level: Some(GoalLevel::Company), ..fields(form)? };
        let goal = writer.create_goal(company, fields)?.id;
        form.choice("projectId")?.map(|project| writer.serve_goal(project, goal)).transpose()?;
        Ok(Then::Open(goal.href()))
    })
    .await
}

fn stored(goal: &Goal) -> Typed {
    Typed::default()
        .with("title", &goal.title)
        .maybe("description", goal.description.as_ref())
        .with("status", goal.status)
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
