use paperclip_core::control::RoutineStatus;
use paperclip_core::control::routines::RoutineFields;
use paperclip_store::Page;
use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::prelude::*;
use crate::prompts::briefing;
use crate::thrift::offered;

/// The status and the body, for one bare request: the server keeps no session, so it needs no greeting.
fn post(co: &TestServer, token: &str, body: &str) -> (u16, Value) {
    let request = paperclip_client::http_agent(seconds(60)).post(format!("{}/mcp", co.url));
    let request =
        request.header("authorization", format!("Bearer {token}")).header("host", "paperclip.example");
    let mut response = request
        .header("accept", "application/json, text/event-stream")
        .content_type("application/json")
        .send(body)
        .unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap().parse().unwrap_or_default())
}

fn try_call(co: &TestServer, token: &str, name: &str, arguments: Value) -> Result<String, String> {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let (_, body) = post(co, token, &request.to_string());
    let text = body["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{body}")).to_owned();
    if body["result"]["isError"] == true { Err(text) } else { Ok(text) }
}

#[track_caller]
pub fn call(co: &TestServer, token: &str, name: &str, arguments: Value) -> String {
    try_call(co, token, name, arguments).unwrap()
}

#[track_caller]
pub fn refusal(co: &TestServer, token: &str, name: &str, arguments: Value) -> String {
    try_call(co, token, name, arguments).unwrap_err()
}

fn a_stock_client_lists_and_calls_the_tools(co: TestServer) {
    let [ceo, ..] = co.line();
    let key = co.board.act("agents", &ceo, "keys", json!({})).ok();
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    let visit = |token: &str| {
        co.runtime.block_on(async {
            let config =
                StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", co.url)).auth_header(token);
            let client = ().serve(StreamableHttpClientTransport::from_config(config)).await.unwrap();
            let org = client.call_tool(CallToolRequestParams::new("get_org")).await.unwrap();
            assert_says(&json!(org)["content"][0]["text"], "\n    - \"Worker\" (role \"general\", idle)");
            json!(client.list_all_tools().await.unwrap())
        })
    };
    let tools = json!({"agent": visit(key["token"].as_str().unwrap()), "board": visit(BOARD_TOKEN)});
    insta::allow_duplicates!(insta::assert_snapshot!("tools", format!("{tools:#}")));
}

fn only_a_live_token_gets_in(co: TestServer) {
    let ceo = co.agent("CEO", None);
    co.task(&ceo);
    let run = co.next_run().unwrap();
    let list = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#;
    assert_eq!([&run.token, "pcp_wrong"].map(|token| post(&co, token, list).0), [200, 401]);
    assert!((400..500).contains(&post(&co, &run.token, "{").0));
    assert!(
        refusal(&co, &run.token, "set_budget", json!({"monthly_cents": 0}))
            .starts_with("Refused (no_such_tool)")
    );
    run.succeed();
    assert_eq!(post(&co, &run.token, list).0, 401);
}

