use crate::prelude::*;

fn propose(co: &TestServer, by: &Api) -> Value {
    by.post(&co.at("approvals"), json!({"type": "strategy", "payload": {"summary": "Vague"}})).ok()
}

fn a_goal_becomes_finished_work(co: TestServer) {
    let goal = co.board.post(&co.at("goals"), json!({"title": "Ship it"})).ok();
    co.expect_no_run();
    let [ceo, _, worker] = co.line();

    let run = co.expect_run(&ceo, "goal_set");
    co.assign(&run.api, &worker, None).refused(409, "strategy_not_approved");
    let strategy = propose(&co, &run.api);
    assert_eq!(
        (&strategy["type"], &strategy["payload"]["goalId"]),
        (&json!("approve_ceo_strategy"), &goal["id"])
    );
    run.api.act("approvals", &strategy, "approve", json!({})).refused(403, "forbidden");
    run.succeed();
    co.expect_no_run();

    co.board.act("approvals", &strategy, "request-revision", json!({"decisionNote": "Add dates"})).ok();
    let run = co.expect_run(&ceo, "approval_revision_requested");
    assert_eq!(run.briefing()["approvals"][0]["decisionNote"], "Add dates");
    run.api
        .act("approvals", &strategy, "resubmit", json!({"payload": {"summary": "X", "goalId": co.id}}))
        .refused(422, "payload_subject_fixed");
    run.api.act("approvals", &strategy, "resubmit", json!({"payload": {"summary": "By May"}})).ok();
    run.succeed();

    co.board.act("approvals", &strategy, "approve", json!({"revision": 1})).refused(409, "stale_revision");
    co.board.act("approvals", &strategy, "approve", json!({"revision": 2})).ok();
    let rounds = co.board.get(&format!("/approvals/{}/revisions", id(&strategy)));
    assert_eq!(
        (column(&rounds, "status"), &rounds[0]["payload"]["summary"]),
        (json!(["revision_requested", "approved"]), &json!("Vague"))
    );

    let run = co.expect_run(&ceo, "approval_approved");
    assert_eq!(co.assign(&run.api, &worker, None).ok()["goalId"], goal["id"]);
    run.api.edit("goals", &goal, json!({"status": "achieved"})).refused(409, "open_children");
    run.succeed();
    co.expect_run(&worker, "issue_assigned").finish_task();

    let run = co.expect_run(&ceo, "goal_tasks_completed");
    run.api.edit("goals", &goal, json!({"status": "achieved"})).ok();
    run.succeed();
    co.expect_no_run();
}

fn a_ceo_that_does_nothing_is_continued_within_the_allowance(co: TestServer) {
    let ceo = co.agent("CEO", None);
    co.board.post(&co.at("goals"), json!({"title": "Ship it"})).ok();
    co.expect_run(&ceo, "goal_set").succeed();
    co.expect_run(&ceo, "goal_continuation").succeed();
    assert_eq!(co.idle_through().len(), 1);
    assert_eq!(co.board.get(&co.at("activity?entityType=goal"))[0]["details"]["code"], "no_strategy");

    co.board.act("approvals", &propose(&co, &co.acting_as(&ceo)), "approve", json!({})).ok();
    assert_eq!(co.idle_through().len(), 3);
    assert_eq!(co.board.get(&co.at("activity?entityType=goal"))[0]["details"]["code"], "goal_idle");
}

fn the_ceo_is_the_root_with_that_role_and_a_successor_takes_over(co: TestServer) {
    let oldest = co.agent("Oldest", None);
    let chief = co.agent_with("Chief", None, json!({"role": "ceo"}));
    co.board.post(&co.at("goals"), json!({"title": "Ship it"})).ok();
    co.expect_run(&chief, "goal_set");
    co.board.act("agents", &chief, "terminate", json!({})).ok();
    co.expect_run(&oldest, "goal_set");
}

fn a_sub_goal_inherits_the_approval_and_no_agent_gets_around_it(co: TestServer) {
    let as_ceo = co.acting_as(&co.agent("CEO", None));
    let new_goal = |fields| co.board.post(&co.at("goals"), fields).ok();
    let (approved, other) = (new_goal(json!({"title": "First"})), new_goal(json!({"title": "Second"})));
    co.board.act("approvals", &propose(&co, &as_ceo), "approve", json!({})).ok();
    let sub = new_goal(json!({"title": "Part", "parentId": id(&approved)}));
    let task = co.create(&as_ceo, json!({"goalId": id(&sub)})).ok();
    let child = co.create(&as_ceo, json!({"parentId": id(&task)})).ok();
    assert_eq!(child["goalId"], sub["id"]);

    co.create(&as_ceo, json!({"goalId": id(&other)})).refused(409, "strategy_not_approved");
    as_ceo.edit("issues", &task, json!({"goalId": id(&other)})).refused(409, "strategy_not_approved");
    as_ceo.edit("goals", &other, json!({"parentId": id(&approved)})).refused(403, "forbidden");
    as_ceo.edit("goals", &other, json!({"status": "cancelled"})).refused(403, "forbidden");
    as_ceo.edit("goals", &other, json!({"status": "achieved"})).refused(409, "strategy_not_approved");
    co.board.edit("goals", &approved, json!({"parentId": id(&sub)})).refused(422, "goal_cycle");

    co.set(json!({"requireStrategyApproval": false}));
    as_ceo.edit("issues", &task, json!({"goalId": id(&other)})).ok();
    assert_eq!(co.board.reload("issues", &child)["goalId"], other["id"]);
}

fn a_strategy_ends_with_its_goal(co: TestServer) {
    let as_ceo = co.acting_as(&co.agent("CEO", None));
    let goal = co.board.post(&co.at("goals"), json!({"title": "Ship it"})).ok();
    let strategy = propose(&co, &as_ceo);
    co.board.edit("goals", &goal, json!({"status": "cancelled"})).ok();
    co.board.act("approvals", &strategy, "approve", json!({})).refused(422, "approval_state");
    co.expect_no_run();
}

on_both_engines!(
    a_goal_becomes_finished_work,
    a_ceo_that_does_nothing_is_continued_within_the_allowance,
    the_ceo_is_the_root_with_that_role_and_a_successor_takes_over,
    a_sub_goal_inherits_the_approval_and_no_agent_gets_around_it,
    a_strategy_ends_with_its_goal,
);
