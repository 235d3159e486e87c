//! Worker tokens. What a worker does with one is tested with `paperclip-worker`.

use paperclip_store::Caller;

use crate::prelude::*;

fn a_token_is_shown_once_and_is_the_boards_alone(co: TestServer) {
    let fields = json!({"name": " Shed ", "pools": ["gpu", " default", "gpu"], "companyIds": [co.id, co.id]});
    let make =
        || co.board.raw("POST", "/worker-tokens", &[("Idempotency-Key", "once")], fields.to_string()).ok();
    let (made, again) = (make(), make());
    assert_eq!(
        (&made["name"], &made["pools"], &made["companyIds"]),
        (&json!("Shed"), &json!(["default", "gpu"]), &json!([co.id]))
    );
    assert_eq!((&again["id"], &again["token"]), (&made["id"], &Value::Null));
    assert_eq!(co.board.list("/worker-tokens"), [again]);
    assert_ne!(co.database.sql("SELECT hash FROM worker_tokens").unwrap(), [made["token"].as_str().unwrap()]);

    let (ceo, path) = (co.acting_as(&co.agent("CEO", None)), format!("/worker-tokens/{}", id(&made)));
    for reply in
        [ceo.post("/worker-tokens", fields.clone()), ceo.try_get("/worker-tokens"), ceo.delete(&path)]
    {
        reply.refused(403, "forbidden");
    }
    (0..2).for_each(|_| drop(co.board.delete(&path).ok()));
    assert!(co.board.list("/worker-tokens")[0]["revokedAt"].is_string());
}

fn a_bad_token_is_refused_by_its_field(co: TestServer) {
    let unknown = "01a2c08f-aa9e-7846-a9b8-343547f72f04";
    for (fields, words) in [
        (json!({"name": " ", "pools": ["a"]}), "`name`"),
        (json!({"name": "A", "pools": []}), "`pools` must name 1 to 100 pools"),
        (json!({"name": "A", "pools": [""]}), "`pools`"),
        (json!({"name": "A", "pools": ["a"], "companyIds": []}), "Leave it out for all"),
        (json!({"name": "A", "pools": ["a"], "companyIds": [unknown]}), "does not exist"),
        // Passed over, it would make a token for every company.
        (json!({"name": "A", "pools": ["a"], "companyId": co.id}), "`companyId`"),
    ] {
        let reply = co.board.post("/worker-tokens", fields);
        assert!((400..500).contains(&reply.status), "{}", reply.body);
        assert_says(&reply.body["error"], words);
    }
    assert!(co.board.list("/worker-tokens").is_empty());
}

fn a_worker_of_other_companies_serves_no_pool_of_this_one(co: TestServer) {
    let other = Company::named(co.board.clone(), "Other");
    let token = co
        .board
        .post("/worker-tokens", json!({"name": "Shed", "pools": ["gpu"], "companyIds": [other.id]}))
        .ok();
    let worker = Caller::worker(token["token"].as_str().unwrap());
    co.runtime.block_on(co.store.renew(worker, new_lease(&["gpu"], seconds(30)))).unwrap();
    [&*co, &other]
        .iter()
        .for_each(|company| drop(company.task(&company.agent_with("Painter", None, json!({"pool": "gpu"})))));
    assert_eq!((co.findings("no_worker_for_pool").len(), other.findings("no_worker_for_pool").len()), (1, 0));
    assert_eq!(column(&co.board.get("/workers"), "name"), json!(["Shed"]));
}

fn a_call_that_makes_no_sense_is_refused(co: TestServer) {
    let worker = Api::new(&co.url, co.worker_token(&["default"])["token"].as_str());
    for (call, body) in
        [("claim", "{"), ("claim", "{}"), ("enrol", r#"{"pools": ["a\u0000"]}"#), ("dance", "{}")]
    {
        worker.raw("POST", &format!("/worker/1/{call}"), &[], body).refused(403, "forbidden");
    }
    Api::new(&co.url, None).post("/worker/1/enrol", json!({"pools": []})).refused(401, "worker_dismissed");
}

on_both_engines!(
    a_token_is_shown_once_and_is_the_boards_alone,
    a_bad_token_is_refused_by_its_field,
    a_worker_of_other_companies_serves_no_pool_of_this_one,
    a_call_that_makes_no_sense_is_refused,
);
