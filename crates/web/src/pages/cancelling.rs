//! Cancelling a goal or a task, after a look at all that stops with it.

use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::{
    CompanyStatus, GoalId, GoalStatus, IssueId, IssueStatus, PauseReason, Reference, Stage, diagnosis,
};

use super::forecast::{Forecast, ROWS};
use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/goals/{goal}/cancel", get(ask_about_goal).post(cancel_goal))
        .route("/issues/{issue}/cancel", get(ask_about_issue).post(cancel_issue))
}

#[derive(Template)]
#[template(path = "cancelling.html")]
struct Question {
    ui: Ui,
    noun: &'static str,
    title: String,
    /// The page of what would be cancelled.
    page: String,
    forecast: Forecast,
}

async fn ask_about_goal(visit: Visit, At(id): At<GoalId>) -> Response {
    let page = move |writer: &mut Writer, visit: &Visit| {
        let goal = writer.goal(id)?;
        let (ui, preview) =
            (visit.ui(writer, goal.company_id, Section::Goals)?, writer.preview_cancelling_goal(id)?);
        Ok(Question {
            ui,
            noun: "goal",
            title: goal.title,
            page: id.href(),
            forecast: Forecast::load(writer, preview)?,
        })
    };
    visit.rehearse(page).await
}

async fn ask_about_issue(visit: Visit, At(named): At<Reference<IssueId>>) -> Response {
    let page = move |writer: &mut Writer, visit: &Visit| {
        let issue = writer.issue(&named)?.row.issue;
        let (ui, preview) =
            (visit.ui(writer, issue.company_id, Section::Tasks)?, writer.preview_cancelling_issue(&named)?);
        Ok(Question {
            ui,
            noun: "task",
            page: issue.href(),
            title: issue.title,
            forecast: Forecast::load(writer, preview)?,
        })
    };
    visit.rehearse(page).await
}

async fn cancel_goal(At(id): At<GoalId>, post: Post) -> Response {
    let fields = GoalFields { status: Some(GoalStatus::Cancelled), ..GoalFields::default() };
    post.act(move |writer, _| writer.update_goal(id, fields).map(|_| Then::Open(id.href()))).await
}

async fn cancel_issue(At(issue): At<Reference<IssueId>>, post: Post) -> Response {
    let fields = IssueFields { status: Some(IssueStatus::Cancelled), ..IssueFields::default() };
    post.act(move |writer, _| Ok(Then::Open(writer.update_issue(&issue, fields)?.view.row.issue.href())))
        .await
}
