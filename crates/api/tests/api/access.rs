use crate::prelude::*;

#[test]
fn the_openapi_document_is_the_snapshot() {
    let document = json!(paperclip_api::document());
    let operations =
        document["paths"].as_object().unwrap().values().flat_map(|item| item.as_object().unwrap().values());
    assert!(
        operations
            .flat_map(|operation| operation["responses"].as_object().unwrap().values())
            .all(|response| response["description"].is_string())
    );
    insta::assert_snapshot!("openapi", paperclip_api::document().to_pretty_json().unwrap());
}

/// Each operation in the document, aimed at records of the server's company, with a body that decodes.
fn operations(co: &TestServer) -> Vec<(String, String, Value)> {
    let agent = co.agent("CEO", None);
    let issue = co.task(&agent);
    let request = json!({"type": "spend", "payload": {}});
    let message = co.board.post(&co.at("chats/ceo/messages"), json!({"body": "/new"})).ok();
    let cost = json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 8});
    co.set(json!({"budgetMonthlyCents": 10}));
    co.board.post(&co.at("cost-events"), cost.clone()).ok();
    // It is never called, since nothing here achieves a goal.
    let webhook = json!({"url": co.url, "events": ["goal.achieved"]});
    let secret = json!({"name": "TOKEN", "value": "hidden"});
    let price = json!({"model": "m", "inputCents": 1, "outputCents": 1});
    let product = json!({"type": "artifact", "provider": "p", "title": "Made"});
    let document =
        co.board.put(&format!("/issues/{}/documents/plan", id(&issue)), json!({"body": "Plan"})).ok();
    let routine = co.board.post(&co.at("routines"), json!({"title": "Routine"})).ok();
    let trigger = co.board.act("routines", &routine, "triggers", json!({"kind": "api"})).ok();
    let run = co.expect_run(&agent, "issue_assigned").record();
    let records = [
        ("attachment", co.attach(&co.board, &issue, "a.txt", b"A").ok()),
        ("product", co.board.act("issues", &issue, "work-products", product).ok()),
        ("revision", json!({"id": document["latestRevisionId"]})),
        ("incident", co.board.get(&co.at("budgets/overview"))["activeIncidents"][0].clone()),
        ("policy", co.board.post(&co.at("approval-policies"), json!({"trigger": "issue_resolved"})).ok()),
        ("webhook", co.board.post(&co.at("webhooks"), webhook.clone()).ok()),
        ("company", json!({"id": co.id})),
        ("goal", co.board.post(&co.at("goals"), json!({"title": "Goal", "status": "planned"})).ok()),
        ("approval", co.board.post(&co.at("approvals"), request.clone()).ok()),
        ("key", co.board.act("agents", &agent, "keys", json!({})).ok()),
        ("run", run),
        ("routine", routine),
        ("trigger", trigger["trigger"].clone()),
        ("message", message),
        ("project", co.board.post(&co.at("projects"), json!({"name": "Project"})).ok()),
        ("secret", co.board.post(&co.at("secrets"), secret.clone()).ok()),
        ("price", co.board.post(&co.at("prices"), price.clone()).ok()),
        ("token", co.board.post("/board-tokens", json!({"name": "Second"})).ok()),
        ("skill", co.board.post(&co.at("skills"), json!({"name": "Care"})).ok()),
        ("adapter", json!({"id": "process"})),
        ("issue", issue),
        ("agent", agent.clone()),
    ];
    let mut operations = Vec::new();
    for (template, item) in Api::new(&co.url, None).get("/openapi.json")["paths"].as_object().unwrap() {
        // It takes a signature, and no token.
        if template.ends_with("/fire") {
            continue;
        }
        let path = records
            .iter()
            .fold(template[4..].replace("documents/{key}", "documents/plan"), |path, (name, record)| {
                path.replace(&format!("{{{name}}}"), id(record))
            });
        assert!(!path.contains('{'), "this test needs a record for {path}");
        let body = match path.rsplit('/').next().unwrap() {
            "approvals" => request.clone(),
            "cost-events" => cost.clone(),
            "webhooks" => webhook.clone(),
            "secrets" => secret.clone(),
            "rotate" => json!({"value": "other"}),
            "prices" => price.clone(),
            "worker-tokens" => json!({"name": "Shed", "pools": ["default"]}),
            "board-tokens" => json!({"name": "Third"}),
            "import" if path.contains("/skills") => json!({"source": "more", "files": {"SKILL.md": "More."}}),
            "skills" => json!({"name": "Other"}),
            "files" => json!({"path": "notes.md", "content": ""}),
            "sync" => json!({"mode": "add", "desiredSkills": ["care"]}),
            "preview" | "apply" | "import" if path.contains("/import") => {
                json!({"source": {"type": "inline", "files": {}}})
            }
            "preview" if path.contains("/org/") => json!({"changes": []}),
            "resolve" => json!({"action": "keep_paused"}),
            "policies" => json!({"scopeType": "company", "scopeId": co.id, "amount": 1}),
            "interactions" => crate::questions::which_market(json!({})),
            "respond" => json!({"answers": []}),
            "chat-cards" => json!({"type": "goal", "title": "Goal"}),
            "comments" | "messages" | "plan" => json!({"body": "Hello"}),
            "checkout" => json!({"agentId": id(&agent), "expectedStatuses": ["todo"]}),
            "escalate" if path.starts_with("/issues") => json!({"reason": "Stuck"}),
            _ => json!({}),
        };
        operations.extend(
            item.as_object()
                .unwrap()
                .keys()
                .map(|method| (method.to_uppercase(), path.clone(), body.clone())),
        );
    }
    operations
}

