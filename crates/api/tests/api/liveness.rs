use crate::prelude::*;

fn an_idle_agent_is_stopped_and_a_human_hears(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let worker = co.agent("Worker", Some(&ceo));
    let task = co.task(&worker);
    assert_eq!(co.idle_through(), ["Worker", "Worker", "Worker", "CEO", "CEO", "CEO"]);
    let request = &co.pending()[0];
    assert_eq!(
        [&request["type"], &request["trigger"], &request["reviewerKind"]],
        ["escalation", "system", "human"]
    );
    assert_eq!(
        (column(&request["route"], "reason"), co.status("issues", &task)),
        (json!(["requester", "unanswered"]), "blocked".into())
    );

    co.board.act("approvals", request, "reject", json!({})).ok();
    assert_eq!(co.idle_through(), ["Worker"; 3]);
    assert_eq!(co.pending()[0]["reviewerKind"], "human");
}

fn agents_that_mention_each_other_run_out_of_allowance(co: TestServer) {
    let [a, _] = ["A", "B"].map(|name| co.agent(name, None));
    let task = co.task(&a);
    for run in std::iter::from_fn(|| co.next_run()).take(20) {
        run.api.act("issues", &task, "comments", json!({"body": "@A @B over to you"})).ok();
        run.succeed();
    }
    assert_eq!((co.runs().len(), &co.pending()[0]["type"]), (3, &json!("escalation")));
}

fn long_or_patient_work_is_not_a_loop(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    for round in 0..10 {
        let run = co.next_run().unwrap();
        if round % 2 == 0 {
            co.advance(seconds(601));
            run.succeed();
        } else {
            run.api
                .edit("issues", &task, json!({"wakeAt": co.in_future(seconds(25 * 3600))}))
                .refused(422, "limit_exceeded");
            run.api
                .edit("issues", &task, json!({"status": "blocked", "wakeAt": co.in_future(seconds(301))}))
                .ok();
            run.succeed();
            co.advance(seconds(300));
            co.expect_no_run();
            co.advance(seconds(2));
        }
    }
    assert_eq!(co.expect_run(&agent, "issue_continuation").briefing()["issue"]["status"], "in_progress");
    assert!(co.pending().is_empty());
}

fn short_naps_do_count(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    for run in std::iter::from_fn(|| co.next_run()).take(20) {
        run.api.edit("issues", &task, json!({"wakeAt": co.in_future(seconds(5))})).ok();
        run.succeed();
        co.advance(seconds(6));
    }
    assert_eq!((co.runs().len(), &co.pending()[0]["type"]), (3, &json!("escalation")));
}

fn blocking_on_work_that_just_finished_is_no_escalation(co: TestServer) {
    let [_, manager, worker] = co.line();
    let parent = co.task(&manager);
    let run = co.expect_run(&manager, "issue_assigned");
    co.assign(&run.api, &worker, Some(&parent)).ok();
    co.expect_run(&worker, "issue_assigned").finish_task();
    assert_eq!(run.api.edit("issues", &parent, json!({"status": "blocked"})).ok()["status"], "todo");
    run.succeed();
    co.expect_run(&manager, "issue_children_completed");
    assert!(co.pending().is_empty());
}

fn a_request_that_is_never_resubmitted_ends_and_its_task_is_escalated(co: TestServer) {
    let agent = co.agent("CEO", None);
    co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    let request = run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    run.succeed();
    co.board.act("approvals", &request, "request-revision", json!({})).ok();
    (0..3).for_each(|_| co.expect_run(&agent, "approval_revision_requested").succeed());
    co.expect_no_run();
    assert_eq!(
        (co.status("approvals", &request), column(&co.pending().into(), "type")),
        ("cancelled".into(), json!(["escalation"]))
    );
}

fn work_that_breeds_work_is_held_for_the_board(co: TestServer) {
    co.set(json!({"maxRunsUnattended": 5}));
    let agent = co.agent("CEO", None);
    co.task(&agent);
    for allowed in [5, 10] {
        for run in std::iter::from_fn(|| co.next_run()).take(50) {
            co.assign(&run.api, &agent, None).ok();
            run.finish_task();
        }
        assert_eq!((co.runs().len(), column(&co.pending().into(), "type")), (allowed, json!(["run_limit"])));
        co.board.act("approvals", &co.pending()[0], "approve", json!({})).ok();
    }
}

fn a_distant_wake_at_does_not_excuse_other_runs(co: TestServer) {
    let [a, _] = ["A", "B"].map(|name| co.agent(name, None));
    let task = co
        .create(&co.board, json!({"assigneeAgentId": id(&a), "wakeAt": co.in_future(seconds(80_000))}))
        .ok();
    for run in std::iter::from_fn(|| co.next_run()).take(20) {
        run.api.act("issues", &task, "comments", json!({"body": "@A @B over to you"})).ok();
        run.succeed();
    }
    assert_eq!(co.runs().len(), 3);
}

on_both_engines!(
    a_distant_wake_at_does_not_excuse_other_runs,
    an_idle_agent_is_stopped_and_a_human_hears,
    agents_that_mention_each_other_run_out_of_allowance,
    long_or_patient_work_is_not_a_loop,
    short_naps_do_count,
    blocking_on_work_that_just_finished_is_no_escalation,
    a_request_that_is_never_resubmitted_ends_and_its_task_is_escalated,
    work_that_breeds_work_is_held_for_the_board,
);
