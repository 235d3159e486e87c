use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::{CompanyId, Goal, GoalId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_goals, create_goal)).routes(routes!(
        get_goal,
        update_goal,
        delete_goal
    ))
}

/// List a company's goals, oldest first.
#[utoipa::path(
    get, path = "/api/companies/{company}/goals", params(Paging),
    responses((status = 200, body = Vec<Goal>))
)]
async fn list_goals(call: Call, At(company): At<CompanyId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.goals(company, page)).await
}

/// Set a goal. An active one wakes the CEO.
#[utoipa::path(
    post, path = "/api/companies/{company}/goals", request_body = GoalFields,
    responses((status = 201, body = Goal))
)]
async fn create_goal(call: Call, At(company): At<CompanyId>, body: Body<GoalFields>) -> Created<Goal> {
    call.create(body, move |writer, input| writer.create_goal(company, input)).await
}

/// Read a goal.
#[utoipa::path(get, path = "/api/goals/{goal}", responses((status = 200, body = Goal)))]
async fn get_goal(call: Call, At(goal): At<GoalId>) -> Reply<Goal> {
    call.read(move |reader| reader.goal(goal)).await
}

/// Change a goal, or mark it achieved.
#[utoipa::path(
    patch, path = "/api/goals/{goal}", request_body = GoalFields,
    responses((status = 200, body = Goal))
)]
async fn update_goal(call: Call, At(goal): At<GoalId>, body: Body<GoalFields>) -> Reply<Goal> {
    call.write(move |writer| writer.update_goal(goal, body.input)).await
}

/// Delete a goal. Its tasks stay.
#[utoipa::path(delete, path = "/api/goals/{goal}", responses((status = 200, body = Goal)))]
async fn delete_goal(call: Call, At(goal): At<GoalId>) -> Reply<Goal> {
    call.write(move |writer| writer.delete_goal(goal)).await
}
