use std::io::{BufRead, BufReader};

use crate::prelude::*;

fn tasks_are_filtered_searched_and_paged(co: TestServer) {
    let agent = co.agent("CEO", None);
    let top = co.create(&co.board, json!({"title": "Raise 100% of it", "assigneeAgentId": id(&agent)})).ok();
    let child = co.create(&co.board, json!({"parentId": id(&top), "description": "A_Needle"})).ok();
    co.create(&co.board, json!({"parentId": id(&child), "assigneeAgentId": id(&agent), "priority": "high"}))
        .ok();
    for (query, numbers) in [
        ("status=todo,done".to_owned(), json!([3, 1])),
        ("assigneeAgentId=null".to_owned(), json!([2])),
        (format!("parentId={}", id(&top)), json!([2])),
        (format!("descendantOf={}", id(&top)), json!([3, 2])),
        ("q=%25".to_owned(), json!([1])),
        ("q=_needle".to_owned(), json!([2])),
        ("q=acm-3".to_owned(), json!([3])),
        ("q=%27+OR+1%3D1+--".to_owned(), json!([])),
        ("limit=1&offset=1".to_owned(), json!([2])),
    ] {
        assert_eq!(
            column(&co.board.get(&co.at(&format!("issues?{query}"))), "issueNumber"),
            numbers,
            "{query}"
        );
    }
    assert_eq!(column(&co.board.get("/issues/ACM-3")["ancestors"], "identifier"), json!(["ACM-2", "ACM-1"]));
    assert_eq!(
        column(&co.acting_as(&agent).get("/agents/me/inbox-lite"), "identifier"),
        json!(["ACM-3", "ACM-1"])
    );
}

fn comments_are_paged_in_either_order(co: TestServer) {
    let task = co.create(&co.board, json!({})).ok();
    let [_, middle, _] =
        ["1", "2", "3"].map(|body| co.board.act("issues", &task, "comments", json!({"body": body})).ok());
    let bodies = |query: &str| column(&co.board.get(&format!("/issues/ACM-1/comments?{query}")), "body");
    assert_eq!(bodies("limit=2"), json!(["3", "2"]));
    assert_eq!(bodies(&format!("after={}", id(&middle))), json!(["1"]));
    assert_eq!(bodies(&format!("order=asc&after={}", id(&middle))), json!(["3"]));
}

fn the_chart_the_dashboard_and_the_activity_agree_with_what_happened(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    co.board.act("agents", &co.agent("Peer", Some(&ceo)), "pause", json!({})).ok();
    let (task, _) = (co.task(&worker), co.task(&manager));
    let run = co.expect_run(&worker, "issue_assigned");
    run.finish_task();
    co.expect_run(&manager, "issue_assigned");

    let reports = &co.board.get(&co.at("org"))[0]["reports"];
    assert_eq!(
        (column(reports, "status"), &reports[0]["reports"][0]["name"]),
        (json!(["running", "paused"]), &json!("Worker"))
    );
    let dashboard = co.board.get(&co.at("dashboard"));
    assert_eq!(dashboard["agents"], json!({"active": 2, "running": 1, "paused": 1, "error": 0}));
    assert_eq!(dashboard["tasks"], json!({"open": 1, "inProgress": 1, "blocked": 0, "done": 1}));
    assert_eq!(
        dashboard["runActivity"][13],
        json!({"date": "2030-01-10", "succeeded": 1, "failed": 0, "other": 1, "total": 2})
    );
    assert_eq!(co.board.get("/companies/stats")[&co.id], json!({"agentCount": 4, "issueCount": 2}));

    let change = &co.board.get(&format!("/issues/{}/activity", id(&task)))[0];
    assert_eq!([&change["actorId"], &change["runId"]], [&worker["id"], &run.record()["id"]]);
    assert_eq!(change["details"]["changes"]["status"], json!({"from": "in_progress", "to": "done"}));
}

fn the_event_stream_carries_changes_and_can_be_taken_up_again(co: TestServer) {
    let follow = |headers: &[(&str, &str)]| {
        let response = co.board.0.send("GET", &co.at("events"), headers, Vec::new()).unwrap();
        let mut lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        move |field: &str| lines.find_map(|line| line.strip_prefix(field).map(str::to_owned)).unwrap()
    };
    let mut next = follow(&[]);
    Company::found(&co.url).agent("Stranger", None);
    co.agent("One\n\ndata: forged", None);
    co.agent("Two", None);
    let (position, event) = (next("id: "), next("data: ").parse::<Value>().unwrap());
    assert_eq!([&event["action"], &event["details"]["name"]], ["agent.created", "One\n\ndata: forged"]);
    assert!(follow(&[("Last-Event-ID", &position)])("data: ").contains("Two"));
}

fn a_list_of_several_statuses_is_paged_newest_first(co: TestServer) {
    let project = co.board.post(&co.at("projects"), json!({"name": "P"})).ok();
    for (number, status) in (1..=9).zip(["backlog", "done", "todo"].iter().cycle()) {
        co.create(&co.board, json!({"status": status, "projectId": (number > 2).then(|| id(&project))})).ok();
    }
    let numbers = |query: &str| column(&co.board.get(&co.at(&format!("issues?{query}"))), "issueNumber");
    assert_eq!(numbers("status=todo,backlog"), json!([9, 7, 6, 4, 3, 1]));
    assert_eq!(numbers("status=todo,backlog&limit=3&offset=2"), json!([6, 4, 3]));
    assert_eq!(numbers(&format!("projectId={}&offset=4", id(&project))), json!([5, 4, 3]));
    assert_eq!(numbers(&format!("projectId={}&status=done", id(&project))), json!([8, 5]));
}

on_both_engines!(
    a_list_of_several_statuses_is_paged_newest_first,
    tasks_are_filtered_searched_and_paged,
    comments_are_paged_in_either_order,
    the_chart_the_dashboard_and_the_activity_agree_with_what_happened,
    the_event_stream_carries_changes_and_can_be_taken_up_again,
);
