//! A task's changes on its page, and the forms that bring work to a project.

use paperclip_testkit::*;

use crate::board::{Board, page_of};

/// A task that has been handed in with these files.
fn finished(co: &Board, files: &[(&str, &str)]) -> Value {
    co.board
        .post(
            &co.at("projects"),
            json!({"name": "Site", "workspace": {"cwd": "/srv", "checkCommand": "make <i>"}}),
        )
        .ok();
    let agent = co.agent("Coder", None);
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&agent), "projectId": "site"})).ok();
    let run = co.expect_run(&agent, "issue_assigned");
    run.files().save(files);
    run.finish_task();
    task
}

fn a_diff_and_a_checks_output_stay_text(co: Board) {
    let hostile = "\"'</span><img src=x onerror=boo>\u{202e}";
    let task =
        finished(&co, &[(&format!("{hostile}.rs"), &format!("let a = {hostile};")), ("plain", hostile)]);
    co.expect_job("check").carry_out(false);
    let place = json!({"path": "plain", "line": 1, "text": hostile});
    co.board.act("issues", &task, "comments", json!({"body": "Why?", "place": place})).ok();
    let page = co.open(&format!("{}?path=plain&line=new-1", page_of("issues", &task)));
    page.has("The check failed")
        .has("line-comment")
        .has("boo&#62;\u{fffd}")
        .lacks("<img")
        .lacks("<b>adds")
        .lacks("make <i>");
    assert!(page.between(r#"id="file-2""#, "</details>").contains("Why?"));
}

fn what_is_too_large_is_named_and_can_be_had(co: Board) {
    let (huge, long) = ("x".repeat(600_000), "line\n".repeat(6000));
    let task = finished(&co, &[("a", &long), ("huge", &huge), ("z", &long.replace("line", "last"))]);
    let path = page_of("issues", &task);
    co.open(&path).has("It is too large to show here.").has("Show it").lacks("xxxx").lacks(">last<");
    co.open(&format!("{path}?path=z")).has(">last<");
    let download = co.open(&format!("{path}/patch?path=huge"));
    assert!(
        download.body.ends_with(&format!("+{huge}\n"))
            && download.header("content-disposition").contains("ACM-1.patch")
    );
    assert_eq!(co.get(&format!("{path}/patch?path=other")).status, 400);
}

fn a_review_shows_the_diff_and_finished_work_is_landed_or_discarded(co: Board) {
    co.board
        .post(&co.at("approval-policies"), json!({"trigger": "issue_resolved", "requiredApprover": "human"}))
        .ok();
    let task = finished(&co, &[("work", "The work")]);
    co.expect_job("check").carry_out(true);
    let review = co.pending().remove(0);
    co.open(&page_of("approvals", &review)).has("The work").has("2 passed");
    co.board.act("approvals", &review, "approve", json!({})).ok();
    co.idle_through();
    co.open(&co.path).has("ready to land").has("/land?");
    co.post(&format!("{}/edit", page_of("issues", &task)), &[("status", "cancelled"), ("reopen", "on")])
        .accepted();
    co.open(&co.path).lacks("ready to land");
}

fn a_goal_and_a_task_join_a_project_and_can_leave_it(co: Board) {
    let project = co.board.post(&co.at("projects"), json!({"name": "Site"})).ok();
    for form in ["goals/new", "issues/new"] {
        co.open(&co.at(form)).has(&format!(r#"value="{}" selected"#, id(&project)));
    }
    co.submit(&co.at("goals/new"), "goal", &[("title", "More"), ("projectId", id(&project))]).accepted();
    let task = co.create(&co.board, json!({})).ok();
    assert_eq!(task["projectId"], project["id"]);
    for (form, field) in [("set-project", "projectId"), ("set-goal", "goalId")] {
        co.submit(&page_of("issues", &task), form, &[(field, "")]).accepted();
        assert_eq!(co.board.reload("issues", &task)[field], Value::Null);
    }
}

on_both_engines!(
    a_diff_and_a_checks_output_stay_text,
    what_is_too_large_is_named_and_can_be_had,
    a_review_shows_the_diff_and_finished_work_is_landed_or_discarded,
    a_goal_and_a_task_join_a_project_and_can_leave_it,
);
