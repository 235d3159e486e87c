use crate::prelude::*;

const PAUSED: &str = "Cannot assign work to a paused agent. Assign an invokable agent, leave the issue unassigned, or escalate to a board operator instead.";
const WAYS_OUT: &str = "Complete the remaining work in your own issue, leave the child unassigned, or escalate to a board operator — do not delegate the work back to the agent that delegated it to you.";

fn only_the_board_may_assign_to_a_paused_agent(co: TestServer) {
    let [ceo, manager, _] = co.line();
    co.board.act("agents", &ceo, "pause", json!({})).ok();
    assert_eq!(
        co.assign(&co.acting_as(&manager), &ceo, None).refused(409, "assignee_paused")["error"],
        PAUSED
    );
    co.task(&ceo);
}

fn work_cannot_be_delegated_back_up_its_own_chain(co: TestServer) {
    let [a, b, c] = co.line();
    let [as_a, as_b, as_c] = [&a, &b, &c].map(|agent| co.acting_as(agent));
    let from_a = co.assign(&as_a, &b, Some(&co.task(&a))).ok();
    let from_b = co.assign(&as_b, &c, Some(&from_a)).ok();

    let refusal = co.assign(&as_c, &a, Some(&from_b)).refused(409, "delegation_cycle");
    assert_eq!(refusal["details"]["ancestorIssueId"], from_a["id"]);
    assert_says(&refusal["error"], "ACM-2");
    assert!(refusal["error"].as_str().unwrap().ends_with(WAYS_OUT));

    let unassigned = co.create(&as_c, json!({"parentId": id(&from_b)})).ok();
    as_c.edit("issues", &unassigned, json!({"assigneeAgentId": "ceo"})).refused(409, "delegation_cycle");
    let top_level = co.assign(&as_c, &a, None).ok();
    as_c.edit("issues", &top_level, json!({"parentId": id(&from_b)})).refused(409, "delegation_cycle");
    co.assign(&co.board, &a, Some(&from_b)).ok();
}

fn the_cycle_guard_spares_what_is_no_hand_off(co: TestServer) {
    let [a, b, _] = co.line();
    let (as_a, as_b) = (co.acting_as(&a), co.acting_as(&b));
    co.assign(&as_b, &a, Some(&co.task(&a))).ok();
    let own = co.assign(&as_a, &a, None).ok();
    co.assign(&as_a, &a, Some(&own)).ok();
    let handed = co.assign(&as_a, &b, Some(&own)).ok();
    as_b.edit("issues", &handed, json!({"assigneeAgentId": id(&a)})).ok();
    let closed = co.board.finish(&co.assign(&as_a, &b, None).ok());
    co.assign(&as_b, &a, Some(&closed)).ok();
}

fn rights_follow_the_org_and_the_creator(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let [as_ceo, as_peer, as_worker] =
        [&ceo, &co.agent("Peer", Some(&ceo)), &worker].map(|agent| co.acting_as(agent));
    let task = co.assign(&as_peer, &manager, None).ok();
    as_worker.edit("issues", &task, json!({"title": "Mine"})).refused(403, "forbidden");
    as_worker.act("issues", &task, "comments", json!({"body": "A thought"})).ok();
    as_peer.edit("issues", &task, json!({"status": "done"})).refused(403, "forbidden");
    co.acting_as(&manager).edit("issues", &task, json!({"status": "cancelled"})).refused(403, "forbidden");
    as_ceo.edit("issues", &task, json!({"status": "verified"})).refused(403, "forbidden");

    let child = co.assign(&as_ceo, &worker, Some(&task)).ok();
    as_ceo.edit("issues", &task, json!({"status": "done"})).refused(409, "open_children");
    co.board.patch(&format!("/agents/{}/permissions", id(&ceo)), json!({"canAssignTasks": false})).ok();
    co.assign(&as_ceo, &worker, None).refused(403, "forbidden");
    as_worker.finish(&child);
    as_ceo.finish(&task);
}

fn a_closed_task_comes_back_only_by_reopen(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.board.finish(&co.task(&agent));
    co.board.act("issues", &task, "comments", json!({"body": "Thanks, @CEO"})).ok();
    co.board.edit("issues", &task, json!({"status": "todo"})).refused(409, "issue_closed");
    co.expect_no_run();
    co.board.act("issues", &task, "comments", json!({"body": "One more thing", "reopen": true})).ok();
    assert!(co.board.reload("issues", &task)["completedAt"].is_null());
    assert_eq!(
        co.expect_run(&agent, "issue_assigned").briefing()["newComments"][1]["body"],
        "One more thing"
    );
}

