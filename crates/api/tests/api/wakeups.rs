use paperclip_protocol::Lease;

use crate::prelude::*;

fn higher_priority_runs_first_and_then_older(co: TestServer) {
    let agent = co.agent("CEO", None);
    let new =
        |priority| co.create(&co.board, json!({"assigneeAgentId": id(&agent), "priority": priority})).ok();
    let first = new("low");
    let run = co.expect_run(&agent, "issue_assigned");
    assert!(run.is_about(&first));
    let [low, older, newer, raised] = ["low", "medium", "medium", "low"].map(new);
    co.expect_no_run();
    let high = new("high");
    co.board.edit("issues", &raised, json!({"priority": "critical"})).ok();
    run.finish_task();
    for task in [raised, high, older, newer, low] {
        let run = co.expect_run(&agent, "issue_assigned");
        assert!(run.is_about(&task), "{}", task["identifier"]);
        run.finish_task();
    }
}

fn work_that_was_cut_short_goes_ahead_of_the_backlog_at_its_priority(co: TestServer) {
    let lease = Lease { pools: vec!["default".into(), "other".into()], ..co.lease.clone() };
    let agent = co.agent("CEO", None);
    let [near, far] = ["default", "other"].map(|pool| co.agent_with(pool, None, json!({"pool": pool})));
    let endings = [
        (Ending::LeaseLapsed, 0),
        (Ending::Interrupted, 0),
        (Ending::Exited(1), 2),
        (Ending::rate_limited(None), 60),
    ];
    for (ending, wait) in endings {
        let begun = co.task(&agent);
        let run = co.expect_run(&agent, "issue_assigned");
        let backlog = [&agent, &near, &far].map(|agent| co.task(agent));
        let high = co.create(&co.board, json!({"assigneeAgentId": id(&near), "priority": "high"})).ok();
        run.end(ending.clone());
        co.advance(seconds(wait));
        for task in [high, begun].iter().chain(&backlog) {
            let run = co.claim(&lease).unwrap();
            assert!(run.is_about(task), "{} after {ending:?}", task["identifier"]);
            run.finish_task();
        }
    }
}

fn a_task_that_has_used_its_attempts_goes_behind_the_backlog(co: TestServer) {
    let agent = co.agent("CEO", None);
    let [failing, next] = [(); 2].map(|()| co.task(&agent));
    for reason in ["issue_assigned", "run_retry", "run_retry"] {
        let run = co.expect_run(&agent, reason);
        assert!(run.is_about(&failing));
        run.end(Ending::LeaseLapsed);
    }
    co.expect_no_run();
    co.board.act("agents", &agent, "resume", json!({})).ok();
    assert!(co.expect_run(&agent, "issue_assigned").is_about(&next));
}

fn slots_are_kept_for_the_agent_and_the_company(co: TestServer) {
    co.set(json!({"maxConcurrentRuns": 3}));
    let two_slots = json!({"runtimeConfig": {"heartbeat": {"maxConcurrentRuns": 2}}});
    let [a, b] = ["A", "B"].map(|name| co.agent_with(name, None, two_slots.clone()));
    [&a, &a, &a, &a, &b, &b, &b].into_iter().for_each(|agent| drop(co.task(agent)));
    let mut live: Vec<_> = std::iter::from_fn(|| co.next_run()).collect();
    assert_eq!(live.iter().map(|run| run.launch.agent.name.as_str()).collect::<Vec<_>>(), ["A", "A", "B"]);
    for left in (0..7).rev() {
        live.remove(0).finish_task();
        live.extend(std::iter::from_fn(|| co.next_run()));
        assert!(live.len() <= 3 && live.len() >= left.min(2), "{} live with {left} left", live.len());
    }
}

