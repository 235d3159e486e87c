use crate::prelude::*;

fn a_document_keeps_each_revision_and_refuses_a_stale_edit(co: TestServer) {
    let (path, agent) = (co.at("documents/Style"), co.acting_as(&co.agent("CEO", None)));
    let first = co
        .board
        .put(&path, json!({"format": "markdown", "title": "Style", "body": "\u{FEFF}One\r\nTwo\r\n"}))
        .ok();
    assert_eq!((&first["key"], &first["body"]), (&json!("style"), &json!("One\nTwo\n")));
    let edit = json!({"body": "One\nThree\n", "baseRevisionId": first["latestRevisionId"]});
    let second = agent.put(&path, edit.clone()).ok();
    for stale in [edit.clone(), json!({"body": "Unread"})] {
        assert_eq!(
            co.board.put(&path, stale).refused(409, "stale_revision")["details"]["currentRevisionId"],
            second["latestRevisionId"]
        );
    }
    assert_says(&co.board.get(&format!("{path}/diff"))["patch"], " One\n-Two\n+Three\n");

    let restore = format!("{path}/revisions/{}/restore", first["latestRevisionId"].as_str().unwrap());
    assert_eq!(co.board.post(&restore, json!({})).ok()["body"], "One\nTwo\n");
    let revisions = co.board.get(&format!("{path}/revisions"));
    assert_eq!(column(&revisions, "createdByUserId"), json!(["local-board", null, "local-board"]));

    agent.post(&format!("{path}/lock"), json!({})).refused(403, "forbidden");
    co.board.post(&format!("{path}/lock"), json!({})).ok();
    co.board.put(&path, edit.clone()).refused(409, "document_locked");
    agent.post(&restore, json!({})).refused(409, "document_locked");
    assert_eq!(agent.put(&path, edit).ok()["key"], "style-2");
    co.board.put(&co.at("documents/a%20b"), json!({"body": ""})).refused(400, "invalid_field");
    co.board
        .put(&co.at("documents/long"), json!({"body": "é".repeat(524_289)}))
        .refused(400, "invalid_field");
}

fn nothing_that_is_delivered_dodges_a_review(co: TestServer) {
    let policy = json!({"trigger": "issue_resolved", "condition": "result_word_count > 5", "requiredApprover": "human"});
    co.board.post(&co.at("approval-policies"), policy).ok();
    let agent = co.agent("Writer", None);
    let api = co.acting_as(&agent);
    let write = |task: &Value| {
        api.put(&format!("/issues/{}/documents/text", id(task)), json!({"body": "1 2 3 4 5 6"}))
    };
    let status_after = |deliver: &dyn Fn(&Value) -> Reply| {
        let task = co.task(&agent);
        deliver(&task).ok();
        let status =
            api.edit("issues", &task, json!({"status": "done", "result": "See it."})).ok()["status"].clone();
        write(&task).refused(409, if status == "done" { "issue_closed" } else { "review_pending" });
        status
    };
    assert_eq!(status_after(&write), "in_review");
    assert_eq!(status_after(&|task| co.attach(&api, task, "a.png", b"1 2 3 4 5 6")), "in_review");
    assert_eq!(status_after(&|task| co.attach(&api, task, "a.docx", b"PK\0\0")), "in_review");
    assert_eq!(status_after(&|task| co.attach(&api, task, "a.png", b"\x89PNG\0")), "done");
    assert_eq!(status_after(&|task| co.attach(&co.board, task, "brief.txt", b"1 2 3 4 5 6")), "done");
}

on_both_engines!(
    a_document_keeps_each_revision_and_refuses_a_stale_edit,
    nothing_that_is_delivered_dodges_a_review
);