fn checkout_has_one_winner(co: TestServer) {
    let [a, b, _] = co.line();
    let (as_a, as_b) = (co.acting_as(&a), co.acting_as(&b));
    let take = |api: &Api, agent, task: &Value| {
        api.act(
            "issues",
            task,
            "checkout",
            json!({"agentId": id(agent), "expectedStatuses": ["backlog", "todo"]}),
        )
    };
    for _ in 0..10 {
        let task = co.create(&co.board, json!({})).ok();
        let mut statuses = together(|| take(&as_a, &a, &task).status, || take(&as_b, &b, &task).status);
        statuses.sort();
        assert_eq!((statuses, co.status("issues", &task)), ([200, 409], "in_progress".into()));
    }
    let task = co.task(&a);
    take(&as_b, &a, &task).refused(403, "forbidden");
    take(&as_a, &a, &task).ok();
    take(&as_a, &a, &task).ok();
    assert!(as_a.act("issues", &task, "release", json!({})).ok()["assigneeAgentId"].is_null());
    let blocked = co.create(&co.board, json!({"blockedByIssueIds": [id(&task)]})).ok();
    take(&as_b, &b, &blocked).refused(422, "open_blockers");
}

fn waits_cannot_form_a_loop(co: TestServer) {
    let new = |fields| co.create(&co.board, fields);
    let epic = new(json!({})).ok();
    let step = new(json!({"parentId": id(&epic)})).ok();
    let launch = new(json!({"blockedByIssueIds": [id(&epic), id(&epic)]})).ok();

    let refusal = co
        .board
        .edit("issues", &step, json!({"blockedByIssueIds": [id(&launch)]}))
        .refused(422, "wait_cycle");
    assert_says(&refusal["error"], "ACM-2 → ACM-3 → ACM-1 → ACM-2");
    co.board.edit("issues", &epic, json!({"parentId": id(&step)})).refused(422, "wait_cycle");
    co.board.edit("issues", &launch, json!({"parentId": id(&step)})).refused(422, "wait_cycle");
    new(json!({"parentId": id(&step), "blockedByIssueIds": [id(&launch)]})).refused(422, "wait_cycle");
    co.board.edit("issues", &step, json!({"parentId": null, "blockedByIssueIds": [id(&launch)]})).ok();
}

fn cancelling_reaches_descendants_runs_and_requests(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let top = co.create(&co.board, json!({"assigneeAgentId": id(&ceo), "status": "backlog"})).ok();
    let middle = co.board.finish(&co.assign(&co.board, &manager, Some(&top)).ok());
    let leaf = co.assign(&co.board, &worker, Some(&middle)).ok();
    let run = co.expect_run(&worker, "issue_assigned");
    let request = run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();

    co.board.edit("issues", &top, json!({"status": "cancelled"})).ok();
    assert_eq!([&middle, &leaf].map(|task| co.status("issues", task)), ["done", "cancelled"]);
    assert_eq!(
        [co.status("approvals", &request), co.status("heartbeat-runs", &run.record())],
        ["cancelled"; 2]
    );
    run.end(Ending::Interrupted);
    co.expect_no_run();
}

fn depth_and_new_tasks_are_limited(co: TestServer) {
    let agent = co.agent("CEO", None);
    let top = co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    let deepest = (1..100).fold(top.clone(), |parent, _| {
        run.api.act("issues", &parent, "children", json!({"title": "Part"})).ok()
    });
    run.api.act("issues", &deepest, "children", json!({"title": "Part"})).refused(422, "limit_exceeded");
    let other = co.create(&co.board, json!({})).ok();
    co.board.edit("issues", &top, json!({"parentId": id(&other)})).refused(422, "limit_exceeded");
    co.create(&run.api, json!({})).ok();
    assert_says(&co.create(&run.api, json!({})).refused(422, "limit_exceeded")["error"], "100");
}

fn an_assignee_cannot_cancel_by_moving_its_task(co: TestServer) {
    let agent = co.agent("CEO", None);
    let (task, api) = (co.task(&agent), co.acting_as(&agent));
    api.edit("issues", &task, json!({"parentId": id(&co.create(&api, json!({})).ok())}))
        .refused(403, "forbidden");
}

on_both_engines!(
    an_assignee_cannot_cancel_by_moving_its_task,
    only_the_board_may_assign_to_a_paused_agent,
    work_cannot_be_delegated_back_up_its_own_chain,
    the_cycle_guard_spares_what_is_no_hand_off,
    rights_follow_the_org_and_the_creator,
    a_closed_task_comes_back_only_by_reopen,
    checkout_has_one_winner,
    waits_cannot_form_a_loop,
    cancelling_reaches_descendants_runs_and_requests,
    depth_and_new_tasks_are_limited,
);
