use crate::prelude::*;

fn a_project_has_the_originals_shape(co: TestServer) {
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let fields =
        json!({"name": "Web Site", "goalId": id(&goal), "targetDate": "2030-02-01", "color": "#fff"});
    let project = co.board.post(&co.at("projects"), fields.clone()).ok();
    assert_eq!(
        (&project["urlKey"], &project["status"], &project["goals"]),
        (&json!("web-site"), &json!("backlog"), &json!([goal]))
    );
    assert_eq!(co.board.get(&format!("/projects/web-site?companyId={}", co.id)), project);
    co.board.post(&co.at("projects"), fields).refused(409, "name_taken");
    co.board.edit("projects", &project, json!({"goalIds": [co.id]})).refused(422, "unknown_reference");
    for fields in [
        json!({"targetDate": "soon"}),
        json!({"workspace": {"cwd": "site"}}),
        json!({"workspace": {"cwd": "/site", "repoUrl": "https://example.com/site"}}),
        json!({"workspace": {"repoUrl": "--upload-pack=sh"}}),
        json!({"workspace": {"cwd": "/site", "repoRef": "--all"}}),
    ] {
        co.board.edit("projects", &project, fields).refused(400, "invalid_field");
    }
    co.board.delete(&format!("/goals/{}", id(&goal))).ok();
    assert_eq!(co.board.list(&co.at("projects"))[0]["goalIds"], json!([]));
}

fn a_workspace_is_the_boards_alone(co: TestServer) {
    let lead = co.agent("Lead", None);
    let workspace = json!({"repoUrl": "https://user:hunter2@example.com/site"});
    let project = co.board.post(&co.at("projects"), json!({"name": "Site", "leadAgentId": id(&lead)})).ok();
    co.board.edit("projects", &project, json!({"workspace": workspace})).ok();
    co.create(&co.board, json!({"projectId": "site"})).ok();
    let (as_lead, as_other) = (co.acting_as(&lead), co.acting_as(&co.agent("Other", None)));
    as_lead.edit("projects", &project, json!({"workspace": {"cwd": "/"}})).refused(403, "forbidden");
    as_other.edit("projects", &project, json!({"status": "cancelled"})).refused(403, "forbidden");
    as_lead.edit("projects", &project, json!({"status": "in_progress"})).ok();
    assert_eq!(co.board.reload("projects", &project)["workspace"]["repoUrl"], workspace["repoUrl"]);
    for path in [&co.at("projects"), &co.at("activity"), "/issues/ACM-1", "/issues/ACM-1/heartbeat-context"] {
        assert!(!as_lead.get(path).to_string().contains("hunter2"), "{path}");
    }
}

fn a_task_joins_its_parents_project_or_its_goals(co: TestServer) {
    let agent = co.agent("A", None);
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let site = co.board.post(&co.at("projects"), json!({"name": "Site", "goalIds": [id(&goal)]})).ok();
    let top = co.create(&co.board, json!({"projectId": null})).ok();
    let child = co.create(&co.board, json!({"parentId": id(&top)})).ok();
    assert_eq!([&top["projectId"], &child["projectId"]], [&site["id"]; 2]);

    // With two projects to choose from, nothing is guessed.
    let app = co.board.post(&co.at("projects"), json!({"name": "App", "goalIds": [id(&goal)]})).ok();
    assert_eq!(co.create(&co.board, json!({})).ok()["projectId"], Value::Null);
    co.board.edit("issues", &top, json!({"projectId": id(&app)})).ok();
    assert_eq!(co.board.list(&co.at(&format!("issues?projectId={}", id(&app)))).len(), 2);
    let other = Company::found(&co.url);
    other.create(&other.board, json!({"projectId": id(&app)})).refused(422, "unknown_reference");

    let cost =
        json!({"agentId": id(&agent), "issueId": id(&child), "provider": "p", "model": "m", "costCents": 3});
    co.board.post(&co.at("cost-events"), cost).ok();
    assert_eq!(co.board.get(&co.at("costs/by-project"))[0]["projectName"], "App");
    co.board.delete(&format!("/projects/{}", id(&app))).ok();
    assert_eq!(co.board.reload("issues", &child)["project"], Value::Null);
}

on_both_engines!(
    a_project_has_the_originals_shape,
    a_workspace_is_the_boards_alone,
    a_task_joins_its_parents_project_or_its_goals,
);
