//! The rules for a task's files. The test plays the worker, so it says what each job finds.

use paperclip_core::control::work::JobOutcome;
use paperclip_protocol::Surroundings;

use crate::mcp::call;
use crate::prelude::*;
use crate::prompts::prompt;

const WORK: &[(&str, &str)] = &[("src/greet.py", "print('hello')")];

/// Returns an agent, with a task in a project that has this check.
fn start(co: &TestServer, check: Option<&str>) -> (Value, Value) {
    let workspace = json!({"cwd": "/srv/site", "checkCommand": check});
    co.board
        .post(&co.at("projects"), json!({"name": "Site", "description": "Our shop.", "workspace": workspace}))
        .ok();
    let coder = co.agent("Coder", None);
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&coder), "projectId": "site"})).ok();
    (coder, task)
}

fn hand_in(co: &TestServer) {
    let run = std::iter::from_fn(|| co.next_run())
        .find(|run| run.launch.issue.is_some() || (run.succeed(), false).1)
        .unwrap();
    run.files().save(WORK);
    run.finish_task();
}

fn standing(co: &TestServer, task: &Value) -> String {
    let task = co.board.reload("issues", task);
    format!("{} {}", task["status"], task["stage"]).replace('"', "")
}

fn only_what_passed_the_check_is_done_and_only_the_board_lands_it(co: TestServer) {
    let (coder, task) = start(&co, Some("make test"));
    let hook = co
        .board
        .post(&co.at("webhooks"), json!({"url": dead_url(), "events": ["issue.ready", "issue.landed"]}))
        .ok();
    hand_in(&co);
    assert_eq!(standing(&co, &task), "in_review checking");
    co.board.act("issues", &task, "land", json!({})).refused(409, "not_finished");
    // Neither saying it again nor leaving the project gets past the check.
    let agent = co.acting_as(&coder);
    for dodge in [json!({"status": "done"}), json!({"projectId": null})] {
        assert!(agent.edit("issues", &task, dodge).status < 500);
        assert_eq!(standing(&co, &task), "in_review checking");
    }
    co.expect_job("check").carry_out(false);

    let run = co.expect_run(&coder, "issue_sent_back");
    let briefing = prompt(&co, &run, Surroundings::default()).briefing;
    for part in [
        "Our shop.",
        "runs \"make test\"",
        "The board lands",
        "1 failed: <b>adds</b>",
        "Do not weaken a test",
    ] {
        assert!(briefing.contains(part), "{part} is not in {briefing}");
    }
    run.files().save(WORK);
    run.finish_task();
    co.expect_job("check").carry_out(true);
    assert_eq!(standing(&co, &task), "done ready");

    assert_eq!(agent.act("issues", &task, "land", json!({})).status, 403);
    (0..2).for_each(|_| drop(co.board.act("issues", &task, "land", json!({})).ok()));
    co.expect_job("land").carry_out(true);
    assert_eq!(standing(&co, &task), "done landed");
    let events = column(&co.board.get(&format!("/webhooks/{}/deliveries", id(&hook))), "event");
    assert_eq!(column(&events, "type"), json!(["issue.landed", "issue.ready"]));
}

fn landings_take_turns_and_outlive_their_worker(co: TestServer) {
    let (coder, first) = start(&co, None);
    let second = co.create(&co.board, json!({"assigneeAgentId": id(&coder), "projectId": "site"})).ok();
    (0..2).for_each(|_| hand_in(&co));
    [&second, &first].into_iter().for_each(|task| drop(co.board.act("issues", task, "land", json!({})).ok()));
    assert!(co.claim(&new_lease(&["default"], seconds(1))).is_none());
    let [doomed] = <[_; 1]>::try_from(co.claimed_jobs()).ok().unwrap();
    co.advance(seconds(5));
    let again = co.expect_job("land");
    doomed.carry_out(true);
    assert_eq!(standing(&co, &second), "done landing");
    again.carry_out(true);
    assert_eq!([standing(&co, &second), standing(&co, &first)], ["done landed", "done landing"]);
    co.expect_job("land").end(JobOutcome::Obstructed("The disk is full.".into()));
    assert_says(&co.finding("cannot_land")["message"], "The disk is full.");
}

