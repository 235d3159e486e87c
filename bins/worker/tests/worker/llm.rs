use crate::prelude::*;

pub fn agent(co: &TestServer, model: &Model, mut config: Value) -> Value {
    config["baseUrl"] = json!(format!("{}/v1", model.url));
    agent_on(co, "Model", "llm", config)
}

pub fn finish() -> Answer {
    Answer::Call("finish_task", json!({"result": "Fine."}))
}

pub fn raw(status: u16, body: &str) -> Answer {
    Answer::Raw(status, None, body.to_owned())
}

fn every_protocol_calls_tools_and_reports_usage(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = start(worker_command(&co).env("OPENAI_API_KEY", "not-for-this-address"));
    for provider in ["anthropic", "openai", "openai_responses"] {
        let model = Model::answering(&co, [Answer::Call("comment", json!({"body": "On it."})), finish()]);
        let task = co.task(&agent(&co, &model, json!({"provider": provider, "model": "claude-sonnet-5-6"})));
        reaches(&co, "issues", &task, "done");
        let run = ended(&co, &co.board.list(&format!("/issues/{}/runs", id(&task)))[0]);
        let usage = json!({"costCents": 0.504, "unpricedTokens": 0, "inputTokens": 2000, "cachedInputTokens": 400, "outputTokens": 100});
        assert_eq!((&run["status"], &run["usageJson"]), (&json!("succeeded"), &usage), "{provider}");
        let last = model.turns().pop().unwrap();
        assert_eq!(
            (last.key.as_str(), last.results),
            ("none", vec![format!("Commented on {}.", task["identifier"].as_str().unwrap())])
        );
    }
}

fn secrets_can_name_a_gateway_and_its_key(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let model = Model::answering(&co, [finish()]);
    for (name, value) in
        [("OPENAI_BASE_URL", format!("{}/v1", model.url)), ("OPENAI_API_KEY", "a-dummy-key".into())]
    {
        co.board.post(&co.at("secrets"), json!({"name": name, "value": value})).ok();
    }
    let task = co.task(&agent_on(&co, "Model", "llm", json!({"model": MODEL})));
    // Were the secret passed over, the call would end at a closed port of this machine.
    let _worker = start(worker_command(&co).env("OPENAI_BASE_URL", "http://127.0.0.1:9/v1"));
    reaches(&co, "issues", &task, "done");
    assert_eq!(model.turns()[0].key, "a-dummy-key");
}

