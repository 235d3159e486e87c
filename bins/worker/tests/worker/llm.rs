use crate::prelude::*;

fn agent(co: &TestServer, model: &Model, mut config: Value) -> Value {
    config["baseUrl"] = json!(format!("{}/v1", model.url));
    agent_on(co, "Model", "llm", config)
}

fn finish() -> Answer {
    Answer::Call("finish_task", json!({"result": "Fine."}))
}

fn raw(status: u16, body: &str) -> Answer {
    Answer::Raw(status, None, body.to_owned())
}

fn every_protocol_calls_tools_and_reports_usage(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = start(worker_command(&co).env("OPENAI_API_KEY", "not-for-this-address"));
    for provider in ["anthropic", "openai", "openai_responses"] {
        let model = Model::answering(&co, [finish()]);
        let task = co.task(&agent(&co, &model, json!({"provider": provider, "model": "claude-sonnet-5-6"})));
        reaches(&co, "issues", &task, "done");
        let run = ended(&co, &co.board.list(&format!("/issues/{}/runs", id(&task)))[0]);
        let usage = json!({"costCents": 0.504, "unpricedTokens": 0, "inputTokens": 2000, "cachedInputTokens": 400, "outputTokens": 100});
        assert_eq!((&run["status"], &run["usageJson"]), (&json!("succeeded"), &usage), "{provider}");
        let last = model.turns().pop().unwrap();
        assert_eq!(
            (last.key.as_str(), last.results),
            ("none", vec![format!("{} is done.", task["identifier"].as_str().unwrap())])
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
    assert_eq!((co.status("issues", &task), &run["usageJson"]["outputTokens"]), ("done".into(), &json!(350)));
    let codes: Vec<_> = entries(&co, &run, "refusal").iter().map(|refusal| refusal["code"].clone()).collect();
    assert_eq!(codes, ["no_such_tool", "invalid_arguments", "invalid_field", "invalid_field"]);
}

fn a_passing_trouble_is_ridden_out_within_the_run(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let limited = Answer::Raw(429, Some("1"), String::new());
    let answers = [raw(500, "oops"), Answer::Hang, finish(), limited, raw(200, "<html>")];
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
        (
            raw(500, "key hunter22 broke us"),
            "adapter_failed",
            "queued",
            "500 Internal Server Error: key [redacted] broke us",
        ),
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

on_every_link!(
    every_protocol_calls_tools_and_reports_usage,
    secrets_can_name_a_gateway_and_its_key,
    bad_tool_calls_are_answered_and_paid_for,
    a_passing_trouble_is_ridden_out_within_the_run,
    a_lasting_trouble_ends_the_run_and_keeps_task_and_spend,
    turns_are_capped_and_the_task_is_continued,
    no_call_is_made_once_a_budget_is_spent,
    a_missing_key_is_named_and_new_settings_are_tried_at_once,
);