fn a_job_that_no_worker_serves_is_in_the_diagnosis(co: TestServer) {
    let (coder, task) = start(&co, Some("make test"));
    hand_in(&co);
    co.board.edit("agents", &coder, json!({"pool": "gpu"})).ok();
    assert_says(&co.finding("no_worker_for_pool")["message"], "cannot be checked or landed");
    assert_eq!(co.board.get(&format!("/issues/{}/why", id(&task)))["state"], "stalled");
}

fn changes_are_the_companys_alone_and_go_with_it(co: TestServer) {
    let (_, task) = start(&co, None);
    hand_in(&co);
    let other = Company::named(co.board.clone(), "Other");
    let stranger = other.acting_as(&other.agent("Spy", None));
    for route in ["changes", "changes/patch"] {
        assert_eq!(stranger.try_get(&format!("/issues/{}/{route}", id(&task))).status, 404);
    }
    co.board.delete(&co.path).ok();
    assert_eq!(["blobs", "blob_chunks", "works", "changes"].map(|table| co.database.count(table)), [0; 4]);
}

fn no_agent_is_given_a_push_secret(co: TestServer) {
    co.board.post(&co.at("secrets"), json!({"name": "FORGE", "value": "made-up"})).ok();
    co.board
        .post(
            &co.at("projects"),
            json!({"name": "Site", "workspace": {"repoUrl": "/srv/site.git", "pushSecret": "FORGE"}}),
        )
        .ok();
    co.task(&co.agent_with("Coder", None, json!({"adapterConfig": {"requiredSecrets": ["FORGE"]}})));
    let refused = co.next_run().unwrap().claim.supplies.err().unwrap();
    assert!(format!("{refused:?}").contains("which no agent gets"), "{refused:?}");
}

fn the_boards_tools_go_from_a_project_to_a_landing(co: TestServer) {
    let board = |tool, input| call(&co, BOARD_TOKEN, tool, input);
    let says = |answer: String, part: &str| assert!(answer.contains(part), "{part} is not in {answer}");
    co.agent("Coder", None);
    board("create_project", json!({"name": "Site", "folder": "/srv/site", "check_command": "make"}));
    says(
        board("update_project", json!({"check_command": "none", "description": "Our shop."})),
        "has files. The board lands",
    );
    board("set_goal", json!({"title": "Grow"}));
    assert_eq!(co.board.list(&co.at("projects"))[0]["goals"][0]["title"], "Grow");
    board("delegate_task", json!({"assignee": "Coder", "title": "Greet"}));
    hand_in(&co);
    says(board("get_changes", json!({"task": "ACM-1"})), "+print('hello')");
    says(
        board("get_changes", json!({"task": "ACM-1", "path": "src/greet.py", "from_line": 5})),
        ">\n+print('hello')\n<",
    );
    board("comment", json!({"task": "ACM-1", "body": "Louder.", "path": "src/greet.py", "line": 1}));
    says(board("get_task", json!({"task": "ACM-1"})), "About \"src/greet.py, line 1\"");
    hand_in(&co);
    says(board("land_task", json!({"task": "ACM-1"})), "in the queue");
    co.idle_through();
    co.expect_job("land").carry_out(true);
    board("update_task", json!({"task": "ACM-1", "project": "none"}));
    assert_eq!(co.board.get("/issues/ACM-1")["projectId"], Value::Null);
}

on_both_engines!(
    only_what_passed_the_check_is_done_and_only_the_board_lands_it,
    landings_take_turns_and_outlive_their_worker,
    a_job_that_no_worker_serves_is_in_the_diagnosis,
    changes_are_the_companys_alone_and_go_with_it,
    no_agent_is_given_a_push_secret,
    the_boards_tools_go_from_a_project_to_a_landing,
);
