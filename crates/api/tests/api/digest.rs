use crate::budgets::spend;
use crate::prelude::*;

fn it_tells_each_person_what_they_have_not_read(co: TestServer) {
    let [ceo, manager, _] = co.line();
    let task = co.task(&manager);
    let run = co.expect_run(&manager, "issue_assigned");
    let request =
        run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {"summary": "A domain"}})).ok();
    co.acting_as(&ceo).act("approvals", &request, "approve", json!({})).ok();
    co.attach(&run.api, &task, "prices.csv", b"a,b").ok();
    co.attach(&co.board, &task, "given.csv", b"a,b").ok();
    spend(&co, &run.api, &manager, 150).ok();
    run.api.finish(&task);
    run.end(Ending::Exited(1));
    co.board.post(&co.at("goals"), json!({"title": "Know", "status": "achieved"})).ok();
    co.board.post(&co.at("approvals"), json!({"type": "request_board_approval", "payload": {}})).ok();

    let digest = |api: &Api| api.get("/digest")["companies"][0].clone();
    let (first, all) = (
        digest(&co.board),
        json!({"achieved": 1, "finished": 1, "made": 1, "landed": 0, "decided": 1, "failed": 1}),
    );
    assert_eq!((&first["counts"], first["costCents"].as_f64()), (&all, Some(150.0)));
    assert_eq!(column(&first["made"]["attachments"], "originalFilename"), json!(["prices.csv"]));
    assert!(first["needsYou"].as_array().unwrap().iter().any(|finding| finding["code"] == "awaiting_human"));

    co.advance(seconds(1));
    let until = digest(&co.board)["until"].clone();
    co.advance(seconds(1));
    co.create(&co.board, json!({"status": "done"})).ok();
    co.board.post("/digest/read", json!({"until": until})).ok();
    assert_eq!(
        digest(&co.board)["counts"],
        json!({"achieved": 0, "finished": 1, "made": 0, "landed": 0, "decided": 0, "failed": 0})
    );
    let colleague = co.board.post("/board-tokens", json!({"name": "Second"})).ok();
    assert_eq!(digest(&Api::new(&co.url, colleague["token"].as_str()))["counts"]["made"], 1);

    let shown = column(&co.board.get(&co.at("activity?machinery=false")), "action");
    let has = |action: &str| shown.as_array().unwrap().contains(&json!(action));
    assert!(has("run.finished") && !has("run.started") && !has("cost.reported"), "{shown}");
}

fn a_webhook_gets_it_once_a_day_at_its_own_time(co: TestServer) {
    let url = serve(&co, axum::Router::new().fallback(async || ()));
    let add = |fields: Value| co.board.post(&co.at("webhooks"), fields);
    add(json!({"url": url, "digestAt": "8 o'clock"})).refused(400, "invalid_field");
    add(json!({"url": url, "digestAt": "08:00", "timezone": "Mars/Olympus"}))
        .refused(422, "invalid_schedule");
    let hook = add(
        json!({"url": url, "events": ["digest.daily"], "digestAt": "08:00", "timezone": "europe/berlin"}),
    )
    .ok();
    assert_eq!(hook["nextDigestAt"], "2030-01-10T07:00:00.000Z");
    co.create(&co.board, json!({"status": "done"})).ok();
    for hours in [6, 2, 1, 72, 1] {
        co.advance(seconds(hours * 3600));
    }
    let sent = co.board.list(&format!("/webhooks/{}/deliveries", id(&hook)));
    assert_eq!(
        Vec::from_iter(sent.iter().map(|delivery| delivery["event"]["summary"].as_str().unwrap())),
        ["Nothing new.", "1 task finished."].map(|news| format!("Acme: {news} 1 thing needs you.\nNeeds you: The company has no active goal, so the CEO has nothing to plan.")).each_ref()
    );
}

on_both_engines!(it_tells_each_person_what_they_have_not_read, a_webhook_gets_it_once_a_day_at_its_own_time);
