//! A page says what is so, in its reader's words, and leads to the fix.

use std::time::Duration;

use paperclip_core::control::RunError;
use paperclip_core::control::runs::Ending;
use paperclip_testkit::*;

use crate::board::{Board, page_of};

fn spend(co: &Board, by: &Api, agent: &Value, cents: u64) {
    let cost =
        json!({"agentId": id(agent), "provider": "p", "model": "m", "costCents": cents, "inputTokens": 1000});
    by.post(&co.at("cost-events"), cost).ok();
}

fn cancelling_first_lists_what_would_stop(co: Board) {
    let goal = page_of("goals", &co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok());
    let top = co.create(&co.board, json!({"title": "Top"})).ok();
    let child = co.create(&co.board, json!({"title": "Beneath", "parentId": id(&top)})).ok();
    let asked = [(&goal, "edit"), (&page_of("issues", &top), "set-status")]
        .map(|(page, form)| co.submit(page, form, &[("status", "cancelled"), ("title", "Grow")]).accepted());
    for question in &asked {
        co.open(question).has("2 tasks would be cancelled").has("Beneath");
    }
    assert_eq!(co.status("issues", &child), "backlog");
    assert_eq!(co.submit(&asked[0], "cancel", &[]).accepted(), goal);
    assert_eq!(co.status("issues", &child), "cancelled");
}

fn home_says_what_an_agent_waits_for_and_how_to_mend_it(co: Board) {
    let ceo = co.agent("CEO", None);
    co.task(&ceo);
    co.next_run().unwrap().end(Ending::rate_limited(Some(Duration::from_secs(3600))));
    co.open(&co.path).has("data-local>10 January 2030, 01:00:00 UTC").lacks("no work is stuck");

    co.advance(Duration::from_secs(3601));
    let cause = "\u{1b}[31mRefused (os error 111).\u{1b}[0m Check `adapterConfig.baseUrl`.";
    co.next_run().unwrap().end(Ending::Unusable(RunError::MissingCredential, cause.to_owned()));
    let settings = format!("{}/settings", page_of("agents", &ceo));
    co.open(&co.path).has("Refused. Check the Server.").has(&format!("{settings}#adapter"));
    co.submit(&settings, "configure", &[("name", "CEO"), ("adapterConfig.command", "true")]).accepted();
    // Until it is read, the digest tells of the failure too.
    co.board.post("/digest/read", json!({})).ok();
    co.open(&co.path).lacks("Refused");
}

fn an_agents_page_shows_each_cap_and_offers_no_resume_that_would_fail(co: Board) {
    let [_, manager, worker] = co.line();
    co.board.edit("agents", &manager, json!({"teamBudgetMonthlyCents": 10_000})).ok();
    co.board.edit("agents", &worker, json!({"budgetMonthlyTokens": 1000})).ok();
    spend(&co, &co.board, &worker, 250);
    let page = co.open(&page_of("agents", &worker));
    page.has("1,000 of 1,000 tokens").has("$2.50 of $100.00").lacks("no cap of its own").lacks("/resume");
}

fn a_pool_with_no_worker_is_explained_and_a_silent_worker_is_shown(co: Board) {
    let agent = co.agent_with("Painter", None, json!({"pool": "gpu"}));
    let lease = new_lease(&["gpu"], Duration::from_secs(30));
    co.renew(&lease);
    let pages = [page_of("agents", &agent), co.at("org"), co.at("workers")];
    pages.iter().for_each(|page| _ = co.open(page).lacks("No worker serves"));
    co.advance(Duration::from_secs(60));
    pages.iter().for_each(|page| _ = co.open(page).has("No worker serves"));
    co.open(&pages[2]).has("Silent");
}

fn a_goal_costs_its_planning_and_its_reviews_too(co: Board) {
    let [ceo, manager, worker] = co.line();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let planning = co.expect_run(&ceo, "goal_set");
    spend(&co, &planning.api, &ceo, 27);
    let task = co.task(&worker);
    let work = co.expect_run(&worker, "issue_assigned");
    spend(&co, &work.api, &worker, 140);
    work.api.act("issues", &task, "escalate", json!({"reason": "Which?"})).ok();
    spend(&co, &co.expect_run(&manager, "approval_requested").api, &manager, 8);
    co.open(&page_of("goals", &goal)).has("$1.75");

    planning.api.post(&co.at("approvals"), json!({"type": "strategy", "payload": {"summary": "Plan"}})).ok();
    [co.path.clone(), co.at("approvals")].iter().for_each(|page| _ = co.open(page).has("for “Grow”"));
}

fn hiring_takes_no_guess(co: Board) {
    let [_, manager, _] = co.line();
    let hire = |fields: &[(&str, &str)]| co.submit(&co.at("agents/new"), "hire", fields);
    assert!(hire(&[("name", "worker")]).error_at("hire", "name").contains("is taken"));
    let free = hire(&[("name", "A"), ("budgetMonthlyCents", "0")]);
    assert!(free.error_at("hire", "budgetMonthlyCents").contains("above 0"));
    co.board.act("agents", &manager, "terminate", json!({})).ok();
    hire(&[("name", "A"), ("reportsTo", id(&manager))]).has("cannot have reports").has("No longer available");
    assert_eq!(co.board.list(&co.at("agents")).len(), 2);
}

fn an_orphan_is_made_a_root(co: Board) {
    let [ceo, manager, _] = co.line();
    co.board.act("agents", &ceo, "terminate", json!({})).ok();
    let page = format!("{}/move", page_of("agents", &manager));
    co.open(&page).has("Nobody but the board").has("selected>No longer available");
    co.submit(&format!("{page}?reportsTo="), "apply", &[("reportsTo", "")]).accepted();
    assert_eq!(co.board.reload("agents", &manager)["reportsTo"], Value::Null);
}

fn a_company_needs_a_name_and_a_goal_and_goes_when_its_name_is_typed(co: Board) {
    let home = co.submit("/new", "found", &[("name", "Hats"), ("title", "Sell hats")]).accepted();
    let delete = |typed| co.submit(&format!("{home}/settings"), "delete", &[("confirmation", typed)]);
    assert!(delete("Caps").error_at("delete", "confirmation").contains("not its name"));
    delete("Hats").accepted();
    co.board.try_get(&home).refused(404, "not_found");
}

fn a_webhook_is_shown_without_its_password(co: Board) {
    // The address is this server's own, and no event of this type happens here.
    let url = format!("{}/hook?key=hunter2", co.url.replace("//", "//me:hunter2@"));
    co.board.post(&co.at("webhooks"), json!({"url": url, "events": ["goal.achieved"]})).ok();
    co.open(&co.at("settings/webhooks")).has("/hook?…").has("Test</button>").lacks("hunter2");
}

on_both_engines!(
    cancelling_first_lists_what_would_stop,
    home_says_what_an_agent_waits_for_and_how_to_mend_it,
    an_agents_page_shows_each_cap_and_offers_no_resume_that_would_fail,
    a_pool_with_no_worker_is_explained_and_a_silent_worker_is_shown,
    a_goal_costs_its_planning_and_its_reviews_too,
    hiring_takes_no_guess,
    an_orphan_is_made_a_root,
    a_company_needs_a_name_and_a_goal_and_goes_when_its_name_is_typed,
    a_webhook_is_shown_without_its_password,
);
