use crate::prelude::*;

fn a_reporting_loop_is_refused_with_its_path(co: TestServer) {
    let [ceo, _, worker] = co.line();
    let refusal =
        co.board.edit("agents", &ceo, json!({"reportsTo": id(&worker)})).refused(422, "reports_to_cycle");
    assert_says(&refusal["error"], "Circular hierarchy detected: CEO → Worker → Manager → CEO.");
    co.board.edit("agents", &ceo, json!({"reportsTo": id(&ceo)})).refused(422, "reports_to_cycle");
}

fn a_loop_made_with_sql_hangs_nothing_and_can_be_repaired(co: TestServer) {
    let [ceo, _, worker] = co.line();
    let task = co.task(&worker);
    co.database.sql(&format!("UPDATE agents SET reports_to = '{}' WHERE name = 'CEO'", id(&worker))).unwrap();
    co.database.sql("UPDATE issues SET parent_id = id").unwrap();

    assert_eq!(co.board.reload("agents", &worker)["orgChainHealth"]["reason"], "cycle");
    assert_eq!(co.board.get(&co.at("org")).to_string().matches("\"name\"").count(), 3);
    assert_eq!(co.board.reload("issues", &task)["ancestors"].as_array().unwrap().len(), 1);
    co.assign(&co.board, &worker, None).refused(409, "invalid_org_chain");
    co.expect_no_run();
    co.board.edit("agents", &ceo, json!({"reportsTo": null})).ok();
    co.expect_run(&worker, "issue_assigned");
}

fn the_schema_keeps_a_manager_inside_the_company(co: TestServer) {
    co.agent("CEO", None);
    let stranger = Company::found(&co.url).agent("Stranger", None);
    let refusal =
        co.database.sql(&format!("UPDATE agents SET reports_to = '{}' WHERE name = 'CEO'", id(&stranger)));
    assert!(refusal.unwrap_err().to_lowercase().contains("foreign key"));
}

fn a_paused_ancestor_warns_and_blocks_nothing(co: TestServer) {
    let [ceo, _, worker] = co.line();
    co.board.act("agents", &ceo, "pause", json!({})).ok();
    let health = &co.board.reload("agents", &worker)["orgChainHealth"];
    assert_eq!(health["status"], "healthy");
    assert_says(&health["escalationWarning"], "Unpause CEO, or change who Worker reports to");
    co.task(&worker);
    co.expect_run(&worker, "issue_assigned");
    co.board.act("agents", &ceo, "resume", json!({})).ok();
    assert!(co.board.reload("agents", &worker)["orgChainHealth"]["escalationWarning"].is_null());
}

fn terminating_a_manager_strands_nothing(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let (task, key) = (co.task(&manager), co.acting_as(&manager));
    let run = co.expect_run(&manager, "issue_assigned");
    let hire = run.api.post(&co.at("agent-hires"), json!({"name": "Helper"})).ok();
    let review =
        co.acting_as(&worker).post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();

    co.board.act("agents", &manager, "terminate", json!({})).ok();
    assert_eq!(co.board.reload("agents", &worker)["reportsTo"], ceo["id"]);
    assert_eq!(co.board.reload("issues", &task)["assigneeAgentId"], ceo["id"]);
    assert_eq!(co.board.reload("approvals", &review)["reviewerAgentId"], ceo["id"]);
    assert_eq!(
        (co.status("approvals", &hire["approval"]), co.status("agents", &hire["agent"])),
        ("cancelled".into(), "terminated".into())
    );
    for dead in [&key, &run.api] {
        dead.try_get("/agents/me").refused(401, "unauthenticated");
    }
    co.expect_run(&ceo, "approval_requested").api.act("approvals", &review, "reject", json!({})).ok();
    co.board.act("agents", &manager, "resume", json!({})).refused(409, "agent_terminated");
}

fn a_successor_from_beneath_takes_the_leavers_place(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let task = co.task(&ceo);
    co.board
        .act("agents", &ceo, "terminate", json!({"successorId": id(&ceo)}))
        .refused(422, "invalid_successor");
    co.board.act("agents", &ceo, "terminate", json!({"successorId": id(&worker)})).ok();
    let chart = co.board.get(&co.at("org"));
    assert_eq!((column(&chart, "name"), &chart[0]["reports"][0]["id"]), (json!(["Worker"]), &manager["id"]));
    assert!(co.expect_run(&worker, "issue_assigned").is_about(&task));
}

fn a_root_without_an_heir_leaves_an_invalid_chain_until_it_is_deleted(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let task = co.task(&ceo);
    co.acting_as(&ceo).act("issues", &task, "comments", json!({"body": "Mine"})).ok();
    co.task(&manager);
    co.board.act("agents", &ceo, "terminate", json!({})).ok();
    assert!(co.board.reload("issues", &task)["assigneeAgentId"].is_null());
    assert_eq!(co.board.reload("agents", &manager)["orgChainHealth"]["reason"], "terminated_ancestor");
    co.assign(&co.board, &ceo, None).refused(409, "assignee_terminated");
    co.expect_no_run();

    co.board.delete(&format!("/agents/{}", id(&ceo))).ok();
    assert!(co.board.reload("agents", &manager)["reportsTo"].is_null());
    assert_eq!(co.board.get(&format!("/issues/{}/comments", id(&task)))[0]["authorAgentId"], ceo["id"]);
    co.expect_run(&manager, "issue_assigned");
}

fn names_and_prefixes_stay_unique(co: TestServer) {
    let names = ["Dev One", "dev one", "Dev One"].map(|name| co.agent(name, None)["name"].clone());
    assert_eq!(names, ["Dev One", "dev one 2", "Dev One 3"]);
    let second = co.board.get(&format!("/agents/dev-one-2?companyId={}", co.id));
    co.board.edit("agents", &second, json!({"name": "DEV ONE"})).refused(409, "name_taken");
    let prefixes = ["Acme Two", "acm", "北京"]
        .map(|name| co.board.post("/companies", json!({"name": name})).ok()["issuePrefix"].clone());
    assert_eq!(prefixes, ["ACMA", "ACMB", "CMP"]);
}

fn deleting_a_company_takes_everything_with_it(co: TestServer) {
    let [_, manager, worker] = co.line();
    co.board.post(&co.at("goals"), json!({"title": "Goal", "ownerAgentId": id(&manager)})).ok();
    let task = co.assign(&co.board, &worker, Some(&co.task(&manager))).ok();
    co.acting_as(&worker).act("issues", &task, "escalate", json!({"reason": "Stuck"})).ok();
    let run = co.next_run().unwrap();
    co.board.delete(&co.path).ok();
    run.api.try_get("/agents/me").refused(401, "unauthenticated");
    run.succeed();
    for table in
        ["agents", "goals", "issues", "approvals", "wakeups", "runs", "tokens", "activity", "origins"]
    {
        assert_eq!(co.database.sql(&format!("SELECT 'left' FROM {table}")), Ok(vec![]), "{table}");
    }
}

on_both_engines!(
    a_reporting_loop_is_refused_with_its_path,
    a_loop_made_with_sql_hangs_nothing_and_can_be_repaired,
    the_schema_keeps_a_manager_inside_the_company,
    a_paused_ancestor_warns_and_blocks_nothing,
    terminating_a_manager_strands_nothing,
    a_successor_from_beneath_takes_the_leavers_place,
    a_root_without_an_heir_leaves_an_invalid_chain_until_it_is_deleted,
    names_and_prefixes_stay_unique,
    deleting_a_company_takes_everything_with_it,
);