fn bad_tool_calls_are_answered_and_paid_for(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let mut cut_off = chat_completion(&finish(), "cut");
    cut_off["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = json!("{\"result\": \"Fi");
    let answers = [
        Answer::Call("rm_rf", json!({})),
        Answer::Call("finish_task", json!({"result": 7})),
        Answer::Call("finish_task", json!(["Fine."])),
        Answer::Call("finish_task", json!({"result": "a\0b"})),
        raw(200, &cut_off.to_string()),
        finish(),
    ];
    let task = co.task(&agent(&co, &Model::answering(&co, answers), json!({})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!((co.status("issues", &task), &run["usageJson"]["outputTokens"]), ("done".into(), &json!(300)));
    let codes: Vec<_> = entries(&co, &run, "refusal").iter().map(|refusal| refusal["code"].clone()).collect();
    assert_eq!(
        codes,
        ["no_such_tool", "invalid_arguments", "invalid_field", "invalid_field", "invalid_field"]
    );
}

fn a_passing_trouble_is_ridden_out_within_the_run(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let limited = Answer::Raw(429, Some("1"), String::new());
    let answers = [
        raw(500, "oops"),
        Answer::Hang,
        Answer::Call("get_org", json!({})),
        limited,
        raw(200, "<html>"),
        finish(),
    ];
    co.task(&agent(&co, &Model::answering(&co, answers), json!({"requestTimeoutSec": 2})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!((&run["status"], &run["usageJson"]["outputTokens"]), (&json!("succeeded"), &json!(100)));
}

fn a_lasting_trouble_ends_the_run_and_keeps_task_and_spend(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 600_000}));
    let _worker = worker(&co, &[]);
    for (answer, code, state, words) in [
        (Answer::Raw(429, Some("3600"), String::new()), "rate_limited", "queued", "queued again"),
        (raw(500, "key hunter22 broke us"), "adapter_failed", "queued", "500: key [redacted] broke us"),
        (raw(200, r#"{"error": {"message": "no such model"}}"#), "adapter_failed", "queued", "no such model"),
        (raw(200, "{}"), "adapter_failed", "queued", "could not be read"),
        (raw(401, "wrong key hunter22"), "missing_credential", "stalled", "refuses the key"),
        (
            raw(429, r#"{"error": {"code": "insufficient_quota"}}"#),
            "missing_credential",
            "stalled",
            "want of credit",
        ),
    ] {
        let model = Model::start(&co, move |turn| {
            if turn.results.is_empty() { Answer::Call("get_org", json!({})) } else { answer.clone() }
        });
        let task = co.task(&agent(&co, &model, json!({"apiKey": "hunter22"})));
        let run =
            ended(&co, &until("it starts", || co.board.list(&format!("/issues/{}/runs", id(&task))).pop()));
        assert_eq!(
            (&run["errorCode"], &run["usageJson"]["outputTokens"]),
            (&json!(code), &json!(50)),
            "{words}"
        );
        assert_says(&run["error"], words);
        assert_eq!(co.board.get(&format!("/issues/{}/why", id(&task)))["state"], state);
    }
}

fn turns_are_capped_and_the_task_is_continued(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let look = || Answer::Call("get_org", json!({}));
    let task = co.task(&agent(
        &co,
        &Model::answering(&co, [look(), look(), finish()]),
        json!({"maxTurnsPerRun": 2}),
    ));
    let _worker = worker(&co, &[]);
    let [first, second] = first_runs(&co);
    assert_eq!((&first["status"], &first["errorCode"]), (&json!("succeeded"), &json!("turn_limit")));
    assert_eq!(second["contextSnapshot"]["wakeReason"], "issue_continuation");
    assert_eq!(co.status("issues", &task), "done");
}

fn no_call_is_made_once_a_budget_is_spent(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"budgetMonthlyCents": 3}));
    co.board.post(&co.at("prices"), json!({"model": MODEL, "inputCents": 0, "outputCents": 20_000})).ok();
    let model = Model::start(&co, |_| Answer::Call("get_org", json!({})));
    co.task(&agent(&co, &model, json!({})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!(
        (&run["status"], &run["usageJson"]["costCents"], model.turns().len()),
        (&json!("cancelled"), &json!(3), 3)
    );
}

fn a_missing_key_is_named_and_new_settings_are_tried_at_once(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let agent = agent_on(&co, "Model", "llm", json!({}));
    let task = co.task(&agent);
    reaches(&co, "agents", &agent, "error");
    assert_says(&co.finding("missing_credential")["message"], "ANTHROPIC_API_KEY or OPENAI_API_KEY");

    let model = Model::answering(&co, [finish()]);
    co.board.edit("agents", &agent, json!({"adapterConfig": {"baseUrl": model.url}})).ok();
    reaches(&co, "issues", &task, "done");
}

fn a_model_that_stops_too_soon_is_told_so_and_made_to_call(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let cannot_require = raw(400, r#"{"error": {"message": "tool_choice is not supported"}}"#);
    let model = Model::answering(
        &co,
        [Answer::Say("Here it is."), Answer::Say("As I said."), cannot_require, finish()],
    );
    let task = co.task(&agent(&co, &model, json!({})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!(co.status("issues", &task), "done");
    assert!(co.output(&run).contains("It is told: Nobody reads a reply"));
    let asked =
        |turn: &Turn| (turn.body["tool_choice"] == "required", turn.body["tools"].as_array().unwrap().len());
    assert_eq!(
        Vec::from_iter(model.turns().iter().map(asked)),
        [(false, 10), (true, 10), (true, 2), (false, 2)]
    );
}

fn a_model_that_goes_round_in_a_circle_is_told_so(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let read = |path| Answer::Call("read_file", json!({"path": path}));
    let model = Model::answering(&co, ["a", "b", "a", "c", "a", "c"].map(read).into_iter().chain([finish()]));
    let task = co.task(&agent(&co, &model, json!({})));
    let _worker = worker(&co, &[]);
    let [run] = first_runs(&co);
    assert_eq!(co.status("issues", &task), "done");
    assert!(co.output(&run).contains("There is no file a."));
    assert_eq!(
        Vec::from_iter(model.turns().iter().map(|turn| turn.body["tool_choice"] == "required")),
        [false, false, false, false, false, false, true]
    );
}

fn a_tasks_conversation_is_kept_and_cut_to_the_context(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let long = |letter| Answer::Shell(format!("yes {letter} | head -n 7000"));
    let model = Model::answering(
        &co,
        [Answer::Shell("echo $((6 * 7))th".into()), finish(), long('a'), long('b'), finish()],
    );
    let task = co.task(&agent(&co, &model, json!({"contextTokens": 12_000})));
    let _worker = worker(&co, &[]);
    first_runs::<1>(&co);
    co.board.edit("issues", &task, json!({"status": "todo", "reopen": true})).ok();
    first_runs::<2>(&co);
    let sent = Vec::from_iter(model.turns().iter().map(|turn| turn.body["messages"].to_string()));
    assert!(sent[2].contains("42th") && sent[2].starts_with(sent[1].trim_end_matches(']')), "{}", sent[2]);
    assert!(
        !sent[4].contains("42th")
            && sent[4].contains("left out to save room")
            && sent[4].contains(r"b\nb\nb")
    );
    assert!(sent.iter().all(|messages| messages.len() < 3 * 12_000));
}

fn a_fallback_takes_over_and_the_transcript_says_so(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (first, second) = (Model::answering(&co, [raw(402, "{}")]), Model::answering(&co, [finish()]));
    let task = co.task(&agent(
        &co,
        &first,
        json!({"apiKey": "first-key", "fallback": {"baseUrl": second.url, "model": "spare"}}),
    ));
    let _worker = worker(&co, &[]);
    let [_, run] = first_runs(&co);
    assert!(co.output(&run).starts_with(
        "Its provider is out of quota, so this run is on its fallback, `llm` with the model \"spare\"."
    ));
    assert_eq!((co.status("issues", &task), second.turns()[0].key.as_str()), ("done".into(), "none"));
}

/// Release 9d79571 sent 400,607 bytes for it.
fn the_story_of_economy_wastes_nothing(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let bill = economy::tell(&co);
    assert!(bill.runs <= 10 && bill.calls <= 11 && bill.request_bytes < 50_000, "{bill:?}");
    assert_eq!((bill.idle_runs, bill.decisions), (0, 2));
}

on_every_link!(
    a_model_that_stops_too_soon_is_told_so_and_made_to_call,
    a_model_that_goes_round_in_a_circle_is_told_so,
    a_tasks_conversation_is_kept_and_cut_to_the_context,
    a_fallback_takes_over_and_the_transcript_says_so,
    the_story_of_economy_wastes_nothing,
    every_protocol_calls_tools_and_reports_usage,
    secrets_can_name_a_gateway_and_its_key,
    bad_tool_calls_are_answered_and_paid_for,
    a_passing_trouble_is_ridden_out_within_the_run,
    a_lasting_trouble_ends_the_run_and_keeps_task_and_spend,
    turns_are_capped_and_the_task_is_continued,
    no_call_is_made_once_a_budget_is_spent,
    a_missing_key_is_named_and_new_settings_are_tried_at_once,
);