fn every_route_refuses_strangers_and_changes_nothing(co: TestServer) {
    let operations = operations(&co);
    let other = Company::found(&co.url);
    let spy = other.acting_as(&other.agent("Spy", None));
    let before = co.board.get(&co.at("activity"));
    assert!(operations.len() > 60);
    for (method, path, body) in
        operations.iter().filter(|(_, path, _)| path != "/health" && path != "/openapi.json")
    {
        let body = if method == "GET" { String::new() } else { body.to_string() };
        for token in [None, Some("pcp_wrong")] {
            for body in [body.as_str(), if method == "GET" { "" } else { "{" }] {
                Api::new(&co.url, token).raw(method, path, &[], body).refused(401, "unauthenticated");
            }
        }
        let status = spy.raw(method, path, &[], body).status;
        let expected: &[u16] = if path.starts_with("/agents/me") { &[200] } else { &[403, 404] };
        assert!(expected.contains(&status), "{method} {path} answered another company's agent with {status}");
    }
    assert_eq!(co.board.get(&co.at("activity")), before);
}

fn filters_and_references_do_not_reach_another_company(co: TestServer) {
    let agent = co.agent("CEO", None);
    let parent = co.task(&agent);
    co.assign(&co.board, &agent, Some(&parent)).ok();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Secret"})).ok();
    co.next_run().unwrap();
    let other = Company::found(&co.url);
    let spy = other.acting_as(&other.agent("Spy", None));

    for (list, filter, record) in [
        ("issues", "parentId", &parent),
        ("issues", "descendantOf", &parent),
        ("issues", "assigneeAgentId", &agent),
        ("activity", "entityId", &parent),
        ("heartbeat-runs", "agentId", &agent),
    ] {
        assert_eq!(spy.get(&other.at(&format!("{list}?{filter}={}", id(record)))), json!([]));
    }
    for fields in [
        json!({"assigneeAgentId": id(&agent)}),
        json!({"parentId": id(&parent)}),
        json!({"goalId": id(&goal)}),
        json!({"blockedByIssueIds": [id(&parent)]}),
    ] {
        other.create(&spy, fields).refused(422, "unknown_reference");
    }
    other
        .board
        .post(&other.at("agents"), json!({"name": "X", "reportsTo": id(&agent)}))
        .refused(422, "unknown_reference");
    spy.post(&other.at("approvals"), json!({"type": "x", "payload": {}, "issueIds": [id(&parent)]}))
        .refused(422, "unknown_reference");
}

