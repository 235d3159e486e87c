use crate::prelude::*;

/// With more fields for its payload.
pub fn which_market(more: Value) -> Value {
    let options = json!([{"id": "de", "label": "Germany"}, {"id": "at", "label": "Austria"}]);
    let mut payload = json!({"version": 1, "questions": [{"id": "market", "prompt": "Which market?", "selectionMode": "single", "options": options}]});
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"kind": "ask_user_questions", "payload": payload})
}

fn at(question: &Value, action: &str) -> String {
    format!("/issues/{}/interactions/{}/{action}", question["issueId"].as_str().unwrap(), id(question))
}

fn choose(option: &str) -> Value {
    json!({"answers": [{"questionId": "market", "optionIds": [option]}]})
}

fn work_waits_for_a_manager_who_knows_and_later_tasks_see_the_answer(co: TestServer) {
    let [_, manager, worker] = co.line();
    let task = co.task(&worker);
    let run = co.expect_run(&worker, "issue_assigned");
    let ask = || run.api.act("issues", &task, "interactions", which_market(json!({}))).ok();
    let question = ask();
    assert_eq!(id(&ask()), id(&question));
    run.succeed();

    let review = co.expect_run(&manager, "approval_requested");
    co.expect_no_run();
    review.api.act("approvals", &question, "request-revision", json!({})).refused(422, "invalid_answer");
    review.api.act("approvals", &question, "approve", json!({})).refused(422, "invalid_answer");
    review.api.act("approvals", &question, "approve", json!({"decisionNote": " austria "})).ok();
    review.succeed();

    let run = co.expect_run(&worker, "approval_approved");
    assert_eq!(run.briefing()["answers"][0]["result"]["answers"][0]["optionIds"], json!(["at"]));
    let helper = co.agent("Helper", Some(&worker));
    co.assign(&run.api, &helper, Some(&task)).ok();
    assert_eq!(co.expect_run(&helper, "issue_assigned").briefing()["answers"][0]["answer"], "austria");
    assert_says(
        &co.board.post(&at(&question, "respond"), choose("de")).refused(409, "question_closed")["error"],
        "an agent has answered",
    );
}

fn a_ceo_that_asks_about_its_goal_is_not_woken_until_the_default_applies(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let goal = co.board.post(&co.at("goals"), json!({"title": "Sell"})).ok();
    let run = co.expect_run(&ceo, "goal_set");
    let ask = |more| run.api.act("goals", &goal, "interactions", which_market(more));
    ask(json!({"defaultAnswer": "Germany"})).refused(400, "invalid_field");
    ask(json!({"questions": []})).refused(400, "invalid_field");
    ask(json!({"defaultAnswer": "Germany", "defaultAfterSec": 3600})).ok();
    run.succeed();

    co.advance(seconds(3599));
    co.expect_no_run();
    assert_says(&co.finding("awaiting_answer")["message"], "CEO asks: Which market? Unless somebody answers");
    co.advance(seconds(2));
    let answer = co.expect_run(&ceo, "approval_approved").briefing()["answers"][0].clone();
    assert_eq!((&answer["answer"], &answer["result"]["outcome"]), (&json!("Germany"), &json!("defaulted")));
    assert!(co.findings("awaiting_answer").is_empty());
}

fn one_for_the_board_passes_the_managers_and_checks_its_answer(co: TestServer) {
    let [ceo, _, worker] = co.line();
    let task = co.task(&worker);
    let run = co.expect_run(&worker, "issue_assigned");
    let mut fields = which_market(json!({}));
    fields["resolverPolicy"] = json!("human_only");
    fields["payload"]["questions"][0]["allowOther"] = json!(false);
    let question = run.api.act("issues", &task, "interactions", fields).ok();
    run.succeed();
    co.expect_no_run();

    co.acting_as(&ceo).post(&at(&question, "respond"), choose("at")).refused(403, "forbidden");
    for answer in [
        json!({"questionId": "market", "optionIds": ["fr"]}),
        json!({"questionId": "market", "optionIds": ["de", "at"]}),
        json!({"questionId": "market", "otherText": "France"}),
        json!({"questionId": "market"}),
        json!({"questionId": "other", "optionIds": ["de"]}),
    ] {
        co.board.post(&at(&question, "respond"), json!({"answers": [answer]})).refused(422, "invalid_answer");
    }
    let answered = co.board.post(&at(&question, "respond"), choose("at")).ok();
    assert_eq!((&answered["status"], &answered["answer"]), (&json!("answered"), &json!("Austria")));
    co.expect_run(&worker, "approval_approved");
}

fn a_comment_or_the_end_of_its_task_closes_it(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let task = co.task(&ceo);
    let run = co.expect_run(&ceo, "issue_assigned");
    for more in [json!({}), json!({"supersedeOnUserComment": false})] {
        run.api.act("issues", &task, "interactions", which_market(more)).ok();
    }
    run.succeed();
    let statuses = || column(&co.board.get(&format!("/issues/{}/interactions", id(&task))), "status");
    co.board.act("issues", &task, "comments", json!({"body": "Try France"})).ok();
    assert_eq!(statuses(), json!(["expired", "pending"]));
    co.board.finish(&task);
    assert_eq!(statuses(), json!(["expired", "cancelled"]));
    co.board.act("issues", &task, "interactions", which_market(json!({}))).refused(409, "issue_closed");
}

fn a_confirmation_of_a_document_that_has_changed_confirms_nothing(co: TestServer) {
    let task = co.task(&co.agent("CEO", None));
    let write = |base: &Value| {
        let fields = json!({"body": format!("After {base}"), "baseRevisionId": base});
        co.board.put(&format!("/issues/{}/documents/plan", id(&task)), fields).ok()["latestRevisionId"]
            .clone()
    };
    let ask = |revision: &Value| {
        let target = json!({"type": "issue_document", "key": "plan", "revisionId": revision});
        let payload = json!({"prompt": "Go ahead?", "rejectRequiresReason": true, "target": target});
        co.board
            .act("issues", &task, "interactions", json!({"kind": "request_confirmation", "payload": payload}))
            .ok()
    };
    let first = write(&Value::Null);
    let (stale, fresh) = (ask(&first), ask(&write(&first)));
    assert_eq!(co.board.post(&at(&stale, "accept"), json!({})).ok()["result"]["outcome"], "stale_target");
    co.board.post(&at(&fresh, "reject"), json!({})).refused(422, "invalid_answer");
    co.board.post(&at(&fresh, "respond"), choose("de")).refused(422, "invalid_answer");
    assert_eq!(co.board.post(&at(&fresh, "accept"), json!({})).ok()["status"], "accepted");
}

on_both_engines!(
    work_waits_for_a_manager_who_knows_and_later_tasks_see_the_answer,
    a_ceo_that_asks_about_its_goal_is_not_woken_until_the_default_applies,
    one_for_the_board_passes_the_managers_and_checks_its_answer,
    a_comment_or_the_end_of_its_task_closes_it,
    a_confirmation_of_a_document_that_has_changed_confirms_nothing,
);
