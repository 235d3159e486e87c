use crate::prelude::*;

fn bad_input_is_named_and_changes_nothing(co: TestServer) {
    let task = co.create(&co.board, json!({})).ok();
    let before = co.board.get(&co.at("activity"));
    let deep = format!(r#"{{"name": "A", "metadata": {}1{}}}"#, r#"{"a":"#.repeat(70), "}".repeat(70));
    let long = json!({"title": "x".repeat(501)}).to_string();
    for (list, body, code, names) in [
        ("issues", r#"{"title": "#, "malformed_json", "line 1"),
        ("issues", "[]", "malformed_json", "JSON object"),
        ("issues", r#"{"titel": "x"}"#, "invalid_field", "titel"),
        ("issues", "{}", "invalid_field", "title"),
        ("issues", &long, "invalid_field", "500"),
        ("issues", r#"{"title": "a\u0000b"}"#, "invalid_field", "NUL"),
        ("issues", r#"{"title": "x", "priority": "asap"}"#, "invalid_field", "critical"),
        ("issues", r#"{"title": "x", "parentId": "7"}"#, "invalid_field", "parentId"),
        ("issues", r#"{"title": "x", "wakeAt": "noon"}"#, "invalid_field", "wakeAt"),
        ("issues", r#"{"title": "x", "assigneeUserId": "u"}"#, "unsupported_field", "assigneeUserId"),
        ("agents", r#"{"name": "A", "metadata": {"\u0000": 1}}"#, "invalid_field", "NUL"),
        ("agents", r#"{"name": "A", "budgetMonthlyCents": -1}"#, "invalid_field", "budgetMonthlyCents"),
        ("agents", r#"{"name": "A", "adapterConfig": {"comand": "sh"}}"#, "invalid_field", "comand"),
        ("agents", r#"{"name": "A", "adapterConfig": {"args": "-c"}}"#, "invalid_field", "args"),
        (
            "agents",
            r#"{"name": "A", "runtimeConfig": {"heartbeat": {"enabled": true}}}"#,
            "invalid_field",
            "intervalSec",
        ),
        ("agents", &deep, "invalid_field", "64 levels"),
        ("approvals", r#"{"type": "x"}"#, "invalid_field", "payload"),
    ] {
        assert_says(&co.board.raw("POST", &co.at(list), &[], body).refused(400, code)["error"], names);
    }
    co.board.raw("POST", &co.at("issues"), &[], b"{\"title\": \"\xE9\"}").refused(400, "malformed_json");
    co.create(&co.board, json!({"description": "x".repeat(2 * 1024 * 1024)})).refused(413, "body_too_large");
    co.board
        .post(&co.at("agents"), json!({"name": "A", "adapterType": "magic"}))
        .refused(422, "unknown_adapter");
    co.board
        .edit("issues", &task, json!({"title": "Changed", "parentId": id(&task)}))
        .refused(422, "wait_cycle");
    for query in ["limit=0", "limit=1001", "limit=x", "status=nope", "colour=red", "q=%00"] {
        co.board.try_get(&co.at(&format!("issues?{query}"))).refused(400, "invalid_field");
    }
    co.board.try_get("/approvals/not-an-id").refused(400, "invalid_id");
    co.board.try_get("/issues/not-an-id").refused(404, "not_found");
    co.board.try_get("/agents/ceo").refused(422, "company_required");
    co.board.try_get("/nowhere").refused(404, "no_such_route");
    co.board.raw("PUT", &co.path, &[], "{}").refused(405, "no_such_route");
    assert_eq!(co.board.get(&co.at("activity")), before);
}

fn a_body_is_read_as_people_and_the_originals_client_send_it(co: TestServer) {
    let saved = "\u{FEFF}{\r\n  \"title\": \" Write it \", \"workMode\": \"standard\", \"requestDepth\": 0,\r\n  \"allowDuplicate\": false, \"projectId\": null, \"labelIds\": []\r\n}\r\n";
    assert_eq!(co.board.raw("POST", &co.at("issues"), &[], saved).ok()["title"], "Write it");
    assert_eq!(co.board.get("/issues/acm-1")["identifier"], "ACM-1");
    assert_eq!(co.board.list(&co.at("issues?status=&projectId=")).len(), 1);
}

fn every_create_is_safe_to_repeat(co: TestServer) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    for (path, body) in [
        ("/companies".to_owned(), json!({"name": "Twin"})),
        (co.at("goals"), json!({"title": "Goal"})),
        (co.at("agents"), json!({"name": "Twin"})),
        (co.at("issues"), json!({"title": "Twin"})),
        (co.at("approvals"), json!({"type": "spend", "payload": {}})),
        (format!("/issues/{}/children", id(&task)), json!({"title": "Twin"})),
        (format!("/issues/{}/comments", id(&task)), json!({"body": "Twin"})),
        (format!("/agents/{}/keys", id(&agent)), json!({"name": "Twin"})),
    ] {
        let send = |body: String| co.board.raw("POST", &path, &[("Idempotency-Key", "once")], body);
        let [first, second] = together(|| send(body.to_string()).ok(), || send(format!("{body:#}")).ok());
        assert_eq!(id(&first), id(&second), "{path}");
        send(body.to_string().replace("Twin", "X").replace("Goal", "X").replace("spend", "X"))
            .refused(409, "idempotency_conflict");
    }
    let [first, second] =
        [(); 2].map(|()| co.create(&co.board, json!({"idempotencyKey": "in-the-body"})).ok());
    assert_eq!(first["identifier"], second["identifier"]);
}

fn a_client_request_id_makes_a_comment_safe_to_repeat(co: TestServer) {
    let agent = co.agent("CEO", None);
    let request = co.board.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    for (kind, thread) in [("issues", co.task(&agent)), ("issues", co.task(&agent)), ("approvals", request)] {
        let path = format!("/{kind}/{}/comments", id(&thread));
        let send = |body: &str| co.board.post(&path, json!({"body": body, "clientRequestId": co.id}));
        assert_eq!(send("Twin").ok()["id"], send("Twin").ok()["id"]);
        send("Other").refused(409, "idempotency_conflict");
        assert_eq!(column(&co.board.get(&path), "body"), json!(["Twin"]));
    }
}

fn an_idempotency_key_belongs_to_one_member_and_one_company(co: TestServer) {
    let send = |by: &Api, path: &str| {
        by.raw("POST", path, &[("Idempotency-Key", "once")], json!({"name": "Twin"}).to_string()).ok()
    };
    let chair = co.board.post("/board-tokens", json!({"name": "Chair"})).ok();
    let chair = Api::new(&co.url, chair["token"].as_str());
    assert_ne!(id(&send(&co.board, &co.at("agents"))), id(&send(&chair, &co.at("agents"))));

    let other = Company::found(&co.url);
    other.agent("Twin", None);
    let [first, second] =
        [&co.id, &other.id].map(|company| send(&co.board, &format!("/agents/twin/keys?companyId={company}")));
    assert_ne!(id(&first), id(&second));
}

fn any_float_comes_back_as_it_was_sent(co: TestServer) {
    let floats = [f64::MAX, f64::MIN, f64::MIN_POSITIVE, -5e-324, 5.564_140_905_089_661e16, 0.1 + 0.2];
    let request = json!({"type": "request_board_approval", "payload": {"floats": floats}});
    let made = co.acting_as(&co.agent("CEO", None)).post(&co.at("approvals"), request).ok();
    let stored = co.board.reload("approvals", &made)["payload"]["floats"].take();
    assert_eq!(serde_json::from_value::<[f64; 6]>(stored).unwrap(), floats);
}

on_both_engines!(
    any_float_comes_back_as_it_was_sent,
    bad_input_is_named_and_changes_nothing,
    a_body_is_read_as_people_and_the_originals_client_send_it,
    every_create_is_safe_to_repeat,
    a_client_request_id_makes_a_comment_safe_to_repeat,
    an_idempotency_key_belongs_to_one_member_and_one_company,
);
