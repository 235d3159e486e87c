use paperclip_protocol::Progress;

use crate::budgets::spend;
use crate::prelude::*;

fn say(co: &TestServer, body: &str) -> Reply {
    co.board.post(&co.at("chats/ceo/messages"), json!({"body": body}))
}

fn saying(co: &TestServer, run: &TestRun, reply: &str) {
    co.runtime
        .block_on(run.reporting(Progress { reply: Some(reply.to_owned()), ..Progress::default() }))
        .unwrap();
}

fn bodies(co: &TestServer) -> Value {
    column(&co.board.get(&co.at("chats/ceo/messages")), "body")
}

fn a_reply_comes_beside_a_long_run_and_knows_the_company(co: TestServer) {
    co.set(json!({"maxConcurrentRuns": 1}));
    let ceo = co.agent_with("CEO", None, json!({"runtimeConfig": {"heartbeat": {"maxConcurrentRuns": 1}}}));
    co.board.post(&co.at("goals"), json!({"title": "Sell"})).ok();
    let _long = co.expect_run(&ceo, "goal_set");
    assert_eq!(co.board.get(&co.at("chats/ceo")), Value::Null);

    say(&co, "How is it going?").ok();
    let run = co.expect_run(&ceo, "chat_message");
    assert_eq!(run.briefing()["chat"]["goals"][0]["goal"]["title"], "Sell");
    saying(&co, &run, "Well");
    assert_eq!(co.board.get(&co.at("chats/ceo"))["draft"], "Well");
    assert_eq!(spend(&co, &run.api, &ceo, 5).ok()["goalId"], Value::Null);
    say(&co, "And the money?").ok();
    co.expect_no_run();
    run.succeed();

    let run = co.expect_run(&ceo, "chat_message");
    assert_eq!(
        column(&run.briefing()["chat"]["messages"], "body"),
        json!(["How is it going?", "And the money?", "Well"])
    );
    saying(&co, &run, "Five cents");
    run.succeed();
    co.expect_no_run();
    assert_eq!(co.board.get(&co.at("chats/ceo"))["conversationState"], "waiting");

    say(&co, "/new").ok();
    co.expect_no_run();
    say(&co, "Hello").ok();
    assert_eq!(
        column(&co.expect_run(&ceo, "chat_message").briefing()["chat"]["messages"], "body"),
        json!(["Hello"])
    );
    assert_eq!(co.board.get(&co.at("issues")), json!([]));
    let second = co.board.post("/board-tokens", json!({"name": "Second"})).ok();
    assert_eq!(Api::new(&co.url, second["token"].as_str()).get(&co.at("chats/ceo/messages")), json!([]));
}

fn a_failure_is_said_once_and_a_spent_budget_refuses_the_message(co: TestServer) {
    let ceo = co.agent_with("CEO", None, json!({"budgetMonthlyCents": 10}));
    let once = json!({"body": "Hello", "clientRequestId": co.id});
    let sent = co.board.post(&co.at("chats/ceo/messages"), once.clone()).ok();
    // The original's clients send and read it as a task's comment.
    let as_comments = format!("/issues/{}/comments", id(&co.board.get(&co.at("chats/ceo"))));
    assert_eq!(co.board.post(&as_comments, once).ok()["id"], sent["id"]);
    assert_eq!(column(&co.board.get(&as_comments), "body"), json!(["Hello"]));
    co.expect_run(&ceo, "chat_message").end(Ending::Exited(3));
    co.advance(seconds(3600));
    co.expect_no_run();
    assert_eq!(bodies(&co), json!(["Hello", "The process exited with code 3."]));
    assert_eq!(co.status("agents", &ceo), "idle");

    say(&co, " ").refused(400, "invalid_field");
    spend(&co, &co.board, &ceo, 10).ok();
    assert_eq!(say(&co, "Again").status, 409);
    assert_eq!(bodies(&co).as_array().unwrap().len(), 2);
}

fn a_card_does_nothing_until_its_person_accepts_it(co: TestServer) {
    let ceo = co.agent_with("CEO", None, json!({"permissions": {"canCreateAgents": true}}));
    say(&co, "What next?").ok();
    let run = co.expect_run(&ceo, "chat_message");
    let offer = |card| run.api.post("/chat-cards", card);
    let routine = |cron: &str| json!({"type": "routine", "title": "Sum up", "assigneeAgentId": id(&ceo), "cronExpression": cron});
    offer(routine("Mondays")).refused(422, "invalid_schedule");
    offer(json!({"type": "task", "title": "Write", "assigneeAgentId": co.id}))
        .refused(422, "unknown_reference");
    co.acting_as(&ceo).post("/chat-cards", routine("0 9 * * 1")).refused(403, "not_in_a_chat");
    let cards = [
        ("goals", offer(json!({"type": "goal", "title": "Sell"})).ok()),
        ("issues", offer(json!({"type": "task", "title": "Write", "assigneeAgentId": id(&ceo)})).ok()),
        ("routines", offer(routine("0 9 * * 1")).ok()),
        ("agents", offer(json!({"type": "hire", "agent": {"name": "Seller"}})).ok()),
    ];
    let second = co.board.post("/board-tokens", json!({"name": "Second"})).ok();
    for (list, card) in cards {
        let before = co.board.list(&co.at(list)).len();
        let accept = |by: &Api| by.act("chat-messages", &card, "accept", json!({}));
        accept(&run.api).refused(403, "forbidden");
        accept(&Api::new(&co.url, second["token"].as_str())).refused(404, "not_found");
        let made = accept(&co.board).ok()["madeId"].clone();
        assert_eq!(accept(&co.board).ok()["madeId"], made);
        assert_eq!(co.board.list(&co.at(list)).len(), before + 1);
        co.board.reload(list, &json!({"id": made}));
    }
}

fn a_chat_is_read_in_pages_as_comments_are(co: TestServer) {
    co.agent("CEO", None);
    let [_, second, third, _] = ["1", "2", "3", "4"].map(|body| say(&co, body).ok());
    let chat = co.board.get(&co.at("chats/ceo"));
    let page =
        |query: &str| column(&co.board.get(&format!("/issues/{}/comments?{query}", id(&chat))), "body");
    assert_eq!(page("limit=2&offset=1"), json!(["3", "2"]));
    assert_eq!(page("order=asc&limit=2"), json!(["1", "2"]));
    assert_eq!(page(&format!("after={}", id(&third))), json!(["2", "1"]));
    assert_eq!(page(&format!("order=asc&limit=1&after={}", id(&second))), json!(["3"]));
}

fn no_chat_is_opened_with_another_companys_agent(co: TestServer) {
    let stranger = Company::found(&co.url).agent("CEO", None);
    co.board.post(&co.at(&format!("chats/{}", id(&stranger))), json!({})).refused(404, "not_found");
}

on_both_engines!(
    a_chat_is_read_in_pages_as_comments_are,
    no_chat_is_opened_with_another_companys_agent,
    a_reply_comes_beside_a_long_run_and_knows_the_company,
    a_failure_is_said_once_and_a_spent_budget_refuses_the_message,
    a_card_does_nothing_until_its_person_accepts_it,
);