fn work_goes_down_by_name_and_a_refusal_comes_back_whole(co: TestServer) {
    let [ceo, manager, _] = co.line();
    co.task(&ceo);
    let run = co.expect_run(&ceo, "issue_assigned");
    let made = call(
        &co,
        &run.token,
        "delegate_task",
        json!({"assignee": "manager", "title": "Plan", "parent": null, "goal": ""}),
    );
    assert_eq!(made, r#"Created ACM-2 "Plan" (todo, medium priority, assigned to "Manager")."#);
    call(
        &co,
        &run.token,
        "delegate_task",
        json!({"assignee": "me", "title": "Check", "blocked_by": ["acm-2"], "priority": "high"}),
    );
    assert_eq!(co.board.get("/issues/ACM-3")["blockedBy"][0]["identifier"], "ACM-2");
    assert_eq!(co.board.get("/issues/ACM-2")["ancestors"][0]["identifier"], "ACM-1");
    run.succeed();

    let run = co.expect_run(&manager, "issue_assigned");
    let by_rest =
        co.assign(&run.api, &ceo, Some(&co.board.get("/issues/ACM-2"))).refused(409, "delegation_cycle");
    let by_tool = refusal(&co, &run.token, "delegate_task", json!({"assignee": "CEO", "title": "Back"}));
    assert_eq!(by_tool, format!("Refused (delegation_cycle): {}", by_rest["error"].as_str().unwrap()));
    for (arguments, words) in [
        (
            json!({"assignee": "Nobody", "title": "T"}),
            "No agent is called \"Nobody\". Use a name from `get_org`.",
        ),
        (json!({"assignee": "Worker", "title": "T", "parent": "ACM-99"}), "There is no task \"ACM-99\""),
        (json!({"assignee": "Worker"}), "missing field `title`"),
        (json!({"assignee": "Worker", "title": ""}), "An empty text counts as missing."),
        (json!({"assignee": "Worker", "title": "T", "due": 1}), "unknown field `due`"),
    ] {
        assert_says(&json!(refusal(&co, &run.token, "delegate_task", arguments)), words);
    }
    assert_says(&json!(refusal(&co, &run.token, "wait", json!({"minutes": 2000}))), "that is `minutes`.");
    let relative = json!({"name": "Site", "folder": "site"});
    assert_says(&json!(refusal(&co, BOARD_TOKEN, "create_project", relative)), "that is `folder`.");
    assert_eq!(call(&co, &run.token, "finish_task", json!({"result": "Planned."})), "ACM-2 is done.");
    assert!(
        call(&co, BOARD_TOKEN, "get_task", json!({"task": "ACM-1"}))
            .contains("<data from=\"Manager\">\nPlanned.\n</data>")
    );
}

fn a_manager_reads_reassigns_waits_and_answers(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    let (own, other) = (co.task(&manager), co.task(&worker));
    let run = co.expect_run(&manager, "issue_assigned");
    let tool = |name, arguments| call(&co, &run.token, name, arguments);
    assert_eq!(
        tool("list_tasks", json!({"assignee": "Worker"})),
        r#"ACM-2 "Task" (todo, medium priority, assigned to "Worker")"#
    );
    assert_eq!(tool("get_org", json!({"under": "me"})).lines().count(), 2);
    tool("wait", json!({"minutes": 30, "for_tasks": ["ACM-2"]}));
    assert_eq!(
        column(&co.board.get(&format!("/issues/{}/why", id(&own)))["waitingOn"], "type"),
        json!(["time", "blocker"])
    );
    assert!(
        refusal(&co, &run.token, "update_task", json!({"task": "ACM-2", "status": "done"}))
            .contains("expected one of")
    );
    tool("comment", json!({"task": "ACM-2", "body": "Any news?"}));
    run.succeed();

    let run = co.expect_run(&worker, "issue_assigned");
    assert!(
        call(&co, &run.token, "escalate", json!({"reason": "No access."})).contains("is with \"Manager\"")
    );
    run.succeed();
    let run = co.expect_run(&manager, "approval_requested");
    assert!(call(&co, &run.token, "get_approvals", json!({})).contains("reason: No access."));
    assert!(
        call(&co, &run.token, "decide_approval", json!({"decision": "pass_up"}))
            .ends_with("is now with \"CEO\".")
    );
    run.succeed();
    let run = co.expect_run(&ceo, "approval_requested");
    call(&co, &run.token, "decide_approval", json!({"decision": "approve", "note": "Here it is."}));
    call(&co, &run.token, "update_task", json!({"task": "ACM-2", "assignee": "me"}));
    assert_eq!(co.board.reload("issues", &other)["assigneeAgentId"], ceo["id"]);
}

fn a_request_that_was_sent_back_is_revised_not_repeated(co: TestServer) {
    let config = json!({"baseUrl": co.url, "model": "large", "approver_type": "human"});
    let ceo = co.agent_with("CEO", None, json!({"adapterType": "llm", "adapterConfig": config}));
    co.task(&ceo);
    let mut run = co.expect_run(&ceo, "issue_assigned");
    for (tool, arguments) in [
        ("request_hire", json!({"name": "Writer", "role": "writer", "model": "small"})),
        ("request_approval", json!({"action": "spend", "summary": "A domain", "amount_cents": 900})),
    ] {
        call(&co, &run.token, tool, arguments.clone());
        run.succeed();
        let request = co.pending().remove(0);
        call(
            &co,
            BOARD_TOKEN,
            "decide_approval",
            json!({"approval": id(&request), "decision": "request_revision"}),
        );
        run = co.expect_run(&ceo, "approval_revision_requested");
        call(&co, &run.token, tool, arguments);
        let stale = json!({"approval": id(&request), "decision": "approve", "revision": 1});
        assert!(refusal(&co, BOARD_TOKEN, "decide_approval", stale).contains("revision"));
        assert_eq!(co.board.reload("approvals", &request)["revision"], 2);
    }
    assert_eq!(co.pending().len(), 2);
    assert_eq!(
        co.board.list(&co.at("agents"))[1]["adapterConfig"],
        json!({"baseUrl": co.url, "model": "small"})
    );
}

fn a_person_runs_the_company_from_their_assistant(co: TestServer) {
    let token = co.board.post("/board-tokens", json!({"name": "Chair"})).ok();
    let token = token["token"].as_str().unwrap();
    let tool = |name, arguments| call(&co, token, name, arguments);
    tool("create_agent", json!({"name": "CEO", "role": "ceo", "adapter": "llm"}));
    tool("set_goal", json!({"title": "Grow"}));
    tool("create_project", json!({"name": "Site", "goal": "grow", "folder": "/srv/site"}));
    assert_eq!(
        tool("set_budget", json!({"monthly_cents": 500})),
        "\"Acme\" has spent 0 cents this month, and has a cap of 500."
    );
    let run = co.next_run().unwrap();
    call(&co, &run.token, "propose_strategy", json!({"summary": "Write.", "workstreams": ["Posts"]}));
    run.succeed();

    let request = co.pending().remove(0);
    assert!(
        tool("get_status", json!({}))
            .contains(&format!("strategy_awaiting_approval (request {})", id(&request)))
    );
    tool("decide_approval", json!({"approval": id(&request), "decision": "approve"}));
    assert_eq!(co.board.reload("approvals", &request)["decidedByUserId"], "Chair");
    assert_eq!(tool("manage_agent", json!({"agent": "CEO", "action": "pause"})), "\"CEO\" is paused.");

    tool("create_company", json!({"name": "Other"}));
    assert!(
        refusal(&co, token, "get_org", json!({})).contains("`company` must be one of these, by its name")
    );
    assert_eq!(tool("get_org", json!({"company": "other"})), "There are no agents yet.");
}

fn a_question_climbs_until_somebody_answers(co: TestServer) {
    let [ceo, manager, worker] = co.line();
    co.task(&worker);
    let run = co.expect_run(&worker, "issue_assigned");
    let unsure = json!({"question": "Which market?", "default_answer": "France"});
    assert_says(&json!(refusal(&co, &run.token, "ask", unsure)), "that is `minutes`.");
    let question = json!({"question": "Which market?", "choices": ["France", "Spain"]});
    assert_says(&json!(call(&co, &run.token, "ask", question)), "is with \"Manager\". Stop now");
    run.succeed();

    for reviewer in [&manager, &ceo] {
        let run = co.expect_run(reviewer, "approval_requested");
        assert_eq!(offered(&co, &run), ["answer_question", "use_tool"]);
        let reminder = co.store.read(co.store.caller(&run.token), paperclip_tools::reminder);
        assert_eq!(co.runtime.block_on(reminder).unwrap().unwrap().tools, ["answer_question"]);
        let told = briefing(&co, &run);
        assert!(told.contains("Which market?\n- France\n- Spain") && told.contains("ACM-1"), "{told}");
        assert!(!told.to_lowercase().contains("approv"), "{told}");
        call(&co, &run.token, "answer_question", json!({"action": "pass_up"}));
        run.succeed();
    }
    let asked = id(&co.pending()[0]).to_owned();
    assert_says(
        &json!(call(&co, BOARD_TOKEN, "get_status", json!({}))),
        &format!("The question {asked}, from \"Worker\", is with the board."),
    );
    assert_says(
        &json!(refusal(&co, BOARD_TOKEN, "answer_question", json!({"question": asked}))),
        "invalid_answer",
    );
    let answer = json!({"question": asked, "answer": "Spain"});
    assert!(call(&co, BOARD_TOKEN, "answer_question", answer.clone()).ends_with("is closed: answered."));
    assert_says(&json!(refusal(&co, BOARD_TOKEN, "answer_question", answer)), "question_closed");

    let run = co.next_run().unwrap();
    let told = briefing(&co, &run);
    assert_eq!(
        told.matches("Answered by the board:\n<data from=the board>\nSpain\n</data>").count(),
        1,
        "{told}"
    );
    assert!(told.contains("Your question is closed") && !told.to_lowercase().contains("approv"), "{told}");

    call(&co, &run.token, "request_approval", json!({"action": "spend", "summary": "A domain"}));
    let mistaken = json!({"question": id(&co.pending()[0]), "answer": "No"});
    assert_says(&json!(refusal(&co, BOARD_TOKEN, "answer_question", mistaken)), "is no question");
}

fn a_proposed_routine_is_revised_and_then_starts(co: TestServer) {
    let ceo = co.agent("CEO", None);
    co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let run = co.expect_run(&ceo, "goal_set");
    let plan = |cron: &str| json!({"title": "Sum up", "assignee": "me", "cron": cron});
    assert_says(&json!(refusal(&co, &run.token, "propose_routine", plan("Mondays"))), "invalid_schedule");
    call(&co, &run.token, "propose_routine", plan("0 9 * * *"));
    let request = co.pending().remove(0);
    call(&co, &run.token, "propose_strategy", json!({"summary": "Write."}));
    run.succeed();

    co.board.act("approvals", &request, "request-revision", json!({"decisionNote": "Weekly."})).ok();
    let run = co.expect_run(&ceo, "approval_revision_requested");
    assert_eq!(offered(&co, &run), ["propose_routine", "use_tool"]);
    assert_says(&json!(briefing(&co, &run)), "assignee: \"CEO\"");
    call(&co, &run.token, "propose_routine", plan("0 9 * * 1"));
    assert_eq!(co.board.reload("approvals", &request)["revision"], 2);
    assert_eq!(call(&co, BOARD_TOKEN, "list_routines", json!({})), "There are no routines.");
    co.board.act("approvals", &request, "approve", json!({})).ok();
    assert_eq!(co.board.list(&co.at("routines"))[0]["triggers"][0]["cronExpression"], "0 9 * * 1");
}

fn the_board_keeps_routines_from_its_assistant(co: TestServer) {
    co.agent("CEO", None);
    let tool = |name, arguments| json!(call(&co, BOARD_TOKEN, name, arguments));
    let routine =
        |zone: &str| json!({"title": "Sum up", "assignee": "ceo", "cron": "0 9 * * 1", "timezone": zone});
    assert_says(
        &json!(refusal(&co, BOARD_TOKEN, "create_routine", routine("Mars/Olympus"))),
        "is no time zone",
    );
    assert_eq!(tool("list_routines", json!({})), "There are no routines.");
    assert_says(&tool("create_routine", routine("Europe/Paris")), ", next ");

    let manage = |action: &str| tool("manage_routine", json!({"routine": "sum up", "action": action}));
    assert_says(&manage("run"), "Created ACM-1 \"Sum up\"");
    assert_says(&manage("run"), "No task was made, since an earlier one is open: ACM-1");
    assert_says(&manage("pause"), "(paused, assigned to \"CEO\")");
    assert_says(&manage("resume"), ", next ");
    assert_says(&tool("get_status", json!({})), "## Routines\n\n- \"Sum up\" (active, assigned to \"CEO\")");
    assert_says(&tool("get_task", json!({"task": "ACM-1"})), "created by the routine \"Sum up\"");
}

fn a_routine_is_listed_however_many_came_before_it(co: TestServer) {
    let company = co.id.parse().unwrap();
    let old = RoutineFields {
        title: Some("Old".to_owned()),
        status: Some(RoutineStatus::Archived),
        ..RoutineFields::default()
    };
    let filling = co.store.write(co.store.caller(BOARD_TOKEN), move |writer| {
        (0..Page::MAX).try_for_each(|_| writer.create_routine(company, old.clone()).map(drop))
    });
    co.runtime.block_on(filling).unwrap();
    co.board.post(&co.at("routines"), json!({"title": "New"})).ok();
    let listed = call(&co, BOARD_TOKEN, "list_routines", json!({}));
    assert!(listed.contains("\"New\"") && !listed.contains("Old"), "{listed}");
}

on_both_engines!(
    a_routine_is_listed_however_many_came_before_it,
    a_question_climbs_until_somebody_answers,
    a_proposed_routine_is_revised_and_then_starts,
    the_board_keeps_routines_from_its_assistant,
    a_stock_client_lists_and_calls_the_tools,
    only_a_live_token_gets_in,
    work_goes_down_by_name_and_a_refusal_comes_back_whole,
    a_manager_reads_reassigns_waits_and_answers,
    a_request_that_was_sent_back_is_revised_not_repeated,
    a_person_runs_the_company_from_their_assistant,
);