fn an_agent_has_none_of_the_boards_powers(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let as_ceo = co.acting_as(&ceo);
    for fields in [
        json!({"budgetMonthlyCents": 1}),
        json!({"role": "ceo"}),
        json!({"reportsTo": null}),
        json!({"adapterConfig": {"approver_type": "human"}}),
        json!({"status": "paused"}),
    ] {
        as_ceo.edit("agents", &manager, fields).refused(403, "forbidden");
    }
    for action in ["pause", "resume", "terminate", "keys", "wakeup"] {
        as_ceo.act("agents", &manager, action, json!({})).refused(403, "forbidden");
    }
    as_ceo.patch(&co.path, json!({"requireStrategyApproval": false})).refused(403, "forbidden");
    as_ceo
        .post(&co.at("approvals"), json!({"type": "x", "payload": {}, "requestedByAgentId": id(&manager)}))
        .refused(403, "forbidden");
    co.acting_as(&manager).edit("agents", &ceo, json!({"title": "Intern"})).refused(403, "forbidden");
    assert_eq!(as_ceo.edit("agents", &manager, json!({"title": "CTO"})).ok()["title"], "CTO");
}

fn adapter_settings_are_hidden_from_other_agents(co: TestServer) {
    let ceo = co.agent("CEO", None);
    co.board.edit("agents", &ceo, json!({"adapterConfig": {"env": {"KEY": "hunter2"}}})).ok();
    let (as_ceo, as_peer) = (co.acting_as(&ceo), co.acting_as(&co.agent("Peer", Some(&ceo))));
    let hire = as_ceo.post(&co.at("agent-hires"), json!({"name": "CTO"})).ok();
    let approval = format!("/approvals/{}", id(&hire["approval"]));

    let paths = [co.at("agents"), co.at("approvals"), format!("{approval}/revisions"), approval];
    for path in &paths {
        assert!(co.board.get(path).to_string().contains("hunter2"), "{path}");
    }
    for path in paths.iter().chain([&co.at("activity"), &"/agents/me/briefing".to_owned()]) {
        assert!(!as_peer.get(path).to_string().contains("hunter2"), "{path}");
    }
    assert_eq!(as_ceo.get("/agents/me")["adapterConfig"]["env"]["KEY"], "hunter2");
}

fn a_key_is_stored_hashed_and_can_be_revoked(co: TestServer) {
    let agent = co.agent("CEO", None);
    let key =
        co.board.act("agents", &agent, "keys", json!({"name": "ci", "scope": {"kind": "standard"}})).ok();
    let (token, keys) = (key["token"].as_str().unwrap(), format!("/agents/{}/keys", id(&agent)));
    assert!(!co.database.sql("SELECT hash FROM tokens").unwrap()[0].contains(&token[4..]));
    assert!(!co.board.get(&keys).to_string().contains(token));

    let api = Api::new(&co.url, Some(token));
    assert_eq!(api.get("/agents/me")["name"], "CEO");
    co.board.delete(&format!("{keys}/{}", id(&key))).ok();
    api.try_get("/agents/me").refused(401, "unauthenticated");
    assert!(co.board.get(&keys)[0]["revokedAt"].is_string());
}

on_both_engines!(
    every_route_refuses_strangers_and_changes_nothing,
    filters_and_references_do_not_reach_another_company,
    an_agent_has_none_of_the_boards_powers,
    adapter_settings_are_hidden_from_other_agents,
    a_key_is_stored_hashed_and_can_be_revoked,
);
