//! No run, call or decision that is not needed.

use paperclip_protocol::Surroundings;

use crate::mcp::{call, refusal};
use crate::prelude::*;
use crate::prompts::prompt;

fn model(co: &TestServer, name: &str, manager: Option<&Value>) -> Value {
    co.agent_with(name, manager, json!({"adapterType": "llm"}))
}

pub fn offered(co: &TestServer, run: &TestRun) -> Vec<String> {
    let offers = co.runtime.block_on(co.store.read(co.store.caller(&run.token), paperclip_tools::offers));
    offers.unwrap().into_iter().map(|offer| offer.name).collect()
}

fn skipped(co: &TestServer) -> Vec<Value> {
    let runs = co.runs().into_iter().filter(|run| run["status"] == "skipped");
    runs.map(|run| run["contextSnapshot"]["wakeReason"].clone()).collect()
}

fn one_approval_takes_a_strategy_and_its_hires(co: TestServer) {
    let ceo = model(&co, "CEO", None);
    co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let run = co.expect_run(&ceo, "goal_set");
    assert_eq!(offered(&co, &run), ["propose_strategy", "ask", "propose_routine", "use_tool"]);
    let propose = |name: &str| json!({"summary": "Write.", "new_agents": [{"name": name, "role": "writer", "model": "small"}]});
    assert!(refusal(&co, &run.token, "propose_strategy", propose("CEO")).contains("name_taken"));
    call(&co, &run.token, "propose_strategy", propose("Writer"));
    run.succeed();

    let [request] = <[_; 1]>::try_from(co.pending()).unwrap();
    let shown = &request["payload"]["newAgents"][0];
    assert_eq!(
        (&shown["adapterType"], &shown["reportsTo"], co.board.list(&co.at("agents")).len()),
        (&json!("llm"), &ceo["id"], 1)
    );
    let namesake = co.agent("Writer", None);
    co.board.act("approvals", &request, "approve", json!({})).refused(409, "hire_outdated");
    co.board.delete(&format!("/agents/{}", id(&namesake))).ok();
    co.board.act("approvals", &request, "approve", json!({})).ok();
    let writer = co.board.list(&co.at("agents")).pop().unwrap();
    for field in ["name", "role", "reportsTo", "adapterType", "adapterConfig", "budgetMonthlyCents", "pool"] {
        assert_eq!(writer[field], shown[field], "{field}");
    }
    assert!(writer["status"] == "idle" && co.pending().is_empty());
    assert_eq!(
        offered(&co, &co.expect_run(&ceo, "approval_approved")),
        ["request_hire", "ask", "delegate_task", "use_tool"]
    );
    co.expect_no_run();
}

fn a_run_is_not_urged_on_while_news_waits_for_the_next(co: TestServer) {
    let ceo = model(&co, "CEO", None);
    co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let is_urged = |run: &TestRun| {
        let read = co.store.read(co.store.caller(&run.token), |reader| reader.undone());
        co.runtime.block_on(read).unwrap().is_some()
    };
    let run = co.expect_run(&ceo, "goal_set");
    assert!(is_urged(&run));
    call(&co, &run.token, "propose_strategy", json!({"summary": "Write."}));
    co.board.act("approvals", &co.pending()[0], "approve", json!({})).ok();
    assert!(!is_urged(&run));
    run.succeed();
    assert!(is_urged(&co.expect_run(&ceo, "approval_approved")));
}

fn no_model_is_called_to_be_told_something(co: TestServer) {
    let ceo = co.agent("CEO", None);
    let hire =
        co.acting_as(&ceo).post(&co.at("agent-hires"), json!({"name": "Writer", "adapterType": "llm"})).ok();
    co.board.act("approvals", &hire["approval"], "approve", json!({})).ok();
    assert_eq!(co.idle_through(), ["CEO"]);
    assert_eq!(skipped(&co), ["hired"]);

    co.board
        .post(&co.at("approval-policies"), json!({"trigger": "issue_resolved", "requiredApprover": "human"}))
        .ok();
    co.task(&hire["agent"]);
    co.expect_run(&hire["agent"], "issue_assigned").finish_task();
    co.board.act("approvals", &co.pending()[0], "approve", json!({})).ok();
    co.expect_no_run();
    assert!(skipped(&co).contains(&json!("approval_approved")));
}

