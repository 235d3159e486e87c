//! Who gets in, and from where.

use paperclip_testkit::*;

use crate::board::{Board, page_of};

fn the_link_sets_a_guarded_cookie_and_leaves_the_address(mut co: Board) {
    let answer = co.sign_in(BOARD_TOKEN);
    assert_eq!(answer.accepted(), "/");
    let cookie = answer.header("set-cookie");
    assert!(
        cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Lax") && !cookie.contains("Secure"),
        "{cookie}"
    );
    assert_eq!(co.get("/").accepted(), co.path);
    assert!(co.post("/logout", &[]).header("set-cookie").contains("Max-Age=0"));
}

fn behind_https_the_cookie_is_secure_and_the_public_origin_is_ours(database: TestDatabase) {
    let mut co = Board::start(database, Some("https://board.example"));
    assert!(co.sign_in(BOARD_TOKEN).header("set-cookie").contains("; Secure"));
    co.send("POST", &co.at("status"), &[("origin", "https://board.example")], "status=paused".into())
        .accepted();
}

fn only_a_board_token_opens_a_page_or_sends_a_form(mut co: Board) {
    let [ceo, ..] = co.line();
    co.task(&ceo);
    let key = co.board.act("agents", &ceo, "keys", json!({})).ok()["token"].as_str().unwrap().to_owned();
    let (pages, name) = (co.crawl(), co.cookie.split('=').next().unwrap().to_owned());
    let actions: std::collections::BTreeSet<_> = pages
        .iter()
        .flat_map(|(_, page)| page.body.split(r#"method="post" action=""#).skip(1))
        .map(|rest| rest.split(['?', '"']).next().unwrap())
        .filter(|action| !["", "/logout"].contains(action))
        .collect();
    assert!(pages.len() > 30 && actions.len() > 20, "{actions:?}");

    for token in ["", "wrong", &key] {
        let refused = co.sign_in(token);
        assert_eq!((refused.accepted().as_str(), refused.header("set-cookie")), ("/login?refused", ""));
        co.cookie = format!("{name}={token}");
        for (path, _) in &pages {
            assert_eq!(co.get(path).has("Sign in").lacks("Acme").status, 401, "{path}");
        }
        for action in &actions {
            assert_eq!(co.post(action, &[]).status, 401, "{action}");
        }
        assert_eq!(["changes", "package.zip"].map(|path| co.get(&co.at(path)).status), [401, 401]);
    }
}

fn signing_in_leads_back_to_the_page_that_was_asked_for(mut co: Board) {
    co.cookie.clear();
    let action = co.get(&co.at("org")).between(r#"action=""#, "\"").replace("&amp;", "&");
    assert_eq!(co.post(&action, &[("token", &format!(" {BOARD_TOKEN}\n"))]).accepted(), co.at("org"));
    for elsewhere in ["//example.com", "/%5Cexample.com", "https://example.com/", "/%09/example.com", ""] {
        assert_eq!(co.post(&format!("/login?page={elsewhere}"), &[("token", BOARD_TOKEN)]).accepted(), "/");
    }
}

fn a_change_must_come_from_our_own_origin(co: Board) {
    let pause = |headers: &[(&str, &str)]| co.send("POST", &co.at("status"), headers, "status=paused".into());
    for headers in [
        &[][..],
        &[("origin", "null")],
        &[("origin", "https://example.com")],
        &[("origin", &format!("{}0", co.url))],
        &[("origin", &co.url), ("sec-fetch-site", "same-site")],
    ] {
        assert_eq!(pause(headers).status, 403, "{headers:?}");
    }
    assert_eq!(co.board.get(&co.path)["status"], "active");
    pause(&[("sec-fetch-site", "same-origin")]).accepted();
    assert_eq!(co.board.get(&co.path)["status"], "paused");
}

fn the_cookie_does_not_open_the_api(co: Board) {
    assert_eq!(co.get("/api/companies").status, 401);
}

fn a_preview_changes_nothing(co: Board) {
    let [ceo, manager, worker] = co.line();
    let before = co.board.get(&co.at("activity"));
    co.open(&format!("{}/pause", page_of("agents", &manager))).has("Escalation path is paused");
    co.open(&format!("{}/terminate", page_of("agents", &ceo))).has("CEO has left");
    co.open(&format!("{}/move?reportsTo={}", page_of("agents", &ceo), id(&worker)))
        .has("Circular hierarchy detected");
    assert_eq!(co.board.get(&co.at("activity")), before);
}

fn every_answer_has_a_strict_policy_which_every_page_keeps(co: Board) {
    co.line();
    let others = ["/login", "/nowhere", "/"].map(|path| (path.to_owned(), co.get(path)));
    for (path, page) in co.crawl().into_iter().chain(others) {
        let policy = page.header("content-security-policy");
        assert!(
            policy.starts_with("default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'"),
            "{path}"
        );
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"), "{path}");
        assert_eq!(
            (page.header("cache-control"), page.header("referrer-policy")),
            ("no-store", "same-origin")
        );
        page.lacks(" style=").lacks("<style").lacks("<script>").lacks(BOARD_TOKEN);
    }
}

fn a_named_token_signs_decisions_until_it_is_revoked(mut co: Board) {
    let made = co.submit(&co.at("settings/tokens"), "token", &[("name", "Treasurer")]);
    let token = made.between("/login?token=", "<").to_owned();
    let listed = co.open(&co.at("settings/tokens"));
    listed.has("Treasurer").lacks(&token);

    co.sign_in(&token);
    let request = co.board.post(&co.at("approvals"), json!({"type": "spend", "payload": {}})).ok();
    co.submit(&page_of("approvals", &request), "decide-pending", &[("verdict", "approve")]).accepted();
    assert!(
        co.open(&page_of("approvals", &request))
            .between(r#"id="answer""#, "</section>")
            .contains("Treasurer")
    );

    co.post(&format!("/tokens/{}", listed.between("action=\"/tokens/", "\"")), &[]).accepted();
    assert_eq!(co.get(&co.path).status, 401);
}

#[test]
fn the_styles_and_scripts_together_stay_under_150_kb() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets")).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((1..150_000).contains(&bytes), "{bytes}");
}

on_both_engines!(
    the_link_sets_a_guarded_cookie_and_leaves_the_address,
    behind_https_the_cookie_is_secure_and_the_public_origin_is_ours,
    only_a_board_token_opens_a_page_or_sends_a_form,
    signing_in_leads_back_to_the_page_that_was_asked_for,
    a_change_must_come_from_our_own_origin,
    the_cookie_does_not_open_the_api,
    a_preview_changes_nothing,
    every_answer_has_a_strict_policy_which_every_page_keeps,
    a_named_token_signs_decisions_until_it_is_revoked,
);
