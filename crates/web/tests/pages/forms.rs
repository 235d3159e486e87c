//! What forms do with what is typed, good and bad.

use paperclip_testkit::*;

use crate::board::{Board, page_of};

fn a_refused_founding_keeps_what_was_typed_and_leaves_no_company(co: Board) {
    let found = |command| {
        let fields = [
            ("name", "Hats & Co"),
            ("title", "Sell hats"),
            ("adapterType", "process"),
            ("adapterConfig.command", command),
        ];
        co.submit("/new", "found", &fields)
    };
    let refused = found("sh -c 'echo");
    assert!(
        refused
            .error_at("found", "adapterConfig.command")
            .contains("Command names no program, or has a quote")
    );
    refused.has(r#"value="Hats &#38; Co""#).has(r#"value="process" checked"#);
    assert!(found(" ").error_at("found", "adapterConfig.command").contains("Command is required"));
    assert_eq!(co.board.list("/companies").len(), 1);

    let home = found("sh -c 'echo hi'").accepted();
    let ceo = co.board.list(&format!("{home}/agents")).remove(0);
    assert_eq!(ceo["adapterConfig"], json!({"command": "sh", "args": ["-c", "echo hi"]}));
    co.expect_run(&ceo, "goal_set");
}

fn a_refusal_stands_beside_its_field(co: Board) {
    let (hire, policies, webhooks) =
        (co.at("agents/new"), co.at("settings/policies"), co.at("settings/webhooks"));
    let too_long = "x".repeat(201);
    for (page, form, field, typed, said) in [
        (&hire, "hire", "name", too_long.as_str(), "Name is longer than 200 characters"),
        (&hire, "hire", "capabilities", "a\0b", "NUL"),
        (&hire, "hire", "reportsTo", "somebody", "not one of the choices"),
        (&hire, "hire", "budgetMonthlyCents", "1,000", "no commas"),
        (&hire, "hire", "budgetMonthlyCents", "-5", "number of dollars"),
        (&hire, "hire", "budgetMonthlyCents", "0.001", "number of dollars"),
        (&hire, "hire", "budgetMonthlyCents", "99999999999999999999", "up to ten billion"),
        (&hire, "hire", "adapterConfig", "{", "line 1 column 1"),
        (&hire, "hire", "adapterConfig", r#"{"cwd": "\u0000"}"#, "NUL"),
        (&hire, "hire", "adapterConfig", r#"{"colour": 1}"#, "adapterConfig.colour"),
        (&policies, "policy", "condition", "words > 500", "The variables on offer are"),
        (&policies, "policy-json", "json", r#"{"trigger": "issue_resolved", "when": 1}"#, "unknown field"),
        (
            &policies,
            "policy-json",
            "json",
            r#"{"trigger": "issue_resolved", "condition": "("}"#,
            "variables on offer",
        ),
        (&webhooks, "webhook", "url", "example.com", "such as https://"),
    ] {
        let answer =
            co.submit(page, form, &[(field, typed), ("name", "Analyst"), ("trigger", "issue_resolved")]);
        assert!(answer.error_at(form, field).contains(said), "{field}: {}", answer.error_at(form, field));
        answer.lacks(r#"id="stray""#);
    }
    assert!(
        ["agents", "approval-policies", "webhooks"].iter().all(|list| co.board.list(&co.at(list)).is_empty())
    );
}

fn a_bad_address_or_an_oversized_form_gets_a_page_that_says_so(co: Board) {
    let nobody = "00000000-0000-0000-0000-000000000000";
    for (path, status) in [
        ("/nowhere".to_owned(), 404),
        ("/agents/seven".to_owned(), 404),
        ("/issues/ACM-%00".to_owned(), 404),
        ("/issues/%FF".to_owned(), 404),
        (format!("/companies/{nobody}/org"), 404),
        (format!("/runs/{nobody}"), 404),
        ("/logout".to_owned(), 404),
        (co.at("issues?offset=-1"), 400),
        (co.at("issues?q=%00"), 400),
        (co.at("activity?agent=7"), 400),
    ] {
        assert_eq!(co.get(&path).has(r#"id="failure""#).status, status, "{path}");
    }
    co.open(&co.at("issues?offset=4294967295"));
    let oversized = "x".repeat(2 * 1024 * 1024);
    assert_eq!(co.post(&co.at("issues/new"), &[("title", &oversized)]).has("more than 2 MiB").status, 413);
}

fn an_agent_is_configured_and_shows_what_it_was_given(co: Board) {
    let agent = co.agent("CEO", None);
    let page = format!("{}/settings", page_of("agents", &agent));
    let fields = [
        ("name", "Chief"),
        ("instructions", "Be brief.\r\nBe kind."),
        ("adapterType", "llm"),
        ("adapterConfig.command", "left over from another adapter"),
        ("adapterConfig.model", " small "),
        ("adapterConfig", r#"{"maxTurnsPerRun": 5}"#),
        ("approver_type", "on"),
        ("runtimeConfig.heartbeat.intervalSec", "60"),
        ("budgetMonthlyCents", "19.99"),
        ("teamBudgetMonthlyCents", ""),
    ];
    assert_eq!(co.submit(&page, "configure", &fields).accepted(), page);
    let saved = co.board.reload("agents", &agent);
    assert_eq!(
        saved["adapterConfig"],
        json!({"model": "small", "maxTurnsPerRun": 5, "approver_type": "human"})
    );
    assert_eq!(
        (&saved["instructions"], &saved["budgetMonthlyCents"]),
        (&json!("Be brief.\nBe kind."), &json!(1999))
    );
    let heartbeat = &saved["runtimeConfig"]["heartbeat"];
    assert_eq!((&heartbeat["enabled"], &heartbeat["wakeOnDemand"]), (&json!(true), &json!(false)));
    co.open(&page).has(r#"value="small""#).has(r#"value="19.99""#).has("maxTurnsPerRun").has(r#"value="60""#);
}

fn a_task_is_made_changed_and_reopened(co: Board) {
    let [_, manager, worker] = co.line();
    let page = co
        .submit(&co.at("issues/new"), "task", &[("title", "Mend it"), ("assigneeAgentId", id(&worker))])
        .accepted();
    assert_eq!(page, "/issues/ACM-1");
    co.board.act("agents", &manager, "pause", json!({})).ok();
    co.open(&page).has("Manager · Paused");
    co.submit(&page, "assign", &[("assigneeAgentId", id(&manager))]).accepted();
    co.open(&page).has("Manager is paused, so its work is held.");
    co.submit(&page, "set-status", &[("status", "done")]).accepted();
    co.submit(&page, "set-status", &[("status", "cancelled"), ("reopen", "on")]).accepted();
    co.submit(&page, "comment", &[("body", "Once more"), ("reopen", "on")]).accepted();
    let task = co.board.get(&page);
    assert_eq!(
        (&task["status"], &task["title"], &task["assigneeAgentId"]),
        (&json!("todo"), &json!("Mend it"), &manager["id"])
    );
}

fn a_secret_is_never_sent_back_and_a_signing_secret_only_once(co: Board) {
    let page = co.at("settings/secrets");
    co.submit(&page, "secret", &[("name", ""), ("value", "hunter2")])
        .has("Name is required")
        .lacks("hunter2");
    co.submit(&page, "secret", &[("name", "PASSWORD"), ("value", "hunter2")]).accepted();
    let secret = co.board.list(&co.at("secrets")).remove(0);
    co.submit(&page, &format!("secret-{}", id(&secret)), &[("value", "hunter3")]).accepted();
    co.open(&page).has("PASSWORD").has("Version 2").lacks("hunter");

    // The address is this server's own, and no event of this type happens here.
    let (page, url) = (co.at("settings/webhooks"), format!("{}/hook", co.url));
    co.submit(&page, "webhook", &[("url", &url), ("events", "goal.achieved")]).has("whsec_");
    co.open(&page).has("<span>A goal is achieved</span>").lacks("whsec_");

    let agent = page_of(
        "agents",
        &co.agent_with("Service", None, json!({"adapterType": "http", "adapterConfig": {"url": url}})),
    );
    co.submit(&agent, "signing", &[]).has("whsec_");
    co.open(&agent).lacks("whsec_");
}

fn a_project_gathers_the_new_tasks_of_its_goal(co: Board) {
    let (page, goal) =
        (co.at("settings/projects"), co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok());
    co.create(&co.board, json!({"title": "From before"})).ok();
    co.submit(&page, "project", &[("name", "App"), ("goalIds", id(&goal)), ("workspace.cwd", "/srv/app")])
        .accepted();
    let project = co.board.list(&co.at("projects")).remove(0);
    co.submit(
        &page,
        &format!("project-{}", id(&project)),
        &[("name", "Site"), ("workspace.cwd", "/srv/site")],
    )
    .accepted();
    co.open(&page).has("<code>/srv/site</code>").has("Grow");

    let task =
        co.submit(&co.at("issues/new"), "task", &[("title", "From after"), ("projectId", "")]).accepted();
    co.open(&task).has("selected>Site</option>");
    co.open(&co.at(&format!("issues?project={}", id(&project)))).has("From after").lacks("From before");
    co.post(&format!("{}/delete", page_of("projects", &project)), &[]).accepted();
    co.open(&page).has("No projects yet");
}

fn a_policy_is_added_in_a_form_changed_either_way_and_deleted(co: Board) {
    let page = co.at("settings/policies");
    let stored =
        |field: &str| co.board.list(&co.at("approval-policies"))[0][field].as_str().unwrap().to_owned();
    co.submit(
        &page,
        "policy",
        &[("trigger", "issue_resolved"), ("requiredApprover", "ceo"), ("approvalType", "")],
    )
    .accepted();
    co.open(&page).has("the CEO must approve <code>result_review</code>");
    let policy = stored("id");
    co.submit(&page, &format!("policy-{policy}"), &[("condition", "cost_cents > 5")]).accepted();
    assert_eq!(stored("condition"), "cost_cents > 5");
    let whole = r#"{"trigger": "issue_resolved", "required_approver": "human"}"#;
    co.submit(&page, &format!("policy-json-{policy}"), &[("json", whole)]).accepted();
    assert_eq!([stored("condition"), stored("requiredApprover")], ["", "human"]);
    co.post(&format!("/policies/{policy}/delete"), &[]).accepted();
    co.open(&page).has("No policies yet");
}

on_both_engines!(
    a_policy_is_added_in_a_form_changed_either_way_and_deleted,
    a_project_gathers_the_new_tasks_of_its_goal,
    a_refused_founding_keeps_what_was_typed_and_leaves_no_company,
    a_refusal_stands_beside_its_field,
    a_bad_address_or_an_oversized_form_gets_a_page_that_says_so,
    an_agent_is_configured_and_shows_what_it_was_given,
    a_task_is_made_changed_and_reopened,
    a_secret_is_never_sent_back_and_a_signing_secret_only_once,
);