fn a_task_has_one_live_run(co: TestServer) {
    let agent = co.agent_with("CEO", None, json!({"runtimeConfig": {"heartbeat": {"maxConcurrentRuns": 3}}}));
    let (task, other) = (co.task(&agent), co.create(&co.board, json!({})).ok());
    let run = co.expect_run(&agent, "issue_assigned");
    let claim = json!({"agentId": id(&agent), "expectedStatuses": ["todo", "backlog"]});
    run.api.act("issues", &other, "checkout", claim.clone()).ok();
    for task in [&task, &other] {
        co.board.act("issues", task, "comments", json!({"body": "Also this"})).ok();
    }
    co.board.act("agents", &agent, "wakeup", json!({})).ok();
    let second = co.expect_run(&agent, "on_demand");
    second.api.act("issues", &task, "checkout", claim).refused(409, "checkout_conflict");
    second
        .api
        .edit("issues", &other, json!({"status": "done"}))
        .refused(409, "issue_write_assignee_run_lock");
    co.expect_no_run();
    run.succeed();
    assert!(co.expect_run(&agent, "issue_commented").is_about(&task));
    assert!(co.expect_run(&agent, "issue_commented").is_about(&other));
}

fn comments_wake_the_assignee_and_the_mentioned_but_not_their_author(co: TestServer) {
    let [lead, lead_two, author] = ["Lead", "Lead Two", "Zoë"].map(|name| co.agent(name, None));
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&lead), "status": "backlog"})).ok();
    let as_author = co.acting_as(&author);
    let comment = as_author
        .act("issues", &task, "comments", json!({"body": "@zoë asks @lead two, at x@lead.example"}))
        .ok();
    let run = co.expect_run(&lead_two, "issue_comment_mentioned");
    assert_eq!(run.api.get(&format!("/issues/{}/heartbeat-context", id(&task)))["wakeComment"], comment);
    run.succeed();
    co.expect_no_run();

    co.board.edit("issues", &task, json!({"status": "todo"})).ok();
    let run = co.expect_run(&lead, "issue_assigned");
    run.api
        .edit("issues", &task, json!({"wakeAt": co.in_future(seconds(900)), "comment": "Later, @Lead"}))
        .ok();
    run.succeed();
    co.expect_no_run();
    as_author.act("issues", &task, "comments", json!({"body": "Hello?"})).ok();
    assert_eq!(
        column(&co.expect_run(&lead, "issue_commented").briefing()["newComments"], "body"),
        json!(["Later, @Lead", "Hello?"])
    );
}

fn a_parent_is_woken_once_when_its_last_child_closes(co: TestServer) {
    let [_, manager, worker] = co.line();
    let parent = co.task(&manager);
    let run = co.expect_run(&manager, "issue_assigned");
    let early = co.assign(&run.api, &worker, Some(&parent)).ok();
    let child = co.expect_run(&worker, "issue_assigned");
    child
        .api
        .edit("issues", &early, json!({"status": "done", "result": "Forty-two, all told", "comment": "Done"}))
        .ok();
    child.succeed();
    let late = co.create(&run.api, json!({"parentId": id(&parent)})).ok();
    run.api.edit("issues", &parent, json!({"status": "blocked"})).ok();
    run.succeed();
    co.expect_no_run();

    co.board.edit("issues", &late, json!({"status": "cancelled"})).ok();
    let briefing = co.expect_run(&manager, "issue_children_completed").briefing();
    assert_eq!(
        (&briefing["issue"]["status"], &briefing["causes"][0]["issueStatus"]),
        (&json!("in_progress"), &json!("cancelled"))
    );
    assert_eq!(column(&briefing["children"], "result"), json!(["Forty-two, all told", null]));
    assert_eq!(
        (&briefing["manager"]["name"], &briefing["reports"][0]["openIssues"]),
        (&json!("CEO"), &json!(0))
    );
}

fn an_assignment_waits_for_its_blockers(co: TestServer) {
    let agent = co.agent("CEO", None);
    let [first, second] = [(); 2].map(|()| co.create(&co.board, json!({})).ok());
    let task = co
        .create(
            &co.board,
            json!({"assigneeAgentId": id(&agent), "blockedByIssueIds": [id(&first), id(&second)]}),
        )
        .ok();
    co.board.finish(&first);
    co.expect_no_run();
    co.board.delete(&format!("/issues/{}", id(&second))).ok();
    let run = co.expect_run(&agent, "issue_assigned");

    let third = co.create(&co.board, json!({})).ok();
    run.api.edit("issues", &task, json!({"status": "blocked", "blockedByIssueIds": [id(&third)]})).ok();
    run.succeed();
    co.expect_no_run();
    co.board.finish(&third);
    co.expect_run(&agent, "issue_blockers_resolved");
}

