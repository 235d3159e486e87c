//! Worker tokens, and the sandbox's buttons.

use paperclip_core::control::runs::{Denial, Ending, Outcome};
use paperclip_testkit::*;

use crate::board::{Board, page_of};

fn the_line_to_paste_is_shown_once(co: Board) {
    let page = co.at("workers");
    co.submit(&page, "token", &[("name", "Shed"), ("pools", " , ")]).error_at("token", "pools");
    let made =
        co.submit(&page, "token", &[("name", "<b>Shed"), ("pools", "gpu, default,"), ("companyIds", &co.id)]);
    made.has("PAPERCLIP_WORKER_TOKEN=pcp_").has(&format!(" paperclip-worker --api-url {}<", co.url));
    co.open(&page).lacks("pcp_").lacks("<b>Shed").has("Only this company</span>");
    let token = &co.board.list("/worker-tokens")[0];
    assert_eq!((&token["pools"], &token["companyIds"]), (&json!(["default", "gpu"]), &json!([co.id])));
    co.post(&format!("/worker-tokens/{}/revoke", id(token)), &[]).accepted();
    co.open(&page).has("Revoked");
}

fn one_click_moves_older_agents_into_the_sandbox(co: Board) {
    let agents =
        ["A", "B", "C"].map(|name| co.agent_with(name, None, json!({"adapterType": "claude_local"})));
    co.database.sql("UPDATE agents SET sandbox = NULL").unwrap();
    let sandboxes =
        || agents.each_ref().map(|agent| co.board.reload("agents", agent)["sandbox"] == "workspace");
    let page = page_of("agents", &agents[0]);
    co.open(&page).has("Move it into the sandbox").lacks("Workspace: it writes");
    co.post(&format!("{page}/sandbox"), &[]).accepted();
    co.open(&page).has("Workspace: it writes");
    assert_eq!(sandboxes(), [true, false, false]);

    co.open(&co.path).has("Move them into the sandbox");
    co.post(&co.at("sandbox-agents"), &[]).accepted();
    co.open(&co.path).lacks("into the sandbox");
    assert_eq!(sandboxes(), [true; 3]);
}

fn what_was_refused_is_allowed_from_the_home_page(co: Board) {
    co.task(&co.agent_with("Engineer", None, json!({"adapterType": "claude_local"})));
    let denials = vec![Denial { attempt: "Bash pytest <b>".into(), rules: vec!["Bash(pytest:*)".into()] }];
    let run = co.next_run().unwrap();
    co.runtime.block_on(run.ending(Outcome { denials, ..Ending::Finished.into() }, Vec::new())).unwrap();
    for page in [co.path.clone(), page_of("approvals", &co.pending()[0])] {
        co.open(&page).has("<code>Bash(pytest:*)</code>").has("Allow</button>").lacks("pytest <b>");
    }
}

on_both_engines!(
    the_line_to_paste_is_shown_once,
    one_click_moves_older_agents_into_the_sandbox,
    what_was_refused_is_allowed_from_the_home_page,
);