fn a_task_that_is_still_blocked_waits_and_is_then_told_the_results(co: TestServer) {
    let writer = model(&co, "Writer", None);
    let blocker = co.create(&co.board, json!({"title": "Find a name"})).ok();
    let task = co.task(&writer);
    let run = co.expect_run(&writer, "issue_assigned");
    assert_eq!(offered(&co, &run), ["finish_task", "escalate", "request_approval", "ask", "use_tool"]);
    let child = co.create(&co.board, json!({"parentId": id(&task)})).ok();
    assert!(call(&co, &run.token, "use_tool", json!({"tool": "wait"})).contains("for_tasks"));
    call(
        &co,
        &run.token,
        "use_tool",
        json!({"tool": "wait", "input": json!({"for_tasks": [blocker["identifier"]]}).to_string()}),
    );
    run.succeed();
    co.board.finish(&child);
    co.expect_no_run();

    co.board.edit("issues", &blocker, json!({"status": "done", "result": "Call it Leaf."})).ok();
    let briefing = prompt(&co, &co.next_run().unwrap(), Surroundings::default()).briefing;
    assert!(
        briefing.contains("Call it Leaf.") && briefing.contains("issue_children_completed"),
        "{briefing}"
    );
}

fn a_plan_knows_what_earlier_goals_came_to(co: TestServer) {
    let earlier = co.board.post(&co.at("goals"), json!({"title": "Find a name"})).ok();
    co.create(&co.board, json!({"goalId": id(&earlier), "status": "done", "result": "Call it Leaf."})).ok();
    co.board.edit("goals", &earlier, json!({"status": "achieved"})).ok();
    let ceo = model(&co, "CEO", None);
    co.board.post(&co.at("goals"), json!({"title": "Print a sign"})).ok();
    let briefing = prompt(&co, &co.expect_run(&ceo, "goal_set"), Surroundings::default()).briefing;
    assert!(briefing.contains(r#"- "Find a name", ending with ACM-1: "Call it Leaf.""#), "{briefing}");
}

fn a_fallback_stands_in_until_the_quota_is_back(co: TestServer) {
    let with = |fallback| json!({"name": "Coder", "adapterType": "claude_local", "adapterConfig": {"fallback": fallback}});
    for wrong in [
        json!({"sandbox": "off"}),
        json!({"adapterType": "llm", "effort": "high"}),
        json!({"adapterType": "none"}),
    ] {
        assert_says(&co.board.post(&co.at("agents"), with(wrong)).body["error"], "`adapterConfig.fallback`");
    }
    let agent = co.board.post(&co.at("agents"), with(json!({"adapterType": "codex_local"}))).ok();
    co.task(&agent);
    co.next_run().unwrap().end(Ending::rate_limited(Some(seconds(600))));
    assert_says(&co.finding("on_fallback")["message"], "Coder's provider is out of quota");
    let second = co.next_run().unwrap();
    assert_eq!(co.board.reload("heartbeat-runs", &second.record())["isOnFallback"], true);
    second.end(Ending::rate_limited(Some(seconds(7200))));
    co.expect_no_run();

    co.advance(seconds(601));
    let third = co.next_run().unwrap();
    assert_eq!((third.launch.run.is_on_fallback, co.findings("on_fallback").len()), (false, 0));
    third.end(Ending::OutOfCredit("Add some.".into()));
    co.next_run().unwrap().end(Ending::OutOfCredit("Add some.".into()));
    assert_eq!(co.status("agents", &agent), "error");
}

on_both_engines!(
    one_approval_takes_a_strategy_and_its_hires,
    a_run_is_not_urged_on_while_news_waits_for_the_next,
    no_model_is_called_to_be_told_something,
    a_task_that_is_still_blocked_waits_and_is_then_told_the_results,
    a_plan_knows_what_earlier_goals_came_to,
    a_fallback_stands_in_until_the_quota_is_back,
);