fn a_pause_stops_runs_and_holds_work(co: TestServer) {
    let agent = co.agent("CEO", None);
    let agent_path = format!("/agents/{}", id(&agent));
    for (path, resumed) in [(&agent_path, "idle"), (&co.path, "active")] {
        let tasks = [co.task(&agent), co.task(&agent)];
        let run = co.expect_run(&agent, "issue_assigned");
        co.board.patch(path, json!({"status": "paused"})).ok();
        run.api.edit("issues", &tasks[0], json!({"status": "done"})).refused(401, "unauthenticated");
        run.end(Ending::Interrupted);
        co.expect_no_run();
        co.board.patch(path, json!({"status": resumed})).ok();
        (0..2).for_each(|_| co.expect_run(&agent, "issue_assigned").finish_task());
    }
}

fn a_delegator_is_told_once_that_its_work_has_stalled(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let parent = co.task(&ceo);
    let run = co.expect_run(&ceo, "issue_assigned");
    let child = co.assign(&run.api, &manager, Some(&parent)).ok();
    run.succeed();
    co.board.act("agents", &manager, "pause", json!({})).ok();

    let run = co.expect_run(&ceo, "issue_stalled");
    assert!(run.is_about(&parent) && run.briefing()["causes"][0]["issueId"] == child["id"]);
    run.succeed();
    co.board.edit("issues", &child, json!({"priority": "high"})).ok();
    co.expect_no_run();
    co.acting_as(&ceo).edit("issues", &child, json!({"assigneeAgentId": id(&worker)})).ok();
    co.expect_run(&worker, "issue_assigned");
}

fn a_timer_starts_a_run_only_when_it_is_worth_one(co: TestServer) {
    let agent = co.agent("CEO", None);
    let timer =
        |heartbeat| co.board.edit("agents", &agent, json!({"runtimeConfig": {"heartbeat": heartbeat}})).ok();
    timer(json!({"enabled": true, "intervalSec": 60, "wakeOnDemand": false}));
    co.advance(seconds(61));
    co.expect_no_run();

    co.task(&agent);
    assert_eq!(co.board.act("agents", &agent, "wakeup", json!({})).ok(), json!({"status": "skipped"}));
    co.expect_no_run();
    co.advance(seconds(61));
    co.expect_run(&agent, "issue_assigned").finish_task();

    timer(json!({"runWhenIdle": true}));
    co.advance(seconds(59));
    co.expect_no_run();
    co.advance(seconds(2));
    co.expect_run(&agent, "heartbeat_timer");
}

fn a_wake_up_follows_its_agent_to_another_pool(co: TestServer) {
    let agent = co.agent_with("CEO", None, json!({"pool": "gpu"}));
    let queued = co.board.act("agents", &agent, "heartbeat/invoke", json!({"reason": "Look"})).ok();
    co.expect_no_run();
    assert_eq!(co.status("heartbeat-runs", &queued), "queued");
    co.board.edit("agents", &agent, json!({"pool": "default"})).ok();
    let run = co.expect_run(&agent, "on_demand");
    assert_eq!((&run.record()["id"], &run.briefing()["causes"][0]["note"]), (&queued["id"], &json!("Look")));
}

on_both_engines!(
    higher_priority_runs_first_and_then_older,
    work_that_was_cut_short_goes_ahead_of_the_backlog_at_its_priority,
    a_task_that_has_used_its_attempts_goes_behind_the_backlog,
    slots_are_kept_for_the_agent_and_the_company,
    a_task_has_one_live_run,
    comments_wake_the_assignee_and_the_mentioned_but_not_their_author,
    a_parent_is_woken_once_when_its_last_child_closes,
    an_assignment_waits_for_its_blockers,
    a_pause_stops_runs_and_holds_work,
    a_delegator_is_told_once_that_its_work_has_stalled,
    a_timer_starts_a_run_only_when_it_is_worth_one,
    a_wake_up_follows_its_agent_to_another_pool,
);
