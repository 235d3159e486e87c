//! Answering requests, and the fixes on the home page.

use paperclip_testkit::*;

use crate::board::{Answer, Board, page_of};

fn proposed(co: &Board) -> (Api, Value) {
    let ceo = co.acting_as(&co.agent("CEO", None));
    co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let strategy = json!({"type": "strategy", "payload": {"summary": "Sell red hats", "hires": ["CFO"]}});
    let request = ceo.post(&co.at("approvals"), strategy).ok();
    (ceo, request)
}

fn a_decision_on_an_older_revision_is_refused_and_keeps_its_note(co: Board) {
    let (ceo, request) = proposed(&co);
    let action = co.action(&page_of("approvals", &request), "decide-pending");
    co.post(&action, &[("verdict", "request-revision"), ("revision", "1"), ("decisionNote", "Blue")])
        .accepted();
    ceo.act("approvals", &request, "resubmit", json!({"payload": {"summary": "Sell blue hats"}})).ok();

    let stale =
        co.post(&action, &[("verdict", "approve"), ("revision", "1"), ("decisionNote", "Looks fine")]);
    assert_eq!((stale.status, co.status("approvals", &request).as_str()), (409, "pending"));
    stale.has("at revision 2, not 1").has("Looks fine</textarea>").has(r#"name="revision" value="2""#);
    stale.has("Sell <del>red</del><ins>blue</ins> hats").has("<del>CFO</del>");
}

fn a_decision_that_comes_second_says_so(co: Board) {
    let (_, request) = proposed(&co);
    let action = co.action(&page_of("approvals", &request), "decide-pending");
    co.board.act("approvals", &request, "approve", json!({"decisionNote": "First"})).ok();
    for verdict in ["approve", "reject"] {
        let late = co.post(&action, &[("verdict", verdict), ("revision", "1"), ("decisionNote", "Second")]);
        let stray = late.between(r#"id="stray""#, "</main>");
        assert!(
            late.status >= 400 && stray.contains("was approved by") && stray.contains("Second"),
            "{stray}"
        );
    }
    assert_eq!(co.board.reload("approvals", &request)["decisionNote"], "First");
}

fn a_spent_budget_is_raised_in_dollars(co: Board) {
    let agent = co.agent_with("CEO", None, json!({"budgetMonthlyCents": 1000}));
    co.board
        .post(
            &co.at("cost-events"),
            json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 1250}),
        )
        .ok();
    let page = page_of("approvals", &co.pending()[0]);
    co.open(&co.path).has("CEO has spent $12.50 of its $10.00").lacks("1250 of its");
    let raise = |amount| co.submit(&page, "decide-pending", &[("verdict", "approve"), ("amount", amount)]);
    assert!(raise("12.50").error_at("decide-pending", "amount").contains("$12.50"));
    raise("$20.5").accepted();
    let agent = co.board.reload("agents", &agent);
    assert_eq!((&agent["budgetMonthlyCents"], &agent["status"]), (&json!(2050), &json!("idle")));
}

fn a_hire_shows_all_that_approving_would_start(co: Board) {
    let ceo = co.acting_as(&co.agent("CEO", None));
    let config = json!({"command": "run it", "args": ["--now"], "env": {"LD_PRELOAD": "odd.so"}});
    let hire = json!({"name": "CTO", "role": "cto", "capabilities": "Builds", "adapterConfig": config, "pool": "gpu"});
    let request = ceo.post(&co.at("agent-hires"), hire).ok()["approval"].clone();
    let page = co.open(&page_of("approvals", &request));
    page.has("starts spending")
        .has("&#39;run it&#39; --now")
        .has("odd.so")
        .has("No cap of its own")
        .has("Builds")
        .has("gpu");
    co.open(&co.path).has("Approving starts spending").has("with <code>env</code>");
}

