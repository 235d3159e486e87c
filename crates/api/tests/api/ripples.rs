//! A change to more tasks than one transaction takes.

use paperclip_core::control::ripples::FIRST_SLICE;

use crate::prelude::*;

const COUNT: usize = FIRST_SLICE + 20;

/// A task with `COUNT` subtasks for this agent.
fn large_tree(co: &TestServer, agent: &Value) -> Value {
    let root = co.create(&co.board, json!({})).ok();
    for _ in 0..COUNT {
        co.assign(&co.board, agent, Some(&root)).ok();
    }
    root
}

/// Runs a command whose second slice fails, as if the server had died before it.
fn cut_short(co: &TestServer, condition: &str, command: impl FnOnce()) {
    let trap = format!(
        "CREATE UNIQUE INDEX trap ON issues (company_id) WHERE {condition} AND issue_number > {COUNT} - 2"
    );
    co.database.sql(&trap).unwrap();
    command();
    assert!(co.database.count("remainders") > 0);
    co.database.sql("DROP INDEX trap").unwrap();
}

fn sweep_up(co: &TestServer) {
    until("nothing is left to do", || {
        co.advance(seconds(1));
        (co.database.count("remainders") == 0).then_some(())
    });
}

fn its_preview_and_its_answer_cover_every_task(co: TestServer) {
    let [_, manager, worker] = co.line();
    let root = large_tree(&co, &worker);
    let count =
        |condition: &str| co.database.count(&format!("issues WHERE parent_id IS NOT NULL AND {condition}"));

    let project = co.board.post(&co.at("projects"), json!({"name": "Site"})).ok();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow", "status": "planned"})).ok();
    co.board.edit("issues", &root, json!({"goalId": id(&goal), "projectId": id(&project)})).ok();
    assert_eq!(count("goal_id IS NOT NULL AND project_id IS NOT NULL"), COUNT);
    co.board.act("agents", &worker, "pause", json!({})).ok();
    assert_eq!(count("stall_reported"), COUNT);
    co.board.delete(&format!("/agents/{}", id(&worker))).ok();
    assert_eq!(count(&format!("assignee_agent_id = '{}'", id(&manager))), COUNT);
    assert_eq!(co.database.count("agents"), 2);

    let preview = co.board.act("goals", &goal, "cancel/preview", json!({})).ok();
    assert_eq!(preview["cancelledIssueIds"].as_array().unwrap().len(), COUNT + 1);
    assert_eq!(count("status = 'cancelled'"), 0);
    co.board.edit("goals", &goal, json!({"status": "cancelled"})).ok();
    assert_eq!(count("status = 'cancelled' AND is_held"), COUNT);
    assert_eq!(co.database.count("remainders"), 0);
}

fn the_sweep_finishes_one_that_was_cut_short_on_the_facts_of_its_day(co: TestServer) {
    let [_, manager, worker] = co.line();
    let root = large_tree(&co, &worker);
    let count =
        |condition: &str| co.database.count(&format!("issues WHERE parent_id IS NOT NULL AND {condition}"));

    let with_manager = format!("assignee_agent_id = '{}'", id(&manager));
    cut_short(&co, &with_manager, || drop(co.board.delete(&format!("/agents/{}", id(&worker))).ok()));
    assert_eq!((count(&with_manager), co.database.count("agents")), (FIRST_SLICE, 3));
    sweep_up(&co);
    assert_eq!((count(&with_manager), co.database.count("agents")), (COUNT, 2));

    cut_short(&co, "status = 'cancelled'", || {
        co.board.edit("issues", &root, json!({"status": "cancelled"})).ok();
    });
    co.board.edit("issues", &root, json!({"reopen": true})).ok();
    sweep_up(&co);
    assert_eq!(count("status = 'cancelled'"), FIRST_SLICE);
}

fn a_goal_outlasts_the_move_of_its_tasks_and_then_wakes_the_ceo(co: TestServer) {
    co.set(json!({"requireStrategyApproval": false}));
    let ceo = co.agent("CEO", None);
    let goal = co.board.post(&co.at("goals"), json!({"title": "Old", "status": "planned"})).ok();
    let root = co.create(&co.board, json!({"goalId": id(&goal)})).ok();
    for _ in 0..COUNT {
        co.create(&co.board, json!({"parentId": id(&root)})).ok();
    }
    co.board.edit("goals", &goal, json!({"status": "active"})).ok();
    co.database.sql("DELETE FROM wakeups").unwrap();

    cut_short(&co, "goal_id IS NULL", || drop(co.board.edit("issues", &root, json!({"goalId": null})).ok()));
    co.board.delete(&format!("/goals/{}", id(&goal))).refused(409, "still_changing");
    co.board.edit("goals", &goal, json!({"status": "cancelled"})).refused(409, "still_changing");
    co.expect_no_run();
    sweep_up(&co);
    assert_eq!(co.database.count("issues WHERE goal_id IS NULL"), COUNT + 1);
    assert_eq!(co.next_run().unwrap().launch.run.agent_id.to_string(), id(&ceo));
}

on_both_engines!(
    a_goal_outlasts_the_move_of_its_tasks_and_then_wakes_the_ceo,
    its_preview_and_its_answer_cover_every_task,
    the_sweep_finishes_one_that_was_cut_short_on_the_facts_of_its_day,
);