fn a_sum_is_in_sight_wherever_it_can_be_approved(co: Board) {
    let payload = json!({"title": "Buy a domain", "amountCents": 900_050, "summary": "It is **short**.\n\n```\nwhois\n```"});
    let request = co.board.post(&co.at("approvals"), json!({"type": "spend", "payload": payload})).ok();
    co.open(&co.path).has("$9,000.50 · It is short.<");
    co.open(&page_of("approvals", &request)).has("$9,000.50").has("<code>spend</code>");
}

fn each_request_is_on_the_desk_of_whoever_must_act(co: Board) {
    let [_, _, worker] = co.line();
    let ask = |kind, title| {
        co.acting_as(&worker)
            .post(&co.at("approvals"), json!({"type": kind, "payload": {"title": title}}))
            .ok()
    };
    ask("request_board_approval", "For the board");
    ask("spend", "For the manager");
    co.board.act("approvals", &ask("spend", "Sent back"), "request-revision", json!({})).ok();
    co.board.act("approvals", &ask("spend", "Turned down"), "reject", json!({})).ok();
    let titles = ["For the board", "For the manager", "Sent back", "Turned down"];
    for (desk, wanted) in [("board", &titles[..1]), ("agents", &titles[1..3]), ("nobody", &titles[3..])] {
        let page = co.open(&co.at(&format!("approvals?with={desk}")));
        assert_eq!(titles.into_iter().filter(|title| page.body.contains(title)).collect::<Vec<_>>(), wanted);
    }
}

/// Sends the form of the button with this label.
fn press(co: &Board, home: &Answer, label: &str) {
    let (_, form) = home
        .has(label)
        .body
        .split_once(&format!("{label}</button>"))
        .unwrap()
        .0
        .rsplit_once("<form")
        .unwrap();
    let values = |name| form.split(name).skip(1).map(|rest: &str| rest.split('"').next().unwrap());
    let fields: Vec<_> = values(" name=\"").zip(values(" value=\"")).collect();
    assert_eq!(co.post(values("action=\"").next().unwrap(), &fields).accepted(), co.path);
}

fn each_button_on_the_home_page_ends_its_finding(co: Board) {
    let [_, manager, worker] = co.line();
    co.board.post(&co.at("goals"), json!({"title": "Grow", "status": "planned"})).ok();
    let task = co.task(&worker);
    co.advance(std::time::Duration::ZERO);
    let mend = |code: &str, label: &str| {
        let found = || co.board.list(&co.at("diagnosis")).iter().any(|finding| finding["code"] == code);
        assert!(found(), "{code}");
        press(&co, &co.open(&co.path), label);
        assert!(!found(), "{code}");
    };

    co.board.act("agents", &manager, "pause", json!({})).ok();
    mend("escalation_path_paused", "Resume Manager");
    co.board.act("agents", &worker, "pause", json!({})).ok();
    mend("assignee_paused", "Resume Worker");
    co.set(json!({"status": "paused"}));
    mend("company_paused", "Resume the company");
    co.board.edit("agents", &worker, json!({"runtimeConfig": {"heartbeat": {"wakeOnDemand": false}}})).ok();
    mend("heartbeat_disabled", "Turn its heartbeat on");
    let run = co.expect_run(&worker, "issue_assigned");
    co.post(&format!("/runs/{}/stop", id(&run.record())), &[]).accepted();
    run.succeed();
    mend("awaiting_human", "Start it again");
    co.board.finish(&task);
    mend("no_goal", "Activate the goal");
    co.idle_through();
    mend("no_strategy", "Run Heartbeat");
    co.open(&co.path).has("Nothing needs you.");
}

on_both_engines!(
    a_decision_on_an_older_revision_is_refused_and_keeps_its_note,
    a_decision_that_comes_second_says_so,
    a_spent_budget_is_raised_in_dollars,
    a_hire_shows_all_that_approving_would_start,
    a_sum_is_in_sight_wherever_it_can_be_approved,
    each_request_is_on_the_desk_of_whoever_must_act,
    each_button_on_the_home_page_ends_its_finding,
);
